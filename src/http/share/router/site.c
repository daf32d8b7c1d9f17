#include "src/http/share/router/site.h"

#include "src/base/clock.h"
#include "src/base/file.h"
#include "src/base/socket.h"
#include "src/base/text.h"
#include "src/http/share/protocol.h"
#include "src/http/share/router/visit.h"

#define REQUEST_TIMEOUT_MS (30 * SECOND_MS)
/* The loop's clock stands still while the machine sleeps. */
#define EXPIRY_CHECK_MS MINUTE_MS

static LIST_HEAD(, Site) sites = LIST_HEAD_INITIALIZER(sites);
static size_t site_count;
static size_t caller_count;
static Watch listener;

Site *site_find(const HostName *host)
{
	Site *site = LIST_FIRST(&sites);

	while (site && !text_equal(site->host.text, host->text))
		site = LIST_NEXT(site, link);
	return site;
}

static Site *site_find_id(const char *id)
{
	Site *site = LIST_FIRST(&sites);

	while (site && !text_equal(site->id, id))
		site = LIST_NEXT(site, link);
	return site;
}

bool site_has_expired(const Site *site)
{
	return site->expires_ms && site->expires_ms <= wall_ms();
}

int site_dial(const Site *site)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) < 0)
		return -1;
	if (socket_send(site->inlet.fd, "", 1, &(FdList){ { ends[1] }, 1 }) < 0)
		close_fd(&ends[0]);
	close_fd(&ends[1]);
	return ends[0];
}

static void site_free(Site *site)
{
	if (!site)
		return;
	visits_cut(site);
	watch_close(&site->inlet);
	close_fd(&site->offer);
	LIST_REMOVE(site, link);
	site_count--;
	free(site->id);
	free(site->face.origin);
	free(site);
}

/* The public socket goes first, so that whoever finds the other one closed can start a router in our place. */
static bool close_if_unneeded(void)
{
	if (site_count > 0 || caller_count > 0)
		return false;
	visits_stop();
	watch_close(&listener);
	return true;
}

/* An expired site stays, to say so. */
static void heed_expiry(Site *site)
{
	int64_t left_ms = site->expires_ms - wall_ms();

	watch_expire_in(&site->inlet, left_ms > 0 ? MIN(left_ms, EXPIRY_CHECK_MS) : 0);
	if (site->expires_ms && left_ms <= 0)
		visits_cut(site);
}

static void on_inlet(void *site, uint32_t events)
{
	if (!events) {
		heed_expiry(site);
		return;
	}
	site_free(site);
	if (close_if_unneeded())
		_exit(EXIT_SUCCESS);
}

static Site *site_new(const char *id, const HostName *host)
{
	Site *site = xmalloc(sizeof(*site));

	*site = (Site){ .id = xstrdup(id), .host = *host, .offer = -1 };
	watch_init(&site->inlet, -1, on_inlet, site);
	LIST_INSERT_HEAD(&sites, site, link);
	site_count++;
	return site;
}

/* Gives an errno. */
static int offer(Reader *arguments, FdList *fds, int connection)
{
	const char *id = reader_string(arguments);
	_cleanup_free_ char *origin = xstrdup(reader_string(arguments));
	Face face = { .origin = origin, .port = (uint16_t)reader_u32(arguments) };
	Authority authority;

	face.keep_host = reader_u32(arguments) == 1;
	int64_t expires_ms = (int64_t)reader_u64(arguments);
	if (arguments->failed || fds->count != 1 || !face_authority(&face, &authority))
		return EINVAL;
	if (site_find(&authority.host) != site_find_id(id)) {
		site_free(site_find(&authority.host));
		site_free(site_find_id(id));
	}
	/* Expired ones give way: the supervisor counts only the others. */
	for (Site *old = LIST_FIRST(&sites), *next; old && site_count >= SHARES_MAX; old = next) {
		next = LIST_NEXT(old, link);
		if (site_has_expired(old))
			site_free(old);
	}
	Site *site = site_find_id(id);
	if (!site && site_count >= SHARES_MAX)
		return ENOSPC;
	site = site ?: site_new(id, &authority.host);
	replace_string(&site->face.origin, TAKE_POINTER(origin));
	site->face = face;
	site->expires_ms = expires_ms;
	close_fd(&site->offer);
	site->offer = fcntl(connection, F_DUPFD_CLOEXEC, 0);
	watch_close(&site->inlet);
	watch_init(&site->inlet, fds->items[--fds->count], on_inlet, site);
	/* Room for a burst of requests, as far as the machine allows it. */
	setsockopt(site->inlet.fd, SOL_SOCKET, SO_SNDBUF, &(int){ (int)MIB }, sizeof(int));
	watch_want(&site->inlet, EPOLLIN);
	heed_expiry(site);
	return 0;
}

static int perform(Reader *packet, FdList *fds, int connection)
{
	switch (reader_u32(packet)) {
	case ROUTER_OFFER:
		return offer(packet, fds, connection);
	case ROUTER_WITHDRAW:
		site_free(site_find_id(reader_string(packet)));
		return 0;
	default:
		return EOPNOTSUPP;
	}
}

static void on_request(void *object, _unused_ uint32_t events)
{
	_cleanup_free_ Watch *watch = object;
	_cleanup_close_ int connection = watch_release(watch);
	_cleanup_(fdlist_close) FdList fds = { 0 };
	char bytes[ROUTER_PACKET_MAX];
	ssize_t size = socket_receive(connection, bytes, sizeof(bytes), &fds);
	const uint32_t answer = (uint32_t)perform(&(Reader){ bytes, (size_t)MAX(size, 0), false }, &fds, connection);

	caller_count--;
	bool finished = close_if_unneeded();
	socket_send(connection, &answer, sizeof(answer), NULL);
	if (finished)
		_exit(EXIT_SUCCESS);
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
	caller_count++;
}

void sites_start(void)
{
	watch_init(&listener, ROUTER_FD_CONTROL, on_caller, NULL);
	watch_want(&listener, EPOLLIN);
}
