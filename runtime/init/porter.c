#include "runtime/init/porter.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>

#include "runtime/init/file_actions.h"
#include "runtime/init/file_agent.h"
#include "src/base/file.h"
#include "src/base/file_stream.h"
#include "src/base/socket.h"
#include "src/base/text.h"

#define PACKET_SIZE (1 + FILE_STREAM_PAYLOAD_MAX)

typedef struct Staged {
	int fd;
	char name[64];
	bool named;
} Staged;

static pid_t start_porter(int stream)
{
	/* Nobody waits for it. Once the agent has left, init reaps it. */
	signal(SIGCHLD, SIG_IGN);
	if (fcntl(stream, F_SETFL, 0) < 0)
		return -1;
	pid_t pid = fork();
	if (pid == 0)
		close(FILE_AGENT_SOCKET);
	return pid;
}

static ssize_t receive_packet(int stream, char *packet)
{
	return TEMP_FAILURE_RETRY(recv(stream, packet, PACKET_SIZE, 0));
}

static void send_wanted(int stream, int file)
{
	_cleanup_free_ char *packet = xmalloc(PACKET_SIZE);
	ssize_t size = receive_packet(stream, packet);

	if (size <= 0 || packet[0] != FILE_STREAM_WANT)
		return;
	Reader reader = { .data = packet + 1, .size = (size_t)size - 1 };
	uint64_t offset = reader_u64(&reader);
	uint64_t left = reader_u64(&reader);
	packet[0] = FILE_STREAM_DATA;
	for (; left > 0; offset += (uint64_t)size, left -= (uint64_t)size) {
		size = pread(file, packet + 1, MIN(left, FILE_STREAM_PAYLOAD_MAX), (off_t)offset);
		if (size <= 0 || socket_send(stream, packet, 1 + (size_t)size, NULL) < 0)
			return;
	}
}

int porter_send(int stream, int file)
{
	pid_t pid = start_porter(stream);

	if (pid != 0)
		return pid < 0 ? -1 : 0;
	send_wanted(stream, file);
	_exit(EXIT_SUCCESS);
}

/* A file without a name is in no publish, and is gone if we are killed. Overlayfs can make one from Linux 6.10 on. */
static int stage(const Landing *landing, Staged *staged)
{
	mode_t mode = landing->mode < 0 ? 0666 : 0600;

	snprintf(staged->name, sizeof(staged->name), ".ephrun-upload-%s", random_hex(12).text);
	staged->fd = openat(landing->directory, ".", O_WRONLY | O_TMPFILE | O_CLOEXEC, mode);
	if (staged->fd >= 0 || errno != EOPNOTSUPP)
		return staged->fd;
	staged->fd = openat(landing->directory, staged->name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	staged->named = staged->fd >= 0;
	return staged->fd;
}

static void unstage(const Landing *landing, const Staged *staged)
{
	int cause = errno;

	if (staged->named)
		unlinkat(landing->directory, staged->name, 0);
	errno = cause;
}

static int commit(const Landing *landing, Staged *staged)
{
	_cleanup_free_ char *source = xasprintf("/proc/self/fd/%d", staged->fd);

	if (landing->mode >= 0 && fchmod(staged->fd, (mode_t)landing->mode) < 0)
		return -1;
	if (!staged->named && linkat(AT_FDCWD, source, landing->directory, staged->name, AT_SYMLINK_FOLLOW) < 0)
		return -1;
	staged->named = true;
	return renameat(landing->directory, staged->name, landing->directory, landing->name);
}

static int receive_content(int stream, int file)
{
	_cleanup_free_ char *packet = xmalloc(PACKET_SIZE);
	ssize_t size;

	while ((size = receive_packet(stream, packet)) > 0 && packet[0] == FILE_STREAM_DATA)
		if (write_all(file, packet + 1, (size_t)size - 1) < 0)
			return -1;
	errno = ECANCELED;
	return size > 0 && packet[0] == FILE_STREAM_COMMIT ? 0 : -1;
}

static void tell_outcome(int stream, int errnum)
{
	_cleanup_(buffer_clear) Buffer packet = { 0 };

	buffer_append_char(&packet, FILE_STREAM_OUTCOME);
	buffer_put_u32(&packet, (uint32_t)errnum);
	socket_send(stream, packet.data, packet.size, NULL);
}

int porter_receive(int stream, const Landing *landing)
{
	Staged staged = { 0 };
	_cleanup_close_ int file = stage(landing, &staged);
	pid_t pid = file < 0 ? -1 : start_porter(stream);

	if (pid < 0)
		unstage(landing, &staged);
	if (pid != 0)
		return pid < 0 ? -1 : 0;
	int errnum = receive_content(stream, file) < 0 || commit(landing, &staged) < 0 ? errno : 0;
	if (errnum) {
		unstage(landing, &staged);
		file_unmake_parents(landing->made);
	}
	tell_outcome(stream, errnum);
	_exit(EXIT_SUCCESS);
}
