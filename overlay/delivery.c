#include "overlay/delivery.h"

#include <stdio.h>
#include <time.h>

#include "overlay/durable.h"
#include "src/base/fault.h"
#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/shortage.h"

typedef struct Step {
	const char *path;
	const char *staged; /* "" unless `after` has content */
	/* Of these, only kind, mode, size and mtime. */
	Version before;
	Version after;
	bool missed;
} Step;

typedef struct Journal {
	Buffer bytes; /* the steps' strings lie in here */
	bool ready;
	Step *items;
	size_t count;
	size_t capacity;
} Journal;

static void journal_clear(Journal *journal)
{
	buffer_clear(&journal->bytes);
	free(journal->items);
}

void delivered_clear(Delivered *delivered)
{
	strlist_clear(&delivered->done);
	strlist_clear(&delivered->missed);
}

static void put_facts(Buffer *out, const Version *version, const struct timespec *mtime)
{
	buffer_put_u32(out, version->kind);
	buffer_put_u32(out, version->mode);
	buffer_put_u64(out, version->size);
	buffer_put_u64(out, (uint64_t)mtime->tv_sec);
	buffer_put_u32(out, (uint32_t)mtime->tv_nsec);
}

static void read_facts(Reader *reader, Version *version)
{
	version->kind = (VersionKind)reader_u32(reader);
	version->mode = reader_u32(reader);
	version->size = reader_u64(reader);
	version->mtime.tv_sec = (time_t)reader_u64(reader);
	version->mtime.tv_nsec = reader_u32(reader);
}

static int journal_parse(Journal *journal, Error *error)
{
	Reader reader = { journal->bytes.data, journal->bytes.size, false };

	while (reader.size > 0 && !reader.failed) {
		Step *step = ARRAY_PUSH(journal);

		step->path = reader_string(&reader);
		step->staged = reader_string(&reader);
		read_facts(&reader, &step->before);
		read_facts(&reader, &step->after);
	}
	return reader.failed ? error_set(error, ERROR_FAILED, "the journal of an unfinished write is damaged") : 0;
}

/* The nearest directory above @path that is there already: the same file system, even across a mount. */
static char *staging_directory(const ChangeSet *changes, const char *path)
{
	char *directory = path_parent(path);

	for (const Change *change;
	     (change = changes_find(changes, directory)) && change->before.kind != VERSION_DIRECTORY;)
		path_strip_last(directory);
	return directory;
}

static void journal_write(Journal *journal, const ChangeSet *changes, const StringList *keep_times)
{
	ShortText token = random_hex(12);
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	ARRAY_FOREACH(change, changes) {
		_cleanup_free_ char *directory = staging_directory(changes, change->path);
		_cleanup_free_ char *name = xasprintf(".ephrun-%s-%td", token.text, change - changes->items);
		_cleanup_free_ char *staged = path_join(directory, name);

		buffer_put_string(&journal->bytes, change->path);
		buffer_put_string(&journal->bytes, version_has_content(&change->after) ? staged : "");
		put_facts(&journal->bytes, &change->before, &change->before.mtime);
		put_facts(&journal->bytes, &change->after,
			  keep_times && strlist_has_path(keep_times, change->path) ? &change->after.mtime : &now);
	}
}

/* Fails only where a later try may do better. */
static int remove_staged(int root, const Step *step)
{
	_cleanup_close_ int directory = *step->staged ? open_parent_beneath(root, step->staged) : -1;

	if (!*step->staged || (directory >= 0 && unlinkat(directory, path_name(step->staged), 0) == 0))
		return 0;
	return errno_is_passing(errno) ? -1 : 0;
}

/* The journal goes last. A staged file that a power cut brought back without it would pass for the user's own. */
static int abandon(const Stack *stack, int64_t owner, int root, const Journal *journal, Error *error)
{
	_cleanup_(strlist_clear) StringList directories = { 0 };

	ARRAY_FOREACH(step, journal) {
		if (remove_staged(root, step) < 0)
			return error_errno(error, "cannot remove %s", step->staged);
		if (*step->staged)
			strlist_take(&directories, path_parent(step->staged));
	}
	strlist_sort_paths(&directories);
	if (durable_wait(root, &directories) < 0)
		return error_errno(error, "cannot take away the files of an unfinished write");
	return delivery_forget(stack, owner, error);
}

