/* The gateway's routes to forges: git's smart HTTP, and the REST API. Nothing of a push leaves before it is judged. */
#define ZLIB_CONST
#include <zlib.h>

#include "src/base/text.h"
#include "src/mission/broker/forge_name.h"
#include "src/mission/broker/server/forge_call.h"
#include "src/mission/broker/server/forge_push.h"
#include "src/mission/broker/server/forge_rules.h"

#define FETCH_REQUEST_MAX (16 * MIB)
#define API_REQUEST_MAX (256 * KIB)
#define GZIP_WINDOW (16 + MAX_WBITS)

#define REFS "/info/refs"
#define FETCH "git-upload-pack"
#define PUSH "git-receive-pack"

/* The start of a push, until its commands are known. */
typedef struct Arrival {
	Buffer sent;
	Buffer inflated;
	bool is_gzip;
	z_stream gzip;
	Push push;
} Arrival;

static bool find_git_target(Exchange *exchange, const char *rest, ForgeTarget *target)
{
	const char *query = exchange->query;

	if (!forge_find_target(exchange, target))
		return false;
	if (text_equal(target->rest, rest) &&
	    (text_equal(rest, REFS) ? text_equal(query, "service=" FETCH) || text_equal(query, "service=" PUSH)
				    : !*query))
		return true;
	forge_refuse(exchange, 403, "only git's smart protocol is served, for the repositories that were granted");
	return false;
}

/* git's rule for "shop" also brings "shop2" here. It is sent back, to go by the session's own network with no token. */
static bool send_back(Exchange *exchange)
{
	_cleanup_(strlist_clear) StringList headers = { 0 };
	const Json *forge = json_get(exchange->client->order, "forge");
	const char *path = forge_path(exchange);
	const char *rest;

	if (rules_find_repository(json_get(forge, "repositories"), path, &rest))
		return false;
	JSON_FOREACH(name, json_get(forge, "repositories")) {
		_cleanup_free_ char *host = xstrndup(name->string, strcspn(name->string, "/"));
		const char *url = json_get_string(json_get(json_get(forge, "hosts"), host), "url");

		if (!url || strncasecmp(path, name->string, name->length) != 0 || !is_plain_path(strchr(path, '/') + 1))
			continue;
		strlist_take(&headers, xasprintf("Location: %s%s?%s", url, strchr(path, '/'), exchange->query));
		exchange_reply(exchange, 302, &headers, "", 0);
		return true;
	}
	return false;
}

static void serve_refs(Exchange *exchange)
{
	ForgeTarget target;

	if (!send_back(exchange) && find_git_target(exchange, REFS, &target))
		forge_pass_on(exchange, &target);
}

static void serve_fetch(Exchange *exchange)
{
	ForgeTarget target;

	if (find_git_target(exchange, "/" FETCH, &target))
		forge_pass_on(exchange, &target);
}

static void arrival_free(void *context, _unused_ Exchange *exchange)
{
	Arrival *arrival = context;

	if (arrival->is_gzip)
		inflateEnd(&arrival->gzip);
	buffer_clear(&arrival->sent);
	buffer_clear(&arrival->inflated);
	push_clear(&arrival->push);
	free(arrival);
}

static PushState read_gzip(Arrival *arrival, const char *data, size_t size)
{
	z_stream *gzip = &arrival->gzip;
	size_t room = PUSH_COMMANDS_MAX - arrival->inflated.size;

	gzip->next_in = (const Bytef *)data;
	gzip->avail_in = (uInt)size;
	gzip->next_out = (Bytef *)buffer_reserve(&arrival->inflated, room);
	gzip->avail_out = (uInt)room;
	int result = inflate(gzip, Z_SYNC_FLUSH);
	buffer_commit(&arrival->inflated, room - gzip->avail_out);
	PushState state = push_read(&arrival->push, &arrival->inflated);
	return state == PUSH_INCOMPLETE && result != Z_OK ? PUSH_MALFORMED : state;
}

