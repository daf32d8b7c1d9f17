#include "src/mission/broker/server/call.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "src/base/text.h"
#include "src/mission/broker/protocol.h"
#include "src/mission/broker/server/cashier.h"
#include "src/mission/broker/server/loop.h"

#define COMPLAINT_MAX (64 * KIB)
#define NOTE_EVERY_MS (5 * SECOND_MS)

static const char *const answer_headers[] = {
	"content-type", "retry-after",	"retry-after-ms", "x-should-retry",
	"request-id",	"x-request-id", "x-ratelimit-*",  "anthropic-ratelimit-*",
	NULL,
};

static void try_next(Call *call);

static Dialect dialect_of(const Call *call)
{
	return (Dialect)call->endpoint->kind;
}

static bool is_free(const Call *call)
{
	return text_ends_with(call->endpoint->pattern, "/count_tokens") ||
	       text_ends_with(call->endpoint->pattern, ":countTokens");
}

static const char *provider_name(const Json *link)
{
	return json_get_string(json_get(link, "provider"), "name");
}

static Health *link_health(const Json *link)
{
	return health_of(json_get(link, "provider"), json_get_string(link, "model"));
}

/* The name itself, or else the first pattern. */
static void choose_model(Call *call)
{
	const Json *found = NULL;

	JSON_FOREACH(model, json_get(call->client->order, "models")) {
		const char *name = json_get_string(model, "name");

		if (text_equal(name, call->asking.model) || (!found && fnmatch(name, call->asking.model, 0) == 0))
			found = model;
	}
	json_free(call->model);
	call->model = found ? json_copy(found) : NULL;
}

Call *call_new(Client *client, const Endpoint *endpoint, Parcel *request, Error *error)
{
	Asking asking = { 0 };
	const char *fault = asking_read(&asking, (Dialect)endpoint->kind, request->path, &request->body);

	if (fault) {
		error_format(error, ERROR_USAGE, "%s", fault);
		return NULL;
	}
	Call *call = xmalloc(sizeof(Call));
	*call = (Call){ .client = client, .endpoint = endpoint, .request = TAKE_STRUCT(*request), .asking = asking };
	call->charge.mission = xstrdup(json_get_string(client->order, "mission"));
	client->holds++;
	choose_model(call);
	return call;
}

static void update_charge(Call *call)
{
	const Usage usage = tally_usage(&call->tally, call->request.body.size);

	if (!is_free(call))
		call->charge.spend = cashier_price(call->model, &usage);
}

/* A provider that has the request works on it, whether or not anybody waits for the answer. */
static bool has_cost(const Relay *relay)
{
	return relay_status(relay) ? relay_status(relay) / 100 == 2 : relay_was_sent(relay);
}

void call_free(Call *call)
{
	if (call->relay) {
		if (has_cost(call->relay))
			update_charge(call);
		cashier_charge(&call->charge, NULL, NULL);
		relay_cancel(call->relay);
	}
	call->client->holds--;
	loop_stir();
	parcel_clear(&call->request);
	parcel_clear(&call->answer);
	json_free(call->model);
	json_free(call->links);
	json_free(call->link);
	buffer_clear(&call->renamed);
	buffer_clear(&call->complaint);
	tally_clear(&call->tally);
	free(call->charge.mission);
	free(call->charge.project);
	free(call);
}

_printf_(3, 4) static void word_own_answer(Call *call, unsigned status, const char *format, ...)
{
	char message[2 * KIB];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	parcel_clear(&call->answer);
	call->answer.status = status;
	strlist_add(&call->answer.headers, "Content-Type: application/json");
	if (status == 400)
		strlist_add(&call->answer.headers, "x-should-retry: false");
	endpoint_word_error(call->endpoint, status, message, &call->answer.body);
}

/* Stands for whoever last answered this mission for this model. */
static uint64_t own_mark(const Call *call)
{
	return hash_text(hash_text(HASH_START, call->charge.mission), call->asking.model);
}

static void remember(void *context, uint64_t mark)
{
	const Call *call = context;
	Error error;

	if (books_add_mark(books, mark, provider_name(call->link), &error) < 0)
		broker_log("%s", error.message);
}

/* *@provider is the one whose reasoning state the request carries, or NULL. */
static int find_bond(const Call *call, char **provider, Error *error)
{
	const Asking *asking = &call->asking;

	for (size_t i = 1; !*provider && i <= MIN(asking->mark_count, ASKING_MARKS_MAX); i++)
		if (books_find_mark(books, asking->marks[(asking->mark_count - i) % ASKING_MARKS_MAX], provider,
				    error) < 0)
			return -1;
	return *provider || asking->mark_count == 0 ? 0 : books_find_mark(books, own_mark(call), provider, error);
}

