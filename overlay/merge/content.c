#include "overlay/merge/content.h"

#include <git2.h>

#include "src/base/text.h"

#define BINARY_PROBE_SIZE 8000
#define MARKER_SIZE 7
#define MARKER_SIZE_MAX 255

typedef struct Line {
	const char *data;
	size_t size; /* with its newline */
	size_t number;
} Line;

typedef struct Texts {
	Buffer sides[SIDE_COUNT];
} Texts;

/* Moves hunks from the lines of one text to those of another, as the differences between the two come by. */
typedef struct Renumbering {
	Hunk *next;
	Hunk *end;
	ptrdiff_t shift;
	size_t last_line;
} Renumbering;

static void texts_clear(Texts *texts)
{
	for (Side side = 0; side < SIDE_COUNT; side++)
		buffer_clear(&texts->sides[side]);
}

bool content_is_binary(const Buffer *content)
{
	return memchr(buffer_text(content), '\0', MIN(content->size, BINARY_PROBE_SIZE));
}

int content_library_error(const char *action, Error *error)
{
	const git_error *last = git_error_last();

	return error_set(error, ERROR_FAILED, "cannot %s: %s", action, last ? last->message : "libgit2 failed");
}

/* Steps @line, which starts as { 0 }, through @text. */
static bool next_line(const Buffer *text, Line *line)
{
	const char *start = line->data ? line->data + line->size : buffer_text(text);
	size_t left = text->size - (size_t)(start - buffer_text(text));

	if (left == 0)
		return false;
	const char *newline = memchr(start, '\n', left);
	*line = (Line){ start, newline ? (size_t)(newline - start) + 1 : left, line->number + 1 };
	return true;
}

static const char *line_ending(const Line *line)
{
	if (line->data[line->size - 1] != '\n')
		return "";
	return line->size > 1 && line->data[line->size - 2] == '\r' ? "\r\n" : "\n";
}

/* How many times the line repeats a marker's character at its start. */
static size_t marker_size(const Line *line)
{
	char first = line->data[0];
	size_t size = 0;

	if (first == '<' || first == '=' || first == '>')
		while (size < line->size && line->data[size] == first)
			size++;
	return size;
}

/* A size of marker that no line of the texts can be mistaken for, or 0. */
static size_t choose_marker_size(const Texts *texts)
{
	bool used[MARKER_SIZE_MAX + 1] = { false };

	for (Side side = 0; side < SIDE_COUNT; side++)
		for (Line line = { 0 }; next_line(&texts->sides[side], &line);)
			used[MIN(marker_size(&line), MARKER_SIZE_MAX)] = true;
	for (size_t size = MARKER_SIZE; size < MARKER_SIZE_MAX; size++)
		if (!used[size])
			return size;
	return 0;
}

/* 1 if the merge is clean. With no flag for it, libgit2 joins conflicts as `git merge` does (XDL_MERGE_ZEALOUS). */
static int merge_with(const Texts *texts, uint32_t flags, size_t markers, Buffer *merged, Error *error)
{
	git_merge_file_options options = { .version = GIT_MERGE_FILE_OPTIONS_VERSION };
	git_merge_file_input inputs[SIDE_COUNT];
	git_merge_file_result result;

	for (Side side = 0; side < SIDE_COUNT; side++)
		inputs[side] = (git_merge_file_input){
			.version = GIT_MERGE_FILE_INPUT_VERSION,
			.ptr = buffer_text(&texts->sides[side]),
			.size = texts->sides[side].size,
		};
	options.flags = flags;
	options.marker_size = (unsigned short)markers;
	if (git_merge_file(&result, &inputs[SIDE_BASE], &inputs[SIDE_OURS], &inputs[SIDE_THEIRS], &options) < 0)
		return content_library_error("merge the lines", error);
	int clean = result.automergeable != 0;
	buffer_truncate(merged, 0);
	buffer_append(merged, result.ptr ? result.ptr : "", result.len);
	git_merge_file_result_free(&result);
	return clean;
}

/*
 * Git aligns lines by its histogram diff, which libgit2 lacks. Where lines repeat, the alignment can decide the result,
 * so a merge counts as clean only if both algorithms that libgit2 does have arrive at the same bytes.
 */
static int merge_cautiously(Texts *texts, size_t markers, Buffer *merged, Error *error)
{
	_cleanup_(buffer_clear) Buffer first = { 0 };
	int clean = merge_with(texts, GIT_MERGE_FILE_DIFF_PATIENCE, markers, merged, error);

	if (clean <= 0)
		return clean;
	first = TAKE_STRUCT(*merged);
	clean = merge_with(texts, GIT_MERGE_FILE_DEFAULT, markers, merged, error);
	if (clean <= 0 || (first.size == merged->size && memcmp(first.data, merged->data, first.size) == 0))
		return clean;
	/* Without a base, all that differs between the sides is marked. */
	buffer_truncate(&texts->sides[SIDE_BASE], 0);
	return merge_with(texts, GIT_MERGE_FILE_DEFAULT, markers, merged, error);
}

static void renumber_before(Renumbering *state, size_t line)
{
	for (; state->next < state->end && state->next->start < line; state->next++) {
		ptrdiff_t last = (ptrdiff_t)MAX(state->last_line, 1);
		ptrdiff_t start = MIN(MAX((ptrdiff_t)state->next->start + state->shift, 1), last);
		ptrdiff_t end = MIN(MAX((ptrdiff_t)state->next->end + state->shift, start), last);

		*state->next = (Hunk){ (size_t)start, (size_t)end };
	}
}

