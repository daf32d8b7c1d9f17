/* Makes a twin: its mirror if there is none, the layers that this lacks, and then its record. */
#include "src/fleet/mirror/worker.h"

#include <limits.h>

#include "overlay/durable.h"
#include "overlay/git/manifest.h"
#include "overlay/history.h"
#include "overlay/layer.h"
#include "src/base/path.h"
#include "src/fleet/link/nodes.h"
#include "src/fleet/mirror/cache.h"
#include "src/fleet/mirror/image.h"
#include "src/fleet/mirror/mirror.h"
#include "src/fleet/mirror/plant.h"
#include "src/supervisor/enrolment.h"
#include "src/supervisor/recovery.h"
#include "src/supervisor/session_terms.h"
#include "src/supervisor/start.h"

/* A link in a layer's directory, and one in the mirror's for its pool, whose text is the digest. */
#define DIGEST_LINK "digest"
#define LAYER_ENTRIES_MAX 16000000

/* The owner's trees: its git layer if it has one, then the others from the top, then its pool if it has a git layer. */
typedef struct Opening {
	LinkRequest *call;
	Request *request;
	Stack *stack;
	const char *key;
	bool is_hidden;
	bool has_git;
	Digest digests[LAYERS_MAX + 1];
	LayerList layers; /* 0 for each that is missing */
	bool lacks_pool;
	const Json *image; /* as it is offered, or NULL */
	Digest image_tree;
	char *image_id; /* once it is here */
} Opening;

static void opening_clear(Opening *opening)
{
	free(opening->image_id);
}

static int read_trees(Opening *opening, Error *error)
{
	const Json *layers = json_get(opening->call->params, "layers");
	const char *pool = json_get_string(opening->call->params, "pool");

	opening->layers.count = json_count(layers);
	opening->is_hidden = text_after(json_get_string(opening->call->params, "name") ?: "", SESSION_HIDDEN) != NULL;
	opening->has_git = pool != NULL;
	opening->image = json_get(opening->call->params, "image");
	if (opening->image && !digest_parse(json_get_string(opening->image, "tree"), &opening->image_tree))
		return refuse_peer(error, "an image without a digest");
	if (opening->layers.count >= LAYERS_MAX || (pool && opening->layers.count == 0) ||
	    (pool && !digest_parse(pool, &opening->digests[opening->layers.count])))
		return refuse_peer(error, "a list of layers that no sandbox has");
	for (size_t i = 0; i < opening->layers.count; i++)
		if (json_at(layers, i)->type != JSON_STRING ||
		    !digest_parse(json_at(layers, i)->string, &opening->digests[i]))
			return refuse_peer(error, "a layer without a digest");
	return 0;
}

static bool is_place(const char *path)
{
	static const char *const reserved[] = { "/proc", "/sys", "/dev", "/run" };
	_cleanup_free_ char *plain = path && *path == '/' ? path_absolute("/", path) : NULL;

	for (size_t i = 0; plain && i < ARRAY_SIZE(reserved); i++)
		if (path_below(reserved[i], plain) || (i < 2 && path_below(plain, reserved[i])))
			return false;
	return plain && text_equal(plain, path) && strlen(path) < PATH_MAX;
}

static Sandbox *obtain_mirror(Opening *opening, Error *error)
{
	const LinkRequest *call = opening->call;
	_cleanup_free_ char *origin = worker_read_origin(call->node, call->params, &opening->key, error);
	/* No token can have such a tenant. */
	_cleanup_free_ char *tenant = xasprintf("node:%s", call->node);
	const SandboxOrder order = { .tenant = tenant,
				     .name = json_get_string(call->params, "tenant"),
				     .origin = origin,
				     .place = json_get_string(call->params, "path") };

	if (!origin)
		return NULL;
	if (!order.name || catalog_check_name(order.name, error) < 0 || !is_place(order.place)) {
		refuse_peer(error, "a tenant or a path that no sandbox has");
		return NULL;
	}
	Sandbox *mirror = registry_obtain(call->supervisor->registry, &order, error);
	if (!mirror && error->code == ERROR_LIMIT && cache_evict_mirror(call->supervisor, tenant))
		mirror = registry_obtain(call->supervisor->registry, &order, error);
	return mirror;
}