/* With @only, of that provider alone. */
static void add_link(Call *call, const char *name, const char *model, const char *only)
{
	const Json *provider = provider_find(call->client->order, name);

	if (!provider_speaks(provider, dialect_of(call)) || (only && !text_equal(name, only)))
		return;
	Json *link = json_append(call->links, json_new(JSON_OBJECT));
	json_set(link, "provider", json_copy(provider));
	json_set_string(link, "model", model ?: call->asking.model);
}

static void add_chain(Call *call, const char *only)
{
	JSON_FOREACH(item, json_get(call->model, "chain"))
		add_link(call, json_get_string(item, "provider"), json_get_string(item, "model"), only);
}

static int plan(Call *call, Error *error)
{
	_cleanup_free_ char *bond = NULL;

	if ((!is_free(call) && cashier_allow(call->client->order, call->model, call->asking.model, error) < 0) ||
	    find_bond(call, &bond, error) < 0)
		return -1;
	json_free(call->links);
	call->links = json_new(JSON_ARRAY);
	add_chain(call, bond);
	if (call->links->count == 0)
		add_chain(call, NULL);
	if (call->links->count == 0)
		add_link(call, OWN_PROVIDER, NULL, NULL);
	if (call->links->count > 0)
		return 0;
	return error_set(error, ERROR_LIMIT,
			 "no provider serves the model %s by the protocol %s; store the agent's key with "
			 "'ephrun secret set', or name a provider under [model %s] in ephrun's settings",
			 call->asking.model, dialect_name(dialect_of(call)), call->asking.model);
}

void call_start(Call *call)
{
	Error error;

	choose_model(call);
	parcel_clear(&call->answer);
	call->due_ms = NEVER;
	replace_string(&call->charge.project, xstrdup_or_null(json_get_string(call->client->order, "project")));
	if (plan(call, &error) == 0) {
		try_next(call);
		return;
	}
	/* Of all statuses, 400 is the one that no agent tries again. */
	word_own_answer(call, error.code == ERROR_LIMIT ? 400 : 503, "%s", error.message);
	call->settle(call, error.code == ERROR_LIMIT ? OUTCOME_REFUSED : OUTCOME_FAILED);
}

/* From here on, no other provider is tried. */
static void commit(Call *call)
{
	health_succeed(link_health(call->link));
	if (!is_free(call))
		remember(call, own_mark(call));
	parcel_clear(&call->answer);
	call->answer.status = relay_status(call->relay);
	relay_copy_headers(call->relay, answer_headers, &call->answer.headers);
	call->tally = (Tally){ .dialect = dialect_of(call), .mark = remember, .context = call };
	if (call->exchange)
		exchange_begin(call->exchange, call->answer.status, &call->answer.headers);
}

static void note_charge(Call *call)
{
	Error error;

	if (is_free(call) || (call->noted_ms && monotonic_ms() - call->noted_ms < NOTE_EVERY_MS))
		return;
	call->noted_ms = monotonic_ms();
	update_charge(call);
	if (books_note(books, &call->charge, &error) < 0)
		broker_log("%s", error.message);
}

static bool take_data(void *context, Relay *relay, const char *data, size_t size)
{
	Call *call = context;

	if (relay_status(relay) / 100 != 2) {
		buffer_append(&call->complaint, data, size);
		return call->complaint.size < COMPLAINT_MAX;
	}
	if (call->answer_size == 0)
		commit(call);
	call->answer_size += size;
	tally_feed(&call->tally, data, size);
	note_charge(call);
	if (!call->exchange)
		buffer_append(&call->answer.body, data, size);
	else if (!exchange_write(call->exchange, data, size))
		relay_pause(relay);
	return call->answer_size <= (call->exchange ? MODEL_ANSWER_MAX : DEFERRED_ANSWER_MAX);
}

static void keep_complaint(Call *call, const Relay *relay, const char *fault)
{
	unsigned status = relay_status(relay);

	if (status >= 400) {
		parcel_clear(&call->answer);
		call->answer.status = status;
		call->answer.body = TAKE_STRUCT(call->complaint);
		relay_copy_headers(relay, answer_headers, &call->answer.headers);
		return;
	}
	word_own_answer(call, 502, "the provider %s gave no answer: %s", provider_name(call->link),
			status >= 300 ? "it redirects, and a key goes nowhere else" : fault);
}

