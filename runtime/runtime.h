/*
 * A session's runtime, as the supervisor sees it: one ephrun-init in namespaces of its own, and a connection to it.
 *
 * Init outlives the supervisor; runtime_reconnect() finds it again through the session's directory. All that init
 * says is checked, and no wait for it is endless. Calls on one Runtime may come from several threads. A session can
 * lose its runtime in any step that runs git in it, so a request to NULL fails as one to a dead init does.
 */
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include "src/base/buffer.h"
#include "src/base/door.h"
#include "src/base/error.h"
#include "src/base/strlist.h"

/* The overlay's upper directory for the project, within the session's directory. The runtime owns the other names. */
#define RUNTIME_UPPER "upper"
/* The same for the root of a session on an image, and the paths in it that init made, each ended by a NUL. */
#define RUNTIME_ROOT_UPPER "root"
#define RUNTIME_ROOT_ADDITIONS "root-additions"
/* The private home, unless the session is ephemeral. */
#define RUNTIME_HOME "home"
/* Names in the session's directory that start so are left to the caller. */
#define RUNTIME_FOREIGN_PREFIX "stack-"

#define RUNTIME_DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"
/* Commands that one session runs at once. */
#define RUNTIME_COMMANDS_MAX 256
#define RUNTIME_INPUT_MAX (4 * MIB)

typedef struct Runtime Runtime;

typedef struct RuntimeBind {
	const char *source;
	const char *target;
	bool read_only;
	bool granted; /* by the user: no link is followed in the source, and a device works */
} RuntimeBind;

typedef struct RuntimeLimits {
	bool given[RLIM_NLIMITS];
	struct rlimit values[RLIM_NLIMITS];
} RuntimeLimits;

/* An OS tree as the root, under an overlay. Without a tree, the root is made of the host's programs. */
typedef struct RuntimeRoot {
	const char *tree; /* absolute, and without links */
	const char *home; /* in the tree; or else there is a private one, as without a tree */
	const char *hostname; /* or the host's */
	uid_t user; /* what our own ids are called inside */
	gid_t group;
	bool read_only;
	bool forgets; /* each start begins from the tree again */
	const StringList *temporary; /* each is the path of a tmpfs, a colon and its options */
	const StringList *inaccessible;
	RuntimeLimits limits; /* for commands */
} RuntimeRoot;

typedef struct RuntimeSpec {
	RuntimeRoot root;
	const char *init_program;
	const char *directory; /* the session's; made if missing, and used again if it is there */
	const char *state_directory; /* hidden, should it lie within anything that the session sees */
	const char *settings_directory; /* the same; may be NULL */
	const char *project_path;
	const char *usual_path; /* if the project is away from there: it shows there too, where it can. May be NULL */
	mode_t project_mode; /* of the project's root, for a new upper directory */
	const char *layer_directory;
	const StringList *layers; /* the lower directories, relative to layer_directory, topmost first */
	const RuntimeBind *binds;
	size_t bind_count;
	const char *home; /* the user's home, and so the path of the private one */
	const char *home_place; /* another path for that; may be NULL */
	const char *kept_home; /* a directory that outlives the session, to be the private home; may be NULL */
	const char *search_path; /* the caller's PATH, for finding toolchains under home */
	const char *git_settings; /* content for ~/.gitconfig */
	const char *git_ignores; /* content for ~/.config/git/ignore */
	const char *git_attributes; /* content for ~/.config/git/attributes */
	const char *name_server; /* the address that all look-ups are led to; may be NULL */
	bool host_network; /* it has no network namespace of its own */
	bool ephemeral; /* its files are never kept, so nothing needs to reach the disk */
	bool rename_directories;
	bool strict; /* no nested namespaces or tracing, a read-only /proc, and no toolchains */
} RuntimeSpec;

typedef struct CommandSpec {
	uint32_t number; /* chosen by the caller, from 1, and not used twice in a session */
	const StringList *argv;
	const StringList *environment; /* whole; see runtime_environment() */
	const char *directory;
	mode_t umask;
	int64_t timeout_ms; /* 0 for none */
	int stream; /* see src/base/stream.h; borrowed. With -1, nobody is attached */
	bool input; /* false gives /dev/null */
	bool terminal; /* stdin and stdout are a terminal of this size */
	uint16_t rows;
	uint16_t columns;
	bool merge_output; /* stderr goes where stdout goes */
	bool host_programs; /* on an image, it sees the host's programs and the project in place of the image */
	bool takes_no_detour; /* it is the detour's own */
} CommandSpec;