static int stage(int root, const ChangeSet *changes, const Journal *journal, Error *error)
{
	_cleanup_(strlist_clear) StringList written = { 0 };

	for (size_t i = 0; i < journal->count; i++) {
		const Step *step = &journal->items[i];
		const Version *after = &changes->items[i].after;
		_cleanup_free_ char *parent = staging_directory(changes, step->path);
		_cleanup_close_ int directory = open_beneath(root, parent, O_PATH | O_DIRECTORY, 0);
		int file = -1;

		if (directory < 0 || faccessat(directory, ".", W_OK, AT_EACCESS) < 0)
			return error_errno(error, "cannot write %s", step->path);
		if (!*step->staged)
			continue;
		if (version_create(after, directory, path_name(step->staged), &step->after.mtime, &file, error) < 0)
			return -1;
		durable_start(&file);
		FAULT_POINT("delivery.staged");
		strlist_add(&written, step->staged);
		strlist_add(&written, parent);
	}
	strlist_sort_paths(&written);
	return durable_wait(root, &written) < 0 ? error_errno(error, "cannot write the new files to the disk") : 0;
}

int delivery_stage(const Stack *stack, int64_t owner, int root, const ChangeSet *changes, const StringList *keep_times,
		   Error *error)
{
	_cleanup_(journal_clear) Journal journal = { 0 };
	_cleanup_transaction_ Transaction transaction = { 0 };
	Error ignored;

	journal_write(&journal, changes, keep_times);
	if (journal_parse(&journal, error) < 0 ||
	    transaction_begin(&transaction, stack->db, COMMIT_DURABLE, error) < 0 ||
	    db_run(stack->db, "INSERT INTO deliveries VALUES (?, 0, ?)",
		   DB_VALUES(DB_INT(owner), DB_BLOB(&journal.bytes)), error) < 0 ||
	    transaction_commit(&transaction, error) < 0)
		return -1;
	if (stage(root, changes, &journal, error) == 0)
		return 0;
	abandon(stack, owner, root, &journal, &ignored);
	return -1;
}

int delivery_mark_ready(const Stack *stack, int64_t owner, Error *error)
{
	if (shortage_check(error) < 0)
		return -1;
	return db_run(stack->db, "UPDATE deliveries SET ready = 1 WHERE owner = ?", DB_VALUES(DB_INT(owner)), error);
}

int delivery_forget(const Stack *stack, int64_t owner, Error *error)
{
	return db_run(stack->db, "DELETE FROM deliveries WHERE owner = ?", DB_VALUES(DB_INT(owner)), error);
}

int delivery_is_open(const Stack *stack, int64_t owner, Error *error)
{
	int64_t count;

	if (db_get_int(stack->db, "SELECT count(*) FROM deliveries WHERE owner = ?", DB_VALUES(DB_INT(owner)), &count,
		       error) < 0)
		return -1;
	return count > 0;
}

int delivery_list_owners(const Stack *stack, StringList *owners, Error *error)
{
	return db_get_strings(stack->db, "SELECT owner FROM deliveries", NULL, owners, error);
}

static bool looks_like(const Version *version, const struct stat *status)
{
	/* Some file systems keep whole seconds. */
	return version_kind_of(status->st_mode) == version->kind && (uint64_t)status->st_size == version->size &&
	       status->st_mtim.tv_sec == version->mtime.tv_sec &&
	       (status->st_mtim.tv_nsec == version->mtime.tv_nsec || status->st_mtim.tv_nsec == 0);
}

static bool is_as_planned(const Step *step, const struct stat *status)
{
	return looks_like(&step->before, status) && (status->st_mode & ACCESSPERMS) == step->before.mode;
}

