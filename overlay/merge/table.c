#include "overlay/merge/table.h"

#include <search.h>

#include "src/base/path.h"
#include "src/base/text.h"

const Version *entry_file(const Entry *entry, Side side)
{
	static const Version absent;

	return entry_has_file(entry, side) ? &entry->versions[side] : &absent;
}

Entry *entry_leader(Entry *entry)
{
	while (entry->leader != entry)
		entry = entry->leader;
	return entry;
}

void entry_join(Entry *a, Entry *b)
{
	a = entry_leader(a);
	b = entry_leader(b);
	if (a == b)
		return;
	/* The larger group leads, which keeps the way to a leader short. */
	Entry *leader = a->group_size >= b->group_size ? a : b;
	Entry *after_a = a->next_member;
	leader->group_size = a->group_size + b->group_size;
	a->leader = b->leader = leader;
	a->next_member = b->next_member;
	b->next_member = after_a;
}

static void entry_free(void *pointer)
{
	Entry *entry = pointer;

	for (Side side = 0; side < SIDE_COUNT; side++)
		version_clear(&entry->versions[side]);
	free(entry->moves[SIDE_OURS].target);
	free(entry->moves[SIDE_THEIRS].target);
	version_clear(&entry->result);
	conflict_clear(&entry->trouble.conflict);
	free(entry->path);
	free(entry);
}

void table_clear(Table *table)
{
	tdestroy(table->by_path, entry_free);
	free(table->items);
	*table = (Table){ 0 };
}

/* An entry starts with its path, so the address of a path serves as a key. */
static int compare_keys(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

Entry *table_find(const Table *table, const char *path)
{
	Entry *const *found = tfind(&path, &table->by_path, compare_keys);

	return found ? *found : NULL;
}

static Entry *add_entry(Table *table, const char *path, Entry *parent)
{
	Entry *entry = xcalloc(1, sizeof(*entry));

	entry->path = xstrdup(path);
	entry->leader = entry->next_member = entry;
	entry->group_size = 1;
	entry->parent = parent;
	if (parent) {
		entry->next_sibling = TAKE(parent->first_child, entry);
		entry->under_their_file = parent->under_their_file || entry_has_file(parent, SIDE_THEIRS);
	}
	if (!tsearch(entry, &table->by_path, compare_keys))
		out_of_memory();
	*ARRAY_PUSH(table) = entry;
	return entry;
}

static int look_up(const MergeInput *input, Entry *entry, Error *error)
{
	const Change *change = changes_find(input->theirs, entry->path);
	Version *versions = entry->versions;

	if (change) {
		versions[SIDE_BASE] = version_copy(&change->before);
		versions[SIDE_THEIRS] = version_copy(&change->after);
	} else {
		if (tree_find(input->base, entry->path, &versions[SIDE_BASE], error) < 0)
			return -1;
		/* Where a file took a directory's place, what the set left out is gone as well. */
		if (!entry->under_their_file)
			versions[SIDE_THEIRS] = version_copy(&versions[SIDE_BASE]);
	}
	return tree_find(input->ours, entry->path, &versions[SIDE_OURS], error);
}

Entry *table_get(Table *table, const char *path, Error *error)
{
	Entry *entry = table_find(table, path);

	if (entry)
		return entry;
	if (!*path) {
		entry = add_entry(table, path, NULL);
		for (Side side = 0; side < SIDE_COUNT; side++)
			entry->versions[side] = version_directory(ACCESSPERMS);
		return entry;
	}
	if (tree_check_path(path, error) < 0)
		return NULL;
	_cleanup_free_ char *parent_path = xstrdup(path);
	path_strip_last(parent_path);
	Entry *parent = table_get(table, parent_path, error);
	if (!parent)
		return NULL;
	entry = add_entry(table, path, parent);
	return look_up(table->input, entry, error) < 0 ? NULL : entry;
}

bool table_ignores(const Table *table, const char *path, bool directory)
{
	return table->input->is_ignored && table->input->is_ignored(table->input->context, path, directory);
}

/* Looks among what has no entry, and so is the same in theirs as in base. */
static int tree_holds_files(const Table *table, Tree *tree, const char *directory, Error *error)
{
	_cleanup_(strlist_clear) StringList names = { 0 };

	if (tree_list(tree, directory, &names, error) < 0)
		return -1;
	ARRAY_FOREACH(name, &names) {
		_cleanup_free_ char *path = path_join(directory, *name);
		int kind = table_find(table, path) ? VERSION_ABSENT : tree_kind(tree, path, error);
		int found = kind < 0 ? -1 : 0;

		if (kind == VERSION_FILE || kind == VERSION_LINK)
			found = !table_ignores(table, path, false);
		else if (kind == VERSION_DIRECTORY && !table_ignores(table, path, true))
			found = tree_holds_files(table, tree, path, error);
		if (found != 0)
			return found;
	}
	return 0;
}

int table_holds_files(Table *table, Entry *entry, Side side, Error *error)
{
	int found = 0;

	if (!entry_has_directory(entry, side))
		return 0;
	if (entry->holds_files[side] != ANSWER_UNKNOWN)
		return entry->holds_files[side] == ANSWER_YES;
	for (Entry *child = entry->first_child; child && found == 0; child = child->next_sibling)
		found = entry_has_file(child, side) ? !table_ignores(table, child->path, false)
						    : table_holds_files(table, child, side, error);
	if (found == 0)
		found = tree_holds_files(table, side == SIDE_OURS ? table->input->ours : table->input->base,
					 entry->path, error);
	if (found >= 0)
		entry->holds_files[side] = found ? ANSWER_YES : ANSWER_NO;
	return found;
}