static bool has_digest(const Stack *stack, const char *directory, const Digest *digest)
{
	_cleanup_free_ char *path = path_join(directory, DIGEST_LINK);
	_cleanup_free_ char *text = read_link(stack->fd, path);

	return text_equal(text, digest_format(digest).text);
}

/* Only a layer that is recorded is whole. One may be used once, as overlayfs takes no directory twice. */
static int find_layers(Opening *opening, Error *error)
{
	_cleanup_(strlist_clear) StringList names = { 0 };
	LayerList *layers = &opening->layers;

	if (stack_list(opening->stack, "layers", &names, error) < 0)
		return -1;
	ARRAY_FOREACH(name, &names) {
		const LayerId id = (LayerId)strtoul(*name, NULL, 10);
		int64_t weight;

		if (layer_weight(opening->stack, id, &weight, error) < 0)
			return -1;
		for (size_t i = 0; i < layers->count && weight > 0; i++) {
			if (!layers->items[i] &&
			    has_digest(opening->stack, layer_path(id).text, &opening->digests[i])) {
				layers->items[i] = id;
				break;
			}
		}
	}
	opening->lacks_pool = opening->has_git && !has_digest(opening->stack, "", &opening->digests[layers->count]);
	return 0;
}

static int plant_layer(const Opening *opening, const Taker *taker, const Digest *digest, LayerId *id, Error *error)
{
	_cleanup_(planting_clear) Planting planting = { .taker = taker };
	_cleanup_layer_ LayerWriter writer = { 0 };
	_cleanup_free_ char *path = layer_begin_raw(&writer, opening->stack, error);

	/* So that it can be the mirror's git layer, it has a list of repositories, and none is on that. */
	if (!path || plant_new(&planting, digest, writer.fd, "tree", error) < 0 ||
	    manifest_write(&(Manifest){ 0 }, path, error) < 0)
		return -1;
	if (symlinkat(digest_format(digest).text, writer.fd, DIGEST_LINK) < 0)
		return error_errno(error, "cannot make a layer in %s", path);
	writer.entries = planting.entries + 1;
	writer.bytes = planting.bytes;
	return layer_commit(&writer, id, error);
}

