#include "src/supervisor/command.h"

#include <signal.h>
#include <sys/epoll.h>

#include "overlay/history.h"
#include "src/base/clock.h"
#include "src/base/stream.h"
#include "src/supervisor/facility.h"
#include "src/supervisor/registry.h"
#include "src/supervisor/settle.h"
#include "src/supervisor/usage/meter.h"

static Command *find_command(const Session *session, uint32_t number)
{
	ARRAY_FOREACH(command, &session->commands)
		if ((*command)->record.number == number)
			return *command;
	return NULL;
}

void command_add(Session *session, const CommandRecord *record, StringList *environment)
{
	Command *command = xmalloc(sizeof(Command));

	*command = (Command){ .session = session_ref(session), .record = *record };
	if (environment)
		command->environment = TAKE_STRUCT(*environment);
	HOLD(&session->sandbox->lock);
	*ARRAY_PUSH(&session->commands) = command;
	meter_wake(session);
	if (record->ended)
		settle_later(command);
}

static int record_end(const Session *session, const CommandRecord *record, Error *error)
{
	_cleanup_transaction_ Transaction transaction = { 0 };
	_cleanup_free_ char *detail = xasprintf("%s:%u %s %d", session->name, record->number,
						record->end.timed_out ? "timed out, with status" : "exited with status",
						record->end.exit_code);
	const Event event = {
		.name = "command.ended",
		.operation = record->operation_id.text,
		.session = session->name,
		.detail = detail,
	};
	const Stack *stack = session->sandbox->stack;

	if (transaction_begin(&transaction, stack->db, COMMIT_ATOMIC, error) < 0 ||
	    command_record_end(stack->db, session->id, &record->end, error) < 0 || events_add(stack, &event, error) < 0)
		return -1;
	return transaction_commit(&transaction, error);
}

static void end_command(Command *command, const CommandEnd *end)
{
	Session *session = command->session;
	Error error;

	if (command->record.ended)
		return;
	command->record.ended = true;
	command->record.end = *end;
	if (command->record.afterwards & AFTER_AWAITED) {
		session->awaited = *end;
		pthread_cond_broadcast(&session->sandbox->changed);
	}
	/* A session that is deleted at once needs no record of this. */
	while (!session->ephemeral && record_end(session, &command->record, &error) < 0) {
		if (db_make_room(session->sandbox->stack->db, RESERVE_TO_GO_ON, &error))
			continue;
		supervisor_log("cannot record the end of a command in %s: %s", session->name, error.message);
		break;
	}
	settle_later(command);
}

static void end_unheard(Command *command, int exit_code)
{
	const CommandEnd end = {
		.number = command->record.number,
		.exit_code = exit_code,
		.signal = MAX(exit_code - EXIT_SIGNAL_BASE, 0),
		.ended_ms = wall_ms(),
	};

	end_command(command, &end);
}

void command_lose(Session *session, uint32_t number, int exit_code)
{
	HOLD(&session->sandbox->lock);
	Command *command = find_command(session, number);

	if (command)
		end_unheard(command, exit_code);
}

bool command_await(Session *session, uint32_t number, int64_t milliseconds, CommandEnd *end)
{
	HOLD(&session->sandbox->lock);

	if (session->awaited.number != number)
		lock_wait_ms(&session->sandbox->changed, &session->sandbox->lock, milliseconds);
	*end = session->awaited;
	return end->number == number;
}

bool command_await_settled(Session *session, uint32_t number, int64_t milliseconds)
{
	HOLD(&session->sandbox->lock);

	if (find_command(session, number))
		lock_wait_ms(&session->sandbox->changed, &session->sandbox->lock, milliseconds);
	return !find_command(session, number);
}

typedef struct WaitContext {
	Session *session;
	uint32_t number;
	CommandWait how;
} WaitContext;

static void wait_context_free(void *context)
{
	session_unref(((WaitContext *)context)->session);
	free(context);
}

