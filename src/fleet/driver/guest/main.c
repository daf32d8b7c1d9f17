/*
 * ephrun-guest: both ends of a microvm session. At home, inside the session:
 *
 *   run|helper|frozen-helper SECONDS DIRECTORY PROGRAM [ARGUMENT...]   stand in for a command
 *   fill                                                               give a new guest the files
 *   level                                                              fetch its changes, if it may have any
 *
 * In the guest:
 *
 *   serve                    on the stream that the driver's `attach` gives
 *   sync REQUEST ANSWER      without one: a sync, between two files
 *   signal NUMBER VARIABLE   and a signal for each process with that NAME=VALUE
 */
#include <signal.h>
#include <stdio.h>

#include "src/base/file.h"
#include "src/base/stream.h"
#include "src/base/text.h"
#include "src/fleet/driver/guest/guest.h"
#include "src/fleet/driver/guest/home.h"
#include "src/fleet/driver/wire/strays.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>

/* LeakSanitizer needs ptrace, which a strict session lacks, and no variable reaches a stand-in to say so. */
const char *__asan_default_options(void)
{
	return "detect_leaks=0";
}
#endif

static int run(const GuestPlan *plan, char **argv, Error *error)
{
	_cleanup_(order_clear) Order order = { .timeout_seconds = (uint32_t)strtoul(argv[1], NULL, 10),
					       .directory = xstrdup(argv[2]) };

	for (char **word = argv + 3; *word; word++)
		strlist_add(&order.argv, *word);
	for (char **variable = environ; *variable; variable++)
		if (text_after(*variable, VARIABLE_PREFIX))
			strlist_add(&order.environment, text_after(*variable, VARIABLE_PREFIX));
	return stand_in(plan, &order, !text_equal(argv[0], "run"),
			text_equal(argv[0], "frozen-helper") ? SYNC_BOTH_IF_QUIET : SYNC_BOTH, error);
}

static int sync_files(const char *request_path, const char *answer_path, Error *error)
{
	_cleanup_(channel_close) Channel request = CHANNEL_ON(open(request_path, O_RDONLY | O_CLOEXEC));
	_cleanup_(channel_close) Channel answer =
		CHANNEL_ON(open(answer_path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
	Frame first;

	if (request.fd < 0 || answer.fd < 0 || unlink(request_path) < 0)
		return error_errno(error, "cannot open %s or %s", request_path, answer_path);
	if (channel_expect(&request, &first, error) < 0 || guest_sync(first.payload, &request, &answer, error) < 0)
		channel_send_failure(&answer, error);
	return 0;
}

static int act(int argc, char **argv, Error *error)
{
	_cleanup_(guest_plan_clear) GuestPlan plan = { 0 };
	const char *role = argv[0];

	if (text_equal(role, "serve"))
		return guest_serve(error);
	if (text_equal(role, "sync") && argc == 3)
		return sync_files(argv[1], argv[2], error);
	if (text_equal(role, "signal") && argc == 3) {
		strays_signal_by_variable(argv[2], (int)strtol(argv[1], NULL, 10));
		return 0;
	}
	bool syncs = text_equal(role, "fill") || text_equal(role, "level");
	if (!syncs && argc < 4)
		return error_set(error, ERROR_USAGE, "ephrun-guest is for ephrun to run");
	if (guest_plan_load(HOME_DESK "/" DESK_PLAN, &plan, error) < 0)
		return -1;
	/* Without a stream, nobody knows what a command has left running. */
	if (text_equal(role, "level") && plan.attached && !home_is_behind())
		return 0;
	return syncs ? home_sync(&plan, text_equal(role, "fill") ? SYNC_PUSH : SYNC_BOTH, NULL, error)
		     : run(&plan, argv, error);
}

int main(int argc, char **argv)
{
	Error error = { 0 };

	signal(SIGPIPE, SIG_IGN);
	int status = act(argc - 1, argv + 1, &error);
	if (status >= 0)
		return status;
	fprintf(stderr, "ephrun: %s\n", error.message);
	if (*error.hint)
		fprintf(stderr, "hint: %s\n", error.hint);
	return EXIT_EPHRUN_FAILED;
}
