/* A session's commands while they run: learning of their ends from init, and holding the requests that wait for them.
 */
#pragma once

#include "src/supervisor/session.h"

/* How a request waits for a command. */
typedef struct CommandWait {
	Retell *retell; /* may be NULL */
	int64_t deadline_ms; /* by monotonic_ms(), or 0: when it is told that the command still runs */
	bool cancel_kills; /* but the client's going never does */
} CommandWait;

/* For waiting_wake(): one of the sandbox's commands has been settled. */
static inline const void *settled_topic(const Sandbox *sandbox)
{
	return &sandbox->sessions;
}

/* Starts to follow a command, which takes over @environment if there is one. One that has ended is settled at once. */
void command_add(Session *session, const CommandRecord *record, StringList *environment);
/* Ends a command that init never had, or no longer knows. */
void command_lose(Session *session, uint32_t number, int exit_code);
/* Has @request answered when the command is settled. False if it is already. With no @how it cannot be cancelled. */
bool command_add_waiter(Session *session, uint32_t number, Request *request, const CommandWait *how);
/* Waits at most so long for the end of a command with AFTER_AWAITED, without the session's lock. */
bool command_await(Session *session, uint32_t number, int64_t milliseconds, CommandEnd *end);
/* The same for any command, until it is settled and so has its outcome on record. */
bool command_await_settled(Session *session, uint32_t number, int64_t milliseconds);
/* Takes a settled command off its session's list, after which it is the caller's alone. */
void command_unlist(Command *command);
/* Its settling waits for a check, so its waiters are answered at their deadlines, as if it still ran. */
void command_expect_delay(Command *command);
void command_free(Command *command);

/*
 * Takes in what init has reported. Init reports an end before the command's client hears of it, so whoever calls this
 * first never sees a command as running that the user has seen end. False if init is gone.
 */
bool commands_poll(Session *session);
/* How many have not ended, and the number of the last of those. */
size_t commands_running(Session *session, uint32_t *last);

/* For the loop, when the supervisor's `runtimes` is readable. */
void commands_dispatch(Supervisor *supervisor);

/* Under the sandbox's lock, as the session gets or loses its runtime. */
void commands_watch(Session *session);
void commands_unwatch(Session *session, bool ends_commands);
/* As the supervisor exits. */
void commands_abandon(Session *session);

/* Has the facilities' `wake` called, once, when @fd is readable. These two take no lock. */
void commands_watch_fd(Session *session, int fd);
void commands_unwatch_fd(Session *session, int fd);
