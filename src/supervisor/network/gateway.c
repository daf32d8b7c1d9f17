#include "src/supervisor/network/gateway.h"

#include <arpa/inet.h>
#include <poll.h>

#include "src/base/file.h"
#include "src/supervisor/command.h"
#include "src/supervisor/network/blocked.h"
#include "src/supervisor/ports/forwards.h"

/* After this many, the next gateway waits for the next command. */
#define DEATHS_MAX 5

bool network_reaches_out(const Terms *terms)
{
	return terms->network == NETWORK_OPEN || terms->network == NETWORK_RESTRICTED;
}

int network_open_resolver(Runtime *runtime, Error *error)
{
	const DoorSocket wanted = {
		.domain = AF_INET,
		.type = SOCK_DGRAM,
		.address.in = { .sin_family = AF_INET,
				.sin_port = htons(GATEWAY_DNS_PORT),
				.sin_addr.s_addr = inet_addr(GATEWAY_ADDRESS) },
	};
	int fd = runtime_open_socket(runtime, &wanted, error);

	return fd < 0 ? error_context(error, "cannot give the session a name server") : fd;
}

int network_start_gateway(Runtime *runtime, const char *directory, int resolver, Error *error)
{
	_cleanup_close_ int name_server = resolver >= 0 ? resolver : network_open_resolver(runtime, error);
	_cleanup_free_ char *program = name_server < 0 ? NULL : instance_find_program(GATEWAY_PROGRAM, error);
	_cleanup_close_ int door = program ? runtime_open_door(runtime, error) : -1;

	if (door < 0)
		return -1;
	return gateway_start(&(GatewaySpec){ program, directory, runtime_pidfd(runtime), door, name_server }, error);
}

int network_send_rules(const char *directory, const Terms *terms, Error *error)
{
	_cleanup_(gateway_call_clear) GatewayCall call = { .request = GATEWAY_SET_RULES };

	buffer_put_u32(&call.arguments, network_reaches_out(terms));
	buffer_put_u32(&call.arguments, terms->network == NETWORK_OPEN);
	strlist_put(&call.arguments, &terms->allow);
	if (gateway_call(directory, &call, error) < 0)
		return -1;
	Reader answer = gateway_call_reader(&call);
	uint32_t egress = reader_u32(&answer);
	if (egress != EGRESS_UNAVAILABLE)
		return (int)egress;
	error_format(error, ERROR_UNSUPPORTED, "%s", reader_string(&answer));
	error_format_hint(error, "sessions get proxy variables until the kernel has nftables with NAT and queues; try "
				 "'sudo modprobe -a nft_chain_nat nft_nat nft_queue nfnetlink_queue'");
	return EGRESS_UNAVAILABLE;
}

static void drop(Session *session, int *fd)
{
	if (*fd >= 0)
		commands_unwatch_fd(session, *fd);
	close_fd(fd);
}

static int set_rules(Session *session, const char *directory, const Terms *terms, Error *error)
{
	if (network_reaches_out(terms) && proxy_prepare(session, directory, error) < 0)
		return -1;
	int egress = network_send_rules(directory, terms, error);
	if (egress == EGRESS_UNAVAILABLE && network_reaches_out(terms))
		egress = proxy_fall_back(directory, error) < 0 ? -1 : EGRESS_PROXY;
	if (egress < 0)
		return -1;
	session->network->egress = (Egress)egress;
	return 0;
}

static int watch_gateway(Session *session, const char *directory, Error *error)
{
	session->network->watch = gateway_watch(directory, error);
	if (session->network->watch < 0)
		return -1;
	commands_watch_fd(session, session->network->watch);
	return 0;
}

static int start_gateway(Session *session, const Terms *terms, Error *error)
{
	_cleanup_free_ char *directory = launch_directory(session->sandbox, session->id);
	Network *network = session->network;

	if (network->resolver >= 0)
		commands_unwatch_fd(session, network->resolver);
	if (network_start_gateway(session->runtime, directory, TAKE_FD(network->resolver), error) < 0 ||
	    watch_gateway(session, directory, error) < 0)
		return -1;
	network->has_log = true;
	network->proxies.due = network->proxies.upstream.count > 0;
	if (network->deaths > 0 && !TAKE(network->resuming, true)) {
		forwards_resume(session);
		network->resuming = false;
	}
	return set_rules(session, directory, terms, error);
}

