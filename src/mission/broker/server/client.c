#include "src/mission/broker/server/client.h"

#include <microhttpd.h>
#include <poll.h>

#include "src/base/file.h"
#include "src/base/text.h"
#include "src/mission/broker/server/exchange.h"
#include "src/mission/broker/server/loop.h"

#define CLIENTS_MAX 2048

static struct {
	Client **items;
	size_t count;
	size_t capacity;
} clients;

size_t client_count(void)
{
	return clients.count;
}

Client *client_find(const char *key, const char *value)
{
	ARRAY_FOREACH(client, &clients)
		if (value && text_equal(json_get_string((*client)->order, key), value))
			return *client;
	return NULL;
}

static int daemon_fd(const Client *client)
{
	return MHD_get_daemon_info(client->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
}

static void hear_daemon(void *context, _unused_ int fd, _unused_ uint32_t events)
{
	((Client *)context)->stirred = true;
}

static void close_daemon(Client *client)
{
	if (!client->daemon)
		return;
	loop_unwatch(client->init);
	close_fd(&client->init);
	loop_unwatch(daemon_fd(client));
	exchanges_close(client);
	client->daemon = NULL;
	client->listener = -1;
}

static void hear_init(void *context, int fd, _unused_ uint32_t events)
{
	if (is_ready(fd, POLLIN))
		close_daemon(context);
}

static int open_daemon(Client *client, FdList *fds, Error *error)
{
	client->daemon = exchanges_open(client, fds->items[0]);
	if (!client->daemon)
		return error_errno(error, "cannot serve the session");
	client->listener = fds->items[0];
	client->init = fds->items[1];
	fds->count = 0;
	loop_watch(daemon_fd(client), EPOLLIN, hear_daemon, client);
	loop_watch(client->init, EPOLLIN, hear_init, client);
	client->stirred = true;
	return 0;
}

int client_admit(const Json *order, FdList *fds, Error *error)
{
	_cleanup_(strlist_clear) StringList variables = { 0 };
	_cleanup_(upstream_clear) Upstream upstream = { 0 };
	Client *client = client_find("token", json_get_string(order, "token"));

	if (!json_get_string(order, "token"))
		return error_set(error, ERROR_USAGE, "an order has no token");
	json_get_strings(order, "upstream", &variables);
	if (upstream_parse(&variables, &upstream, error) < 0)
		return -1;
	if (!client && clients.count >= CLIENTS_MAX)
		return error_set(error, ERROR_LIMIT, "the gateway serves %d sessions at most", CLIENTS_MAX);
	if (!client) {
		client = xmalloc(sizeof(Client));
		*client = (Client){ .listener = -1, .init = -1 };
		*ARRAY_PUSH(&clients) = client;
	}
	json_free(client->order);
	client->order = json_copy(order);
	upstream_clear(&client->upstream);
	client->upstream = TAKE_STRUCT(upstream);
	return client->daemon || fds->count != 2 ? 0 : open_daemon(client, fds, error);
}

static void run_daemon(Client *client, int64_t now_ms)
{
	MHD_UNSIGNED_LONG_LONG left_ms;

	if (!client->stirred && client->due_ms > now_ms)
		return;
	client->stirred = false;
	MHD_run(client->daemon);
	client->due_ms = MHD_get_timeout(client->daemon, &left_ms) == MHD_YES
				 ? now_ms + (int64_t)MIN(left_ms, (uint64_t)HOUR_MS)
				 : NEVER;
}

static void client_free(Client *client)
{
	json_free(client->order);
	upstream_clear(&client->upstream);
	free(client->exchanges.items);
	free(client);
}

int64_t clients_tend(void)
{
	int64_t now_ms = monotonic_ms();
	int64_t due_ms = NEVER;

	for (size_t i = clients.count; i-- > 0;) {
		Client *client = clients.items[i];

		if (client->daemon) {
			run_daemon(client, now_ms);
			due_ms = MIN(due_ms, client->due_ms);
		} else if (client->holds == 0) {
			clients.items[i] = clients.items[--clients.count];
			client_free(client);
		}
	}
	return due_ms;
}

void clients_end(void)
{
	ARRAY_FOREACH(client, &clients)
		close_daemon(*client);
}
