#include "src/fleet/remote/line.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "netns/gateway/protocol.h"
#include "src/base/file.h"
#include "src/fleet/remote/crossing.h"
#include "src/fleet/remote/news.h"
#include "src/fleet/remote/threads.h"
#include "src/supervisor/command.h"
#include "src/supervisor/network/blocked.h"

#define RETRY_MIN_MS 50
#define RETRY_MAX_MS (2 * SECOND_MS)
/* A worker can cause no more events than a few gateways could. */
#define EVENTS_MAX (4 * BLOCKED_MAX)
#define TELL_BLOCKED_MS (2 * SECOND_MS)

typedef struct Line {
	Tether *tether;
	int fd; /* -1 while it is broken */
	bool ready; /* LINE_READY has been sent on it */
	char *packet;
	unsigned events;
	int64_t tell_ms; /* when those who wait for a `run` hear what was blocked; or 0 */
} Line;

void line_resume_log(Followed *command, const char *directory)
{
	_cleanup_(log_reader_close) LogReader reader = { 0 };

	/* The next record begins a file. Where the ring has turned, nothing says which, so all is fetched again. */
	if (log_reader_open(&reader, directory, command->number) == 0 && reader.count < LOG_FILES) {
		command->log.files = (unsigned)reader.count;
		command->log.end = reader.end;
	} else {
		runtime_remove_log(directory, command->number);
	}
}

static void set_connected(Tether *tether, bool connected)
{
	HOLD(&tether->lock);

	tether->connected = connected && !tether->break_due;
	ARRAY_FOREACH(command, &tether->commands)
		(*command)->announced = false;
	pthread_cond_broadcast(&tether->changed);
}

static void lose(Tether *tether)
{
	HOLD(&tether->lock);

	tether->lost = true;
	pthread_cond_broadcast(&tether->changed);
}

static void hang_up(Line *line)
{
	close_fd(&line->fd);
	line->ready = false;
	set_connected(line->tether, false);
}

static bool take_break(Tether *tether)
{
	HOLD(&tether->lock);

	return TAKE(tether->break_due, false);
}

static void lay(Line *line)
{
	Tether *tether = line->tether;
	_cleanup_json_ Json *params = tether_params(tether);
	bool unsure;
	Error error;

	pthread_mutex_lock(&tether->lock);
	tether_put_inlets(tether, params);
	pthread_mutex_unlock(&tether->lock);
	_cleanup_(link_pending_freep) LinkPending *pending = tether_begin(
		tether, (LinkCall){ .method = METHOD_LINE, .params = params, .stream = LINK_PACKETS }, &error);
	if (!pending)
		return;
	_cleanup_close_ int fd = link_take_stream(pending);
	_cleanup_json_ Json *answer = tether_finish(tether, pending, &unsure, &error);
	if (answer) {
		line->fd = TAKE_FD(fd);
		set_connected(tether, true);
	} else if (!unsure && error.code == ERROR_NOT_FOUND) {
		lose(tether);
	}
}

/* Gives the next packet that the worker has to get, if there is one. */
static bool next_order(Line *line, Buffer *packet)
{
	HOLD(&line->tether->lock);

	tether_sweep(line->tether);
	ARRAY_FOREACH(item, &line->tether->commands) {
		Followed *command = *item;

		if (!command->abandoned && (command->announced || command->ended))
			continue;
		buffer_append_char(packet, TAKE(command->abandoned, false) ? LINE_ABANDON : LINE_FOLLOW);
		buffer_put_u32(packet, command->number);
		buffer_put_u64(packet, command->log.end.byte);
		return command->announced = true;
	}
	if (TAKE(line->ready, true))
		return false;
	buffer_append_char(packet, LINE_READY);
	buffer_put_u32(packet, line->tether->inherited);
	return true;
}

static void send_orders(Line *line)
{
	_cleanup_(buffer_clear) Buffer packet = { 0 };

	for (; line->fd >= 0 && next_order(line, &packet); buffer_truncate(&packet, 0))
		if (socket_send(line->fd, packet.data, packet.size, NULL) < 0)
			hang_up(line);
}

/* Only this thread frees a command that has not ended. */
static Followed *find_running(Tether *tether, uint32_t number)
{
	HOLD(&tether->lock);
	Followed *command = tether_find(tether, number);

	return command && !command->ended ? command : NULL;
}

static void take_output(Line *line, LineNews *news)
{
	Followed *command = find_running(line->tether, news->number);

	if (!command || news->position.byte < command->log.end.byte)
		return;
	if (news->position.byte > command->log.end.byte) {
		log_close(&command->log);
		command->log.end =
			(LogPosition){ news->position.byte, MAX(news->position.line, command->log.end.line) };
	}
	for (LogRecord record; log_next_record(&news->records, &record);)
		log_append(&command->log, record.is_error, record.data, record.size);
}

static void take_end(Line *line, LineNews *news)
{
	HOLD(&line->tether->lock);
	Followed *command = tether_find(line->tether, news->number);

	if (!command || command->ended)
		return;
	log_close(&command->log);
	command->ended = true;
	command->end = news->end;
	command->end.ended_ms = wall_ms();
	command->record = TAKE_POINTER(news->remarks);
	pthread_cond_broadcast(&line->tether->changed);
}

