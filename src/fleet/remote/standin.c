#include "src/fleet/remote/standin.h"

#include <signal.h>

#include "netns/loopback.h"
#include "runtime/standin.h"
#include "src/base/base64.h"
#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/stream.h"
#include "src/fleet/mirror/mirror.h"
#include "src/fleet/remote/conduit.h"
#include "src/fleet/remote/protocol.h"

/* In the session's directory. */
#define ANCHOR RUNTIME_FOREIGN_PREFIX "anchor"
#define PAUSED RUNTIME_FOREIGN_PREFIX "paused"
#define MEASURE_TIMEOUT_MS (2 * SECOND_MS)
/* For the twin's commands to end as the time to live has them, and for us to hear of it. */
#define EXPIRY_LAG_MS (5 * SECOND_MS)

typedef int Step(Tether *tether, const Message *request, Message *answer, Error *error);

int standin_prepare(Tether *tether, const Caller *caller, Error *error)
{
	if (tether_await_line(tether, error) < 0 ||
	    (tether->written && mirror_send(tether->session, caller, error) < 0))
		return -1;
	/* Whoever has the project open may write again, until the thaw. */
	tether->written &= tether->frozen;
	return 0;
}

static int pass_on(Tether *tether, const Message *request, int64_t timeout_ms, Message *answer, Error *error)
{
	_cleanup_json_ Json *params = tether_params(tether);
	_cleanup_(buffer_clear) Buffer text = { 0 };
	LinkCall call = { .method = METHOD_ASK, .params = params, .timeout_ms = timeout_ms };

	base64_encode(&text, buffer_text(&request->body), request->body.size);
	json_set_integer(params, "type", request->type);
	json_set_string(params, "body", buffer_text(&text));
	if (request->fds.count > 0) {
		call.stream = LINK_PACKETS;
		call.socket = &request->fds.items[0];
	}
	_cleanup_json_ Json *result = tether_call(tether, call, error);
	if (!result)
		return -1;
	const char *body = json_get_string(result, "body") ?: "";
	if (strlen(body) / 2 <= WIRE_MESSAGE_MAX && base64_decode(&answer->body, body, strlen(body)))
		return 0;
	return error_set(error, ERROR_UNAVAILABLE, "the node %s gave a malformed answer", tether->node);
}

static int ask(Tether *tether, const Message *request, Message *answer, Error *error)
{
	return tether_await_line(tether, error) < 0 ? -1 : pass_on(tether, request, 0, answer, error);
}

static int ask_of_files(Tether *tether, const Message *request, Message *answer, Error *error)
{
	if (standin_prepare(tether, NULL, error) < 0)
		return -1;
	return pass_on(tether, request, LONG_CALL_TIMEOUT_MS, answer, error);
}

static bool is_connected(Tether *tether)
{
	HOLD(&tether->lock);

	return tether->connected;
}

/* The meter asks each second, under the session's lock. */
static int measure(Tether *tether, const Message *request, Message *answer, Error *error)
{
	int64_t deadline_ms = monotonic_ms() + MEASURE_TIMEOUT_MS;

	if (!is_connected(tether) || node_is_slow(tether->node))
		return node_is_away(tether->node, error);
	int result = pass_on(tether, request, MEASURE_TIMEOUT_MS, answer, error);
	if (result < 0 && monotonic_ms() >= deadline_ms)
		node_note_slow(tether->node);
	return result;
}

/* A twin that has stopped for a change of terms has none. */
static int list_processes(Tether *tether, const Message *request, Message *answer, Error *error)
{
	return ask(tether, request, answer, error) == 0 || error->errnum == ESRCH ? 0 : -1;
}

