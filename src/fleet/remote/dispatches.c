#include "src/fleet/remote/dispatches.h"

#include <signal.h>

#include "netns/gateway/blocked.h"
#include "netns/gateway/protocol.h"
#include "runtime/log.h"
#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/stream.h"
#include "src/fleet/remote/protocol.h"
#include "src/supervisor/command.h"

#define WATCHED_MAX ((size_t)4 * RUNTIME_COMMANDS_MAX)
#define LOOK_EVERY_MS 1000
/* Output that comes within this time is read together. */
#define BATCH_MS 5
#define BELL_PACKETS_MAX 1000

void dispatches_clear(Dispatches *dispatches)
{
	ARRAY_FOREACH(command, &dispatches->commands)
		close_fd(&command->bell);
	free(dispatches->commands.items);
	*dispatches = (Dispatches){ 0 };
}

/* A start that is still on its way comes too late from now on. */
static void bar_start(Session *twin, uint32_t number)
{
	twin->last_command = MAX(twin->last_command, number);
}

static void watch(Dispatches *dispatches, uint32_t number, uint64_t from)
{
	Session *twin = dispatches->twin;
	Watched *command = ARRAY_PUSH(&dispatches->commands);
	HOLD(&twin->lock);
	Error ignored;
	int ends[2];

	*command = (Watched){ .number = number, .sent = from, .bell = -1 };
	bar_start(twin, number);
	if (!twin->runtime || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return;
	if (runtime_attach(twin->runtime, number, ends[1], &ignored) == 0)
		command->bell = TAKE_FD(ends[0]);
	close_fd(&ends[0]);
	close_fd(&ends[1]);
}

static void abandon(Session *twin, uint32_t number)
{
	HOLD(&twin->lock);
	Error ignored;

	bar_start(twin, number);
	if (twin->runtime)
		runtime_signal(twin->runtime, number, SIGKILL, &ignored);
}

static bool is_watched(const Dispatches *dispatches, uint32_t number)
{
	ARRAY_FOREACH(command, &dispatches->commands)
		if (command->number == number)
			return true;
	return false;
}

/* The owner gave these up, and was restarted before it could say so. */
static void abandon_unwatched(Dispatches *dispatches, uint32_t last)
{
	uint32_t numbers[RUNTIME_COMMANDS_MAX];
	Session *twin = dispatches->twin;
	size_t count = 0;

	pthread_mutex_lock(&twin->sandbox->lock);
	ARRAY_FOREACH(command, &twin->commands) {
		const CommandRecord *record = &(*command)->record;

		if (!record->ended && record->number <= last && !is_watched(dispatches, record->number) &&
		    count < ARRAY_SIZE(numbers))
			numbers[count++] = record->number;
	}
	pthread_mutex_unlock(&twin->sandbox->lock);
	while (count > 0)
		abandon(twin, numbers[--count]);
	dispatches->ready = true;
}

bool dispatches_hear(Dispatches *dispatches)
{
	char packet[64];
	ssize_t size = recv(dispatches->line, packet, sizeof(packet), MSG_DONTWAIT);

	if (size <= 0)
		return size < 0 && errno == EAGAIN;
	Reader payload = { .data = packet + 1, .size = (size_t)size - 1 };
	uint32_t number = reader_u32(&payload);
	uint64_t from = reader_u64(&payload);
	if (packet[0] == LINE_READY)
		abandon_unwatched(dispatches, number);
	else if (packet[0] == LINE_ABANDON && number)
		abandon(dispatches->twin, number);
	else if (packet[0] == LINE_FOLLOW && number && dispatches->commands.count < WATCHED_MAX)
		watch(dispatches, number, from);
	return true;
}

size_t dispatches_list_bells(const Dispatches *dispatches, struct pollfd *fds)
{
	size_t count = 0;

	ARRAY_FOREACH(command, &dispatches->commands)
		if (command->bell >= 0 && count < RUNTIME_COMMANDS_MAX)
			fds[count++] = (struct pollfd){ command->bell, POLLIN, 0 };
	return count;
}

bool dispatches_are_done(const Dispatches *dispatches)
{
	return dispatches->ready && dispatches->commands.count == 0;
}

/* A line that has failed is found out by reading it. */
static void send_packet(const Dispatches *dispatches, Buffer *packet)
{
	socket_send(dispatches->line, packet->data, packet->size, NULL);
	buffer_truncate(packet, 0);
}

/* One file of the log. False if it has nothing new. */
static bool send_output(const Dispatches *dispatches, const char *directory, Watched *command)
{
	_cleanup_close_ int fd = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
	_cleanup_(buffer_clear) Buffer records = { 0 };
	_cleanup_(buffer_clear) Buffer packet = { 0 };
	LogPosition at;

	if (fd < 0 || log_load_at(fd, command->number, command->sent, &records, &at) < 0 || records.size == 0)
		return false;
	Reader reader = { .data = records.data, .size = records.size };
	for (LogRecord record; log_next_record(&reader, &record); at.byte += record.size) {
		size_t seen = command->sent > at.byte ? MIN(command->sent - at.byte, record.size) : 0;

		if (seen == record.size)
			continue;
		if (packet.size + sizeof(uint32_t) + record.size > LINE_PACKET_MAX)
			send_packet(dispatches, &packet);
		if (packet.size == 0) {
			buffer_append_char(&packet, LINE_OUTPUT);
			buffer_put_u32(&packet, command->number);
			buffer_put_u64(&packet, at.byte + seen);
			buffer_put_u64(&packet, at.line);
		}
		buffer_put_u32(&packet, (uint32_t)(record.size - seen) << 1 | record.is_error);
		buffer_append(&packet, record.data + seen, record.size - seen);
	}
	if (packet.size > 0)
		send_packet(dispatches, &packet);
	command->sent = at.byte;
	return true;
}

static void send_blocked(Dispatches *dispatches, const char *directory)
{
	_cleanup_free_ char *path = path_join(directory, GATEWAY_BLOCKED);
	_cleanup_close_ int log = open(path, O_RDONLY | O_CLOEXEC);
	_cleanup_(blocked_list_clear) BlockedList list = { 0 };
	_cleanup_(buffer_clear) Buffer packet = { 0 };
	int64_t now_ms = wall_ms();

	if (log >= 0)
		blocked_read(log, &list);
	ARRAY_FOREACH(blocked, &list) {
		if (blocked->time_ms < dispatches->blocked_ms)
			continue;
		buffer_append_char(&packet, LINE_BLOCKED);
		buffer_put_u64(&packet, (uint64_t)MAX(now_ms - blocked->time_ms, 0));
		buffer_append(&packet, blocked, sizeof(*blocked));
		send_packet(dispatches, &packet);
	}
	/* A record is stamped a moment before it is written. */
	if (list.count > 0)
		dispatches->blocked_ms = MAX(dispatches->blocked_ms, now_ms - 100);
}

/* NULL until it is settled. One without a record never ran. */
static Json *find_end(Session *twin, uint32_t number)
{
	static const char *const told[] = { "exit_code", "signal", "timed_out", "limits_hit", "warnings", "blocked" };
	_cleanup_json_ Json *found = json_new(JSON_ARRAY);
	Error ignored;

	if (!command_await_settled(twin, number, 0) ||
	    command_record_describe(twin->sandbox->stack->db, twin->id, twin->name, number, true, found, &ignored) < 0)
		return NULL;
	Json *end = json_new(JSON_OBJECT);
	json_set_integer(end, "exit_code", EXIT_EPHRUN_FAILED);
	for (size_t i = 0; i < ARRAY_SIZE(told); i++)
		if (json_get(json_at(found, 0), told[i]))
			json_set(end, told[i], json_copy(json_get(json_at(found, 0), told[i])));
	return end;
}

static void send_end(const Dispatches *dispatches, uint32_t number, const Json *end)
{
	_cleanup_(buffer_clear) Buffer packet = { 0 };

	buffer_append_char(&packet, LINE_ENDED);
	buffer_put_u32(&packet, number);
	json_write(&packet, end);
	send_packet(dispatches, &packet);
}

static void silence_bell(Watched *command)
{
	ssize_t got = 1;
	char byte;

	if (command->bell < 0)
		return;
	for (int packets = 0; got > 0 && packets < BELL_PACKETS_MAX; packets++) {
		got = recv(command->bell, &byte, 1, MSG_DONTWAIT);
		if (got > 0 && packets == 0)
			poll(&(struct pollfd){ .fd = command->bell }, 1, BATCH_MS);
	}
	if (got == 0 || (got < 0 && errno != EAGAIN))
		close_fd(&command->bell);
}

int dispatches_send(Dispatches *dispatches)
{
	_cleanup_free_ char *directory = launch_directory(dispatches->twin->sandbox, dispatches->twin->id);
	int pause_ms = dispatches->commands.count > 0 ? LOOK_EVERY_MS : -1;

	for (size_t i = dispatches->commands.count; i-- > 0;) {
		Watched *command = &dispatches->commands.items[i];

		silence_bell(command);
		_cleanup_json_ Json *end = command->bell < 0 ? find_end(dispatches->twin, command->number) : NULL;
		if (send_output(dispatches, directory, command)) {
			pause_ms = 0;
		} else if (end) {
			send_blocked(dispatches, directory);
			send_end(dispatches, command->number, end);
			*command = dispatches->commands.items[--dispatches->commands.count];
		} else if (command->bell < 0) {
			command->pause_ms = MIN(command->pause_ms + command->pause_ms / 2 + 1, LOOK_EVERY_MS);
			pause_ms = MIN(pause_ms, command->pause_ms);
		}
	}
	send_blocked(dispatches, directory);
	return pause_ms;
}
