#include "overlay/merge/content.h"

#include <git2.h>

#include "overlay/merge/align.h"
#include "src/base/text.h"

#define BINARY_PROBE_SIZE 8000
#define MARKER_SIZE 7

typedef struct Texts {
	Buffer sides[SIDE_COUNT];
} Texts;

static void texts_clear(Texts *texts)
{
	for (Side side = 0; side < SIDE_COUNT; side++)
		buffer_clear(&texts->sides[side]);
}

bool content_is_binary(const Buffer *content)
{
	return memchr(buffer_text(content), '\0', MIN(content->size, BINARY_PROBE_SIZE));
}

static const char *line_ending(const Line *line)
{
	if (line->data[line->size - 1] != '\n')
		return "";
	return line->size > 1 && line->data[line->size - 2] == '\r' ? "\r\n" : "\n";
}

/*
 * libgit2 would align the lines in a way of its own. So each line gets a tag, the number that it has in base or else
 * 0, which leaves only git's alignment to be found. Tags also tell the texts' own lines from the merge's markers.
 */
static int tag_lines(const Texts *texts, Side side, Buffer *tagged, Error *error)
{
	const Buffer *text = &texts->sides[side];
	_cleanup_free_ uint32_t *origins = NULL;

	if (side != SIDE_BASE && !(origins = align_lines(&texts->sides[SIDE_BASE], text, error)))
		return -1;
	for (Line line = { 0 }; line_next(text, &line);) {
		buffer_printf(tagged, "%zx ", origins ? origins[line.number - 1] : line.number);
		buffer_append(tagged, line.data, line.size);
	}
	return 0;
}

/* With no flag for it, libgit2 trims and joins conflicts as `git merge` does (XDL_MERGE_ZEALOUS). */
static int merge_tagged(const Texts *texts, MergeDriver driver, Buffer *merged, Error *error)
{
	const git_merge_file_options options = {
		.version = GIT_MERGE_FILE_OPTIONS_VERSION,
		.favor = driver == DRIVER_UNION ? GIT_MERGE_FILE_FAVOR_UNION : GIT_MERGE_FILE_FAVOR_NORMAL,
	};
	_cleanup_(texts_clear) Texts tagged = { 0 };
	git_merge_file_input inputs[SIDE_COUNT];
	git_merge_file_result result;

	for (Side side = 0; side < SIDE_COUNT; side++) {
		if (tag_lines(texts, side, &tagged.sides[side], error) < 0)
			return -1;
		inputs[side] = (git_merge_file_input){
			.version = GIT_MERGE_FILE_INPUT_VERSION,
			.ptr = buffer_text(&tagged.sides[side]),
			.size = tagged.sides[side].size,
		};
	}
	if (git_merge_file(&result, &inputs[SIDE_BASE], &inputs[SIDE_OURS], &inputs[SIDE_THEIRS], &options) < 0)
		return libgit2_error("merge the lines", error);
	buffer_append(merged, result.ptr ? result.ptr : "", result.len);
	git_merge_file_result_free(&result);
	return 0;
}

/* The hunks from number @first on count the lines of @from, and are to count those of @to. */
static int renumber(Conflict *conflict, size_t first, const Buffer *from, const Buffer *to, Error *error)
{
	_cleanup_(differences_clear) Differences differences = { 0 };
	ptrdiff_t last = (ptrdiff_t)lines_count(to);
	ptrdiff_t shift = 0;
	size_t passed = 0;

	if (lines_compare(buffer_text(from), from->size, buffer_text(to), to->size, &differences, error) < 0)
		return -1;
	for (size_t i = first; i < conflict->hunks.count; i++) {
		Hunk *hunk = &conflict->hunks.items[i];

		for (; passed < differences.count; passed++) {
			const Difference *next = &differences.items[passed];

			if (next->old_start + next->old_count >= hunk->start)
				break;
			shift += (ptrdiff_t)next->new_count - (ptrdiff_t)next->old_count;
		}
		ptrdiff_t start = MAX(MIN((ptrdiff_t)hunk->start + shift, last), 1);
		ptrdiff_t end = MAX(MIN((ptrdiff_t)hunk->end + shift, last), start);
		*hunk = (Hunk){ (size_t)start, (size_t)end };
	}
	return 0;
}

