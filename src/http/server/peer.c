#include "src/http/server/peer.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/resource.h>

#include "src/base/clock.h"
#include "src/base/text.h"
#include "src/http/server/flow.h"
#include "src/http/server/linger.h"
#include "src/http/server/server.h"

/* What libmicrohttpd may use for one connection: its head, and its buffers. */
#define CONNECTION_MEMORY (2 * HEAD_MAX)
#define ACCEPTS_AT_ONCE 16
#define STRANGERS_SHARE 8
#define NEIGHBOURHOODS 1024
#define SWEEP_MS 500
#define KEEPALIVE_SECONDS 60
#define PARTING_RUNS 8
#define TLS_PRIORITIES "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"

static struct MHD_Daemon *httpd;
static sd_event_source *accepting;
static sd_event_source *watching;
static bool stirred;
static int64_t run_due_ms;
static int64_t sweep_due_ms;
static int64_t timeout_ms;
static size_t limit;
static bool secure;
static char complaint[256];
static unsigned arriving_from;
static size_t strangers[NEIGHBOURHOODS];
static struct {
	Peer **items;
	size_t count;
	size_t capacity;
} peers;

size_t peers_max(void)
{
	return limit;
}

void peers_stir(void)
{
	stirred = true;
}

Peer *peer_of(struct MHD_Connection *connection)
{
	return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

void peer_set_standing(Peer *peer, Standing standing)
{
	if (peer->dropped)
		return;
	strangers[peer->neighbourhood] -= peer->standing == STANDING_STRANGER;
	strangers[peer->neighbourhood] += standing == STANDING_STRANGER;
	peer->standing = standing;
	peer->since_ms = monotonic_ms();
}

void peer_expect(Peer *peer)
{
	peer->deadline_ms = monotonic_ms() + timeout_ms;
}

static void uncount(Peer *peer)
{
	if (TAKE(peer->dropped, true))
		return;
	strangers[peer->neighbourhood] -= peer->standing == STANDING_STRANGER;
	figures.connections--;
}

void peer_drop(Peer *peer)
{
	if (peer->dropped)
		return;
	uncount(peer);
	shutdown(peer->fd, SHUT_RDWR);
	if (peer->flow)
		flow_abandon(peer->flow, 0, NULL);
	stirred = true;
}

static void on_connection(_unused_ void *context, struct MHD_Connection *connection, void **slot,
			  enum MHD_ConnectionNotificationCode code)
{
	Peer *peer = *slot;

	if (code == MHD_CONNECTION_NOTIFY_STARTED) {
		*slot = peer = xmalloc(sizeof(Peer));
		*peer = (Peer){
			.fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
			.index = peers.count,
			.neighbourhood = arriving_from,
			.since_ms = monotonic_ms(),
		};
		*ARRAY_PUSH(&peers) = peer;
		strangers[arriving_from]++;
		figures.connections++;
		peer_expect(peer);
		return;
	}
	if (peer->flow)
		flow_free(peer->flow);
	if (accepting && !peer->dropped && (peer->may_be_sending || recv(peer->fd, &(char){ 0 }, 1, MSG_PEEK) > 0))
		linger_on(peer->fd);
	uncount(peer);
	peers.items[peer->index] = peers.items[--peers.count];
	peers.items[peer->index]->index = peer->index;
	free(peer);
	*slot = NULL;
}

/* One machine may have all the addresses of an IPv6 network. */
static unsigned neighbourhood_of(const struct sockaddr_in6 *address)
{
	const struct in6_addr *in6 = &address->sin6_addr;
	uint64_t hash =
		address->sin6_family == AF_INET
			? hash_bytes(HASH_START, &((const struct sockaddr_in *)address)->sin_addr,
				     sizeof(struct in_addr))
			: hash_bytes(HASH_START, in6, IN6_IS_ADDR_V4MAPPED(in6) ? sizeof(*in6) : sizeof(*in6) / 2);

	return (unsigned)(hash % NEIGHBOURHOODS);
}

static bool goes_before(const Peer *a, const Peer *b)
{
	if (a->standing == STANDING_STRANGER && strangers[a->neighbourhood] != strangers[b->neighbourhood])
		return strangers[a->neighbourhood] > strangers[b->neighbourhood];
	return a->since_ms < b->since_ms;
}

static bool is_full(void)
{
	return (size_t)figures.connections >= limit;
}

static bool make_room(void)
{
	Peer *first[STANDING_WORKING + 1] = { 0 };
	size_t stranger_count = 0;

	if (!is_full())
		return true;
	ARRAY_FOREACH(entry, &peers) {
		Peer *peer = *entry;

		if (peer->dropped)
			continue;
		stranger_count += peer->standing == STANDING_STRANGER;
		if (!first[peer->standing] || goes_before(peer, first[peer->standing]))
			first[peer->standing] = peer;
	}
	/* Every client is a stranger at first, so idle connections must leave strangers some room. */
	bool spares_strangers = stranger_count <= limit / STRANGERS_SHARE && first[STANDING_KNOWN];
	Peer *victim = first[spares_strangers ? STANDING_KNOWN : STANDING_STRANGER];
	if (!victim)
		return false;
	figures.evicted++;
	peer_drop(victim);
	return true;
}

static void turn_away(int fd)
{
	static const char answer[] =
		"HTTP/1.1 503 Service Unavailable\r\nContent-Type: application/json\r\nRetry-After: 1\r\n"
		"Connection: close\r\n\r\n"
		"{\"error\":{\"code\":\"unavailable\",\"message\":\"the server has as many connections as it takes\","
		"\"hint\":\"try again, or raise its --max-connections\"}}\n";

	figures.turned_away++;
	if (!secure && send(fd, answer, strlen(answer), MSG_NOSIGNAL) > 0)
		linger_on(fd);
	close(fd);
}

static void admit(int fd, const struct sockaddr_in6 *address, socklen_t size)
{
	/* A stream may be silent for long, and its client's machine be gone. */
	setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){ 1 }, sizeof(int));
	setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &(int){ KEEPALIVE_SECONDS }, sizeof(int));
	arriving_from = neighbourhood_of(address);
	/* This closes the socket if it fails. */
	MHD_add_connection(httpd, fd, (const struct sockaddr *)address, size);
	stirred = true;
}

