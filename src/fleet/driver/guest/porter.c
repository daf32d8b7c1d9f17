/* The guest's end of the connections that are carried. */
#include <stdio.h>

#include "src/base/file.h"
#include "src/base/instance.h"
#include "src/base/path.h"
#include "src/base/socket.h"
#include "src/base/text.h"
#include "src/fleet/driver/guest/guest.h"
#include "src/fleet/driver/guest/transfer.h"

#define TCP_LISTENING 0x0a

static void open_fixed(Porter *porter, const GuestPlan *plan)
{
	_cleanup_free_ char *directory = path_parent(INSIDE_SOCKET);

	porter->is_open = true;
	porter->outward = -1;
	porter->resolver = inet_listen(SOCK_DGRAM, inet_address(RESOLVER_ADDRESS, RESOLVER_PORT));
	porter->proxy = inet_listen(SOCK_STREAM, inet_address(RESOLVER_ADDRESS, PROXY_PORT));
	make_directories(AT_FDCWD, directory, 0755);
	porter->ephrun = socket_listen(INSIDE_SOCKET, SOCK_STREAM | SOCK_NONBLOCK);
	chmod(INSIDE_SOCKET, 0666);
	/* A client trusts only its own user's supervisor, and takes for that whoever last called listen(). */
	if (guest_switches_user(plan) && seteuid(plan->user) == 0) {
		listen(porter->ephrun, SOMAXCONN);
		if (seteuid(0) < 0)
			abort();
	}
}

void porter_follow(Porter *porter, const GuestPlan *plan)
{
	if (!porter->is_open)
		open_fixed(porter, plan);
	listeners_match(&porter->ports, &plan->ports);
	if (!plan->network || porter->outward >= 0)
		return;
	porter->outward = inet_listen(SOCK_STREAM, inet_address(RESOLVER_ADDRESS, 0));
	if (catch_all(porter->outward, &porter->why_not_outward) < 0)
		close_fd(&porter->outward);
}

static bool carry_query(int resolver, Channel *channel)
{
	struct sockaddr_in asker = { 0 };
	char query[4 * KIB];
	ssize_t size =
		recvfrom(resolver, query, sizeof(query), 0, (struct sockaddr *)&asker, &(socklen_t){ sizeof(asker) });
	Frame answer;
	Error error;

	if (size < 0)
		return false;
	if (channel_send(channel, FRAME_QUERY, query, (size_t)size, &error) == 0 &&
	    channel_expect(channel, &answer, &error) == 0)
		sendto(resolver, answer.payload.data, answer.payload.size, 0, (struct sockaddr *)&asker, sizeof(asker));
	return true;
}

static bool carry_connection(int listener, FrameType arrival, Channel *channel)
{
	_cleanup_close_ int client = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
	const struct sockaddr_in wanted = inet_local(client);
	const uint32_t place[] = { ntohl(wanted.sin_addr.s_addr), ntohs(wanted.sin_port) };
	Error error;

	if (client >= 0 && channel_send_numbers(channel, arrival, place, ARRAY_SIZE(place), &error) == 0)
		channel_splice(channel, client);
	return client >= 0;
}

void porter_accept(const Porter *porter, Channel *channel)
{
	const int fixed[] = { channel->fd, porter->resolver, porter->ephrun, porter->proxy, porter->outward };
	const size_t count = ARRAY_SIZE(fixed) + porter->ports.count;
	_cleanup_free_ struct pollfd *events = xcalloc(count, sizeof(*events));

	for (size_t i = 0; i < count; i++)
		events[i] = i < ARRAY_SIZE(fixed) ? (struct pollfd){ .fd = fixed[i], .events = POLLIN }
						  : porter->ports.items[i - ARRAY_SIZE(fixed)];
	while (porter->is_open && poll(events, count, -1) > 0 && !events[0].revents) {
		if (events[1].revents && carry_query(porter->resolver, channel))
			return;
		for (size_t i = 2; i < count; i++)
			if (events[i].revents &&
			    carry_connection(events[i].fd, i == 2 ? FRAME_ARRIVAL_EPHRUN : FRAME_ARRIVAL_TCP, channel))
				return;
	}
}

void porter_connect(Channel *channel, uint16_t port)
{
	const struct sockaddr_in6 six = { .sin6_family = AF_INET6,
					  .sin6_port = htons(port),
					  .sin6_addr = IN6ADDR_LOOPBACK_INIT };
	_cleanup_close_ int server = inet_connect(SOCK_STREAM, inet_address(INADDR_LOOPBACK, port));

	if (server >= 0 || ((server = socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0)) >= 0 &&
			    connect(server, (const struct sockaddr *)&six, sizeof(six)) == 0))
		channel_splice(channel, server);
}

/* A line is "N: ADDRESS:PORT ADDRESS:PORT STATE ...", in hexadecimal. */
static void list_ports_in(const char *path, const GuestPlan *plan, Buffer *ports)
{
	_cleanup_(buffer_clear) Buffer table = { 0 };

	read_file(AT_FDCWD, path, 64 * MIB, &table);
	for (char *rest = table.data, *line; (line = strsep(&rest, "\n"));) {
		char *address = strchr(line, ':');
		char *port = address ? strchr(address + 1, ':') : NULL;
		char *far_port = port ? strchr(port + 1, ':') : NULL;
		char *state = far_port ? strchr(far_port, ' ') : NULL;

		if (!state || strtoul(state, NULL, 16) != TCP_LISTENING ||
		    strtoul(address + 1, NULL, 16) == htonl(RESOLVER_ADDRESS))
			continue;
		const uint32_t number = (uint32_t)strtoul(port + 1, NULL, 16);
		_cleanup_free_ char *text = xasprintf("%u", number);
		if (!strlist_contains(&plan->ports, text))
			buffer_put_u32(ports, number);
	}
}

void porter_list_ports(const GuestPlan *plan, Buffer *ports)
{
	list_ports_in("/proc/net/tcp", plan, ports);
	list_ports_in("/proc/net/tcp6", plan, ports);
}
