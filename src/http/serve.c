/*
 * Keeps ephrun-httpd running from when it is asked for. http/serve.json remembers that for the next supervisor:
 * {"version": 1, "flags": the arguments of `serve` that are in force, "port": the one that it got}.
 */
#include "src/http/serve.h"

#include <poll.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/wait.h>

#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/text.h"
#include "src/catalog/catalog.h"
#include "src/http/process.h"

#define RECORD_FILE HTTP_DIRECTORY "/serve.json"
#define RECORD_VERSION 1
#define RECORD_MAX (256 * KIB)
#define PAUSE_MIN_MS 100
#define PAUSE_MAX_MS (10 * SECOND_MS)

static struct {
	pthread_mutex_t lock;
	bool recovered;
	bool closed;
	Json *flags; /* NULL unless it is asked for */
	int port;
	ServePlan plan; /* has no order until one could be made */
	Httpd httpd;
	char *problem;
	int64_t tried_ms; /* to start it */
	int64_t pause_ms; /* before the next try */
	pthread_t keeper;
	int wake; /* for the keeper, if there is one */
} serving = { .lock = PTHREAD_MUTEX_INITIALIZER, .httpd = HTTPD_NONE, .wake = -1 };

static char *state_path(const Supervisor *supervisor, const char *name)
{
	return path_join(supervisor->instance.state_directory, name);
}

static int write_record(const Supervisor *supervisor, const Json *flags, Error *error)
{
	_cleanup_free_ char *path = state_path(supervisor, RECORD_FILE);
	_cleanup_free_ char *draft = xasprintf("%s.new", path);
	_cleanup_json_ Json *record = json_new(JSON_OBJECT);
	_cleanup_(buffer_clear) Buffer text = { 0 };

	json_set_integer(record, "version", RECORD_VERSION);
	json_set(record, "flags", json_copy(flags));
	json_set_integer(record, "port", serving.httpd.port);
	json_write(&text, record);
	buffer_append_char(&text, '\n');
	_cleanup_close_ int fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	if (fd < 0 || write_all(fd, text.data, text.size) < 0 || fdatasync(fd) < 0 || rename(draft, path) < 0)
		return error_errno(error, "cannot write %s", path);
	serving.port = serving.httpd.port;
	return 0;
}

/* NULL if there is none, or none that can be used. */
static Json *read_record(const Supervisor *supervisor)
{
	_cleanup_free_ char *path = state_path(supervisor, RECORD_FILE);
	_cleanup_(buffer_clear) Buffer text = { 0 };
	Error error;

	if (read_file(AT_FDCWD, path, RECORD_MAX, &text) < 0 && errno == ENOENT)
		return NULL;
	_cleanup_json_ Json *record = json_parse(buffer_text(&text), text.size, &error);
	if (json_get_integer(record, "version") == RECORD_VERSION && json_get(record, "flags") &&
	    catalog_check(catalog_get(OPERATION_SERVE), json_get(record, "flags"), &error) == 0)
		return TAKE_POINTER(record);
	supervisor_log("%s is damaged or of a later version, so HTTP is off until 'ephrun serve'", path);
	return NULL;
}

static int launch(const Supervisor *supervisor, const ServePlan *plan, Error *error)
{
	_cleanup_free_ char *directory = state_path(supervisor, HTTP_DIRECTORY);

	httpd_stop(&serving.httpd);
	if (httpd_listen(&serving.httpd, directory, plan, serving.port, error) < 0)
		return -1;
	return httpd_start(&serving.httpd, plan, error);
}

static void note_end(void)
{
	if (serving.httpd.pid <= 0)
		return;
	int status = httpd_stop(&serving.httpd);
	if (WIFSIGNALED(status))
		supervisor_log("%s was ended by signal %d, and is started again", HTTPD_PROGRAM, WTERMSIG(status));
	else
		supervisor_log("%s exited with status %d, and is started again", HTTPD_PROGRAM, WEXITSTATUS(status));
}

