#include "src/mission/broker/server/queue.h"

#include <fnmatch.h>
#include <sodium.h>

#include "src/base/base64.h"
#include "src/base/text.h"
#include "src/mission/broker/server/cashier.h"
#include "src/mission/broker/server/loop.h"

/* After a reboot, the network may come up later than we do. */
#define AFTER_FAILURE_MS (30 * SECOND_MS)

typedef struct Digest {
	char text[2 * crypto_generichash_BYTES + 1];
} Digest;

typedef struct Deferred {
	Digest digest;
	Key key;
	Call *call;
	int64_t created_ms; /* by wall_ms() */
	int64_t due_ms; /* NEVER while it is being tried */
	struct {
		Exchange **items;
		size_t count;
		size_t capacity;
	} waiters;
} Deferred;

/* The oldest first. */
static struct {
	Deferred **items;
	size_t count;
	size_t capacity;
} queue;

/* False if the client's order is no longer a mission's. */
static bool read_key(const Client *client, Key *key)
{
	_cleanup_(buffer_clear) Buffer bytes = { 0 };
	const char *text = json_get_string(client->order, "queue_key");

	if (!text || !base64_decode(&bytes, text, strlen(text)) || bytes.size != sizeof(key->bytes))
		return false;
	memcpy(key->bytes, bytes.data, bytes.size);
	return true;
}

/* Under a key, so that the books cannot confirm a guess at a request. */
static Digest digest_of(const Call *call, const Key *key)
{
	const char *path = call->request.path;
	_cleanup_(key_clear) Key hashing;
	unsigned char hash[crypto_generichash_BYTES];
	crypto_generichash_state state;
	Digest digest;

	key_derive(key, "digest", &hashing);
	crypto_generichash_init(&state, hashing.bytes, sizeof(hashing.bytes), sizeof(hash));
	crypto_generichash_update(&state, (const unsigned char *)path, strlen(path) + 1);
	crypto_generichash_update(&state, (const unsigned char *)call->request.body.data, call->request.body.size);
	crypto_generichash_final(&state, hash, sizeof(hash));
	sodium_bin2hex(digest.text, sizeof(digest.text), hash, sizeof(hash));
	return digest;
}

static Deferred *find(const char *digest)
{
	ARRAY_FOREACH(deferred, &queue)
		if (text_equal((*deferred)->digest.text, digest))
			return *deferred;
	return NULL;
}

static void stop_waiting(void *context, Exchange *exchange)
{
	Deferred *deferred = context;

	ARRAY_FOREACH(waiter, &deferred->waiters)
		if (*waiter == exchange)
			*waiter = deferred->waiters.items[--deferred->waiters.count];
}

static void add_waiter(Deferred *deferred, Exchange *exchange)
{
	*ARRAY_PUSH(&deferred->waiters) = exchange;
	exchange->context = deferred;
	exchange->gone = stop_waiting;
	exchange->drained = NULL;
}

/* Without an @answer, those who wait are cut off. */
static void finish(Deferred *deferred, const Parcel *answer)
{
	size_t at = 0;

	ARRAY_FOREACH(waiter, &deferred->waiters) {
		if (answer)
			exchange_reply(*waiter, answer->status, &answer->headers, buffer_text(&answer->body),
				       answer->body.size);
		else
			exchange_end(*waiter, false);
	}
	while (queue.items[at] != deferred)
		at++;
	memmove(queue.items + at, queue.items + at + 1, (--queue.count - at) * sizeof(Deferred *));
	call_free(deferred->call);
	key_clear(&deferred->key);
	free(deferred->waiters.items);
	free(deferred);
}

static void postpone(Deferred *deferred, int64_t due_ms)
{
	Error error;

	deferred->due_ms = due_ms;
	if (books_postpone(books, deferred->digest.text, wall_ms() + due_ms - monotonic_ms(), &error) < 0)
		broker_log("%s", error.message);
	loop_stir();
}

static void settle(Call *call, Outcome outcome)
{
	Deferred *deferred = call->context;
	bool goes_on = outcome == OUTCOME_LIMITED || (outcome == OUTCOME_FAILED && deferred->waiters.count == 0);
	bool kept = outcome == OUTCOME_ANSWERED && deferred->waiters.count == 0;
	_cleanup_(buffer_clear) Buffer sealed = { 0 };

	if (goes_on && wall_ms() - deferred->created_ms < DEFERRED_KEPT_MS) {
		postpone(deferred, outcome == OUTCOME_LIMITED ? call->due_ms : monotonic_ms() + AFTER_FAILURE_MS);
		return;
	}
	if (kept)
		parcel_seal(&deferred->key, deferred->digest.text, &call->answer, &sealed);
	cashier_charge(&call->charge, deferred->digest.text, kept ? &sealed : NULL);
	finish(deferred, &call->answer);
}

static Deferred *add(Call *call, const Key *key, int64_t created_ms)
{
	Deferred *deferred = xmalloc(sizeof(Deferred));

	*deferred = (Deferred){ .digest = digest_of(call, key), .key = *key, .call = call, .created_ms = created_ms };
	*ARRAY_PUSH(&queue) = deferred;
	call->exchange = NULL;
	call->settle = settle;
	call->context = deferred;
	return deferred;
}

