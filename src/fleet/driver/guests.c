#include "src/fleet/driver/guests.h"

#include <poll.h>
#include <sys/file.h>

#include "runtime/image/tool.h"
#include "src/base/clock.h"
#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/text.h"
#include "src/fleet/driver/wire/places.h"
#include "src/fleet/driver/wire/plan.h"

#define KEEPER_NAME "ephrun-keeper"

/* So that no sweep takes a directory between its making and its locking. */
static pthread_mutex_t directories_lock = PTHREAD_MUTEX_INITIALIZER;

char *guests_new_id(void)
{
	return xasprintf("%s-%s-4%s-8%s-%s", random_hex(8).text, random_hex(4).text, random_hex(3).text,
			 random_hex(3).text, random_hex(12).text);
}

static int check_running(void *supervisor, _unused_ Buffer *output, Error *error)
{
	return ((Supervisor *)supervisor)->stopping ? error_set(error, ERROR_UNAVAILABLE, "the supervisor is stopping")
						    : 0;
}

static Json *ask_keeper(Supervisor *supervisor, Tool tool, const char *role, const char *argument, Error *error)
{
	_cleanup_free_ char *program = instance_find_program(KEEPER_NAME, error);
	_cleanup_(strlist_clear) StringList argv = { 0 };
	_cleanup_(buffer_clear) Buffer output = { 0 };

	if (!program)
		return NULL;
	strlist_add(&argv, program);
	strlist_add(&argv, role);
	if (argument)
		strlist_add(&argv, argument);
	tool.argv = &argv;
	tool.environment = &supervisor->environment;
	tool.watch = check_running;
	tool.context = supervisor;
	if (tool_run(&tool, &output, error) < 0)
		return NULL;
	_cleanup_json_ Json *answer = json_parse(buffer_text(&output), output.size, error);
	if (json_get(answer, "result"))
		return json_detach(answer, "result");
	if (json_get(answer, "error"))
		json_to_error(json_get(answer, "error"), error);
	else
		error_set(error, ERROR_FAILED, KEEPER_NAME " ended without an answer");
	return NULL;
}

Json *guests_probe(Supervisor *supervisor, const Json *driver, Error *error)
{
	_cleanup_json_ Json *record = json_new(JSON_OBJECT);
	_cleanup_(buffer_clear) Buffer text = { 0 };
	_cleanup_free_ char *id = guests_new_id();

	json_set_integer(record, "version", GUEST_RECORD_VERSION);
	json_set_string(record, "id", id);
	json_set(record, "driver", json_copy(driver));
	json_write(&text, record);
	return ask_keeper(supervisor, (Tool){ .directory = "/" }, "probe", text.data, error);
}

static int lock_directory(const char *path, bool makes)
{
	HOLD(&directories_lock);
	_cleanup_close_ int fd = makes && make_directories(AT_FDCWD, path, 0700) < 0
					 ? -1
					 : open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	return fd < 0 || flock(fd, LOCK_EX | LOCK_NB) < 0 ? -1 : TAKE_FD(fd);
}

static int write_record(const char *directory, Json *record, Error *error)
{
	_cleanup_free_ char *program = instance_find_program(GUEST_PROGRAM_NAME, error);
	_cleanup_free_ char *path = path_join(directory, GUEST_RECORD);
	_cleanup_free_ char *work = path_join(directory, "work");
	_cleanup_free_ char *variable = xasprintf("EPHRUN_GUEST_DIRECTORY=%s", work);
	_cleanup_(buffer_clear) Buffer text = { 0 };

	if (!program)
		return -1;
	json_set_integer(record, "version", GUEST_RECORD_VERSION);
	json_set_string(record, "program", program);
	json_set_string(record, "work", work);
	json_append(json_get(json_get(record, "driver"), "environment"), json_new_string(variable));
	json_write(&text, record);
	return mkdir(work, 0700) < 0 ? error_errno(error, "cannot make %s", work) : replace_file(path, &text, error);
}

int guests_start(Supervisor *supervisor, Json *record, int pidfd, Error *error)
{
	_cleanup_free_ char *directory =
		xasprintf("%s/" GUESTS "/%s", supervisor->instance.state_directory, json_get_string(record, "id"));
	_cleanup_close_ int lock = lock_directory(directory, true);

	if (lock < 0)
		return error_errno(error, "cannot make %s", directory);
	if (write_record(directory, record, error) < 0) {
		remove_tree(AT_FDCWD, directory);
		return -1;
	}
	_cleanup_json_ Json *ready = ask_keeper(
		supervisor, (Tool){ .directory = directory, .passed = lock, .input = pidfd }, "keep", NULL, error);
	return ready ? 0 : -1;
}

static void sweep_one(Supervisor *supervisor, const char *all, const char *name, Findings *findings)
{
	_cleanup_free_ char *directory = path_join(all, name);
	_cleanup_close_ int lock = lock_directory(directory, false);
	Error error;

	if (lock < 0)
		return;
	/* No driver has heard of it. */
	if (faccessat(lock, GUEST_RECORD, F_OK, 0) < 0 && errno == ENOENT) {
		remove_tree(AT_FDCWD, directory);
		return;
	}
	_cleanup_json_ Json *done =
		ask_keeper(supervisor, (Tool){ .directory = directory, .passed = lock }, "sweep", NULL, &error);
	if (!done)
		supervisor_log("cannot delete the guest %s: %s", name, error.message);
	if (findings)
		findings_add(findings, done ? FINDING_CLEARED : FINDING_DAMAGE, all, name, done ? NULL : error.hint,
			     "%s", done ? "a guest that had lost its keeper" : error.message);
}

static char *list_guests(const Supervisor *supervisor, StringList *names)
{
	char *all = path_join(supervisor->instance.state_directory, GUESTS);
	_cleanup_close_ int fd = open(all, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd >= 0)
		list_directory(fd, names);
	return all;
}

void guests_sweep(Supervisor *supervisor, Findings *findings)
{
	_cleanup_(strlist_clear) StringList names = { 0 };
	_cleanup_free_ char *all = list_guests(supervisor, &names);

	ARRAY_FOREACH(name, &names)
		sweep_one(supervisor, all, *name, findings);
}

static bool has_keeper(const char *directory)
{
	_cleanup_close_ int fd = open(directory, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	return fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) < 0 && errno == EWOULDBLOCK;
}

void guests_await_deletion(const Supervisor *supervisor, int64_t patience_ms)
{
	_cleanup_(strlist_clear) StringList names = { 0 };
	_cleanup_free_ char *all = list_guests(supervisor, &names);
	const int64_t deadline = monotonic_ms() + patience_ms;

	ARRAY_FOREACH(name, &names) {
		_cleanup_free_ char *directory = path_join(all, *name);

		while (has_keeper(directory) && monotonic_ms() < deadline)
			poll(NULL, 0, 5);
		if (has_keeper(directory))
			supervisor_log("the guest %s is still being deleted", *name);
	}
}
