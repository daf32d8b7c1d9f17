/*
 * A command's life. Its end goes out in a fixed order: the output to the clients' sockets, the notice to the
 * supervisor, STREAM_EXIT to the clients. The last two happen in one turn of the loop, so a NOTICE_STOP that answers
 * the one cannot come before the other.
 */
#include "runtime/init/command.h"

#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "runtime/init/door.h"
#include "src/base/clock.h"
#include "src/base/file.h"

#define GRACE_MS (2 * SECOND_MS)
/* With those that have ended and are still kept. */
#define KEPT_COMMANDS_MAX 4096

void commands_init(Commands *commands, int directory, rlim_t descriptor_limit)
{
	*commands = (Commands){ .directory = directory, .descriptor_limit = descriptor_limit, .cgroup = -1 };
	TAILQ_INIT(&commands->list);
	processes_prepare_tags();
}

static bool is_alive(const Command *command)
{
	return command->state == COMMAND_WAITING || command->state == COMMAND_RUNNING;
}

Command *commands_find(const Commands *commands, uint32_t number)
{
	for (Command *command = TAILQ_FIRST(&commands->list); command; command = TAILQ_NEXT(command, link))
		if (command->key == number)
			return command;
	return NULL;
}

bool commands_are_over(const Commands *commands)
{
	for (Command *command = TAILQ_FIRST(&commands->list); command; command = TAILQ_NEXT(command, link))
		if (command->state != COMMAND_ENDED)
			return false;
	return true;
}

static int check_room(const Commands *commands, Error *error)
{
	size_t kept = 0;
	size_t alive = 0;

	for (Command *command = TAILQ_FIRST(&commands->list); command; command = TAILQ_NEXT(command, link), kept++)
		alive += is_alive(command);
	if (alive < RUNTIME_COMMANDS_MAX && kept < KEPT_COMMANDS_MAX)
		return 0;
	error_format(error, ERROR_LIMIT,
		     "a session runs at most %d commands at once, and keeps at most %d that left processes behind",
		     RUNTIME_COMMANDS_MAX, KEPT_COMMANDS_MAX);
	return error_hint(error, "end some with 'ephrun kill', or use another session");
}

int commands_add(Commands *commands, CommandPlan *plan, int *stream, Error *error)
{
	uint32_t number = plan->number;

	if (number != 0 && commands_find(commands, number))
		return error_set(error, ERROR_EXISTS, "the session already has a command %u", number);
	if (number != 0 && check_room(commands, error) < 0)
		return -1;
	Command *command = xmalloc(sizeof(*command));
	*command = (Command){
		.commands = commands,
		.key = number != 0 ? number : COMMAND_KEY_MAX - commands->helpers++,
		.plan = TAKE_STRUCT(*plan),
		.job = JOB_NONE,
		.log = { .directory = commands->directory, .number = number, .fd = -1 },
		.end = { .number = number },
		.acknowledged = number == 0,
	};
	TAILQ_INSERT_TAIL(&commands->list, command, link);
	commands->ever_ran |= number != 0;
	return *stream < 0 ? 0 : relay_add_client(command, TAKE_FD(*stream), true, error);
}

static void note_strikes(Command *command)
{
	CgroupStrikes now = cgroup_strikes(command->commands->cgroup);

	if (now.oom_kills > command->strikes.oom_kills)
		command->end.limits_hit |= LIMIT_BIT(LIMIT_MEMORY);
	if (now.refused_forks > command->strikes.refused_forks)
		command->end.limits_hit |= LIMIT_BIT(LIMIT_PIDS);
}

static void conclude(Command *command, int status)
{
	if (command->state == COMMAND_RUNNING)
		note_strikes(command);
	/* A helper leaves nothing behind, since it may have run in a frozen session. */
	if (command->state == COMMAND_RUNNING && (command->doomed || command->plan.number == 0))
		processes_signal(command->key, SIGKILL);
	command->end.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
	command->end.exit_code = WIFSIGNALED(status) ? EXIT_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
	if (command->end.timed_out)
		command->end.exit_code = EXIT_TIMED_OUT;
	if (command->state == COMMAND_RUNNING && command->plan.number != 0)
		command->was_refused = door_refusals(command->end.exit_code != 0) != command->refusals;
	command->end.ended_ms = wall_ms();
	command->state = COMMAND_FLUSHING;
	command->deadline_ms = monotonic_ms() + GRACE_MS;
	relay_drain(command);
	relay_flush_log(command);
}

static void launch(const Commands *commands, Command *command)
{
	Error error;

	command->refusals = door_refusals(false);
	command->strikes = cgroup_strikes(commands->cgroup);
	if (job_start(&command->job, &command->plan, command->key, commands->descriptor_limit, commands->cgroup,
		      &error) == 0) {
		command->state = COMMAND_RUNNING;
		if (command->plan.timeout_ms > 0)
			command->deadline_ms = monotonic_ms() + MIN(command->plan.timeout_ms, INT64_MAX / 2);
	} else {
		job_close(&command->job);
		note_strikes(command);
		command->end.start_errnum = error.errnum;
		/* A limit of the session's own has another cure, which the client gives. */
		_cleanup_free_ char *line = *error.hint && !command->end.limits_hit
						    ? xasprintf("ephrun: %s\nhint: %s\n", error.message, error.hint)
						    : xasprintf("ephrun: %s\n", error.message);
		relay_output(command, !command->plan.merge_output, line, strlen(line));
		conclude(command, W_EXITCODE(EXIT_EPHRUN_FAILED, 0));
	}
	command_plan_clear(&command->plan);
}

