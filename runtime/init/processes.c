#include "runtime/init/processes.h"

#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>

#include "runtime/wire.h"
#include "src/base/file.h"
#include "src/base/text.h"

#define ANCESTORS_MAX 64
#define KILL_ROUNDS_MAX 64
#define COMMAND_LINE_MAX KIB

/* Random, so that the tags of a session inside this one are not taken for ours. */
static uint64_t tag_base;

void pidlist_clear(PidList *list)
{
	free(list->items);
	*list = (PidList){ 0 };
}

void pidlist_read(const char *directory, PidList *list)
{
	_cleanup_close_ int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	_cleanup_(strlist_clear) StringList names = { 0 };
	int64_t number;

	if (fd >= 0)
		list_directory(fd, &names);
	ARRAY_FOREACH(name, &names)
		if (parse_integer(*name, &number) && number > 1)
			*ARRAY_PUSH(list) = (pid_t)number;
}

/* A process chooses its own name, but /proc escapes the line breaks in it. */
static const char *field(const Buffer *status, const char *label)
{
	const char *at = strstr(buffer_text(status), label);

	return at ? at + strlen(label) : "";
}

bool task_status(pid_t task, TaskStatus *status)
{
	_cleanup_free_ char *path = xasprintf("/proc/%d/status", task);
	_cleanup_(buffer_clear) Buffer text = { 0 };

	if (read_file(AT_FDCWD, path, MIB, &text) < 0)
		return false;
	status->state = *field(&text, "\nState:\t");
	status->parent = (pid_t)strtol(field(&text, "\nPPid:"), NULL, 10);
	status->tracer = (pid_t)strtol(field(&text, "\nTracerPid:"), NULL, 10);
	status->blocked = strtoull(field(&text, "\nSigBlk:"), NULL, 16);
	return status->state != '\0';
}

bool processes_exist(void)
{
	return kill(-1, 0) == 0;
}

void processes_prepare_tags(void)
{
	tag_base = (strtoull(random_hex(7).text, NULL, 16) + 1) * (COMMAND_KEY_MAX + 1);
}

void processes_tag_self(CommandKey key)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_LOCKS, &limit) < 0)
		return;
	limit.rlim_cur = tag_base + key;
	setrlimit(RLIMIT_LOCKS, &limit);
}

/* One that has changed its tag still belongs to its parent's command. */
static CommandKey key_of(pid_t pid)
{
	struct rlimit limit;
	TaskStatus status;

	for (unsigned i = 0; i < ANCESTORS_MAX && pid > 1; i++, pid = status.parent) {
		if (prlimit(pid, RLIMIT_LOCKS, NULL, &limit) == 0 && limit.rlim_cur - tag_base <= COMMAND_KEY_MAX)
			return limit.rlim_cur - tag_base;
		if (!task_status(pid, &status))
			break;
	}
	return 0;
}

static int compare_pids(const void *a, const void *b)
{
	return *(const pid_t *)a - *(const pid_t *)b;
}

void processes_signal(CommandKey key, int signal)
{
	_cleanup_(pidlist_clear) PidList done = { 0 };

	if (key == 0) {
		kill(-1, signal);
		return;
	}
	for (unsigned round = 0; round < (signal == SIGKILL ? KILL_ROUNDS_MAX : 1) && processes_exist(); round++) {
		_cleanup_(pidlist_clear) PidList all = { 0 };
		size_t before = done.count;

		/* All are chosen before any is signalled, while their parents still live. */
		pidlist_read("/proc", &all);
		ARRAY_FOREACH(pid, &all)
			if (!(before && bsearch(pid, done.items, before, sizeof(*pid), compare_pids)) &&
			    key_of(*pid) == key)
				*ARRAY_PUSH(&done) = *pid;
		if (done.count == before)
			return;
		for (size_t i = before; i < done.count; i++)
			kill(done.items[i], signal);
		array_sort(done.items, done.count, sizeof(*done.items), compare_pids);
	}
}

static void put_command_line(Buffer *out, pid_t pid, const Redactions *redactions)
{
	_cleanup_(buffer_clear) Buffer held = { 0 };
	_cleanup_(buffer_clear) Buffer clean = { 0 };
	_cleanup_free_ char *path = xasprintf("/proc/%d/cmdline", pid);
	_cleanup_close_ int fd = open(path, O_RDONLY | O_CLOEXEC);
	char line[COMMAND_LINE_MAX];
	ssize_t size = fd < 0 ? 0 : read(fd, line, sizeof(line) - 1);
	bool whole = size < (ssize_t)sizeof(line) - 1;

	while (size > 0 && line[size - 1] == '\0')
		size--;
	for (ssize_t i = 0; i < size; i++)
		if (line[i] == '\0')
			line[i] = ' ';
	/* A line that is cut off in a secret loses the start of that too. */
	redact(redactions, &held, line, (size_t)MAX(size, 0), whole, &clean);
	buffer_truncate(&clean, MIN(clean.size, sizeof(line) - 1));
	buffer_put_string(out, buffer_text(&clean));
}

void processes_describe(pid_t hidden, const Redactions *redactions, Buffer *out)
{
	_cleanup_(pidlist_clear) PidList all = { 0 };
	TaskStatus status;

	pidlist_read("/proc", &all);
	ARRAY_FOREACH(pid, &all) {
		if (*pid == hidden || out->size > WIRE_MESSAGE_MAX - 2 * COMMAND_LINE_MAX ||
		    !task_status(*pid, &status))
			continue;
		CommandKey key = key_of(*pid);
		buffer_put_u32(out, (uint32_t)*pid);
		buffer_put_u32(out, (uint32_t)status.parent);
		buffer_put_u32(out, key <= UINT32_MAX ? (uint32_t)key : 0);
		buffer_put_u32(out, (unsigned char)status.state);
		put_command_line(out, *pid, redactions);
	}
}
