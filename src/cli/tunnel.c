#include "src/cli/tunnel.h"

#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/signalfd.h>

#include "src/base/clock.h"
#include "src/base/file.h"
#include "src/base/text.h"
#include "src/catalog/share_name.h"
#include "src/cli/standard.h"
#include "src/cli/tunnel_ssh.h"
#include "src/client/call.h"

#define PAUSE_MIN_MS 250
#define PAUSE_MAX_MS (30 * SECOND_MS)
/* A connection that has lasted this long was not one more failure. */
#define STEADY_MS (10 * SECOND_MS)
#define LOOK_EVERY_MS 500
#define PORT_NOTE_EVERY_MS MINUTE_MS

typedef struct Tunnel {
	Cli *cli;
	Json *settings; /* the answer of share.ls */
	char *name;
	SshPlan plan;
	const char *session; /* whose gateway holds the port; or NULL */
	int64_t expires_ms; /* or 0 */
	int signals;
	Ssh ssh;
	char *url; /* the one that was printed */
	int64_t next_port_note_ms;
	int status;
} Tunnel;

static void tunnel_clear(Tunnel *tunnel)
{
	ssh_clear(&tunnel->ssh);
	close_fd(&tunnel->signals);
	json_free(tunnel->settings);
	free(tunnel->name);
	free(tunnel->url);
}

/* Also with --json, whose one object has been printed by then. */
static _printf_(2, 3) void note(const Tunnel *tunnel, const char *format, ...)
{
	_cleanup_(page_clear) Page page = console_page(&tunnel->cli->console, STDERR_FILENO);
	char text[sizeof(Error)];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	page_line(&page, STYLE_PLAIN, "ephrun: %s", text);
	standard_write_all(STDERR_FILENO, page.text.data, page.text.size);
}

static Json *ask(const Tunnel *tunnel, OperationId operation, const Json *params, Error *error)
{
	_cleanup_(call_clear) Call call =
		CALL_INIT(.instance = &tunnel->cli->instance, .operation = catalog_get(operation), .params = params);

	call_begin(&call, -1);
	call_finish(&call);
	if (!call.result)
		json_to_error(call.failure, error);
	return TAKE_POINTER(call.result);
}

static int find_relay(Tunnel *tunnel, Error *error)
{
	const char *given = json_get_string(tunnel->cli->invocation.params, "relay");

	/* A supervisor that was built without HTTP does not know the call. */
	tunnel->settings = ask(tunnel, OPERATION_SHARE_LS, NULL, error);
	if (!tunnel->settings && error->code != ERROR_UNSUPPORTED)
		return -1;
	const Json *fault = json_at(json_get(tunnel->settings, "warnings"), 0);
	if (fault)
		return error_set(error, ERROR_SETTINGS, "%s", fault->string);
	tunnel->plan.relay = given ?: json_get_string(tunnel->settings, "relay");
	tunnel->plan.directory = json_get_string(tunnel->settings, "relay_directory") ?: RELAY_USUAL_DIRECTORY;
	if (tunnel->plan.relay)
		return ssh_check_plan(&tunnel->plan, error);
	error_set(error, ERROR_UNSUPPORTED, "no relay is set up");
	if (!tunnel->settings)
		return error_hint(error, "give --relay USER@HOST; built with --disable-http, ephrun ignores [share]");
	return error_hint(error,
			  "give --relay USER@HOST, or write 'relay = USER@HOST' under [share] in %s; sharing.md in "
			  "ephrun's manual says how to make one",
			  tunnel->cli->instance.settings_path);
}

static struct sockaddr_in loopback(uint16_t port)
{
	return (struct sockaddr_in){ AF_INET, htons(port), { htonl(INADDR_LOOPBACK) }, { 0 } };
}

/* A server that is too busy to accept is one too. */
static bool accepts(const void *address, socklen_t size)
{
	const struct sockaddr *any = address;
	_cleanup_close_ int fd = socket(any->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

	return fd >= 0 &&
	       setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){ 1, 0 }, sizeof(struct timeval)) == 0 &&
	       (connect(fd, any, size) == 0 || errno == EINPROGRESS);
}

