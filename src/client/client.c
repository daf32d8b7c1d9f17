/* JSON-RPC over the supervisor's socket: framing, and telling results, failures and notifications apart. */
#include "src/client/client.h"

#include <inttypes.h>

#include "src/base/file.h"
#include "src/base/socket.h"
#include "src/base/text.h"
#include "src/catalog/protocol.h"
#include "src/client/launch.h"
#include "src/client/remote.h"

#define HINT_HAND_OVER \
	"the supervisor is of another version; 'ephrun shutdown --hand-over' replaces it, and sessions go on"
#define READ_SIZE_MIN (4 * KIB)
#define READ_SIZE_MAX (256 * KIB)

static bool never_waits;

void client_never_wait(void)
{
	never_waits = true;
}

void message_clear(Message *message)
{
	free(message->method);
	json_free(message->body);
	*message = (Message){ 0 };
}

int client_connect(Client *client, const Instance *instance, Error *error)
{
	*client = (Client){ .fd = remote_is_chosen() ? remote_connect(error)
				  : never_waits	     ? launch_connect_at_once(instance, error)
						     : launch_connect(instance, error) };
	return client->fd < 0 ? -1 : 0;
}

void client_close(Client *client)
{
	close_fd(&client->fd);
	buffer_clear(&client->output);
	buffer_clear(&client->input);
	*client = CLIENT_NONE;
}

static int connection_lost(int errnum, Error *error)
{
	error_set(error, ERROR_UNAVAILABLE, "lost the connection to the supervisor");
	error->errnum = errnum;
	return -1;
}

/* If the connection is lost, the next read says so. */
static void flush(Client *client)
{
	while (client->sent < client->output.size) {
		ssize_t sent = socket_send(client->fd, client->output.data + client->sent,
					   client->output.size - client->sent, NULL);
		if (sent < 0 && errno == EAGAIN)
			return;
		if (sent < 0) {
			shutdown(client->fd, SHUT_WR);
			break;
		}
		client->sent += (size_t)sent;
	}
	buffer_clear(&client->output);
	client->sent = 0;
}

static int send_line(Client *client, const char *line, size_t size, const FdList *fds)
{
	if (!never_waits || fds->count > 0)
		return socket_send_all(client->fd, line, size, fds);
	buffer_append(&client->output, line, size);
	flush(client);
	return 0;
}

int64_t client_send(Client *client, const Operation *operation, const Json *params, int stream, Error *error)
{
	_cleanup_(buffer_clear) Buffer line = { 0 };
	const FdList fds = { .items = { stream }, .count = stream >= 0 };
	int64_t request = ++client->last_request;

	buffer_printf(&line, "{\"jsonrpc\":\"2.0\",\"id\":%" PRId64 ",\"method\":\"%s\"", request, operation->name);
	if (params) {
		buffer_append_text(&line, ",\"params\":");
		json_write(&line, params);
	}
	buffer_append_text(&line, "}\n");
	if (line.size > PROTOCOL_REQUEST_MAX) {
		error_set(error, ERROR_LIMIT, "the request takes %s, and the supervisor reads at most %s",
			  format_size(line.size).text, format_size(PROTOCOL_REQUEST_MAX).text);
		return error_hint(error, "pass fewer or shorter arguments and environment variables");
	}
	if (send_line(client, line.data, line.size, &fds) == 0)
		return request;
	if (errno != EPIPE && errno != ECONNRESET)
		return error_errno(error, "cannot send the request to the supervisor");
	connection_lost(errno, error);
	/* A supervisor that turns a client away says why before it hangs up, and that is the answer. */
	return recv(client->fd, &(char){ 0 }, 1, MSG_PEEK | MSG_DONTWAIT) > 0 && request == 1 ? request : -1;
}

void client_cancel(Client *client, int64_t request)
{
	_cleanup_free_ char *line = xasprintf(
		"{\"jsonrpc\":\"2.0\",\"method\":\"cancel\",\"params\":{\"request\":%" PRId64 "}}\n", request);

	send_line(client, line, strlen(line), &(FdList){ 0 });
}

int client_read(Client *client, Error *error)
{
	flush(client);
	if (client->taken > 0) {
		buffer_consume(&client->input, client->taken);
		client->scanned -= TAKE(client->taken, 0);
	}
	size_t room = MIN(MAX(client->input.size, READ_SIZE_MIN), READ_SIZE_MAX);
	ssize_t got = socket_receive(client->fd, buffer_reserve(&client->input, room), room, NULL);
	if (got < 0 && errno == EAGAIN && never_waits)
		return 0;
	if (got <= 0)
		return connection_lost(got < 0 ? errno : 0, error);
	buffer_commit(&client->input, (size_t)got);
	return 0;
}

/* A failure of JSON-RPC itself may come without `data`. */
static Json *take_failure(Json *rpc_error)
{
	const char *message = json_get_string(rpc_error, "message");
	Error error;

	if (json_get_string(json_get(rpc_error, "data"), "code")) {
		Json *failure = json_detach(rpc_error, "data");

		/* A client asks only for what its own catalog has, so the two are of different versions. */
		if (json_get_integer(rpc_error, "code") == RPC_METHOD_NOT_FOUND ||
		    (json_get_integer(rpc_error, "code") == RPC_INVALID_PARAMS && message &&
		     strstr(message, "has no argument")))
			json_set_string(failure, "hint", HINT_HAND_OVER);
		return failure;
	}
	error_set(&error, ERROR_FAILED, "the supervisor refused the request: %s", message ? message : "no cause given");
	return json_from_error(&error);
}

static int decode(Json *json, Message *message, Error *error)
{
	const char *method = json_get_string(json, "method");

	*message = (Message){ .request = json_get_integer(json, "id") };
	if (method) {
		message->kind = MESSAGE_NOTIFICATION;
		message->method = xstrdup(method);
		message->body = json_detach(json, "params");
		message->request = json_get_integer(message->body, "request");
	} else if (json_get(json, "error")) {
		message->kind = MESSAGE_FAILURE;
		message->body = take_failure(json_get(json, "error"));
	} else {
		message->kind = MESSAGE_RESULT;
		message->body = json_detach(json, "result");
	}
	if (message->body && message->body->type == JSON_OBJECT)
		return 0;
	message_clear(message);
	return error_set(error, ERROR_FAILED, "it is neither an answer nor a notification");
}

int client_next(Client *client, Message *message, Error *error)
{
	const char *input = buffer_text(&client->input);
	const char *line = input + client->taken;
	const char *end = memchr(input + client->scanned, '\n', client->input.size - client->scanned);

	if (!end) {
		client->scanned = client->input.size;
		return 0;
	}
	client->scanned = client->taken = (size_t)(end - input) + 1;
	_cleanup_json_ Json *json = json_parse(line, (size_t)(end - line), error);
	if (json && decode(json, message, error) == 0)
		return 1;
	error->code = ERROR_FAILED;
	return error_context(error, "cannot read the supervisor's message");
}