static int relaunch(const Supervisor *supervisor, Error *error)
{
	_cleanup_(serve_plan_clear) ServePlan plan = { 0 };

	if (!serving.plan.order) {
		if (serve_plan_make(&supervisor->instance, serving.flags, &plan, error) < 0)
			return -1;
		serving.plan = TAKE_STRUCT(plan);
	}
	if (launch(supervisor, &serving.plan, error) < 0)
		return -1;
	if (serving.port == serving.httpd.port)
		return 0;
	supervisor_log("port %d is taken, so HTTP is now on port %d", serving.port, serving.httpd.port);
	if (write_record(supervisor, serving.flags, error) < 0)
		supervisor_log("%s", error->message);
	return 0;
}

/* Starts what should run and does not. */
static int revive(const Supervisor *supervisor, Error *error)
{
	int64_t now_ms = monotonic_ms();

	if (httpd_is_alive(&serving.httpd))
		return 0;
	note_end();
	bool was_steady = now_ms - serving.tried_ms > 2 * PAUSE_MAX_MS;
	serving.pause_ms = was_steady ? PAUSE_MIN_MS : MIN(2 * serving.pause_ms + PAUSE_MIN_MS, PAUSE_MAX_MS);
	serving.tried_ms = now_ms;
	(void)eventfd_write(serving.wake, 1);
	if (relaunch(supervisor, error) == 0) {
		replace_string(&serving.problem, NULL);
		return 0;
	}
	if (!text_equal(serving.problem, error->message))
		supervisor_log("cannot serve HTTP: %s", error->message);
	replace_string(&serving.problem, xstrdup(error->message));
	/* Clients are better refused than kept waiting, and the next try should see mended settings. */
	httpd_close(&serving.httpd);
	serve_plan_clear(&serving.plan);
	return -1;
}

/* False once the supervisor is exiting. *@control is a descriptor to close. */
static bool look_after(const Supervisor *supervisor, int *control, int *timeout_ms)
{
	HOLD(&serving.lock);
	Error ignored;

	if (serving.closed)
		return false;
	if (serving.flags && monotonic_ms() >= serving.tried_ms + serving.pause_ms)
		revive(supervisor, &ignored);
	if (httpd_is_alive(&serving.httpd))
		*control = fcntl(serving.httpd.control, F_DUPFD_CLOEXEC, 0);
	if (serving.flags && *control < 0)
		*timeout_ms = (int)MAX(serving.tried_ms + serving.pause_ms - monotonic_ms(), PAUSE_MIN_MS);
	return true;
}

static void *keep(void *supervisor)
{
	for (;;) {
		_cleanup_close_ int control = -1;
		int timeout_ms = -1;
		eventfd_t count;

		if (!look_after(supervisor, &control, &timeout_ms))
			return NULL;
		struct pollfd fds[] = { { serving.wake, POLLIN, 0 }, { control, POLLIN, 0 } };
		poll(fds, ARRAY_SIZE(fds), timeout_ms);
		(void)eventfd_read(serving.wake, &count);
	}
}

static int hire_keeper(Supervisor *supervisor, Error *error)
{
	if (serving.wake >= 0)
		return 0;
	serving.wake = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
	if (serving.wake >= 0 && (errno = pthread_create(&serving.keeper, NULL, keep, supervisor)) == 0)
		return 0;
	close_fd(&serving.wake);
	return error_errno(error, "cannot start a thread");
}

/* Takes over @flags, which are NULL if it should no longer serve. */
static void set_flags(Supervisor *supervisor, Json *flags)
{
	if (flags && !serving.flags)
		supervisor->holds++;
	if (!flags && serving.flags) {
		supervisor->holds--;
		supervisor_want_tick(supervisor);
	}
	json_free(serving.flags);
	serving.flags = flags;
	replace_string(&serving.problem, NULL);
	if (serving.wake >= 0)
		(void)eventfd_write(serving.wake, 1);
}

/* A request may come before `recover` has had its turn. */
static void recover_once(Supervisor *supervisor)
{
	_cleanup_json_ Json *record = TAKE(serving.recovered, true) ? NULL : read_record(supervisor);
	Error error;

	if (!record)
		return;
	if (hire_keeper(supervisor, &error) < 0) {
		supervisor_log("cannot serve HTTP: %s", error.message);
		return;
	}
	serving.port = (uint16_t)json_get_integer(record, "port");
	set_flags(supervisor, json_detach(record, "flags"));
	revive(supervisor, &error);
}