static int check_listening(uint16_t port, Error *error)
{
	const struct sockaddr_in four = loopback(port);
	const struct sockaddr_in6 six = { .sin6_family = AF_INET6,
					  .sin6_port = htons(port),
					  .sin6_addr = IN6ADDR_LOOPBACK_INIT };

	if (accepts(&four, sizeof(four)) || accepts(&six, sizeof(six)))
		return 0;
	error_set(error, ERROR_NOT_FOUND, "nothing listens on port %u of localhost", port);
	return error_hint(error, "start the server first; for one in a session, add --session NAME");
}

/* Without connecting, which the session's server would see. */
static bool is_free(uint16_t port)
{
	const struct sockaddr_in address = loopback(port);
	_cleanup_close_ int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	return fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) == 0 &&
	       bind(fd, (const struct sockaddr *)&address, sizeof(address)) == 0;
}

static int find_port(Tunnel *tunnel, Error *error)
{
	const Json *given = tunnel->cli->invocation.params;
	const char *session = json_get_string(given, "session");
	_cleanup_json_ Json *params = json_new(JSON_OBJECT);

	tunnel->plan.port = (uint16_t)json_get_integer(given, "port");
	if (!session)
		return check_listening(tunnel->plan.port, error);
	json_set_string(params, "session", session);
	json_set_integer(params, "port", tunnel->plan.port);
	_cleanup_json_ Json *opened =
		cli_add_place(params, error) < 0 ? NULL : ask(tunnel, OPERATION_PORT, params, error);
	if (!opened)
		return -1;
	/* A session on the host's network has no gateway, and so lists no ports. */
	if (json_count(json_get(opened, "ports")) == 0)
		return check_listening(tunnel->plan.port, error);
	tunnel->plan.port = (uint16_t)json_get_integer(opened, "local_port");
	tunnel->session = session;
	return 0;
}

static int prepare(Tunnel *tunnel, Error *error)
{
	const Json *params = tunnel->cli->invocation.params;
	sigset_t ending;

	if (tunnel->cli->instance.inside) {
		error_set(error, ERROR_FORBIDDEN, "http cannot be used inside a session");
		return error_hint(error, "ask the user to share the port from outside");
	}
	tunnel->plan.name = tunnel->name = share_name_choose(json_get_string(params, "name"), error);
	if (!tunnel->name || find_relay(tunnel, error) < 0 || find_port(tunnel, error) < 0)
		return -1;
	sigemptyset(&ending);
	sigaddset(&ending, SIGINT);
	sigaddset(&ending, SIGTERM);
	if (sigprocmask(SIG_BLOCK, &ending, NULL) < 0 || (tunnel->signals = signalfd(-1, &ending, SFD_CLOEXEC)) < 0)
		return error_errno(error, "cannot watch for signals");
	return 0;
}

static void announce(Tunnel *tunnel)
{
	const Json *params = tunnel->cli->invocation.params;
	_cleanup_json_ Json *result = json_new(JSON_OBJECT);
	_cleanup_(strlist_clear) StringList warnings = { 0 };
	bool guessable = json_get_string(params, "name");
	bool encrypted = text_after(tunnel->ssh.url, "https://");
	int port = (int)json_get_integer(params, "port");

	tunnel->url = xstrdup(tunnel->ssh.url);
	strlist_take(&warnings,
		     xasprintf("this URL is public: whoever %s it reaches port %d of %s, with no login",
			       guessable ? "has or guesses" : "has", port, tunnel->session ?: "this machine"));
	if (!encrypted)
		strlist_add(&warnings, "it is not encrypted: anyone on the way can read it and all that it carries");
	json_set_string(result, "url", tunnel->url);
	json_set_integer(result, "port", port);
	json_set_boolean(result, "public", true);
	json_set_boolean(result, "guessable", guessable);
	json_set_boolean(result, "encrypted", encrypted);
	if (json_get_integer(params, "ttl_ms") > 0) {
		tunnel->expires_ms = wall_ms() + json_get_integer(params, "ttl_ms");
		json_set_integer(result, "expires_ms", tunnel->expires_ms);
	}
	json_set(result, "warnings", json_new_strings(&warnings));
	tunnel->status = cli_print_result(tunnel->cli, result);
}

