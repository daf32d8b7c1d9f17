#include "overlay/merge/moves.h"

#include "overlay/merge/renames.h"
#include "src/base/path.h"
#include "src/base/text.h"

/* One renamed file's word on where a directory went. */
typedef struct Vote {
	Entry *directory;
	Entry *target;
} Vote;

typedef struct Votes {
	Vote *items;
	size_t count;
	size_t capacity;
} Votes;

static void votes_clear(Votes *votes)
{
	free(votes->items);
}

static bool is_removed(const Entry *entry, Side side)
{
	return entry_has_file(entry, SIDE_BASE) && !entry_has_file(entry, side);
}

static bool is_added(const Entry *entry, Side side)
{
	return !entry_has_file(entry, SIDE_BASE) && entry_has_file(entry, side);
}

/* 1 if @side removed the file and the other side did not leave it alone. */
static int is_contested(const Table *table, const Entry *entry, Side side, Error *error)
{
	if (!is_removed(entry, side))
		return 0;
	int equal = version_equal(entry_file(entry, SIDE_BASE), entry_file(entry, other_side(side)), error);
	return equal < 0 ? -1 : !equal && !table_ignores(table, entry->path, false);
}

/* 1 if git would see the directory in base, and not on @side. */
static int is_emptied(Table *table, Entry *directory, Side side, Error *error)
{
	if (!directory->parent || !entry_has_directory(directory, SIDE_BASE))
		return 0;
	int holds = table_holds_files(table, directory, side, error);
	if (holds != 0)
		return holds < 0 ? -1 : 0;
	return table_holds_files(table, directory, SIDE_BASE, error);
}

