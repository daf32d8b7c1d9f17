#include "src/mission/broker/server/queue.h"

#include <fnmatch.h>
#include <sodium.h>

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

static Digest digest_of(const Call *call)
{
	const char *const names[] = { call->charge.mission, call->request.path };
	unsigned char hash[crypto_generichash_BYTES];
	crypto_generichash_state state;
	Digest digest;

	crypto_generichash_init(&state, NULL, 0, sizeof(hash));
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		crypto_generichash_update(&state, (const unsigned char *)names[i], strlen(names[i]) + 1);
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
	Error error;

	if (goes_on && wall_ms() - deferred->created_ms < DEFERRED_KEPT_MS) {
		postpone(deferred, outcome == OUTCOME_LIMITED ? call->due_ms : monotonic_ms() + AFTER_FAILURE_MS);
		return;
	}
	cashier_charge(&call->charge, outcome == OUTCOME_ANSWERED ? deferred->digest.text : NULL, &call->answer);
	if (outcome != OUTCOME_ANSWERED && books_drop(books, deferred->digest.text, &error) < 0)
		broker_log("%s", error.message);
	finish(deferred, &call->answer);
}

static Deferred *add(Call *call, int64_t created_ms)
{
	Deferred *deferred = xmalloc(sizeof(Deferred));

	*deferred = (Deferred){ .digest = digest_of(call), .call = call, .created_ms = created_ms };
	*ARRAY_PUSH(&queue) = deferred;
	call->exchange = NULL;
	call->settle = settle;
	call->context = deferred;
	return deferred;
}

bool queue_recognize(const Call *call, Exchange *exchange)
{
	_cleanup_(parcel_clear) Parcel answer = { 0 };
	const Digest digest = digest_of(call);
	Deferred *deferred = find(digest.text);
	Error error;

	if (deferred) {
		add_waiter(deferred, exchange);
		return true;
	}
	int found = books_find_answer(books, digest.text, &answer, &error);
	if (found < 0)
		exchange_refuse(exchange, 503, "%s", error.message);
	if (found > 0)
		exchange_reply(exchange, answer.status, &answer.headers, buffer_text(&answer.body), answer.body.size);
	return found != 0;
}

bool queue_add(Call *call)
{
	Exchange *exchange = call->exchange;
	const Digest digest = digest_of(call);
	Error error;

	/* Its twin may have been deferred while it was underway. */
	if (queue_recognize(call, exchange)) {
		call_free(call);
		return true;
	}
	if (books_defer(books, digest.text, call->client->order, call->asking.model, &call->request, &error) < 0) {
		if (error.code != ERROR_LIMIT)
			broker_log("cannot defer a request of %s: %s", call->charge.mission, error.message);
		return false;
	}
	Deferred *deferred = add(call, wall_ms());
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
	int64_t created_ms = 0;
	int64_t due_ms = 0;

	if (books_load_request(books, digest, &request, &created_ms, &due_ms, error) < 0)
		return -1;
	const Endpoint *endpoint = endpoint_of(request.path);
	Call *call = endpoint ? call_new(client, endpoint, &request, error) : NULL;
	if (!call)
		return books_drop(books, digest, error);
	add(call, created_ms)->due_ms = monotonic_ms() + due_ms - wall_ms();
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
