#include "src/fleet/link/serve.h"

#include <poll.h>

#include "src/base/file.h"
#include "src/base/text.h"
#include "src/fleet/link/member.h"
#include "src/fleet/link/message.h"
#include "src/fleet/link/ping.h"

#define PARAMS_PATIENCE_MS (10 * MINUTE_MS)

typedef struct Served {
	LinkRequest request;
	Json *call;
} Served;

const LinkMethod *serve_find_method(const char *name)
{
	const LinkMethod *const tables[] = { ping_methods, mirror_methods, remote_methods, driver_methods };

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		for (const LinkMethod *method = tables[i]; method->name; method++)
			if (text_equal(method->name, name))
				return method;
	return NULL;
}

static int send_message(Served *served, const Json *message, Error *error)
{
	_cleanup_(departure_clear) Departure departure = { 0 };

	if (departure_begin(&departure, message, LINK_ANSWER_MAX, error) < 0)
		return -1;
	while (!departure_send(&departure, served->request.socket))
		poll(&(struct pollfd){ .fd = served->request.socket, .events = POLLOUT }, 1, -1);
	return 0;
}

static const LinkMethod *admit(const Served *served, Error *error)
{
	_cleanup_(standing_clear) Standing standing = member_standing(served->request.supervisor, 0);
	const char *name = json_get_string(served->call, "method");
	const LinkMethod *method = serve_find_method(name);

	if (!standing.name || served->request.supervisor->stopping) {
		error_set(error, ERROR_UNAVAILABLE, "the node is leaving the fleet");
	} else if (!method) {
		error_set(error, ERROR_UNSUPPORTED, "node %s does not know the method '%s'", standing.name, name);
		error_hint(error, "run the same version of ephrun on both nodes");
	} else if (!method->from_anyone && !json_get_boolean(served->call, "order")) {
		error_set(error, ERROR_FORBIDDEN, "node %s takes '%s' only from an operator", standing.name, name);
	} else if (!method->from_anyone && !standing.is_worker) {
		error_set(error, ERROR_FORBIDDEN, "node %s is not a worker", standing.name);
		error_hint(error, "choose another, or set worker = yes in its [fleet]");
	} else {
		return method;
	}
	return NULL;
}

static Json *read_params(const LinkRequest *request, size_t limit, Error *error)
{
	_cleanup_(buffer_clear) Buffer text = { 0 };
	int64_t deadline_ms = monotonic_ms() + PARAMS_PATIENCE_MS;
	Json *params = NULL;

	for (int64_t left_ms; !params && (left_ms = deadline_ms - monotonic_ms()) > 0;) {
		poll(&(struct pollfd){ .fd = request->socket, .events = POLLIN }, 1, (int)left_ms);
		if (arrival_read(&text, request->socket, limit, request->node, &params, error) < 0)
			return NULL;
	}
	if (!params)
		error_set(error, ERROR_UNAVAILABLE, "the call of node %s has taken too long to arrive", request->node);
	return params;
}

static void answer(Served *served, int result, Error *error)
{
	_cleanup_json_ Json *message = json_new(JSON_OBJECT);

	if (result >= 0) {
		json_set(message, "result", TAKE_POINTER(served->request.result) ?: json_new(JSON_OBJECT));
		if (send_message(served, message, error) == 0)
			return;
		json_free(json_detach(message, "result"));
	}
	_cleanup_json_ Json *cause = json_from_error(error);
	Json *failure = json_set(message, "error", json_new(JSON_OBJECT));
	json_set_all(failure, served->request.details);
	json_set_all(failure, cause);
	if (send_message(served, message, error) < 0) {
		json_set(message, "error", TAKE_POINTER(cause));
		send_message(served, message, error);
	}
}

static void run(void *argument)
{
	Served *served = argument;
	LinkRequest *request = &served->request;
	Jobs *jobs = request->supervisor->jobs;
	Error error;

	jobs_step_aside(jobs);
	const LinkMethod *method = admit(served, &error);
	_cleanup_json_ Json *params =
		method ? read_params(request, method->from_anyone ? LINK_QUESTION_MAX : LINK_PARAMS_MAX, &error) : NULL;
	request->params = params;
	answer(served, params ? method->serve(request, &error) : -1, &error);
	close_fd(&request->stream);
	close_fd(&request->socket);
	json_free(request->result);
	json_free(request->details);
	json_free(served->call);
	free(served);
	jobs_step_in(jobs);
}

void serve_call(Supervisor *supervisor, const Json *message, FdList *fds)
{
	LinkStream kind = (LinkStream)json_get_integer(message, "stream");

	if (fds->count != (kind == LINK_NO_STREAM ? 1 : 2))
		return;
	Served *served = xmalloc(sizeof(Served));
	served->call = json_copy(message);
	served->request = (LinkRequest){
		.supervisor = supervisor,
		.node = json_get_string(served->call, "node"),
		.stream_kind = kind,
		.stream = kind == LINK_NO_STREAM ? -1 : fds->items[1],
		.result = json_new(JSON_OBJECT),
		.socket = fds->items[0],
	};
	fds->count = 0;
	jobs_add(supervisor->jobs, JOB_INTERNAL, run, served);
}
