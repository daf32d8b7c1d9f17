/*
 * A session's pass: a socket that listens in its network, and an order with the broker. It lasts as long as the
 * session's runtime. The supervisor holds the socket too, so that connections wait while a broker is being replaced.
 */
#include <arpa/inet.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>

#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/text.h"
#include "src/mission/broker/forge.h"
#include "src/mission/broker/forge_name.h"
#include "src/mission/broker/order.h"
#include "src/mission/broker/process.h"
#include "src/mission/broker/protocol.h"
#include "src/supervisor/command.h"
#include "src/supervisor/ports/proxy.h"

/* Some agents take plain HTTP only at this address. No program of an ordinary user's expects to get such a port. */
#define PASS_ADDRESS "127.0.0.1"
#define PASS_PORT 977
/* In the session's directory: the sealed ticket, for the next supervisor. */
#define TICKET_FILE RUNTIME_FOREIGN_PREFIX "pass"
/* After so many deaths, each soon after the last, the next broker waits for the next command. */
#define DEATHS_MAX 5
#define SOON_MS MINUTE_MS

struct Lease {
	Json *ticket;
	Json *order; /* as the broker has it; or NULL */
	int listener;
	int watch; /* ends when the broker does */
	int deaths;
	int64_t died_ms;
};

void pass_clear(Pass *pass)
{
	free(pass->url);
	free(pass->token);
	free(pass->briefing);
}

static char *ticket_path(const Session *session)
{
	_cleanup_free_ char *directory = launch_directory(session->sandbox, session->id);

	return path_join(directory, TICKET_FILE);
}

static void stop_watching(Session *session)
{
	if (session->lease->watch >= 0)
		commands_unwatch_fd(session, session->lease->watch);
	close_fd(&session->lease->watch);
}

/* Takes over @ticket. */
static void begin_lease(Session *session, Json *ticket)
{
	session->lease = xmalloc(sizeof(Lease));
	*session->lease = (Lease){ .ticket = ticket, .listener = -1, .watch = -1 };
}

static int ask_about(const Session *session, BrokerCall *call, Error *error)
{
	broker_call_set(call, "token", json_new_string(json_get_string(session->lease->ticket, "token")));
	return broker_call(session->sandbox->supervisor, call, error);
}

/* A broker may have it from the last supervisor. In the host's network, the kernel chooses the port at first. */
static int open_listener(Session *session, Error *error)
{
	_cleanup_(broker_call_clear) BrokerCall call = { "find", .connection = -1 };
	Lease *lease = session->lease;
	int64_t port = json_get_integer(lease->ticket, "port");
	DoorSocket wanted = { .domain = AF_INET, .type = SOCK_STREAM };
	socklen_t size = sizeof(wanted.address);

	/* That of a session on a node was in a network which ended with that supervisor. */
	if (port && !session->terms.node && ask_about(session, &call, error) == 0 && call.received.count == 1) {
		lease->listener = call.received.items[--call.received.count];
	} else {
		wanted.address.in = (struct sockaddr_in){
			.sin_family = AF_INET,
			.sin_port = htons(session->terms.network == NETWORK_HOST ? (uint16_t)port : PASS_PORT),
			.sin_addr.s_addr = inet_addr(PASS_ADDRESS),
		};
		lease->listener = runtime_open_socket(session->runtime, &wanted, error);
	}
	if (lease->listener < 0)
		return error_context(error, "cannot open the gateway's port in %s", session->name);
	if (getsockname(lease->listener, &wanted.address.any, &size) < 0)
		return error_errno(error, "cannot tell the gateway's port in %s", session->name);
	session->broker_port = ntohs(wanted.address.in.sin_port);
	json_set_integer(lease->ticket, "port", session->broker_port);
	return 0;
}

static int store_ticket(const Session *session, const char *sealed, Error *error)
{
	_cleanup_free_ char *path = ticket_path(session);
	_cleanup_free_ char *draft = xasprintf("%s.new", path);

	if (write_file(AT_FDCWD, draft, sealed, strlen(sealed), 0600) < 0 || rename(draft, path) < 0)
		return error_errno(error, "cannot write %s", path);
	return 0;
}

