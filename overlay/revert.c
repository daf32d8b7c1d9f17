#include "overlay/revert.h"

#include "overlay/merge/merge.h"

typedef struct Mark {
	bool found;
	bool own;
	uint64_t size;
	uint64_t digest;
} Mark;

static int load_mark(const Stack *stack, const Workspace *workspace, const char *path, Mark *mark, Error *error)
{
	_cleanup_query_ Query query =
		db_query(stack->db, "SELECT own, size, digest FROM revert_marks WHERE workspace = ? AND path = ?",
			 DB_VALUES(DB_INT(workspace->id), DB_TEXT(path)));

	*mark = (Mark){ 0 };
	if (query_next(&query))
		*mark = (Mark){ true, query_int(&query, 0), (uint64_t)query_int(&query, 1),
				(uint64_t)query_int(&query, 2) };
	return query_check(&query, error);
}

static int store_mark(const Stack *stack, const Workspace *workspace, const char *path, const Mark *mark, Error *error)
{
	return db_run(stack->db, "INSERT OR REPLACE INTO revert_marks VALUES (?, ?, ?, ?, ?)",
		      DB_VALUES(DB_INT(workspace->id), DB_TEXT(path), DB_INT(mark->own), DB_INT(mark->size),
				DB_INT(mark->digest)),
		      error);
}

static int digest_content(const Version *version, uint64_t *digest, Error *error)
{
	*digest = HASH_START;
	return version_hash(version, digest, error);
}

/* Git sees no directories, and of a mode only whether the owner can execute. */
static Version as_git_sees(const Version *version)
{
	Version seen = version_has_content(version) ? *version : (Version){ 0 };

	seen.mode = seen.mode & S_IXUSR ? 0755 : 0644;
	return seen;
}

static bool is_empty_file(const Version *version)
{
	return version->kind == VERSION_FILE && version->size == 0;
}

static int is_revert(GitState *git, const Change *change, const Mark *mark, Error *error)
{
	const Version before = as_git_sees(&change->before);
	const Version after = as_git_sees(&change->after);
	int same = version_equal(&before, &after, error);
	uint64_t digest;

	if (same != 0)
		return same < 0 ? -1 : 0;
	if (mark->found && after.kind == VERSION_FILE && after.size == mark->size) {
		if (digest_content(&after, &digest, error) < 0)
			return -1;
		if (digest == mark->digest)
			return 1;
	}
	return git_state_holds(git, change->path, &after, error);
}

/* After `git stash` an agent goes on to edit: the file is then not git's version, and has lost all that was
 * uncommitted. */
static int is_edited_revert(Capture *capture, const Change *change, Error *error)
{
	Version in_git[2] = { 0 };

	if (!capture->git || change->before.kind != VERSION_FILE || change->after.kind != VERSION_FILE)
		return 0;
	int result = git_session_wrote_index(capture->git, change->path, error);
	if (result <= 0)
		return result;
	result = git_state_read(capture->rules.git, change->path, MERGE_FILE_MAX, in_git, error);
	for (size_t i = 0; i < ARRAY_SIZE(in_git); i++) {
		if (result == 0 && in_git[i].kind == VERSION_FILE)
			result = merge_has_change(&change->after, &change->before, &in_git[i], error);
		version_clear(&in_git[i]);
	}
	return result;
}

int revert_find(const Stack *stack, const Workspace *workspace, Capture *capture, StringList *paths, StringList *own,
		Error *error)
{
	GitState *git = capture->rules.git;
	size_t new_empty_files = 0;

	if (!git)
		return 0;
	ARRAY_FOREACH(change, &capture->changes)
		new_empty_files += change->before.kind == VERSION_ABSENT && is_empty_file(&change->after);
	ARRAY_FOREACH(change, &capture->changes) {
		const Version before = as_git_sees(&change->before);
		Mark mark;

		if ((!version_has_content(&change->before) && !version_has_content(&change->after)) ||
		    rules_is_ignored(&capture->rules, change->path, false))
			continue;
		if (load_mark(stack, workspace, change->path, &mark, error) < 0)
			return -1;
		if (mark.own)
			continue;
		/* The usual case, which spares hashing the new version: no uncommitted work was there to lose. */
		int committed = version_has_content(&before) && !mark.found && !change->renamed_from
					? git_state_has_committed(git, change->path, &before, error)
					: 0;
		if (committed < 0)
			return -1;
		if (committed) {
			strlist_add(own, change->path);
			continue;
		}
		int reverts = change->renamed_to ? 0 : is_revert(git, change, &mark, error);
		/* Empty files are too alike to be paired as renames, so one that goes while another comes counts as
		 * one. */
		if (reverts > 0 && new_empty_files > 0 && is_empty_file(&before) &&
		    change->after.kind == VERSION_ABSENT) {
			new_empty_files--;
			reverts = 0;
		}
		int was_clean =
			reverts == 0 && !change->renamed_from ? git_state_holds(git, change->path, &before, error) : 0;
		if (reverts == 0 && was_clean == 0)
			reverts = is_edited_revert(capture, change, error);
		if (reverts < 0 || was_clean < 0)
			return -1;
		if (reverts || was_clean)
			strlist_add(reverts ? paths : own, change->path);
	}
	return 0;
}

int revert_keep_marks(const Stack *stack, const Workspace *workspace, Error *error)
{
	const DbValue *id = DB_VALUES(DB_INT(workspace->id));

	if (db_run(stack->db, "DELETE FROM former_revert_marks WHERE workspace = ?", id, error) < 0)
		return -1;
	return db_run(stack->db, "INSERT INTO former_revert_marks SELECT * FROM revert_marks WHERE workspace = ?", id,
		      error);
}

int revert_restore_marks(const Stack *stack, const Workspace *workspace, Error *error)
{
	const DbValue *id = DB_VALUES(DB_INT(workspace->id));

	if (db_run(stack->db, "DELETE FROM revert_marks WHERE workspace = ?", id, error) < 0)
		return -1;
	return db_run(stack->db, "INSERT INTO revert_marks SELECT * FROM former_revert_marks WHERE workspace = ?", id,
		      error);
}

int revert_note_own(const Stack *stack, const Workspace *workspace, const StringList *own, Error *error)
{
	ARRAY_FOREACH(path, own)
		if (store_mark(stack, workspace, *path, &(Mark){ .own = true }, error) < 0)
			return -1;
	return 0;
}

int revert_note_update(const Stack *stack, const Workspace *workspace, const ChangeSet *plan, const StringList *merged,
		       Error *error)
{
	bool own_branch = stack_git_source(stack, workspace->git_layer) != workspace->git_layer;

	ARRAY_FOREACH(change, plan) {
		Mark mark = { .size = change->before.size };

		if (db_run(stack->db, "DELETE FROM revert_marks WHERE workspace = ? AND path = ? AND own",
			   DB_VALUES(DB_INT(workspace->id), DB_TEXT(change->path)), error) < 0)
			return -1;
		if (change->before.kind == VERSION_FILE && (own_branch || strlist_has_path(merged, change->path)) &&
		    (digest_content(&change->before, &mark.digest, error) < 0 ||
		     store_mark(stack, workspace, change->path, &mark, error) < 0))
			return -1;
	}
	return 0;
}
