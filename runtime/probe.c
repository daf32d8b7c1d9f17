/* Each probe does the real thing. Most of them need a session, and one is started for them. */
#include "runtime/probe.h"

#include <stdio.h>
#include <sys/utsname.h>

#include "runtime/connection.h"
#include "runtime/diagnosis.h"
#include "runtime/namespaces.h"
#include "src/base/file.h"
#include "src/base/path.h"

#define TRIAL_PROJECT "/workspace"
#define TRIAL_TIMEOUT_MS (10 * SECOND_MS)

typedef struct Trial {
	const char *init_program;
	const char *scratch;
	Runtime *runtime;
	uint32_t commands;
} Trial;

static int try_kernel(_unused_ Trial *trial, Error *error)
{
	struct utsname system;

	return uname(&system) < 0 ? error_errno(error, "cannot learn the kernel's version")
				  : check_kernel_release(system.release, error);
}

static int try_user_namespaces(_unused_ Trial *trial, Error *error)
{
	return namespaces_try_user(error);
}

static int try_state_directory(Trial *trial, Error *error)
{
	_cleanup_close_ int fd = open(trial->scratch, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0 || make_directories(fd, "layer/remade", 0700) < 0 || make_directories(fd, "layer/moved", 0700) < 0 ||
	    write_file(fd, "layer/moved/file", "x", 1, 0600) < 0)
		return error_errno(error, "cannot write in %s", trial->scratch);
	return check_state_file_system(fd, trial->scratch, error);
}

static int try_session(Trial *trial, Error *error)
{
	_cleanup_free_ char *directory = path_join(trial->scratch, "session");
	_cleanup_(strlist_clear) StringList layers = { 0 };
	RuntimeSpec spec = {
		.init_program = trial->init_program,
		.directory = directory,
		.state_directory = trial->scratch,
		.project_path = TRIAL_PROJECT,
		.project_mode = 0700,
		.layer_directory = trial->scratch,
		.layers = &layers,
		.home = "/home/doctor",
		.ephemeral = true,
		.rename_directories = true,
	};

	strlist_add(&layers, "layer");
	trial->runtime = runtime_start(&spec, error);
	return trial->runtime ? 0 : -1;
}

static int try_overlay(Trial *trial, Error *error)
{
	_cleanup_close_ int project = runtime_open_project(trial->runtime, error);

	if (project < 0)
		return -1;
	if (remove_tree(project, "remade") == 0 && mkdirat(project, "remade", 0700) == 0)
		return 0;
	error_format_errno(error, errno, "cannot replace a directory in an overlay on %s", trial->scratch);
	return error->code == ERROR_NO_SPACE ? -1 : error_hint(error, MOVE_STATE_HINT);
}

static int start_script(Trial *trial, const char *script, bool terminal, Error *error)
{
	_cleanup_(strlist_clear) StringList argv = { 0 };
	CommandSpec command = {
		.number = ++trial->commands,
		.argv = &argv,
		.directory = TRIAL_PROJECT,
		.stream = -1,
		.input = true,
		.terminal = terminal,
	};

	strlist_add(&argv, "/bin/sh");
	strlist_add(&argv, "-c");
	strlist_add(&argv, script);
	return runtime_spawn(trial->runtime, &command, error);
}

static int run_script(Trial *trial, const char *script, bool terminal, const char *fault, const char *cure,
		      Error *error)
{
	CommandEnd end;

	if (start_script(trial, script, terminal, error) < 0)
		return -1;
	wait_readable(runtime_event_fd(trial->runtime), monotonic_ms() + TRIAL_TIMEOUT_MS);
	if (runtime_next_event(trial->runtime, &end) > 0 && end.exit_code == 0)
		return 0;
	error_format(error, ERROR_UNSUPPORTED, "%s", fault);
	return error_hint(error, "%s", cure);
}

static int try_seccomp(Trial *trial, Error *error)
{
	return run_script(trial,
			  "while read -r a b; do [ \"$a$b\" = Seccomp:2 ] && exit; done </proc/self/status; exit 1",
			  false, "/bin/sh does not run in a session, under its filter",
			  "the shell and its libraries must lie in /usr, /bin, /lib or /nix/store", error);
}

static int try_terminals(Trial *trial, Error *error)
{
	return run_script(trial, "[ -t 0 ] && : </dev/tty", true, "a command cannot be given a terminal",
			  "if the terminals have run out, raise kernel.pty.max with sysctl", error);
}

static int try_directory_rename(Trial *trial, Error *error)
{
	/* Where rename(2) is refused mv makes a copy, and an open file then loses its name. */
	return run_script(trial, "exec 3>>moved/file && mv moved arrived && [ /proc/self/fd/3 -ef arrived/file ]",
			  false, "renaming a directory that came with the project fails with EXDEV, and mv copies it",
			  "run ephrun outside any sandbox that uses seccomp notifications, such as its own", error);
}

static int try_freeze(Trial *trial, Error *error)
{
	if (start_script(trial, "read -r line", false, error) < 0 || runtime_freeze(trial->runtime, error) < 0)
		return -1;
	runtime_thaw(trial->runtime);
	return 0;
}

static const struct {
	const char *name;
	int (*attempt)(Trial *trial, Error *error);
	bool required;
	bool needs_former; /* there is no point in trying once a required probe has failed */
	const char *success;
} probe_table[] = {
	{ "kernel", try_kernel, true, false, "Linux is recent enough" },
	{ "user_namespaces", try_user_namespaces, true, false, "user namespaces can be made and used" },
	{ "state_directory", try_state_directory, true, false, "its file system can hold an overlay's changes" },
	{ "session", try_session, true, true, "a session starts, with its namespaces, root and /proc" },
	{ "overlayfs", try_overlay, true, true, "an overlay records deleted and replaced directories" },
	{ "seccomp", try_seccomp, true, true, "commands run under the system call filter" },
	{ "terminals", try_terminals, false, true, "commands can have a terminal" },
	{ "directory_rename", try_directory_rename, false, true, "the project's directories can be renamed" },
	{ "freeze", try_freeze, false, true, "processes can be held still for a publish" },
};

void probe_list_clear(ProbeList *probes)
{
	free(probes->items);
	*probes = (ProbeList){ 0 };
}

void probe_kernel(const char *init_program, const char *scratch, ProbeList *probes)
{
	Trial trial = { .init_program = init_program, .scratch = scratch };
	bool usable = true;

	for (size_t i = 0; i < ARRAY_SIZE(probe_table) && (usable || !probe_table[i].needs_former); i++) {
		Probe *probe = ARRAY_PUSH(probes);
		Error error = { 0 };

		probe->name = probe_table[i].name;
		probe->required = probe_table[i].required;
		probe->ok = probe_table[i].attempt(&trial, &error) == 0;
		snprintf(probe->detail, sizeof(probe->detail), "%s",
			 probe->ok ? probe_table[i].success : error.message);
		snprintf(probe->hint, sizeof(probe->hint), "%s", probe->ok ? "" : error.hint);
		usable = usable && (probe->ok || !probe->required);
	}
	if (trial.runtime)
		runtime_stop(trial.runtime, true);
	runtime_free(trial.runtime);
}
