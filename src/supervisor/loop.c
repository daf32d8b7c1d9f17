#include "src/supervisor/loop.h"

#include <signal.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

#include "src/base/clock.h"
#include "src/base/path.h"
#include "src/base/text.h"
#include "src/supervisor/command.h"
#include "src/supervisor/dispatch.h"
#include "src/supervisor/inside.h"
#include "src/supervisor/tidy.h"

#define TICK_USEC UINT64_C(1000000)
#define CONNECTIONS_MAX 4096

static void arm_tick(Loop *loop)
{
	if (sd_event_source_get_enabled(loop->tick, NULL) > 0)
		return;
	sd_event_source_set_time_relative(loop->tick, TICK_USEC);
	sd_event_source_set_enabled(loop->tick, SD_EVENT_ONESHOT);
}

/* Half of the descriptors stay for the work itself. */
static size_t connections_max(void)
{
	struct rlimit limit;

	return getrlimit(RLIMIT_NOFILE, &limit) < 0 ? CONNECTIONS_MAX : MIN(limit.rlim_cur / 2, CONNECTIONS_MAX);
}

static void turn_away(int fd, size_t count)
{
	Error error;

	error_set(&error, ERROR_LIMIT, "the supervisor has %zu connections open, and takes no more", count);
	error_hint(&error, "try again when some of its clients have ended");
	connection_refuse(fd, &error);
	close(fd);
}

/* False if there is no client to accept, or no descriptor for it. */
static bool accept_client(Loop *loop)
{
	int fd = listener_accept(loop->listener);

	if (fd >= 0 && loop->connections.count >= loop->connections_max) {
		turn_away(fd, loop->connections.count);
	} else if (fd >= 0) {
		loop->busy_ms = monotonic_ms();
		connections_add(&loop->connections, loop->event, fd, NULL);
	} else if (errno != EAGAIN && errno != ECONNABORTED) {
		/* Clients wait in the queue until the next tick. */
		sd_event_source_set_enabled(loop->accepting, SD_EVENT_OFF);
		arm_tick(loop);
	}
	return fd >= 0;
}

static int on_client(_unused_ sd_event_source *source, _unused_ int fd, _unused_ uint32_t events, void *loop)
{
	accept_client(loop);
	return 0;
}

static int on_runtimes(_unused_ sd_event_source *source, _unused_ int fd, _unused_ uint32_t events, void *loop)
{
	commands_dispatch(((Loop *)loop)->supervisor);
	return 0;
}

static int on_deadline(_unused_ sd_event_source *source, _unused_ int fd, _unused_ uint32_t events, void *waiting)
{
	waiting_expire(waiting);
	return 0;
}

static void stop_accepting(Loop *loop)
{
	if (!loop->accepting)
		return;
	loop->accepting = sd_event_source_disable_unref(loop->accepting);
	listener_refuse(loop->listener, &loop->supervisor->instance);
}

/* Sessions together may have half of the connections, so that the user always gets one. */
static void take_visitors(Loop *loop)
{
	Session *session;

	for (int fd; (fd = inside_next(loop->supervisor, &session)) >= 0;) {
		if (loop->accepting && loop->connections.count < loop->connections_max / 2) {
			connections_add(&loop->connections, loop->event, fd, session);
			continue;
		}
		if (loop->accepting)
			turn_away(fd, loop->connections.count);
		else
			close(fd);
		inside_leave(session);
	}
}

static int on_wake(_unused_ sd_event_source *source, int fd, _unused_ uint32_t events, void *context)
{
	Loop *loop = context;
	eventfd_t count;

	(void)eventfd_read(fd, &count);
	if (loop->supervisor->stopping)
		stop_accepting(loop);
	if (loop->supervisor->finished)
		return sd_event_exit(loop->event, 0);
	if (loop->supervisor->ticking)
		arm_tick(loop);
	take_visitors(loop);
	connections_refresh(&loop->connections);
	return 0;
}

static int watch_listener(Loop *loop)
{
	return sd_event_add_io(loop->event, &loop->accepting, loop->listener->fd, EPOLLIN, on_client, loop);
}

/* A client that connected at the last moment must be served, since it cannot know whether its request was. */
static int exit_if_still_idle(Loop *loop)
{
	Error error;

	stop_accepting(loop);
	while (accept_client(loop))
		continue;
	if (loop->connections.count == 0)
		return sd_event_exit(loop->event, 0);
	if (listener_open(loop->listener, &loop->supervisor->instance, &error) < 0 || watch_listener(loop) < 0)
		return sd_event_exit(loop->event, -EIO);
	return 0;
}