static int on_client(sd_event_source *source, int listener, _unused_ uint32_t events, _unused_ void *context)
{
	/* Those that were accepted are heard before any is dropped or refused: one may be done, or have left. */
	if (is_full()) {
		MHD_run(httpd);
		stirred = true;
	}
	for (size_t i = 0; i == 0 || (i < ACCEPTS_AT_ONCE && !is_full()); i++) {
		struct sockaddr_in6 address = { 0 };
		socklen_t size = sizeof(address);
		int fd = accept4(listener, (struct sockaddr *)&address, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);

		if (fd < 0) {
			/* Clients wait in the queue until the next sweep. */
			if (errno != EAGAIN && errno != ECONNABORTED)
				sd_event_source_set_enabled(source, SD_EVENT_OFF);
			break;
		}
		if (make_room())
			admit(fd, &address, size);
		else
			turn_away(fd);
	}
	return 0;
}

static int on_httpd(_unused_ sd_event_source *source, _unused_ int fd, _unused_ uint32_t events, _unused_ void *context)
{
	stirred = true;
	return 0;
}

static void sweep(int64_t now_ms)
{
	ARRAY_FOREACH(entry, &peers) {
		Peer *peer = *entry;

		if (!peer->dropped && peer->deadline_ms && peer->deadline_ms <= now_ms) {
			figures.stalled += peer->flow || peer->standing == STANDING_STRANGER;
			peer_drop(peer);
		} else if (peer->flow) {
			flow_check_token(peer->flow);
		}
	}
	if (accepting)
		sd_event_source_set_enabled(accepting, SD_EVENT_ON);
}

int64_t peers_tend(void)
{
	MHD_UNSIGNED_LONG_LONG left_ms;
	int64_t now_ms = monotonic_ms();
	bool sweeps = now_ms >= sweep_due_ms;

	/* Before a sweep too: what has come while we were not running is no stall. */
	if (TAKE(stirred, false) || sweeps || now_ms >= run_due_ms) {
		MHD_run(httpd);
		run_due_ms = now_ms + (MHD_get_timeout(httpd, &left_ms) == MHD_YES ? (int64_t)left_ms : DAY_MS);
	}
	if (sweeps) {
		sweep(now_ms);
		sweep_due_ms = now_ms + SWEEP_MS;
	}
	bool rests = peers.count == 0 && sd_event_source_get_enabled(accepting, NULL) > 0;
	return stirred ? 0 : MAX((rests ? run_due_ms : MIN(run_due_ms, sweep_due_ms)) - now_ms, 0);
}

