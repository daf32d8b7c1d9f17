#include "netns/gateway/forward.h"

#include <linux/netlink.h>

#include "netns/gateway/exchange.h"
#include "netns/gateway/inside.h"
#include "netns/gateway/loop.h"
#include "netns/gateway/protocol.h"
#include "netns/gateway/relay.h"
#include "netns/listening.h"
#include "src/base/clock.h"
#include "src/base/file.h"

/* A connection on loopback waits only while its server's backlog is full. */
#define CONNECT_TIMEOUT_MS (30 * SECOND_MS)
#define REFUSAL_DELAY_MS SECOND_MS
#define CROSSINGS_MAX 256
#define FREE_PORT_TRIES 32

typedef enum Direction {
	INWARD,
	OUTWARD,
} Direction;

static const int families[] = { AF_INET, AF_INET6 };

typedef struct Forward {
	Direction direction;
	uint16_t port; /* where it listens */
	uint16_t target;
	bool any_user;
	Watch listeners[ARRAY_SIZE(families)];
	LIST_ENTRY(Forward) link;
} Forward;

/* The way to one port, for a program that is to reach no other. */
typedef struct Inlet {
	uint16_t target;
	Watch watch;
} Inlet;

/* A connection that was accepted, while its server is sought. */
typedef struct Crossing {
	Direction direction;
	uint16_t target;
	size_t tries;
	int client;
	bool by_inlet; /* the client is sent the connection itself */
	Watch server;
} Crossing;

static LIST_HEAD(, Forward) forwards = LIST_HEAD_INITIALIZER(forwards);
static size_t crossing_count;

static Forward *forward_find(Direction direction, uint32_t target)
{
	Forward *forward;

	LIST_FOREACH(forward, &forwards, link)
	if (forward->direction == direction && forward->target == target)
		return forward;
	return NULL;
}

/* For a server that is bound to neither 127.0.0.1, ::1 nor every address. */
static bool find_other_address(uint16_t port, Address *address)
{
	_cleanup_close_ int diagnostics = inside_socket(AF_NETLINK, SOCK_RAW, NETLINK_SOCK_DIAG);
	_cleanup_(listening_list_clear) ListeningList list = { 0 };
	Address ours;

	if (!address_parse(GATEWAY_ADDRESS, &ours) || listening_list(diagnostics, 0, &list) < 0)
		return false;
	ARRAY_FOREACH(item, &list) {
		*address = item->address;
		if (item->port == port && !address_equal(address, &ours))
			return true;
	}
	return false;
}

static bool crossing_next_address(Crossing *crossing, Address *address)
{
	size_t index = crossing->tries++;

	if (index >= ARRAY_SIZE(families))
		return index == ARRAY_SIZE(families) && crossing->direction == INWARD &&
		       find_other_address(crossing->target, address);
	*address = address_loopback(families[index]);
	return true;
}

static void crossing_free(Crossing *crossing)
{
	relay_reset(&crossing->client);
	watch_close(&crossing->server);
	crossing_count--;
	free(crossing);
}

static void on_refused_client(void *object, _unused_ uint32_t events)
{
	Crossing *crossing = object;

	crossing->client = watch_release(&crossing->server);
	crossing_free(crossing);
}

/* The client may speak first: Node's fetch() never settles if it is reset between connecting and its first write. */
static void crossing_refuse(Crossing *crossing)
{
	watch_close(&crossing->server);
	watch_init(&crossing->server, TAKE_FD(crossing->client), on_refused_client, crossing);
	watch_want(&crossing->server, EPOLLIN);
	watch_expire_in(&crossing->server, REFUSAL_DELAY_MS);
}

static WatchHandler on_server;