/* Once the command has ended, its waiters stay to hear what becomes of the session, unless that takes long. */
static bool remove_waiter(const WaitContext *wait, const Request *request)
{
	HOLD(&wait->session->sandbox->lock);
	Command *command = find_command(wait->session, wait->number);

	if (!command)
		return false;
	ARRAY_FOREACH(waiter, &command->waiters) {
		if (waiter->request != request)
			continue;
		if (command->record.ended && !command->settles_slowly) {
			waiter->overdue = wait->how.deadline_ms != 0;
			return false;
		}
		*waiter = command->waiters.items[--command->waiters.count];
		if (wait->how.deadline_ms && !command->record.ended)
			command->record.afterwards |= AFTER_KEEP_RECORD;
		return true;
	}
	return false;
}

static bool withdraw(Request *request, void *context)
{
	const WaitContext *wait = context;
	Session *session = wait->session;
	Error error;

	if (!remove_waiter(wait, request))
		return false;
	if (!wait->how.cancel_kills || !waiting_is_revoked(request))
		return true;
	HOLD(&session->lock);
	if (session->runtime && runtime_signal(session->runtime, wait->number, SIGKILL, &error) < 0)
		supervisor_log("cannot end a cancelled command in %s: %s", session->name, error.message);
	return true;
}

static int answer_early(Request *request, Error *error)
{
	const WaitContext *wait = request->waiter.wait.context;
	const Session *session = wait->session;
	Retell *retell = wait->how.retell;

	if (settle_describe(request, session->id, session->name, wait->number, error) < 0)
		return -1;
	/* It may have ended just now, but it is not over until it is settled. */
	if (!json_get(request->result, "outcome"))
		json_free(json_detach(request->result, "exit_code"));
	return retell ? retell(request, session->id, wait->number, error) : 0;
}

static void answer_overdue(void *argument)
{
	Request *request = argument;

	trace_resume(request->trace);
	waiting_serve(request, answer_early);
}

void command_expect_delay(Command *command)
{
	Sandbox *sandbox = command->session->sandbox;
	HOLD(&sandbox->lock);

	command->settles_slowly = true;
	for (size_t i = command->waiters.count; i-- > 0;) {
		if (!command->waiters.items[i].overdue)
			continue;
		jobs_add(sandbox->supervisor->jobs, JOB_REQUEST, answer_overdue, command->waiters.items[i].request);
		command->waiters.items[i] = command->waiters.items[--command->waiters.count];
	}
}

bool command_add_waiter(Session *session, uint32_t number, Request *request, const CommandWait *how)
{
	if (how) {
		WaitContext *wait = xmalloc(sizeof(WaitContext));

		*wait = (WaitContext){ session_ref(session), number, *how };
		request_wait(request, &(Wait){ .withdraw = withdraw,
					       .context = wait,
					       .release = wait_context_free,
					       .resume = answer_early,
					       .deadline_ms = how->deadline_ms });
	}
	HOLD(&session->sandbox->lock);
	Command *command = find_command(session, number);
	if (command)
		*ARRAY_PUSH(&command->waiters) =
			(CommandWaiter){ .request = request, .retell = how ? how->retell : NULL };
	return command != NULL;
}

void command_unlist(Command *command)
{
	Session *session = command->session;
	HOLD(&session->sandbox->lock);

	if (session->runtime)
		runtime_acknowledge(session->runtime, command->record.number);
	for (size_t i = 0; i < session->commands.count; i++)
		if (session->commands.items[i] == command)
			session->commands.items[i] = session->commands.items[--session->commands.count];
	pthread_cond_broadcast(&session->sandbox->changed);
}

void command_free(Command *command)
{
	ARRAY_FOREACH(waiter, &command->waiters)
		request_free(waiter->request);
	free(command->waiters.items);
	strlist_clear(&command->environment);
	session_unref(command->session);
	free(command);
}

static void end_all(Session *session)
{
	ARRAY_FOREACH(command, &session->commands)
		end_unheard(*command, EXIT_SIGNAL_BASE + SIGKILL);
}

static void read_events(Session *session)
{
	CommandEnd end;
	int got = 0;

	while (session->runtime && !session->runtime_lost && (got = runtime_next_event(session->runtime, &end)) > 0) {
		Command *command = find_command(session, end.number);
		if (command)
			end_command(command, &end);
		else
			runtime_acknowledge(session->runtime, end.number);
	}
	if (got < 0) {
		session->runtime_lost = true;
		end_all(session);
	}
}