/* Whether one of the sorted @paths is at or beneath @directory. NULL stands for all. */
static bool reaches_into(const StringList *paths, const char *directory)
{
	size_t low = 0;

	if (!paths)
		return true;
	for (size_t high = paths->count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (path_compare(paths->items[middle], directory) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low < paths->count && path_below(paths->items[low], directory);
}

/* 1 if theirs added or removed the file at @entry in a directory that one side may have moved from under the other. */
static int may_be_in_moved_directory(Table *table, const Entry *entry, const StringList *our_paths, Error *error)
{
	Entry *directory = entry->parent;

	if (is_added(entry, SIDE_THEIRS)) {
		if (entry_has_directory(directory, SIDE_OURS) && !reaches_into(our_paths, directory->path))
			return 0;
		return table_ignores(table, entry->path, false) ? 0 : is_emptied(table, directory, SIDE_OURS, error);
	}
	while (directory->parent && !reaches_into(our_paths, directory->path))
		directory = directory->parent;
	return is_emptied(table, directory, SIDE_THEIRS, error);
}

/* Decides from theirs' entries alone. Without @our_paths it may say so needlessly. */
static int renames_could_matter(Table *table, StringList *our_paths, Error *error)
{
	bool sorted = !our_paths;

	for (size_t i = 0; i < table->count; i++) {
		const Entry *entry = table->items[i];
		int found = is_contested(table, entry, SIDE_OURS, error);

		if (found == 0)
			found = is_contested(table, entry, SIDE_THEIRS, error);
		if (found == 0 && entry_has_file(entry, SIDE_BASE) != entry_has_file(entry, SIDE_THEIRS)) {
			if (!TAKE(sorted, true))
				strlist_sort_paths(our_paths);
			found = may_be_in_moved_directory(table, entry, our_paths, error);
		}
		if (found != 0)
			return found;
	}
	return 0;
}

static int add_our_changes(Table *table, Error *error)
{
	_cleanup_(changes_clear) ChangeSet changes = { 0 };

	if (changes_between(table->input->base, table->input->ours, table->input->our_paths, &changes, error) < 0)
		return -1;
	ARRAY_FOREACH(change, &changes)
		if (!table_get(table, change->path, error))
			return -1;
	return 0;
}

static int find_wanted_directories(Table *table, Side side, Error *error)
{
	for (size_t i = 0; i < table->count; i++) {
		Entry *entry = table->items[i];

		if (!is_added(entry, other_side(side)) || table_ignores(table, entry->path, false))
			continue;
		int emptied = is_emptied(table, entry->parent, side, error);
		if (emptied < 0)
			return -1;
		entry->parent->moves[side].wanted = emptied;
	}
	return 0;
}

/* The nearest directory at or above @entry whose move by @side is wanted. */
static Entry *wanted_directory(Entry *entry, Side side)
{
	while (entry && !entry->moves[side].wanted)
		entry = entry->parent;
	return entry;
}

static int find_file_renames(Table *table, Side side, Error *error)
{
	_cleanup_(rename_ends_clear) RenameEnds sources = { 0 };
	_cleanup_(rename_ends_clear) RenameEnds targets = { 0 };
	bool needed = false;

	for (size_t i = 0; i < table->count; i++) {
		Entry *entry = table->items[i];
		RenameEnd end = { .path = entry->path, .version = &entry->versions[side], .owner = entry };

		if (entry_has_file(entry, SIDE_BASE) == entry_has_file(entry, side) ||
		    table_ignores(table, entry->path, false))
			continue;
		if (is_added(entry, side)) {
			*ARRAY_PUSH(&targets) = end;
			continue;
		}
		int contested = is_contested(table, entry, side, error);
		if (contested < 0)
			return -1;
		end.version = &entry->versions[SIDE_BASE];
		end.exact_only = !contested && !wanted_directory(entry->parent, side);
		needed |= !end.exact_only;
		*ARRAY_PUSH(&sources) = end;
	}
	if (needed && renames_match(&sources, &targets, error) < 0)
		return -1;
	ARRAY_FOREACH(source, &sources) {
		if (!source->partner)
			continue;
		Entry *from = source->owner;
		Entry *to = source->partner->owner;
		from->renamed_to[side] = to;
		to->renamed_from[side] = from;
	}
	return 0;
}

/* a/b/c/f to x/c/f says that a/b/c went to x/c, and, since both end in c, that a/b went to x. */
static void add_votes(const Entry *file, Side side, Votes *votes)
{
	Entry *from = file->parent;
	Entry *to = file->renamed_to[side]->parent;

	for (; wanted_directory(from, side); from = from->parent, to = to->parent) {
		if (from == file->parent || from->moves[side].wanted)
			*ARRAY_PUSH(votes) = (Vote){ from, to };
		if (!to->parent || !text_equal(path_name(from->path), path_name(to->path)))
			break;
	}
}

static int compare_votes(const void *a, const void *b)
{
	const Vote *left = a;
	const Vote *right = b;
	int order = strcmp(left->directory->path, right->directory->path);

	return order != 0 ? order : strcmp(left->target->path, right->target->path);
}

/* Counts the sorted votes on one directory, which start at @first. Returns where the next directory's start. */
static size_t count_votes(const Votes *votes, size_t first, Side side)
{
	Entry *directory = votes->items[first].directory;
	const Entry *winner = NULL;
	size_t most = 0;
	size_t run = 0;
	size_t at = first;

	for (; at < votes->count && votes->items[at].directory == directory; at++) {
		run = at > first && votes->items[at].target == votes->items[at - 1].target ? run + 1 : 1;
		if (run >= most)
			winner = run > most ? votes->items[at].target : NULL;
		most = MAX(most, run);
	}
	if (winner)
		directory->moves[side].target = xstrdup(winner->path);
	else
		wanted_directory(directory, side)->moves[side].split = true;
	return at;
}

static void find_directory_moves(const Table *table, Side side)
{
	_cleanup_(votes_clear) Votes votes = { 0 };

	for (size_t i = 0; i < table->count; i++)
		if (table->items[i]->renamed_to[side])
			add_votes(table->items[i], side, &votes);
	array_sort(votes.items, votes.count, sizeof(Vote), compare_votes);
	for (size_t at = 0; at < votes.count;)
		at = count_votes(&votes, at, side);
}

int moves_find(Table *table, Error *error)
{
	const MergeInput *input = table->input;
	int matter = input->list_our_paths ? renames_could_matter(table, NULL, error) : 1;

	if (matter <= 0)
		return matter;
	if (input->list_our_paths && input->list_our_paths(input->source, input->our_paths, error) < 0)
		return -1;
	matter = renames_could_matter(table, input->our_paths, error);
	if (matter <= 0)
		return matter;
	if (add_our_changes(table, error) < 0)
		return -1;
	for (Side side = SIDE_OURS; side <= SIDE_THEIRS; side++) {
		if (find_wanted_directories(table, side, error) < 0 || find_file_renames(table, side, error) < 0)
			return -1;
		find_directory_moves(table, side);
	}
	return 0;
}

bool moves_left_behind(const Table *table, const Entry *entry, char **target)
{
	Side adder = entry_has_file(entry, SIDE_OURS) ? SIDE_OURS : SIDE_THEIRS;
	Side mover = other_side(adder);
	const Entry *moved = NULL;
	bool split = false;

	*target = NULL;
	if (!is_added(entry, adder))
		return false;
	for (const Entry *above = entry->parent; above && !moved; above = above->parent) {
		split |= above->moves[mover].split;
		if (above->moves[mover].target)
			moved = above;
	}
	if ((!moved && !split) || table_ignores(table, entry->path, false))
		return false;
	/* A file is not sent on to a directory that its own side has moved away. */
	const Entry *home = moved ? table_find(table, moved->moves[mover].target) : NULL;
	if (!home || home->moves[adder].target)
		return split;
	*target = path_join(home->path, path_below(entry->path, moved->path));
	return true;
}

static void list_renames_beneath(const Entry *directory, Side side, StringList *paths)
{
	for (const Entry *child = directory->first_child; child; child = child->next_sibling) {
		if (child->renamed_to[side]) {
			strlist_add(paths, child->path);
			strlist_add(paths, child->renamed_to[side]->path);
		}
		list_renames_beneath(child, side, paths);
	}
}

void moves_list_causes(const Entry *entry, StringList *causes)
{
	Side mover = entry_has_file(entry, SIDE_OURS) ? SIDE_THEIRS : SIDE_OURS;
	Entry *outermost = NULL;

	for (Entry *above = entry->parent; above; above = above->parent)
		if (above->moves[mover].wanted)
			outermost = above;
	if (outermost && !TAKE(outermost->moves[mover].listed, true))
		list_renames_beneath(outermost, mover, causes);
	strlist_sort_paths(causes);
}
