#include "src/fleet/remote/crossing.h"

#include "src/base/file.h"
#include "src/fleet/remote/protocol.h"
#include "src/fleet/remote/pump.h"
#include "src/fleet/remote/threads.h"
#include "src/supervisor/inside.h"

#define UNDERWAY_MAX 256

typedef struct Crossing {
	Tether *tether;
	int fd; /* -1 for a knock */
	uint32_t id;
	uint16_t port;
} Crossing;

static void crossing_free(Crossing *crossing)
{
	close_fd(&crossing->fd);
	crossing->tether->connections--;
	tether_unref(crossing->tether);
	free(crossing);
}
DEFINE_CLEANUP(Crossing *, crossing_free)

static bool is_inlet(Tether *tether, uint16_t port)
{
	HOLD(&tether->lock);

	ARRAY_FOREACH(inlet, &tether->inlets)
		if (*inlet == port)
			return true;
	return false;
}

static int open_near_end(Tether *tether, uint16_t port)
{
	Error ignored;
	int ends[2];

	if (port) {
		_cleanup_close_ int fd = is_inlet(tether, port) ? tether_open_socket(tether, 0, &ignored) : -1;
		const Address loopback = address_loopback(AF_INET);

		return fd >= 0 && pump_connect(fd, &loopback, port) == 0 ? TAKE_FD(fd) : -1;
	}
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) < 0)
		return -1;
	inside_admit(tether->session, ends[0]);
	return ends[1];
}

static void cross(void *argument)
{
	_cleanup_(crossing_freep) Crossing *crossing = argument;
	_cleanup_json_ Json *params = tether_params(crossing->tether);
	LinkCall call = { .method = crossing->fd < 0 ? METHOD_ACCEPT : METHOD_CONNECT, .params = params };
	Error ignored;

	json_set_integer(params, "id", crossing->id);
	json_set_integer(params, "port", crossing->port);
	if (crossing->fd < 0)
		crossing->fd = open_near_end(crossing->tether, crossing->port);
	/* A knock that is answered without a stream is turned away. */
	if (crossing->fd >= 0) {
		call.stream = LINK_BYTES;
		call.socket = &crossing->fd;
	}
	json_free(tether_call(crossing->tether, call, &ignored));
}

static void begin(Tether *tether, int fd, uint32_t id, uint16_t port)
{
	Crossing *crossing = xmalloc(sizeof(Crossing));
	Error ignored;

	*crossing = (Crossing){ tether_ref(tether), fd, id, port };
	if (++tether->connections > UNDERWAY_MAX || threads_start(cross, crossing, &ignored) < 0)
		crossing_free(crossing);
}

void crossing_lead(Tether *tether, int listener, uint16_t port)
{
	int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);

	if (fd >= 0)
		begin(tether, fd, 0, port);
}

void crossing_take_knock(Tether *tether, uint32_t id, uint16_t port)
{
	begin(tether, -1, id, port);
}
