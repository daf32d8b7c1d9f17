#include "overlay/merge/merge.h"

#include <git2.h>
#include <sodium.h>

#include "overlay/merge/files.h"
#include "overlay/merge/moves.h"
#include "src/base/path.h"
#include "src/base/text.h"

#define SHARED_PATHS_MAX 64
#define DEFAULT_DIRECTORY_MODE 0755

void merge_library_init(void)
{
	/* Neither fails but for want of memory. */
	if (git_libgit2_init() < 0 || sodium_init() < 0)
		out_of_memory();
}

const char *conflict_kind_name(ConflictKind kind)
{
	static const char *const names[] = {
		[CONFLICT_CONTENT] = "content",	  [CONFLICT_BINARY] = "binary",
		[CONFLICT_MODE] = "mode",	  [CONFLICT_MODIFY_DELETE] = "modify_delete",
		[CONFLICT_RENAME] = "rename",	  [CONFLICT_TYPE] = "type",
		[CONFLICT_LOCATION] = "location", [CONFLICT_INTERRUPTED] = "interrupted",
	};

	return names[kind];
}

void conflict_clear(Conflict *conflict)
{
	free(conflict->path);
	strlist_clear(&conflict->paths);
	strlist_clear(&conflict->causes);
	free(conflict->hunks.items);
	*conflict = (Conflict){ 0 };
}

void conflict_list_add(ConflictList *conflicts, const char *path, ConflictKind kind)
{
	Conflict *conflict = ARRAY_PUSH(conflicts);

	conflict->path = xstrdup(path);
	conflict->kind = kind;
	strlist_add(&conflict->paths, path);
}

void conflict_list_clear(ConflictList *conflicts)
{
	ARRAY_FOREACH(conflict, conflicts)
		conflict_clear(conflict);
	free(conflicts->items);
	*conflicts = (ConflictList){ 0 };
}

void merge_result_clear(MergeResult *result)
{
	changes_clear(&result->plan);
	conflict_list_clear(&result->conflicts);
	conflict_list_clear(&result->taken);
}

/* Before one of ours' directories can go, all that is in it must be known. */
static int add_directory_content(Table *table, const Entry *entry, Error *error)
{
	_cleanup_(strlist_clear) StringList names = { 0 };

	if (!entry_has_directory(entry, SIDE_OURS) || entry_has_directory(entry, SIDE_THEIRS))
		return 0;
	if (!entry_has_directory(entry, SIDE_BASE) && !entry_has_file(entry, SIDE_THEIRS) && !entry->under_their_file)
		return 0;
	if (tree_list(table->input->ours, entry->path, &names, error) < 0)
		return -1;
	ARRAY_FOREACH(name, &names) {
		_cleanup_free_ char *path = path_join(entry->path, *name);

		if (!table_get(table, path, error))
			return -1;
	}
	return 0;
}

static int fill_table(Table *table, Error *error)
{
	ARRAY_FOREACH(change, table->input->theirs)
		if (!table_get(table, change->path, error))
			return -1;
	if (moves_find(table, error) < 0)
		return -1;
	for (size_t i = 0; i < table->count; i++)
		if (add_directory_content(table, table->items[i], error) < 0)
			return -1;
	return 0;
}

static bool is_file_against_directory(const Entry *entry)
{
	return (entry_has_file(entry, SIDE_OURS) && entry_has_directory(entry, SIDE_THEIRS)) ||
	       (entry_has_directory(entry, SIDE_OURS) && entry_has_file(entry, SIDE_THEIRS));
}

static void join_all_beneath(Entry *entry)
{
	for (Entry *child = entry->first_child; child; child = child->next_sibling) {
		entry_join(entry, child);
		join_all_beneath(child);
	}
}

/* One more than the length of the longest of @paths that is at or above @entry, or 0. */
static size_t claim_on(const StringList *paths, const Entry *entry)
{
	for (; paths && entry; entry = entry->parent)
		if (strlist_has_path(paths, entry->path))
			return strlen(entry->path) + 1;
	return 0;
}

/* Decides which side, if any, each group with a conflict goes to. */
static void find_claims(const Table *table, Entry *leader)
{
	const StringList *takes[] = { table->input->take_ours, table->input->take_theirs };
	Entry *member = leader;
	bool troubled = false;

	do
		troubled |= member->trouble.found;
	while ((member = member->next_member) != leader);
	for (Side side = SIDE_OURS; troubled && side <= SIDE_THEIRS; side++) {
		do {
			size_t claim = claim_on(takes[side], member);

			if (claim > leader->claim) {
				leader->claim = claim;
				leader->claimant = side;
			}
		} while ((member = member->next_member) != leader);
	}
}

