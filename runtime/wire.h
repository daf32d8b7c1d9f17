/*
 * What the supervisor and an init say to each other, over two SOCK_SEQPACKET sockets. On the first, the supervisor
 * makes one request at a time and init answers it. On the second, either side sends notices that need no answer.
 */
#pragma once

#include <sys/resource.h>

#include "runtime/runtime.h"
#include "src/base/socket.h"

/*
 * An init outlives upgrades, so within a version a number keeps its meaning and a message its fields. New types go at
 * the end of their group: init refuses a request that it does not know, and either side skips such a notice. New
 * fields go at the end of a message, and the reader must do without them. Any other change raises the version.
 *
 * In every version, REQUEST_RESUME begins with the version, and an init of another one answers ERROR_UNSUPPORTED and
 * goes on as it was. It can then only be killed.
 */
#define WIRE_VERSION 1
#define WIRE_MESSAGE_MAX (8 * MIB)
/* Where a new init finds its first connection. */
#define WIRE_INIT_FD 3

/* Names in the session's directory. */
#define SESSION_SOCKET "socket"
#define SESSION_JOURNAL "rename-journal"
#define SESSION_INIT_LOG "init.log"
#define SESSION_INIT_LOG_MAX (64 * KIB)

typedef enum MessageType {
	MESSAGE_DONE = 1, /* what the request gives */
	MESSAGE_FAILED, /* an Error */

	REQUEST_START = 16, /* a SessionPlan; the notice socket and the locked directory */
	REQUEST_RESUME, /* u32 version; the notice socket. Gives u32 1 if paused; the locked directory, any cgroup */
	REQUEST_OPEN_PROJECT,
	REQUEST_OPEN_NETLINK,
	REQUEST_SPAWN, /* a CommandPlan; its stream, if any */
	REQUEST_ATTACH, /* u32 number; the stream */
	REQUEST_SIGNAL, /* u32 number, u32 signal */
	REQUEST_LIST_PROCESSES, /* gives pid, parent, command, state and command line of each */
	REQUEST_KNOWS_COMMAND, /* u32 number. Gives u32 1 or 0 */
	REQUEST_FREEZE,
	REQUEST_THAW,
	REQUEST_MEASURE, /* u32 1 or 0. Gives a Usage, and with 1 a ProcessUsage for each process */
	REQUEST_INPUT, /* u32 number, u32 1 if the input ends, and bytes */
	REQUEST_OPEN_FILES, /* gives a socket to a new file agent */
	REQUEST_FILE, /* on that socket: a FileCall. Gives a FileAnswer */
	REQUEST_ENCLOSE, /* the session's cgroup */
	REQUEST_PAUSE,
	REQUEST_UNPAUSE,
	REQUEST_SET_EXPIRY, /* u64 time */
	REQUEST_KILL_FOR, /* u32 Limit */
	REQUEST_OPEN_SOCKET, /* a DoorSocket. Gives the socket */
	REQUEST_OPEN_DOOR, /* gives a new door, in place of the former */
	REQUEST_CONCEAL, /* strings of NAME=VALUE, to the end: values that no log may hold from now on */

	NOTICE_ENDED = 64, /* from init: a CommandEnd */
	NOTICE_ACKNOWLEDGED, /* u32 number */
	NOTICE_STOP,
	NOTICE_VISITOR, /* from init: a connection that was made to INSIDE_SOCKET */
} MessageType;

typedef struct Message {
	uint32_t type;
	uint32_t serial; /* an answer repeats its request's */
	Buffer body;
	FdList fds;
} Message;

void message_clear(Message *message);
Reader message_reader(const Message *message);
/* Hands over descriptor number @index, or gives -1. */
int message_take_fd(Message *message, size_t index);
/* The sockets do not block, so these fail with EAGAIN. Receiving gives 1, or 0 once the peer is gone. */
int message_send(int socket, const Message *message);
int message_receive(int socket, Message *message);

/* All that init needs to build a session. Once read, its strings point into the message and none is NULL. */
typedef struct SessionPlan {
	RuntimeSpec spec;
	const char *user_entry; /* the user's lines for /etc/passwd and /etc/group, or "" */
	const char *group_entry;
	rlim_t descriptor_limit; /* for commands */
	bool superuser; /* our user is root outside, whatever it is called inside */
	StringList layers;
	StringList temporary;
	StringList inaccessible;
	RuntimeBind *binds;
} SessionPlan;

void session_plan_clear(SessionPlan *plan);
void wire_put_session(Buffer *out, const SessionPlan *plan);
int wire_get_session(Reader *reader, SessionPlan *plan, Error *error);

/* A CommandSpec that owns its parts. */
typedef struct CommandPlan {
	uint32_t number; /* 0 for a helper */
	StringList argv;
	StringList environment;
	char *directory;
	mode_t umask;
	int64_t timeout_ms;
	bool input;
	bool terminal;
	bool merge_output;
	bool host_programs;
	uint16_t rows;
	uint16_t columns;
} CommandPlan;

void command_plan_clear(CommandPlan *plan);
void wire_put_command(Buffer *out, const CommandSpec *command);
int wire_get_command(Reader *reader, CommandPlan *plan, Error *error);

void wire_put_end(Buffer *out, const CommandEnd *end);
bool wire_get_end(Reader *reader, CommandEnd *end);
void wire_put_error(Buffer *out, const Error *error);
int wire_get_error(Reader *reader, Error *error);