static bool is_in_force(const ServePlan *plan)
{
	_cleanup_(buffer_clear) Buffer before = { 0 };
	_cleanup_(buffer_clear) Buffer after = { 0 };

	if (!httpd_is_alive(&serving.httpd))
		return false;
	json_write(&before, serving.plan.order);
	json_write(&after, plan->order);
	return text_equal(before.data, after.data) && text_equal(plan->address_text, serving.plan.address_text) &&
	       origin_equal(&plan->origin, &serving.plan.origin) &&
	       (plan->port <= 0 || plan->port == serving.httpd.port);
}

static int change(Supervisor *supervisor, const Json *more, Error *error)
{
	_cleanup_json_ Json *flags = json_new(JSON_OBJECT);
	_cleanup_(serve_plan_clear) ServePlan plan = { 0 };
	Error ignored;

	if (supervisor->stopping || serving.closed)
		return error_set(error, ERROR_UNAVAILABLE, "the supervisor is shutting down");
	json_set_all(flags, serving.flags);
	json_set_all(flags, more);
	if (serve_plan_make(&supervisor->instance, flags, &plan, error) < 0 || hire_keeper(supervisor, error) < 0)
		return -1;
	if ((!is_in_force(&plan) && launch(supervisor, &plan, error) < 0) ||
	    write_record(supervisor, flags, error) < 0) {
		httpd_close(&serving.httpd);
		if (serving.flags)
			revive(supervisor, &ignored);
		return -1;
	}
	serve_plan_clear(&serving.plan);
	serving.plan = TAKE_STRUCT(plan);
	serving.pause_ms = 0;
	set_flags(supervisor, TAKE_POINTER(flags));
	return 0;
}

int serve_change(Supervisor *supervisor, const Json *flags, Error *error)
{
	HOLD(&serving.lock);

	recover_once(supervisor);
	return change(supervisor, flags, error);
}

char *serve_ensure(Supervisor *supervisor, Error *error)
{
	HOLD(&serving.lock);

	recover_once(supervisor);
	if ((serving.flags ? revive(supervisor, error) : change(supervisor, NULL, error)) < 0)
		return NULL;
	return serve_plan_url(&serving.plan, serving.httpd.port);
}

bool serve_is_wanted(const Supervisor *supervisor)
{
	_cleanup_free_ char *path = state_path(supervisor, RECORD_FILE);

	return access(path, F_OK) == 0;
}

bool serve_is_public(void)
{
	HOLD(&serving.lock);

	return serving.plan.public;
}

static void let_go(Supervisor *supervisor)
{
	serving.recovered = true;
	serving.port = 0;
	httpd_close(&serving.httpd);
	serve_plan_clear(&serving.plan);
	set_flags(supervisor, NULL);
}

int serve_stop(Supervisor *supervisor, Error *error)
{
	_cleanup_free_ char *path = state_path(supervisor, RECORD_FILE);
	HOLD(&serving.lock);

	/* In a shutdown the server stays until serve_close(), for it may have that answer to pass on. */
	if (supervisor->stopping)
		serving.recovered = true;
	else
		let_go(supervisor);
	return unlink(path) < 0 && errno != ENOENT ? error_errno(error, "cannot remove %s", path) : 0;
}

void serve_describe(Supervisor *supervisor, Json *result)
{
	HOLD(&serving.lock);
	Error ignored;

	recover_once(supervisor);
	bool alive = serving.flags && revive(supervisor, &ignored) == 0;
	json_set_boolean(result, "serving", alive);
	if (serving.problem)
		json_set_string(result, "problem", serving.problem);
	if (!alive)
		return;
	_cleanup_free_ char *url = serve_plan_url(&serving.plan, serving.httpd.port);
	json_set_string(result, "url", url);
	json_set_string(result, "address", serving.plan.address_text);
	json_set_integer(result, "port", serving.httpd.port);
	json_set_boolean(result, "encrypted", serving.plan.origin.secure);
	json_set_boolean(result, "public", serving.plan.public);
	json_set_integer(result, "pid", serving.httpd.pid);
}

void serve_recover(Supervisor *supervisor)
{
	HOLD(&serving.lock);

	recover_once(supervisor);
}

void serve_close(Supervisor *supervisor)
{
	lock_take(&serving.lock);
	serving.closed = true;
	let_go(supervisor);
	pthread_mutex_unlock(&serving.lock);
	if (serving.wake >= 0)
		pthread_join(serving.keeper, NULL);
	close_fd(&serving.wake);
}
