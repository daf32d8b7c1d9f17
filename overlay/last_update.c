#include "overlay/last_update.h"

#include "overlay/layer.h"
#include "overlay/revert.h"
#include "src/base/path.h"

void last_update_clear(LastUpdate *last)
{
	strlist_clear(&last->paths);
	buffer_clear(&last->digests);
}

static int digest_of(const Version *version, uint64_t *digest, Error *error)
{
	*digest = hash_bytes(HASH_START, &version->mode, sizeof(version->mode));
	return version_hash(version, digest, error);
}

static int keep_own(Stack *stack, const Capture *capture, LastUpdate *last, Error *error)
{
	_cleanup_(strlist_clear) StringList skipped = { 0 };
	_cleanup_(strlist_clear) StringList paths = { 0 };
	_cleanup_(changes_clear) ChangeSet own = { 0 };

	ARRAY_FOREACH(entry, &capture->skipped)
		strlist_add(&skipped, entry->path);
	strlist_sort_paths(&skipped);
	ARRAY_FOREACH(path, &last->paths)
		if (changes_find(&capture->changes, *path) || strlist_covers_path(&skipped, *path))
			strlist_add(&paths, *path);
	if (paths.count == 0)
		return 0;
	strlist_add_ancestors(&paths);
	ARRAY_FOREACH(path, &paths) {
		Version *version = &changes_add(&own, *path, NULL, NULL)->after;

		if (tree_find(capture->view, *path, version, error) < 0)
			return -1;
		if (version->kind == VERSION_SPECIAL)
			version_clear(version);
	}
	return layer_write(stack, capture->base, &own, TIME_KEPT, &last->own, error);
}

int last_update_prepare(Stack *stack, const Workspace *workspace, const Capture *capture, const ChangeSet *plan,
			const StringList *disputed, LastUpdate *last, Error *error)
{
	last->former = *workspace;
	changes_list_paths(plan, &last->paths);
	strlist_add_all(&last->paths, disputed);
	strlist_sort_paths(&last->paths);
	ARRAY_FOREACH(path, &last->paths) {
		const Change *change = changes_find(plan, *path);
		uint64_t digest = 0;

		if (change && change->after.content && digest_of(&change->after, &digest, error) < 0)
			return -1;
		buffer_put_u64(&last->digests, digest);
	}
	return keep_own(stack, capture, last, error);
}

/* Tells one merge base from another. */
static char *base_key(const Workspace *workspace)
{
	_cleanup_free_ char *layers = layers_format(&workspace->base);

	return xasprintf("%lld: %s", (long long)workspace->base_revision, layers);
}

int last_update_store(const Stack *stack, const Workspace *workspace, const LastUpdate *last, Error *error)
{
	_cleanup_(buffer_clear) Buffer paths = { 0 };
	const Workspace *former = &last->former;
	_cleanup_free_ char *base = layers_format(&former->base);
	_cleanup_free_ char *key = base_key(workspace);

	ARRAY_FOREACH(path, &last->paths)
		buffer_put_string(&paths, *path);
	if (revert_keep_marks(stack, workspace, error) < 0)
		return -1;
	return db_run(stack->db,
		      "INSERT OR REPLACE INTO last_updates VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
		      DB_VALUES(DB_INT(workspace->id), DB_INT(former->base_revision), DB_TEXT(base),
				DB_INT(former->base_overrides), DB_TEXT(former->origin.branch),
				DB_TEXT(former->origin.commit), DB_INT(former->conflict_layer), DB_INT(last->own),
				DB_BLOB(&paths), DB_BLOB(&last->digests), DB_TEXT(key), DB_INT(former->fork_point),
				DB_INT(former->inherited_layer), DB_INT(former->inherited_digest)),
		      error);
}

int last_update_carry(const Stack *stack, const Workspace *former, const Workspace *workspace, Error *error)
{
	_cleanup_free_ char *from = base_key(former);
	_cleanup_free_ char *to = base_key(workspace);

	return db_run(stack->db, "UPDATE last_updates SET led_to = ? WHERE workspace = ? AND led_to = ?",
		      DB_VALUES(DB_TEXT(to), DB_INT(workspace->id), DB_TEXT(from)), error);
}

int last_update_load(const Stack *stack, const Workspace *workspace, LastUpdate *last, Error *error)
{
	_cleanup_free_ char *key = base_key(workspace);
	_cleanup_query_ Query query =
		db_query(stack->db, "SELECT * FROM last_updates WHERE workspace = ?", DB_VALUES(DB_INT(workspace->id)));

	if (!query_next(&query))
		return query_check(&query, error);
	last->former = *workspace;
	last->former.base_revision = query_int(&query, 1);
	last->former.base = layers_parse(query_text(&query, 2));
	last->former.base_overrides = (size_t)query_int(&query, 3);
	last->former.origin = git_head_from(query_text(&query, 4), query_text(&query, 5));
	last->former.conflict_layer = (LayerId)query_int(&query, 6);
	last->former.fork_point = query_int(&query, 11);
	last->former.inherited_layer = (LayerId)query_int(&query, 12);
	last->former.inherited_digest = (uint64_t)query_int(&query, 13);
	last->own = (LayerId)query_int(&query, 7);
	for (Reader paths = query_bytes(&query, 8); paths.size > 0 && !paths.failed;)
		strlist_add(&last->paths, reader_string(&paths));
	Reader digests = query_bytes(&query, 9);
	if (digests.size != last->paths.count * sizeof(uint64_t))
		return error_set(error, ERROR_FAILED, "the record of the last update is damaged");
	if (digests.size > 0)
		buffer_append(&last->digests, digests.data, digests.size);
	last->stands = text_equal(query_text(&query, 10), key);
	return 1;
}

int last_update_forget(const Stack *stack, const Workspace *workspace, Error *error)
{
	return db_run(stack->db, "DELETE FROM last_updates WHERE workspace = ?", DB_VALUES(DB_INT(workspace->id)),
		      error);
}

static int compare_to_item(const void *path, const void *item)
{
	return path_compare(path, *(char *const *)item);
}

int last_update_left(const LastUpdate *last, const char *path, const Version *version, Error *error)
{
	char **item = bsearch(path, last->paths.items, last->paths.count, sizeof(char *), compare_to_item);
	uint64_t left = 0;
	uint64_t digest;

	if (item)
		memcpy(&left, last->digests.data + (size_t)(item - last->paths.items) * sizeof(left), sizeof(left));
	if (left == 0 || version->kind != VERSION_FILE)
		return 0;
	return digest_of(version, &digest, error) < 0 ? -1 : digest == left;
}

/* A list of layers ends at a 0, which a single layer's column may hold. */
#define SELECT_LAYERS "SELECT base || coalesce(' ' || nullif(own, 0), '') || ' ' || conflict_layer FROM last_updates"

int last_update_list_layers(const Stack *stack, StringList *lists, Error *error)
{
	return db_get_strings(stack->db, SELECT_LAYERS, NULL, lists, error);
}

int last_update_list_layers_of(const Stack *stack, int64_t workspace, StringList *lists, Error *error)
{
	return db_get_strings(stack->db, SELECT_LAYERS " WHERE workspace = ?", DB_VALUES(DB_INT(workspace)), lists,
			      error);
}

int last_update_list_layers_in_flux(const Stack *stack, StringList *lists, Error *error)
{
	return db_get_strings(stack->db, SELECT_LAYERS " WHERE workspace IN " WORKSPACES_IN_FLUX, NULL, lists, error);
}
