#include "runtime/init/control.h"

#include <linux/netlink.h>
#include <signal.h>
#include <string.h>

#include "runtime/init/bounds.h"
#include "runtime/init/door.h"
#include "runtime/init/file_agent.h"
#include "runtime/init/measure.h"
#include "runtime/init/rebuild.h"
#include "src/base/clock.h"
#include "src/base/fault.h"
#include "src/base/file.h"

#define FREEZE_TIMEOUT_MS (20 * SECOND_MS)
#define FREEZE_RETRY_MS 2
/* What a handler returns if it answers later. */
#define DEFERRED 1

typedef struct Call {
	Message request;
	Reader arguments;
	Message answer;
} Call;

static void call_clear(Call *call)
{
	message_clear(&call->request);
	message_clear(&call->answer);
}

static void send_answer(int socket, uint32_t serial, const Error *error)
{
	_cleanup_(message_clear) Message answer = { .type = error ? MESSAGE_FAILED : MESSAGE_DONE, .serial = serial };

	if (error)
		wire_put_error(&answer.body, error);
	message_send(socket, &answer);
}

void control_answer(const Init *init, uint32_t serial, const Error *error)
{
	send_answer(init->requests, serial, error);
}

/* The freezer would hold it with the rest. The next file call gets a new one. */
static void dismiss_file_agent(Init *init)
{
	if (init->file_agent != 0)
		kill(TAKE(init->file_agent, 0), SIGKILL);
}

/* A pause outlasts this, unless it is still on its way. */
static void thaw(Init *init)
{
	if (init->freeze_deadline_ms != 0 && !init->frozen)
		bounds_unpause(init);
	if (bounds_need_freezer(init))
		dismiss_file_agent(init);
	else
		freezer_thaw(&init->freezer);
	init->frozen = false;
	init->freeze_deadline_ms = 0;
}

static void read_notices(Init *init)
{
	for (;;) {
		_cleanup_(message_clear) Message notice = { 0 };
		int received = message_receive(init->notices, &notice);

		if (received < 0 && errno == EAGAIN)
			return;
		if (received <= 0) {
			close_fd(&init->notices);
			return;
		}
		Reader reader = message_reader(&notice);
		Command *command =
			notice.type == NOTICE_ACKNOWLEDGED ? commands_find(&init->commands, reader_u32(&reader)) : NULL;
		if (command && command->state == COMMAND_ENDED)
			command->acknowledged = true;
		init->stopping |= notice.type == NOTICE_STOP;
	}
}

static void on_notices(void *init)
{
	read_notices(init);
}

static void disconnect(Init *init)
{
	read_notices(init);
	close_fd(&init->requests);
	close_fd(&init->notices);
	/* Processes that are about to be killed must not get to write in between. */
	if (!init->stopping)
		thaw(init);
	for (Command *command = TAILQ_FIRST(&init->commands.list); command; command = TAILQ_NEXT(command, link))
		command->reported = false;
}

static int give_fd(Call *call, int fd, Error *error)
{
	if (fd < 0)
		return error_errno(error, "the session's init cannot open a descriptor");
	call->answer.fds = (FdList){ { fd }, 1 };
	return 0;
}

static int open_project(Init *init, Call *call, Error *error)
{
	return give_fd(call, fcntl(init->bare_project, F_DUPFD_CLOEXEC, 0), error);
}

static int open_netlink(_unused_ Init *init, Call *call, Error *error)
{
	return give_fd(call, socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE), error);
}

static int open_socket(_unused_ Init *init, Call *call, Error *error)
{
	const void *bytes = reader_bytes(&call->arguments, sizeof(DoorSocket));
	DoorSocket wanted = { 0 };

	if (bytes)
		memcpy(&wanted, bytes, sizeof(wanted));
	return give_fd(call, door_make_socket(&wanted), error);
}

static int open_door(Init *init, Call *call, Error *error)
{
	return give_fd(call, door_replace(&init->door), error);
}

static int open_files(Init *init, Call *call, Error *error)
{
	/* What the agent writes in /tmp lasts only as long as we do. */
	init->commands.ever_ran = true;
	int fd = file_agent_replace(&init->file_agent, init->project, init->commands.cgroup);
	if (fd >= 0 || errno != EAGAIN)
		return give_fd(call, fd, error);
	error_set(error, ERROR_LIMIT,
		  "the session is at its limit of processes, and working on its files takes one more");
	return error_hint(error, "end one with 'ephrun kill', or raise the limit with 'ephrun limit NAME --pids N'");
}

static int spawn(Init *init, Call *call, Error *error)
{
	_cleanup_(command_plan_clear) CommandPlan plan = { 0 };
	_cleanup_close_ int stream = message_take_fd(&call->request, 0);

	renamer_resume(&init->renamer);
	return wire_get_command(&call->arguments, &plan, error) < 0
		       ? -1
		       : commands_add(&init->commands, &plan, &stream, error);
}

