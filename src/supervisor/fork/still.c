#include "src/supervisor/fork/still.h"

#include <linux/magic.h>
#include <sys/vfs.h>

#include "overlay/fork/lineage.h"
#include "overlay/fork/pile.h"
#include "overlay/fork/seal.h"
#include "src/base/fault.h"
#include "src/supervisor/command.h"
#include "src/supervisor/queue/queue.h"

/* What we carry over is memory that no limit of the session's counts. */
#define TMP_CARRIED_MAX (256 * MIB)

/* It stays readable through the descriptor after the session's mounts have gone. */
static int open_tmp(const Runtime *runtime)
{
	_cleanup_free_ char *path = xasprintf("/proc/%d/root", (int)runtime_pid(runtime));
	_cleanup_close_ int root = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);

	return root < 0 ? -1 : open_beneath(root, "tmp", O_RDONLY | O_DIRECTORY, 0);
}

static bool is_light(int tmp)
{
	struct statfs system;

	return tmp >= 0 && fstatfs(tmp, &system) == 0 &&
	       (system.f_type != TMPFS_MAGIC ||
		(system.f_blocks - system.f_bfree) * (uint64_t)system.f_bsize <= TMP_CARRIED_MAX);
}

void still_return_tmp(Session *session)
{
	if (!TAKE(session->has_former_tmp, false))
		return;
	_cleanup_close_ int former = session->former_tmp;
	_cleanup_close_ int tmp = open_tmp(session->runtime);
	struct stat old;
	struct stat new;
	Error error;

	if (tmp < 0 || fstat(former, &old) < 0 || fstat(tmp, &new) < 0)
		error_errno(&error, "cannot open it");
	else if (same_file(&old, &new) || pile_copy(former, tmp, &error) == 0)
		return;
	supervisor_log("cannot give %s its /tmp back: %s", session->name, error.message);
}

typedef struct Restart {
	Request *request;
	Session *session;
	int project; /* keeps its former mount in being; may be -1 */
} Restart;

static void restart(void *argument)
{
	_cleanup_free_ Restart *job = argument;
	_cleanup_(request_freep) Request *request = job->request;
	Error error;

	/*
	 * Unmounting syncs the file system, which stalls whatever else changes it. So that begins only once the call
	 * has let go of the lock, and is done without the lock, for the next call's sake.
	 */
	pthread_mutex_lock(&job->session->lock);
	pthread_mutex_unlock(&job->session->lock);
	close_fd(&job->project);
	launch_wait_retired(request->sandbox);
	pthread_mutex_lock(&job->session->lock);
	_cleanup_session_ Session *session = job->session;
	if (session->closed || session->runtime || sandbox_check_alive(request->sandbox, &error) < 0)
		return;
	if (request_load_settings(request, &error) < 0 || session_start(request, session, &error) < 0)
		supervisor_log("%s", error.message);
}

static void restart_later(const Request *request, Session *session, int project)
{
	_cleanup_(strlist_clear) StringList environment = { 0 };
	Restart *job = xmalloc(sizeof(Restart));

	strlist_add_all(&environment, &request->environment);
	*job = (Restart){ request_new_internal(session->sandbox, &environment, NULL), session_ref(session), project };
	jobs_add(request->supervisor->jobs, JOB_INTERNAL, restart, job);
}

/* 1 if it has none, and cannot get any while we hold its lock. */
static int has_no_processes(Session *session, Error *error)
{
	_cleanup_(process_list_clear) ProcessList processes = { 0 };
	_cleanup_(session_thaw) Session *frozen = NULL;

	if (session->limits.paused || commands_running(session, NULL) > 0)
		return 0;
	/* Frozen, or one that keeps forking and exiting could slip through the listing. */
	if (session_freeze(&frozen, session, error) < 0 ||
	    runtime_list_processes(session->runtime, &processes, error) < 0)
		return -1;
	return processes.count == 0;
}

/* 1 if nothing can write to its upper directory any more. */
static int stop_if_idle(Request *request, Session *session, bool must_stop, Error *error)
{
	/* On a node, a restart would cost more than the copy does. */
	if (session->terms.node && session->runtime && !must_stop)
		return 0;
	int idle = session->runtime ? has_no_processes(session, error) : 1;

	if (idle == 0 && must_stop) {
		error_set(error, ERROR_BUSY, "it %s", session->limits.paused ? "is paused" : "has processes running");
		return session->limits.paused
			       ? error_hint(error, "resume it first")
			       : error_hint(error, "wait for them or end them with 'ephrun kill %s', and try again",
					    session->name);
	}
	if (idle <= 0 || !session->runtime)
		return idle;
	if (session->terms.node) {
		session_stop(session);
		return 1;
	}
	_cleanup_close_ int tmp = open_tmp(session->runtime);
	if (is_light(tmp)) {
		session->former_tmp = TAKE_FD(tmp);
		session->has_former_tmp = true;
	} else if (must_stop) {
		caller_warn(&request->caller, "the /tmp of %s could not be kept, and is now empty", session->name);
	} else {
		return 0;
	}
	Error ignored;
	int project = runtime_open_project(session->runtime, &ignored);
	/* Init is told before the rename, so not even our death can leave it a way to write there. */
	session_retire(session);
	FAULT_POINT("seal.stopped");
	restart_later(request, session, project);
	return 1;
}

static int seal(Session *session, Error *error)
{
	Stack *stack = session->sandbox->stack;
	Workspace joined = session->workspace;

	if (seal_join_if_deep(stack, &joined, error) < 0 ||
	    (joined.sealed.count != session->workspace.sealed.count && workspace_save(stack, &joined, error) < 0))
		return -1;
	bool has_joined = joined.sealed.count != session->workspace.sealed.count;
	session->workspace = joined;
	/* After a power cut, a sealed layer is given back only to a record that names the layers beneath it. */
	if (has_joined && db_flush(stack->db, error) < 0)
		return -1;
	return seal_by_rename(stack, &session->workspace, error);
}

static int copy(Session *session, Workspace *still, Error *error)
{
	_cleanup_(session_thaw) Session *frozen = NULL;
	Stack *stack = session->sandbox->stack;

	if (session_freeze(&frozen, session, error) < 0 || seal_by_copy(stack, still, &still->sealed, error) < 0)
		return -1;
	FAULT_POINT("seal.copied");
	session_thaw(&frozen);
	return seal_make_durable(stack, still->sealed.items[0], error) < 0 ? -1
									   : seal_join_if_deep(stack, still, error);
}

int still_take(Request *request, Session *session, bool must_stop, Workspace *still, Error *error)
{
	if (queue_check_absent(session, error) < 0 || session_mend(request, session, error) < 0)
		return -1;
	sandbox_want_tidy(session->sandbox, TIDY_FLUSH | TIDY_COLLECT);
	int due = seal_is_due(session->sandbox->stack, &session->workspace, error);
	int stopped = due > 0 || (due == 0 && must_stop) ? stop_if_idle(request, session, must_stop, error) : due;
	if (stopped < 0 ||
	    (stopped && (due || must_stop) && IN_PHASE(&request->caller, "seal", seal(session, error)) < 0))
		return -1;
	*still = session->workspace;
	still->ephemeral = false;
	workspace_set_closure(still, CLOSED_STILL);
	return due && !stopped ? IN_PHASE(&request->caller, "copy", copy(session, still, error)) : 0;
}

int still_inherit(Request *request, Session *session, Error *error)
{
	return session->ticket
		       ? 0
		       : lineage_inherit(session->sandbox->stack, &session->workspace, request->caller.policy, error);
}