static void report(Entry *entry, ConflictList *list)
{
	Conflict *conflict = ARRAY_PUSH(list);
	Entry *leader = entry_leader(entry);
	bool list_all = !TAKE(leader->group_listed, true) || leader->group_size <= SHARED_PATHS_MAX;

	*conflict = TAKE_STRUCT(entry->trouble.conflict);
	conflict->path = xstrdup(entry->path);
	conflict->markers &= leader->claim == 0;
	strlist_add(&conflict->paths, entry->path);
	for (Entry *member = entry->next_member; list_all && member != entry; member = member->next_member)
		strlist_add(&conflict->paths, member->path);
	strlist_sort_paths(&conflict->paths);
}

static int compare_conflicts(const void *a, const void *b)
{
	return path_compare(((const Conflict *)a)->path, ((const Conflict *)b)->path);
}

static void settle_conflicts(const Table *table, MergeResult *result)
{
	/* Whichever side is taken, no file may then lie beneath another. */
	ARRAY_FOREACH(entry, table)
		if (is_file_against_directory(*entry))
			join_all_beneath(*entry);
	ARRAY_FOREACH(entry, table)
		if ((*entry)->leader == *entry)
			find_claims(table, *entry);
	for (size_t i = 0; i < table->count; i++) {
		Entry *entry = table->items[i];
		const Entry *leader = entry_leader(entry);

		if (entry->trouble.found)
			report(entry, leader->claim > 0 ? &result->taken : &result->conflicts);
		if (leader->claim > 0) {
			version_clear(&entry->result);
			entry->result = version_copy(entry_file(entry, leader->claimant));
		}
	}
	array_sort(result->conflicts.items, result->conflicts.count, sizeof(Conflict), compare_conflicts);
	array_sort(result->taken.items, result->taken.count, sizeof(Conflict), compare_conflicts);
}

/* Whether the directory would be there even if nothing were in it. */
static bool keeps_directory(Entry *entry)
{
	const Entry *leader = entry_leader(entry);
	bool ours = entry_has_directory(entry, SIDE_OURS);

	if (leader->claim > 0)
		return entry_has_directory(entry, leader->claimant);
	return ours == entry_has_directory(entry, SIDE_BASE) ? entry_has_directory(entry, SIDE_THEIRS) : ours;
}

static Version merged_directory(const Entry *entry)
{
	const Version *versions = entry->versions;
	bool ours_decides = entry_has_directory(entry, SIDE_OURS) &&
			    (!entry_has_directory(entry, SIDE_THEIRS) || !entry_has_directory(entry, SIDE_BASE) ||
			     versions[SIDE_OURS].mode != versions[SIDE_BASE].mode);

	for (Side side = ours_decides ? SIDE_OURS : SIDE_THEIRS; side < SIDE_COUNT; side++)
		if (entry_has_directory(entry, side))
			return version_copy(&versions[side]);
	return version_directory(DEFAULT_DIRECTORY_MODE);
}

/* Fills the paths that got no file: with a directory, or with ours' socket or FIFO, which no merge carries. */
static void settle_directories(const Table *table)
{
	for (size_t i = table->count; i-- > 1;) {
		Entry *entry = table->items[i];

		if (entry->result.kind == VERSION_ABSENT && (entry->anything_beneath || keeps_directory(entry)))
			entry->result = merged_directory(entry);
		if (entry->result.kind == VERSION_ABSENT && entry->versions[SIDE_OURS].kind == VERSION_SPECIAL)
			entry->result = version_copy(&entry->versions[SIDE_OURS]);
		entry->parent->anything_beneath |= entry->result.kind != VERSION_ABSENT;
	}
	for (size_t i = 1; i < table->count; i++) {
		Entry *entry = table->items[i];

		if (entry->parent->parent && entry->parent->result.kind != VERSION_DIRECTORY)
			version_clear(&entry->result);
	}
}

static int write_plan(const Table *table, ChangeSet *plan, Error *error)
{
	for (size_t i = 1; i < table->count; i++) {
		Entry *entry = table->items[i];
		int equal = version_equal(&entry->versions[SIDE_OURS], &entry->result, error);

		if (equal < 0)
			return -1;
		if (equal)
			continue;
		Change *change = changes_add(plan, entry->path, NULL, NULL);
		change->before = TAKE_STRUCT(entry->versions[SIDE_OURS]);
		change->after = TAKE_STRUCT(entry->result);
	}
	changes_sort(plan);
	return 0;
}

int merge_trees(const MergeInput *input, MergeResult *result, Error *error)
{
	_cleanup_(table_clear) Table table = { .input = input };
	_cleanup_(merge_result_clear) MergeResult merged = { 0 };

	if (fill_table(&table, error) < 0 || files_merge(&table, error) < 0)
		return -1;
	settle_conflicts(&table, &merged);
	settle_directories(&table);
	if (write_plan(&table, &merged.plan, error) < 0)
		return -1;
	*result = TAKE_STRUCT(merged);
	return 0;
}