/* With the node away, SIGKILL still ends commands here, and so frees whoever waits for them. */
static int send_signal(Tether *tether, const Message *request, Message *answer, Error *error)
{
	Reader reader = message_reader(request);
	uint32_t number = reader_u32(&reader);
	bool kills = reader_u32(&reader) == SIGKILL;

	if (ask(tether, request, answer, error) == 0)
		return 0;
	/* The link may have broken just now, with the lease not yet run out. */
	if (error->code != ERROR_UNAVAILABLE)
		return -1;
	if (!kills)
		return error_hint(error,
				  "try again later; '--signal KILL' ends commands here now, and there when it is back");
	HOLD(&tether->lock);
	ARRAY_FOREACH(command, &tether->commands)
		if (!number || (*command)->number == number)
			tether_abandon(tether, *command, EXIT_SIGNAL_BASE + SIGKILL);
	return 0;
}

/* A supervisor that is starting asks no other node. The line tells it what has become of each command. */
static int know_command(Tether *tether, const Message *request, Message *answer, Error *error)
{
	if (tether->session)
		return ask(tether, request, answer, error);
	buffer_put_u32(&answer->body, 1);
	return 0;
}

static int attach(Tether *tether, const Message *request, _unused_ Message *answer, Error *error)
{
	Reader reader = message_reader(request);
	uint32_t number = reader_u32(&reader);
	_cleanup_close_ int far = tether_await_line(tether, error) < 0 ? -1 : conduit_attach(tether, number, error);

	return far < 0 ? -1 : conduit_start(tether, number, request->fds.items[0], far, false, error);
}

static int open_project(Tether *tether, _unused_ const Message *request, Message *answer, Error *error)
{
	Session *session = tether->session;
	_cleanup_(request_freep) Request *own = request_new_internal(session->sandbox, NULL, NULL);
	int project = request_load_settings(own, error) < 0 ? -1 : mirror_open_project(own, session, error);

	if (project < 0)
		return -1;
	tether->written = true;
	answer->fds = (FdList){ { project }, 1 };
	return 0;
}

static int thaw(Tether *tether, const Message *request, Message *answer, Error *error)
{
	Error failure;

	/* What is not sent now is before the next command. */
	if (standin_prepare(tether, NULL, &failure) == 0)
		tether->written = false;
	else if (tether->written)
		supervisor_log("cannot send the files of %s: %s", tether->session->name, failure.message);
	tether->frozen = false;
	/* A line can outlast a cut for which a call is given up. */
	if (is_connected(tether) && pass_on(tether, request, 0, answer, error) < 0)
		tether_break_line(tether);
	return 0;
}

/* A new line undoes a freeze of which only the answer was lost, and is what a restarted worker lacks. */
static int ask_to_freeze(Tether *tether, const Message *request, Message *answer, Error *error)
{
	for (int tries = 0; tries < 2; tries++) {
		if (standin_prepare(tether, NULL, error) < 0)
			return -1;
		if (pass_on(tether, request, LONG_CALL_TIMEOUT_MS, answer, error) == 0)
			return 0;
		if (error->code != ERROR_UNAVAILABLE)
			return -1;
		tether_break_line(tether);
	}
	return -1;
}

/* Whoever freezes a session goes on to read its files. */
static int freeze(Tether *tether, const Message *request, Message *answer, Error *error)
{
	if (ask_to_freeze(tether, request, answer, error) < 0)
		return -1;
	tether->frozen = true;
	if (mirror_fetch(tether->session, true, error) == 0)
		return 0;
	thaw(tether, &(Message){ .type = REQUEST_THAW }, answer, &(Error){ 0 });
	return -1;
}

bool standin_was_paused(const Tether *tether)
{
	return faccessat(tether->directory, PAUSED, F_OK, 0) == 0;
}

void standin_forget_pause(const Tether *tether)
{
	unlinkat(tether->directory, PAUSED, 0);
}

static int pause_or_resume(Tether *tether, const Message *request, Message *answer, Error *error)
{
	if (ask(tether, request, answer, error) < 0)
		return -1;
	if (request->type == REQUEST_PAUSE)
		write_file(tether->directory, PAUSED, "", 0, 0600);
	else
		standin_forget_pause(tether);
	return 0;
}

