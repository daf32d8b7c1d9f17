#include "src/supervisor/connection.h"

#include <string.h>

#include "src/base/file.h"
#include "src/base/socket.h"
#include "src/catalog/protocol.h"
#include "src/supervisor/inside.h"
#include "src/supervisor/waiting.h"

/* Past either of these, no more is read from the client until it catches up. */
#define REQUESTS_IN_FLIGHT_MAX 64
#define UNSENT_MAX MIB
#define READ_SIZE (64 * KIB)
/* Parsed, a request can take thirty times its size, and a session's needs are small. */
#define INSIDE_REQUEST_MAX (512 * KIB)
/* Unfinished requests and unread answers of all the host's clients; and as much for all sessions. */
#define BACKLOG_MAX (256 * MIB)

struct Connection {
	Supervisor *supervisor;
	Session *inside;
	/* The loop's alone. */
	Connections *owner;
	sd_event_source *source;
	Buffer input;
	size_t searched; /* bytes of it known to hold no newline */
	int passed; /* a descriptor that waits for its line */
	size_t passed_at;
	bool skipping; /* the rest of a line that is too long */
	bool input_ended;
	size_t backlog; /* its part of its owner's */
	uint64_t moved; /* by its owner's clock: when it last sent or read anything */
	/* Shared. */
	pthread_mutex_t lock;
	size_t references;
	int fd;
	Buffer output;
	size_t sent;
	bool held_up; /* the loop waits for a request to be answered */
	bool stale; /* the loop should look at it again */
};

Connection *connection_ref(Connection *connection)
{
	HOLD(&connection->lock);

	connection->references++;
	return connection;
}

static void ask_for_refresh(Connection *connection)
{
	connection->stale = true;
	supervisor_wake(connection->supervisor);
}

void connection_unref(Connection *connection)
{
	pthread_mutex_lock(&connection->lock);
	bool last = --connection->references == 0;
	if (connection->held_up && connection->fd >= 0)
		ask_for_refresh(connection);
	pthread_mutex_unlock(&connection->lock);
	if (!last)
		return;
	if (connection->inside)
		inside_leave(connection->inside);
	buffer_clear(&connection->output);
	free(connection);
}

Session *connection_inside(const Connection *connection)
{
	return connection->inside;
}

bool connection_is_gone(Connection *connection)
{
	HOLD(&connection->lock);

	return connection->fd < 0;
}

static void flush(Connection *connection)
{
	while (connection->sent < connection->output.size) {
		ssize_t sent = socket_send(connection->fd, connection->output.data + connection->sent,
					   connection->output.size - connection->sent, NULL);
		if (sent < 0 && errno == EAGAIN)
			return;
		if (sent < 0)
			break;
		connection->sent += (size_t)sent;
	}
	buffer_clear(&connection->output);
	connection->sent = 0;
}

void connection_send(Connection *connection, const Json *message)
{
	_cleanup_(buffer_clear) Buffer line = { 0 };

	json_write(&line, message);
	buffer_append_char(&line, '\n');
	HOLD(&connection->lock);
	if (connection->fd < 0)
		return;
	if (connection->output.size == 0)
		connection->output = TAKE_STRUCT(line);
	else
		buffer_append(&connection->output, line.data, line.size);
	flush(connection);
	if (connection->output.size > 0)
		ask_for_refresh(connection);
}

size_t connection_request_max(const Connection *connection)
{
	return connection->inside ? INSIDE_REQUEST_MAX : PROTOCOL_REQUEST_MAX;
}

