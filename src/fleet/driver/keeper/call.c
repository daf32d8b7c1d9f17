#include "src/fleet/driver/keeper/call.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "src/base/clock.h"
#include "src/base/file.h"
#include "src/base/stream.h"
#include "src/base/text.h"
#include "src/fleet/driver/keeper/answer.h"
#include "src/fleet/driver/wire/strays.h"

#define PROTOCOL_VERSION "sandbox.runtime.v1"
#define STREAM_FD 3
#define ANSWER_MAX MIB
#define EXEC_ANSWER_MAX (64 * MIB)
#define ERRORS_MAX (16 * MIB)

typedef struct Child {
	pid_t pid;
	int pidfd;
	int pipes[2];
	Buffer written[2];
} Child;

/* Until it is reaped, no other group can have its number. */
static void child_clear(Child *child)
{
	if (child->pid > 0) {
		kill(-child->pid, SIGKILL);
		kill(child->pid, SIGKILL);
		TEMP_FAILURE_RETRY(waitpid(child->pid, NULL, 0));
	}
	close_fd(&child->pidfd);
	for (size_t i = 0; i < ARRAY_SIZE(child->pipes); i++) {
		close_fd(&child->pipes[i]);
		buffer_clear(&child->written[i]);
	}
}

/* In a file, so that a driver which never reads it cannot hold us. */
static int make_request(const Call *call)
{
	_cleanup_close_ int fd = memfd_create("request", MFD_CLOEXEC);
	_cleanup_json_ Json *request = json_new(JSON_OBJECT);
	_cleanup_(buffer_clear) Buffer text = { 0 };

	json_set_string(request, "protocol_version", PROTOCOL_VERSION);
	json_set_string(request, "sandbox_id", json_get_string(call->record, "id"));
	json_set(request, "payload", call->payload ? json_copy(call->payload) : json_new(JSON_NULL));
	json_write(&text, request);
	buffer_append_char(&text, '\n');
	return fd < 0 || write_all(fd, text.data, text.size) < 0 || lseek(fd, 0, SEEK_SET) < 0 ? -1 : TAKE_FD(fd);
}

_Noreturn static void become_driver(const Call *call, const int streams[3], pid_t parent)
{
	const Json *driver = json_get(call->record, "driver");
	const char *program = json_get_string(driver, "program");

	if (prctl(PR_SET_PDEATHSIG, SIGKILL, 0UL, 0UL, 0UL) < 0 || getppid() != parent || setpgid(0, 0) < 0)
		_exit(EXIT_EPHRUN_FAILED);
	for (int i = 0; i < 3; i++)
		dup2(streams[i], i);
	if (call->stream && (dup2(call->stream, STREAM_FD) < 0 || fcntl(STREAM_FD, F_SETFD, 0) < 0))
		_exit(EXIT_EPHRUN_FAILED);
	close_range(STREAM_FD + (call->stream != 0), ~0U, 0);
	signal(SIGPIPE, SIG_DFL);
	umask(022);
	JSON_FOREACH(variable, json_get(driver, "environment"))
		putenv(variable->string);
	strays_brand_self(json_get_string(call->record, "id"));
	execl(program, program, call->action, NULL);
	fprintf(stderr, "cannot run %s: %s\n", program, strerror(errno));
	_exit(EXIT_CANNOT_EXECUTE);
}

static int start(const Call *call, Child *child, Error *error)
{
	int streams[] = { make_request(call), -1, -1 };
	const pid_t parent = getpid();

	for (int i = 0, ends[2]; i < 2 && pipe2(ends, O_CLOEXEC) == 0; i++) {
		child->pipes[i] = ends[0];
		streams[1 + i] = ends[1];
	}
	if (streams[0] >= 0 && streams[2] >= 0 && (child->pid = fork()) == 0)
		become_driver(call, streams, parent);
	for (size_t i = 0; i < ARRAY_SIZE(streams); i++)
		close_fd(&streams[i]);
	if (child->pid <= 0 || (child->pidfd = (int)syscall(SYS_pidfd_open, child->pid, 0)) < 0)
		return error_errno(error, "cannot start it");
	return 0;
}

static int take_output(const Call *call, Child *child, size_t index, Error *error)
{
	const size_t limit = index ? ERRORS_MAX : text_equal(call->action, "exec") ? EXEC_ANSWER_MAX : ANSWER_MAX;
	Buffer *written = &child->written[index];
	ssize_t got = TEMP_FAILURE_RETRY(read(child->pipes[index], buffer_reserve(written, 64 * KIB), 64 * KIB));

	if (got <= 0)
		close_fd(&child->pipes[index]);
	buffer_commit(written, (size_t)MAX(got, 0));
	if (written->size > limit)
		return error_set(error, ERROR_FAILED, "it wrote more than %s to its %s", format_size(limit).text,
				 index ? "stderr" : "stdout");
	return 0;
}