/* Only once: an agent that did not like an answer asks again with the same words. */
static int give_kept_answer(const Key *key, const char *digest, Exchange *exchange, Error *error)
{
	_cleanup_(buffer_clear) Buffer sealed = { 0 };
	_cleanup_(parcel_clear) Parcel answer = { 0 };
	int found = books_find_answer(books, digest, &sealed, error);

	if (found <= 0)
		return found;
	if (books_drop(books, digest, error) < 0)
		return -1;
	if (!parcel_unseal(key, digest, &sealed, &answer))
		return 0;
	exchange_reply(exchange, answer.status, &answer.headers, buffer_text(&answer.body), answer.body.size);
	return 1;
}

bool queue_recognize(const Call *call, Exchange *exchange)
{
	_cleanup_(key_clear) Key key = { 0 };
	Error error;

	if (!read_key(call->client, &key))
		return false;
	const Digest digest = digest_of(call, &key);
	Deferred *deferred = find(digest.text);
	if (deferred) {
		add_waiter(deferred, exchange);
		return true;
	}
	int given = give_kept_answer(&key, digest.text, exchange, &error);
	if (given < 0)
		exchange_refuse(exchange, 503, "%s", error.message);
	return given != 0;
}

bool queue_add(Call *call)
{
	_cleanup_(buffer_clear) Buffer sealed = { 0 };
	_cleanup_(key_clear) Key key = { 0 };
	Exchange *exchange = call->exchange;
	Error error;

	if (!read_key(call->client, &key))
		return false;
	/* Its twin may have been deferred while it was underway. */
	if (queue_recognize(call, exchange)) {
		call_free(call);
		return true;
	}
	const Digest digest = digest_of(call, &key);
	parcel_seal(&key, digest.text, &call->request, &sealed);
	if (books_defer(books, digest.text, call->client->order, call->asking.model, &sealed, &error) < 0) {
		if (error.code != ERROR_LIMIT)
			broker_log("cannot defer a request of %s: %s", call->charge.mission, error.message);
		return false;
	}
	Deferred *deferred = add(call, &key, wall_ms());
	add_waiter(deferred, exchange);
	postpone(deferred, call->due_ms);
	return true;
}

static const Endpoint *endpoint_of(const char *target)
{
	_cleanup_free_ char *path = xstrndup(target, strcspn(target, "?"));

	for (const Endpoint *endpoint = model_endpoints; endpoint->pattern; endpoint++)
		if (fnmatch(endpoint->pattern, path, 0) == 0)
			return endpoint;
	return NULL;
}

static int load(Client *client, const char *digest, Error *error)
{
	_cleanup_(parcel_clear) Parcel request = { 0 };
	_cleanup_(buffer_clear) Buffer sealed = { 0 };
	_cleanup_(key_clear) Key key = { 0 };
	int64_t created_ms = 0;
	int64_t due_ms = 0;

	if (books_load_request(books, digest, &sealed, &created_ms, &due_ms, error) < 0)
		return -1;
	bool sound = read_key(client, &key) && parcel_unseal(&key, digest, &sealed, &request);
	const Endpoint *endpoint = sound ? endpoint_of(request.path) : NULL;
	Call *call = endpoint ? call_new(client, endpoint, &request, error) : NULL;
	if (!call)
		return books_drop(books, digest, error);
	add(call, &key, created_ms)->due_ms = monotonic_ms() + due_ms - wall_ms();
	return 0;
}

int queue_load(Client *client, Error *error)
{
	_cleanup_(strlist_clear) StringList digests = { 0 };

	if (books_list_waiting(books, json_get_string(client->order, "mission"), &digests, error) < 0)
		return -1;
	ARRAY_FOREACH(digest, &digests) {
		Deferred *deferred = find(*digest);

		if (deferred) {
			deferred->call->client->holds--;
			deferred->call->client = client;
			client->holds++;
		} else if (load(client, *digest, error) < 0) {
			return -1;
		}
	}
	return 0;
}

int queue_revoke(const char *mission, Error *error)
{
	for (size_t i = queue.count; i-- > 0;)
		if (text_equal(queue.items[i]->call->charge.mission, mission))
			finish(queue.items[i], NULL);
	return books_drop_waiting(books, mission, error);
}

int64_t queue_tend(void)
{
	int64_t now_ms = monotonic_ms();
	int64_t due_ms = NEVER;

	/* One that settles at once shifts the rest, but it also stirs the loop. */
	for (size_t i = 0; i < queue.count; i++) {
		Deferred *deferred = queue.items[i];

		if (deferred->due_ms > now_ms) {
			due_ms = MIN(due_ms, deferred->due_ms);
			continue;
		}
		deferred->due_ms = NEVER;
		call_start(deferred->call);
	}
	return due_ms;
}

void queue_close(void)
{
	while (queue.count > 0)
		finish(queue.items[queue.count - 1], NULL);
}
