/* The caller's side of link.h. */
#include <poll.h>

#include "src/base/file.h"
#include "src/base/text.h"
#include "src/fleet/link/link.h"
#include "src/fleet/link/member.h"
#include "src/fleet/link/message.h"
#include "src/fleet/link/protocol.h"
#include "src/fleet/link/serve.h"

#define ASK_AGAIN_MS 200

struct LinkPending {
	Supervisor *supervisor;
	LinkCall call; /* of its pointers, only the callbacks' are good */
	char *node;
	int64_t deadline_ms;
	int socket;
	int stream;
};

void link_pending_free(LinkPending *pending)
{
	if (!pending)
		return;
	close_fd(&pending->socket);
	close_fd(&pending->stream);
	free(pending->node);
	free(pending);
}

/* It may also return when there is no news. */
static int await(const LinkPending *pending, short events, Error *error)
{
	const LinkCall *call = &pending->call;
	int64_t left_ms = pending->deadline_ms - monotonic_ms();

	if (call->is_abandoned && call->is_abandoned(call->context))
		return error_set(error, ERROR_CANCELLED, "the call to node %s was cancelled", pending->node);
	if (left_ms <= 0) {
		error_set(error, ERROR_UNAVAILABLE, "node %s has not answered within %s", pending->node,
			  format_duration(call->timeout_ms).text);
		error->errnum = ETIMEDOUT;
		return error_hint(error, "'ephrun node ls' shows its state");
	}
	jobs_step_aside(pending->supervisor->jobs);
	poll(&(struct pollfd){ .fd = pending->socket, .events = events }, 1,
	     (int)MIN(left_ms, call->is_abandoned ? ASK_AGAIN_MS : HOUR_MS));
	jobs_step_in(pending->supervisor->jobs);
	return 0;
}

static int add_pair(int type, int *ours, FdList *theirs)
{
	int ends[2];

	if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends) < 0)
		return -1;
	*ours = ends[0];
	theirs->items[theirs->count++] = ends[1];
	return 0;
}

static int add_stream(LinkPending *pending, const LinkCall *call, FdList *theirs)
{
	if (call->stream == LINK_NO_STREAM)
		return 0;
	if (!call->socket)
		return add_pair(link_socket_type(call->stream), &pending->stream, theirs);
	int copy = fcntl(*call->socket, F_DUPFD_CLOEXEC, 0);
	if (copy >= 0)
		theirs->items[theirs->count++] = copy;
	return copy;
}

static int open_call(LinkPending *pending, const LinkCall *call, Error *error)
{
	_cleanup_(standing_clear) Standing standing = member_standing(pending->supervisor, JOIN_PATIENCE_MS);
	_cleanup_(fdlist_close) FdList theirs = { 0 };
	_cleanup_json_ Json *message = control_new("call");
	const LinkMethod *method = serve_find_method(call->method);

	if (!node_name_is_valid(call->node))
		return error_set(error, ERROR_USAGE, "'%.100s' is not the name of a node", pending->node);
	/* A short break is waited out. */
	if (!standing.connected && standing.epoch == 0) {
		*error = standing.problem;
		error->code = ERROR_UNAVAILABLE;
		return error_context(error, "cannot reach node %s", call->node);
	}
	if (add_pair(SOCK_SEQPACKET, &pending->socket, &theirs) < 0 || add_stream(pending, call, &theirs) < 0)
		return error_errno(error, "cannot make a socket");
	json_set_string(message, "node", call->node);
	json_set_string(message, "method", call->method);
	json_set_boolean(message, "order", !method || !method->from_anyone);
	json_set_integer(message, "stream", call->stream);
	return member_send(message, &theirs, error);
}

LinkPending *link_begin(Supervisor *supervisor, const LinkCall *call, Error *error)
{
	_cleanup_(link_pending_freep) LinkPending *pending = xmalloc(sizeof(LinkPending));
	_cleanup_(departure_clear) Departure params = { 0 };

	*pending = (LinkPending){
		.supervisor = supervisor,
		.call = *call,
		.node = xstrdup(call->node ?: ""),
		.deadline_ms = call->timeout_ms > 0 ? monotonic_ms() + call->timeout_ms : INT64_MAX,
		.socket = -1,
		.stream = -1,
	};
	if (departure_begin(&params, call->params ?: &(Json){ .type = JSON_OBJECT }, LINK_PARAMS_MAX, error) < 0 ||
	    open_call(pending, call, error) < 0)
		return NULL;
	while (!departure_send(&params, pending->socket))
		if (await(pending, POLLOUT, error) < 0)
			return NULL;
	return TAKE_POINTER(pending);
}

int link_take_stream(LinkPending *pending)
{
	return TAKE_FD(pending->stream);
}

static Json *take_answer(Json *message, const char *node, Json **failure, Error *error)
{
	_cleanup_json_ Json *result = json_detach(message, "result");
	_cleanup_json_ Json *refusal = json_detach(message, "error");

	if (result && result->type == JSON_OBJECT)
		return TAKE_POINTER(result);
	if (!refusal || refusal->type != JSON_OBJECT) {
		error_set(error, ERROR_UNAVAILABLE, "node %s has answered with neither a result nor a failure", node);
		return NULL;
	}
	json_to_error(refusal, error);
	if (failure)
		*failure = TAKE_POINTER(refusal);
	return NULL;
}

Json *link_finish(LinkPending *pending, Json **failure, Error *error)
{
	_cleanup_(buffer_clear) Buffer text = { 0 };

	for (;;) {
		_cleanup_json_ Json *message = NULL;

		if (await(pending, POLLIN, error) < 0 ||
		    arrival_read(&text, pending->socket, LINK_ANSWER_MAX, pending->node, &message, error) < 0)
			return NULL;
		if (message)
			return take_answer(message, pending->node, failure, error);
	}
}

Json *link_call(Supervisor *supervisor, const LinkCall *call, Json **failure, Error *error)
{
	_cleanup_(link_pending_freep) LinkPending *pending = link_begin(supervisor, call, error);

	return pending ? link_finish(pending, failure, error) : NULL;
}