static void crossing_advance(Crossing *crossing)
{
	for (Address address; crossing_next_address(crossing, &address);) {
		SocketAddress server = address_to_socket(&address, crossing->target);
		int family = server.any.sa_family;

		watch_close(&crossing->server);
		int fd = crossing->direction == INWARD ? inside_socket(family, SOCK_STREAM, 0)
						       : socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
		watch_init(&crossing->server, fd, on_server, crossing);
		if (fd >= 0 && (connect(fd, &server.any, server.size) == 0 || errno == EINPROGRESS)) {
			watch_want(&crossing->server, EPOLLOUT);
			watch_expire_in(&crossing->server, CONNECT_TIMEOUT_MS);
			return;
		}
	}
	if (crossing->by_inlet)
		crossing_free(crossing);
	else
		crossing_refuse(crossing);
}

static void on_server(void *object, uint32_t events)
{
	Crossing *crossing = object;

	if (events & EPOLLERR) {
		crossing_advance(crossing);
		return;
	}
	if (events && crossing->by_inlet)
		socket_send(crossing->client, "", 1, &(FdList){ { crossing->server.fd }, 1 });
	else if (events && crossing->direction == INWARD)
		relay_start(watch_release(&crossing->server), TAKE_FD(crossing->client));
	else if (events)
		relay_start(TAKE_FD(crossing->client), watch_release(&crossing->server));
	crossing_free(crossing);
}

static bool admit_user(int *client)
{
	uid_t user;

	if (listening_peer_user(*client, &user) == 0 && user == geteuid())
		return true;
	/* Most who are turned away speak HTTP, and would otherwise be left to guess why. */
	exchange_refuse(client, "403 Forbidden",
			"this port is another user's, who can share it with 'ephrun port --any-user'");
	return false;
}

/* Takes over the client of @wanted. */
static void crossing_start(Crossing wanted)
{
	/* In and straight out again could be a circle. */
	if (!relay_has_room() || crossing_count >= CROSSINGS_MAX ||
	    (wanted.direction == INWARD && forward_find(OUTWARD, wanted.target))) {
		relay_reset(&wanted.client);
		return;
	}
	Crossing *crossing = xmalloc(sizeof(*crossing));

	*crossing = wanted;
	watch_init(&crossing->server, -1, on_server, crossing);
	crossing_count++;
	crossing_advance(crossing);
}

static void accept_client(const Forward *forward, Watch *listener)
{
	_cleanup_close_ int client = watch_accept(listener);

	if (client < 0 || (forward->direction == INWARD && !forward->any_user && !admit_user(&client)))
		return;
	crossing_start(
		(Crossing){ .direction = forward->direction, .target = forward->target, .client = TAKE_FD(client) });
}

static void on_ipv4_client(void *object, _unused_ uint32_t events)
{
	Forward *forward = object;

	accept_client(forward, &forward->listeners[0]);
}

static void on_ipv6_client(void *object, _unused_ uint32_t events)
{
	Forward *forward = object;

	accept_client(forward, &forward->listeners[1]);
}

/* A port of 0 is replaced by the one that the kernel chose. */
static int listen_on_loopback(Direction direction, int family, uint16_t *port)
{
	Address address = address_loopback(family);
	SocketAddress place = address_to_socket(&address, *port);
	const int on = 1;

	if (direction == OUTWARD)
		return inside_listen(&place);
	_cleanup_close_ int fd = socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) < 0 ||
	    bind(fd, &place.any, place.size) < 0 || listen(fd, SOMAXCONN) < 0 ||
	    getsockname(fd, &place.any, &place.size) < 0)
		return -1;
	address_from_socket(&place.any, &address, port);
	return TAKE_FD(fd);
}

/* It takes both addresses or neither, or "localhost" could lead to another program. NULL and errno on failure. */
static Forward *forward_new(Direction direction, uint16_t port, uint16_t target)
{
	_cleanup_close_ int ipv4 = listen_on_loopback(direction, AF_INET, &port);
	_cleanup_close_ int ipv6 = ipv4 < 0 ? -1 : listen_on_loopback(direction, AF_INET6, &port);

	if (ipv4 < 0 || (ipv6 < 0 && errno != EAFNOSUPPORT && errno != EADDRNOTAVAIL))
		return NULL;
	Forward *forward = xmalloc(sizeof(*forward));

	*forward = (Forward){ .direction = direction, .port = port, .target = target };
	watch_init(&forward->listeners[0], TAKE_FD(ipv4), on_ipv4_client, forward);
	watch_init(&forward->listeners[1], TAKE_FD(ipv6), on_ipv6_client, forward);
	for (size_t i = 0; i < ARRAY_SIZE(families); i++)
		watch_want(&forward->listeners[i], EPOLLIN);
	LIST_INSERT_HEAD(&forwards, forward, link);
	return forward;
}