static void judge(Exchange *exchange, const Arrival *arrival)
{
	_cleanup_(strlist_clear) StringList headers = { 0 };
	_cleanup_(buffer_clear) Buffer answer = { 0 };
	ForgeTarget target;

	if (!find_git_target(exchange, "/" PUSH, &target))
		return;
	const char *prefix = json_get_string(target.host, "branch_prefix");
	if (push_is_allowed(&arrival->push, prefix)) {
		forge_stream_on(exchange, &target, &arrival->sent);
	} else if (arrival->push.state != PUSH_COMPLETE) {
		forge_refuse(exchange, 400, "this push is malformed, is signed, or has too many refs");
	} else if (!arrival->push.wants_report) {
		forge_refuse(exchange, 403, "a session can only make and move branches that start with %s", prefix);
	} else {
		push_write_refusal(&arrival->push, prefix, &answer);
		strlist_add(&headers, "Content-Type: application/x-" PUSH "-result");
		exchange_reply(exchange, 200, &headers, answer.data, answer.size);
	}
}

static bool take_commands(void *context, Exchange *exchange, const char *data, size_t size)
{
	Arrival *arrival = context;

	if (size > 0 && arrival->sent.size < PUSH_COMMANDS_MAX) {
		buffer_append(&arrival->sent, data, size);
		if ((arrival->is_gzip ? read_gzip(arrival, data, size) : push_read(&arrival->push, &arrival->sent)) ==
		    PUSH_INCOMPLETE)
			return true;
	}
	/* Either way, the exchange's callbacks are no longer these. */
	judge(exchange, arrival);
	arrival_free(arrival, exchange);
	return true;
}

static void serve_push(Exchange *exchange)
{
	_cleanup_(strlist_clear) StringList encodings = { 0 };

	/* These are the very headers that the forge will get. */
	exchange_copy_headers(exchange, (const char *const[]){ "content-encoding", NULL }, &encodings);
	if (encodings.count > 1 || (encodings.count == 1 && !text_equal(strchr(*encodings.items, ':'), ": gzip"))) {
		forge_refuse(exchange, 415, "a push must be plain or in gzip");
		return;
	}
	Arrival *arrival = xcalloc(1, sizeof(Arrival));
	arrival->is_gzip = encodings.count == 1;
	if (arrival->is_gzip && inflateInit2(&arrival->gzip, GZIP_WINDOW) != Z_OK)
		out_of_memory();
	exchange->context = arrival;
	exchange->gone = arrival_free;
	exchange->take = take_commands;
}

static void serve_api(Exchange *exchange)
{
	_cleanup_(buffer_clear) Buffer body = { 0 };
	ForgeTarget target;
	Error error;

	if (!forge_find_target(exchange, &target))
		return;
	const ForgeRoute *route = rules_find_route(target.kind, exchange->method, target.rest);
	const ForgeScope scope = { target.name, json_get(json_get(exchange->client->order, "forge"), "repositories") };
	if (!route) {
		forge_refuse(exchange, 403,
			     "this call is not passed on; a session can read issues, pull requests and checks, "
			     "comment, and open or edit a pull request");
	} else if (rules_check_query(route, exchange->query, &error) < 0 ||
		   rules_check_body(route, &scope, &exchange->body, &body, &error) < 0) {
		forge_refuse(exchange, error.code == ERROR_FORBIDDEN ? 403 : 400, "%s", error.message);
	} else {
		buffer_clear(&exchange->body);
		exchange->body = TAKE_STRUCT(body);
		forge_pass_on(exchange, &target);
	}
}

const Endpoint forge_endpoints[] = {
	{ "GET", FORGE_GIT_ROOT "*" REFS, 0, serve_refs, .kind = FORGE_GIT },
	{ "POST", FORGE_GIT_ROOT "*/" FETCH, FETCH_REQUEST_MAX, serve_fetch, .kind = FORGE_GIT },
	{ "POST", FORGE_GIT_ROOT "*/" PUSH, 0, serve_push, .kind = FORGE_GIT, .streams = true },
	{ NULL, FORGE_API_ROOT "*", API_REQUEST_MAX, serve_api, .kind = FORGE_API },
	{ 0 },
};