bool commands_poll(Session *session)
{
	HOLD(&session->sandbox->lock);

	read_events(session);
	return !session->runtime_lost;
}

size_t commands_running(Session *session, uint32_t *last)
{
	HOLD(&session->sandbox->lock);
	size_t count = 0;

	read_events(session);
	ARRAY_FOREACH(command, &session->commands) {
		if ((*command)->record.ended)
			continue;
		if (last && (count == 0 || (*command)->record.number > *last))
			*last = (*command)->record.number;
		count++;
	}
	return count;
}

#define TOKEN_SERIAL_SHIFT 40
#define TOKEN_FOR_FACILITIES (UINT64_C(1) << (TOKEN_SERIAL_SHIFT - 1))

/* An event names its session by numbers, since by the time a job looks, the session may be gone. */
static struct epoll_event event_for(const Session *session, uint64_t flags)
{
	return (struct epoll_event){
		.events = EPOLLIN | EPOLLONESHOT,
		.data.u64 = (uint64_t)session->sandbox->serial << TOKEN_SERIAL_SHIFT | flags | (uint64_t)session->id,
	};
}

void commands_watch_fd(Session *session, int fd)
{
	struct epoll_event event = event_for(session, TOKEN_FOR_FACILITIES);
	int poller = session->sandbox->supervisor->runtimes;

	if (epoll_ctl(poller, EPOLL_CTL_ADD, fd, &event) < 0 && epoll_ctl(poller, EPOLL_CTL_MOD, fd, &event) < 0)
		supervisor_log("cannot watch the session %s: %s", session->name, strerrordesc_np(errno));
}

void commands_unwatch_fd(Session *session, int fd)
{
	epoll_ctl(session->sandbox->supervisor->runtimes, EPOLL_CTL_DEL, fd, NULL);
}

static void arm(Session *session, int operation)
{
	struct epoll_event event = event_for(session, 0);

	if (epoll_ctl(session->sandbox->supervisor->runtimes, operation, runtime_event_fd(session->runtime), &event) <
	    0)
		supervisor_log("cannot watch the session %s: %s", session->name, strerrordesc_np(errno));
}

void commands_watch(Session *session)
{
	arm(session, EPOLL_CTL_ADD);
}

void commands_unwatch(Session *session, bool ends_commands)
{
	arm(session, EPOLL_CTL_DEL);
	if (!ends_commands)
		return;
	read_events(session);
	end_all(session);
	session->runtime_lost = false;
}

void commands_abandon(Session *session)
{
	while (session->commands.count > 0)
		command_free(session->commands.items[--session->commands.count]);
}

typedef struct Wakeup {
	Supervisor *supervisor;
	uint64_t token;
} Wakeup;

static bool poll_and_rearm(Session *session)
{
	HOLD(&session->sandbox->lock);

	read_events(session);
	if (session->runtime && !session->runtime_lost)
		arm(session, EPOLL_CTL_MOD);
	return !session->runtime_lost;
}

static void on_wakeup(void *argument)
{
	_cleanup_free_ Wakeup *wakeup = argument;
	_cleanup_(sandbox_unrefp) Sandbox *sandbox =
		registry_find_serial(wakeup->supervisor->registry, (uint32_t)(wakeup->token >> TOKEN_SERIAL_SHIFT));
	_cleanup_(session_unrefp) Session *session =
		sandbox ? session_find_id(sandbox, (int64_t)(wakeup->token & (TOKEN_FOR_FACILITIES - 1))) : NULL;

	if (!session || (!(wakeup->token & TOKEN_FOR_FACILITIES) && poll_and_rearm(session)))
		return;
	HOLD(&session->lock);
	session_reap(session);
	if (session->runtime)
		facilities_wake(session);
}

void commands_dispatch(Supervisor *supervisor)
{
	struct epoll_event events[64];
	int count = epoll_wait(supervisor->runtimes, events, ARRAY_SIZE(events), 0);

	for (int i = 0; i < count; i++) {
		Wakeup *wakeup = xmalloc(sizeof(Wakeup));

		*wakeup = (Wakeup){ supervisor, events[i].data.u64 };
		jobs_add(supervisor->jobs, JOB_INTERNAL, on_wakeup, wakeup);
	}
}
