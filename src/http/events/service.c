/* The routes that stream events, as Server-Sent Events. */
#include "src/http/server/service.h"

#include "src/catalog/access.h"
#include "src/http/events/names.h"
#include "src/http/events/reader.h"
#include "src/http/events/stream.h"

/* The header wins: a browser that reconnects sends it, and the same URL again. */
static const char *last_event_id(const Exchange *exchange, const Json *query)
{
	const char *header = exchange_header(exchange, "Last-Event-ID");
	const char *id = header && *header ? header : json_get_string(query, "last_event_id");

	return id && *id ? id : NULL;
}

static LogName choose_log(const Exchange *exchange, const Json *query)
{
	const char *mission = exchange_parameter(exchange, "id");
	const char *sandbox = json_get_string(query, "sandbox_id");

	if (mission)
		return (LogName){ LOG_MISSION, xstrdup(mission) };
	if (sandbox)
		return (LogName){ LOG_SANDBOX, xstrdup(sandbox) };
	return (LogName){ LOG_FEED, xstrdup_or_null(access_tenant(exchange->access)) };
}

static int read_order(const Exchange *exchange, StreamOrder *order, Error *error)
{
	_cleanup_json_ Json *query = exchange_typed_query(exchange, error);

	if (!query)
		return -1;
	const char *cursor = last_event_id(exchange, query);
	order->log = choose_log(exchange, query);
	order->session = xstrdup_or_null(json_get_string(query, "session"));
	if ((order->session && catalog_check_name(order->session, error) < 0) ||
	    event_names_parse(json_get(query, "name") ?: json_get(query, "type"), &order->names, error) < 0 ||
	    !(order->question = log_question(&order->log, cursor, false, error)))
		return -1;
	if (!cursor && json_get(query, "last_n"))
		json_set(order->question, "last_n", json_detach(query, "last_n"));
	return 0;
}

static void serve(Exchange *exchange)
{
	_cleanup_(stream_order_clear) StreamOrder order = { 0 };
	Error error;

	if (read_order(exchange, &order, &error) < 0)
		exchange_reply_error(exchange, 0, &error);
	else
		stream_open(exchange, &order);
}

/* clang-format off */

#define LAST_EVENT_ID \
	{ "last_event_id", VALUE_STRING, \
	  .help = "Go on after the event with this id; 0 is the start of the log. The header Last-Event-ID overrides it." }

static const Endpoint endpoints[] = {
	{
		.method = "GET", .path = "/api/events", .serve = serve,
		.id = "events.stream", .produces = "text/event-stream",
		.summary = "Follow events, as Server-Sent Events",
		.help = "Each message is an event of `events`, with its `sandbox_id`. Without an id the stream starts at the "
			"present. It also has events of the types ready, gap and end.",
		.query = (const Argument[]){
			{ "sandbox_id", VALUE_STRING, .help = "This sandbox's log; else those of all that the token reaches." },
			{ "name", VALUE_STRING, .list = true, .help = "Only events of this name; * stands for any text." },
			{ "session", VALUE_NAME, .help = "Only this session's events." },
			LAST_EVENT_ID,
			{ 0 },
		},
	},
#if WITH_MISSIONS
	{
		.method = "GET", .path = "/api/missions/{id}/events", .serve = serve,
		.id = "mission.events.stream", .produces = "text/event-stream",
		.summary = "Follow what a mission's agent says and does, as Server-Sent Events",
		.help = "Each message is an event of `mission.logs`. Without an id the stream starts at the mission's "
			"beginning. It stays open after a result, since a message can reopen the mission.",
		.query = (const Argument[]){
			{ "type", VALUE_STRING, .list = true, .help = "Only events of this type." },
			{ "last_n", VALUE_INTEGER, .positive = true, .help = "Without an id, begin with the last so many." },
			LAST_EVENT_ID,
			{ 0 },
		},
	},
#endif
	{ 0 },
};

static const Metric metrics[] = {
	{ .name = "ephrun_sse_clients", .help = "Open streams of events.", .value = &stream_count },
	{ .name = "ephrun_sse_logs", .help = "Logs that are being followed for them.", .value = &reader_count },
	{ .name = "ephrun_sse_events_total", .help = "Events sent to streams.", .value = &stream_events_sent },
	{ .name = "ephrun_sse_gaps_total", .help = "Times that a stream was told of missing events.", .value = &stream_gaps },
	{ 0 },
};

/* clang-format on */

const Service events_service = { .name = "events", .endpoints = endpoints, .metrics = metrics };