/* Waits for ssh to say something, but not for long. False if it is time to end. */
static bool wait_a_moment(Tunnel *tunnel, int64_t most_ms)
{
	struct pollfd watched[] = {
		{ tunnel->signals, POLLIN, 0 },
		{ tunnel->ssh.output, POLLIN, 0 },
		{ tunnel->ssh.complaints, POLLIN, 0 },
	};

	if (tunnel->expires_ms)
		most_ms = MIN(most_ms, tunnel->expires_ms - wall_ms());
	poll(watched, ARRAY_SIZE(watched), (int)MAX(MIN(most_ms, LOOK_EVERY_MS), 0));
	if (watched[0].revents || tunnel->status != EXIT_SUCCESS)
		return false;
	if (tunnel->expires_ms && wall_ms() >= tunnel->expires_ms) {
		note(tunnel, "the URL has expired");
		return false;
	}
	/* Another program could get that port next. */
	if (tunnel->session && is_free(tunnel->plan.port)) {
		note(tunnel, "%s has stopped, and its URL has ended", tunnel->session);
		return false;
	}
	return true;
}

/* True when ssh has ended by itself. */
static bool follow(Tunnel *tunnel)
{
	Ssh *ssh = &tunnel->ssh;
	bool up = false;

	while (wait_a_moment(tunnel, LOOK_EVERY_MS)) {
		if (!ssh_hear(ssh))
			return true;
		if (ssh->url && !TAKE(up, true)) {
			if (tunnel->url)
				note(tunnel, "connected again: %s", ssh->url);
			else
				announce(tunnel);
		}
		if (TAKE(ssh->port_closed, false) && monotonic_ms() >= tunnel->next_port_note_ms) {
			note(tunnel, "a visitor came, but nothing listens on port %u of localhost", tunnel->plan.port);
			tunnel->next_port_note_ms = monotonic_ms() + PORT_NOTE_EVERY_MS;
		}
	}
	return false;
}

static bool pause_for(Tunnel *tunnel, int64_t pause_ms)
{
	for (int64_t end_ms = monotonic_ms() + pause_ms; monotonic_ms() < end_ms;)
		if (!wait_a_moment(tunnel, end_ms - monotonic_ms()))
			return false;
	return true;
}

/* Only the first connection's failure is final: later, the relay may be restarting, or still hold our name. */
static int keep_up(Tunnel *tunnel, Error *error)
{
	for (int64_t pause_ms = PAUSE_MIN_MS;; pause_ms = MIN(2 * pause_ms, PAUSE_MAX_MS)) {
		int64_t started_ms = monotonic_ms();

		if (ssh_start(&tunnel->ssh, &tunnel->plan, error) == 0) {
			if (!follow(tunnel))
				return 0;
			ssh_explain(&tunnel->ssh, &tunnel->plan, error);
		}
		if (tunnel->ssh.url && monotonic_ms() - started_ms >= STEADY_MS)
			pause_ms = PAUSE_MIN_MS;
		ssh_clear(&tunnel->ssh);
		/* Ctrl-C reaches ssh too, and perhaps first. */
		if (!wait_a_moment(tunnel, 0))
			return 0;
		if (!tunnel->url)
			return -1;
		note(tunnel, "%s; trying again", error->message);
		if (!pause_for(tunnel, pause_ms))
			return 0;
	}
}

int tunnel_perform(Cli *cli)
{
	_cleanup_(tunnel_clear) Tunnel tunnel = { .cli = cli, .signals = -1, .ssh = SSH_NONE };
	Error error;

	if (prepare(&tunnel, &error) < 0 || keep_up(&tunnel, &error) < 0)
		return cli_print_error(cli, &error);
	if (tunnel.url)
		return tunnel.status;
	error_set(&error, ERROR_CANCELLED, "it was ended before the relay had answered");
	return cli_print_error(cli, &error);
}
