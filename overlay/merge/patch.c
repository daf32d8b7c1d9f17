#include "overlay/merge/patch.h"

#include <git2.h>

#include "overlay/inflation.h"
#include "overlay/merge/content.h"
#include "overlay/merge/lines.h"
#include "src/base/text.h"

/* One "diff --git" section. A side without content is no file. */
typedef struct Section {
	const char *old_path;
	const char *new_path;
	const Version *before;
	const Version *after;
	unsigned similarity;
} Section;

static unsigned git_mode(const Version *version)
{
	if (version->kind == VERSION_LINK)
		return GIT_FILEMODE_LINK;
	if (version->kind != VERSION_FILE)
		return 0;
	return version->mode & S_IXUSR ? GIT_FILEMODE_BLOB_EXECUTABLE : GIT_FILEMODE_BLOB;
}

static void write_path(Buffer *patch, const char *lead, const char *prefix, const char *path)
{
	_cleanup_free_ char *whole = xasprintf("%s%s", prefix, path);

	buffer_append_text(patch, lead);
	text_append_quoted(patch, whole);
}

static void write_header(const Section *section, Buffer *patch)
{
	unsigned old_mode = git_mode(section->before);
	unsigned new_mode = git_mode(section->after);

	write_path(patch, "diff --git ", "a/", section->old_path);
	write_path(patch, " ", "b/", section->new_path);
	if (old_mode == 0)
		buffer_printf(patch, "\nnew file mode %o", new_mode);
	else if (new_mode == 0)
		buffer_printf(patch, "\ndeleted file mode %o", old_mode);
	else if (old_mode != new_mode)
		buffer_printf(patch, "\nold mode %o\nnew mode %o", old_mode, new_mode);
	if (!text_equal(section->old_path, section->new_path)) {
		buffer_printf(patch, "\nsimilarity index %u%%", section->similarity);
		write_path(patch, "\nrename from ", "", section->old_path);
		write_path(patch, "\nrename to ", "", section->new_path);
	}
	buffer_append_char(patch, '\n');
}

static void write_file_line(Buffer *patch, const char *lead, const char *prefix, const char *path,
			    const Version *version)
{
	if (!version_has_content(version)) {
		buffer_printf(patch, "%s/dev/null\n", lead);
		return;
	}
	write_path(patch, lead, prefix, path);
	/* The tab shows where a name with spaces ends. */
	buffer_append_text(patch, strchr(path, ' ') ? "\t\n" : "\n");
}

/* `git apply` takes a binary patch only with the whole ids. */
static int write_id(const Version *version, const Buffer *content, bool whole, Buffer *patch, Error *error)
{
	git_oid id = { 0 };
	char text[128];

	if (version_has_content(version) && git_odb_hash(&id, buffer_text(content), content->size, GIT_OBJECT_BLOB) < 0)
		return libgit2_error("hash the file", error);
	git_oid_tostr(text, sizeof(text), &id);
	buffer_printf(patch, whole ? "%s" : "%.7s", text);
	return 0;
}

/* libgit2's header knows nothing of modes, links and renames, so only what follows it is used. */
static int write_body(const Buffer *before, const Buffer *after, bool binary, Buffer *patch, Error *error)
{
	const char *opening = binary ? "\nGIT binary patch\n" : "\n@@ ";
	git_diff_options options = { .version = GIT_DIFF_OPTIONS_VERSION, .context_lines = 3 };
	git_patch *difference = NULL;
	git_buf text = { 0 };

	options.flags =
		binary ? GIT_DIFF_FORCE_BINARY | GIT_DIFF_SHOW_BINARY : GIT_DIFF_FORCE_TEXT | GIT_DIFF_INDENT_HEURISTIC;
	int status = git_patch_from_buffers(&difference, buffer_text(before), before->size, "file", buffer_text(after),
					    after->size, "file", &options);
	if (status >= 0)
		status = git_patch_to_buf(&text, difference);
	const char *body = status >= 0 && text.size > 0 ? memmem(text.ptr, text.size, opening, strlen(opening)) : NULL;
	if (body)
		buffer_append(patch, body + 1, text.size - (size_t)(body + 1 - text.ptr));
	git_buf_dispose(&text);
	git_patch_free(difference);
	return status < 0 ? libgit2_error("compare the lines", error) : 0;
}

