#include "src/fleet/driver/wire/strays.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "src/base/error.h"
#include "src/base/file.h"
#include "src/base/text.h"

#define ENVIRONMENT_MAX (8 * MIB)

typedef struct Process {
	pid_t pid;
	pid_t parent;
	bool ours;
} Process;

typedef struct Processes {
	Process *items;
	size_t count;
	size_t capacity;
} Processes;

static void processes_clear(Processes *processes)
{
	free(processes->items);
}

static int read_fact(pid_t pid, const char *name, Buffer *content)
{
	_cleanup_free_ char *path = xasprintf("/proc/%d/%s", pid, name);

	return read_file(AT_FDCWD, path, ENVIRONMENT_MAX, content);
}

static void list_others(Processes *processes)
{
	_cleanup_close_ int proc = open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	_cleanup_(strlist_clear) StringList names = { 0 };
	int64_t pid;

	if (proc >= 0)
		list_directory(proc, &names);
	ARRAY_FOREACH(name, &names)
		if (parse_integer(*name, &pid) && pid != getpid())
			*ARRAY_PUSH(processes) = (Process){ .pid = (pid_t)pid };
}

static char state_of(pid_t pid, pid_t *parent)
{
	_cleanup_(buffer_clear) Buffer status = { 0 };
	const char *rest = read_fact(pid, "stat", &status) < 0 ? NULL : strrchr(buffer_text(&status), ')');

	if (!rest || strlen(rest) <= strlen(") S "))
		return 'Z';
	*parent = (pid_t)strtol(rest + strlen(") S "), NULL, 10);
	return rest[strlen(") ")];
}

static bool is_ours(const Processes *processes, pid_t pid)
{
	ARRAY_FOREACH(process, processes)
		if (process->pid == pid)
			return process->ours;
	return pid == getpid();
}

void strays_signal_descendants(int signal)
{
	_cleanup_(processes_clear) Processes processes = { 0 };

	list_others(&processes);
	ARRAY_FOREACH(process, &processes)
		state_of(process->pid, &process->parent);
	for (bool found = true; TAKE(found, false);) {
		ARRAY_FOREACH(process, &processes) {
			if (process->ours || !is_ours(&processes, process->parent))
				continue;
			found = process->ours = true;
			kill(process->pid, signal);
		}
	}
}

void strays_end_descendants(void)
{
	for (pid_t reaped; (reaped = waitpid(-1, NULL, WNOHANG)) >= 0;) {
		if (reaped > 0)
			continue;
		strays_signal_descendants(SIGKILL);
		TEMP_FAILURE_RETRY(waitpid(-1, NULL, 0));
	}
}

void strays_signal_by_variable(const char *variable, int signal)
{
	_cleanup_(processes_clear) Processes processes = { 0 };

	list_others(&processes);
	ARRAY_FOREACH(process, &processes) {
		_cleanup_(buffer_clear) Buffer all = { 0 };

		read_fact(process->pid, "environ", &all);
		for (size_t at = 0; at < all.size; at += strlen(all.data + at) + 1)
			if (text_equal(all.data + at, variable))
				kill(process->pid, signal);
	}
}

static rlim_t brand_of(const char *id)
{
	return (rlim_t)hash_text(HASH_START, id) >> 2 | 1 << 30;
}

void strays_brand_self(const char *id)
{
	setrlimit(RLIMIT_LOCKS, &(struct rlimit){ brand_of(id), brand_of(id) });
}

size_t strays_kill_branded(const char *id)
{
	_cleanup_(processes_clear) Processes processes = { 0 };
	struct rlimit limit;
	size_t count = 0;

	list_others(&processes);
	ARRAY_FOREACH(process, &processes)
		count += prlimit(process->pid, RLIMIT_LOCKS, NULL, &limit) == 0 && limit.rlim_max == brand_of(id) &&
			 state_of(process->pid, &process->parent) != 'Z' && kill(process->pid, SIGKILL) == 0;
	return count;
}
