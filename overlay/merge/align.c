#include "overlay/merge/align.h"

#include <string.h>

#include "src/base/memory.h"

/* As in git, a line that occurs more often than this is no anchor. */
#define OCCURRENCES_MAX 64
/* The search is quadratic at worst. Past this many steps the rest is left to Myers' diff, which bounds itself. */
#define STEPS_MAX (256 * MIB)
#define NO_LINE UINT32_MAX

typedef struct Row {
	const char *data;
	uint32_t size;
	uint32_t kind; /* equal lines have the same */
	uint32_t next_of_kind; /* within the region that is being searched */
	bool kept;
} Row;

typedef struct Text {
	Row *rows;
	size_t count;
} Text;

/* How the lines of one kind occur in the old side of a region. */
typedef struct Tally {
	uint32_t count;
	uint32_t first;
} Tally;

typedef struct Aligner {
	Text before;
	Text after;
	Tally *tallies;
	Differences open; /* the regions that are still to be searched */
	uint64_t steps;
} Aligner;

/* A run of lines that both sides have. The rarer its rarest line, the less likely that this is by chance. */
typedef struct Run {
	size_t old_start;
	size_t new_start;
	size_t length;
	uint32_t rarest;
} Run;

static void aligner_clear(Aligner *aligner)
{
	free(aligner->before.rows);
	free(aligner->after.rows);
	free(aligner->tallies);
	differences_clear(&aligner->open);
}

static Text split(const Buffer *buffer)
{
	Text text = { .count = lines_count(buffer) };

	text.rows = xcalloc(text.count + 1, sizeof(Row));
	for (Line line = { 0 }; line_next(buffer, &line);)
		text.rows[line.number - 1] = (Row){ .data = line.data, .size = (uint32_t)line.size };
	return text;
}

static int compare_rows(const void *a, const void *b)
{
	const Row *left = *(Row *const *)a;
	const Row *right = *(Row *const *)b;

	if (left->size != right->size)
		return left->size < right->size ? -1 : 1;
	return memcmp(left->data, right->data, left->size);
}

/* By sorting, since chosen lines could flood a hash table. */
static void number_kinds(Aligner *aligner)
{
	size_t old_count = aligner->before.count;
	size_t count = old_count + aligner->after.count;
	_cleanup_free_ Row **rows = xcalloc(count + 1, sizeof(Row *));
	uint32_t kind = 0;

	for (size_t i = 0; i < count; i++)
		rows[i] = i < old_count ? &aligner->before.rows[i] : &aligner->after.rows[i - old_count];
	array_sort(rows, count, sizeof(Row *), compare_rows);
	for (size_t i = 0; i < count; i++) {
		kind += i > 0 && compare_rows(&rows[i - 1], &rows[i]) != 0;
		rows[i]->kind = kind;
	}
	aligner->tallies = xcalloc((size_t)kind + 1, sizeof(Tally));
}

static void count_region(Aligner *aligner, const Difference *region)
{
	Row *rows = aligner->before.rows;

	for (size_t i = 0; i < region->new_count; i++)
		aligner->tallies[aligner->after.rows[region->new_start + i].kind] = (Tally){ 0, NO_LINE };
	for (size_t i = 0; i < region->old_count; i++)
		aligner->tallies[rows[region->old_start + i].kind] = (Tally){ 0, NO_LINE };
	for (size_t at = region->old_start + region->old_count; at-- > region->old_start;) {
		Tally *tally = &aligner->tallies[rows[at].kind];

		rows[at].next_of_kind = tally->first;
		*tally = (Tally){ tally->count + 1, (uint32_t)at };
	}
	aligner->steps += region->old_count + region->new_count;
}

/* The longest run within @region that pairs these two equal lines. */
static Run run_through(Aligner *aligner, const Difference *region, size_t old_line, size_t new_line)
{
	const Row *before = aligner->before.rows;
	const Row *after = aligner->after.rows;

	while (old_line > region->old_start && new_line > region->new_start &&
	       before[old_line - 1].kind == after[new_line - 1].kind) {
		old_line--;
		new_line--;
	}
	Run run = { old_line, new_line, 0, UINT32_MAX };
	size_t room =
		MIN(region->old_start + region->old_count - old_line, region->new_start + region->new_count - new_line);
	for (; run.length < room && before[old_line + run.length].kind == after[new_line + run.length].kind;
	     run.length++)
		run.rarest = MIN(run.rarest, aligner->tallies[before[old_line + run.length].kind].count);
	aligner->steps += run.length;
	return run;
}

/* Finds the run to split @region at. False if its sides have no line in common. */
static bool find_anchor(Aligner *aligner, const Difference *region, Run *best)
{
	bool related = false;

	*best = (Run){ .length = 1, .rarest = OCCURRENCES_MAX + 1 };
	count_region(aligner, region);
	for (size_t line = region->new_start, next; line < region->new_start + region->new_count; line = next) {
		Tally tally = aligner->tallies[aligner->after.rows[line].kind];
		size_t covered = 0;

		next = line + 1;
		related |= tally.count > 0;
		if (tally.count > best->rarest)
			continue;
		for (uint32_t twin = tally.first; twin != NO_LINE; twin = aligner->before.rows[twin].next_of_kind) {
			if (twin < covered)
				continue;
			Run run = run_through(aligner, region, twin, line);
			if (run.length > best->length || run.rarest < best->rarest)
				*best = run;
			covered = run.old_start + run.length;
			next = MAX(next, run.new_start + run.length);
		}
	}
	return related;
}

