/* The traffic between a command and its clients. Nothing here waits: a slow side is simply not read from. */
#include <signal.h>
#include <sys/ioctl.h>
#include <termios.h>

#include "runtime/init/command.h"
#include "src/base/clock.h"
#include "src/base/file.h"

#define CLIENTS_MAX 16
#define REPLAY_SIZE (64 * KIB)
/* A terminal does not say how much it holds, but it is far less than this. */
#define TERMINAL_DRAIN_MAX (256 * KIB)
/* Long enough for a program to notice a size before it is taken back. */
#define NUDGE_MS 200

/* The output so far holds queries, which the new terminal would answer, and only some of the changes of mode. */
static void replay_screen(const Command *command, Client *client, const Buffer *output)
{
	_cleanup_(buffer_clear) Buffer picture = { 0 };
	size_t size = MIN(output->size, command->screen.bytes - command->screen.switched_at);

	screen_enter(&command->screen, &picture);
	screen_scan(&(Screen){ 0 }, buffer_text(output) + output->size - size, size, &picture);
	for (size_t sent = 0; sent < picture.size; sent += STREAM_PAYLOAD_MAX)
		client_send_output(client, false, picture.data + sent, MIN(picture.size - sent, STREAM_PAYLOAD_MAX));
	client->needs_redraw = true;
}

static void replay_log(Command *command, Client *client)
{
	_cleanup_(buffer_clear) Buffer records = { 0 };
	_cleanup_(buffer_clear) Buffer shown = { 0 };
	uint64_t position;

	log_load(command->log.directory, command->log.number, REPLAY_SIZE, &records, &position);
	uint64_t start = command->log.end.byte - MIN(command->log.end.byte, REPLAY_SIZE);
	Reader reader = { .data = records.data, .size = records.size };
	for (LogRecord record; log_next_record(&reader, &record); position += record.size) {
		size_t skip = start > position ? start - position : 0;
		if (skip < record.size && command->plan.terminal)
			buffer_append(&shown, record.data + skip, record.size - skip);
		else if (skip < record.size)
			client_send_output(client, record.is_error, record.data + skip, record.size - skip);
	}
	if (command->plan.terminal)
		replay_screen(command, client, &shown);
	/* What follows comes as it is, and must not lack its first bytes. */
	for (int stream = 0; stream < 2; stream++) {
		const Buffer *rest = &command->unlogged[stream];

		if (rest->size > 0)
			client_send_output(client, stream == 1, rest->data, MIN(rest->size, STREAM_PAYLOAD_MAX));
	}
}

int relay_add_client(Command *command, int stream, bool is_starter, Error *error)
{
	size_t count = 0;

	for (Client *other = LIST_FIRST(&command->clients); other; other = LIST_NEXT(other, link))
		count++;
	if (count >= CLIENTS_MAX) {
		close_fd(&stream);
		return error_set(error, ERROR_LIMIT, "a command has at most %d clients at once", CLIENTS_MAX);
	}
	Client *client = client_new(command, stream, is_starter);
	LIST_INSERT_HEAD(&command->clients, client, link);
	if (!is_starter)
		replay_log(command, client);
	return 0;
}

static void log_output(Command *command, bool is_error, const char *data, size_t size, bool ends)
{
	const Redactions *redactions = &command->commands->redactions;
	_cleanup_(buffer_clear) Buffer clean = { 0 };

	if (!redactions->by_first_byte) {
		log_append(&command->log, is_error, data, size);
		return;
	}
	redact(redactions, &command->unlogged[is_error], data, size, ends, &clean);
	for (size_t done = 0; done < clean.size; done += STREAM_PAYLOAD_MAX)
		log_append(&command->log, is_error, clean.data + done, MIN(clean.size - done, STREAM_PAYLOAD_MAX));
}

void relay_flush_log(Command *command)
{
	for (int stream = 0; stream < 2; stream++)
		if (command->unlogged[stream].size > 0)
			log_output(command, stream == 1, "", 0, true);
}