static int plant_pool(const Stack *stack, const Taker *taker, const Digest *digest, Error *error)
{
	_cleanup_(planting_clear) Planting planting = { .taker = taker, .adds = true };
	_cleanup_close_ int pool = open(stack->pool, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (pool < 0)
		return error_errno(error, "cannot open %s", stack->pool);
	if (plant_tree(&planting, digest, pool, error) < 0)
		return -1;
	(void)unlinkat(stack->fd, DIGEST_LINK, 0);
	if (durable_wait_tree(pool) < 0 || symlinkat(digest_format(digest).text, stack->fd, DIGEST_LINK) < 0)
		return error_errno(error, "cannot write to %s", stack->pool);
	return 0;
}

/* The last twin's files, which most often have the former versions of what is wanted. */
static Tree *open_former(const Opening *opening)
{
	HOLD(&opening->request->sandbox->stack_lock);
	LayerList layers = opening->stack->state.head;
	Error unknown;

	layers_push(&layers, opening->stack->state.git_layer, &unknown);
	Tree *tree = stack_tree(opening->stack, &layers, &unknown);
	if (tree)
		tree_show_git(tree);
	return tree;
}

static int take_trees(Opening *opening, Taker *taker, Error *error)
{
	LayerList *layers = &opening->layers;
	Digest wanted[LAYERS_MAX + 1];
	size_t count = 0;

	for (size_t i = 0; i <= layers->count; i++)
		if (i < layers->count ? !layers->items[i] : opening->lacks_pool)
			wanted[count++] = opening->digests[i];
	bool lacks_image = opening->image && !opening->image_id;
	if (lacks_image)
		wanted[count++] = opening->image_tree;
	if (take_listings(taker, wanted, count, error) < 0 || take_files(taker, error) < 0)
		return -1;
	for (size_t i = 0; i < layers->count; i++)
		if (!layers->items[i] &&
		    plant_layer(opening, taker, &opening->digests[i], &layers->items[i], error) < 0)
			return -1;
	if (lacks_image && !(opening->image_id = travelling_image_plant(opening->request->sandbox, opening->image,
									taker, &opening->image_tree, error)))
		return -1;
	return opening->lacks_pool ? plant_pool(opening->stack, taker, &opening->digests[layers->count], error) : 0;
}

static void choose_name(const Opening *opening, Workspace *workspace)
{
	const char *name = json_get_string(opening->call->params, "name") ?: "";
	const char *plain = text_after(name, SESSION_HIDDEN) ?: name;
	_cleanup_(session_unrefp) Session *rival = session_find(opening->request->sandbox, name);
	Error unfit;
	bool fits = catalog_check_name(plain, &unfit) == 0;
	_cleanup_free_ char *other = xasprintf("%.50s-%s", fits ? name : "twin", random_hex(8).text);

	workspace_set_name(workspace, fits && !rival ? name : other);
}

/*
 * The mirror's head is the last twin's layers, so that they stay for the next. To the twin, the git layer is one like
 * any other: this machine's own git must never read an owner's files.
 */
static int record_twin(const Opening *opening, const Terms *terms, Workspace *workspace, Error *error)
{
	_cleanup_enrolment_ Enrolment enrolment = { .terms = terms, .count = 1 };
	_cleanup_transaction_ Transaction transaction = { 0 };
	const LayerList *layers = &opening->layers;
	Stack *stack = opening->stack;
	StackState next = stack->state;

	next.git_layer = opening->has_git ? layers->items[0] : 0;
	next.head.count = layers->count - opening->has_git;
	memcpy(next.head.items, layers->items + opening->has_git, next.head.count * sizeof(LayerId));
	next.seen = next.head;
	*workspace = workspace_on_head(stack, &(GitHead){ 0 });
	workspace->id = ++stack->last_workspace;
	workspace->git_layer = 0;
	workspace->mounted = workspace->base = *layers;
	choose_name(opening, workspace);
	if (start_check_room(opening->request->sandbox, error) < 0 ||
	    (!opening->is_hidden && enrolment_begin(opening->request, &enrolment, error) < 0) ||
	    transaction_begin(&transaction, stack->db, COMMIT_DURABLE, error) < 0 ||
	    workspace_save(stack, workspace, error) < 0 || session_terms_save(stack, workspace->id, terms, error) < 0 ||
	    db_run(stack->db, "INSERT INTO twin_keys VALUES (?, ?)",
		   DB_VALUES(DB_TEXT(opening->key), DB_INT(workspace->id)), error) < 0 ||
	    history_add_event(stack, "session.created", NULL, workspace->name, next.revision, error) < 0)
		return -1;
	return stack_commit(stack, &transaction, &next, error);
}

static int add_twin(const Opening *opening, const Terms *terms, Error *error)
{
	Sandbox *mirror = opening->request->sandbox;
	HOLD(&mirror->stack_lock);
	Workspace workspace;

	if (sandbox_check_alive(mirror, error) < 0 || record_twin(opening, terms, &workspace, error) < 0)
		return -1;
	_cleanup_session_ Session *twin = session_add(mirror, &workspace, terms);
	twin->sound = true;
	return 0;
}

static int choose_terms(const Opening *opening, Terms *terms, Error *error)
{
	const LinkRequest *call = opening->call;
	_cleanup_json_ Json *order = json_new(JSON_OBJECT);

	if (json_get(call->params, "order") && json_get(call->params, "order")->type == JSON_OBJECT)
		json_set_all(order, json_get(call->params, "order"));
	if (opening->image)
		json_free(json_detach(order, "image"));
	if (opening->image_id)
		json_set_string(order, "image", opening->image_id);
	terms_clear(terms);
	if (remote_twin_terms(opening->request, call->node, order, opening->is_hidden, terms, error) < 0)
		return -1;
	/* Only its owner may close it. */
	terms->lapses = 0;
	return 0;
}

static int prepare_mirror(Request *request, Error *error)
{
	if (request_load_settings(request, error) < 0)
		return -1;
	HOLD(&request->sandbox->stack_lock);
	return request_sync(request, &(SyncOptions){ 0 }, NULL, error) < 0
		       ? -1
		       : db_run(request->sandbox->stack->db, TWIN_KEYS_SCHEMA, NULL, error);
}

/* The lock keeps collection away, and has a burst of sessions fetch their layers once. */
static int open_twin(Opening *opening, CacheUse *use, Error *error)
{
	Sandbox *mirror = opening->request->sandbox;
	HOLD(&mirror->tidy_lock);
	_cleanup_(terms_clear) Terms terms = { 0 };
	_cleanup_tree_ Tree *former = open_former(opening);
	_cleanup_(wire_clear) Wire wire = { .fd = opening->call->stream };
	_cleanup_(taker_clear) Taker taker = { &wire, use->depot, former, LAYER_ENTRIES_MAX, .most_bytes = UINT64_MAX };
	int64_t id;

	if (worker_find_key(mirror, opening->key, &id, error) < 0)
		return -1;
	if (id)
		return take_files(&taker, error);
	sandbox_want_tidy(mirror, TIDY_COLLECT);
	opening->image_id = opening->image ? travelling_image_find(mirror, opening->image) : NULL;
	bool lacks_image = opening->image && !opening->image_id;
	/* What is refused is refused before anything travels. */
	if (choose_terms(opening, &terms, error) < 0 || find_layers(opening, error) < 0)
		return -1;
	int result = take_trees(opening, &taker, error);
	use->added_bytes = taker.bytes;
	return result < 0 || (lacks_image && choose_terms(opening, &terms, error) < 0)
		       ? -1
		       : add_twin(opening, &terms, error);
}

int worker_open(LinkRequest *call, Error *error)
{
	_cleanup_(cache_use_end) CacheUse use = { 0 };
	_cleanup_(opening_clear) Opening opening = { .call = call };

	if (read_trees(&opening, error) < 0)
		return -1;
	_cleanup_(sandbox_unrefp) Sandbox *mirror = obtain_mirror(&opening, error);
	if (!mirror || cache_use_begin(&use, call->supervisor, mirror, error) < 0)
		return -1;
	if (mirror->removed)
		return error_set(error, ERROR_BUSY, "its copy of the project was just being deleted");
	if (recovery_load(mirror, error) < 0)
		return -1;
	_cleanup_(request_freep) Request *request = request_new_internal(mirror, NULL, NULL);
	bool was_known = mirror->ready;
	opening.request = request;
	opening.stack = mirror->stack;
	if (prepare_mirror(request, error) < 0 || open_twin(&opening, &use, error) < 0)
		return -1;
	if (!was_known)
		link_advertise(call->supervisor);
	return 0;
}

int worker_take_objects(LinkRequest *call, Error *error)
{
	_cleanup_(session_unrefp) Session *twin = mirror_find_twin(call->supervisor, call->node, call->params, error);
	_cleanup_(cache_use_end) CacheUse use = { 0 };
	Digest pool;

	if (!twin || cache_use_begin(&use, call->supervisor, twin->sandbox, error) < 0)
		return -1;
	if (!digest_parse(json_get_string(call->params, "pool"), &pool))
		return refuse_peer(error, "git objects without a digest");
	const Stack *stack = twin->sandbox->stack;
	HOLD(&twin->sandbox->tidy_lock);
	_cleanup_(wire_clear) Wire wire = { .fd = call->stream };
	_cleanup_(taker_clear) Taker taker = { &wire, use.depot, NULL, LAYER_ENTRIES_MAX, .most_bytes = UINT64_MAX };
	bool lacks = !has_digest(stack, "", &pool);
	int result = take_listings(&taker, &pool, lacks, error) < 0 ? -1 : take_files(&taker, error);
	use.added_bytes = taker.bytes;
	return result < 0 || !lacks ? result : plant_pool(stack, &taker, &pool, error);
}