/* All that it says once it runs is about clients, and would let them fill the log. */
_printf_(2, 0) static void on_complaint(_unused_ void *context, const char *format, va_list arguments)
{
	if (!httpd && !*complaint)
		vsnprintf(complaint, sizeof(complaint), format, arguments);
}

/* Each connection may need a second descriptor for its call, and a third for a stream. */
static size_t choose_limit(void)
{
	size_t wanted = (size_t)json_get_integer(server_order(), "max_connections");
	struct rlimit descriptors;

	return getrlimit(RLIMIT_NOFILE, &descriptors) < 0 ? wanted : MIN(wanted, descriptors.rlim_cur / 3);
}

static int start_httpd(Error *error)
{
	const char *certificate = json_get_string(server_order(), "certificate");
	const struct MHD_OptionItem tls[] = {
		{ MHD_OPTION_HTTPS_MEM_CERT, 0, (void *)certificate },
		{ MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)json_get_string(server_order(), "key") },
		{ MHD_OPTION_HTTPS_PRIORITIES, 0, TLS_PRIORITIES },
		{ MHD_OPTION_END, 0, NULL },
	};
	const unsigned flags = MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | MHD_USE_NO_LISTEN_SOCKET | MHD_USE_ERROR_LOG;

	secure = certificate != NULL;
	/* Its own limit leaves room for those that we have dropped, and it has yet to close. */
	/* clang-format off */
	httpd = MHD_start_daemon(flags | (secure ? MHD_USE_TLS : 0), 0, NULL, NULL, flow_handle, NULL,
				 MHD_OPTION_EXTERNAL_LOGGER, on_complaint, NULL,
				 MHD_OPTION_CONNECTION_LIMIT, (unsigned)(2 * limit + ACCEPTS_AT_ONCE),
				 MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_MEMORY,
				 MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)(timeout_ms / SECOND_MS + 2),
				 MHD_OPTION_NOTIFY_CONNECTION, on_connection, NULL,
				 MHD_OPTION_URI_LOG_CALLBACK, flow_new, NULL,
				 MHD_OPTION_NOTIFY_COMPLETED, flow_complete, NULL,
				 MHD_OPTION_ARRAY, secure ? tls : &tls[ARRAY_SIZE(tls) - 1],
				 MHD_OPTION_END);
	/* clang-format on */
	if (httpd)
		return 0;
	complaint[strcspn(complaint, "\n")] = '\0';
	if (!secure)
		return error_set(error, ERROR_FAILED, "libmicrohttpd did not start: %s", complaint);
	error_set(error, ERROR_USAGE, "cannot use the certificate and the key: %s", complaint);
	return error_hint(error, "the key must be the certificate's own, and have no passphrase");
}

int peers_open(int listener, Error *error)
{
	int result;

	limit = choose_limit();
	timeout_ms = json_get_integer(server_order(), "timeout_ms");
	if (start_httpd(error) < 0)
		return -1;
	int fd = MHD_get_daemon_info(httpd, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
	if ((result = sd_event_add_io(server_loop(), &watching, fd, EPOLLIN, on_httpd, NULL)) < 0 ||
	    (result = sd_event_add_io(server_loop(), &accepting, listener, EPOLLIN, on_client, NULL)) < 0) {
		errno = -result;
		return error_errno(error, "cannot watch the port");
	}
	return 0;
}

void peers_stop_accepting(void)
{
	accepting = sd_event_source_disable_unref(accepting);
}

void peers_close(void)
{
	Error error;

	peers_stop_accepting();
	if (!httpd)
		return;
	error_set(&error, ERROR_UNAVAILABLE, "the server is stopping or starting anew, and the outcome is unknown");
	error_hint(&error, "a call that is repeated with the same idempotency key is not done twice");
	ARRAY_FOREACH(peer, &peers)
		if ((*peer)->flow)
			flow_abandon((*peer)->flow, MHD_HTTP_SERVICE_UNAVAILABLE, &error);
	for (int i = 0; i < PARTING_RUNS; i++)
		MHD_run(httpd);
	/* It cannot be stopped while a connection is suspended. */
	ARRAY_FOREACH(peer, &peers)
		peer_drop(*peer);
	MHD_run(httpd);
	watching = sd_event_source_disable_unref(watching);
	MHD_stop_daemon(TAKE_POINTER(httpd));
	free(TAKE_POINTER(peers.items));
	lingering_end();
}
