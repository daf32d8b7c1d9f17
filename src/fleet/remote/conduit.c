#include "src/fleet/remote/conduit.h"

#include <poll.h>
#include <signal.h>

#include "src/base/file.h"
#include "src/base/stream.h"
#include "src/fleet/remote/protocol.h"
#include "src/fleet/remote/threads.h"
#include "src/supervisor/command.h"

#define PACKET_MAX (1 + STREAM_PAYLOAD_MAX)
/* Of a client's packets that wait for the node. */
#define BACKLOG_MAX MIB
#define LOOK_EVERY_MS 50
#define ATTACH_EVERY_MS 500
#define WARN_AFTER_MS (3 * SECOND_MS)

typedef struct Conduit {
	Tether *tether;
	Followed *command;
	int client;
	int far; /* -1 while there is none */
	/* Packets that wait, each after its u32 size. */
	Buffer down;
	Buffer up;
	Buffer exit; /* the last packet, until the command's end is known here too */
	uint64_t shown; /* the byte of the log that the client gets next */
	bool is_starter;
	bool is_relay; /* see STREAM_RELAYED */
	bool from_log;
	bool silent; /* the client has shut its sending side */
	bool input_underway;
	bool input_ended;
	bool finished; /* nothing more is added to `down` */
	int64_t attach_ms;
	int64_t warn_ms; /* when the client is told that the node is away; or 0 */
	char packet[PACKET_MAX];
} Conduit;

static void enqueue(Buffer *queue, StreamPacket type, const void *payload, size_t size)
{
	buffer_put_u32(queue, (uint32_t)size + 1);
	buffer_append_char(queue, (char)type);
	buffer_append(queue, payload, size);
}

