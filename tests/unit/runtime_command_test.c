/* Commands in real sessions: streams, ends, terminals, freezing, and the life of init. */
#include <sys/syscall.h>

#include "tests/unit/session_fixture.h"

START_TEST(output_input_and_failures)
{
	/* As under make. glibc keeps this signal for itself. */
	ck_assert_int_eq(syscall(SYS_rt_sigaction, 32, &(struct sigaction){ .sa_handler = SIG_IGN }, NULL, 8UL), 0);
	open_session(":");
	int stream = begin("cat /dev/stdin >/dev/stdout; exit 7", (CommandSpec){ .input = true });
	tell(stream, STREAM_INPUT, "bytes");
	tell(stream, STREAM_INPUT_END, "");
	ck_assert_int_eq(finish(stream), 7);
	ck_assert_str_eq(buffer_text(&output), "bytes");
	stream = begin("head -c 1", (CommandSpec){ .input = true });
	tell(stream, STREAM_INPUT, "abc");
	ck_assert_int_eq(finish(stream), 0);
	ck_assert_uint_eq(unread_input, 2);
	ck_assert_int_eq(finish(begin(":", (CommandSpec){ .directory = "/missing" })), EXIT_EPHRUN_FAILED);
	ck_assert_ptr_nonnull(strstr(buffer_text(&output), "cannot enter /missing"));
	ck_assert_str_eq(inside("ls /proc/$$/fd; exec grep -cE '^Sig(Blk|Ign):.0*$' /proc/self/status"),
			 "0\n1\n2\n2\n");
	inside("yes >&2 &");
	inside(keep(xasprintf(": %0100000d", 0)));
	stop_session();
}
END_TEST

START_TEST(a_stop_right_after_the_end_loses_nothing)
{
	open_session(":");
	int stream = begin("head -c 20000 /dev/zero", (CommandSpec){ 0 });
	await_end(last_number);
	pid_t pid = runtime_pid(session);
	runtime_stop(session, false);
	runtime_free(session);
	ck_assert_int_eq(finish(stream), 0);
	ck_assert_uint_eq(output.size, 20000);
	assert_eventually(kill(pid, 0) < 0);
}
END_TEST

START_TEST(the_log_is_bounded)
{
	_cleanup_(command_log_clear) CommandLog log = { 0 };

	open_session(":");
	inside("head -c 30000000 /dev/zero; printf end");
	ck_assert_uint_eq(output.size, 30000003);
	assert_ok(runtime_read_log(spec.directory, last_number, &log, &error), error);
	ck_assert_uint_eq(log.dropped + log.output.size, output.size);
	ck_assert(log.output.size > RUNTIME_LOG_MAX / 2 && log.output.size < RUNTIME_LOG_MAX + MIB);
	stop_session();
}
END_TEST

START_TEST(a_timeout_and_a_hang_up_end_one_tree)
{
	open_session(":");
	inside("sleep 900 & echo $! >other");
	int stream = begin("trap '' TERM; (setsid sleep 901 &); sleep 901 & wait", (CommandSpec){ .timeout_ms = 300 });
	ck_assert_int_eq(finish(stream), EXIT_TIMED_OUT);
	inside("while grep -qs '^sleep.901' /proc/[0-9]*/cmdline; do :; done; kill $(cat other)");
	stream = begin("echo ready; exec sleep 900", (CommandSpec){ 0 });
	await_text(stream, "ready");
	close(stream);
	ck_assert_int_eq(await_end(last_number).signal, SIGHUP);
	stop_session();
}
END_TEST

START_TEST(a_terminal_has_job_control)
{
	Reader payload;

	open_session(":");
	int stream =
		begin("stty size </dev/tty; exec cat", (CommandSpec){ .terminal = true, .rows = 11, .columns = 77 });
	await_text(stream, "11 77");
	tell(stream, STREAM_INPUT, "\032");
	while (next_packet(stream, &payload) != STREAM_STOPPED)
		continue;
	ck_assert_uint_eq(reader_u32(&payload), SIGTSTP);
	assert_ok(runtime_signal(session, last_number, SIGCONT, &error), error);
	tell(stream, STREAM_INPUT, "\003");
	ck_assert_int_eq(finish(stream), EXIT_SIGNAL_BASE + SIGINT);
	stop_session();
}
END_TEST

