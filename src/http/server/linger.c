#include "src/http/server/linger.h"

#include <sys/socket.h>

#include "src/base/file.h"
#include "src/http/server/service.h"

#define LINGERERS_MAX 64
#define LINGER_USEC UINT64_C(5000000)
#define LINGER_BYTES_MAX (64 * MIB)

typedef struct Lingerer {
	sd_event_source *socket;
	sd_event_source *timer;
	uint64_t bytes;
} Lingerer;

/* A ring, in which the oldest makes way. */
static Lingerer lingerers[LINGERERS_MAX];
static size_t next;

static void lingerer_clear(Lingerer *lingerer)
{
	sd_event_source_disable_unref(lingerer->socket);
	sd_event_source_disable_unref(lingerer->timer);
	*lingerer = (Lingerer){ 0 };
}

static int on_bytes(_unused_ sd_event_source *source, int fd, _unused_ uint32_t events, void *context)
{
	char bytes[64 * KIB];
	Lingerer *lingerer = context;
	ssize_t size = read(fd, bytes, sizeof(bytes));

	if (size < 0 && errno == EAGAIN)
		return 0;
	if (size <= 0 || (lingerer->bytes += (uint64_t)size) > LINGER_BYTES_MAX)
		lingerer_clear(lingerer);
	return 0;
}

static int on_time(_unused_ sd_event_source *source, _unused_ uint64_t usec, void *lingerer)
{
	lingerer_clear(lingerer);
	return 0;
}

void linger_on(int fd)
{
	Lingerer *lingerer = &lingerers[next++ % LINGERERS_MAX];
	_cleanup_close_ int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);

	lingerer_clear(lingerer);
	shutdown(fd, SHUT_WR);
	if (copy < 0 || sd_event_add_io(server_loop(), &lingerer->socket, copy, EPOLLIN, on_bytes, lingerer) < 0)
		return;
	sd_event_source_set_io_fd_own(lingerer->socket, TAKE_FD(copy) >= 0);
	sd_event_add_time_relative(server_loop(), &lingerer->timer, CLOCK_MONOTONIC, LINGER_USEC, 0, on_time, lingerer);
}

void lingering_end(void)
{
	for (size_t i = 0; i < LINGERERS_MAX; i++)
		lingerer_clear(&lingerers[i]);
}
