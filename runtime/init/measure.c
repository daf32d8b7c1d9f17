#include "runtime/init/measure.h"

#include <sys/resource.h>

#include "runtime/init/processes.h"
#include "runtime/usage.h"
#include "src/base/clock.h"
#include "src/base/file.h"
#include "src/base/text.h"

/* The unit of ru_inblock and ru_oublock. */
#define BLOCK_BYTES 512

/* The fields of /proc/PID/stat, numbered as in proc(5). */
enum {
	STAT_PARENT = 4,
	STAT_USER_TIME = 14,
	STAT_CHILDREN_SYSTEM_TIME = 17,
	STAT_RESIDENT_PAGES = 24,
};

/* Reads the start of one of a process's files as a string, and gives its length; 0 if the process is gone. */
static size_t read_start(pid_t pid, const char *name, char *text, size_t size)
{
	_cleanup_free_ char *path = xasprintf("/proc/%d/%s", pid, name);
	_cleanup_close_ int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t got = fd < 0 ? 0 : read(fd, text, size - 1);
	size_t length = (size_t)MAX(got, 0);

	text[length] = '\0';
	return length;
}

static bool read_stat(ProcessUsage *process)
{
	int64_t ticks = 0;
	char text[KIB];

	read_start(process->pid, "stat", text, sizeof(text));
	/* The name may hold brackets and spaces, but nothing after it does. */
	char *at = strrchr(text, ')');
	if (!at || strlen(at) < strlen(") R"))
		return false;
	process->state = at[2];
	at += strlen(") R");
	for (int field = STAT_PARENT; field <= STAT_RESIDENT_PAGES; field++) {
		int64_t value = strtoll(at, &at, 10);

		if (field == STAT_PARENT)
			process->parent = (pid_t)value;
		else if (field >= STAT_USER_TIME && field <= STAT_CHILDREN_SYSTEM_TIME)
			ticks += value;
		else if (field == STAT_RESIDENT_PAGES)
			process->memory_bytes = value * sysconf(_SC_PAGESIZE);
	}
	process->cpu_ms = ticks * SECOND_MS / sysconf(_SC_CLK_TCK);
	return true;
}

static int64_t number_after(const char *text, const char *label)
{
	const char *at = strstr(text, label);

	return at ? strtoll(at + strlen(label), NULL, 10) : 0;
}

/* As the times in `stat` do, these take in the children that the process has waited for. */
static void add_io(pid_t pid, Usage *usage)
{
	char text[KIB];

	read_start(pid, "io", text, sizeof(text));
	usage->counters[USAGE_READ_BYTES] += number_after(text, "\nread_bytes:");
	usage->counters[USAGE_WRITE_BYTES] += number_after(text, "\nwrite_bytes:");
}

static void add_reaped(Usage *usage)
{
	struct rusage reaped;

	if (getrusage(RUSAGE_CHILDREN, &reaped) < 0)
		return;
	usage->counters[USAGE_CPU_MS] += (reaped.ru_utime.tv_sec + reaped.ru_stime.tv_sec) * SECOND_MS +
					 (reaped.ru_utime.tv_usec + reaped.ru_stime.tv_usec) / 1000;
	usage->counters[USAGE_READ_BYTES] += reaped.ru_inblock * BLOCK_BYTES;
	usage->counters[USAGE_WRITE_BYTES] += reaped.ru_oublock * BLOCK_BYTES;
}

static void put_process(Buffer *out, const ProcessUsage *process)
{
	char line[USAGE_COMMAND_LINE_MAX + 1];
	size_t length = read_start(process->pid, "cmdline", line, sizeof(line));

	while (length > 0 && line[length - 1] == '\0')
		length--;
	for (size_t i = 0; i < length; i++)
		if (line[i] == '\0')
			line[i] = ' ';
	buffer_put_u32(out, (uint32_t)process->pid);
	buffer_put_u32(out, (uint32_t)process->parent);
	buffer_put_u32(out, (unsigned char)process->state);
	buffer_put_u64(out, (uint64_t)process->cpu_ms);
	buffer_put_u64(out, (uint64_t)process->memory_bytes);
	buffer_put_string(out, line);
}

void measure_session(pid_t hidden, Buffer *out, bool each_process)
{
	_cleanup_(buffer_clear) Buffer processes = { 0 };
	_cleanup_(pidlist_clear) PidList all = { 0 };
	Usage usage = { 0 };

	add_reaped(&usage);
	pidlist_read("/proc", &all);
	ARRAY_FOREACH(pid, &all) {
		ProcessUsage process = { .pid = *pid };

		if (*pid == hidden || !read_stat(&process))
			continue;
		add_io(*pid, &usage);
		usage.counters[USAGE_CPU_MS] += process.cpu_ms;
		usage.memory_bytes += process.memory_bytes;
		if (++usage.processes <= USAGE_PROCESSES_MAX && each_process)
			put_process(&processes, &process);
	}
	for (size_t i = 0; i < USAGE_COUNTER_COUNT; i++)
		buffer_put_u64(out, (uint64_t)usage.counters[i]);
	buffer_put_u64(out, (uint64_t)usage.memory_bytes);
	buffer_put_u64(out, (uint64_t)usage.processes);
	buffer_append(out, buffer_text(&processes), processes.size);
}
