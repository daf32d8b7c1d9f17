/*
 * ephrun-keeper: the only program that runs drivers. It adopts whatever they start, and ends all of it.
 *
 *   probe RECORD   asks a driver what it is
 *   keep           in a guest's directory, with the pidfd of the session's init as its stdin. It answers once the guest
 *                  is ready or gone, and goes on in the background, also without a supervisor
 *   sweep          in such a directory
 *
 * It answers {"result"} or {"error"}. It does so from a child in a process session of its own, so that the supervisor's
 * death cuts no cleaning short.
 */
#include <signal.h>
#include <sys/prctl.h>

#include "src/base/file.h"
#include "src/base/text.h"
#include "src/fleet/driver/keeper/answer.h"
#include "src/fleet/driver/keeper/call.h"
#include "src/fleet/driver/keeper/keep.h"
#include "src/fleet/driver/wire/places.h"
#include "src/fleet/driver/wire/strays.h"

#define RECORD_MAX (4 * MIB)

/* Takes over @value. Only the first answer is heard. */
static void answer(const char *key, Json *value)
{
	_cleanup_json_ Json *message = json_new(JSON_OBJECT);
	_cleanup_(buffer_clear) Buffer text = { 0 };

	json_set(message, key, value);
	json_write(&text, message);
	write_all(STDOUT_FILENO, text.data, text.size);
	dup2(STDERR_FILENO, STDOUT_FILENO);
}

static void say_ready(void)
{
	answer("result", json_new(JSON_OBJECT));
}

static int probe(const Json *record, Error *error)
{
	const Call call = { record, "probe", .timeout_key = "probe_timeout" };
	_cleanup_json_ Json *result = call_driver(&call, error);
	Json *facts = result ? answer_probe(result, error) : NULL;

	strays_end_descendants();
	if (!facts)
		return result ? call_blame(&call, error) : -1;
	answer("result", facts);
	return 0;
}

static int act(int argc, char **argv, Error *error)
{
	_cleanup_(buffer_clear) Buffer text = { 0 };

	if (argc == 3)
		buffer_append_text(&text, argv[2]);
	else if (read_file(AT_FDCWD, GUEST_RECORD, RECORD_MAX, &text) < 0)
		return error_errno(error, "cannot read a guest's " GUEST_RECORD);
	_cleanup_json_ Json *record = json_parse(text.data, text.size, error);
	if (!record)
		return error_context(error, "cannot read a guest's " GUEST_RECORD);
	if (json_get_integer(record, "version") != GUEST_RECORD_VERSION)
		return error_set(error, ERROR_UNSUPPORTED, "a guest's record is of another version of ephrun");
	if (text_equal(argv[1], "probe"))
		return probe(record, error);
	if (text_equal(argv[1], "keep")) {
		_cleanup_close_ int pidfd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

		return keep_guest(record, pidfd, say_ready, error);
	}
	if (sweep_guest(record, error) < 0)
		return -1;
	say_ready();
	return 0;
}

int main(int argc, char **argv)
{
	_cleanup_(buffer_clear) Buffer heard = { 0 };
	Error error = { 0 };
	int ends[2];

	signal(SIGPIPE, SIG_IGN);
	pid_t pid = argc < 2 || pipe2(ends, O_CLOEXEC) < 0 ? -1 : fork();
	if (pid < 0)
		return EXIT_FAILURE;
	if (pid > 0) {
		close(ends[1]);
		return read_all(ends[0], RECORD_MAX, &heard) < 0 ||
		       write_all(STDOUT_FILENO, heard.data, heard.size) < 0;
	}
	int null = open("/dev/null", O_WRONLY | O_CLOEXEC);
	if (setsid() < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1UL, 0UL, 0UL, 0UL) < 0 || dup2(ends[1], STDOUT_FILENO) < 0 ||
	    dup2(null, STDERR_FILENO) < 0)
		return EXIT_FAILURE;
	close(ends[0]);
	close(ends[1]);
	if (act(argc, argv, &error) == 0)
		return EXIT_SUCCESS;
	answer("error", json_from_error(&error));
	return EXIT_FAILURE;
}