static int write_content(const Section *section, size_t limit, Buffer *patch, Error *error)
{
	_cleanup_(buffer_clear) Buffer before = { 0 };
	_cleanup_(buffer_clear) Buffer after = { 0 };
	/* A small change to a large file makes a small patch. libgit2 compares no more than 512 MiB. */
	size_t file_limit = MIN(MAX(limit, MERGE_FILE_MAX), 512 * MIB);

	if (version_read(section->before, file_limit, &before, error) < 0 ||
	    version_read(section->after, file_limit, &after, error) < 0)
		return -1;
	bool binary = content_is_binary(&before) || content_is_binary(&after);
	buffer_append_text(patch, "index ");
	if (write_id(section->before, &before, binary, patch, error) < 0)
		return -1;
	buffer_append_text(patch, "..");
	if (write_id(section->after, &after, binary, patch, error) < 0)
		return -1;
	if (git_mode(section->before) == git_mode(section->after))
		buffer_printf(patch, " %o", git_mode(section->after));
	buffer_append_char(patch, '\n');
	if (before.size == 0 && after.size == 0)
		return 0;
	if (!binary) {
		write_file_line(patch, "--- ", "a/", section->old_path, section->before);
		write_file_line(patch, "+++ ", "b/", section->new_path, section->after);
	}
	return write_body(&before, &after, binary, patch, error);
}

static int write_section(const Section *section, size_t limit, Buffer *patch, Error *error)
{
	int same = version_same_content(section->before, section->after, error);

	if (same < 0)
		return -1;
	if (same && git_mode(section->before) == git_mode(section->after) &&
	    text_equal(section->old_path, section->new_path))
		return 0;
	write_header(section, patch);
	return same ? 0 : write_content(section, limit, patch, error);
}

static bool is_selected(const StringList *paths, const char *path)
{
	return !paths || paths->count == 0 || strlist_covers_path(paths, path);
}

/*
 * Whether the rename of @source is written as one, or else as a deletion and an addition. `git apply` does not see
 * that a renamed link is gone, and would refuse to write beneath its name.
 */
static bool is_written_as_rename(const StringList *paths, const Change *source)
{
	return source && source->renamed_to && is_selected(paths, source->path) &&
	       is_selected(paths, source->renamed_to) &&
	       !(source->before.kind == VERSION_LINK && source->after.kind == VERSION_DIRECTORY);
}

static int write_change(const ChangeSet *changes, const StringList *paths, const Change *change, size_t limit,
			Buffer *patch, Error *error)
{
	static const Version absent;
	const Change *from = change->renamed_from ? changes_find(changes, change->renamed_from) : NULL;
	const Change *source = is_written_as_rename(paths, from) ? from : NULL;
	Section section = {
		.old_path = source ? source->path : change->path,
		.new_path = change->path,
		.before = source ? &source->before : &change->before,
		.after = version_has_content(&change->after) ? &change->after : &absent,
		.similarity = change->similarity,
	};

	if (is_written_as_rename(paths, change))
		return 0;
	if (!version_has_content(section.before))
		section.before = &absent;
	/* A file that becomes a link, or the reverse, is deleted and then added. */
	if (section.before != &absent && section.after != &absent && section.before->kind != section.after->kind) {
		Section deletion = { section.old_path, section.old_path, section.before, &absent, 0 };

		if (write_section(&deletion, limit, patch, error) < 0)
			return -1;
		section = (Section){ change->path, change->path, &absent, section.after, 0 };
	}
	return write_section(&section, limit, patch, error);
}

/* Zeros pack so well that the patch's own limit would be reached only after hours. */
static int check_holes(const ChangeSet *changes, const StringList *paths, Error *error)
{
	uint64_t filled = 0;

	ARRAY_FOREACH(change, changes) {
		bool only_moved = change->similarity == 100 && (change->renamed_from || change->renamed_to);

		if (is_selected(paths, change->path) && !only_moved &&
		    (inflation_fill_holes(&change->before, &filled, error) < 0 ||
		     inflation_fill_holes(&change->after, &filled, error) < 0))
			return -1;
	}
	return 0;
}

int patch_write(const ChangeSet *changes, const StringList *paths, size_t limit, Buffer *patch, Error *error)
{
	size_t start = patch->size;

	if (check_holes(changes, paths, error) < 0)
		return error_hint(error, "name the paths that you want to see");
	ARRAY_FOREACH(change, changes) {
		if (!is_selected(paths, change->path))
			continue;
		int result = write_change(changes, paths, change, limit, patch, error);
		if (result == 0 && patch->size - start > limit)
			result = error_set(error, ERROR_LIMIT, "the patch is larger than %s", format_size(limit).text);
		if (result < 0)
			return error->code == ERROR_LIMIT ? error_hint(error, "name the paths that you want to see")
							  : -1;
	}
	return 0;
}