static int conceal(Init *init, Call *call, Error *error)
{
	struct rlimit core;

	while (call->arguments.size > 0 && !call->arguments.failed)
		redactions_add(&init->commands.redactions, reader_string(&call->arguments));
	if (call->arguments.failed)
		return error_set(error, ERROR_USAGE, "the list of secrets is malformed");
	/* A dump holds the environment. Commands inherit this, and one that is to be debugged can raise it. */
	if (getrlimit(RLIMIT_CORE, &core) < 0 || setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, core.rlim_max }) < 0)
		return error_errno(error, "cannot turn off core dumps in the session");
	return 0;
}

static int attach(Init *init, Call *call, Error *error)
{
	uint32_t number = reader_u32(&call->arguments);
	Command *command = commands_find(&init->commands, number);

	if (!command || command->state == COMMAND_ENDED)
		return error_set(error, ERROR_NOT_FOUND, "command %u is not running", number);
	return relay_add_client(command, message_take_fd(&call->request, 0), false, error);
}

static int take_input(Init *init, Call *call, Error *error)
{
	uint32_t number = reader_u32(&call->arguments);
	bool ends = reader_u32(&call->arguments);
	Command *command = commands_find(&init->commands, number);

	if (!command || command->state > COMMAND_RUNNING)
		return error_set(error, ERROR_NOT_FOUND, "command %u is not running", number);
	return relay_add_input(command, call->arguments.data, call->arguments.size, ends, error);
}

static int send_signal(Init *init, Call *call, Error *error)
{
	uint32_t number = reader_u32(&call->arguments);
	uint32_t signal = reader_u32(&call->arguments);
	Command *command = commands_find(&init->commands, number);

	if (signal >= NSIG)
		return error_set(error, ERROR_USAGE, "there is no signal %d", (int)signal);
	/* A command that has ended may have left processes behind. */
	if (command)
		command_signal(command, (int)signal, true);
	else
		processes_signal(number, (int)signal);
	return 0;
}

static int list_processes(Init *init, Call *call, _unused_ Error *error)
{
	processes_describe(init->file_agent, &init->commands.redactions, &call->answer.body);
	return 0;
}

static int measure(Init *init, Call *call, _unused_ Error *error)
{
	measure_session(init->file_agent, &call->answer.body, reader_u32(&call->arguments));
	return 0;
}

static int knows_command(Init *init, Call *call, _unused_ Error *error)
{
	read_notices(init);
	const Command *command = commands_find(&init->commands, reader_u32(&call->arguments));
	buffer_put_u32(&call->answer.body, command && !command->acknowledged);
	buffer_put_u32(&call->answer.body, command ? (uint32_t)MAX(command->job.pid, 0) : 0);
	return 0;
}

static int begin_freeze(Init *init, Call *call, _unused_ Error *error)
{
	renamer_resume(&init->renamer);
	init->frozen = true;
	init->freeze_serial = call->request.serial;
	init->freeze_deadline_ms = monotonic_ms() + FREEZE_TIMEOUT_MS;
	return DEFERRED;
}

static int end_freeze(Init *init, _unused_ Call *call, _unused_ Error *error)
{
	thaw(init);
	return 0;
}

static int enclose(Init *init, Call *call, _unused_ Error *error)
{
	close_fd(&init->commands.cgroup);
	init->commands.cgroup = message_take_fd(&call->request, 0);
	return 0;
}

static int begin_pause(Init *init, Call *call, Error *error)
{
	if (bounds_pause(init, error) < 0)
		return -1;
	if (bounds_need_freezer(init))
		dismiss_file_agent(init);
	init->freeze_serial = call->request.serial;
	init->freeze_deadline_ms = monotonic_ms() + FREEZE_TIMEOUT_MS;
	return DEFERRED;
}

static int end_pause(Init *init, _unused_ Call *call, _unused_ Error *error)
{
	bounds_unpause(init);
	return 0;
}

static int set_expiry(Init *init, Call *call, Error *error)
{
	return bounds_set_expiry(init, (int64_t)reader_u64(&call->arguments), error);
}

static int kill_for(Init *init, Call *call, Error *error)
{
	uint32_t limit = reader_u32(&call->arguments);

	if (limit >= LIMIT_COUNT)
		return error_set(error, ERROR_UNSUPPORTED, "the session's init does not know limit %u", limit);
	bounds_kill_for(init, (Limit)limit);
	return 0;
}

static int (*const handlers[])(Init *init, Call *call, Error *error) = {
	[REQUEST_OPEN_PROJECT] = open_project,
	[REQUEST_OPEN_NETLINK] = open_netlink,
	[REQUEST_SPAWN] = spawn,
	[REQUEST_ATTACH] = attach,
	[REQUEST_INPUT] = take_input,
	[REQUEST_SIGNAL] = send_signal,
	[REQUEST_LIST_PROCESSES] = list_processes,
	[REQUEST_KNOWS_COMMAND] = knows_command,
	[REQUEST_FREEZE] = begin_freeze,
	[REQUEST_THAW] = end_freeze,
	[REQUEST_MEASURE] = measure,
	[REQUEST_OPEN_FILES] = open_files,
	[REQUEST_ENCLOSE] = enclose,
	[REQUEST_PAUSE] = begin_pause,
	[REQUEST_UNPAUSE] = end_pause,
	[REQUEST_SET_EXPIRY] = set_expiry,
	[REQUEST_KILL_FOR] = kill_for,
	[REQUEST_OPEN_SOCKET] = open_socket,
	[REQUEST_OPEN_DOOR] = open_door,
	[REQUEST_CONCEAL] = conceal,
};

