/* Unix sockets: paths of any length, and descriptors sent along with bytes. Failures are -1 and errno. */
#pragma once

#include <sys/socket.h>
#include <sys/types.h>

#include "src/base/macro.h"

#define SOCKET_FDS_MAX 4

typedef struct FdList {
	int items[SOCKET_FDS_MAX];
	size_t count;
} FdList;

void fdlist_close(FdList *fds);

/* @type is SOCK_STREAM or SOCK_SEQPACKET, with SOCK_NONBLOCK if wanted. Listening replaces a socket left at @path. */
int socket_listen(const char *path, int type);
int socket_connect(const char *path, int type);
/* One sendmsg(), with no SIGPIPE. @fds may be NULL. */
ssize_t socket_send(int socket, const void *data, size_t size, const FdList *fds);
/* All of @data on a blocking stream; @fds go with the first byte. */
int socket_send_all(int socket, const void *data, size_t size, const FdList *fds);
/* One recvmsg(). Descriptors are added to @fds; those that do not fit, or all if it is NULL, are closed. */
ssize_t socket_receive(int socket, void *data, size_t size, FdList *fds);