/* False if there is no gateway, or no longer. */
static bool hear_gateway(Session *session)
{
	Network *network = session->network;

	while (network->watch >= 0) {
		union {
			Blocked blocked;
			uint8_t tick;
		} packet;
		ssize_t size = recv(network->watch, &packet, sizeof(packet), MSG_DONTWAIT);

		if (size < 0 && errno == EAGAIN)
			return true;
		if (size == sizeof(packet.blocked) && blocked_is_sound(&packet.blocked)) {
			blocked_note(session, &packet.blocked);
			network->events++;
		}
		if (size == sizeof(packet.tick))
			network->tick = packet.tick;
		if (size <= 0) {
			drop(session, &network->watch);
			network->deaths++;
		}
	}
	return false;
}

int network_call(Session *session, GatewayCall *call, Error *error)
{
	_cleanup_free_ char *directory = launch_directory(session->sandbox, session->id);

	if (!session->network)
		return error_set(error, ERROR_UNAVAILABLE, "the session %s has no network of its own running",
				 session->name);
	if (!hear_gateway(session) && start_gateway(session, &session->terms, error) < 0)
		return -1;
	return gateway_call(directory, call, error);
}

int network_apply(Session *session, const Terms *terms, Error *error)
{
	Network *network = session->network;

	if (hear_gateway(session)) {
		_cleanup_free_ char *directory = launch_directory(session->sandbox, session->id);

		return set_rules(session, directory, terms, error);
	}
	if (network_reaches_out(terms) || network->deaths > 0)
		return start_gateway(session, terms, error);
	if (network->resolver < 0 && (network->resolver = network_open_resolver(session->runtime, error)) < 0)
		return -1;
	commands_watch_fd(session, network->resolver);
	return 0;
}

int network_connect(Session *session, bool found, Error *error)
{
	session->network = xmalloc(sizeof(Network));
	*session->network = (Network){ .resolver = runtime_swap_kept_fd(session->runtime, -1), .watch = -1 };
	if (found || network_reaches_out(&session->terms)) {
		_cleanup_free_ char *directory = launch_directory(session->sandbox, session->id);

		session->network->proxies.inherited = found;
		session->network->has_log = true;
		watch_gateway(session, directory, error);
	}
	return network_apply(session, &session->terms, error);
}

void network_disconnect(Session *session)
{
	if (!session->network)
		return;
	hear_gateway(session);
	drop(session, &session->network->resolver);
	drop(session, &session->network->watch);
	strlist_clear(&session->network->proxies.upstream);
	free(TAKE_POINTER(session->network));
}

static bool is_readable(int fd)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, 0) > 0;
}

/* A new gateway would count its events anew, so that of a session which has caused many stays. */
static bool is_dispensable(const Session *session)
{
	return !network_reaches_out(&session->terms) && session->network->egress == EGRESS_NONE &&
	       !session->has_forwards && session->terms.host_ports.count == 0 && session->network->events < BLOCKED_MAX;
}

/* Questions go to the socket that was bound last, so none is lost between the two. */
static void retire_gateway(Session *session)
{
	_cleanup_free_ char *directory = launch_directory(session->sandbox, session->id);
	_cleanup_(gateway_call_clear) GatewayCall call = { .request = GATEWAY_RETIRE };
	Network *network = session->network;
	Error ignored;
	_cleanup_close_ int resolver = network_open_resolver(session->runtime, &ignored);

	if (resolver < 0 || gateway_call(directory, &call, &ignored) < 0)
		return;
	hear_gateway(session);
	drop(session, &network->watch);
	network->deaths = 0;
	network->tick = 0;
	network->resolver = TAKE_FD(resolver);
}

static void heed_tick(Session *session)
{
	GatewayTick tick = TAKE(session->network->tick, 0);

	if (tick)
		blocked_tell_running(session);
	if (tick == TICK_LAST && is_dispensable(session))
		retire_gateway(session);
}

void network_tend(Session *session)
{
	Network *network = session->network;
	Error error;

	if (!network)
		return;
	if (hear_gateway(session))
		heed_tick(session);
	if (network->watch >= 0) {
		commands_watch_fd(session, network->watch);
		return;
	}
	bool due = network->resolver >= 0 ? is_readable(network->resolver)
					  : network->deaths > 0 && network->deaths <= DEATHS_MAX;
	if (!due && network->resolver >= 0)
		commands_watch_fd(session, network->resolver);
	/* A gateway also ends when init does. */
	if (due && !is_readable(runtime_pidfd(session->runtime)) && start_gateway(session, &session->terms, &error) < 0)
		supervisor_log("cannot start the gateway of %s: %s", session->name, error.message);
}
