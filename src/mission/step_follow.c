/* The middle of a turn: following the agent until it ends, stopping it if need be, and judging how it went. */
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>

#include "src/base/file.h"
#include "src/base/stream.h"
#include "src/base/text.h"
#include "src/mission/charter.h"
#include "src/mission/events.h"
#include "src/mission/tail.h"

#define LOOK_EVERY_MS SECOND_MS
/* Output that comes within this time is read together. */
#define BATCH_MS 20
#define STOP_GRACE_MS (5 * SECOND_MS)
#define LOSSES_MAX 3
#define LAST_WORDS_MAX 600

typedef struct Vigil {
	Runner *runner;
	const Request *request;
	const Profile *profile;
	Tail tail;
	int bell; /* a client of the command, which only tells when to read its log; or -1 */
	int64_t pause_ms; /* between looks, without one */
	int64_t heard_ms;
	int64_t checked_ms;
	int64_t stopped_ms; /* when it was told to end; or 0 */
} Vigil;

static void vigil_clear(Vigil *vigil)
{
	tail_close(&vigil->tail);
	close_fd(&vigil->bell);
}

static void hang_bell(Vigil *vigil)
{
	_cleanup_session_ Session *session = runner_session(vigil->runner);
	int ends[2];
	Error ignored;

	if (!session || !session->runtime || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return;
	if (runtime_attach(session->runtime, (uint32_t)vigil->runner->mission.progress.command, ends[1], &ignored) == 0)
		vigil->bell = TAKE_FD(ends[0]);
	close_fd(&ends[0]);
	close_fd(&ends[1]);
}

/* Gives whether someone else woke the runner. */
static bool wait_for_news(Vigil *vigil)
{
	struct pollfd fds[] = { { vigil->runner->wake, POLLIN, 0 }, { vigil->bell, POLLIN, 0 } };
	eventfd_t wakes;
	char byte;

	vigil->pause_ms = vigil->bell >= 0 ? LOOK_EVERY_MS : MIN(vigil->pause_ms * 2 + 1, LOOK_EVERY_MS);
	if (poll(fds, ARRAY_SIZE(fds), (int)vigil->pause_ms) > 0 && fds[1].revents) {
		if (!(fds[1].revents & POLLHUP))
			poll(&(struct pollfd){ .fd = vigil->bell }, 1, BATCH_MS);
		ssize_t got = 1;
		for (int packets = 0; got > 0 && packets < 1000; packets++)
			got = recv(vigil->bell, &byte, 1, MSG_DONTWAIT);
		if (got == 0 || (got < 0 && errno != EAGAIN)) {
			close_fd(&vigil->bell);
			vigil->pause_ms = 0;
		}
	}
	return eventfd_read(vigil->runner->wake, &wakes) == 0;
}

static void send_signal(const Runner *runner, int signal)
{
	_cleanup_session_ Session *session = runner_session(runner);
	Error ignored;

	if (session && session->runtime)
		runtime_signal(session->runtime, (uint32_t)runner->mission.progress.command, signal, &ignored);
}

/* A grant may have changed. If the gateway cannot be told, the agent must not go on under the former one. */
static int renew_charter(const Vigil *vigil, Error *error)
{
	_cleanup_(charter_clear) Charter charter = { 0 };
	Runner *runner = vigil->runner;
	_cleanup_session_ Session *session = runner_session(runner);

	if (!session || !session->runtime)
		return 0;
	if (charter_draw_up(runner->missions, &runner->mission, vigil->request, vigil->profile, &charter, error) < 0)
		return -1;
	return broker_renew(session, &charter, error);
}

/* Waiting for the model, or being paused, is no stall. */
static bool has_stalled(Vigil *vigil, int64_t now_ms)
{
	Runner *runner = vigil->runner;
	int64_t limit_ms = json_get_integer(runner->mission.order, "stall_ms");

	if (limit_ms == 0 || now_ms - vigil->heard_ms < limit_ms)
		return false;
	_cleanup_session_ Session *session = runner_session(runner);
	if (!session || session->limits.paused)
		vigil->heard_ms = now_ms;
	else
		vigil->heard_ms = MAX(vigil->heard_ms, now_ms - broker_silence_ms(session));
	return now_ms - vigil->heard_ms >= limit_ms;
}

static bool is_over_budget(Runner *runner)
{
	Error overrun;

	return charter_check_budget(runner->missions, &runner->mission, &overrun) < 0 && overrun.code == ERROR_LIMIT;
}

static int supervise(Vigil *vigil, Error *error)
{
	Runner *runner = vigil->runner;
	Mission *mission = &runner->mission;
	int64_t now_ms = monotonic_ms();

	if (!mission->stop && now_ms - vigil->checked_ms >= LOOK_EVERY_MS) {
		const char *reason = has_stalled(vigil, now_ms) ? "stalled" : is_over_budget(runner) ? "budget" : NULL;

		vigil->checked_ms = now_ms;
		if (reason && (mission_order_stop(runner->missions->db, runner->id, reason, error) < 0 ||
			       runner_refresh(runner, error) < 0))
			return -1;
	}
	if (mission->stop && !vigil->stopped_ms) {
		vigil->stopped_ms = now_ms;
		send_signal(runner, SIGTERM);
	} else if (mission->stop && now_ms - vigil->stopped_ms >= STOP_GRACE_MS) {
		send_signal(runner, SIGKILL);
	}
	return 0;
}

/* 1 once it is settled; *@command then stays NULL if its record is gone. */
static int find_end(const Runner *runner, Json **command, Error *error)
{
	const Progress *progress = &runner->mission.progress;
	_cleanup_json_ Json *found = json_new(JSON_ARRAY);

	if (runner->sandbox->removed)
		return 1;
	if (command_record_describe(runner->sandbox->stack->db, progress->workspace, progress->session,
				    (uint32_t)progress->command, true, found, error) < 0)
		return -1;
	if (json_count(found) > 0 && !json_get(json_at(found, 0), "outcome"))
		return 0;
	*command = json_count(found) > 0 ? json_copy(json_at(found, 0)) : NULL;
	return 1;
}

/* Allocated: what its stream gave as the cause, or else the end of its standard error. */
static char *last_words(const Runner *runner)
{
	const Progress *progress = &runner->mission.progress;
	_cleanup_free_ char *directory = launch_directory(runner->sandbox, progress->workspace);
	_cleanup_(command_log_clear) CommandLog log = { 0 };
	Buffer *text = &log.standard_error;
	Error ignored;

	if (progress->fault)
		return text_cut(progress->fault, LAST_WORDS_MAX);
	runtime_read_log(directory, (uint32_t)progress->command, &log, &ignored);
	while (text->size > 0 && strchr(" \t\r\n", text->data[text->size - 1]))
		buffer_truncate(text, text->size - 1);
	const char *all = buffer_text(text);
	return xstrdup(all + utf8_cut_after(all, text->size - MIN(text->size, LAST_WORDS_MAX)));
}

static int fail(Runner *runner, const char *reason, const char *what)
{
	_cleanup_free_ char *words = last_words(runner);
	Error why;

	error_set(&why, ERROR_FAILED, "%s %s%s%s", runner->mission.agent, what, *words ? ": " : "", words);
	error_hint(&why,
		   "its work is kept; 'ephrun mission logs %s' shows more, and 'ephrun mission resume %s' goes on",
		   runner->id, runner->id);
	if (mission_event_add(runner->missions, &runner->mission, event_new("error", why.message), &(Error){ 0 }) < 0)
		supervisor_log("cannot write the events of %s", runner->id);
	return runner_end(runner, MISSION_FAILED, reason, &why);
}

static int interrupt(Runner *runner, const char *reason, const char *what)
{
	Error why;

	error_set(&why, ERROR_CANCELLED, "%s", what);
	error_hint(&why, "'ephrun mission resume %s' goes on", runner->id);
	return runner_end(runner, MISSION_INTERRUPTED, reason, &why);
}

/* As after a reboot. The exit status says nothing, since an agent that is told to end can choose any. */
static bool was_lost(const Runner *runner)
{
	_cleanup_session_ Session *session = runner_session(runner);

	if (!session)
		return false;
	session_reap(session);
	return !session->runtime;
}

static int go_on_after_loss(Runner *runner, Error *error)
{
	Mission *mission = &runner->mission;

	if (++mission->progress.losses > LOSSES_MAX)
		return interrupt(runner, "lost", "its session's processes were lost again and again");
	if (mission_event_add(runner->missions, mission,
			      event_new("error", "the session's processes were lost, as in a reboot; going on"),
			      error) < 0)
		return -1;
	return runner_save(runner, STEP_PREPARE, COMMIT_DURABLE, error);
}

static int judge_failure(Runner *runner, const Json *command, Error *error)
{
	const Json *limit = json_at(json_get(command, "limits_hit"), 0);
	int64_t status = json_get_integer(command, "exit_code");
	int signal = (int)json_get_integer(command, "signal");
	_cleanup_free_ char *what = NULL;

	if (json_get_boolean(command, "timed_out")) {
		what = xasprintf("it passed its time of %s, and was stopped; its work is kept",
				 format_duration(json_get_integer(runner->mission.order, "timeout_ms")).text);
		return interrupt(runner, "timed_out", what);
	}
	if (is_over_budget(runner)) {
		runner->mission.stop = xstrdup("budget");
		return runner_end_stopped(runner);
	}
	if (limit && status != 0) {
		what = xasprintf("ran into its session's limit on %s", limit->string);
		return fail(runner, "limit", what);
	}
	if (was_lost(runner))
		return go_on_after_loss(runner, error);
	if (status == EXIT_NOT_FOUND && !runner->mission.progress.said && !runner->mission.progress.conversation)
		return fail(runner, "not_installed", "could not be run");
	if (signal || status != 0) {
		what = signal ? xasprintf("was killed by SIG%s", sigabbrev_np(signal) ?: "?")
			      : xasprintf("exited with status %" PRId64, status);
		return fail(runner, signal ? "crashed" : "agent_failed", what);
	}
	if (runner->mission.progress.fault)
		return fail(runner, "agent_failed", "reported a failure");
	return fail(runner, "garbled", "ended without a result that could be read");
}

static int judge(Runner *runner, const Json *command, Error *error)
{
	Progress *progress = &runner->mission.progress;

	progress->step = STEP_PREPARE;
	if (runner->mission.stop)
		return runner_end_stopped(runner);
	/* A power cut has taken the command's record. */
	if (!command && runner_has_session(runner))
		return go_on_after_loss(runner, error);
	if (!text_equal(json_get_string(command, "outcome"), "open"))
		return interrupt(runner, "session_closed", "its session was published or discarded while it ran");
	if (json_get_integer(command, "exit_code") != 0 || !progress->concluded || progress->fault)
		return judge_failure(runner, command, error);
	progress->losses = progress->unfinished = 0;
	replace_string(&progress->refusal, NULL);
	return runner_save(runner, STEP_DELIVER, COMMIT_DURABLE, error);
}

int step_follow(Runner *runner, Error *error)
{
	_cleanup_(request_freep) Request *request = runner_request(runner, error);
	_cleanup_(profile_clear) Profile profile = { 0 };
	_cleanup_(vigil_clear) Vigil vigil = {
		.runner = runner, .request = request, .profile = &profile, .bell = -1, .heard_ms = monotonic_ms()
	};

	if (!request || profile_load(&request->settings->profiles, runner->mission.agent, &profile, error) < 0 ||
	    tail_open(&vigil.tail, runner, &profile, error) < 0)
		return -1;
	hang_bell(&vigil);
	for (bool woken = true; !runner->missions->stopping;) {
		_cleanup_json_ Json *command = NULL;
		int ended = find_end(runner, &command, error);
		int more = ended < 0 ? -1 : tail_read(&vigil.tail, ended, error);

		if (more < 0 || ((woken || ended) && runner_refresh(runner, error) < 0))
			return -1;
		if (ended && !more)
			return judge(runner, command, error);
		if (ended)
			continue;
		if (more)
			vigil.heard_ms = monotonic_ms();
		if ((woken && !runner->mission.stop && renew_charter(&vigil, error) < 0) ||
		    supervise(&vigil, error) < 0)
			return -1;
		woken = !more && wait_for_news(&vigil);
	}
	return 0;
}
