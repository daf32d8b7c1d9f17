/* Messages as packets. A body that is too large for one packet travels in a memfd, so a message is never half sent. */
#include "runtime/wire.h"

#include <signal.h>
#include <string.h>
#include <sys/mman.h>

#include "src/base/file.h"

#define INLINE_MAX (16 * KIB)

typedef struct Header {
	uint32_t type;
	uint32_t serial;
	uint32_t spilled; /* the body is in the last descriptor */
} Header;

void message_clear(Message *message)
{
	buffer_clear(&message->body);
	fdlist_close(&message->fds);
}

Reader message_reader(const Message *message)
{
	return (Reader){ .data = buffer_text(&message->body), .size = message->body.size };
}

int message_take_fd(Message *message, size_t index)
{
	return index < message->fds.count ? TAKE_FD(message->fds.items[index]) : -1;
}

int message_send(int socket, const Message *message)
{
	Header header = { message->type, message->serial, message->body.size > INLINE_MAX };
	_cleanup_(buffer_clear) Buffer packet = { 0 };
	_cleanup_close_ int spill = -1;
	FdList fds = message->fds;

	if (message->body.size > WIRE_MESSAGE_MAX || fds.count >= SOCKET_FDS_MAX) {
		errno = E2BIG;
		return -1;
	}
	buffer_append(&packet, &header, sizeof(header));
	if (header.spilled) {
		spill = memfd_create("message", MFD_CLOEXEC);
		if (spill < 0 || write_all(spill, message->body.data, message->body.size) < 0)
			return -1;
		fds.items[fds.count++] = spill;
	} else {
		buffer_append(&packet, message->body.data, message->body.size);
	}
	return socket_send(socket, packet.data, packet.size, &fds) < 0 ? -1 : 0;
}

static int read_spilled_body(Message *message)
{
	_cleanup_close_ int spill = message->fds.count > 0 ? message->fds.items[--message->fds.count] : -1;

	/* Only a file in memory has seals, and reading one never waits. */
	if (spill < 0 || fcntl(spill, F_GET_SEALS) < 0 || lseek(spill, 0, SEEK_SET) < 0) {
		errno = EBADMSG;
		return -1;
	}
	return read_all(spill, WIRE_MESSAGE_MAX, &message->body) < 0 ? -1 : 1;
}

int message_receive(int socket, Message *message)
{
	char packet[sizeof(Header) + INLINE_MAX];
	Header header;
	ssize_t size = socket_receive(socket, packet, sizeof(packet), &message->fds);

	/* A peer that left with packets unread causes this once, ahead of what it had sent. */
	if (size < 0 && errno == ECONNRESET)
		size = socket_receive(socket, packet, sizeof(packet), &message->fds);
	if (size <= 0)
		return (int)size;
	if ((size_t)size < sizeof(header)) {
		errno = EBADMSG;
		return -1;
	}
	memcpy(&header, packet, sizeof(header));
	message->type = header.type;
	message->serial = header.serial;
	if (header.spilled)
		return read_spilled_body(message);
	buffer_append(&message->body, packet + sizeof(header), (size_t)size - sizeof(header));
	return 1;
}

static void put_text(Buffer *out, const char *text)
{
	buffer_put_string(out, text ? text : "");
}

static const size_t session_texts[] = {
	offsetof(SessionPlan, spec.directory),
	offsetof(SessionPlan, spec.state_directory),
	offsetof(SessionPlan, spec.project_path),
	offsetof(SessionPlan, spec.layer_directory),
	offsetof(SessionPlan, spec.home),
	offsetof(SessionPlan, spec.search_path),
	offsetof(SessionPlan, spec.git_settings),
	offsetof(SessionPlan, spec.git_ignores),
	offsetof(SessionPlan, spec.git_attributes),
	offsetof(SessionPlan, user_entry),
	offsetof(SessionPlan, spec.name_server),
	offsetof(SessionPlan, group_entry),
	offsetof(SessionPlan, spec.settings_directory),
};

void session_plan_clear(SessionPlan *plan)
{
	strlist_clear(&plan->layers);
	strlist_clear(&plan->temporary);
	strlist_clear(&plan->inaccessible);
	free(plan->binds);
	*plan = (SessionPlan){ 0 };
}

