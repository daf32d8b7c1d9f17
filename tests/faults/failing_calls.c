/*
 * failing_calls CLASS ERRNO FIRST LAST LOG [PID...] [-- COMMAND...]
 *
 * Traces ephrun's processes, and makes their calls of one class fail, from the FIRST to the LAST, counted over all of
 * them. It is ptrace and not a preloaded library because the client and init are static. Each call of the class gets a
 * line in LOG. It prints "ready" once it traces, and "exit STATUS" when COMMAND ends; SIGTERM ends it. x86-64 only.
 */
#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXIT_SKIPPED 77
#define OPTIONS \
	(PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC)
#define FAILING_MAX 256

typedef enum Subject {
	ANY,
	FILE_IN, /* the argument is a descriptor, which must be a file's or a directory's */
	PATH_IN,
	CREATED_IN, /* a path, and flags with O_CREAT after it */
	CREATED_HOW, /* a path, and an open_how after it */
} Subject;

typedef struct Call {
	const char *class;
	const char *name;
	unsigned long number;
	Subject subject;
	int argument;
} Call;

#define CALL(class, name, subject, argument)                \
	{                                                   \
		class, #name, SYS_##name, subject, argument \
	}

static const Call calls[] = {
	CALL("writes", write, FILE_IN, 0),
	CALL("writes", writev, FILE_IN, 0),
	CALL("writes", pwrite64, FILE_IN, 0),
	CALL("writes", pwritev, FILE_IN, 0),
	CALL("writes", copy_file_range, FILE_IN, 2),
	CALL("writes", fsync, FILE_IN, 0),
	CALL("writes", fdatasync, FILE_IN, 0),
	CALL("writes", syncfs, FILE_IN, 0),
	CALL("writes", sync_file_range, FILE_IN, 0),
	CALL("writes", ftruncate, FILE_IN, 0),
	CALL("writes", fallocate, FILE_IN, 0),
	CALL("writes", fchmod, FILE_IN, 0),
	CALL("writes", fsetxattr, FILE_IN, 0),
	CALL("writes", open, CREATED_IN, 0),
	CALL("writes", openat, CREATED_IN, 1),
	CALL("writes", openat2, CREATED_HOW, 1),
	CALL("writes", mkdir, PATH_IN, 0),
	CALL("writes", mkdirat, PATH_IN, 1),
	CALL("writes", mknodat, PATH_IN, 1),
	CALL("writes", link, PATH_IN, 1),
	CALL("writes", linkat, PATH_IN, 3),
	CALL("writes", symlink, PATH_IN, 1),
	CALL("writes", symlinkat, PATH_IN, 2),
	CALL("writes", rename, PATH_IN, 1),
	CALL("writes", renameat, PATH_IN, 3),
	CALL("writes", renameat2, PATH_IN, 3),
	CALL("writes", unlink, PATH_IN, 0),
	CALL("writes", unlinkat, PATH_IN, 1),
	CALL("writes", rmdir, PATH_IN, 0),
	CALL("writes", chmod, PATH_IN, 0),
	CALL("writes", fchmodat, PATH_IN, 1),
	CALL("writes", utimensat, PATH_IN, 1),
	CALL("descriptors", open, PATH_IN, 0),
	CALL("descriptors", openat, PATH_IN, 1),
	CALL("descriptors", openat2, PATH_IN, 1),
	CALL("descriptors", dup, ANY, 0),
	CALL("descriptors", pipe2, ANY, 0),
	CALL("descriptors", socket, ANY, 0),
	CALL("descriptors", socketpair, ANY, 0),
	CALL("descriptors", eventfd2, ANY, 0),
	CALL("descriptors", epoll_create1, ANY, 0),
	CALL("descriptors", timerfd_create, ANY, 0),
	CALL("descriptors", memfd_create, ANY, 0),
	CALL("descriptors", pidfd_open, ANY, 0),
	CALL("descriptors", inotify_init1, ANY, 0),
	CALL("processes", clone, ANY, 0),
	CALL("processes", clone3, ANY, 0),
	CALL("processes", fork, ANY, 0),
	CALL("processes", vfork, ANY, 0),
};

typedef struct Tracer {
	const char *class;
	long errnum;
	long first;
	long last;
	long count;
	FILE *log;
	pid_t failing[FAILING_MAX]; /* threads that are within a call that is to fail */
} Tracer;

static void read_text(pid_t thread, unsigned long address, char *text, size_t size)
{
	memset(text, 0, size);
	for (size_t at = 0; address && at + sizeof(long) < size && strlen(text) == at; at += sizeof(long)) {
		long word = ptrace(PTRACE_PEEKDATA, thread, address + at, 0);

		memcpy(text + at, &word, sizeof(word));
	}
}

static bool is_stored(pid_t thread, int fd, char *path, size_t size)
{
	char link[64];
	struct stat status;

	snprintf(link, sizeof(link), "/proc/%d/fd/%d", thread, fd);
	return fd > STDERR_FILENO && stat(link, &status) == 0 && (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)) &&
	       readlink(link, path, size - 1) > 0 && path[0] == '/' && strncmp(path, "/proc/", 6) != 0 &&
	       strncmp(path, "/sys/", 5) != 0 && strncmp(path, "/memfd:", 7) != 0;
}