void command_signal(Command *command, int signal, bool whole_tree)
{
	bool fatal =
		signal == SIGHUP || signal == SIGINT || signal == SIGQUIT || signal == SIGTERM || signal == SIGKILL;

	if (command->state == COMMAND_WAITING && fatal)
		conclude(command, W_EXITCODE(0, signal));
	else if (whole_tree)
		processes_signal(command->key, signal);
	else if (command->state == COMMAND_RUNNING && kill(-command->job.pid, signal) < 0)
		kill(command->job.pid, signal);
	/* Whatever it has done to its tag. */
	if (command->state == COMMAND_RUNNING && signal == SIGKILL)
		kill(command->job.pid, SIGKILL);
}

void command_doom(Command *command, int signal)
{
	if (!is_alive(command) || command->doomed)
		return;
	command->doomed = true;
	command->deadline_ms = monotonic_ms() + GRACE_MS;
	command_signal(command, signal, true);
	command_signal(command, SIGCONT, true);
}

static void take_status(Command *command, int status)
{
	if (command->state != COMMAND_RUNNING)
		return;
	if (WIFSTOPPED(status))
		relay_stopped(command, WSTOPSIG(status));
	else
		conclude(command, status);
}

static void on_reports(void *object)
{
	Command *command = object;

	for (int status; job_next_report(&command->job, &status);)
		take_status(command, status);
}

void commands_child_changed(Commands *commands, pid_t pid, int status)
{
	for (Command *command = TAILQ_FIRST(&commands->list); command; command = TAILQ_NEXT(command, link)) {
		if (command->job.child != pid)
			continue;
		if (!WIFSTOPPED(status))
			command->job.child = 0;
		if (command->plan.terminal && WIFSTOPPED(status)) {
			kill(pid, SIGCONT);
			return;
		}
		/* If the leader died without reporting the end, nobody is left to wait for the job. */
		on_reports(command);
		command->doomed |= command->plan.terminal;
		take_status(command, status);
		return;
	}
}

bool command_awaits_timeout(const Command *command)
{
	return command->state == COMMAND_RUNNING && !command->doomed && command->deadline_ms != 0;
}

/* 0 for none. A timeout does not run in a pause. */
static int64_t next_deadline(const Command *command)
{
	return command->commands->paused_ms != 0 && command_awaits_timeout(command) ? 0 : command->deadline_ms;
}

static void enforce_deadline(Command *command, int64_t now)
{
	if (next_deadline(command) == 0 || now < command->deadline_ms)
		return;
	command->deadline_ms = 0;
	if (command->state != COMMAND_RUNNING)
		return;
	if (command->doomed) {
		command_signal(command, SIGKILL, true);
	} else {
		command->end.timed_out = true;
		command_doom(command, SIGTERM);
	}
}

/* False if the notice has to wait for room. Without a connection it is kept for the next. */
static bool report(Command *command, const int *notices, Loop *loop)
{
	_cleanup_(message_clear) Message notice = { .type = NOTICE_ENDED };

	if (command->reported || command->acknowledged || *notices < 0)
		return true;
	wire_put_end(&notice.body, &command->end);
	if (message_send(*notices, &notice) < 0 && errno == EAGAIN) {
		loop_watch(loop, notices, POLLOUT, NULL, NULL);
		return false;
	}
	command->reported = true;
	return true;
}

/* The starter is waited for as long as it takes, and onlookers until the deadline. */
static bool is_flushed(Command *command, Loop *loop)
{
	bool flushed = true;

	for (Client *client = LIST_FIRST(&command->clients); client; client = LIST_NEXT(client, link)) {
		if ((client->is_starter || command->deadline_ms != 0) && !client_has_room(client)) {
			/* relay_advance() watches those that have a queue. */
			if (client->queue.size == 0)
				loop_watch(loop, &client->fd, POLLOUT, NULL, NULL);
			flushed = false;
		}
	}
	return flushed;
}

static void command_free(Command *command)
{
	command_plan_clear(&command->plan);
	job_close(&command->job);
	relay_flush_log(command);
	log_close(&command->log);
	buffer_clear(&command->input);
	free(command);
}

void commands_advance(Commands *commands, bool frozen, const int *notices, Loop *loop)
{
	for (Command *command = TAILQ_FIRST(&commands->list), *next; command; command = next) {
		next = TAILQ_NEXT(command, link);
		if (command->state == COMMAND_WAITING &&
		    ((!frozen && commands->paused_ms == 0) || command->plan.number == 0))
			launch(commands, command);
		enforce_deadline(command, monotonic_ms());
		if (command->state == COMMAND_FLUSHING && is_flushed(command, loop) && report(command, notices, loop)) {
			relay_finish(command);
			command->state = COMMAND_ENDED;
			command->deadline_ms = 0;
		} else if (command->state == COMMAND_ENDED) {
			report(command, notices, loop);
		}
		relay_advance(command, loop);
		if (command->state == COMMAND_ENDED && command->acknowledged && command->job.output[0] < 0 &&
		    command->job.output[1] < 0) {
			TAILQ_REMOVE(&commands->list, command, link);
			command_free(command);
			continue;
		}
		loop_watch(loop, &command->job.reports, POLLIN, on_reports, command);
		loop_wake_at(loop, next_deadline(command));
	}
}

void commands_abandon(Commands *commands)
{
	for (Command *command = TAILQ_FIRST(&commands->list); command; command = TAILQ_NEXT(command, link)) {
		if (is_alive(command))
			conclude(command, W_EXITCODE(0, SIGKILL));
		relay_finish(command);
	}
}