/* Drops the tags in @raw, labels its markers, and finds the lines of @theirs that those enclose. */
static int untag_lines(const MergeInput *input, const Buffer *raw, const Buffer *theirs, Buffer *merged,
		       Trouble *trouble, Error *error)
{
	_cleanup_(buffer_clear) Buffer settled = { 0 }; /* as if theirs had won each conflict */
	Conflict *conflict = &trouble->conflict;
	size_t first = conflict->hunks.count;
	size_t settled_lines = 0;
	size_t start = 0;
	bool in_ours = false;

	for (Line line = { 0 }; line_next(raw, &line);) {
		if (line.data[0] == '<') {
			buffer_printf(merged, "<<<<<<< %s%s", input->our_label, line_ending(&line));
			in_ours = true;
		} else if (line.data[0] == '=') {
			buffer_printf(merged, "=======%s", line_ending(&line));
			in_ours = false;
			start = settled_lines + 1;
		} else if (line.data[0] == '>') {
			buffer_printf(merged, ">>>>>>> %s%s", input->their_label, line_ending(&line));
			*ARRAY_PUSH(&conflict->hunks) = (Hunk){ start, MAX(start, settled_lines) };
		} else {
			size_t tag = strcspn(line.data, " ") + 1;

			buffer_append(merged, line.data + tag, line.size - tag);
			buffer_append(&settled, line.data + tag, in_ours ? 0 : line.size - tag);
			settled_lines += !in_ours;
		}
	}
	if (conflict->hunks.count == first)
		return 0;
	trouble_note(trouble, CONFLICT_CONTENT);
	conflict->markers = true;
	return renumber(conflict, first, &settled, theirs, error);
}

/* 1 if all three are text of a size that can be merged. */
static int read_texts(const Version *const versions[SIDE_COUNT], Texts *texts, bool *too_large, Error *error)
{
	for (Side side = 0; side < SIDE_COUNT; side++) {
		*too_large = versions[side]->size > MERGE_FILE_MAX;
		if (versions[side]->kind == VERSION_LINK || *too_large)
			return 0;
	}
	for (Side side = 0; side < SIDE_COUNT; side++) {
		if (version_read(versions[side], MERGE_FILE_MAX, &texts->sides[side], error) < 0)
			return -1;
		if (content_is_binary(&texts->sides[side]))
			return 0;
		*too_large = lines_count(&texts->sides[side]) > MERGE_LINES_MAX;
		if (*too_large)
			return 0;
	}
	return 1;
}

static int merge_lines(const Site *site, const Version *const versions[SIDE_COUNT], Version *merged, Trouble *trouble,
		       Error *error)
{
	_cleanup_(texts_clear) Texts texts = { 0 };
	_cleanup_(buffer_clear) Buffer raw = { 0 };
	_cleanup_(buffer_clear) Buffer content = { 0 };
	MergeDriver driver = DRIVER_TEXT;

	if (site->path && attributes_find_driver(site->input->ours, site->path, site->budget, &driver, error) < 0)
		return -1;
	int text = driver == DRIVER_BINARY ? 0 : read_texts(versions, &texts, &trouble->conflict.too_large, error);
	if (text < 0)
		return -1;
	if (!text) {
		trouble_note(trouble, CONFLICT_BINARY);
		*merged = version_copy(versions[SIDE_OURS]);
		return 0;
	}
	if (merge_tagged(&texts, driver, &raw, error) < 0 ||
	    untag_lines(site->input, &raw, &texts.sides[SIDE_THEIRS], &content, trouble, error) < 0)
		return -1;
	*merged = version_from_content(VERSION_FILE, versions[SIDE_OURS]->mode, &content);
	return 0;
}

