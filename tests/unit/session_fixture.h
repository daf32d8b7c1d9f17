/* Real sessions for Check programs: one layer, a home and a state directory, all in the test's own directory. */
#pragma once

#include <signal.h>

#include "runtime/connection.h"
#include "src/base/path.h"
#include "src/base/stream.h"
#include "src/base/text.h"
#include "tests/unit/unit.h"

#define PATIENCE_MS MINUTE_MS

static RuntimeSpec spec;
static Runtime *session;
static Error error;
static uint32_t last_number;
/* Of the command that was finished last. */
static Buffer output;
static uint32_t unread_input;
static StringList fixture_strings;

static inline const char *keep(char *text)
{
	strlist_take(&fixture_strings, text);
	return text;
}

static inline const char *here(const char *name)
{
	return keep(path_join(unit_directory, name));
}

/* Fills in `spec`. @script sets up the files, in "layer" and "home". */
static inline void describe_session(const char *script)
{
	static StringList layers;
	const char *tests = keep(path_parent(keep(read_link(AT_FDCWD, "/proc/self/exe"))));

	ck_assert_int_eq(runtime_prepare_process(&(Error){ 0 }), 0);
	signal(SIGPIPE, SIG_IGN);
	unit_shell("mkdir layer home state");
	unit_shell(script);
	strlist_add(&layers, "layer");
	spec = (RuntimeSpec){
		.init_program = keep(path_join(tests, "../../ephrun-init")),
		.directory = here("state/session"),
		.state_directory = here("state"),
		.project_path = here("home/src/project"),
		.project_mode = 0755,
		.layer_directory = unit_directory,
		.layers = &layers,
		.home = here("home"),
		.search_path = RUNTIME_DEFAULT_PATH,
		.rename_directories = true,
	};
}

static inline void start_session(void)
{
	session = runtime_start(&spec, &error);
	ck_assert_msg(session, "%s", error.message);
}

static inline void open_session(const char *script)
{
	describe_session(script);
	start_session();
}

static inline void stop_session(void)
{
	runtime_stop(session, true);
	runtime_free(TAKE_POINTER(session));
}

static inline CommandSpec shell_command(const char *script, CommandSpec command)
{
	static StringList argv;
	static StringList environment;

	strlist_clear(&argv);
	strlist_clear(&environment);
	strlist_add(&argv, "sh");
	strlist_add(&argv, "-ec");
	strlist_add(&argv, script);
	runtime_environment(spec.home, NULL, NULL, &environment);
	command.number = ++last_number;
	command.argv = &argv;
	command.environment = &environment;
	command.umask = 022;
	command.directory = command.directory ? command.directory : spec.project_path;
	return command;
}

/* Gives the client's end of the stream. */
static inline int begin(const char *script, CommandSpec options)
{
	CommandSpec command = shell_command(script, options);
	int pair[2];

	ck_assert_int_eq(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair), 0);
	command.stream = pair[1];
	assert_ok(runtime_spawn(session, &command, &error), error);
	close(pair[1]);
	buffer_clear(&output);
	return pair[0];
}

static inline void tell(int stream, StreamPacket type, const char *text)
{
	const char *packet = keep(xasprintf("%c%s", type, text));

	ck_assert_int_gt(socket_send(stream, packet, strlen(packet), NULL), 0);
}

/* Reads one packet, and adds to `output`. */
static inline StreamPacket next_packet(int stream, Reader *payload)
{
	static char packet[1 + STREAM_PAYLOAD_MAX];

	ck_assert_msg(wait_readable(stream, monotonic_ms() + PATIENCE_MS), "silence after: %.500s",
		      buffer_text(&output));
	ssize_t size = socket_receive(stream, packet, sizeof(packet), NULL);
	ck_assert_int_gt(size, 0);
	*payload = (Reader){ .data = packet + 1, .size = (size_t)size - 1 };
	if (packet[0] == STREAM_STDOUT || packet[0] == STREAM_STDERR)
		buffer_append(&output, payload->data, payload->size);
	return (StreamPacket)packet[0];
}

static inline void await_text(int stream, const char *text)
{
	for (Reader payload; !strstr(buffer_text(&output), text);)
		ck_assert_msg(next_packet(stream, &payload) != STREAM_EXIT, "it ended with: %.500s",
			      buffer_text(&output));
}

static inline int finish(int stream)
{
	Reader payload;

	while (next_packet(stream, &payload) != STREAM_EXIT)
		continue;
	close(stream);
	int code = (int)reader_u32(&payload);
	reader_u64(&payload);
	unread_input = reader_u32(&payload);
	return code;
}

/* Runs a script that must succeed, and gives its output. */
static inline const char *inside(const char *script)
{
	ck_assert_msg(finish(begin(script, (CommandSpec){ 0 })) == 0, "failed: %s: %.1000s", script,
		      buffer_text(&output));
	return buffer_text(&output);
}

static inline CommandEnd await_end(uint32_t number)
{
	CommandEnd end = { 0 };

	while (end.number != number) {
		ck_assert(wait_readable(runtime_event_fd(session), monotonic_ms() + PATIENCE_MS));
		ck_assert_int_eq(runtime_next_event(session, &end), 1);
	}
	return end;
}

#define assert_eventually(condition)                                                    \
	for (int64_t limit_ = monotonic_ms() + PATIENCE_MS; !(condition); usleep(1000)) \
	ck_assert_msg(monotonic_ms() < limit_, "never: %s", #condition)
