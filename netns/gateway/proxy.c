#include "netns/gateway/proxy.h"

#include "netns/gateway/dial.h"
#include "netns/gateway/egress.h"
#include "netns/gateway/exchange.h"
#include "netns/gateway/inside.h"
#include "netns/gateway/loop.h"
#include "netns/gateway/relay.h"
#include "src/base/clock.h"
#include "src/base/memory.h"
#include "src/base/text.h"

/* Further ones wait in the listener's backlog. */
#define CLIENTS_MAX 128
#define HEAD_TIMEOUT_MS (30 * SECOND_MS)

/* A connection, until it is known where it leads. */
typedef struct Client {
	Watch watch;
	Buffer head;
	HttpRequest request;
} Client;

static Watch listener;
static size_t client_count;

static void client_free(Client *client)
{
	watch_close(&client->watch);
	buffer_clear(&client->head);
	http_request_clear(&client->request);
	free(client);
	if (client_count-- == CLIENTS_MAX)
		watch_want(&listener, EPOLLIN);
}

static void client_refuse(Client *client, const char *status, const char *reason)
{
	int fd = watch_release(&client->watch);

	exchange_refuse(&fd, status, reason);
	client_free(client);
}

static void on_dialled(void *object, int outside, int errnum, const Permit *permit)
{
	static const char established[] = "HTTP/1.1 200 Connection established\r\n\r\n";
	Client *client = object;

	if (outside < 0) {
		_cleanup_free_ char *target = authority_format(&client->request.authority, 0);
		_cleanup_free_ char *reason =
			xasprintf("cannot reach %s: %s", target,
				  errnum == EACCES ? "the session's network rules block it" : strerror(errnum));

		client_refuse(client, errnum == EACCES ? "403 Forbidden" : "502 Bad Gateway", reason);
		return;
	}
	int inside = watch_release(&client->watch);

	if (client->request.path) {
		policy_exchange(inside, outside, &client->head, permit);
	} else {
		send(inside, established, strlen(established), MSG_NOSIGNAL);
		policy_relay(inside, outside, permit);
	}
	client_free(client);
}

static void client_dial(Client *client)
{
	const Authority *to = &client->request.authority;
	Address address;
	const Destination destination = destination_of_host(to->host.text, to->port, &address);

	watch_want(&client->watch, 0);
	watch_expire_in(&client->watch, 0);
	dial_start(&destination, on_dialled, client);
}

static void on_client(void *object, uint32_t events)
{
	Client *client = object;
	int whole = events ? exchange_receive_head(client->watch.fd, &client->head) : -1;
	Error error;

	if (whole == 0)
		return;
	if (whole < 0)
		client_refuse(client, "400 Bad Request", "the head of the request is too long, or was cut short");
	else if (http_request_parse(client->head.data, client->head.size, &client->request, &error) < 0)
		client_refuse(client, "400 Bad Request", error.message);
	else if (client->request.authority.port == 0)
		client_refuse(client, "400 Bad Request", "this is a proxy, which takes whole URLs");
	else if (!relay_has_room())
		client_refuse(client, "503 Service Unavailable", "the session has too many connections");
	else
		client_dial(client);
}

static void on_arrival(_unused_ void *object, _unused_ uint32_t events)
{
	int fd = watch_accept(&listener);

	if (fd < 0)
		return;
	Client *client = xcalloc(1, sizeof(*client));

	watch_init(&client->watch, fd, on_client, client);
	watch_want(&client->watch, EPOLLIN);
	watch_expire_in(&client->watch, HEAD_TIMEOUT_MS);
	if (++client_count == CLIENTS_MAX)
		watch_want(&listener, 0);
}

int proxy_start(_unused_ Call *call, Error *error)
{
	Address address;

	if (proxy_is_started() || egress_state() == EGRESS_TRANSPARENT)
		return 0;
	address_parse(GATEWAY_ADDRESS, &address);
	const SocketAddress place = address_to_socket(&address, GATEWAY_PROXY_PORT);
	int fd = inside_listen(&place);

	if (fd < 0)
		return error_errno(error, "cannot give the session a proxy");
	watch_init(&listener, fd, on_arrival, NULL);
	watch_want(&listener, EPOLLIN);
	return 0;
}

bool proxy_is_started(void)
{
	return listener.handler != NULL;
}
