/* Carries one operation through, and decides what a lost connection means for it. */
#include "src/client/call.h"

#include "src/base/fault.h"
#include "src/base/file.h"
#include "src/base/text.h"
#include "src/catalog/protocol.h"
#include "src/client/hand_over.h"

#define ATTEMPTS_MAX 4
#define KEY_DIGITS 24

/* The mutations that can be sent again after a crash. Any other might be done twice, or refused for fear of that. */
static const enum {
	REPEAT_NEVER,
	REPEAT_AS_IT_IS,
	REPEAT_WITH_KEY
} repeats[OPERATION_COUNT] = {
	[OPERATION_APPLY] = REPEAT_AS_IT_IS,	  [OPERATION_GC] = REPEAT_AS_IT_IS,
	[OPERATION_SQUASH] = REPEAT_AS_IT_IS,	  [OPERATION_SYNC] = REPEAT_AS_IT_IS,
	[OPERATION_CHECKPOINT] = REPEAT_WITH_KEY, [OPERATION_DISCARD] = REPEAT_WITH_KEY,
	[OPERATION_FORK] = REPEAT_WITH_KEY,	  [OPERATION_PUBLISH] = REPEAT_WITH_KEY,
	[OPERATION_RESTORE] = REPEAT_WITH_KEY,	  [OPERATION_ROLLBACK] = REPEAT_WITH_KEY,
	[OPERATION_UNDO] = REPEAT_WITH_KEY,	  [OPERATION_UPDATE] = REPEAT_WITH_KEY,
};

void call_allow_repeats(Call *call, Json *params, const char *key_prefix)
{
	/* From inside a session no supervisor can be started, and no key be given. */
	call->repeatable = repeats[call->operation->id] != REPEAT_NEVER && !call->instance->inside;
	if (!call->repeatable || repeats[call->operation->id] != REPEAT_WITH_KEY || json_get_boolean(params, "list") ||
	    json_get_string(params, "idempotency_key"))
		return;
	_cleanup_free_ char *key = xasprintf("%s%s", key_prefix, random_hex(KEY_DIGITS).text);
	json_set_string(params, "idempotency_key", key);
}

void call_clear(Call *call)
{
	json_free(TAKE_POINTER(call->started));
	json_free(TAKE_POINTER(call->result));
	json_free(TAKE_POINTER(call->failure));
	client_close(&call->client);
	close_fd(&call->stream);
}

void call_fail(Call *call, const Error *error)
{
	json_free(TAKE_POINTER(call->result));
	json_free(call->failure);
	call->failure = json_from_error(error);
	if (call->instance->inside && error->code == ERROR_UNAVAILABLE)
		json_set_string(call->failure, "hint",
				"the supervisor is not running; any ephrun command outside starts it");
}

static void give_up(Call *call, Error *error)
{
	const char *key = json_get_string(call->params, "idempotency_key");

	if (!call->operation->mutates) {
		error_hint(error, "try again; 'ephrun doctor' checks the supervisor");
	} else {
		error_context(error, "the outcome of %s is unknown", call->operation->name);
		if (key && !text_after(key, PRIVATE_KEY_PREFIX))
			error_hint(error, "repeat the call with the same idempotency key: it will not be done twice");
		else
			error_hint(error, "see what was done with 'ephrun ls', 'ephrun status' and 'ephrun history' "
					  "before you try again");
	}
	call->lost = true;
	call_fail(call, error);
}

static void send_request(Call *call)
{
	const bool may_be_done = call->repeatable && call->attempts > 0;
	Error error;

	do {
		call->attempts++;
		client_close(&call->client);
		if (client_connect(&call->client, call->instance, &error) < 0)
			break;
		if (client_send(&call->client, call->operation, call->params, call->stream, &error) >= 0) {
			FAULT_POINT("client.sent");
			return;
		}
	} while (error.code == ERROR_UNAVAILABLE && call->attempts < ATTEMPTS_MAX);
	if (may_be_done)
		give_up(call, &error);
	else
		call_fail(call, &error);
}

/* Sessions outlive a killed supervisor, so only an instance that was never used is sure to have nothing to stop. */
static bool has_nothing_to_stop(const Call *call)
{
	return call->operation->id == OPERATION_SHUTDOWN && access(call->instance->state_directory, F_OK) < 0 &&
	       errno == ENOENT;
}

void call_begin(Call *call, int stream)
{
	call->stream = stream;
	if (!has_nothing_to_stop(call)) {
		send_request(call);
		return;
	}
	call->result = json_new(JSON_OBJECT);
	json_set_integer(call->result, "stopped", 0);
	json_set_string(call->result, "operation_id", "");
}

static bool can_repeat(const Call *call, const Error *loss)
{
	/* A supervisor that exits for want of work, just as we connect, leaves the request unread. */
	bool unread = loss->errnum == ECONNRESET;
	bool harmless = !call->operation->mutates || call->operation->id == OPERATION_SHUTDOWN;

	if (call->cancelled || call->attempts >= ATTEMPTS_MAX)
		return false;
	return call->repeatable || (!call->heard && (unread || harmless));
}

static void handle_message(Call *call, Message *message)
{
	if (message->kind == MESSAGE_RESULT) {
		call->result = TAKE_POINTER(message->body);
	} else if (message->kind == MESSAGE_FAILURE) {
		call->failure = TAKE_POINTER(message->body);
	} else if (text_equal(message->method, NOTIFICATION_STARTED) && !call->started) {
		call->started = TAKE_POINTER(message->body);
		/* It was kept for a repeat. From now on it would only hide init's hanging up. */
		close_fd(&call->stream);
	} else if (call->notify) {
		call->notify(call->context, message->method, message->body);
	}
}

void call_step(Call *call)
{
	Error error;

	if (client_read(&call->client, &error) < 0) {
		if (can_repeat(call, &error))
			send_request(call);
		else
			give_up(call, &error);
		return;
	}
	call->heard |= call->client.input.size > 0;
	while (!call_is_over(call)) {
		_cleanup_(message_clear) Message message = { 0 };
		int found = client_next(&call->client, &message, &error);

		if (found < 0)
			call_fail(call, &error);
		if (found <= 0)
			return;
		handle_message(call, &message);
	}
}

void call_cancel(Call *call)
{
	call->cancelled = true;
	if (!call_is_over(call))
		client_cancel(&call->client, call->client.last_request);
}

void call_finish(Call *call)
{
	Error closed;

	while (!call_is_over(call))
		call_step(call);
	if (call->operation->id == OPERATION_SHUTDOWN && json_get_boolean(call->params, "hand_over"))
		hand_over_finish(call);
	else if (call->operation->id == OPERATION_SHUTDOWN && call->result && call->client.fd >= 0)
		while (client_read(&call->client, &closed) == 0)
			continue;
}