/* As message_receive(), but any failure other than having to wait reads as a hang-up. */
static int receive_call(int socket, Call *call)
{
	int received = message_receive(socket, &call->request);

	call->arguments = message_reader(&call->request);
	call->answer = (Message){ .type = MESSAGE_DONE, .serial = call->request.serial };
	return received < 0 && errno != EAGAIN ? 0 : received;
}

static void on_request(void *object)
{
	_cleanup_(call_clear) Call call = { 0 };
	Init *init = object;
	Error error;
	int received = receive_call(init->requests, &call);

	if (received == 0)
		disconnect(init);
	if (received <= 0)
		return;
	uint32_t type = call.request.type;
	int result =
		type < ARRAY_SIZE(handlers) && handlers[type]
			? handlers[type](init, &call, &error)
			: error_set(&error, ERROR_UNSUPPORTED, "the session's init does not know request %u", type);
	if (result == 0 && message_send(init->requests, &call.answer) < 0)
		result = error_errno(&error, "the session's init cannot answer");
	if (result < 0)
		control_answer(init, call.request.serial, &error);
}

/* A caller takes the former supervisor's place only by asking: connecting alone just shows that we live. */
static void on_caller(void *object)
{
	_cleanup_(call_clear) Call call = { 0 };
	Init *init = object;
	Error error;
	int received = receive_call(init->caller, &call);

	if (received < 0)
		return;
	_cleanup_close_ int caller = TAKE_FD(init->caller);
	if (received == 0 || call.request.type != REQUEST_RESUME || init->stopping)
		return;
	if (reader_u32(&call.arguments) != WIRE_VERSION) {
		error_format(&error, ERROR_UNSUPPORTED, "the session was started by another version of ephrun");
		send_answer(caller, call.request.serial, &error);
		return;
	}
	disconnect(init);
	if (init->stopping)
		return;
	init->requests = TAKE_FD(caller);
	init->notices = message_take_fd(&call.request, 0);
	give_fd(&call, fcntl(init->directory, F_DUPFD_CLOEXEC, 0), &error);
	if (init->commands.cgroup >= 0)
		call.answer.fds.items[call.answer.fds.count++] = fcntl(init->commands.cgroup, F_DUPFD_CLOEXEC, 0);
	buffer_put_u32(&call.answer.body, init->commands.paused_ms != 0);
	message_send(init->requests, &call.answer);
}

static void on_listener(void *object)
{
	Init *init = object;

	init->caller = accept4(init->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
}

/* A pause by the cgroup. A process that is slow to get there will run no more code of its own either. */
static bool try_pause(const Init *init)
{
	return init->commands.paused_ms == 0 || bounds_is_still(init) || monotonic_ms() >= init->freeze_deadline_ms;
}

/* 1 once frozen, 0 while on the way. A rename that is under way goes first, so that no directory is seen split. */
static int try_freeze(Init *init, Error *error)
{
	pid_t running = init->renamer.worker != 0 ? init->renamer.worker : freezer_tighten(&init->freezer);

	if (running == 0 && rebuild_is_unfinished(init->directory)) {
		error_format(error, ERROR_BUSY, "a directory rename in the session was cut short");
		return error_hint(error, "make sure that the disk has room, and try again");
	}
	if (running == 0 || monotonic_ms() < init->freeze_deadline_ms)
		return running == 0;
	error_format(error, ERROR_BUSY, "cannot freeze the session: process %d %s", running,
		     running == init->renamer.worker ? "is still renaming a directory" : "does not stop");
	return error_hint(error,
			  "try again later, or end it with 'ephrun kill'; kernel.yama.ptrace_scope must be below 3");
}

void control_advance(Init *init, Loop *loop)
{
	if (init->freeze_deadline_ms != 0) {
		Error error;
		int result = init->frozen || bounds_need_freezer(init) ? try_freeze(init, &error) : try_pause(init);

		FAULT_POINT("init.freezing");
		if (result < 0)
			thaw(init);
		if (result == 0) {
			loop_wake_at(loop, monotonic_ms() + FREEZE_RETRY_MS);
		} else {
			init->freeze_deadline_ms = 0;
			control_answer(init, init->freeze_serial, result < 0 ? &error : NULL);
		}
	}
	/* A rename that we have not yet heard of can be interrupted, and starts again after the thaw. */
	if (init->freeze_deadline_ms == 0 || init->renamer.worker != 0)
		renamer_watch(&init->renamer, loop);
	loop_watch(loop, &init->notices, POLLIN, on_notices, init);
	loop_watch(loop, &init->door, POLLIN, door_serve, &init->door);
	loop_watch(loop, &init->requests, POLLIN, on_request, init);
	loop_watch(loop, &init->caller, POLLIN, on_caller, init);
	if (init->caller < 0)
		loop_watch(loop, &init->listener, POLLIN, on_listener, init);
}