static void forward_free(Forward *forward)
{
	for (size_t i = 0; i < ARRAY_SIZE(families); i++)
		watch_close(&forward->listeners[i]);
	LIST_REMOVE(forward, link);
	free(forward);
}

int forward_open_port(Call *call, Error *error)
{
	uint16_t target = (uint16_t)reader_u32(&call->arguments);
	uint16_t port = (uint16_t)reader_u32(&call->arguments);
	Forward *former = forward_find(INWARD, target);
	Forward *forward = former && (port == 0 || port == former->port) ? TAKE_POINTER(former) : NULL;

	for (int tries = port ? 1 : FREE_PORT_TRIES; !forward && tries > 0; tries--)
		forward = forward_new(INWARD, port, target);
	if (!forward && port)
		return error_errno(error, "cannot listen on port %u of your localhost", port);
	if (!forward)
		return error_errno(error, "cannot listen on your localhost");
	if (former)
		forward_free(former);
	forward->any_user = reader_u32(&call->arguments) == 1;
	buffer_put_u32(&call->answer, forward->port);
	return 0;
}

int forward_close_port(Call *call, _unused_ Error *error)
{
	uint32_t target = reader_u32(&call->arguments);

	for (Forward *forward = LIST_FIRST(&forwards), *next; forward; forward = next) {
		next = LIST_NEXT(forward, link);
		if (forward->direction == INWARD && (target == 0 || forward->target == target))
			forward_free(forward);
	}
	return 0;
}

int forward_list_ports(Call *call, _unused_ Error *error)
{
	const Forward *forward;

	LIST_FOREACH(forward, &forwards, link)
	{
		if (forward->direction == INWARD) {
			buffer_put_u32(&call->answer, forward->target);
			buffer_put_u32(&call->answer, forward->port);
		}
	}
	return 0;
}

int forward_add_host_ports(Call *call, Error *error)
{
	const Forward *newest_before = LIST_FIRST(&forwards);

	for (uint16_t port; (port = (uint16_t)reader_u32(&call->arguments));) {
		if (forward_find(OUTWARD, port) || forward_new(OUTWARD, port, port))
			continue;
		error_format_errno(error, errno, "cannot bring port %u to the session's localhost", port);
		for (Forward *added = LIST_FIRST(&forwards), *next; added != newest_before; added = next) {
			next = LIST_NEXT(added, link);
			forward_free(added);
		}
		return -1;
	}
	return 0;
}

static void on_inlet(void *object, _unused_ uint32_t events)
{
	_cleanup_(fdlist_close) FdList fds = { 0 };
	Inlet *inlet = object;
	char byte;
	ssize_t size = socket_receive(inlet->watch.fd, &byte, sizeof(byte), &fds);

	if (size == 0 || (size < 0 && errno != EAGAIN)) {
		watch_close(&inlet->watch);
		free(inlet);
	} else if (fds.count == 1 && fcntl(fds.items[0], F_SETFL, O_NONBLOCK) == 0) {
		crossing_start((Crossing){ .direction = INWARD,
					   .target = inlet->target,
					   .client = fds.items[--fds.count],
					   .by_inlet = true });
	}
}

int forward_open_inlet(Call *call, Error *error)
{
	if (call->fds.count != 1)
		return error_set(error, ERROR_LIMIT, "the session's gateway has no room for one more socket");
	Inlet *inlet = xmalloc(sizeof(*inlet));

	inlet->target = (uint16_t)reader_u32(&call->arguments);
	watch_init(&inlet->watch, TAKE_FD(call->fds.items[0]), on_inlet, inlet);
	watch_want(&inlet->watch, EPOLLIN);
	return 0;
}
