#include "src/fleet/link/node/clerk.h"

#include <poll.h>

#include "src/base/file.h"
#include "src/base/text.h"
#include "src/fleet/link/node/roster.h"
#include "src/fleet/link/node/self.h"
#include "src/fleet/link/node/server.h"

/* A server that restarts is waited for, but not for longer than a lease. */
#define PATIENCE_MAX_MS (10 * SECOND_MS)
#define RETRY_MS 50

typedef struct Query {
	Json *message;
	int socket;
} Query;

static atomic_size_t running;
static atomic_bool stopping;

static int write_key(Bucket bucket, const char *node, const char *value, Error *error)
{
	if (bucket_put(bucket, node, value, &(uint64_t){ ANY_REVISION }, error) < 0)
		return -1;
	return roster_read(bucket, node, NULL, error);
}

static int perform(const Json *query, int64_t *epoch, Error *error)
{
	const char *verb = json_get_string(query, "verb");
	const char *node = json_get_string(query, "node");

	if (roster_read(BUCKET_LEASES, node, epoch, error) < 0)
		return -1;
	if (text_equal(verb, "epoch"))
		return 0;
	if (server_role() < ROLE_OPERATOR) {
		error_set(error, ERROR_FORBIDDEN, "%s has a worker's credentials, which cannot %s a node", self.name,
			  verb);
		return error_hint(error, "run this on an operator's machine");
	}
	if (roster_read(BUCKET_NODES, node, NULL, error) < 0)
		return -1;
	if (!roster_has(node)) {
		error_set(error, ERROR_NOT_FOUND, "the fleet has no node %s", node);
		return error_hint(error, "'ephrun node ls' lists them");
	}
	if (text_equal(verb, "drain"))
		return write_key(BUCKET_DRAINS, node, json_get_boolean(query, "draining") ? DRAIN_ON : DRAIN_OFF,
				 error);
	if (*epoch > 0) {
		error_set(error, ERROR_BUSY, "node %s still holds its lease", node);
		return error_hint(error, "take [fleet] out of its settings, or run 'ephrun shutdown' there");
	}
	_cleanup_free_ char *nothing = xasprintf("{\"version\":%d}", FLEET_PROTOCOL);
	if (write_key(BUCKET_DRAINS, node, DRAIN_OFF, error) < 0)
		return -1;
	return write_key(BUCKET_NODES, node, nothing, error);
}

static void finish(Query *query, int64_t epoch, const Error *error)
{
	_cleanup_json_ Json *answer = control_new("answer");

	json_set_integer(answer, "epoch", epoch);
	if (error)
		json_set(answer, "error", json_from_error(error));
	control_send(CONTROL, answer, &(FdList){ { query->socket }, 1 });
	close_fd(&query->socket);
	json_free(query->message);
	free(query);
	running--;
}

static void *serve(void *argument)
{
	Query *query = argument;
	int64_t deadline_ms = monotonic_ms() + MIN(self.lease_ms, PATIENCE_MAX_MS);
	int64_t epoch = 0;
	Error error;
	int result;

	while ((result = perform(query->message, &epoch, &error)) < 0 && error.code == ERROR_UNAVAILABLE && !stopping &&
	       monotonic_ms() < deadline_ms)
		poll(NULL, 0, RETRY_MS);
	finish(query, epoch, result < 0 ? &error : NULL);
	return NULL;
}

void clerk_take(Json *message, int socket)
{
	Query *query = xmalloc(sizeof(Query));
	pthread_t thread;
	Error error;

	*query = (Query){ message, socket };
	running++;
	errno = pthread_create(&thread, NULL, serve, query);
	if (errno == 0) {
		pthread_detach(thread);
		return;
	}
	error_errno(&error, "cannot start a thread");
	finish(query, 0, &error);
}

void clerk_stop(void)
{
	stopping = true;
	while (running > 0)
		poll(NULL, 0, RETRY_MS);
}