static int send_order(Session *session, Error *error)
{
	Lease *lease = session->lease;
	_cleanup_(broker_call_clear) BrokerCall call = {
		"admit",
		.lent = { { lease->listener, runtime_pidfd(session->runtime) }, 2 },
		.starts = true,
		.connection = -1,
	};

	broker_call_set(&call, "order", json_copy(lease->order));
	if (broker_call(session->sandbox->supervisor, &call, error) < 0)
		return session->sandbox->supervisor->stopping ? 0 : -1;
	stop_watching(session);
	lease->watch = TAKE_FD(call.connection);
	commands_watch_fd(session, lease->watch);
	return 0;
}

/* Takes over @order. */
static int issue(Session *session, Json *order, Error *error)
{
	Lease *lease = session->lease;
	_cleanup_json_ Json *next = order;

	if (lease->listener < 0 && open_listener(session, error) < 0)
		return -1;
	_cleanup_free_ char *sealed = ticket_seal(session->sandbox->supervisor, lease->ticket, error);
	if (!sealed || store_ticket(session, sealed, error) < 0)
		return -1;
	json_set_string(next, "charter", sealed);
	json_free(lease->order);
	lease->order = TAKE_POINTER(next);
	return send_order(session, error);
}

static int reissue(Session *session, const Terms *terms, Error *error)
{
	const Lease *lease = session->lease;
	Json *order = order_draw_up(session->sandbox->supervisor, lease->ticket, &terms->secrets, lease->order, error);

	return order ? issue(session, order, error) : -1;
}

static void set_upstream(Json *ticket, const Request *request)
{
	_cleanup_(strlist_clear) StringList upstream = { 0 };

	proxy_choose_upstream(request, &upstream);
	json_set(ticket, "upstream", json_new_strings(&upstream));
}

static int grant(const Request *request, Session *session, const Charter *charter, Error *error)
{
	if (session->lease) {
		session->lease->deaths = 0;
		set_upstream(session->lease->ticket, request);
		return broker_renew(session, charter, error);
	}
	_cleanup_json_ Json *ticket = json_new(JSON_OBJECT);
	_cleanup_free_ char *token = xasprintf("ephrun-%s%s", random_hex(20).text, random_hex(20).text);
	json_set_string(ticket, "token", token);
	set_upstream(ticket, request);
	ticket_set_charter(ticket, charter);
	_cleanup_json_ Json *order = order_draw_up(request->supervisor, ticket, &session->terms.secrets, NULL, error);
	if (!order || !order_gives_anything(order))
		return order ? 0 : -1;
	begin_lease(session, TAKE_POINTER(ticket));
	return issue(session, TAKE_POINTER(order), error);
}

static void fill_pass(const Lease *lease, Pass *pass)
{
	pass->url = xasprintf("http://%s:%" PRId64, PASS_ADDRESS, json_get_integer(lease->ticket, "port"));
	pass->token = xstrdup(json_get_string(lease->ticket, "token"));
}

int broker_admit(Request *request, Session *session, const Charter *charter, Pass *pass, Error *error)
{
	if (grant(request, session, charter, error) < 0)
		return -1;
	if (!session->lease)
		return 0;
	fill_pass(session->lease, pass);
	const Json *forge = json_get(session->lease->order, "forge");
	pass->briefing = forge ? forge_brief(forge) : NULL;
	return 0;
}

int broker_renew(Session *session, const Charter *charter, Error *error)
{
	if (!session->lease)
		return 0;
	ticket_set_charter(session->lease->ticket, charter);
	return reissue(session, &session->terms, error);
}

int64_t broker_silence_ms(Session *session)
{
	_cleanup_(broker_call_clear) BrokerCall call = { "find", .connection = -1 };
	Error ignored;

	if (!session->lease || ask_about(session, &call, &ignored) < 0 || !json_get(call.answer, "silence_ms"))
		return 365 * DAY_MS;
	return json_get_integer(call.answer, "silence_ms");
}

