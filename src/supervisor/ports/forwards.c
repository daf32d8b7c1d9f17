#include "src/supervisor/ports/forwards.h"

#include <linux/netlink.h>

#include "netns/gateway/redirect.h"
#include "netns/listening.h"
#include "netns/rules.h"
#include "src/base/file.h"
#include "src/base/text.h"
#include "src/supervisor/exec/elsewhere.h"
#include "src/supervisor/network/gateway.h"

#define FORWARDS_MAX 64

const char forwards_schema[] = "CREATE TABLE forwards (workspace INTEGER NOT NULL REFERENCES workspaces ON DELETE "
			       "CASCADE, port INTEGER NOT NULL, "
			       "local_port INTEGER NOT NULL, chosen INTEGER NOT NULL, any_user INTEGER NOT NULL, "
			       "PRIMARY KEY (workspace, port));";

typedef struct ForwardList {
	PortForward items[FORWARDS_MAX];
	size_t count;
} ForwardList;

static int load(const Session *session, ForwardList *list, Error *error)
{
	_cleanup_query_ Query query =
		db_query(session->sandbox->stack->db,
			 "SELECT port, local_port, chosen, any_user FROM forwards WHERE workspace = ?",
			 DB_VALUES(DB_INT(session->id)));

	for (list->count = 0; list->count < FORWARDS_MAX && query_next(&query); list->count++)
		list->items[list->count] =
			(PortForward){ (uint16_t)query_int(&query, 0), (uint16_t)query_int(&query, 1),
				       query_int(&query, 2), query_int(&query, 3) };
	return query_check(&query, error);
}

static int save(const Session *session, const PortForward *forward, Error *error)
{
	sandbox_want_tidy(session->sandbox, TIDY_FLUSH);
	return db_run(session->sandbox->stack->db, "INSERT OR REPLACE INTO forwards VALUES (?, ?, ?, ?, ?)",
		      DB_VALUES(DB_INT(session->id), DB_INT(forward->port), DB_INT(forward->local_port),
				DB_INT(forward->chosen), DB_INT(forward->any_user)),
		      error);
}

static const PortForward *find(const ForwardList *list, uint16_t port)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->items[i].port == port)
			return &list->items[i];
	return NULL;
}

/* Where no gateway runs, nothing is open: these calls start none. */
static int call_if_running(const Session *session, GatewayCall *call)
{
	_cleanup_free_ char *directory = launch_directory(session->sandbox, session->id);
	Error ignored;

	return gateway_call(directory, call, &ignored);
}

static void ask_to_close(const Session *session, uint16_t port)
{
	_cleanup_(gateway_call_clear) GatewayCall call = { .request = GATEWAY_CLOSE_PORT };

	buffer_put_u32(&call.arguments, port);
	call_if_running(session, &call);
}

static int ask_to_open(Session *session, PortForward *forward, Error *error)
{
	_cleanup_(gateway_call_clear) GatewayCall call = { .request = GATEWAY_OPEN_PORT };

	buffer_put_u32(&call.arguments, forward->port);
	buffer_put_u32(&call.arguments, forward->local_port);
	buffer_put_u32(&call.arguments, forward->any_user);
	if ((session->terms.node && elsewhere->lead_port(session, forward->port, error) < 0) ||
	    network_call(session, &call, error) < 0)
		return -1;
	session->has_forwards = true;
	Reader answer = gateway_call_reader(&call);
	forward->local_port = (uint16_t)reader_u32(&answer);
	return 0;
}

static int open_and_save(Session *session, PortForward *forward, Error *error)
{
	int result = ask_to_open(session, forward, error);

	if (result < 0 && error->errnum == EADDRINUSE && !forward->chosen) {
		forward->local_port = 0;
		result = ask_to_open(session, forward, error);
	}
	if (result < 0 && (error->errnum == EADDRINUSE || error->errnum == EACCES))
		return error_hint(error, "choose another with --local; one below 1024 takes privileges");
	if (result < 0)
		return -1;
	if (save(session, forward, error) == 0)
		return 0;
	ask_to_close(session, forward->port);
	return -1;
}

int forwards_open(Session *session, PortForward *forward, Error *error)
{
	ForwardList list;

	if (load(session, &list, error) < 0)
		return -1;
	const PortForward *former = find(&list, forward->port);
	if (!former && list.count == FORWARDS_MAX) {
		error_format(error, ERROR_LIMIT, "a session has at most %d URLs", FORWARDS_MAX);
		return error_hint(error, "close some with 'ephrun port %s PORT --close'", session->name);
	}
	if (former && !forward->chosen) {
		forward->local_port = former->local_port;
		forward->chosen = former->chosen;
	}
	forward->any_user |= former && former->any_user;
	return open_and_save(session, forward, error);
}

int forwards_close(Session *session, uint16_t port, Error *error)
{
	ForwardList list;

	if (load(session, &list, error) < 0)
		return -1;
	if (port && !find(&list, port)) {
		error_format(error, ERROR_NOT_FOUND, "port %u of %s has no URL to close", port, session->name);
		return error_hint(error, "'ephrun port %s' lists them", session->name);
	}
	for (size_t i = 0; i < list.count; i++)
		if (!port || list.items[i].port == port)
			ask_to_close(session, list.items[i].port);
	sandbox_want_tidy(session->sandbox, TIDY_FLUSH);
	return db_run(session->sandbox->stack->db, "DELETE FROM forwards WHERE workspace = ? AND ? IN (0, port)",
		      DB_VALUES(DB_INT(session->id), DB_INT(port)), error);
}

