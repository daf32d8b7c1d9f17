#include "src/mission/broker/server/call.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "src/base/text.h"
#include "src/mission/broker/server/chain.h"
#include "src/mission/broker/server/loop.h"

#define COMPLAINT_MAX (64 * KIB)
#define NOTE_EVERY_MS (5 * SECOND_MS)

static const char *const answer_headers[] = {
	"content-type", "retry-after",	"retry-after-ms", "x-should-retry",
	"request-id",	"x-request-id", "x-ratelimit-*",  "anthropic-ratelimit-*",
	NULL,
};

static void try_next(Call *call);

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

/* The name itself, or else the first pattern; or NULL. */
static const Json *find_model(const Json *order, const char *wanted)
{
	const Json *found = NULL;

	JSON_FOREACH(model, json_get(order, "models")) {
		const char *name = json_get_string(model, "name");

		if (text_equal(name, wanted) || (!found && fnmatch(name, wanted, 0) == 0))
			found = model;
	}
	return found;
}

static void choose_model(Call *call)
{
	const Asking *asking = &call->asking;
	const Json *found = find_model(call->client->order, asking->model);

	json_free(call->model);
	call->model = found ? json_copy(found) : NULL;
	call->prices = (Prices){ 0 };
	for (size_t i = 0; i < asking->stand_in_count; i++)
		prices_cover(&call->prices, find_model(call->client->order, asking->stand_ins[i]),
			     asking->stand_ins[i]);
	prices_cover(&call->prices, found, asking->model);
}

static void settle(Call *call, Outcome outcome)
{
	cashier_release(&call->claim);
	call->settle(call, outcome);
}

static void start_again(void *call)
{
	call_start(call);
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
	call->dialect = (Dialect)endpoint->kind;
	call->charge.mission = xstrdup(json_get_string(client->order, "mission"));
	call->claim = (Claim){ .charge = &call->charge, .retry = start_again, .context = call };
	client->holds++;
	choose_model(call);
	return call;
}

static void update_charge(Call *call)
{
	const Usage usage = tally_usage(&call->tally, call->request.body.size);

	if (!is_free(call))
		call->charge.spend = prices_apply(&call->prices, &usage);
}

/* A provider that has the request works on it, whether or not anybody waits for the answer. */
static bool has_cost(const Relay *relay)
{
	return relay_status(relay) ? relay_status(relay) / 100 == 2 : relay_was_sent(relay);
}

bool call_lacks_count(const Call *call)
{
	return call->relay && has_cost(call->relay) && !is_free(call);
}

void call_go_on_unheard(Call *call)
{
	call->exchange = NULL;
	call->unheard = true;
	relay_resume(call->relay);
}

void call_assume_most(Call *call)
{
	relay_cancel(TAKE_POINTER(call->relay));
	call->charge.spend = call->claim.most;
	cashier_charge(&call->charge, NULL, NULL);
}