/* Both inits keep it, so it holds with either node away. Their clocks may differ, so the twin's gets the time left. */
static int set_expiry(Tether *tether, Message *request, Message *answer, Error *error)
{
	_cleanup_(message_clear) Message relative = { .type = request->type };
	Reader reader = message_reader(request);
	int64_t expires_ms = (int64_t)reader_u64(&reader);

	buffer_put_u64(&relative.body, expires_ms ? (uint64_t)MAX(expires_ms - wall_ms(), 1) : 0);
	buffer_truncate(&request->body, 0);
	buffer_put_u64(&request->body, expires_ms ? (uint64_t)expires_ms + EXPIRY_LAG_MS : 0);
	return ask(tether, &relative, answer, error) < 0 ? -1 : STANDIN_NOT_TAKEN;
}

static int call(void *tether, Message *request, Message *answer, Error *error)
{
	static Step *const steps[] = {
		[REQUEST_OPEN_PROJECT] = open_project,
		[REQUEST_SPAWN] = ask_of_files,
		[REQUEST_FILE] = ask_of_files,
		[REQUEST_ATTACH] = attach,
		[REQUEST_SIGNAL] = send_signal,
		[REQUEST_INPUT] = ask,
		[REQUEST_CONCEAL] = ask,
		[REQUEST_KILL_FOR] = ask,
		[REQUEST_LIST_PROCESSES] = list_processes,
		[REQUEST_KNOWS_COMMAND] = know_command,
		[REQUEST_MEASURE] = measure,
		[REQUEST_FREEZE] = freeze,
		[REQUEST_THAW] = thaw,
		[REQUEST_PAUSE] = pause_or_resume,
		[REQUEST_UNPAUSE] = pause_or_resume,
	};

	if (request->type == REQUEST_SET_EXPIRY)
		return set_expiry(tether, request, answer, error);
	if (request->type >= ARRAY_SIZE(steps) || !steps[request->type])
		return STANDIN_NOT_TAKEN;
	return steps[request->type](tether, request, answer, error);
}

static int next_event(void *context, CommandEnd *end)
{
	Tether *tether = context;
	HOLD(&tether->lock);

	ARRAY_FOREACH(command, &tether->commands) {
		if ((*command)->ended && !TAKE((*command)->reported, true)) {
			*end = (*command)->end;
			return 1;
		}
	}
	return tether->lost ? -1 : 0;
}

static void set_anchor(Tether *tether, Runtime *anchor)
{
	HOLD(&tether->anchor_lock);

	tether->anchor = anchor;
}

static void release(void *context)
{
	_cleanup_(tether_unrefp) Tether *tether = context;

	set_anchor(tether, NULL);
}

/* It never runs a command, so it ends with the supervisor, and the next one makes another. */
Runtime *standin_start(const Sandbox *sandbox, int64_t workspace, Tether *tether, Error *error)
{
	static const Standin standin = { call, next_event, release };
	_cleanup_free_ char *parent = launch_directory(sandbox, workspace);
	_cleanup_free_ char *directory = path_join(parent, ANCHOR);
	const RuntimeSpec spec = {
		.init_program = sandbox->supervisor->init_program,
		.directory = directory,
		.state_directory = sandbox->supervisor->instance.state_directory,
		.project_path = NO_CHECKOUT_PATH,
		.project_mode = 0700,
		.layer_directory = directory,
		.layers = &(StringList){ 0 },
		.home = "/home/nobody",
		.ephemeral = true,
		.strict = true,
	};
	Runtime *anchor = sandbox_check_alive(sandbox, error) < 0 ? NULL : runtime_start(&spec, error);
	_cleanup_close_ int netlink = anchor ? runtime_open_netlink(anchor, error) : -1;

	if (netlink >= 0 && loopback_bring_up(netlink, error) == 0) {
		set_anchor(tether, anchor);
		runtime_set_standin(anchor, &standin, tether_ref(tether));
		return anchor;
	}
	if (anchor)
		runtime_stop(anchor, true);
	runtime_free(anchor);
	return NULL;
}
