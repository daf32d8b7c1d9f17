#include "src/supervisor/render.h"

#include <inttypes.h>

#include "overlay/history.h"
#include "src/base/path.h"

#define HUNKS_IN_MESSAGE_MAX 5

static bool is_listed(const ChangeSet *changes, const Change *change)
{
	/* A file whose old name a directory took over is told of by its rename. */
	return !change->renamed_to && change_is_shown(changes, change);
}

size_t render_count_changes(const ChangeSet *changes)
{
	size_t count = 0;

	ARRAY_FOREACH(change, changes)
		count += is_listed(changes, change);
	return count;
}

static const char *change_kind(const Change *change)
{
	if (change->renamed_from)
		return "renamed";
	if (change->before.kind == VERSION_ABSENT)
		return "added";
	return change->after.kind == VERSION_ABSENT ? "deleted" : "modified";
}

static const char *change_type(const Change *change)
{
	VersionKind kind = change->after.kind == VERSION_ABSENT ? change->before.kind : change->after.kind;

	if (kind == VERSION_DIRECTORY)
		return "directory";
	return kind == VERSION_LINK ? "link" : "file";
}

Json *render_changes(const ChangeSet *changes, const StringList *paths)
{
	Json *array = json_new(JSON_ARRAY);

	ARRAY_FOREACH(change, changes) {
		if (!is_listed(changes, change) ||
		    (paths && paths->count > 0 && !strlist_covers_path(paths, change->path) &&
		     !(change->renamed_from && strlist_covers_path(paths, change->renamed_from))))
			continue;
		Json *item = json_append(array, json_new(JSON_OBJECT));
		json_set_string(item, "path", change->path);
		json_set_string(item, "kind", change_kind(change));
		json_set_string(item, "type", change_type(change));
		if (change->renamed_from)
			json_set_string(item, "from", change->renamed_from);
		if (path_is_run_by_host(change->path))
			json_set_boolean(item, "host_runs", true);
	}
	return array;
}

Json *render_skipped(const SkippedList *skipped)
{
	Json *array = json_new(JSON_ARRAY);

	ARRAY_FOREACH(entry, skipped) {
		Json *item = json_append(array, json_new(JSON_OBJECT));

		json_set_string(item, "path", entry->path);
		json_set_string(item, "reason", skip_reason_name(entry->reason));
	}
	return array;
}

static Author find_author(const Stack *stack, const Conflict *conflict, Rival rival, Revision since, Revision until)
{
	Author latest = { 0 };

	for (size_t i = 0; i < MIN(conflict->paths.count, 16) && rival != RIVAL_OBSTACLE; i++) {
		Author author;
		Error ignored;

		/* Where one side renamed a directory, only the files in it have a record; then the author stays
		 * unknown. */
		if (history_find_author(stack, conflict->paths.items[i], since, until, rival == RIVAL_UNAPPLIED,
					&author, &ignored) == 0 &&
		    author.revision > latest.revision)
			latest = author;
	}
	return latest;
}

static char *describe(const Conflict *conflict, Rival rival, const Author *author)
{
	static const char *const verbs[] = {
		[CONFLICT_CONTENT] = "was also changed by",
		[CONFLICT_BINARY] = "cannot be merged by line, and was also changed by",
		[CONFLICT_MODE] = "was given another mode by",
		[CONFLICT_MODIFY_DELETE] = "was deleted on one side and changed on the other; the other side is",
		[CONFLICT_RENAME] = "is part of a rename that collides with a change by",
		[CONFLICT_TYPE] = "cannot be both kinds (file, link, directory): it was made the other by",
		[CONFLICT_INTERRUPTED] = "was changed while an update was cut short, and lacks a change by",
		[CONFLICT_LOCATION] = "was added on one side in a directory that the other renamed; the other side is",
	};
	Buffer text = { 0 };

	buffer_append_text(&text, conflict->path);
	for (size_t i = 0; i < MIN(conflict->hunks.count, HUNKS_IN_MESSAGE_MAX); i++) {
		const Hunk *hunk = &conflict->hunks.items[i];

		buffer_printf(&text, "%c%zu", i == 0 ? ':' : ',', hunk->start);
		if (hunk->end > hunk->start)
			buffer_printf(&text, "-%zu", hunk->end);
	}
	if (rival == RIVAL_OBSTACLE) {
		buffer_append_text(
			&text,
			" is in the way, and no sync takes it in: it is a .git, a dependency directory, excluded, "
			"unreadable, special, or being written");
		return buffer_take(&text);
	}
	if (conflict->kind == CONFLICT_BINARY && conflict->too_large)
		buffer_printf(&text, ", being larger than %s or %d lines,", format_size(MERGE_FILE_MAX).text,
			      MERGE_LINES_MAX);
	const char *unnamed = author->revision ? "the checkout" : "head";
	buffer_printf(&text, " %s %s",
		      conflict->marked || (rival == RIVAL_UNRESOLVED && conflict->markers)
			      ? "has conflict markers, for a change by"
			      : verbs[conflict->kind],
		      *author->session ? author->session : unnamed);
	if (author->revision)
		buffer_printf(&text, " (revision %" PRId64 ")", author->revision);
	return buffer_take(&text);
}

Json *render_hunks(const Conflict *conflict)
{
	Json *hunks = json_new(JSON_ARRAY);

	ARRAY_FOREACH(hunk, &conflict->hunks) {
		Json *lines = json_append(hunks, json_new(JSON_OBJECT));

		json_set_integer(lines, "start", (int64_t)hunk->start);
		json_set_integer(lines, "end", (int64_t)hunk->end);
	}
	return hunks;
}

void render_conflicts(Json *array, const Stack *stack, const ConflictList *conflicts, Rival rival,
		      const Workspace *workspace)
{
	Revision since = workspace ? workspace->base_revision : stack->state.applied;
	Revision until = INT64_MAX;

	if (workspace && rival == RIVAL_UNRESOLVED) {
		since = workspace->mounted_revision;
		until = workspace->base_revision;
	}
	ARRAY_FOREACH(conflict, conflicts) {
		Author author = find_author(stack, conflict, rival, since, until);
		_cleanup_free_ char *message = describe(conflict, rival, &author);
		Json *item = json_append(array, json_new(JSON_OBJECT));

		json_set_string(item, "path", conflict->path);
		json_set_string(item, "kind", conflict_kind_name(conflict->kind));
		json_set(item, "hunks", render_hunks(conflict));
		if (author.revision) {
			json_set_string(item, "author", *author.session ? author.session : "checkout");
			json_set_integer(item, "revision", author.revision);
		}
		json_set_string(item, "message", message);
	}
}

void render_refusal(Request *request, Json *conflicts, Error *error)
{
	const char *first = json_get_string(json_at(conflicts, 0), "message");

	if (json_count(conflicts) == 1)
		error_set(error, ERROR_CONFLICT, "%s", first);
	else
		error_set(error, ERROR_CONFLICT, "%zu paths conflict", json_count(conflicts));
	json_free(request->details);
	request->details = json_new(JSON_OBJECT);
	json_set(request->details, "conflicts", conflicts);
}

char *render_path_word(const Request *request, const char *path)
{
	_cleanup_free_ char *absolute = path_join(request->sandbox->path, path);
	const char *relative = path_below(absolute, request_directory(request));
	Buffer word = { 0 };

	text_append_shell_word(&word, relative && *relative && *relative != '-' ? relative : absolute);
	return buffer_take(&word);
}
