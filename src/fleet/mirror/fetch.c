/* Brings a twin's files home, where they become the one sealed layer of its record. */
#include "overlay/delivery.h"
#include "overlay/fork/seal.h"
#include "overlay/layer.h"
#include "overlay/pin.h"
#include "overlay/unresolved.h"
#include "src/base/path.h"
#include "src/fleet/mirror/mirror.h"
#include "src/fleet/mirror/owner.h"
#include "src/fleet/mirror/plant.h"
#include "src/supervisor/session_terms.h"

/* What may arrive at once from a session that has no limit on disk. */
#define BYTES_MAX (256 * GIB)
#define ENTRIES_MAX 16000000
/* `max_files` leaves ignored files out, which come home too. Whoever then reads the record holds it to the setting. */
#define ENTRIES_FACTOR 10

typedef struct Fetch {
	Record *record;
	int depot;
	size_t most_entries;
	uint64_t most_bytes;
	bool stops;
	bool freezes;
	bool is_still;
	bool distrusts;
} Fetch;

/* A limit on disk is polled, so a session can pass it, and must still come home. */
static int read_limits(Fetch *fetch, Error *error)
{
	const Sandbox *sandbox = fetch->record->sandbox;
	Settings *settings = settings_load(sandbox->supervisor->instance.settings_path, NULL, error);
	_cleanup_(terms_clear) Terms terms = { 0 };

	if (!settings)
		return -1;
	int64_t most = settings->policy.max_files;
	settings_unref(settings);
	fetch->most_entries = most > 0 ? (size_t)MIN(most, ENTRIES_MAX / ENTRIES_FACTOR) * ENTRIES_FACTOR : ENTRIES_MAX;
	if (session_terms_load(sandbox->stack, fetch->record->workspace->id, &terms, error) < 0)
		return -1;
	fetch->most_bytes = terms.disk_bytes > 0 ? MIN((uint64_t)terms.disk_bytes, BYTES_MAX) + GIB : BYTES_MAX;
	return 0;
}

static int plant_picture(Stack *stack, const Taker *taker, const Digest *digest, LayerId *id, Error *error)
{
	_cleanup_(planting_clear) Planting planting = { .taker = taker, .is_sessions = true };
	_cleanup_layer_ LayerWriter writer = { 0 };
	const Digest nothing = digest_of_bytes("", 0);

	*id = 0;
	if (digest_equal(digest, &nothing))
		return 0;
	_cleanup_free_ char *path = layer_begin_raw(&writer, stack, error);
	return !path || plant_new(&planting, digest, writer.fd, "tree", error) < 0 ? -1
										   : layer_commit(&writer, id, error);
}

/* What is in its upper directory has been sent, and so is in the picture unless the twin has undone it. */
static int adopt(Record *record, const Taker *taker, const Digest *digest, Error *error)
{
	_cleanup_(pin_release) Pin pin = { 0 };
	Stack *stack = record->sandbox->stack;
	Bond *bond = &record->bond;
	LayerId id;

	pin_take(&pin, stack, NULL);
	if (plant_picture(stack, taker, digest, &id, error) < 0)
		return -1;
	int due = seal_is_due(stack, record->workspace, error);
	if (due < 0 || (due && (seal_by_rename(stack, record->workspace, error) < 0 || seal_settle(stack, error) < 0)))
		return -1;
	Workspace next = *record->workspace;
	next.sealed = bond->agreed = (LayerList){ { id }, id != 0 };
	next.disk_bytes = -1;
	bond->picture = digest_format(digest);
	bool had_misses = TAKE(bond->has_misses, false);
	if (record_commit(record, &next, error) < 0 || (had_misses && unresolved_seal(stack, &next, error) < 0))
		return -1;
	depot_prune(taker->depot, &taker->needed);
	return 0;
}

static int take_picture(const Fetch *fetch, Taker *taker, Digest *digest, bool *is_new, Error *error)
{
	const char *bytes = wire_read(taker->wire, DIGEST_SIZE, error);

	if (!bytes)
		return -1;
	memcpy(digest->bytes, bytes, DIGEST_SIZE);
	*is_new = !text_equal(digest_format(digest).text, fetch->record->bond.picture.text);
	return take_listings(taker, digest, *is_new, error) < 0 ? -1 : take_files(taker, error);
}

