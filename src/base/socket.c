#include "src/base/socket.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/un.h>

#include "src/base/file.h"
#include "src/base/path.h"

typedef union Control {
	struct cmsghdr header;
	char space[CMSG_SPACE(sizeof(int) * SOCKET_FDS_MAX)];
} Control;

void fdlist_close(FdList *fds)
{
	while (fds->count > 0)
		close_fd(&fds->items[--fds->count]);
}

/* An address holds 108 bytes. A longer path is reached through *@directory, which must stay open meanwhile. */
static int fill_address(struct sockaddr_un *address, const char *path, int *directory)
{
	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	if (strlen(path) < sizeof(address->sun_path)) {
		memcpy(address->sun_path, path, strlen(path));
		return 0;
	}
	_cleanup_free_ char *parent = path_parent(path);
	*directory = open(*parent ? parent : ".", O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (*directory < 0)
		return -1;
	int length = snprintf(address->sun_path, sizeof(address->sun_path), "/proc/self/fd/%d/%s", *directory,
			      path_name(path));
	if ((size_t)length < sizeof(address->sun_path))
		return 0;
	errno = ENAMETOOLONG;
	return -1;
}

int socket_listen(const char *path, int type)
{
	_cleanup_close_ int fd = socket(AF_UNIX, type | SOCK_CLOEXEC, 0);
	_cleanup_close_ int directory = -1;
	struct sockaddr_un address;

	if (fd < 0 || fill_address(&address, path, &directory) < 0)
		return -1;
	if (unlink(address.sun_path) < 0 && errno != ENOENT)
		return -1;
	if (bind(fd, (struct sockaddr *)&address, sizeof(address)) < 0 || listen(fd, SOMAXCONN) < 0)
		return -1;
	return TAKE_FD(fd);
}

int socket_connect(const char *path, int type)
{
	_cleanup_close_ int fd = socket(AF_UNIX, type | SOCK_CLOEXEC, 0);
	_cleanup_close_ int directory = -1;
	struct sockaddr_un address;

	if (fd < 0 || fill_address(&address, path, &directory) < 0)
		return -1;
	if (TEMP_FAILURE_RETRY(connect(fd, (struct sockaddr *)&address, sizeof(address))) < 0)
		return -1;
	return TAKE_FD(fd);
}

ssize_t socket_send(int socket, const void *data, size_t size, const FdList *fds)
{
	struct iovec vector = { .iov_base = (void *)data, .iov_len = size };
	struct msghdr message = { .msg_iov = &vector, .msg_iovlen = 1 };
	Control control = { .space = { 0 } };

	if (fds && fds->count > 0) {
		size_t bytes = sizeof(int) * fds->count;

		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		control.header.cmsg_len = CMSG_LEN(bytes);
		memcpy(control.space + CMSG_LEN(0), fds->items, bytes);
		message.msg_control = &control;
		message.msg_controllen = CMSG_SPACE(bytes);
	}
	return TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL));
}

int socket_send_all(int socket, const void *data, size_t size, const FdList *fds)
{
	for (size_t done = 0; done < size;) {
		ssize_t sent = socket_send(socket, (const char *)data + done, size - done, done == 0 ? fds : NULL);
		if (sent < 0)
			return -1;
		done += (size_t)sent;
	}
	return 0;
}

ssize_t socket_receive(int socket, void *data, size_t size, FdList *fds)
{
	struct iovec vector = { .iov_base = data, .iov_len = size };
	Control control;
	struct msghdr message = {
		.msg_iov = &vector,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};
	ssize_t received = TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC));

	if (received < 0)
		return -1;
	for (struct cmsghdr *header = CMSG_FIRSTHDR(&message); header; header = CMSG_NXTHDR(&message, header)) {
		if (header->cmsg_level != SOL_SOCKET || header->cmsg_type != SCM_RIGHTS)
			continue;
		for (size_t at = 0; at + sizeof(int) <= header->cmsg_len - CMSG_LEN(0); at += sizeof(int)) {
			int fd;

			memcpy(&fd, CMSG_DATA(header) + at, sizeof(fd));
			if (fds && fds->count < SOCKET_FDS_MAX)
				fds->items[fds->count++] = fd;
			else
				close(fd);
		}
	}
	return received;
}