void forwards_restore(Session *session)
{
	ForwardList list;
	Error error;

	if (load(session, &list, &error) < 0)
		supervisor_log("cannot read the ports of %s: %s", session->name, error.message);
	for (size_t i = 0; i < list.count; i++)
		if (open_and_save(session, &list.items[i], &error) < 0)
			supervisor_log("cannot open port %u of %s again: %s", list.items[i].port, session->name,
				       error.message);
}

int forwards_bring_host_ports(Session *session, const Terms *terms, Error *error)
{
	_cleanup_(gateway_call_clear) GatewayCall call = { .request = GATEWAY_ADD_HOST_PORTS };
	uint16_t port;

	if (terms->host_ports.count == 0 || terms->network == NETWORK_HOST)
		return 0;
	ARRAY_FOREACH(text, &terms->host_ports)
		if (port_parse(*text, &port))
			buffer_put_u32(&call.arguments, port);
	if (network_call(session, &call, error) == 0)
		return 0;
	return error->errnum == EADDRINUSE ? error_hint(error, "end the session's own server on that port first") : -1;
}

void forwards_resume(Session *session)
{
	Error error;

	forwards_restore(session);
	if (forwards_bring_host_ports(session, &session->terms, &error) < 0)
		supervisor_log("%s: %s", session->name, error.message);
}

char *forwards_plain_url(const Session *session, uint16_t local_port)
{
	/* A server on the host's network may have either address, where the gateway has both. */
	return xasprintf("http://%s:%u", session->terms.network == NETWORK_HOST ? "localhost" : "127.0.0.1",
			 local_port);
}

char *forwards_url(const Session *session, uint16_t local_port)
{
	_cleanup_free_ char *text = xasprintf("%s.localhost", session->name);
	HostName name;

	if (strchr(text, '_') || strstr(text, "-.") || strstr(text, ".-") || !host_name_parse(text, &name))
		return forwards_plain_url(session, local_port);
	return xasprintf("http://%s:%u", name.text, local_port);
}

static Json *item_for(Json *ports, uint32_t port)
{
	for (size_t i = 0; i < json_count(ports); i++)
		if (json_get_integer(json_at(ports, i), "port") == port)
			return json_at(ports, i);
	Json *item = json_append(ports, json_new(JSON_OBJECT));

	json_set_integer(item, "port", port);
	json_set(item, "addresses", json_new(JSON_ARRAY));
	return item;
}

/* The gateway's own sockets are not the session's servers. */
static bool is_ours(const Session *session, const Listening *listening)
{
	_cleanup_free_ char *port = xasprintf("%u", listening->port);

	return text_equal(address_format(&listening->address).text, GATEWAY_ADDRESS) ||
	       listening->port == session->broker_port ||
	       (listening->port == REDIRECT_PORT && address_scope(&listening->address) == SCOPE_PRIVATE) ||
	       strlist_contains(&session->terms.host_ports, port);
}

static void describe_listeners(const Session *session, Json *ports)
{
	const DoorSocket wanted = { .domain = AF_NETLINK, .type = SOCK_RAW, .protocol = NETLINK_SOCK_DIAG };
	_cleanup_(listening_list_clear) ListeningList list = { 0 };
	Error ignored;
	_cleanup_close_ int diagnostics = runtime_open_socket(session->runtime, &wanted, &ignored);

	if (listening_list(diagnostics, runtime_pid(session->runtime), &list) < 0)
		return;
	ARRAY_FOREACH(listening, &list)
		if (!is_ours(session, listening))
			json_append(json_get(item_for(ports, listening->port), "addresses"),
				    json_new_string(address_format(&listening->address).text));
}

static void describe_open(const Session *session, Json *ports)
{
	_cleanup_(gateway_call_clear) GatewayCall call = { .request = GATEWAY_LIST_PORTS };

	if (!session->has_forwards || call_if_running(session, &call) < 0)
		return;
	Reader answer = gateway_call_reader(&call);
	for (uint32_t port; (port = reader_u32(&answer));) {
		_cleanup_free_ char *url = forwards_url(session, (uint16_t)reader_u32(&answer));

		json_set_string(item_for(ports, port), "url", url);
	}
}

static int compare_items(const void *a, const void *b)
{
	return (int)(json_get_integer(*(Json *const *)a, "port") - json_get_integer(*(Json *const *)b, "port"));
}

void forwards_describe(Session *session, Json *object)
{
	Json *ports = json_set(object, "ports", json_new(JSON_ARRAY));

	if (!session->runtime || session->terms.network == NETWORK_HOST)
		return;
	if (session->terms.node)
		elsewhere->list_ports(session, ports);
	else
		describe_listeners(session, ports);
	describe_open(session, ports);
	array_sort(ports->items, ports->count, sizeof(Json *), compare_items);
}

void forwards_release(Session *session)
{
	if (TAKE(session->has_forwards, false))
		ask_to_close(session, 0);
}
