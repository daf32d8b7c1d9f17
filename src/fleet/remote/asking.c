#include "src/fleet/remote/asking.h"

#include "runtime/bounds.h"
#include "runtime/files/call.h"
#include "runtime/standin.h"
#include "src/base/base64.h"
#include "src/fleet/remote/errand.h"
#include "src/fleet/remote/post.h"
#include "src/supervisor/limits/limits.h"

typedef int Asking(Errand *errand, Message *request, Message *answer, Error *error);

static int malformed(Error *error)
{
	return error_set(error, ERROR_USAGE, "the request is malformed");
}

static int relay(Errand *errand, Message *request, Message *answer, Error *error)
{
	return runtime_relay(errand->twin->runtime, request, answer, error);
}

static int attach(Errand *errand, _unused_ Message *request, _unused_ Message *answer, Error *error)
{
	if (errand_check_stream(errand->call, LINK_PACKETS, error) < 0)
		return -1;
	return runtime_attach(errand->twin->runtime, (uint32_t)json_get_integer(errand->call->params, "number"),
			      errand->call->stream, error);
}

/* Such as git, for a publish. It gets this machine's programs, and so its variables. */
static int spawn_helper(Errand *errand, Message *request, _unused_ Message *answer, Error *error)
{
	_cleanup_(command_plan_clear) CommandPlan plan = { 0 };
	_cleanup_(strlist_clear) StringList environment = { 0 };
	Reader reader = message_reader(request);

	if (errand_check_stream(errand->call, LINK_PACKETS, error) < 0 || wire_get_command(&reader, &plan, error) < 0 ||
	    errand_make_request(errand, error) < 0)
		return -1;
	runtime_environment(launch_home(errand->request), &errand->request->environment, NULL, &environment);
	const CommandSpec spec = {
		.argv = &plan.argv,
		.environment = &environment,
		.directory = plan.directory,
		.umask = plan.umask,
		.stream = errand->call->stream,
		.host_programs = plan.host_programs,
	};
	return runtime_spawn_helper(errand->twin->runtime, &spec, error);
}

static int call_on_files(Errand *errand, Message *request, Message *answer, Error *error)
{
	_cleanup_(file_call_clear) FileCall call = { .stream = errand->call->stream };
	_cleanup_(file_answer_clear) FileAnswer found = { 0 };
	Reader reader = message_reader(request);

	if (!wire_get_file_call(&reader, &call))
		return malformed(error);
	if ((file_call_has_stream(&call) && errand_check_stream(errand->call, LINK_PACKETS, error) < 0) ||
	    runtime_file_call(errand->twin->runtime, &call, &found, error) < 0)
		return -1;
	wire_put_file_answer(&answer->body, &found);
	return 0;
}

static int freeze(Errand *errand, _unused_ Message *request, _unused_ Message *answer, Error *error)
{
	if (post_note_frozen(errand->twin, errand->run, true, error) < 0)
		return -1;
	return runtime_freeze(errand->twin->runtime, error);
}

static int thaw(Errand *errand, _unused_ Message *request, _unused_ Message *answer, Error *error)
{
	runtime_thaw(errand->twin->runtime);
	return post_note_frozen(errand->twin, errand->run, false, error);
}

static int pause_or_resume(Errand *errand, Message *request, _unused_ Message *answer, Error *error)
{
	if (errand_make_request(errand, error) < 0)
		return -1;
	return limits_pause(errand->request, errand->twin, request->type == REQUEST_PAUSE, error);
}

/* The time to live of our own settings still holds. */
static int set_expiry(Errand *errand, Message *request, _unused_ Message *answer, Error *error)
{
	Reader reader = message_reader(request);
	uint64_t left_ms = reader_u64(&reader);
	int64_t asked_ms = left_ms ? wall_ms() + (int64_t)MIN(left_ms, INT64_MAX / 2) : 0;
	int64_t own_ms = limits_expiry(errand->twin);

	return runtime_set_expiry(errand->twin->runtime, asked_ms && own_ms ? MIN(asked_ms, own_ms) : asked_ms ?: own_ms,
				  error);
}

int asking_serve(LinkRequest *call, Error *error)
{
	static Asking *const askings[] = {
		[REQUEST_SPAWN] = spawn_helper,	   [REQUEST_FILE] = call_on_files,
		[REQUEST_ATTACH] = attach,	   [REQUEST_SIGNAL] = relay,
		[REQUEST_INPUT] = relay,	   [REQUEST_CONCEAL] = relay,
		[REQUEST_KILL_FOR] = relay,	   [REQUEST_LIST_PROCESSES] = relay,
		[REQUEST_KNOWS_COMMAND] = relay,   [REQUEST_MEASURE] = relay,
		[REQUEST_FREEZE] = freeze,	   [REQUEST_THAW] = thaw,
		[REQUEST_PAUSE] = pause_or_resume, [REQUEST_UNPAUSE] = pause_or_resume,
		[REQUEST_SET_EXPIRY] = set_expiry,
	};
	uint64_t type = (uint64_t)json_get_integer(call->params, "type");
	const char *body = json_get_string(call->params, "body") ?: "";
	_cleanup_(message_clear) Message request = { .type = (uint32_t)type };
	_cleanup_(message_clear) Message answer = { 0 };
	_cleanup_(buffer_clear) Buffer text = { 0 };
	_cleanup_errand_ Errand errand = { 0 };

	if (type >= ARRAY_SIZE(askings) || !askings[type] || !base64_decode(&request.body, body, strlen(body)))
		return malformed(error);
	if (errand_find_run(call, &errand, error) < 0)
		return -1;
	if (askings[type](&errand, &request, &answer, error) < 0) {
		json_set_integer(call->details = json_new(JSON_OBJECT), "errno", error->errnum);
		return -1;
	}
	base64_encode(&text, buffer_text(&answer.body), answer.body.size);
	json_set_string(call->result, "body", buffer_text(&text));
	return 0;
}