typedef enum Limit {
	LIMIT_MEMORY,
	LIMIT_PIDS,
	LIMIT_DISK,
	LIMIT_TTL,
	LIMIT_COUNT,
} Limit;

/* These bits are stored. */
#define LIMIT_BIT(limit) (1U << (limit))

typedef struct CommandEnd {
	uint32_t number;
	int exit_code; /* as `ephrun run` gives it */
	int signal;
	bool timed_out;
	int64_t ended_ms;
	uint32_t limits_hit; /* by the session while the command ran, as LIMIT_BIT()s */
	int start_errnum; /* why init could not start it, or 0; not recorded */
} CommandEnd;

typedef struct ProcessInfo {
	pid_t pid; /* within the session */
	pid_t parent;
	uint32_t command; /* that it descends from; 0 if unknown */
	char state;
	char *command_line;
} ProcessInfo;

typedef struct ProcessList {
	ProcessInfo *items;
	size_t count;
	size_t capacity;
} ProcessList;

void process_list_clear(ProcessList *list);

/*
 * Call once, first, while the process has one thread. It moves an ordinary user into a user namespace in which their
 * own files can be read and removed whatever their modes, and raises the limit on descriptors (commands get the
 * former one). Where namespaces are barred it changes nothing, and runtime_start() will name the cause.
 * After a failure the process must exit.
 */
int runtime_prepare_process(Error *error);

/* Returns once the session can run commands. A directory rename that a crash cut short has been finished by then. */
Runtime *runtime_start(const RuntimeSpec *spec, Error *error);
/* ERROR_NOT_FOUND if no init is alive there. Init then reports, as events, the ends that were not acknowledged. */
Runtime *runtime_reconnect(const char *directory, Error *error);
/* Fails for an init that is too old or too new to be asked anything. It can still be stopped, and sent SIGKILL. */
int runtime_check_version(const Runtime *runtime, Error *error);
/* The end of what the last init in @directory wrote to its stderr, on one line; or NULL. */
char *runtime_last_words(const char *directory);
/* Kills init and all in the session. With @wait, returns once they are gone and the directory can be mounted again. */
void runtime_stop(Runtime *runtime, bool wait);
/* Lets go of the connection; init lives on, unless it never ran a command. */
void runtime_free(Runtime *runtime);

pid_t runtime_pid(const Runtime *runtime);
/* Readable once init is dead; borrowed. */
int runtime_pidfd(const Runtime *runtime);
/* The project's root as the session has it mounted; the caller closes it. */
int runtime_open_project(Runtime *runtime, Error *error);
/* A NETLINK_ROUTE socket in the session's network namespace, for netns/; the caller closes it. */
int runtime_open_netlink(Runtime *runtime, Error *error);
/* Any socket there, and a door for a gateway to get its own by, which closes the former door. */
int runtime_open_socket(Runtime *runtime, const DoorSocket *wanted, Error *error);
int runtime_open_door(Runtime *runtime, Error *error);
/* A runtime can hold one descriptor for its owner, such as what was made for a spare. Gives the former, or -1. */
int runtime_swap_kept_fd(Runtime *runtime, int fd);

/* For a session whose commands run elsewhere, on a copy of its files. Each step is given the context. */
typedef struct RuntimeDetour {
	/* Turns each command and helper into one that stands in for it. The two lists are empty, and outlive its start.
	 */
	int (*divert)(void *context, bool frozen, CommandSpec *command, StringList *argv, StringList *environment,
		      Error *error);
	/* Brings the copy's changes here, before the files are frozen or used. */
	int (*fetch)(void *context, Error *error);
	/* Gives a descriptor, while which is open none of them is half written. */
	int (*hold_still)(void *context, Error *error);
} RuntimeDetour;

