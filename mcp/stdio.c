#include "mcp/stdio.h"

#include <signal.h>

#include "src/base/file.h"
#include "src/base/text.h"

#define READ_SIZE (64 * KIB)
/* With this much unread by the client, no more of its requests are read. */
#define UNSENT_MAX (16 * MIB)

enum {
	WATCH_INPUT,
	WATCH_OUTPUT,
	WATCH_CALLS
};

typedef struct Stdio {
	McpServer *server;
	Buffer line; /* the start of a message */
	bool skipping; /* the rest of a line that is too long */
	bool input_ended;
	Buffer output;
	size_t sent; /* bytes of `output` */
	bool output_closed;
	int output_flags; /* to put back, or -1 */
} Stdio;

static void stdio_clear(Stdio *stdio)
{
	if (stdio->output_flags >= 0)
		fcntl(STDOUT_FILENO, F_SETFL, stdio->output_flags);
	mcp_server_freep(&stdio->server);
	buffer_clear(&stdio->line);
	buffer_clear(&stdio->output);
}

static void queue_message(void *context, const Json *message)
{
	Stdio *stdio = context;

	json_write(&stdio->output, message);
	buffer_append_char(&stdio->output, '\n');
}

/* A client may write much before it reads, and must not find us stuck in a write. A terminal is the shell's too. */
static void unblock_output(Stdio *stdio)
{
	if (isatty(STDOUT_FILENO))
		return;
	stdio->output_flags = fcntl(STDOUT_FILENO, F_GETFL);
	if (stdio->output_flags >= 0)
		fcntl(STDOUT_FILENO, F_SETFL, stdio->output_flags | O_NONBLOCK);
}

static int write_output(Stdio *stdio, Error *error)
{
	Buffer *output = &stdio->output;

	if (output->size == 0)
		return 0;
	ssize_t written = write(STDOUT_FILENO, output->data + stdio->sent, output->size - stdio->sent);
	if (written >= 0)
		stdio->sent += (size_t)written;
	else if (errno == EPIPE || errno == ECONNRESET)
		stdio->output_closed = true;
	else if (errno != EAGAIN && errno != EINTR)
		return error_errno(error, "cannot write to standard output");
	/* Moving the rest down after every write would cost the square of its size. */
	if (stdio->sent > output->size / 2)
		buffer_consume(output, TAKE(stdio->sent, 0));
	return 0;
}

static void extend_line(Stdio *stdio, const char *data, size_t size)
{
	if (stdio->skipping)
		return;
	if (stdio->line.size + size <= MCP_MESSAGE_MAX) {
		buffer_append(&stdio->line, data, size);
		return;
	}
	buffer_clear(&stdio->line);
	stdio->skipping = true;
	mcp_server_receive_too_much(stdio->server);
}

static void end_line(Stdio *stdio)
{
	if (strspn(buffer_text(&stdio->line), " \t\r") < stdio->line.size)
		mcp_server_receive(stdio->server, stdio->line.data, stdio->line.size);
	buffer_clear(&stdio->line);
	stdio->skipping = false;
}

static int read_input(Stdio *stdio, Error *error)
{
	char data[READ_SIZE];
	ssize_t got = read(STDIN_FILENO, data, sizeof(data));

	if (got < 0 && (errno == EAGAIN || errno == EINTR))
		return 0;
	if (got < 0 && errno != ECONNRESET)
		return error_errno(error, "cannot read standard input");
	if (got <= 0) {
		end_line(stdio);
		stdio->input_ended = true;
		return 0;
	}
	for (const char *start = data, *end = data + got; start < end;) {
		const char *newline = memchr(start, '\n', (size_t)(end - start));

		extend_line(stdio, start, (size_t)((newline ? newline : end) - start));
		if (!newline)
			break;
		end_line(stdio);
		start = newline + 1;
	}
	return 0;
}

static int step(Stdio *stdio, Error *error)
{
	struct pollfd fds[WATCH_CALLS + MCP_CALLS_MAX];
	bool reading = !stdio->input_ended && stdio->output.size - stdio->sent < UNSENT_MAX;
	int timeout_ms;

	fds[WATCH_INPUT] = (struct pollfd){ .fd = reading ? STDIN_FILENO : -1, .events = POLLIN };
	/* Even with nothing to write, poll() tells when the reader has gone. */
	fds[WATCH_OUTPUT] = (struct pollfd){ .fd = STDOUT_FILENO, .events = stdio->output.size > 0 ? POLLOUT : 0 };
	size_t count = WATCH_CALLS + mcp_server_watch(stdio->server, fds + WATCH_CALLS, &timeout_ms);
	if (poll(fds, count, timeout_ms) < 0)
		return errno == EINTR ? 0 : error_errno(error, "cannot wait for input");
	if (fds[WATCH_OUTPUT].revents & (POLLERR | POLLHUP | POLLNVAL))
		stdio->output_closed = true;
	mcp_server_step(stdio->server, fds + WATCH_CALLS);
	if (fds[WATCH_INPUT].revents && read_input(stdio, error) < 0)
		return -1;
	return write_output(stdio, error);
}

static bool is_done(const Stdio *stdio)
{
	return stdio->output_closed ||
	       (stdio->input_ended && stdio->output.size == 0 && !mcp_server_owes_answers(stdio->server));
}

int mcp_serve_stdio(const McpOptions *options, Error *error)
{
	_cleanup_(stdio_clear) Stdio stdio = { .output_flags = -1 };

	stdio.server = mcp_server_new(options, queue_message, &stdio, error);
	if (!stdio.server)
		return -1;
	signal(SIGPIPE, SIG_IGN);
	unblock_output(&stdio);
	while (!is_done(&stdio))
		if (step(&stdio, error) < 0)
			return -1;
	return 0;
}
