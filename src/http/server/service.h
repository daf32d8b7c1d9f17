/*
 * How a part plugs into ephrun-httpd: a Service with a table of endpoints. The server has one thread, and nothing in it
 * may block. It lives as long as the supervisor that started it, and is started anew when its settings change.
 */
#pragma once

#include <systemd/sd-event.h>

#include "src/base/instance.h"
#include "src/http/server/ask.h"
#include "src/http/server/exchange.h"

/*
 * Before `serve`, the server has checked Host and Origin, the token, and the body's size. Members of tables that end
 * with an empty item are best given by name.
 */
struct Endpoint {
	const char *method; /* "GET" serves HEAD too, and the server then leaves out the body */
	/* As "/api/missions/{id}/events". A parameter is one segment, or as a last "{name...}" all that is left. */
	const char *path;
	void (*serve)(Exchange *exchange);
	bool anonymous; /* it needs no bearer token, and none is looked at */
	size_t body_max; /* `serve` is called with the whole body, which may be this large */
	bool streams_body; /* `serve` is called after the head, and the limit is its own; see exchange_read_body() */
	const void *data; /* for `serve` */

	/* For the OpenAPI document, which leaves out an endpoint that has no summary. */
	const char *id; /* as "events.stream" */
	const char *summary;
	const char *help;
	const Argument *query;
	const char *consumes; /* media types */
	const char *produces;
	bool no_content; /* its success is 204 */
};

/* A number for /metrics. Those of one name stand together, and differ in their labels. */
typedef struct Metric {
	const char *name; /* as "ephrun_sse_clients". One that ends in "_total" is a counter, and any other a gauge */
	const char *help;
	const int64_t *value;
	const char *labels; /* as "outcome=\"failed\""; may be NULL */
} Metric;

/* Any member but `name` may be NULL. The tables end with an empty item. */
typedef struct Service {
	const char *name;
	const Endpoint *endpoints; /* the first that matches is taken */
	const Metric *metrics;
	/* Before the first request, and after the server has given up all files but those of server_directory(). */
	int (*open)(Error *error);
	/* At exit, if `open` went well. Every exchange has gone by then. It must drop its asks and event sources. */
	void (*close)(void);
} Service;

extern const Service events_service;
extern const Service mcp_service;
extern const Service reach_service;
extern const Service transfer_service;
extern const Service console_service;

/* For descriptors and timers. Give a timer an accuracy: sd-event's own is a quarter of a second. */
sd_event *server_loop(void);
const Instance *server_instance(void);
/* `http` in the state directory. */
const char *server_directory(void);
/* As "http://127.0.0.1:7411", or the public URL. */
const char *server_url(void);
/* A line in the supervisor's log. */
_printf_(1, 2) void server_log(const char *format, ...);
