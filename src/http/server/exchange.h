/*
 * One request and its answer. An exchange is its service's from `serve` until the service ends it, with one of the
 * exchange_reply...() functions or exchange_end(), or until `gone` is called. That may be long after `serve` has
 * returned. No function here calls back before it returns.
 */
#pragma once

#include "src/http/server/ask.h"

/* exchange_write() asks for a pause once this much waits. */
#define EXCHANGE_OUTPUT_HIGH (64 * KIB)
#define EXCHANGE_SIZE_UNKNOWN UINT64_MAX

typedef struct Endpoint Endpoint;
typedef struct Exchange Exchange;

struct Exchange {
	/* To read. */
	const Endpoint *endpoint;
	const char *method;
	const char *path; /* as it came, without the query */
	const char *query; /* as it came, without the '?'; "" if there is none */
	Buffer body; /* unless the endpoint streams it */
	uint64_t body_size; /* by Content-Length; EXCHANGE_SIZE_UNKNOWN if it comes in chunks */
	Json *access; /* who the token says that it is: the argument `access` of calls. NULL if anonymous */
	bool is_revoked; /* in `gone`: that token was revoked or has expired */

	/* For the service to set. */
	void *context;
	/*
	 * The client has left or stalled, its token was revoked or has expired, or the server is exiting. The exchange
	 * must not be used after this returns, and its asks are then dropped.
	 */
	void (*gone)(Exchange *exchange);
	/* All that was written has been sent, after exchange_write() gave false. It may write, or end the exchange. */
	void (*drained)(Exchange *exchange);
};

/* These give NULL for what is not there. Parameters of the path and of the query are decoded, and hold no NUL. */
const char *exchange_header(const Exchange *exchange, const char *name);
const char *exchange_parameter(const Exchange *exchange, const char *name);
/* All of the query, as NAME=VALUE. */
const StringList *exchange_query_list(const Exchange *exchange);
/*
 * The query as an object, typed by the endpoint's `query`. A list is given by repeating its name. ERROR_USAGE for a
 * name that is not declared, or a value of the wrong form.
 */
Json *exchange_typed_query(const Exchange *exchange, Error *error);

/*
 * For an endpoint that streams its body. Nothing is read, and no "100 Continue" is sent, before this call. @take gets
 * each part, and at the end NULL. It keeps all that it is given, and gives false to get no more until this is called
 * again. The exchange may be answered at any time.
 */
typedef bool BodyTaker(Exchange *exchange, const char *data, size_t size);
void exchange_read_body(Exchange *exchange, BodyTaker *take);
/* For an anonymous endpoint that has checked a signature: the client is no longer dropped to make room for others. */
void exchange_trust(Exchange *exchange);

/*
 * For the answer to come. Unless they are set here, it gets "Cache-Control: no-store" and a Content-Security-Policy
 * that allows nothing. A value with a control character is left out.
 */
_printf_(3, 4) void exchange_set_header(Exchange *exchange, const char *name, const char *format, ...);

/* These end the exchange. @type is the Content-Type, and may be NULL if there is no body. */
void exchange_reply(Exchange *exchange, unsigned status, const char *type, const char *body, size_t size);
/* Without a copy, for bytes that never change. */
void exchange_reply_static(Exchange *exchange, unsigned status, const char *type, const char *body, size_t size);
void exchange_reply_json(Exchange *exchange, unsigned status, const Json *json);
/* {"error": ...}. A @status of 0 is the one that suits the code. */
void exchange_reply_error(Exchange *exchange, unsigned status, const Error *error);
void exchange_reply_failure(Exchange *exchange, unsigned status, const Json *failure);
_printf_(4, 5) void exchange_refuse(Exchange *exchange, unsigned status, ErrorCode code, const char *format, ...);

/* Begins an answer in parts. For HEAD, all that is written is dropped, and `gone` follows soon. */
void exchange_begin(Exchange *exchange, unsigned status, const char *type, uint64_t size);
/* Keeps all of @data, and gives false if the writer should now wait for `drained`. */
bool exchange_write(Exchange *exchange, const char *data, size_t size);
/* Bytes that were written and not yet sent. */
size_t exchange_backlog(const Exchange *exchange);
/* If @whole, what was written is still sent. If not, the connection is cut, so that the client can tell. */
void exchange_end(Exchange *exchange, bool whole);

/*
 * As ask_start(), on the caller's behalf: `access` is the exchange's, whatever the params say, and an anonymous
 * exchange gets ERROR_FORBIDDEN. The ask is dropped when the exchange ends or goes.
 */
Ask *exchange_ask(Exchange *exchange, const Question *question);