/* ERROR_BUSY if another try is needed. */
static int fetch_once(const Fetch *fetch, Error *error)
{
	Record *record = fetch->record;
	_cleanup_(exchange_clear) Exchange exchange = { 0 };
	_cleanup_tree_ Tree *view = record_view(record, &record->workspace->sealed, true, error);
	_cleanup_(taker_clear) Taker taker = { &exchange.wire, fetch->depot, view, fetch->most_entries,
					       .most_bytes = fetch->most_bytes };
	_cleanup_json_ Json *params = record_params(record);
	bool is_new = false;
	Digest digest;

	json_set_boolean(params, "stop", fetch->stops);
	json_set_boolean(params, "freeze", fetch->freezes);
	json_set_boolean(params, "distrust", fetch->distrusts);
	if (!view || exchange_begin(&exchange, record, "mirror.fetch", params, error) < 0)
		return -1;
	_cleanup_json_ Json *answer =
		exchange_finish(&exchange, take_picture(fetch, &taker, &digest, &is_new, error), error);
	if (!answer || (is_new && !fetch->is_still && json_get_boolean(answer, "running"))) {
		/* Or a worker could fill the disk with one transfer after another that it never ends. */
		if (is_new)
			depot_prune(fetch->depot, &taker.needed);
		return answer ? error_set(error, ERROR_BUSY, "it is running") : -1;
	}
	int64_t former = TAKE(record->bond.epoch, MAX(json_get_integer(answer, "epoch"), 0));
	if (is_new)
		return adopt(record, &taker, &digest, error);
	return former == record->bond.epoch ? 0 : bond_save(record->sandbox->stack, &record->bond, error);
}

static int fetch_until_whole(Fetch *fetch, Error *error)
{
	for (unsigned tries = 1; fetch_once(fetch, error) < 0; tries++) {
		if (error->code != ERROR_BUSY || tries == TRIES_MAX)
			return -1;
		fetch->distrusts = tries == TRIES_MAX - 1;
		fetch->freezes |= !TAKE(fetch->is_still, true);
	}
	return 0;
}

int record_fetch(Record *record, Stillness stillness, Error *error)
{
	_cleanup_free_ char *path = path_join(workspace_path(record->workspace->id).text, RECORD_DEPOT);
	const Stack *stack = record->sandbox->stack;
	_cleanup_close_ int depot = make_directories(stack->fd, path, 0700) < 0
					    ? -1
					    : open_beneath(stack->fd, path, O_RDONLY | O_DIRECTORY, 0);
	Fetch fetch = { record, depot, .stops = stillness == STILL_STOPPED, .is_still = stillness != STILL_BY_ITSELF };

	if (depot < 0)
		return error_errno(error, "cannot make %s/%s", stack->directory, path);
	if (record_send(record, NULL, error) < 0 || read_limits(&fetch, error) < 0)
		return -1;
	if (fetch_until_whole(&fetch, error) == 0)
		return 0;
	/* Only what a lost link has cut short is worth going on with. */
	if (error->code != ERROR_UNAVAILABLE)
		remove_tree(stack->fd, path);
	else if (!*error->hint)
		error_hint(error, "its work stays there: try again once 'ephrun node ls' shows the node, or see "
				  "'ephrun node recover --help'");
	return error_context(error, "cannot get the files of %s from the node %s", record->workspace->name,
			     record->bond.node);
}

const char *record_cure(const Error *error)
{
	return error->code == ERROR_LIMIT || error->code == ERROR_NO_SPACE ? "make room for its files"
									   : "wait for the node";
}

int mirror_fetch(Session *record, bool frozen, Error *error)
{
	Record bonded;
	/* While a publish waits for its check, the record must stay as that found it. */
	int found = record->ticket ? 0 : record_of(record, &bonded, error);

	if (found <= 0)
		return found;
	int unfinished = delivery_is_open(record->sandbox->stack, record->id, error);
	if (unfinished > 0 && frozen)
		return error_set(error, ERROR_BUSY, "the last update of %s is not finished", record->name);
	return unfinished ? MIN(unfinished, 0) : record_fetch(&bonded, frozen ? STILL_FROZEN : STILL_BY_ITSELF, error);
}

/* The depot's files are those of the sealed layer under other names. */
uint64_t mirror_disk_bytes(const Session *record)
{
	_cleanup_free_ char *depot = path_join(workspace_path(record->id).text, RECORD_DEPOT);
	const Stack *stack = record->sandbox->stack;
	uint64_t all = seal_session_bytes(stack, record->id);

	return all - MIN(all, disk_usage(stack->fd, depot));
}