void runtime_set_detour(Runtime *runtime, const RuntimeDetour *detour, void *context);
/* Has a detour fetch, if there is one and the session is not frozen. */
int runtime_fetch(Runtime *runtime, Error *error);

/* Readable when runtime_next_event() has something. */
int runtime_event_fd(const Runtime *runtime);
/*
 * Never waits. 1: a command ended; 0: nothing more; -1: init is gone. Init sends an end here before it tells the
 * command's client, and keeps it until it is acknowledged.
 */
int runtime_next_event(Runtime *runtime, CommandEnd *end);
/* Has runtime_next_event() hand each connection from inside the session to @visit, which takes it over. */
void runtime_on_visit(Runtime *runtime, void (*visit)(void *context, int fd), void *context);
/* Never waits. */
void runtime_acknowledge(Runtime *runtime, uint32_t number);

/*
 * For as long as init lives, it puts a marker for each of these NAME=VALUEs in the output that it keeps, and in the
 * command lines that it lists. Clients that are attached get the output as it is. Later commands dump no core.
 */
int runtime_conceal(Runtime *runtime, const StringList *variables, Error *error);
/* Once this returns 0, an end follows; a program that cannot be run ends as 126 or 127, with a line on stderr. */
int runtime_spawn(Runtime *runtime, const CommandSpec *command, Error *error);
/* Gives a running command one more client, which first gets the end of the output so far. ERROR_NOT_FOUND if it ended.
 */
int runtime_attach(Runtime *runtime, uint32_t number, int stream, Error *error);
/* Never waits for the command to read: init holds up to RUNTIME_INPUT_MAX for it. ERROR_NOT_FOUND if it ended. */
int runtime_write_input(Runtime *runtime, uint32_t number, const Buffer *input, bool ends, Error *error);
/* Signals a command and all that descend from it, or with @number 0 every process. */
int runtime_signal(Runtime *runtime, uint32_t number, int signal, Error *error);
int runtime_list_processes(Runtime *runtime, ProcessList *processes, Error *error);
/* Whether init knows the command: it runs, or its end is not yet acknowledged. */
int runtime_knows_command(Runtime *runtime, uint32_t number, bool *known, Error *error);
/* The pid of such a command, within the session; 0 if it has none, or init cannot tell. */
pid_t runtime_command_pid(Runtime *runtime, uint32_t number);

/*
 * Runs a helper such as git to its end, also while the session is frozen, and collects its stdout. It leaves no log
 * and no event. Returns its exit code; more than @limit bytes, or the timeout, is an error.
 */
int runtime_capture(Runtime *runtime, const CommandSpec *command, size_t limit, Buffer *output, Error *error);
/* Only starts such a helper, whose client is at the other end of its stream. */
int runtime_spawn_helper(Runtime *runtime, const CommandSpec *command, Error *error);

/* Stops every process without job control noticing. Init thaws by itself if the connection is lost. */
int runtime_freeze(Runtime *runtime, Error *error);
void runtime_thaw(Runtime *runtime);

/*
 * A command's environment: what the allowlist lets through of @caller, the session's own values, and then @granted.
 * An item of @granted is NAME=VALUE, or NAME alone to take the value from @caller. For an image, @home is NULL, and
 * only what describes the caller's terminal and identity passes.
 */
void runtime_environment(const char *home, const StringList *caller, const StringList *granted, StringList *result);

/* Init keeps about this much of the start of a command's output, and of its end. Reading needs no live init. */
#define RUNTIME_LOG_MAX (8 * MIB)

typedef struct CommandLog {
	Buffer output; /* both streams, in order */
	Buffer standard_output;
	Buffer standard_error;
	uint64_t dropped; /* bytes before these that were not kept */
} CommandLog;

void command_log_clear(CommandLog *log);
/* Gives the end; runtime/log.h can read any part. */
int runtime_read_log(const char *directory, uint32_t number, CommandLog *log, Error *error);
void runtime_remove_log(const char *directory, uint32_t number);

/* Whether a stopped session was cut off in a directory rename, so that its upper directory cannot be read as it is. */
bool runtime_needs_recovery(const char *directory);
/* The last init there lost its supervisor before it was given any command, and exited. */
bool runtime_left_unused(const char *directory);