void relay_output(Command *command, bool is_error, const char *data, size_t size)
{
	for (Client *client = LIST_FIRST(&command->clients); client; client = LIST_NEXT(client, link))
		client_send_output(client, is_error, data, size);
	if (command->plan.terminal)
		screen_scan(&command->screen, data, size, NULL);
	if (command->plan.number != 0)
		log_output(command, is_error, data, size, false);
}

static size_t read_output(Command *command, bool is_error, size_t limit)
{
	_cleanup_free_ char *block = xmalloc(STREAM_PAYLOAD_MAX);
	int *fd = &command->job.output[is_error];
	ssize_t size = read(*fd, block, MIN(limit, STREAM_PAYLOAD_MAX));

	if (size > 0)
		relay_output(command, is_error, block, (size_t)size);
	else if (size == 0 || errno != EAGAIN)
		close_fd(fd);
	return size > 0 ? (size_t)size : 0;
}

static void on_stdout(void *command)
{
	read_output(command, false, SIZE_MAX);
}

static void on_stderr(void *command)
{
	read_output(command, true, SIZE_MAX);
}

static size_t bytes_waiting(int fd)
{
	int count = 0;

	return fd >= 0 && ioctl(fd, FIONREAD, &count) == 0 ? (size_t)count : 0;
}

void relay_drain(Command *command)
{
	/* Only what is there now: a background process may write for ever. */
	for (int stream = 0; stream < 2; stream++) {
		size_t left = command->plan.terminal && stream == 0 ? TERMINAL_DRAIN_MAX
								    : bytes_waiting(command->job.output[stream]);
		for (size_t got = 1; left > 0 && got > 0; left -= got)
			got = read_output(command, stream == 1, left);
	}
}

void relay_stopped(Command *command, int signal)
{
	uint32_t word = (uint32_t)signal;

	relay_drain(command);
	/* A client that does not read must not collect these without end. */
	for (Client *client = LIST_FIRST(&command->clients); client; client = LIST_NEXT(client, link))
		if (client->queue.size < 4 * MIB)
			client_send(client, STREAM_STOPPED, &word, sizeof(word));
}

static void end_input(Command *command)
{
	struct termios modes;

	command->input_ends = false;
	if (!command->plan.terminal)
		close_fd(&command->job.input);
	else if (tcgetattr(command->job.input, &modes) == 0)
		buffer_append_char(&command->input, (char)modes.c_cc[VEOF]);
}

static void write_input(Command *command)
{
	if (command->state != COMMAND_RUNNING)
		return;
	if (command->input.size > 0 && command->job.input >= 0) {
		ssize_t written = write(command->job.input, command->input.data, command->input.size);
		if (written > 0)
			buffer_consume(&command->input, (size_t)written);
		else if (errno != EAGAIN)
			close_fd(&command->job.input);
	}
	if (command->input.size > 0)
		return;
	buffer_clear(&command->input);
	for (Client *client = LIST_FIRST(&command->clients); client; client = LIST_NEXT(client, link))
		if (TAKE(client->awaits_taken, false))
			client_send(client, STREAM_INPUT_TAKEN, NULL, 0);
	if (command->input_ends)
		end_input(command);
}

int relay_add_input(Command *command, const char *data, size_t size, bool ends, Error *error)
{
	if (size > 0 && (command->input_ends || (command->state == COMMAND_RUNNING && command->job.input < 0)))
		return error_set(error, ERROR_USAGE, "its stdin is closed");
	if (command->input.size + size > RUNTIME_INPUT_MAX)
		return error_set(error, ERROR_BUSY, "it has not yet read its earlier input");
	buffer_append(&command->input, data, size);
	command->input_ends |= ends;
	return 0;
}

static void hang_up(Client *client)
{
	close_fd(&client->fd);
	if (client->is_starter)
		command_doom(client->command, client->command->plan.number != 0 ? SIGHUP : SIGKILL);
}

static void close_output(Command *command, uint32_t stream)
{
	/* A terminal has no SIGPIPE to give. */
	if (stream == STDOUT_FILENO && command->plan.terminal)
		command_doom(command, SIGHUP);
	else if (stream == STDOUT_FILENO || stream == STDERR_FILENO)
		close_fd(&command->job.output[stream - STDOUT_FILENO]);
}