void call_free(Call *call)
{
	tally_end(&call->tally);
	cashier_release(&call->claim);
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
	buffer_clear(&call->rewritten);
	buffer_clear(&call->complaint);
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

static void remember(void *context, uint64_t mark)
{
	const Call *call = context;

	chain_bind(mark, provider_name(call->link));
}

/* As cashier_claim(). No token is shorter than a byte. */
static int claim_budget(Call *call, Error *error)
{
	const Json *order = call->client->order;

	if (is_free(call))
		return 1;
	call->asks_count = call->asking.counting != COUNTING_COMES && order_has_budget(order);
	if (call->asks_count && call->asking.counting == COUNTING_DECLINED)
		return error_set(error, ERROR_LIMIT, "under a budget, stream_options must set include_usage to true");
	call->claim.most =
		prices_apply_highest(&call->prices, (int64_t)call->request.body.size, call->asking.output_max);
	return cashier_claim(&call->claim, order, &call->prices, error);
}

void call_start(Call *call)
{
	Error error;

	choose_model(call);
	parcel_clear(&call->answer);
	call->due_ms = NEVER;
	replace_string(&call->charge.project, xstrdup_or_null(json_get_string(call->client->order, "project")));
	int claimed = claim_budget(call, &error);
	if (claimed == 0)
		return;
	if (claimed > 0 && chain_plan(call, &error) == 0) {
		try_next(call);
		return;
	}
	/* Of all statuses, 400 is the one that no agent tries again. */
	word_own_answer(call, error.code == ERROR_LIMIT ? 400 : 503, "%s", error.message);
	settle(call, error.code == ERROR_LIMIT ? OUTCOME_REFUSED : OUTCOME_FAILED);
}

/* From here on, no other provider is tried. */
static void commit(Call *call)
{
	health_succeed(link_health(call->link));
	if (!is_free(call))
		chain_note_answer(call, provider_name(call->link));
	parcel_clear(&call->answer);
	call->answer.status = relay_status(call->relay);
	relay_copy_headers(call->relay, answer_headers, &call->answer.headers);
	call->tally = (Tally){ .dialect = call->dialect, .mark = remember, .context = call };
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
	if (!call->exchange && !call->unheard) {
		buffer_append(&call->answer.body, data, size);
		return call->answer_size <= DEFERRED_ANSWER_MAX;
	}
	if (call->exchange && !exchange_write(call->exchange, data, size))
		relay_pause(relay);
	return call->answer_size <= MODEL_ANSWER_MAX;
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
		tally_end(&call->tally);
		update_charge(call);
		if (fault || call->tally.failed)
			health_fail(link_health(call->link), 0, NULL, fault ?: "its answer reports an error");
		if (fault && !call->exchange)
			word_own_answer(call, 502, "the answer of %s broke off: %s", provider_name(call->link), fault);
		settle(call, fault ? OUTCOME_BROKEN : OUTCOME_ANSWERED);
		return;
	}
	if (status >= 400 && !status_is_providers_fault(status)) {
		keep_complaint(call, relay, fault);
		settle(call, OUTCOME_REFUSED);
		return;
	}
	Health *health = link_health(call->link);
	int64_t delay = complaint_read_delay(&call->complaint);
	_cleanup_free_ char *seconds = delay > 0 ? xasprintf("%" PRId64, delay) : NULL;
	fault = fault ?: "its answer is empty";
	health_fail(health, status >= 300 ? status : 0, relay_header(relay, "retry-after") ?: seconds, fault);
	/* That a provider will serve later is worth more to the agent than that another is down. */
	if (call->due_ms == NEVER || (health->state == RATE_LIMITED && health->until_ms < call->due_ms))
		keep_complaint(call, relay, fault);
	if (health->state == RATE_LIMITED)
		call->due_ms = MIN(call->due_ms, health->until_ms);
	if (call->unheard)
		settle(call, OUTCOME_FAILED);
	else
		try_next(call);
}

static void send_to(Call *call, const Json *provider, const char *model)
{
	static const RelayHandler handler = { take_data, conclude };
	_cleanup_(approach_clear) Approach approach = { 0 };
	const char *path = call->request.path;
	const Buffer *body = &call->request.body;
	Dialect dialect = call->dialect;

	buffer_clear(&call->complaint);
	buffer_clear(&call->rewritten);
	if (dialect == DIALECT_GEMINI) {
		asking_rewrite(&call->asking, dialect, path, strlen(path), model, false, &call->rewritten);
		path = call->rewritten.data;
	} else if (call->asks_count || !text_equal(model, call->asking.model)) {
		asking_rewrite(&call->asking, dialect, body->data, body->size, model, call->asks_count,
			       &call->rewritten);
		body = &call->rewritten;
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
			health_check(health, call->client, json_get(link, "provider"), call->dialect);
	}
}

static void try_next(Call *call)
{
	Json *links = call->links;
	size_t chosen = choose_link(call);

	if (chosen == links->count) {
		settle(call, call->due_ms != NEVER	  ? OUTCOME_LIMITED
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