/* Whether the call counts. @path gets what it acts on. */
static bool describe(pid_t thread, const Call *call, const uint64_t *arguments, char *path, size_t size)
{
	const uint64_t *subject = arguments + call->argument;

	if (call->subject == FILE_IN)
		return is_stored(thread, (int)subject[0], path, size);
	if ((call->subject == CREATED_IN && !(subject[1] & O_CREAT)) ||
	    (call->subject == CREATED_HOW && !(ptrace(PTRACE_PEEKDATA, thread, subject[1], 0) & O_CREAT)))
		return false;
	if (call->subject != ANY)
		read_text(thread, subject[0], path, size);
	return true;
}

static pid_t *find_failing(Tracer *tracer, pid_t thread)
{
	for (size_t i = 0; i < FAILING_MAX; i++)
		if (tracer->failing[i] == thread)
			return &tracer->failing[i];
	return NULL;
}

static void on_entry(Tracer *tracer, pid_t thread, unsigned long number, const uint64_t *arguments)
{
	for (const Call *call = calls; call < calls + sizeof(calls) / sizeof(*calls); call++) {
		if (call->number != number || strcmp(call->class, tracer->class) != 0)
			continue;
		char path[PATH_MAX] = "";
		if (!describe(thread, call, arguments, path, sizeof(path)))
			return;
		pid_t *slot = find_failing(tracer, 0);
		bool fails = ++tracer->count >= tracer->first && tracer->count <= tracer->last && slot;
		fprintf(tracer->log, "%s %s %s\n", fails ? "failed" : "passed", call->name, path);
		if (fails) {
			*slot = thread;
			ptrace(PTRACE_POKEUSER, thread, offsetof(struct user, regs.rax), -tracer->errnum);
			ptrace(PTRACE_POKEUSER, thread, offsetof(struct user, regs.orig_rax), -1L);
		}
	}
}

static void on_call(Tracer *tracer, pid_t thread)
{
	struct __ptrace_syscall_info call;
	pid_t *slot;

	if (ptrace(PTRACE_GET_SYSCALL_INFO, thread, sizeof(call), &call) < 0)
		return;
	if (call.op == PTRACE_SYSCALL_INFO_ENTRY) {
		on_entry(tracer, thread, call.entry.nr, call.entry.args);
	} else if ((slot = find_failing(tracer, thread))) {
		/* Again, since a seccomp filter may have had its own answer to the call -1. */
		ptrace(PTRACE_POKEUSER, thread, offsetof(struct user, regs.rax), -tracer->errnum);
		*slot = 0;
	}
}

static bool runs_ephrun(pid_t process)
{
	char link[64];
	char program[PATH_MAX] = "";

	snprintf(link, sizeof(link), "/proc/%d/exe", process);
	return readlink(link, program, sizeof(program) - 1) < 0 || strncmp(basename(program), "ephrun", 6) == 0;
}

static void on_stop(Tracer *tracer, pid_t thread, int status)
{
	int event = status >> 16;
	bool in_call = WSTOPSIG(status) == (SIGTRAP | 0x80);

	if (in_call)
		on_call(tracer, thread);
	if (event == PTRACE_EVENT_EXEC && !runs_ephrun(thread))
		ptrace(PTRACE_DETACH, thread, 0, 0);
	else if (event == PTRACE_EVENT_STOP && WSTOPSIG(status) != SIGTRAP)
		ptrace(PTRACE_LISTEN, thread, 0, 0);
	else
		ptrace(PTRACE_SYSCALL, thread, 0, (long)(event || in_call ? 0 : WSTOPSIG(status)));
}

/* Until a pass finds no new thread. The process may be gone, and a thread may be ours already. */
static int seize(const char *process)
{
	char path[64];
	int total = 0;

	snprintf(path, sizeof(path), "/proc/%s/task", process);
	for (int before = -1; before < total;) {
		DIR *threads = opendir(path);

		before = total;
		for (const struct dirent *entry; threads && (entry = readdir(threads));) {
			pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);

			if (thread > 0 && ptrace(PTRACE_SEIZE, thread, 0, (long)OPTIONS) == 0)
				total += ptrace(PTRACE_INTERRUPT, thread, 0, 0) == 0;
		}
		if (threads)
			closedir(threads);
	}
	return total;
}

static pid_t start(char **command)
{
	char text[16];
	int gate[2];

	if (pipe2(gate, O_CLOEXEC) < 0)
		return -1;
	pid_t child = fork();
	if (child == 0) {
		close(gate[1]);
		dup2(STDERR_FILENO, STDOUT_FILENO);
		if (read(gate[0], text, 1) == 0)
			execvp(command[0], command);
		_exit(127);
	}
	snprintf(text, sizeof(text), "%d", child);
	bool seized = child > 0 && seize(text) > 0;
	close(gate[0]);
	close(gate[1]);
	return seized ? child : -1;
}

int main(int argc, char **argv)
{
	if (argc < 7)
		return 2;
	Tracer tracer = {
		.class = argv[1],
		.errnum = strtol(argv[2], NULL, 10),
		.first = strtol(argv[3], NULL, 10),
		.last = strtol(argv[4], NULL, 10),
		.log = fopen(argv[5], "we"),
	};
	char **word = argv + 6;
	int seized = 0;
	int status;

	if (!tracer.log)
		return 2;
	setlinebuf(tracer.log);
	setlinebuf(stdout);
	for (; *word && strcmp(*word, "--") != 0; word++)
		seized += seize(*word);
	pid_t child = *word ? start(word + 1) : -1;
	if (seized == 0 && child < 0)
		return EXIT_SKIPPED;
	puts("ready");
	for (pid_t thread; (thread = waitpid(-1, &status, __WALL)) > 0;) {
		if (WIFSTOPPED(status))
			on_stop(&tracer, thread, status);
		else if (thread == child)
			printf("exit %d\n", WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
	}
	return 0;
}