/* Sends what @fd takes at once. What a peer that has gone would have got is dropped. */
static void flush(Buffer *queue, int fd)
{
	Reader rest = { .data = queue->data, .size = queue->size };

	while (fd >= 0 && rest.size > 0) {
		Reader next = rest;
		uint32_t size = reader_u32(&next);

		if (send(fd, reader_bytes(&next, size), size, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 && errno == EAGAIN)
			break;
		rest = next;
	}
	if (rest.size < queue->size)
		buffer_consume(queue, queue->size - rest.size);
}

static void tell(Conduit *conduit, char *text)
{
	_cleanup_free_ char *line = xasprintf("ephrun: %s\n", text);

	enqueue(&conduit->down, STREAM_STDERR, line, strlen(line));
	free(text);
}

int conduit_attach(Tether *tether, uint32_t number, Error *error)
{
	_cleanup_json_ Json *params = tether_params(tether);

	json_set_integer(params, "type", REQUEST_ATTACH);
	json_set_integer(params, "number", number);
	_cleanup_(link_pending_freep) LinkPending *pending = tether_begin(
		tether, (LinkCall){ .method = METHOD_ASK, .params = params, .stream = LINK_PACKETS }, error);
	if (!pending)
		return -1;
	_cleanup_close_ int far = link_take_stream(pending);
	_cleanup_json_ Json *answer = tether_finish(tether, pending, NULL, error);
	return answer ? TAKE_FD(far) : -1;
}

static void abandon(Conduit *conduit, int signal)
{
	HOLD(&conduit->tether->lock);

	tether_abandon(conduit->tether, conduit->command, EXIT_SIGNAL_BASE + signal);
}

typedef struct Standing {
	bool connected;
	bool over;
	bool ended;
	CommandEnd end;
} Standing;

static Standing look(Conduit *conduit, int64_t patience_ms)
{
	Tether *tether = conduit->tether;
	HOLD(&tether->lock);

	if (patience_ms && !conduit->command->ended)
		lock_wait_ms(&tether->changed, &tether->lock, patience_ms);
	return (Standing){ tether->connected, tether->over || tether->lost, conduit->command->ended,
			   conduit->command->end };
}

static uint64_t find_log_end(const Conduit *conduit)
{
	_cleanup_(log_reader_close) LogReader log = { 0 };
	const Session *session = conduit->tether->session;
	_cleanup_free_ char *directory = launch_directory(session->sandbox, session->id);

	log_reader_open(&log, directory, conduit->command->number);
	return log.end.byte;
}

static void lose_far(Conduit *conduit)
{
	const Standing standing = look(conduit, 0);

	close_fd(&conduit->far);
	conduit->attach_ms = monotonic_ms() + ATTACH_EVERY_MS;
	if (conduit->exit.size > 0)
		return;
	/* One that attached was first shown a picture of the output so far, whose size says nothing. */
	if (!TAKE(conduit->from_log, true) && !conduit->is_starter)
		conduit->shown = find_log_end(conduit);
	if (standing.over || standing.ended)
		return;
	buffer_clear(&conduit->up);
	conduit->warn_ms = monotonic_ms() + WARN_AFTER_MS;
	if (TAKE(conduit->input_underway, false)) {
		tell(conduit,
		     xasprintf("the link to the node %s broke, and some input may not have reached the command",
			       conduit->tether->node));
		enqueue(&conduit->down, STREAM_INPUT_TAKEN, "", 0);
	}
	/* It may have been lost with the stream. */
	if (conduit->input_ended)
		enqueue(&conduit->up, STREAM_INPUT_END, "", 0);
}

static void hear_far(Conduit *conduit)
{
	ssize_t size = recv(conduit->far, conduit->packet, PACKET_MAX, MSG_DONTWAIT);
	StreamPacket type = (StreamPacket)(unsigned char)conduit->packet[0];
	bool is_output = type == STREAM_STDOUT || type == STREAM_STDERR;

	if (size < 0 && (errno == EAGAIN || errno == ECONNRESET))
		return;
	if (size > 0 && type == STREAM_EXIT)
		enqueue(&conduit->exit, type, conduit->packet + 1, (size_t)size - 1);
	if (size <= 0 || type == STREAM_EXIT) {
		lose_far(conduit);
	} else if (!is_output || !conduit->from_log) {
		enqueue(&conduit->down, type, conduit->packet + 1, (size_t)size - 1);
		conduit->shown += is_output ? (uint64_t)size - 1 : 0;
		conduit->input_underway &= type != STREAM_INPUT_TAKEN;
	}
}

static bool would_end(uint32_t signal)
{
	return signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT;
}

static void pass_up(Conduit *conduit, StreamPacket type, const char *payload, size_t size)
{
	uint32_t first = reader_u32(&(Reader){ .data = payload, .size = size });

	conduit->is_starter &= type != STREAM_DETACH && type != STREAM_LOOK_ON;
	conduit->is_relay = type == STREAM_RELAYED || (conduit->is_relay && type != STREAM_HUNG_UP);
	conduit->input_underway |= type == STREAM_INPUT;
	conduit->input_ended |= type == STREAM_INPUT_END;
	if (type == STREAM_SIGNAL && would_end(first) && conduit->far < 0 && !look(conduit, 0).connected) {
		tell(conduit, xasprintf("the node %s cannot be reached, and will end the command when it is back",
					conduit->tether->node));
		abandon(conduit, (int)first);
	} else if (type == STREAM_OUTPUT_CLOSED && conduit->from_log && conduit->is_starter) {
		enqueue(&conduit->up, STREAM_SIGNAL, &(uint32_t){ SIGPIPE }, sizeof(uint32_t));
	} else if (conduit->up.size < BACKLOG_MAX) {
		enqueue(&conduit->up, type, payload, size);
	}
}

static void hear_client(Conduit *conduit, short state)
{
	ssize_t size = recv(conduit->client, conduit->packet, PACKET_MAX, MSG_DONTWAIT);

	if (size > 0)
		pass_up(conduit, (StreamPacket)(unsigned char)conduit->packet[0], conduit->packet + 1,
			(size_t)size - 1);
	if (size > 0 || (size < 0 && (errno == EAGAIN || errno == ECONNRESET)))
		return;
	conduit->silent = true;
	if (size == 0 && !(state & POLLHUP))
		return;
	close_fd(&conduit->client);
	if (conduit->is_relay)
		return;
	/* To init, a stream that was laid anew only looks on. */
	if (conduit->is_starter && conduit->from_log && conduit->exit.size == 0)
		abandon(conduit, SIGHUP);
	enqueue(&conduit->up, STREAM_HUNG_UP, "", 0);
}

/* One file of the log. False if it has nothing new. */
static bool show_log(Conduit *conduit)
{
	_cleanup_(buffer_clear) Buffer records = { 0 };
	LogPosition at;

	if (log_load_at(conduit->tether->directory, conduit->command->number, conduit->shown, &records, &at) < 0 ||
	    records.size == 0)
		return false;
	if (at.byte > conduit->shown)
		tell(conduit, xasprintf("%s of output was not kept while the node %s was out of reach",
					format_size(at.byte - conduit->shown).text, conduit->tether->node));
	Reader reader = { .data = records.data, .size = records.size };
	for (LogRecord record; log_next_record(&reader, &record); at.byte += record.size) {
		size_t seen = conduit->shown > at.byte ? MIN(conduit->shown - at.byte, record.size) : 0;

		if (seen < record.size)
			enqueue(&conduit->down, record.is_error ? STREAM_STDERR : STREAM_STDOUT, record.data + seen,
				record.size - seen);
	}
	conduit->shown = at.byte;
	return true;
}

/* As at home, the supervisor knows of an end before the client does. */
static void finish(Conduit *conduit, const Standing *standing)
{
	const CommandEnd *end = &standing->end;
	const uint32_t words[] = { (uint32_t)end->exit_code, (uint32_t)end->signal, end->timed_out, 0, 1 };

	commands_poll(conduit->tether->session);
	if (conduit->exit.size > 0)
		buffer_append(&conduit->down, conduit->exit.data, conduit->exit.size);
	else if (standing->ended)
		enqueue(&conduit->down, STREAM_EXIT, words, sizeof(words));
	conduit->finished = true;
}

/* All that does not come of a socket. */
static void catch_up(Conduit *conduit)
{
	if (conduit->finished || conduit->down.size > 0 || (conduit->far >= 0 && !conduit->from_log))
		return;
	const Standing standing = look(conduit, conduit->exit.size > 0 ? LOOK_EVERY_MS : 0);
	Error ignored;

	if (conduit->from_log && show_log(conduit))
		return;
	if (standing.ended || standing.over) {
		finish(conduit, &standing);
	} else if (conduit->far < 0 && conduit->exit.size == 0 && standing.connected &&
		   monotonic_ms() >= conduit->attach_ms) {
		conduit->far = conduit_attach(conduit->tether, conduit->command->number, &ignored);
		conduit->attach_ms = monotonic_ms() + ATTACH_EVERY_MS;
	} else if (conduit->warn_ms && monotonic_ms() >= conduit->warn_ms) {
		conduit->warn_ms = 0;
		if (!standing.connected)
			tell(conduit,
			     xasprintf("waiting for the node %s, which cannot be reached; the command goes on there",
				       conduit->tether->node));
	}
}

static bool has_work(const Conduit *conduit)
{
	if (conduit->client < 0)
		return conduit->far >= 0 && conduit->up.size > 0;
	return !conduit->finished || conduit->down.size > 0;
}

static void step(Conduit *conduit)
{
	bool sends = conduit->down.size > 0 && conduit->client >= 0;
	struct pollfd fds[] = {
		{ conduit->client, (short)((conduit->silent ? 0 : POLLIN) | (sends ? POLLOUT : 0)), 0 },
		{ conduit->far, (short)((sends ? 0 : POLLIN) | (conduit->up.size > 0 ? POLLOUT : 0)), 0 },
		{ threads_stop_fd(), POLLIN, 0 },
	};
	int timeout_ms = sends ? -1 : conduit->exit.size > 0 ? 0 : conduit->from_log ? LOOK_EVERY_MS : -1;

	if (!fds[1].events)
		fds[1].fd = -1;
	poll(fds, ARRAY_SIZE(fds), timeout_ms);
	if (fds[0].revents & ~POLLOUT)
		hear_client(conduit, fds[0].revents);
	if (!sends && fds[1].revents & ~POLLOUT)
		hear_far(conduit);
	flush(&conduit->up, conduit->far);
	flush(&conduit->down, conduit->client);
	/* Nothing holds the node back once the client has gone. */
	if (conduit->client < 0)
		buffer_clear(&conduit->down);
	catch_up(conduit);
}

static void conduit_free(Conduit *conduit)
{
	Tether *tether = conduit->tether;

	/* Closing with packets unread would give the client ECONNRESET ahead of its output. */
	shutdown(conduit->client, SHUT_RD);
	while (recv(conduit->client, conduit->packet, PACKET_MAX, MSG_DONTWAIT) > 0)
		continue;
	close_fd(&conduit->client);
	close_fd(&conduit->far);
	buffer_clear(&conduit->down);
	buffer_clear(&conduit->up);
	buffer_clear(&conduit->exit);
	free(conduit);
	tether->supervisor->holds--;
	supervisor_want_tick(tether->supervisor);
	tether_unref(tether);
}

static void carry(void *argument)
{
	Conduit *conduit = argument;

	while (has_work(conduit) && !threads_are_stopping())
		step(conduit);
	pthread_mutex_lock(&conduit->tether->lock);
	conduit->command->users--;
	pthread_mutex_unlock(&conduit->tether->lock);
	conduit_free(conduit);
}

int conduit_start(Tether *tether, uint32_t number, int client, int far, bool is_starter, Error *error)
{
	HOLD(&tether->lock);
	Followed *command = tether_find(tether, number);

	if (!command)
		return error_set(error, ERROR_NOT_FOUND, "the command has ended");
	Conduit *conduit = xcalloc(1, sizeof(Conduit));
	conduit->tether = tether_ref(tether);
	conduit->command = command;
	conduit->is_starter = is_starter;
	conduit->client = fcntl(client, F_DUPFD_CLOEXEC, 0);
	conduit->far = fcntl(far, F_DUPFD_CLOEXEC, 0);
	/* A client may still be reading when its session has gone. */
	tether->supervisor->holds++;
	int result = conduit->client < 0 || conduit->far < 0 ? error_errno(error, "cannot take the command's stream")
							     : threads_start(carry, conduit, error);
	if (result < 0)
		conduit_free(conduit);
	else
		command->users++;
	return result;
}
