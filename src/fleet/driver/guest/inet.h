/* IPv4 sockets, for both ends of the connections that are carried. Failures are -1 and errno. */
#pragma once

#include <netinet/in.h>
#include <poll.h>

#include "src/base/strlist.h"

/* A session's name server and its proxy, as in netns/gateway/protocol.h. */
#define RESOLVER_ADDRESS (INADDR_LOOPBACK + 52)
#define RESOLVER_TEXT "127.0.0.53"
#define RESOLVER_PORT 53
#define PROXY_PORT 2

/* Starts as { 0 }. */
typedef struct Listeners {
	struct pollfd *items;
	size_t count;
	size_t capacity;
} Listeners;

/* Both are in this machine's order. */
struct sockaddr_in inet_address(uint32_t address, uint16_t port);
struct sockaddr_in inet_local(int socket);
int inet_connect(int type, struct sockaddr_in address);
/* It does not block. */
int inet_listen(int type, struct sockaddr_in address);
/* Listens on 127.0.0.1 at just these @ports, which are in decimal, as far as they are free. */
void listeners_match(Listeners *listeners, const StringList *ports);