static bool may_need_pass(const Terms *terms)
{
	return terms->repositories.count > 0;
}

static int resolve(_unused_ Request *request, Terms *terms, Error *error)
{
	_cleanup_(strlist_clear) StringList names = { 0 };

	return repositories_spell(&terms->repositories, &names, error);
}

static int attach(Session *session, bool found, Error *error)
{
	_cleanup_(buffer_clear) Buffer sealed = { 0 };

	if (!session->terms.mission && !may_need_pass(&session->terms))
		return 0;
	_cleanup_free_ char *path = ticket_path(session);
	if (!found) {
		unlink(path);
		return 0;
	}
	if (read_file(AT_FDCWD, path, BROKER_PACKET_MAX, &sealed) < 0)
		return errno == ENOENT ? 0 : error_errno(error, "cannot read %s", path);
	Json *ticket = ticket_unseal(session->sandbox->supervisor, buffer_text(&sealed), error);
	if (!ticket)
		return -1;
	begin_lease(session, ticket);
	return reissue(session, &session->terms, error);
}

static bool is_readable(int fd)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, 0) > 0;
}

void broker_dismiss(Session *session)
{
	Error error;

	if (!session->lease || session->sandbox->supervisor->stopping)
		return;
	if (broker_renew(session, &(Charter){ 0 }, &error) == 0)
		return;
	supervisor_log("cannot take back the pass of %s, so it is stopped: %s", session->name, error.message);
	session_stop(session);
}

/* The broker sees for itself that init has ended. */
static void detach(Session *session, bool ends)
{
	Lease *lease = session->lease;

	if (!lease)
		return;
	if (ends) {
		_cleanup_free_ char *path = ticket_path(session);

		unlink(path);
	}
	stop_watching(session);
	close_fd(&lease->listener);
	json_free(lease->ticket);
	json_free(lease->order);
	free(TAKE_POINTER(session->lease));
	session->broker_port = 0;
}

/* What is taken away is gone at once; a first pass waits for the next command. */
static int amend(Session *session, const Terms *next, Error *error)
{
	if (!session->lease || (strlist_equal(&next->repositories, &session->terms.repositories) &&
				strlist_equal(&next->secrets, &session->terms.secrets)))
		return 0;
	if (!session->terms.mission)
		json_set(session->lease->ticket, "repositories", json_new_strings(&next->repositories));
	return reissue(session, next, error);
}

/* A mission's session has what its charter gives, and nothing by its terms alone. */
static int admit(Request *request, Session *session, StringList *variables, Error *error)
{
	_cleanup_(pass_clear) Pass pass = { 0 };
	const Charter borrowed = { .repositories = session->terms.repositories };

	if (!session->terms.mission && may_need_pass(&session->terms) && grant(request, session, &borrowed, error) < 0)
		return -1;
	const Json *forge = session->lease ? json_get(session->lease->order, "forge") : NULL;
	if (!session->terms.mission && !session_is_hidden(session))
		forge_warn(request, forge);
	if (!forge)
		return 0;
	fill_pass(session->lease, &pass);
	return forge_add_variables(forge, &pass, variables, error);
}

static void wake(Session *session)
{
	Lease *lease = session->lease;
	Error error;

	if (!lease || lease->watch < 0)
		return;
	if (!is_readable(lease->watch)) {
		commands_watch_fd(session, lease->watch);
		return;
	}
	stop_watching(session);
	lease->deaths = monotonic_ms() - lease->died_ms < SOON_MS ? lease->deaths + 1 : 1;
	lease->died_ms = monotonic_ms();
	if (lease->deaths > DEATHS_MAX)
		error_format(&error, ERROR_FAILED, "it dies again and again");
	else if (send_order(session, &error) == 0)
		return;
	supervisor_log("cannot replace %s for %s: %s", BROKER_PROGRAM, session->name, error.message);
	/* So that its requests fail, rather than wait. */
	close_fd(&lease->listener);
}

const Facility broker_facility = {
	.resolve = resolve,
	.attach = attach,
	.detach = detach,
	.amend = amend,
	.admit = admit,
	.wake = wake,
};
