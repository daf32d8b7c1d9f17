/* `health` and `daemon`: how the supervisor itself is. Neither waits for a lock that can be held for long. */
#include <sys/resource.h>
#include <sys/statvfs.h>

#include "src/base/clock.h"
#include "src/base/file.h"
#include "src/base/path.h"
#include "src/supervisor/journal/journal.h"
#include "src/supervisor/manage/confine.h"
#include "src/supervisor/registry.h"
#include "src/supervisor/session.h"

#define FREE_BYTES_MIN (16 * MIB)
#define LOST_SESSIONS_MAX 100

static void add_problem(Json *problems, const Error *error)
{
	json_append(problems, json_new_string(error->message));
}

static int probe_writing(const char *directory, Error *error)
{
	_cleanup_free_ char *path = path_join(directory, "health.probe");
	int result = write_file(AT_FDCWD, path, "\n", 1, 0600);

	if (result < 0)
		error_errno(error, "cannot write in %s", directory);
	unlink(path);
	return result;
}

static int measure_room(const char *directory, uint64_t *bytes, Error *error)
{
	struct statvfs status;

	if (statvfs(directory, &status) < 0)
		return error_errno(error, "cannot tell the free space in %s", directory);
	*bytes = (uint64_t)status.f_bavail * status.f_frsize;
	/* Some file systems have no size. */
	if (*bytes >= FREE_BYTES_MIN || status.f_blocks == 0)
		return 0;
	return error_set(error, ERROR_NO_SPACE, "only %s is free in %s; 'ephrun gc' deletes closed sessions",
			 format_size(*bytes).text, directory);
}

/* Returns how many did not fit. */
static int64_t list_lost_sessions(Sandbox *sandbox, Json *lost)
{
	HOLD(&sandbox->lock);
	int64_t omitted = 0;

	ARRAY_FOREACH(session, &sandbox->sessions) {
		if (!(*session)->init_died)
			continue;
		if (json_count(lost) == LOST_SESSIONS_MAX) {
			omitted++;
			continue;
		}
		Json *item = json_append(lost, json_new(JSON_OBJECT));
		json_set_string(item, "sandbox_id", sandbox->id);
		json_set_string(item, "name", (*session)->name);
	}
	return omitted;
}

int op_health(Request *request, Error *error)
{
	_cleanup_(sandbox_list_clear) SandboxList sandboxes = { 0 };
	const char *directory = request->supervisor->instance.state_directory;
	bool serving = !request->supervisor->stopping;
	bool writable = probe_writing(directory, error) == 0;
	Json *problems = json_new(JSON_ARRAY);
	Json *lost = json_new(JSON_ARRAY);
	uint64_t free_bytes = 0;
	int64_t omitted = 0;

	if (!writable)
		add_problem(problems, error);
	if (measure_room(directory, &free_bytes, error) < 0)
		add_problem(problems, error);
	if (!serving)
		json_append(problems, json_new_string("the supervisor is shutting down"));
	registry_list(request->supervisor->registry, &sandboxes);
	ARRAY_FOREACH(sandbox, &sandboxes)
		if (confine_sandbox(request, *sandbox, error) == 0)
			omitted += list_lost_sessions(*sandbox, lost);
	json_set_boolean(request->result, "ok", json_count(problems) == 0);
	json_set_boolean(request->result, "serving", serving);
	json_set_boolean(request->result, "writable", writable);
	json_set_integer(request->result, "free_bytes", (int64_t)MIN(free_bytes, INT64_MAX));
	json_set(request->result, "problems", problems);
	json_set(request->result, "lost_sessions", lost);
	json_set_integer(request->result, "omitted", omitted);
	return 0;
}

/* The number after @label in the text of /proc/self/status. */
static int64_t status_number(const Buffer *status, const char *label)
{
	const char *line = strstr(buffer_text(status), label);

	return line ? strtoll(line + strlen(label), NULL, 10) : 0;
}

static int64_t timeval_ms(struct timeval time)
{
	return time.tv_sec * SECOND_MS + time.tv_usec / 1000;
}

int op_daemon(Request *request, Error *error)
{
	_cleanup_close_ int directory = open("/proc/self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	_cleanup_(strlist_clear) StringList descriptors = { 0 };
	_cleanup_(buffer_clear) Buffer status = { 0 };
	Supervisor *supervisor = request->supervisor;
	JobCounts jobs = jobs_count(supervisor->jobs);
	Json *result = request->result;
	struct rusage usage;

	if (directory < 0 || list_directory(directory, &descriptors) < 0 ||
	    read_file(AT_FDCWD, "/proc/self/status", MIB, &status) < 0 || getrusage(RUSAGE_SELF, &usage) < 0)
		return error_errno(error, "cannot read the supervisor's figures from /proc/self");
	json_set_integer(result, "pid", getpid());
	json_set_string(result, "version", PACKAGE_VERSION);
	json_set_integer(result, "uptime_ms", monotonic_ms() - supervisor->started_ms);
	json_set_integer(result, "memory_bytes", status_number(&status, "\nVmRSS:") * (int64_t)KIB);
	json_set_integer(result, "peak_memory_bytes", status_number(&status, "\nVmHWM:") * (int64_t)KIB);
	json_set_integer(result, "cpu_ms", timeval_ms(usage.ru_utime) + timeval_ms(usage.ru_stime));
	json_set_integer(result, "threads", status_number(&status, "\nThreads:"));
	json_set_integer(result, "descriptors", (int64_t)descriptors.count);
	json_set_integer(result, "connections", (int64_t)supervisor->connections);
	json_set_integer(result, "jobs_running", (int64_t)jobs.running);
	json_set_integer(result, "jobs_queued", (int64_t)jobs.queued);
	json_set_integer(result, "requests_waiting", (int64_t)waiting_count(supervisor->waiting));
	ledger_describe_counts(supervisor->ledger, result);
	return 0;
}
