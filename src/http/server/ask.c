#include "src/http/server/ask.h"

#include <inttypes.h>

#include "src/base/file.h"
#include "src/base/socket.h"
#include "src/base/text.h"
#include "src/catalog/protocol.h"
#include "src/client/client.h"
#include "src/http/server/service.h"

struct Ask {
	Question question; /* without what it borrowed */
	const Operation *operation;
	AskOwner *owner;
	Client client;
	sd_event_source *source;
	Buffer output;
	size_t sent;
	FdList stream;
	Error *refusal;
	bool calling_back;
	bool dropped;
};

static size_t in_flight;
static size_t mutating;

size_t asks_mutating(void)
{
	return mutating;
}

static void disown(Ask *ask)
{
	AskOwner *owner = TAKE_POINTER(ask->owner);

	if (!owner)
		return;
	(*owner->share)--;
	ARRAY_FOREACH(item, owner)
		if (*item == ask)
			*item = owner->items[--owner->count];
}

void ask_drop(Ask *ask)
{
	if (!ask)
		return;
	disown(ask);
	ask->dropped = true;
	if (ask->calling_back)
		return;
	in_flight--;
	mutating -= ask->operation->mutates;
	sd_event_source_disable_unref(ask->source);
	client_close(&ask->client);
	fdlist_close(&ask->stream);
	buffer_clear(&ask->output);
	free(ask->refusal);
	free(ask);
}

void ask_owner_clear(AskOwner *owner)
{
	while (owner->count > 0)
		ask_drop(owner->items[owner->count - 1]);
	free(TAKE_POINTER(owner->items));
	owner->capacity = 0;
}

static void finish(Ask *ask, Json *result, Json *failure)
{
	disown(ask);
	ask->calling_back = true;
	ask->question.done(ask->question.context, result, failure);
	ask->calling_back = false;
	ask_drop(ask);
}

static void fail(Ask *ask, const Error *error)
{
	_cleanup_json_ Json *failure = json_from_error(error);

	finish(ask, NULL, failure);
}

/* A failure to send shows when we read. */
static void flush(Ask *ask)
{
	while (ask->sent < ask->output.size) {
		ssize_t sent = socket_send(ask->client.fd, ask->output.data + ask->sent, ask->output.size - ask->sent,
					   &ask->stream);

		if (sent < 0 && errno == EAGAIN) {
			sd_event_source_set_io_events(ask->source, EPOLLIN | EPOLLOUT);
			return;
		}
		fdlist_close(&ask->stream);
		if (sent < 0) {
			shutdown(ask->client.fd, SHUT_RDWR);
			break;
		}
		ask->sent += (size_t)sent;
	}
	buffer_clear(&ask->output);
	ask->sent = 0;
	sd_event_source_set_io_events(ask->source, EPOLLIN);
}

/* False once the ask is gone. */
static bool take_message(Ask *ask, const Message *message)
{
	if (message->kind != MESSAGE_NOTIFICATION) {
		bool succeeded = message->kind == MESSAGE_RESULT;

		finish(ask, succeeded ? message->body : NULL, succeeded ? NULL : message->body);
		return false;
	}
	ask->calling_back = true;
	if (ask->question.notify)
		ask->question.notify(ask->question.context, message->method, message->body);
	ask->calling_back = false;
	if (!ask->dropped)
		return true;
	ask_drop(ask);
	return false;
}

static void hear(Ask *ask)
{
	Error error;

	if (client_read(&ask->client, &error) < 0) {
		if (error.errnum == EAGAIN)
			return;
		if (ask->operation->mutates) {
			error_context(&error, "the outcome of %s is unknown", ask->operation->name);
			error_hint(&error, "a call that is repeated with the same idempotency key is not done twice");
		}
		fail(ask, &error);
		return;
	}
	for (;;) {
		_cleanup_(message_clear) Message message = { 0 };
		int found = client_next(&ask->client, &message, &error);

		if (found < 0)
			fail(ask, &error);
		if (found <= 0 || !take_message(ask, &message))
			return;
	}
}

static int on_socket(_unused_ sd_event_source *source, _unused_ int fd, uint32_t events, void *ask)
{
	if (events & EPOLLOUT)
		flush(ask);
	if (events & ~(uint32_t)EPOLLOUT)
		hear(ask);
	return 0;
}

static int on_refusal(_unused_ sd_event_source *source, void *context)
{
	Ask *ask = context;

	fail(ask, ask->refusal);
	return 0;
}

static int send_request(Ask *ask, const Question *question, Error *error)
{
	if (in_flight > ASKS_MAX || (ask->owner && *ask->owner->share > ASKS_MAX / 2)) {
		error_set(error, ERROR_UNAVAILABLE, "too many calls are under way");
		return error_hint(error, "try again when some of them have ended");
	}
	buffer_printf(&ask->output, "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"%s\"", ask->operation->name);
	if (question->params) {
		buffer_append_text(&ask->output, ",\"params\":");
		json_write(&ask->output, question->params);
	}
	buffer_append_text(&ask->output, "}\n");
	if (ask->output.size > PROTOCOL_REQUEST_MAX)
		return error_set(error, ERROR_LIMIT, "the request takes %s, and the supervisor reads at most %s",
				 format_size(ask->output.size).text, format_size(PROTOCOL_REQUEST_MAX).text);
	if (question->stream)
		ask->stream = (FdList){ { fcntl(*question->stream, F_DUPFD_CLOEXEC, 0) }, 1 };
	ask->client.fd = socket_connect(server_instance()->socket_path, SOCK_STREAM | SOCK_NONBLOCK);
	if (ask->client.fd < 0 ||
	    sd_event_add_io(server_loop(), &ask->source, ask->client.fd, EPOLLIN, on_socket, ask) < 0)
		return error_set(error, ERROR_UNAVAILABLE, "cannot reach the supervisor: %s", strerrordesc_np(errno));
	flush(ask);
	return 0;
}

Ask *ask_start_for(AskOwner *owner, const Question *question, const Error *refusal)
{
	Ask *ask = xmalloc(sizeof(Ask));
	Error error;

	*ask = (Ask){
		.question = { .done = question->done, .notify = question->notify, .context = question->context },
		.operation = catalog_get(question->operation),
		.owner = owner,
		.client = CLIENT_NONE,
	};
	in_flight++;
	mutating += ask->operation->mutates;
	if (owner) {
		*ARRAY_PUSH(owner) = ask;
		(*owner->share)++;
	}
	if (!refusal && send_request(ask, question, &error) == 0)
		return ask;
	ask->refusal = xmalloc(sizeof(Error));
	*ask->refusal = refusal ? *refusal : error;
	if (sd_event_add_defer(server_loop(), &ask->source, on_refusal, ask) < 0)
		out_of_memory();
	return ask;
}

Ask *ask_start(const Question *question)
{
	return ask_start_for(NULL, question, NULL);
}