static int changed_meanwhile(const Step *step, Error *error)
{
	return error_set(error, ERROR_CONFLICT, "%s was changed just as it was to be written", step->path);
}

/* 1 if there is something at @path. */
static int look_at(int root, const char *path, struct stat *status, Error *error)
{
	if (stat_beneath(root, path, status) == 0)
		return 1;
	return errno_is_passing(errno) ? error_errno(error, "cannot look at %s", path) : 0;
}

/* After a crash, someone may have tidied away the staged files, as `git clean` does. */
static int check_has_its_file(int root, const Step *step, Error *error)
{
	struct stat status;
	int found = *step->staged ? look_at(root, step->staged, &status, error) : 1;

	if (found != 0)
		return MIN(found, 0);
	if ((found = look_at(root, step->path, &status, error)) < 0)
		return -1;
	return found && looks_like(&step->after, &status) ? 0 : changed_meanwhile(step, error);
}

/* For a path that was to go and is to stay after all. */
static int check_gone(int root, const Step *step, Error *error)
{
	struct stat status;
	int found = look_at(root, step->path, &status, error);

	return found > 0 ? changed_meanwhile(step, error) : found;
}

/* Takes away what has to go. Like put_in_place(), it may be run again after a crash. */
static int take_away(int root, const Step *step, Error *error)
{
	bool was_directory = step->before.kind == VERSION_DIRECTORY;

	if (step->before.kind == VERSION_ABSENT ||
	    (step->after.kind != VERSION_ABSENT && was_directory == (step->after.kind == VERSION_DIRECTORY)))
		return 0;
	_cleanup_close_ int directory = open_parent_beneath(root, step->path);
	const char *name = path_name(step->path);
	struct stat status;
	if (directory < 0 || fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return errno == ENOENT || errno == ENOTDIR || errno == ELOOP
			       ? 0
			       : error_errno(error, "cannot remove %s", step->path);
	if (S_ISDIR(status.st_mode) != was_directory)
		return step->after.kind == VERSION_ABSENT ? changed_meanwhile(step, error) : 0;
	if (!was_directory && !is_as_planned(step, &status))
		return changed_meanwhile(step, error);
	if (unlinkat(directory, name, was_directory ? AT_REMOVEDIR : 0) == 0)
		return 0;
	/* What we do not carry, such as a .git, keeps its directory. */
	if (was_directory && step->after.kind == VERSION_ABSENT &&
	    (errno == ENOTEMPTY || errno == EEXIST || errno == EBUSY))
		return 0;
	return error_errno(error, "cannot remove %s", step->path);
}

static int put_directory(int directory, const Step *step, Error *error)
{
	const char *name = path_name(step->path);
	struct stat status;

	if (mkdirat(directory, name, 0700) < 0 && errno != EEXIST)
		return error_errno(error, "cannot make the directory %s", step->path);
	FAULT_POINT("delivery.directory_made");
	_cleanup_close_ int fd = open_beneath(directory, name, O_RDONLY | O_DIRECTORY, 0);
	if (fd < 0 || fstat(fd, &status) < 0 ||
	    fchmod(fd, step->after.mode | (status.st_mode & (S_ISGID | S_ISVTX))) < 0)
		return error_errno(error, "cannot make the directory %s", step->path);
	return 0;
}

static int put_in_place(int root, const Step *step, Error *error)
{
	struct stat status;

	if (step->after.kind == VERSION_ABSENT ||
	    (*step->staged && stat_beneath(root, step->staged, &status) < 0 && errno == ENOENT))
		return 0;
	_cleanup_close_ int directory = open_parent_beneath(root, step->path);
	if (directory < 0)
		return error_errno(error, "cannot write %s", step->path);
	if (step->after.kind == VERSION_DIRECTORY)
		return put_directory(directory, step, error);
	const char *name = path_name(step->path);
	bool exists = fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) == 0;
	if (exists && !is_as_planned(step, &status))
		return changed_meanwhile(step, error);
	_cleanup_close_ int from = open_parent_beneath(root, step->staged);
	const char *staged = path_name(step->staged);
	/* Not every file system knows the flag. */
	if (from < 0 || (renameat2(from, staged, directory, name, exists ? 0 : RENAME_NOREPLACE) < 0 &&
			 (errno != EINVAL || renameat(from, staged, directory, name) < 0)))
		return error_errno(error, "cannot write %s", step->path);
	return 0;
}