static void set_kept(const Text *text, size_t start, size_t count, bool kept)
{
	for (size_t i = 0; i < count; i++)
		text->rows[start + i].kept = kept;
}

static size_t bytes_in(const Row *rows, size_t count)
{
	return (size_t)(rows[count - 1].data - rows[0].data) + rows[count - 1].size;
}

static int align_by_myers(Aligner *aligner, const Difference *region, Error *error)
{
	_cleanup_(differences_clear) Differences differences = { 0 };
	const Row *before = &aligner->before.rows[region->old_start];
	const Row *after = &aligner->after.rows[region->new_start];

	if (lines_compare(before->data, bytes_in(before, region->old_count), after->data,
			  bytes_in(after, region->new_count), &differences, error) < 0)
		return -1;
	set_kept(&aligner->before, region->old_start, region->old_count, true);
	set_kept(&aligner->after, region->new_start, region->new_count, true);
	ARRAY_FOREACH(part, &differences) {
		set_kept(&aligner->before, region->old_start + part->old_start, part->old_count, false);
		set_kept(&aligner->after, region->new_start + part->new_start, part->new_count, false);
	}
	return 0;
}

static int align_region(Aligner *aligner, const Difference *region, Error *error)
{
	Run run;

	if (region->old_count == 0 || region->new_count == 0)
		return 0;
	if (aligner->steps > STEPS_MAX)
		return align_by_myers(aligner, region, error);
	if (!find_anchor(aligner, region, &run))
		return 0;
	if (run.rarest > OCCURRENCES_MAX)
		return align_by_myers(aligner, region, error);
	size_t old_end = run.old_start + run.length;
	size_t new_end = run.new_start + run.length;
	set_kept(&aligner->before, run.old_start, run.length, true);
	set_kept(&aligner->after, run.new_start, run.length, true);
	*ARRAY_PUSH(&aligner->open) = (Difference){ region->old_start, run.old_start - region->old_start,
						    region->new_start, run.new_start - region->new_start };
	*ARRAY_PUSH(&aligner->open) = (Difference){ old_end, region->old_start + region->old_count - old_end, new_end,
						    region->new_start + region->new_count - new_end };
	return 0;
}

/* Changed lines from `start` up to `end`, which follow `gap` kept ones. */
typedef struct Block {
	size_t start;
	size_t end;
	size_t gap;
} Block;

/* Takes in the changed lines that touch @block. */
static void widen(const Text *text, Block *block)
{
	while (block->start > 0 && !text->rows[block->start - 1].kept)
		block->start--;
	while (block->end < text->count && !text->rows[block->end].kept)
		block->end++;
}

/* A block can move by a line where the line that it gives up equals the one that it takes. */
static bool slide(const Text *text, Block *block, bool down)
{
	if (down ? block->end == text->count : block->start == 0)
		return false;
	Row *given = &text->rows[down ? block->start : block->end - 1];
	Row *taken = &text->rows[down ? block->end : block->start - 1];
	if (given->kind != taken->kind)
		return false;
	given->kept = true;
	taken->kept = false;
	*block = down ? (Block){ block->start + 1, block->end + 1, block->gap + 1 }
		      : (Block){ block->start - 1, block->end - 1, block->gap - 1 };
	widen(text, block);
	return true;
}

/* Joins @block with all that it can reach. It ends at the last place that faces a change, or else as low as it goes. */
static void place_block(const Text *text, Block *block, const bool *faces_change)
{
	bool faced;
	size_t size;

	do {
		size = block->end - block->start;
		while (slide(text, block, false))
			continue;
		faced = faces_change[block->gap];
		while (slide(text, block, true))
			faced |= faces_change[block->gap];
	} while (block->end - block->start != size);
	while (faced && !faces_change[block->gap] && slide(text, block, false))
		continue;
}

/* Among repeated lines a change could stand in several places. This picks the ones that git picks. */
static void place_blocks(const Text *text, const Text *other)
{
	_cleanup_free_ bool *faces_change = xcalloc(other->count + 1, sizeof(bool));

	for (size_t i = 0, gap = 0; i < other->count; i++) {
		if (other->rows[i].kept)
			gap++;
		else
			faces_change[gap] = true;
	}
	for (Block block = { 0 }; block.start <= text->count;) {
		widen(text, &block);
		if (block.end > block.start)
			place_block(text, &block, faces_change);
		block = (Block){ block.end + 1, block.end + 1, block.gap + 1 };
	}
}

uint32_t *align_lines(const Buffer *before, const Buffer *after, Error *error)
{
	_cleanup_(aligner_clear) Aligner aligner = { .before = split(before), .after = split(after) };

	number_kinds(&aligner);
	*ARRAY_PUSH(&aligner.open) = (Difference){ 0, aligner.before.count, 0, aligner.after.count };
	while (aligner.open.count > 0) {
		Difference region = aligner.open.items[--aligner.open.count];

		if (align_region(&aligner, &region, error) < 0)
			return NULL;
	}
	place_blocks(&aligner.before, &aligner.after);
	place_blocks(&aligner.after, &aligner.before);

	uint32_t *origins = xcalloc(aligner.after.count + 1, sizeof(*origins));
	uint32_t old_line = 0;
	for (size_t i = 0; i < aligner.after.count; i++) {
		if (!aligner.after.rows[i].kept)
			continue;
		while (old_line < aligner.before.count && !aligner.before.rows[old_line].kept)
			old_line++;
		origins[i] = ++old_line;
	}
	return origins;
}
