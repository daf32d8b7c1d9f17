#include "runtime/init/freezer.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "runtime/init/processes.h"
#include "src/base/file.h"

#define INIT_PID 1

static long trace(int request, pid_t task, long data)
{
	return syscall(SYS_ptrace, (long)request, (long)task, 0L, data);
}

/* The parent of a vfork cannot stop until its child, which we hold, lets it go. It stops as soon as that happens. */
static bool waits_for_vfork(pid_t task)
{
	_cleanup_free_ char *path = xasprintf("/proc/%d/syscall", task);
	_cleanup_(buffer_clear) Buffer text = { 0 };

	/* The file is not ours to read if the task has made itself undumpable. It will run no code of its own either
	 * way. */
	if (read_file(AT_FDCWD, path, KIB, &text) < 0)
		return true;
	long call = strtol(buffer_text(&text), NULL, 10);
#ifdef SYS_vfork
	if (call == SYS_vfork)
		return true;
#endif
	return call == SYS_clone || call == SYS_clone3;
}

static bool is_still(pid_t task, const TaskStatus *status)
{
	if (status->state == 'Z' || status->state == 'X')
		return true;
	return status->tracer != 0 &&
	       (status->state == 't' || status->state == 'T' || (status->state == 'D' && waits_for_vfork(task)));
}

/* A task has one tracer at most. But any signal stops it until that tracer, which we hold, lets it go on. */
static void nudge(Freezer *freezer, pid_t task, const TaskStatus *status)
{
	static const int harmless[] = { SIGURG, SIGWINCH, SIGCHLD };

	for (size_t i = 0; i < ARRAY_SIZE(harmless); i++) {
		if (!(status->blocked & UINT64_C(1) << (harmless[i] - 1))) {
			syscall(SYS_tkill, task, harmless[i]);
			return;
		}
	}
	syscall(SYS_tkill, task, SIGSTOP);
	*ARRAY_PUSH(freezer) = (HeldTask){ .task = task, .by_sigstop = true };
}

static void list_tasks(PidList *tasks)
{
	_cleanup_(pidlist_clear) PidList processes = { 0 };

	pidlist_read("/proc", &processes);
	ARRAY_FOREACH(pid, &processes) {
		_cleanup_free_ char *path = xasprintf("/proc/%d/task", *pid);
		pidlist_read(path, tasks);
	}
}

static pid_t sweep(Freezer *freezer)
{
	_cleanup_(pidlist_clear) PidList tasks = { 0 };
	_cleanup_(pidlist_clear) PidList traced_by_others = { 0 };
	TaskStatus status;
	pid_t running = 0;

	list_tasks(&tasks);
	ARRAY_FOREACH(task, &tasks) {
		/* One that is gone may have left a child that this sweep does not know. */
		bool exists = task_status(*task, &status);
		if (exists && is_still(*task, &status))
			continue;
		if (exists && status.tracer > INIT_PID) {
			*ARRAY_PUSH(&traced_by_others) = *task;
			continue;
		}
		running = *task;
		if (exists && (status.tracer == INIT_PID || trace(PTRACE_SEIZE, *task, 0) == 0))
			trace(PTRACE_INTERRUPT, *task, 0);
	}
	if (running != 0 || traced_by_others.count == 0)
		return running;
	ARRAY_FOREACH(task, &traced_by_others)
		if (task_status(*task, &status))
			nudge(freezer, *task, &status);
	return traced_by_others.items[0];
}

pid_t freezer_tighten(Freezer *freezer)
{
	freezer->active = true;
	if (!processes_exist())
		return 0;
	/* A task that was seen still may have forked just before; a second sweep finds the child. */
	pid_t running = sweep(freezer);
	return running != 0 ? running : sweep(freezer);
}

bool freezer_claim_stop(Freezer *freezer, pid_t task, int status)
{
	unsigned long message;

	if (!WIFSTOPPED(status))
		return false;
	bool is_event = status >> 16 != 0;
	if (!is_event && trace(PTRACE_GETEVENTMSG, task, (long)&message) < 0)
		return false;
	int signal = is_event ? 0 : WSTOPSIG(status);
	/* Only a stopped task can be let go, so one that stops after the thaw is let go now. */
	if (freezer->active)
		*ARRAY_PUSH(freezer) = (HeldTask){ .task = task, .signal = signal };
	else
		trace(PTRACE_DETACH, task, signal);
	return true;
}

void freezer_thaw(Freezer *freezer)
{
	ARRAY_FOREACH(held, freezer) {
		if (held->by_sigstop)
			kill(held->task, SIGCONT);
		else
			trace(PTRACE_DETACH, held->task, held->signal);
	}
	free(freezer->items);
	*freezer = (Freezer){ 0 };
}