static void put_root(Buffer *out, const RuntimeRoot *root)
{
	put_text(out, root->tree);
	put_text(out, root->home);
	put_text(out, root->hostname);
	buffer_put_u32(out, root->user);
	buffer_put_u32(out, root->group);
	buffer_put_u32(out, root->read_only);
	buffer_put_u32(out, root->forgets);
	strlist_put(out, root->temporary);
	strlist_put(out, root->inaccessible);
	for (size_t i = 0; i < RLIM_NLIMITS; i++) {
		buffer_put_u32(out, root->limits.given[i]);
		buffer_put_u64(out, root->limits.values[i].rlim_cur);
		buffer_put_u64(out, root->limits.values[i].rlim_max);
	}
}

static void get_root(Reader *reader, SessionPlan *plan)
{
	RuntimeRoot *root = &plan->spec.root;

	root->tree = reader_string(reader);
	root->home = reader_string(reader);
	root->hostname = reader_string(reader);
	root->user = reader_u32(reader);
	root->group = reader_u32(reader);
	root->read_only = reader_u32(reader);
	root->forgets = reader_u32(reader);
	strlist_get(reader, &plan->temporary);
	strlist_get(reader, &plan->inaccessible);
	root->temporary = &plan->temporary;
	root->inaccessible = &plan->inaccessible;
	for (size_t i = 0; i < RLIM_NLIMITS; i++) {
		root->limits.given[i] = reader_u32(reader);
		root->limits.values[i].rlim_cur = reader_u64(reader);
		root->limits.values[i].rlim_max = reader_u64(reader);
	}
}

void wire_put_session(Buffer *out, const SessionPlan *plan)
{
	const RuntimeSpec *spec = &plan->spec;

	buffer_put_u32(out, WIRE_VERSION);
	for (size_t i = 0; i < ARRAY_SIZE(session_texts); i++)
		put_text(out, *(const char *const *)((const char *)plan + session_texts[i]));
	put_root(out, &spec->root);
	buffer_put_u32(out, plan->superuser);
	buffer_put_u64(out, plan->descriptor_limit);
	buffer_put_u32(out, spec->project_mode);
	buffer_put_u32(out, spec->host_network);
	buffer_put_u32(out, spec->ephemeral);
	buffer_put_u32(out, spec->rename_directories);
	buffer_put_u32(out, spec->strict);
	strlist_put(out, spec->layers);
	buffer_put_u32(out, (uint32_t)spec->bind_count);
	for (size_t i = 0; i < spec->bind_count; i++) {
		put_text(out, spec->binds[i].source);
		put_text(out, spec->binds[i].target);
		buffer_put_u32(out, spec->binds[i].read_only);
		buffer_put_u32(out, spec->binds[i].granted);
	}
	put_text(out, spec->kept_home);
	put_text(out, spec->usual_path ?: spec->project_path);
	put_text(out, spec->home_place ?: spec->home);
}

int wire_get_session(Reader *reader, SessionPlan *plan, Error *error)
{
	RuntimeSpec *spec = &plan->spec;
	size_t capacity = 0;

	if (reader_u32(reader) != WIRE_VERSION) {
		error_format(error, ERROR_UNSUPPORTED, "ephrun-init is not of the same version as the supervisor");
		return error_hint(error, "run 'ephrun shutdown --hand-over' and try again");
	}
	for (size_t i = 0; i < ARRAY_SIZE(session_texts); i++)
		*(const char **)((char *)plan + session_texts[i]) = reader_string(reader);
	get_root(reader, plan);
	plan->superuser = reader_u32(reader);
	plan->descriptor_limit = reader_u64(reader);
	spec->project_mode = reader_u32(reader);
	spec->host_network = reader_u32(reader);
	spec->ephemeral = reader_u32(reader);
	spec->rename_directories = reader_u32(reader);
	spec->strict = reader_u32(reader);
	strlist_get(reader, &plan->layers);
	for (uint32_t count = reader_u32(reader); count > 0 && !reader->failed; count--) {
		plan->binds = array_reserve(plan->binds, spec->bind_count, &capacity, sizeof(*plan->binds));
		RuntimeBind *bind = &plan->binds[spec->bind_count++];
		bind->source = reader_string(reader);
		bind->target = reader_string(reader);
		bind->read_only = reader_u32(reader);
		bind->granted = reader_u32(reader);
	}
	spec->kept_home = reader->size > 0 ? reader_string(reader) : "";
	spec->usual_path = reader->size > 0 ? reader_string(reader) : spec->project_path;
	spec->home_place = reader->size > 0 ? reader_string(reader) : spec->home;
	spec->layers = &plan->layers;
	spec->binds = plan->binds;
	return reader->failed ? error_set(error, ERROR_USAGE, "the description of the session is malformed") : 0;
}