static void take_blocked(Line *line, LineNews *news)
{
	_cleanup_close_ int log = openat(line->tether->directory, GATEWAY_BLOCKED, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	news->blocked.time_ms = wall_ms() - news->blocked.time_ms;
	if (log >= 0 && blocked_write(log, &news->blocked) && line->events++ < EVENTS_MAX)
		blocked_note(line->tether->session, &news->blocked);
	line->tell_ms = line->tell_ms ?: monotonic_ms() + TELL_BLOCKED_MS;
}

static void hear(Line *line)
{
	_cleanup_(line_news_clear) LineNews news = { 0 };
	ssize_t size = recv(line->fd, line->packet, LINE_PACKET_MAX, MSG_DONTWAIT);

	if (size < 0 && (errno == EAGAIN || errno == ECONNRESET))
		return;
	if (size <= 0 || !line_news_read(line->packet, (size_t)size, &news)) {
		if (size > 0)
			supervisor_log("the node %s has sent a malformed packet", line->tether->node);
		hang_up(line);
	} else if (news.type == LINE_OUTPUT) {
		take_output(line, &news);
	} else if (news.type == LINE_ENDED) {
		take_end(line, &news);
	} else if (news.type == LINE_BLOCKED) {
		take_blocked(line, &news);
	} else if (news.type == LINE_KNOCK) {
		crossing_take_knock(line->tether, news.number, news.port);
	} else if (news.type == LINE_STOPPED) {
		lose(line->tether);
	}
}

static void tell_blocked(Line *line)
{
	Session *session = line->tether->session;

	if (!line->tell_ms || monotonic_ms() < line->tell_ms || pthread_mutex_trylock(&session->lock) != 0)
		return;
	line->tell_ms = 0;
	blocked_tell_running(session);
	pthread_mutex_unlock(&session->lock);
}

static void wait_and_serve(Line *line, int64_t timeout_ms)
{
	enum {
		STOP,
		WAKE,
		WORKER,
		LED
	};
	Tether *tether = line->tether;
	eventfd_t wakes;

	pthread_mutex_lock(&tether->lock);
	size_t count = tether->led.count;
	_cleanup_free_ struct pollfd *fds = xcalloc(LED + count, sizeof(struct pollfd));
	_cleanup_free_ uint16_t *ports = xcalloc(count + 1, sizeof(uint16_t));
	for (size_t i = 0; i < count; i++) {
		fds[LED + i] = (struct pollfd){ tether->led.items[i].fd, POLLIN, 0 };
		ports[i] = tether->led.items[i].port;
	}
	pthread_mutex_unlock(&tether->lock);
	fds[STOP] = (struct pollfd){ threads_stop_fd(), POLLIN, 0 };
	fds[WAKE] = (struct pollfd){ tether->wake, POLLIN, 0 };
	fds[WORKER] = (struct pollfd){ line->fd, POLLIN, 0 };
	poll(fds, LED + count, (int)timeout_ms);
	if (fds[WAKE].revents)
		eventfd_read(tether->wake, &wakes);
	if (fds[WORKER].revents)
		hear(line);
	for (size_t i = 0; i < count; i++)
		if (fds[LED + i].revents)
			crossing_lead(tether, fds[LED + i].fd, ports[i]);
}

static bool goes_on(Tether *tether, bool *has_news)
{
	HOLD(&tether->lock);

	*has_news = false;
	ARRAY_FOREACH(command, &tether->commands)
		*has_news |= (*command)->ended && !(*command)->reported;
	return !tether->lost && !tether->over && !threads_are_stopping();
}

static bool is_seen_closed(Session *session)
{
	if (pthread_mutex_trylock(&session->lock) != 0)
		return false;
	bool closed = session->closed;
	pthread_mutex_unlock(&session->lock);
	return closed;
}

/* Should we exit first, the next run stops this one. The twin of a closed session is stopped as it is let go. */
static void stop_later(Tether *tether)
{
	pthread_mutex_lock(&tether->lock);
	bool due = tether->stop_due;
	pthread_mutex_unlock(&tether->lock);
	while (due && poll(&(struct pollfd){ threads_stop_fd(), POLLIN, 0 }, 1, RETRY_MAX_MS) == 0)
		due = !is_seen_closed(tether->session) && !tether_stop(tether, false);
}

static void follow(void *argument)
{
	_cleanup_(tether_unrefp) Tether *tether = argument;
	_cleanup_free_ char *packet = xmalloc(LINE_PACKET_MAX);
	Line line = { .tether = tether, .fd = -1, .packet = packet };
	int64_t pause_ms = RETRY_MIN_MS;
	int64_t due_ms = 0;

	for (bool has_news; goes_on(tether, &has_news);) {
		if (has_news)
			commands_poll(tether->session);
		if (take_break(tether))
			hang_up(&line);
		if (line.fd < 0 && monotonic_ms() >= due_ms) {
			lay(&line);
			pause_ms = line.fd < 0 ? MIN(2 * pause_ms, RETRY_MAX_MS) : RETRY_MIN_MS;
			due_ms = monotonic_ms() + pause_ms;
		}
		send_orders(&line);
		wait_and_serve(&line, line.fd < 0    ? MAX(due_ms - monotonic_ms(), 0)
				      : line.tell_ms ? TELL_BLOCKED_MS
						     : -1);
		tell_blocked(&line);
	}
	hang_up(&line);
	stop_later(tether);
	/* This comes before the lock, whose holder may be waiting for a command. */
	if (threads_are_stopping() || commands_poll(tether->session))
		return;
	HOLD(&tether->session->lock);
	session_reap(tether->session);
}

int line_start(Tether *tether, Error *error)
{
	if (threads_start(follow, tether_ref(tether), error) == 0)
		return 0;
	tether_unref(tether);
	return -1;
}