START_TEST(a_detached_command_outlives_client_and_supervisor)
{
	int pair[2];

	open_session(":");
	int stream = begin("echo ready; read code; exit $code", (CommandSpec){ .input = true });
	await_text(stream, "ready");
	tell(stream, STREAM_DETACH, "");
	close(stream);
	runtime_free(session);
	ck_assert_ptr_null(runtime_start(&spec, &error));
	ck_assert_int_eq(error.code, ERROR_BUSY);
	ck_assert_ptr_nonnull(session = runtime_reconnect(spec.directory, &error));
	ck_assert_int_eq(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair), 0);
	assert_ok(runtime_attach(session, last_number, pair[1], &error), error);
	buffer_clear(&output);
	tell(pair[0], STREAM_INPUT, "9\n");
	ck_assert_int_eq(finish(pair[0]), 9);
	ck_assert_str_eq(buffer_text(&output), "ready\n");
	runtime_free(session);
	ck_assert_ptr_nonnull(session = runtime_reconnect(spec.directory, &error));
	ck_assert_int_eq(await_end(last_number).exit_code, 9);
	stop_session();
	ck_assert_ptr_null(runtime_reconnect(spec.directory, &error));
	ck_assert_int_eq(error.code, ERROR_NOT_FOUND);
}
END_TEST

START_TEST(an_init_that_nobody_needs_exits)
{
	open_session(":");
	pid_t pid = runtime_pid(session);
	runtime_free(session);
	assert_eventually(kill(pid, 0) < 0);
	start_session();
	inside("sleep 900 &");
	pid = runtime_pid(session);
	assert_ok(remove_tree(AT_FDCWD, spec.directory), error);
	runtime_free(session);
	assert_eventually(kill(pid, 0) < 0);
}
END_TEST

static char *captured(const char *script)
{
	CommandSpec command = shell_command(script, (CommandSpec){ 0 });
	Buffer text = { 0 };

	ck_assert_int_eq(runtime_capture(session, &command, KIB, &text, &error), 0);
	return (char *)keep(buffer_take(&text));
}

START_TEST(a_freeze_holds_all_and_leaves_no_trace)
{
	open_session("echo 'while :; do /bin/echo >>$1; done' >layer/spin");
	inside("sh spin a & sh spin b & sleep 900 & echo $! >stopped; kill -STOP $!;"
	       "if command -v strace; then strace -fo /dev/null sh spin c & else sh spin c & fi;"
	       "until [ -s a -a -s b -a -s c ]; do :; done");
	for (int round = 0; round < 20; round++) {
		assert_ok(runtime_freeze(session, &error), error);
		const char *before = captured("cat a b c | wc -c");
		int waiting = begin("touch late; rm late; echo >>a", (CommandSpec){ 0 });
		ck_assert_str_eq(captured("cat a b c | wc -c"), before);
		runtime_thaw(session);
		ck_assert_int_eq(finish(waiting), 0);
	}
	inside("rm a b c; until [ -s a -a -s b -a -s c ]; do :; done; grep 'State:.T' /proc/$(cat stopped)/status");
	stop_session();
}
END_TEST

START_TEST(a_request_to_a_lost_runtime_fails)
{
	ck_assert_int_eq(runtime_open_project(NULL, &error), -1);
	ck_assert_int_eq(error.code, ERROR_UNAVAILABLE);
	ck_assert_int_eq(runtime_freeze(NULL, &error), -1);
	ck_assert_int_eq(runtime_signal(NULL, 0, SIGTERM, &error), -1);
}
END_TEST

UNIT_MAIN("runtime_command", a_request_to_a_lost_runtime_fails, output_input_and_failures,
	  a_stop_right_after_the_end_loses_nothing, the_log_is_bounded, a_timeout_and_a_hang_up_end_one_tree,
	  a_terminal_has_job_control, a_detached_command_outlives_client_and_supervisor,
	  an_init_that_nobody_needs_exits, a_freeze_holds_all_and_leaves_no_trace)