void command_plan_clear(CommandPlan *plan)
{
	strlist_clear(&plan->argv);
	strlist_clear(&plan->environment);
	replace_string(&plan->directory, NULL);
}

void wire_put_command(Buffer *out, const CommandSpec *command)
{
	buffer_put_u32(out, command->number);
	strlist_put(out, command->argv);
	strlist_put(out, command->environment);
	put_text(out, command->directory);
	buffer_put_u32(out, command->umask);
	buffer_put_u64(out, (uint64_t)command->timeout_ms);
	buffer_put_u32(out, command->input);
	buffer_put_u32(out, command->terminal);
	buffer_put_u32(out, command->merge_output);
	buffer_put_u32(out, command->host_programs);
	buffer_put_u32(out, command->rows);
	buffer_put_u32(out, command->columns);
}

int wire_get_command(Reader *reader, CommandPlan *plan, Error *error)
{
	plan->number = reader_u32(reader);
	strlist_get(reader, &plan->argv);
	strlist_get(reader, &plan->environment);
	plan->directory = xstrdup(reader_string(reader));
	plan->umask = reader_u32(reader);
	plan->timeout_ms = (int64_t)reader_u64(reader);
	plan->input = reader_u32(reader);
	plan->terminal = reader_u32(reader);
	plan->merge_output = reader_u32(reader);
	plan->host_programs = reader_u32(reader);
	plan->rows = (uint16_t)reader_u32(reader);
	plan->columns = (uint16_t)reader_u32(reader);
	if (reader->failed)
		return error_set(error, ERROR_USAGE, "the description of the command is malformed");
	return plan->argv.count == 0 ? error_set(error, ERROR_USAGE, "no command was given") : 0;
}

void wire_put_end(Buffer *out, const CommandEnd *end)
{
	buffer_put_u32(out, end->number);
	buffer_put_u32(out, (uint32_t)end->exit_code);
	buffer_put_u32(out, (uint32_t)end->signal);
	buffer_put_u32(out, end->timed_out);
	buffer_put_u64(out, (uint64_t)end->ended_ms);
	buffer_put_u32(out, end->limits_hit);
	buffer_put_u32(out, (uint32_t)end->start_errnum);
}

bool wire_get_end(Reader *reader, CommandEnd *end)
{
	end->number = reader_u32(reader);
	end->exit_code = (int)reader_u32(reader);
	end->signal = (int)reader_u32(reader);
	end->timed_out = reader_u32(reader);
	end->ended_ms = (int64_t)reader_u64(reader);
	end->limits_hit = reader_u32(reader);
	end->start_errnum = reader->size > 0 ? (int)reader_u32(reader) : 0;
	return !reader->failed && end->number != 0 && (unsigned)end->exit_code <= UINT8_MAX &&
	       (unsigned)end->signal < NSIG;
}

void wire_put_error(Buffer *out, const Error *error)
{
	buffer_put_u32(out, error->code);
	buffer_put_u32(out, (uint32_t)error->errnum);
	buffer_put_string(out, error->message);
	buffer_put_string(out, error->hint);
}

int wire_get_error(Reader *reader, Error *error)
{
	uint32_t code = reader_u32(reader);
	int errnum = (int)reader_u32(reader);

	error_format(error, code < ERROR_CODE_COUNT ? (ErrorCode)code : ERROR_FAILED, "%s", reader_string(reader));
	error->errnum = errnum;
	return error_hint(error, "%s", reader_string(reader));
}