/* Fails only where a later try may do better. */
static int leave_beside(int root, const Step *step)
{
	_cleanup_close_ int from = *step->staged ? open_parent_beneath(root, step->staged) : -1;
	_cleanup_free_ char *name = xasprintf("%.200s~head", path_name(step->path));

	if (!*step->staged ||
	    (from >= 0 && renameat2(from, path_name(step->staged), from, name, RENAME_NOREPLACE) == 0))
		return 0;
	return errno_is_passing(errno) ? -1 : 0;
}

/* A failure of the machine's is no miss: it stops the work, which the journal lets the next try finish. */
static int miss(Step *step, const Error *cause, Delivered *delivered, Error *error)
{
	if (errno_is_passing(cause->errnum)) {
		*error = *cause;
		return -1;
	}
	if (delivered->missed.count == 0)
		delivered->first_miss = *cause;
	strlist_add(&delivered->missed, step->path);
	step->missed = true;
	return 0;
}

static int carry_out(int root, Journal *journal, bool keep_missed, Delivered *delivered, Error *error)
{
	_cleanup_(strlist_clear) StringList directories = { 0 };
	Error cause;

	ARRAY_FOREACH(step, journal)
		if (check_has_its_file(root, step, &cause) < 0 && miss(step, &cause, delivered, error) < 0)
			return -1;
	/* A lost file may have been the new home of one that was to go, so then none goes. */
	bool keeps_all = delivered->missed.count > 0;
	for (size_t i = journal->count; i-- > 0;) {
		Step *step = &journal->items[i];
		bool kept = keeps_all && step->after.kind == VERSION_ABSENT;

		FAULT_POINT("delivery.removing");
		if (!step->missed && (kept ? check_gone(root, step, &cause) : take_away(root, step, &cause)) < 0 &&
		    miss(step, &cause, delivered, error) < 0)
			return -1;
	}
	ARRAY_FOREACH(step, journal) {
		FAULT_POINT("delivery.placing");
		if (!step->missed && put_in_place(root, step, &cause) < 0 && miss(step, &cause, delivered, error) < 0)
			return -1;
		if (!step->missed)
			strlist_add(&delivered->done, step->path);
		else if ((keep_missed ? leave_beside(root, step) : remove_staged(root, step)) < 0)
			return error_errno(error, "cannot clear away %s", step->staged);
		strlist_take(&directories, path_parent(step->path));
		if (step->after.kind == VERSION_DIRECTORY)
			strlist_add(&directories, step->path);
	}
	strlist_sort_paths(&delivered->missed);
	strlist_sort_paths(&directories);
	return durable_wait(root, &directories) < 0 ? error_errno(error, "cannot write the new names to the disk") : 0;
}

static int journal_load(const Stack *stack, int64_t owner, Journal *journal, Error *error)
{
	_cleanup_query_ Query query =
		db_query(stack->db, "SELECT ready, steps FROM deliveries WHERE owner = ?", DB_VALUES(DB_INT(owner)));

	if (!query_next(&query))
		return query_check(&query, error);
	Reader bytes = query_bytes(&query, 1);
	journal->ready = query_int(&query, 0);
	buffer_append(&journal->bytes, bytes.data, bytes.size);
	return journal_parse(journal, error) < 0 ? -1 : 1;
}

int delivery_finish(const Stack *stack, int64_t owner, int root, bool keep_missed, Delivered *delivered, Error *error)
{
	_cleanup_(journal_clear) Journal journal = { 0 };
	int found = journal_load(stack, owner, &journal, error);

	if (found <= 0)
		return found;
	if (journal.ready)
		return carry_out(root, &journal, keep_missed, delivered, error) < 0 ? -1 : 1;
	return abandon(stack, owner, root, &journal, error);
}