static int on_tick(_unused_ sd_event_source *source, _unused_ uint64_t usec, void *context)
{
	Loop *loop = context;
	Supervisor *supervisor = loop->supervisor;
	bool was_working = !jobs_are_idle(supervisor->jobs);

	supervisor->ticking = false;
	if (loop->accepting)
		sd_event_source_set_enabled(loop->accepting, SD_EVENT_ON);
	bool needed = loop->connections.count > 0 || supervisor->live_sessions > 0 || supervisor->holds > 0;
	if (needed)
		loop->busy_ms = INT64_MAX;
	else
		loop->busy_ms = MIN(loop->busy_ms, monotonic_ms());
	bool tending = tidy_tick(supervisor);
	if (!needed && !was_working && !supervisor->stopping && monotonic_ms() - loop->busy_ms >= loop->idle_exit_ms)
		return exit_if_still_idle(loop);
	/* While it is needed and has nothing due, it sleeps; whatever changes that asks for a tick. */
	if (tending || !needed) {
		supervisor->ticking = true;
		arm_tick(loop);
	}
	return 0;
}

/* Sessions and their commands go on, for the next supervisor. */
static int on_signal(_unused_ sd_event_source *source, _unused_ const struct signalfd_siginfo *info, void *loop)
{
	return sd_event_exit(((Loop *)loop)->event, 0);
}

/*
 * With its state deleted, nobody can reach the supervisor or its sessions again. With its socket replaced by a service
 * manager's, the sessions are for the supervisor that the manager starts.
 */
static int on_state_changed(_unused_ sd_event_source *source, const struct inotify_event *event, void *context)
{
	static const char shutdown_line[] = "{\"jsonrpc\":\"2.0\",\"method\":\"shutdown\"}";
	Loop *loop = context;
	const Instance *instance = &loop->supervisor->instance;

	if (event->mask & IN_MOVE_SELF || (event->mask & IN_DELETE && text_equal(event->name, LOCK_FILE)))
		dispatch_line(loop->supervisor, NULL, shutdown_line, strlen(shutdown_line), -1);
	else if (event->mask & IN_CREATE && text_equal(event->name, path_name(instance->socket_path)) &&
		 listener_is_replaced(loop->listener, instance))
		return sd_event_exit(loop->event, 0);
	return 0;
}

int loop_prepare(Loop *loop, Supervisor *supervisor, Listener *listener, int64_t idle_exit_ms, Error *error)
{
	int result;

	*loop = (Loop){
		.supervisor = supervisor,
		.listener = listener,
		.idle_exit_ms = idle_exit_ms,
		.connections = { .supervisor = supervisor, .take_line = dispatch_line },
		.connections_max = connections_max(),
		.busy_ms = INT64_MAX,
	};
	if ((result = sd_event_new(&loop->event)) < 0 || (result = watch_listener(loop)) < 0 ||
	    (result = sd_event_add_io(loop->event, NULL, supervisor->wake, EPOLLIN, on_wake, loop)) < 0 ||
	    (result = sd_event_add_io(loop->event, NULL, supervisor->runtimes, EPOLLIN, on_runtimes, loop)) < 0 ||
	    (result = sd_event_add_io(loop->event, NULL, waiting_timer(supervisor->waiting), EPOLLIN, on_deadline,
				      supervisor->waiting)) < 0 ||
	    (result = sd_event_add_signal(loop->event, NULL, SIGTERM, on_signal, loop)) < 0 ||
	    (result = sd_event_add_signal(loop->event, NULL, SIGINT, on_signal, loop)) < 0 ||
	    (result = sd_event_add_time_relative(loop->event, &loop->tick, CLOCK_MONOTONIC, TICK_USEC, TICK_USEC / 10,
						 on_tick, loop)) < 0) {
		errno = -result;
		return error_errno(error, "cannot set up the event loop");
	}
	/* Without inotify the supervisor merely lives on until it is idle. */
	sd_event_add_inotify(loop->event, &loop->state_watch, supervisor->instance.state_directory,
			     IN_CREATE | IN_DELETE | IN_MOVE_SELF, on_state_changed, loop);
	return 0;
}

int loop_run(Loop *loop, Error *error)
{
	int result = sd_event_loop(loop->event);

	stop_accepting(loop);
	errno = -result;
	return result < 0 ? error_errno(error, "the event loop failed") : 0;
}

void loop_clear(Loop *loop)
{
	connections_clear(&loop->connections);
	sd_event_source_disable_unref(loop->accepting);
	sd_event_source_disable_unref(loop->tick);
	sd_event_source_disable_unref(loop->state_watch);
	sd_event_unref(loop->event);
}
