/*
 * ephrun-broker: adds keys to the requests of sessions, outside of them. The supervisor starts it and gives it its
 * orders (see protocol.h). It lives for as long as it has a session or a deferred request, with or without a
 * supervisor.
 */
#include <poll.h>
#include <signal.h>
#include <sodium.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/signalfd.h>

#include "netns/confine_caller.h"
#include "src/base/path.h"
#include "src/base/text.h"
#include "src/mission/broker/packet.h"
#include "src/mission/broker/protocol.h"
#include "src/mission/broker/server/cashier.h"
#include "src/mission/broker/server/loop.h"
#include "src/mission/broker/server/queue.h"
#include "src/mission/broker/server/unheard.h"

#define LISTENER STDIN_FILENO
#define LINGER_MS (2 * SECOND_MS)

typedef struct Control {
	const Json *call;
	FdList *given;
	Json *answer;
	FdList lent;
} Control;

static bool finished;
static int64_t needed_ms;

static int admit(Control *control, Error *error)
{
	const Json *order = json_get(control->call, "order");

	if (client_admit(order, control->given, error) < 0)
		return -1;
	cashier_review();
	return queue_load(client_find("token", json_get_string(order, "token")), error);
}

static int run_errand(Control *control, Error *error)
{
	if (client_find("mission", json_get_string(json_get(control->call, "order"), "mission")))
		return 0;
	return admit(control, error);
}

static int find(Control *control, _unused_ Error *error)
{
	const Client *client = client_find("token", json_get_string(control->call, "token"));
	bool busy = false;

	if (!client || !client->daemon)
		return 0;
	control->lent = (FdList){ { client->listener }, 1 };
	ARRAY_FOREACH(exchange, &client->exchanges)
		busy |= (*exchange)->served;
	if (busy || client->last_request_ms)
		json_set_integer(control->answer, "silence_ms", busy ? 0 : monotonic_ms() - client->last_request_ms);
	return 0;
}

static int revoke_requests(Control *control, Error *error)
{
	return queue_revoke(json_get_string(control->call, "mission"), error);
}

static int tell_status(Control *control, _unused_ Error *error)
{
	json_set_integer(control->answer, "pid", getpid());
	json_set(control->answer, "health", health_describe());
	return 0;
}

static int finish(_unused_ Control *control, _unused_ Error *error)
{
	finished = true;
	return 0;
}

static int dispatch(Control *control, Error *error)
{
	static const struct {
		const char *name;
		int (*handler)(Control *control, Error *error);
	} calls[] = {
		{ "admit", admit },	   { "errand", run_errand }, { "find", find }, { "revoke", revoke_requests },
		{ "status", tell_status }, { "exit", finish },
	};
	const char *name = json_get_string(control->call, "call");
	bool understood = json_get_integer(control->call, "version") == BROKER_VERSION || text_equal(name, "exit");

	for (size_t i = 0; understood && i < ARRAY_SIZE(calls); i++)
		if (text_equal(calls[i].name, name))
			return calls[i].handler(control, error);
	error_set(error, ERROR_UNSUPPORTED, "the %s that is running is of another version", BROKER_PROGRAM);
	return error_hint(error, "run 'ephrun shutdown'");
}

/* The connection is left open for the supervisor to close. */
static void hear_supervisor(_unused_ void *context, int fd, _unused_ uint32_t events)
{
	_cleanup_(fdlist_close) FdList given = { 0 };
	_cleanup_json_ Json *answer = json_new(JSON_OBJECT);
	Error error;

	if (!is_ready(fd, POLLIN))
		return;
	_cleanup_json_ Json *call = packet_receive(fd, &given, &error);
	Control control = { .call = call, .given = &given, .answer = answer };
	if (call && dispatch(&control, &error) < 0)
		json_set(answer, "error", json_from_error(&error));
	if (!call || packet_send(fd, answer, &control.lent, &error) < 0) {
		loop_unwatch(fd);
		close(fd);
	}
}

static void accept_supervisor(_unused_ void *context, int listener, _unused_ uint32_t events)
{
	int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);

	if (fd >= 0)
		loop_watch(fd, EPOLLIN, hear_supervisor, NULL);
}

static void hear_signal(_unused_ void *context, _unused_ int fd, _unused_ uint32_t events)
{
	finished = true;
}

static int64_t exit_when_idle(void)
{
	static bool was_needed = true;
	int64_t now_ms = monotonic_ms();

	if (TAKE(was_needed, client_count() > 0))
		needed_ms = now_ms;
	if (was_needed)
		return NEVER;
	finished |= now_ms >= needed_ms + LINGER_MS;
	return needed_ms + LINGER_MS;
}

static int watch_signals(Error *error)
{
	sigset_t set;

	signal(SIGPIPE, SIG_IGN);
	sigemptyset(&set);
	sigaddset(&set, SIGTERM);
	int fd = sigprocmask(SIG_SETMASK, &set, NULL) < 0 ? -1 : signalfd(-1, &set, SFD_CLOEXEC);
	if (fd < 0)
		return error_errno(error, "cannot watch signals");
	loop_watch(fd, EPOLLIN, hear_signal, NULL);
	return 0;
}

/* The lock is held until we exit: the last broker may still be writing its charges. */
static int open_books(const char *directory, Error *error)
{
	_cleanup_free_ char *path = path_join(directory, "lock");
	int lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	if (lock < 0 || flock(lock, LOCK_EX) < 0)
		return error_errno(error, "cannot lock %s", path);
	books = books_open(directory, error);
	if (!books || books_charge_notes(books, error) < 0)
		return -1;
	return books_drop_waiting(books, NULL, error);
}

static int prepare(const char *directory, Error *error)
{
	umask(077);
	if (setsid() < 0 || chdir("/") < 0 || sodium_init() < 0)
		return error_errno(error, "cannot start");
	if (loop_open(error) < 0 || watch_signals(error) < 0 || open_books(directory, error) < 0 ||
	    relays_open(error) < 0)
		return -1;
	loop_watch(LISTENER, EPOLLIN, accept_supervisor, NULL);
	return confine_caller(directory, error);
}

int main(int argc, char **argv)
{
	static LoopTask *const tasks[] = { queue_tend,	 unheard_tend,	 relays_tend, clients_tend,
					   cashier_tend, exit_when_idle, NULL };
	Error error;

	if (argc != 2 || isatty(LISTENER)) {
		fprintf(stderr, "%s is started by ephrund\n", BROKER_PROGRAM);
		return 2;
	}
	/* So that it is nobody's child. */
	pid_t child = fork();
	if (child != 0)
		_exit(child < 0 ? EXIT_FAILURE : EXIT_SUCCESS);
	if (prepare(argv[1], &error) < 0) {
		broker_log("%s", error.message);
		_exit(EXIT_FAILURE);
	}
	while (!finished)
		loop_turn(tasks);
	close(LISTENER);
	clients_end();
	unheard_tend();
	queue_close();
	cashier_close();
	_exit(EXIT_SUCCESS);
}
