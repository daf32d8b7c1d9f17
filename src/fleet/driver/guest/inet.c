#include "src/fleet/driver/guest/inet.h"

#include "src/base/file.h"

struct sockaddr_in inet_address(uint32_t address, uint16_t port)
{
	return (struct sockaddr_in){ .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = { htonl(address) } };
}

struct sockaddr_in inet_local(int socket)
{
	struct sockaddr_in address = { 0 };

	getsockname(socket, (struct sockaddr *)&address, &(socklen_t){ sizeof(address) });
	return address;
}

int inet_connect(int type, struct sockaddr_in address)
{
	_cleanup_close_ int fd = socket(AF_INET, type | SOCK_CLOEXEC, 0);

	return fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0 ? -1 : TAKE_FD(fd);
}

int inet_listen(int type, struct sockaddr_in address)
{
	_cleanup_close_ int fd = socket(AF_INET, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) < 0 ||
	    bind(fd, (struct sockaddr *)&address, sizeof(address)) < 0 ||
	    (type == SOCK_STREAM && listen(fd, SOMAXCONN) < 0))
		return -1;
	return TAKE_FD(fd);
}

void listeners_match(Listeners *listeners, const StringList *ports)
{
	_cleanup_(strlist_clear) StringList kept = { 0 };

	for (size_t i = listeners->count; i-- > 0;) {
		strlist_take(&kept, xasprintf("%u", ntohs(inet_local(listeners->items[i].fd).sin_port)));
		if (strlist_contains(ports, kept.items[kept.count - 1]))
			continue;
		close(listeners->items[i].fd);
		listeners->items[i] = listeners->items[--listeners->count];
	}
	ARRAY_FOREACH(port, ports) {
		const uint16_t number = (uint16_t)strtol(*port, NULL, 10);
		int fd = number == 0 || strlist_contains(&kept, *port)
				 ? -1
				 : inet_listen(SOCK_STREAM, inet_address(INADDR_LOOPBACK, number));

		if (fd >= 0)
			*ARRAY_PUSH(listeners) = (struct pollfd){ .fd = fd, .events = POLLIN };
	}
}