void connection_refuse(int fd, const Error *error)
{
	_cleanup_json_ Json *failure = json_new(JSON_OBJECT);
	_cleanup_(buffer_clear) Buffer line = { 0 };

	json_set_integer(failure, "code", RPC_OPERATION_FAILED);
	json_set_string(failure, "message", error->message);
	json_set(failure, "data", json_from_error(error));
	buffer_append_text(&line, "{\"jsonrpc\":\"2.0\",\"id\":null,\"error\":");
	json_write(&line, failure);
	buffer_append_text(&line, "}\n");
	(void)send(fd, line.data, line.size, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void set_backlog(Connection *connection, size_t bytes)
{
	Connections *owner = connection->owner;

	if (connection->backlog == 0)
		connection->moved = ++owner->clock;
	owner->backlog[connection->inside != NULL] += bytes - connection->backlog;
	connection->backlog = bytes;
}

static void hang_up(Connection *connection)
{
	Connections *owner = connection->owner;

	for (size_t i = 0; i < owner->count; i++)
		if (owner->items[i] == connection)
			owner->items[i] = owner->items[--owner->count];
	owner->supervisor->connections--;
	set_backlog(connection, 0);
	sd_event_source_disable_unref(connection->source);
	buffer_clear(&connection->input);
	close_fd(&connection->passed);
	pthread_mutex_lock(&connection->lock);
	flush(connection);
	close_fd(&connection->fd);
	buffer_clear(&connection->output);
	connection->sent = 0;
	pthread_mutex_unlock(&connection->lock);
	waiting_forsake(owner->supervisor->waiting, connection);
	connection_unref(connection);
	supervisor_want_tick(owner->supervisor);
}

/* Under its lock. */
static bool is_within_quota(const Connection *connection)
{
	return connection->references <= (connection->inside ? 1 : REQUESTS_IN_FLIGHT_MAX) &&
	       connection->output.size <= UNSENT_MAX;
}

static bool has_room(Connection *connection)
{
	HOLD(&connection->lock);

	return is_within_quota(connection);
}

static void hand_over(Connection *connection, size_t start, size_t end)
{
	const char *line = connection->input.data + start;
	int fd = connection->passed_at <= end ? TAKE_FD(connection->passed) : -1;
	bool too_long = end - start > connection_request_max(connection);

	if (connection->skipping || (!too_long && strspn(line, " \t\r") >= end - start))
		close_fd(&fd);
	else
		connection->owner->take_line(connection->supervisor, connection, too_long ? NULL : line, end - start,
					     fd);
}

/* Hands over whole lines while there is room. True if none is left. */
static bool take_lines(Connection *connection)
{
	Buffer *input = &connection->input;
	size_t start = 0;

	while (connection->searched < input->size && has_room(connection)) {
		const char *newline =
			memchr(input->data + connection->searched, '\n', input->size - connection->searched);
		size_t end = newline ? (size_t)(newline - input->data) : input->size;

		connection->searched = end + (newline != NULL);
		if (!newline && !connection->skipping && end - start <= connection_request_max(connection))
			break;
		hand_over(connection, start, end);
		connection->skipping = !newline;
		start = connection->searched;
	}
	buffer_consume(input, start);
	connection->searched -= start;
	connection->passed_at -= MIN(start, connection->passed_at);
	if (input->size == 0)
		buffer_clear(input);
	return connection->searched == input->size;
}

static void receive(Connection *connection)
{
	_cleanup_(fdlist_close) FdList fds = { 0 };
	Buffer *input = &connection->input;
	char block[READ_SIZE];
	ssize_t got = socket_receive(connection->fd, block, sizeof(block), &fds);

	if (got < 0 && errno == EAGAIN)
		return;
	if (got <= 0) {
		/* A last line needs no newline. */
		connection->input_ended = true;
		buffer_append_char(input, '\n');
		return;
	}
	buffer_append(input, block, (size_t)got);
	/* The kernel ends a read with the bytes that a descriptor came with, so it belongs to the last line begun. */
	if (fds.count > 0 && connection->passed < 0) {
		const char *newline = memrchr(input->data, '\n', input->size - 1);
		connection->passed = fds.items[--fds.count];
		connection->passed_at = newline ? (size_t)(newline - input->data) + 1 : 0;
	}
}

static void proceed(Connection *connection)
{
	bool drained = take_lines(connection);

	pthread_mutex_lock(&connection->lock);
	flush(connection);
	bool room = is_within_quota(connection);
	bool reads = drained && room && !connection->input_ended;
	bool done = drained && connection->input_ended && connection->references == 1 && connection->output.size == 0;
	uint32_t events = (reads ? EPOLLIN : 0) | (connection->output.size > 0 ? EPOLLOUT : 0);
	set_backlog(connection, connection->input.size + connection->output.size);
	connection->held_up = !reads;
	connection->stale = false;
	if (!drained && room)
		ask_for_refresh(connection);
	pthread_mutex_unlock(&connection->lock);
	if (done || sd_event_source_set_io_events(connection->source, events) < 0)
		hang_up(connection);
}

/* Of those with a backlog, the one that has been still for longest. One alone may have an answer of any size. */
static Connection *find_stalled(const Connections *connections, bool inside)
{
	Connection *stalled = NULL;

	ARRAY_FOREACH(item, connections)
		if (((*item)->inside != NULL) == inside && (*item)->backlog > 0 &&
		    (!stalled || (*item)->moved < stalled->moved))
			stalled = *item;
	return stalled && stalled->backlog < connections->backlog[inside] ? stalled : NULL;
}

static void cut_off(Connection *connection)
{
	Error error;

	error_set(&error, ERROR_LIMIT,
		  "clients' unfinished requests and unread answers passed %s, and this one had been still for longest",
		  format_size(BACKLOG_MAX).text);
	error_hint(&error, "send each request whole, and read its answer");
	supervisor_log("a client was cut off: %s", error.message);
	pthread_mutex_lock(&connection->lock);
	if (connection->output.size == 0)
		connection_refuse(connection->fd, &error);
	pthread_mutex_unlock(&connection->lock);
	hang_up(connection);
}

/* Sessions have a share of their own, so that they cannot push the user's clients out. */
static void shed_backlog(Connections *connections)
{
	for (size_t inside = 0; inside < ARRAY_SIZE(connections->backlog); inside++)
		for (Connection *stalled;
		     connections->backlog[inside] > BACKLOG_MAX && (stalled = find_stalled(connections, inside));)
			cut_off(stalled);
}

static int on_ready(_unused_ sd_event_source *source, _unused_ int fd, uint32_t events, void *context)
{
	Connection *connection = context;
	Connections *owner = connection->owner;

	if (events & (EPOLLHUP | EPOLLERR)) {
		/* A notification needs no answer, so its sender need not stay. */
		receive(connection);
		take_lines(connection);
		hang_up(connection);
		return 0;
	}
	if (events & EPOLLIN)
		receive(connection);
	connection->moved = ++owner->clock;
	proceed(connection);
	shed_backlog(owner);
	return 0;
}

void connections_add(Connections *connections, sd_event *event, int fd, Session *inside)
{
	Connection *connection = xmalloc(sizeof(Connection));

	*connection = (Connection){
		.supervisor = connections->supervisor,
		.inside = inside,
		.owner = connections,
		.passed = -1,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.references = 1,
		.fd = fd,
	};
	*ARRAY_PUSH(connections) = connection;
	connections->supervisor->connections++;
	if (sd_event_add_io(event, &connection->source, fd, EPOLLIN, on_ready, connection) < 0) {
		hang_up(connection);
		return;
	}
	/* The request is often there already. */
	receive(connection);
	proceed(connection);
	shed_backlog(connections);
}

void connections_refresh(Connections *connections)
{
	/* Backwards, since one that ends is replaced by the last. */
	for (size_t i = connections->count; i-- > 0;) {
		Connection *connection = connections->items[i];

		pthread_mutex_lock(&connection->lock);
		bool stale = connection->stale;
		pthread_mutex_unlock(&connection->lock);
		if (stale)
			proceed(connection);
	}
	shed_backlog(connections);
}

void connections_clear(Connections *connections)
{
	while (connections->count > 0)
		hang_up(connections->items[connections->count - 1]);
	free(TAKE_POINTER(connections->items));
}
