#include "netns/gateway/control.h"

#include "netns/gateway/egress.h"
#include "netns/gateway/forward.h"
#include "netns/gateway/loop.h"
#include "netns/gateway/policy.h"
#include "netns/gateway/protocol.h"
#include "netns/gateway/proxy.h"
#include "netns/gateway/resolver.h"
#include "netns/gateway/tunnel.h"
#include "src/base/clock.h"
#include "src/base/file.h"

#define REQUEST_TIMEOUT_MS (30 * SECOND_MS)

static Watch listener;
static int watcher = -1;
static Watch ticker;
static int64_t ticking_ends_ms;

static int accept_watcher(_unused_ Call *call, _unused_ Error *error)
{
	close_fd(&watcher);
	return 0;
}

static int prepare_to_retire(_unused_ Call *call, _unused_ Error *error)
{
	resolver_drain();
	return 0;
}

static CallHandler *const handlers[] = {
	[GATEWAY_SET_RULES] = policy_set,
	[GATEWAY_WATCH] = accept_watcher,
	[GATEWAY_OPEN_PORT] = forward_open_port,
	[GATEWAY_CLOSE_PORT] = forward_close_port,
	[GATEWAY_LIST_PORTS] = forward_list_ports,
	[GATEWAY_ADD_HOST_PORTS] = forward_add_host_ports,
	[GATEWAY_SET_UPSTREAM] = tunnel_set_upstream,
	[GATEWAY_TAKE_UPSTREAM_FAULT] = tunnel_take_fault,
	[GATEWAY_START_PROXY] = proxy_start,
	[GATEWAY_RETIRE] = prepare_to_retire,
	[GATEWAY_OPEN_INLET] = forward_open_inlet,
};

static void call_clear(Call *call)
{
	fdlist_close(&call->fds);
	buffer_clear(&call->answer);
}

static void put_failure(Buffer *answer, const Error *error)
{
	buffer_truncate(answer, 0);
	buffer_put_u32(answer, 1);
	buffer_put_u32(answer, error->code);
	buffer_put_u32(answer, (uint32_t)error->errnum);
	buffer_put_string(answer, error->message);
	buffer_put_string(answer, error->hint);
}

static int perform(uint32_t request, Call *call, Error *error)
{
	if (request < ARRAY_SIZE(handlers) && handlers[request])
		return handlers[request](call, error);
	error_format(error, ERROR_UNSUPPORTED, "the session's gateway was started by an older version of ephrun");
	return error_hint(error, "run 'ephrun shutdown' and try again");
}

static void on_request(void *object, _unused_ uint32_t events)
{
	_cleanup_free_ Watch *watch = object;
	_cleanup_close_ int connection = watch_release(watch);
	_cleanup_free_ char *packet = xmalloc(GATEWAY_PACKET_MAX);
	_cleanup_(call_clear) Call call = { 0 };
	ssize_t size = socket_receive(connection, packet, GATEWAY_PACKET_MAX, &call.fds);
	Error error;

	if (size <= 0)
		return;
	call.arguments = (Reader){ .data = packet, .size = (size_t)size };
	uint32_t request = reader_u32(&call.arguments);
	buffer_put_u32(&call.answer, 0);
	if (perform(request, &call, &error) < 0)
		put_failure(&call.answer, &error);
	socket_send(connection, call.answer.data, call.answer.size, NULL);
	if (request == GATEWAY_WATCH)
		watcher = TAKE_FD(connection);
	if (request == GATEWAY_RETIRE)
		_exit(EXIT_SUCCESS);
	if (egress_state() == EGRESS_NONE)
		control_keep_ticking();
}

static void on_caller(_unused_ void *object, _unused_ uint32_t events)
{
	int connection = watch_accept(&listener);

	if (connection < 0)
		return;
	Watch *watch = xmalloc(sizeof(*watch));
	watch_init(watch, connection, on_request, watch);
	watch_want(watch, EPOLLIN);
	watch_expire_in(watch, REQUEST_TIMEOUT_MS);
}

static void on_tick(_unused_ void *object, _unused_ uint32_t events)
{
	const uint8_t tick = monotonic_ms() < ticking_ends_ms ? TICK_MORE : TICK_LAST;

	control_notify(&tick, sizeof(tick));
	watch_expire_in(&ticker, tick == TICK_MORE ? SECOND_MS : 0);
}

void control_keep_ticking(void)
{
	ticking_ends_ms = monotonic_ms() + GATEWAY_TICKING_MS;
	if (!ticker.deadline_ms)
		watch_expire_in(&ticker, SECOND_MS);
}

void control_start(void)
{
	watch_init(&ticker, -1, on_tick, NULL);
	watch_init(&listener, GATEWAY_FD_CONTROL, on_caller, NULL);
	watch_want(&listener, EPOLLIN);
}

void control_notify(const void *packet, size_t size)
{
	if (watcher >= 0)
		socket_send(watcher, packet, size, NULL);
}