static int renumber_at_difference(_unused_ const git_diff_delta *delta, const git_diff_hunk *hunk, void *context)
{
	Renumbering *state = context;

	renumber_before(state, (size_t)hunk->old_start + (size_t)MAX(hunk->old_lines, 1));
	state->shift += hunk->new_lines - hunk->old_lines;
	return 0;
}

/* The hunks from number @first on count the lines of @from, and are to count those of @to. */
static int renumber(Conflict *conflict, size_t first, const Buffer *from, const Buffer *to, Error *error)
{
	Renumbering state = { conflict->hunks.items + first, conflict->hunks.items + conflict->hunks.count, 0, 0 };
	git_diff_options options = { .version = GIT_DIFF_OPTIONS_VERSION };

	for (Line line = { 0 }; next_line(to, &line);)
		state.last_line = line.number;
	options.flags = GIT_DIFF_FORCE_TEXT;
	if (git_diff_buffers(buffer_text(from), from->size, NULL, buffer_text(to), to->size, NULL, &options, NULL, NULL,
			     renumber_at_difference, NULL, &state) < 0)
		return content_library_error("compare the lines", error);
	renumber_before(&state, SIZE_MAX);
	return 0;
}

/* Gives the markers in @raw their usual size and their labels, and finds the lines of @theirs that they enclose. */
static int mark(const MergeInput *input, const Buffer *raw, size_t markers, const Buffer *theirs, Buffer *marked,
		Conflict *conflict, Error *error)
{
	_cleanup_(buffer_clear) Buffer settled = { 0 }; /* as if theirs had won each conflict */
	size_t first = conflict->hunks.count;
	size_t settled_lines = 0;
	size_t start = 0;
	bool in_ours = false;

	for (Line line = { 0 }; next_line(raw, &line);) {
		if (marker_size(&line) != markers) {
			buffer_append(marked, line.data, line.size);
			buffer_append(&settled, line.data, in_ours ? 0 : line.size);
			settled_lines += !in_ours;
		} else if (line.data[0] == '<') {
			buffer_printf(marked, "<<<<<<< %s%s", input->our_label, line_ending(&line));
			in_ours = true;
		} else if (line.data[0] == '=') {
			buffer_printf(marked, "=======%s", line_ending(&line));
			in_ours = false;
			start = settled_lines + 1;
		} else {
			buffer_printf(marked, ">>>>>>> %s%s", input->their_label, line_ending(&line));
			*ARRAY_PUSH(&conflict->hunks) = (Hunk){ start, MAX(start, settled_lines) };
		}
	}
	conflict->markers = true;
	return conflict->hunks.count > first ? renumber(conflict, first, &settled, theirs, error) : 0;
}

/* 1 if all three are text of a size that can be merged. */
static int read_texts(const Version *const versions[SIDE_COUNT], Texts *texts, Error *error)
{
	for (Side side = 0; side < SIDE_COUNT; side++)
		if (versions[side]->kind == VERSION_LINK || versions[side]->size > MERGE_FILE_MAX)
			return 0;
	for (Side side = 0; side < SIDE_COUNT; side++) {
		if (version_read(versions[side], MERGE_FILE_MAX, &texts->sides[side], error) < 0)
			return -1;
		if (content_is_binary(&texts->sides[side]))
			return 0;
	}
	return 1;
}

static int merge_lines(const MergeInput *input, const Version *const versions[SIDE_COUNT], Version *merged,
		       Trouble *trouble, Error *error)
{
	_cleanup_(texts_clear) Texts texts = { 0 };
	_cleanup_(buffer_clear) Buffer raw = { 0 };
	_cleanup_(buffer_clear) Buffer marked = { 0 };
	int text = read_texts(versions, &texts, error);

	if (text < 0)
		return -1;
	size_t markers = text ? choose_marker_size(&texts) : 0;
	if (markers == 0) {
		trouble_note(trouble, CONFLICT_BINARY);
		*merged = version_copy(versions[SIDE_OURS]);
		return 0;
	}
	int clean = merge_cautiously(&texts, markers, &raw, error);
	if (clean < 0)
		return -1;
	if (!clean) {
		trouble_note(trouble, CONFLICT_CONTENT);
		if (mark(input, &raw, markers, &texts.sides[SIDE_THEIRS], &marked, &trouble->conflict, error) < 0)
			return -1;
	}
	*merged = version_from_content(VERSION_FILE, versions[SIDE_OURS]->mode, clean ? &raw : &marked);
	return 0;
}

static int merge_bytes(const MergeInput *input, const Version *const versions[SIDE_COUNT], Version *merged,
		       Trouble *trouble, Error *error)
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
	return merge_lines(input, versions, merged, trouble, error);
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

int content_merge(const MergeInput *input, const Version *const versions[SIDE_COUNT], Version *merged, Trouble *trouble,
		  Error *error)
{
	static const Version absent;
	const Version *ours = versions[SIDE_OURS];
	const Version *theirs = versions[SIDE_THEIRS];
	const Version *base = versions[SIDE_BASE]->kind == ours->kind ? versions[SIDE_BASE] : &absent;

	if (merge_bytes(input, (const Version *const[]){ ours, theirs, base }, merged, trouble, error) < 0)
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
	for (Line line = { 0 }; next_line(&text, &line);) {
		if (start == 0 && is_marker(&line, "<<<<<<< ", our_label))
			start = line.number;
		else if (start > 0 && is_marker(&line, ">>>>>>> ", their_label))
			*ARRAY_PUSH(&conflict->hunks) = (Hunk){ TAKE(start, 0), line.number };
	}
	return conflict->hunks.count > before;
}
