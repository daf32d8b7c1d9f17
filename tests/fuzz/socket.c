/*
 * The supervisor's end of a real socket. Each line must arrive once and whole, wherever the reads fall; JSON must be
 * written as it was read; and the catalog must take or refuse any arguments.
 */
#include <sys/socket.h>

#include "src/catalog/catalog.h"
#include "src/supervisor/connection.h"
#include "src/supervisor/inside.h"
#include "src/supervisor/waiting.h"
#include "tests/fuzz/fuzz.h"

static Buffer lines_taken;

/* The rest of the supervisor is left out: it would carry the requests out. */
void supervisor_wake(_unused_ Supervisor *supervisor)
{
}

void supervisor_want_tick(_unused_ Supervisor *supervisor)
{
}

void supervisor_log(_unused_ const char *format, ...)
{
}

void waiting_forsake(_unused_ Waiting *waiting, _unused_ const Connection *connection)
{
}

void inside_leave(_unused_ Session *session)
{
}

static void check_written(const Json *message)
{
	_cleanup_(buffer_clear) Buffer first = { 0 };
	_cleanup_(buffer_clear) Buffer second = { 0 };
	Error error;

	json_write(&first, message);
	REQUIRE(json_written_size(message) == first.size && strcspn(first.data, "\n") == first.size);
	_cleanup_json_ Json *again = json_parse(first.data, first.size, &error);
	REQUIRE(again);
	json_write(&second, again);
	REQUIRE(text_equal(first.data, second.data));
}

static void take_line(_unused_ Supervisor *supervisor, _unused_ Connection *connection, const char *line, size_t size,
		      int fd)
{
	Error error;

	REQUIRE(line && fd < 0);
	buffer_append(&lines_taken, line, size);
	buffer_append_char(&lines_taken, '\n');
	_cleanup_json_ Json *message = json_parse(line, size, &error);
	if (!message)
		return;
	check_written(message);
	const char *method = json_get_string(message, "method");
	const Operation *operation = method ? catalog_find(method) : NULL;
	if (operation && catalog_check(operation, json_get(message, "params"), &error) < 0)
		REQUIRE(error.code == ERROR_USAGE || error.code == ERROR_LIMIT);
}

static void list_lines(const Buffer *input, Buffer *lines)
{
	for (const char *line = input->data, *end = line + input->size; line < end;) {
		size_t size = (size_t)(((const char *)memchr(line, '\n', (size_t)(end - line)) ?: end) - line);

		if (strspn(line, " \t\r") < size) {
			buffer_append(lines, line, size);
			buffer_append_char(lines, '\n');
		}
		line += size + 1;
	}
}

void fuzz_socket(Buffer *input)
{
	_cleanup_(sd_event_unrefp) sd_event *event = NULL;
	_cleanup_(buffer_clear) Buffer expected = { 0 };
	size_t step = (size_t)fuzz_choice(input) + 1 + input->size / 16;
	Supervisor supervisor = { 0 };
	Connections connections = { .supervisor = &supervisor, .take_line = take_line };
	int ends[2];

	REQUIRE(sd_event_new(&event) >= 0 && socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
	connections_add(&connections, event, ends[0], NULL);
	for (size_t at = 0; at < input->size; at += step) {
		REQUIRE(write_all(ends[1], input->data + at, MIN(step, input->size - at)) == 0);
		REQUIRE(sd_event_run(event, 0) > 0);
	}
	close(ends[1]);
	while (connections.count > 0)
		REQUIRE(sd_event_run(event, 0) > 0);
	connections_clear(&connections);

	_cleanup_(buffer_clear) Buffer taken = TAKE_STRUCT(lines_taken);
	list_lines(input, &expected);
	REQUIRE(taken.size == expected.size && memcmp(buffer_text(&taken), buffer_text(&expected), taken.size) == 0);
}
