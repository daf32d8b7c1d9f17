/* The session's commands: their lives (command.c), and the traffic between each and its clients (relay.c). */
#pragma once

#include "runtime/cgroup.h"
#include "runtime/init/client.h"
#include "runtime/init/job.h"
#include "runtime/init/loop.h"
#include "runtime/log.h"
#include "runtime/redaction.h"
#include "src/base/screen.h"

typedef enum CommandState {
	COMMAND_WAITING, /* for the thaw, or just for its turn */
	COMMAND_RUNNING,
	COMMAND_FLUSHING, /* it has exited, and its clients are getting the last of its output */
	COMMAND_ENDED, /* it is kept until acknowledged, and while a background process holds its pipes */
} CommandState;

typedef struct Command {
	TAILQ_ENTRY(Command) link;
	const struct Commands *commands;
	CommandKey key;
	CommandState state;
	CommandPlan plan;
	Job job;
	LIST_HEAD(, Client) clients;
	LogWriter log;
	Buffer unlogged[2]; /* of each stream, the end that may be the start of a secret */
	Screen screen; /* of one with a terminal */
	int64_t resize_ms; /* when the terminal gets the size of `plan` back; 0 for never */
	Buffer input; /* not yet written to the job */
	bool input_ends;
	bool doomed; /* it was asked to end, and the deadline is for SIGKILL */
	int64_t deadline_ms; /* for the timeout, the SIGKILL, or slow onlookers; 0 for none */
	CgroupStrikes strikes; /* as it started */
	uint64_t refusals; /* the same, by door_refusals() */
	bool was_refused;
	CommandEnd end;
	bool reported; /* to the present connection */
	bool acknowledged;
} Command;

typedef struct Commands {
	TAILQ_HEAD(, Command) list;
	int directory; /* the session's; borrowed */
	rlim_t descriptor_limit;
	uint32_t helpers; /* started so far */
	bool ever_ran;
	int cgroup; /* the session's, or -1 */
	int64_t paused_ms; /* since when, by monotonic_ms(); 0 unless paused */
	Redactions redactions;
} Commands;

void commands_init(Commands *commands, int directory, rlim_t descriptor_limit);
/* Takes over the parts of @plan, and *@stream. */
int commands_add(Commands *commands, CommandPlan *plan, int *stream, Error *error);
Command *commands_find(const Commands *commands, uint32_t number);
/* Takes note of what waitpid() said of a child, if that is a command's. */
void commands_child_changed(Commands *commands, pid_t pid, int status);
/* Does all that is due, reports ends on *@notices, and says what to wait for. */
void commands_advance(Commands *commands, bool frozen, const int *notices, Loop *loop);
/* Tells the clients, as far as they have room, that the session is being killed. */
void commands_abandon(Commands *commands);
bool commands_are_over(const Commands *commands);

/* Whether its deadline is that of its timeout. */
bool command_awaits_timeout(const Command *command);
/* Signals its process group, or with @whole_tree all that descend from it. */
void command_signal(Command *command, int signal, bool whole_tree);
/* Sends @signal to the whole tree, and SIGKILL a little later. */
void command_doom(Command *command, int signal);

/* Takes over @stream. A client that is not the starter first gets the end of the log. */
int relay_add_client(Command *command, int stream, bool is_starter, Error *error);
/* Input that comes from the supervisor, and not over a stream. */
int relay_add_input(Command *command, const char *data, size_t size, bool ends, Error *error);
void relay_output(Command *command, bool is_error, const char *data, size_t size);
/* Relays what the job has written so far, however slow the clients are. */
void relay_drain(Command *command);
/* Logs what has waited to show whether it is a secret. */
void relay_flush_log(Command *command);
void relay_stopped(Command *command, int signal);
/* Moves input along, and says what to wait for. */
void relay_advance(Command *command, Loop *loop);
/* Sends STREAM_EXIT to every client. */
void relay_finish(Command *command);