/* Until it has ended and its pipes are empty. What it started may keep them open for longer. */
static int follow(const Call *call, Child *child, Error *error)
{
	const int64_t limit =
		call->timeout_key
			? json_get_integer(json_get(call->record, "driver"), call->timeout_key) + call->extra_ms
			: INT64_MAX / 2;
	const int64_t deadline = monotonic_ms() + limit;

	for (bool ended = false;;) {
		struct pollfd events[] = {
			{ .fd = child->pipes[0], .events = POLLIN },
			{ .fd = child->pipes[1], .events = POLLIN },
			{ .fd = child->pidfd, .events = POLLIN },
			{ .fd = call->watched ?: -1, .events = POLLIN },
		};
		const int64_t left = deadline - monotonic_ms();

		if (left <= 0) {
			error_set(error, ERROR_FAILED, "it did not finish within %s", format_duration(limit).text);
			return error_hint(error, "if it is only slow, raise its '%s' in your settings",
					  call->timeout_key);
		}
		if (TEMP_FAILURE_RETRY(poll(events, ARRAY_SIZE(events), (int)MIN(left, HOUR_MS))) < 0)
			return error_errno(error, "cannot wait for it");
		if (ended && !events[0].revents && !events[1].revents)
			return 0;
		for (size_t i = 0; i < ARRAY_SIZE(child->pipes); i++)
			if (events[i].revents && take_output(call, child, i, error) < 0)
				return -1;
		ended = events[2].revents;
		if (events[3].revents && !call->hear)
			return error_set(error, ERROR_CANCELLED, "the session has ended");
		if (events[3].revents && call->hear(call->context, error) < 0)
			return -1;
	}
}

static int check_end(const Child *child, Error *error)
{
	_cleanup_free_ char *said = answer_excerpt(buffer_text(&child->written[1]), false);
	siginfo_t end = { 0 };
	Error refusal;

	if (waitid(P_PID, (id_t)child->pid, &end, WEXITED | WNOWAIT) < 0)
		return error_errno(error, "cannot wait for it");
	if (end.si_code != CLD_EXITED)
		return error_set(error, ERROR_FAILED, "it was killed by SIG%s%s%s", sigabbrev_np(end.si_status) ?: "RT",
				 *said ? ": " : "", said);
	if (end.si_status == 0)
		return 0;
	_cleanup_json_ Json *result = *said ? NULL : answer_read(&child->written[0], &refusal);
	return error_set(error, ERROR_FAILED, "it exited with status %d: %s", end.si_status,
			 *said	  ? said
			 : result ? "its answer does not count"
				  : refusal.message);
}

int call_blame(const Call *call, Error *error)
{
	const Json *driver = json_get(call->record, "driver");

	if (!*error->hint)
		error_hint(error, "its program is %s; 'ephrun driver ls' tries it", json_get_string(driver, "program"));
	return error_context(error, "the driver %s failed to %s", json_get_string(driver, "name"), call->action);
}

Json *call_driver(const Call *call, Error *error)
{
	_cleanup_(child_clear) Child child = { .pidfd = -1, .pipes = { -1, -1 } };
	Json *result = NULL;

	if (start(call, &child, error) < 0 || follow(call, &child, error) < 0 || check_end(&child, error) < 0 ||
	    !(result = answer_read(&child.written[0], error))) {
		call_blame(call, error);
		return NULL;
	}
	/* Its guest may be in that group. */
	waitpid(TAKE(child.pid, 0), NULL, 0);
	return result;
}

int call_driver_for_effect(const Call *call, Error *error)
{
	_cleanup_json_ Json *result = call_driver(call, error);

	return result ? 0 : -1;
}

int call_move_file(const Call *call, const char *host_path, const char *guest_path, unsigned mode, Error *error)
{
	_cleanup_json_ Json *payload = json_new(JSON_OBJECT);
	Call move = *call;

	json_set_string(payload, "host_path", host_path);
	json_set_string(payload, "guest_path", guest_path);
	if (mode)
		json_set_integer(payload, "mode", mode);
	move.payload = payload;
	move.timeout_key = "transfer_timeout";
	return call_driver_for_effect(&move, error);
}
