/* ephrun-httpd: the HTTP API and the console. The supervisor starts it and gives it its order (see protocol.h). */
#include <signal.h>
#include <sodium.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "netns/confine_caller.h"
#include "src/base/clock.h"
#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/socket.h"
#include "src/http/protocol.h"
#include "src/http/server/bearer.h"
#include "src/http/server/peer.h"
#include "src/http/server/server.h"

#define CONTROL STDIN_FILENO
/* For the answers of mutations that are under way, `shutdown` among them. */
#define PARTING_MS (2 * SECOND_MS)

Figures figures;

static Json *order;
static Instance instance;
static char *directory;
static sd_event *loop;
static size_t services_open;
static bool finished;

const Json *server_order(void)
{
	return order;
}

sd_event *server_loop(void)
{
	return loop;
}

const Instance *server_instance(void)
{
	return &instance;
}

const char *server_directory(void)
{
	return directory;
}

const char *server_url(void)
{
	return json_get_string(order, "url");
}

void server_log(const char *format, ...)
{
	char line[2 * KIB];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	fprintf(stderr, "%s: %s\n", HTTPD_PROGRAM, line);
}

const Service *server_service(size_t index)
{
	static const Service *const services[] = { &api_service,      &events_service,	&rest_service,
						   &openapi_service,  &metrics_service, &mcp_service,
						   &transfer_service, &reach_service,	&console_service };

	return index < ARRAY_SIZE(services) ? services[index] : NULL;
}

static int take_order(FdList *fds, Error *error)
{
	_cleanup_free_ char *packet = xmalloc(HTTPD_PACKET_MAX);
	ssize_t size = socket_receive(CONTROL, packet, HTTPD_PACKET_MAX, fds);

	if (size < 0)
		return error_errno(error, "cannot read the order");
	if (!(order = json_parse(packet, (size_t)size, error)))
		return -1;
	if (json_get_integer(order, "version") != HTTPD_VERSION || fds->count != 2) {
		error_set(error, ERROR_UNSUPPORTED, "%s is of another version than the supervisor", HTTPD_PROGRAM);
		return error_hint(error, "run 'ephrun shutdown --hand-over'");
	}
	instance = (Instance){
		.state_directory = xstrdup(json_get_string(order, "state_directory")),
		.settings_path = xstrdup(json_get_string(order, "settings_path")),
		.socket_path = xstrdup(json_get_string(order, "socket_path")),
	};
	directory = path_join(instance.state_directory, HTTP_DIRECTORY);
	return 0;
}

static int on_control(sd_event_source *source, _unused_ int fd, _unused_ uint32_t events, _unused_ void *context)
{
	finished = true;
	return sd_event_source_set_enabled(source, SD_EVENT_OFF);
}

static int on_signal(_unused_ sd_event_source *source, _unused_ const struct signalfd_siginfo *info,
		     _unused_ void *context)
{
	finished = true;
	return 0;
}

static int open_loop(Error *error)
{
	sigset_t blocked;
	int result;

	signal(SIGPIPE, SIG_IGN);
	sigemptyset(&blocked);
	sigaddset(&blocked, SIGTERM);
	sigprocmask(SIG_SETMASK, &blocked, NULL);
	if ((result = sd_event_new(&loop)) < 0 ||
	    (result = sd_event_add_io(loop, NULL, CONTROL, EPOLLIN, on_control, NULL)) < 0 ||
	    (result = sd_event_add_signal(loop, NULL, SIGTERM, on_signal, NULL)) < 0) {
		errno = -result;
		return error_errno(error, "cannot set up the event loop");
	}
	return 0;
}

static int give_up_privileges(_unused_ Error *error)
{
#ifdef __SANITIZE_ADDRESS__
	/* The search for leaks has to trace this process. */
	return 0;
#else
	return confine_listener(directory, error);
#endif
}

static int prepare(FdList *fds, Error *error)
{
	/* Ctrl-C in the terminal of a supervisor is for that to act on. */
	if (setsid() < 0 || chdir("/") < 0 || sodium_init() < 0)
		return error_errno(error, "cannot start");
	figures.started_seconds = wall_ms() / SECOND_MS;
	if (take_order(fds, error) < 0 || open_loop(error) < 0 || peers_open(fds->items[0], error) < 0 ||
	    give_up_privileges(error) < 0)
		return -1;
	bearers_open();
	SERVICES_FOREACH(service) {
		if (service->open && service->open(error) < 0)
			return error_context(error, "cannot serve %s", service->name);
		services_open++;
	}
	return 0;
}

static void answer_order(const Error *error)
{
	_cleanup_json_ Json *answer = json_new(JSON_OBJECT);
	_cleanup_(buffer_clear) Buffer packet = { 0 };

	if (error)
		json_set(answer, "error", json_from_error(error));
	json_write(&packet, answer);
	socket_send(CONTROL, packet.data, packet.size, NULL);
}

static void turn(int64_t at_most_ms)
{
	int64_t left_ms = peers_tend();
	int result = sd_event_run(loop, (uint64_t)MIN(left_ms, at_most_ms) * 1000);

	if (result < 0) {
		server_log("the event loop failed: %s", strerrordesc_np(-result));
		_exit(EXIT_FAILURE);
	}
}

static void serve(void)
{
	while (!finished)
		turn(DAY_MS);
	peers_stop_accepting();
	int64_t deadline_ms = monotonic_ms() + PARTING_MS;
	for (int64_t left_ms; asks_mutating() > 0 && (left_ms = deadline_ms - monotonic_ms()) > 0;)
		turn(left_ms);
}

static void clear(void)
{
	peers_close();
	while (services_open-- > 0)
		if (server_service(services_open)->close)
			server_service(services_open)->close();
	bearers_close();
	sd_event_unref(loop);
	instance_clear(&instance);
	free(directory);
	json_free(order);
}

int main(int argc, _unused_ char **argv)
{
	FdList fds = { 0 };
	struct stat status;
	Error error;

	if (argc != 1 || fstat(CONTROL, &status) < 0 || !S_ISSOCK(status.st_mode)) {
		fprintf(stderr, "%s is started by ephrund: run 'ephrun serve'\n", HTTPD_PROGRAM);
		return 2;
	}
	int result = prepare(&fds, &error);
	answer_order(result < 0 ? &error : NULL);
	if (result == 0)
		serve();
	clear();
	/* The port goes before the lock. */
	for (size_t i = 0; i < fds.count; i++)
		close_fd(&fds.items[i]);
	return result < 0;
}
