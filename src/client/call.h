/*
 * One operation, on a connection of its own, from request to answer. It is sent again where the connection is lost and
 * that is safe. Whatever goes wrong ends up in `failure`, in the form that the supervisor's own failures have.
 */
#pragma once

#include <poll.h>

#include "src/client/client.h"

typedef struct Call {
	/* Set by the caller, and borrowed. */
	const Instance *instance;
	const Operation *operation;
	const Json *params;
	void (*notify)(void *context, const char *method, const Json *params); /* may be NULL */
	void *context;
	bool repeatable; /* it is a mutation that can be sent again, however far it got */

	Json *started; /* the params of NOTIFICATION_STARTED, once it has come */
	Json *result;
	Json *failure;
	bool lost; /* the failure is that the connection ended, and the operation may have gone on */

	Client client;
	int stream;
	int attempts;
	bool heard;
	bool cancelled;
} Call;

#define CALL_INIT(...) ((Call){ .client = CLIENT_NONE, .stream = -1, __VA_ARGS__ })

void call_clear(Call *call);

/* Has a mutation sent again after a crash, where that is safe. If it takes a key, one is added to the call's @params.
 */
void call_allow_repeats(Call *call, Json *params, const char *key_prefix);
/* Connects and sends. Takes over @stream, the end of a command's stream that goes to init, or -1. */
void call_begin(Call *call, int stream);
/* Waits until `client.fd` is readable, and handles what came. Only while the call is not over. */
void call_step(Call *call);
/* Steps until the call is over. For `shutdown`, that is when the supervisor has gone. */
void call_finish(Call *call);
/* Asks the supervisor to stop waiting on the call's behalf. An answer still comes, and the call is not sent again. */
void call_cancel(Call *call);
/* Ends the call with a failure of the caller's own, in place of any answer. */
void call_fail(Call *call, const Error *error);

/* What to wait for before call_step(). */
static inline struct pollfd call_watch(const Call *call)
{
	return (struct pollfd){ .fd = call->client.fd,
				.events = POLLIN | (call->client.output.size > 0 ? POLLOUT : 0) };
}

static inline bool call_is_over(const Call *call)
{
	return call->result || call->failure;
}