/* No signal asks a program to draw itself anew, but a change of size does. So the same size comes by a detour. */
static void resize(Client *client, uint16_t rows, uint16_t columns)
{
	Command *command = client->command;
	struct termios modes;
	bool nudges = TAKE(client->needs_redraw, false) && columns == command->plan.columns && columns > 1 &&
		      tcgetattr(command->job.output[0], &modes) == 0 && !(modes.c_lflag & ICANON);

	command->plan.rows = rows;
	command->plan.columns = columns;
	command->resize_ms = nudges ? monotonic_ms() + NUDGE_MS : 0;
	job_resize(&command->job, rows, columns - nudges);
}

static void obey(Client *client, StreamPacket type, Reader *payload)
{
	Command *command = client->command;
	Reader words = *payload;
	uint32_t first = reader_u32(&words);

	switch (type) {
	case STREAM_INPUT:
		/* Only a client that does not wait for STREAM_INPUT_TAKEN can pile up this much. */
		if (command->input.size > CLIENTS_MAX * STREAM_PAYLOAD_MAX) {
			hang_up(client);
			break;
		}
		buffer_append(&command->input, payload->data, payload->size);
		client->awaits_taken = true;
		break;
	case STREAM_INPUT_END:
		command->input_ends = true;
		break;
	case STREAM_SIGNAL:
		if (first > 0 && first < NSIG)
			command_signal(command, (int)first, false);
		break;
	case STREAM_RESIZE:
		resize(client, (uint16_t)first, (uint16_t)reader_u32(&words));
		break;
	case STREAM_OUTPUT_CLOSED:
		if (client->is_starter)
			close_output(command, first);
		break;
	case STREAM_LOOK_ON:
		client->is_starter = false;
		break;
	case STREAM_RELAYED:
		client->is_relay = true;
		break;
	case STREAM_HUNG_UP:
		hang_up(client);
		break;
	case STREAM_DETACH:
		close_fd(&client->fd);
		break;
	default:
		break;
	}
}

static void on_client(void *object)
{
	_cleanup_free_ char *packet = xmalloc(CLIENT_PACKET_MAX);
	Client *client = object;
	StreamPacket type;
	Reader payload;

	client_flush(client);
	int received = client_receive(client, packet, &type, &payload);
	if (received > 0)
		obey(client, type, &payload);
	else if (received < 0 && client->is_relay)
		close_fd(&client->fd);
	else if (received < 0)
		hang_up(client);
}

void relay_advance(Command *command, Loop *loop)
{
	bool held_back = command->state == COMMAND_FLUSHING;

	if (command->resize_ms != 0 && monotonic_ms() >= command->resize_ms) {
		command->resize_ms = 0;
		job_resize(&command->job, command->plan.rows, command->plan.columns);
	}
	loop_wake_at(loop, command->resize_ms);
	write_input(command);
	for (Client *client = LIST_FIRST(&command->clients), *next; client; client = next) {
		next = LIST_NEXT(client, link);
		if (client->fd < 0) {
			LIST_REMOVE(client, link);
			client_free(client);
			continue;
		}
		bool behind = client->queue.size > 0;
		held_back |= behind && client->is_starter;
		loop_watch(loop, &client->fd, (short)((client->silent ? 0 : POLLIN) | (behind ? POLLOUT : 0)),
			   on_client, client);
	}
	if (command->input.size > 0 && command->state == COMMAND_RUNNING)
		loop_watch(loop, &command->job.input, POLLOUT, NULL, NULL);
	if (!held_back) {
		loop_watch(loop, &command->job.output[0], POLLIN, on_stdout, command);
		loop_watch(loop, &command->job.output[1], POLLIN, on_stderr, command);
	}
}

void relay_finish(Command *command)
{
	size_t unread = command->input.size + bytes_waiting(command->job.unread);

	for (Client *client = LIST_FIRST(&command->clients); client; client = LIST_NEXT(client, link))
		client_finish(client, &command->end, command->was_refused, unread);
	buffer_clear(&command->input);
	close_fd(&command->job.input);
	close_fd(&command->job.unread);
}