static void conclude(void *context, Relay *relay, const char *fault)
{
	Call *call = context;
	unsigned status = relay_status(relay);

	call->relay = NULL;
	if (call->answer_size > 0) {
		update_charge(call);
		if (fault)
			health_fail(link_health(call->link), 0, NULL, fault);
		if (fault && !call->exchange)
			word_own_answer(call, 502, "the answer of %s broke off: %s", provider_name(call->link), fault);
		call->settle(call, fault ? OUTCOME_BROKEN : OUTCOME_ANSWERED);
		return;
	}
	if (status >= 400 && !status_is_providers_fault(status)) {
		keep_complaint(call, relay, fault);
		call->settle(call, OUTCOME_REFUSED);
		return;
	}
	Health *health = link_health(call->link);
	fault = fault ?: "its answer is empty";
	health_fail(health, status >= 300 ? status : 0, relay_header(relay, "retry-after"), fault);
	/* That a provider will serve later is worth more to the agent than that another is down. */
	if (call->due_ms == NEVER || (health->state == RATE_LIMITED && health->until_ms < call->due_ms))
		keep_complaint(call, relay, fault);
	if (health->state == RATE_LIMITED)
		call->due_ms = MIN(call->due_ms, health->until_ms);
	try_next(call);
}

static void send_to(Call *call, const Json *provider, const char *model)
{
	static const RelayHandler handler = { take_data, conclude };
	_cleanup_(approach_clear) Approach approach = { 0 };
	const char *path = call->request.path;
	const Buffer *body = &call->request.body;
	Dialect dialect = dialect_of(call);

	buffer_clear(&call->complaint);
	buffer_clear(&call->renamed);
	if (dialect == DIALECT_GEMINI) {
		asking_rename(&call->asking, dialect, path, strlen(path), model, &call->renamed);
		path = call->renamed.data;
	} else if (!text_equal(model, call->asking.model)) {
		asking_rename(&call->asking, dialect, body->data, body->size, model, &call->renamed);
		body = &call->renamed;
	}
	strlist_add_all(&approach.headers, &call->request.headers);
	approach_make(&approach, call->client, provider, dialect, path, body);
	call->relay = relay_start(&approach.spec, &handler, call);
}

/* False for one that cannot be asked now, which then leaves its reason in the answer. */
static bool can_ask(Call *call, const Json *link)
{
	const char *fault = json_get_string(json_get(link, "provider"), "fault");

	if (fault) {
		if (!call->answer.status)
			word_own_answer(call, 400, "cannot use the provider %s: %s", provider_name(link), fault);
		return false;
	}
	const Health *health = link_health(link);
	int64_t left_ms = health->until_ms - monotonic_ms();
	if (health->state != RATE_LIMITED || left_ms <= 0)
		return true;
	if (health->until_ms < call->due_ms) {
		call->due_ms = health->until_ms;
		word_own_answer(call, 429, "the provider %s is rate-limited", provider_name(link));
		strlist_take(&call->answer.headers, xasprintf("Retry-After: %" PRId64, (left_ms + 999) / SECOND_MS));
	}
	return false;
}

/* The first that is not failing, or else the first that is. Past the end if none can be asked. */
static size_t choose_link(Call *call)
{
	size_t last_resort = call->links->count;

	for (size_t i = 0; i < call->links->count; i++) {
		const Json *link = call->links->items[i];

		if (!can_ask(call, link))
			continue;
		if (link_health(link)->state != FAILING)
			return i;
		last_resort = MIN(last_resort, i);
	}
	return last_resort;
}

static void check_passed_over(const Call *call, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const Json *link = call->links->items[i];
		Health *health = link_health(link);

		if (health->state == FAILING)
			health_check(health, call->client, json_get(link, "provider"), dialect_of(call));
	}
}

static void try_next(Call *call)
{
	Json *links = call->links;
	size_t chosen = choose_link(call);

	if (chosen == links->count) {
		call->settle(call, call->due_ms != NEVER	? OUTCOME_LIMITED
				   : call->answer.status >= 500 ? OUTCOME_FAILED
								: OUTCOME_REFUSED);
		return;
	}
	check_passed_over(call, chosen);
	json_free(call->link);
	call->link = links->items[chosen];
	memmove(links->items + chosen, links->items + chosen + 1, (--links->count - chosen) * sizeof(Json *));
	send_to(call, json_get(call->link, "provider"), json_get_string(call->link, "model"));
}