static int merge_bytes(const Site *site, const Version *const versions[SIDE_COUNT], Version *merged, Trouble *trouble,
		       Error *error)
{
	static const struct {
		Side a, b, winner;
	} shortcuts[] = {
		{ SIDE_BASE, SIDE_THEIRS, SIDE_OURS },
		{ SIDE_OURS, SIDE_THEIRS, SIDE_OURS },
		{ SIDE_BASE, SIDE_OURS, SIDE_THEIRS },
	};

	for (size_t i = 0; i < ARRAY_SIZE(shortcuts); i++) {
		int same = version_same_content(versions[shortcuts[i].a], versions[shortcuts[i].b], error);

		if (same > 0)
			*merged = version_copy(versions[shortcuts[i].winner]);
		if (same != 0)
			return same < 0 ? -1 : 0;
	}
	return merge_lines(site, versions, merged, trouble, error);
}

static mode_t merge_modes(const Version *base, mode_t ours, mode_t theirs, Trouble *trouble)
{
	bool added = base->kind == VERSION_ABSENT;

	if (!added && ours == base->mode)
		return theirs;
	/* Two new files differ by their writers' umasks, which is nobody's decision. */
	if (added ? (ours ^ theirs) & S_IXUSR : theirs != ours && theirs != base->mode)
		trouble_note(trouble, CONFLICT_MODE);
	return ours;
}

int content_merge(const Site *site, const Version *const versions[SIDE_COUNT], Version *merged, Trouble *trouble,
		  Error *error)
{
	static const Version absent;
	const Version *ours = versions[SIDE_OURS];
	const Version *theirs = versions[SIDE_THEIRS];
	const Version *base = versions[SIDE_BASE]->kind == ours->kind ? versions[SIDE_BASE] : &absent;

	if (merge_bytes(site, (const Version *const[]){ ours, theirs, base }, merged, trouble, error) < 0)
		return -1;
	mode_t mode = ours->kind == VERSION_FILE ? merge_modes(base, ours->mode, theirs->mode, trouble) : merged->mode;
	/* A hard link would have the old mode. */
	if (mode != merged->mode)
		merged->immutable = false;
	merged->mode = mode;
	return 0;
}

static bool is_marker(const Line *line, const char *marker, const char *label)
{
	size_t length = strlen(label);

	return line->size - strlen(line_ending(line)) == MARKER_SIZE + 1 + length &&
	       memcmp(line->data, marker, MARKER_SIZE + 1) == 0 &&
	       memcmp(line->data + MARKER_SIZE + 1, label, length) == 0;
}

int merge_find_markers(const Version *version, const char *our_label, const char *their_label, Conflict *conflict,
		       Error *error)
{
	_cleanup_(buffer_clear) Buffer text = { 0 };
	/* Room for both sides of the largest merge, and the markers. */
	const size_t limit = 4 * MERGE_FILE_MAX;
	size_t before = conflict->hunks.count;
	size_t start = 0;

	if (version->kind != VERSION_FILE || version->size > limit)
		return 0;
	if (version_read(version, limit, &text, error) < 0)
		return -1;
	for (Line line = { 0 }; line_next(&text, &line);) {
		if (start == 0 && is_marker(&line, "<<<<<<< ", our_label))
			start = line.number;
		else if (start > 0 && is_marker(&line, ">>>>>>> ", their_label))
			*ARRAY_PUSH(&conflict->hunks) = (Hunk){ TAKE(start, 0), line.number };
	}
	return conflict->hunks.count > before;
}

int merge_has_change(const Version *file, const Version *from, const Version *to, Error *error)
{
	const MergeInput input = { .our_label = "", .their_label = "" };
	_cleanup_(version_clear) Version merged = { 0 };
	Version sides[SIDE_COUNT] = { [SIDE_OURS] = *file, [SIDE_THEIRS] = *to, [SIDE_BASE] = *from };
	Trouble trouble = { 0 };
	int same = version_same_content(from, to, error);

	if (same != 0)
		return same < 0 ? -1 : 0;
	sides[SIDE_THEIRS].mode = sides[SIDE_BASE].mode = file->mode;
	int result =
		content_merge(&(Site){ .input = &input }, (const Version *const[]){ &sides[0], &sides[1], &sides[2] },
			      &merged, &trouble, error);
	conflict_clear(&trouble.conflict);
	if (result < 0)
		return -1;
	return trouble.found ? 0 : version_same_content(&merged, file, error);
}
