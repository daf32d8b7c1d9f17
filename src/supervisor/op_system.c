/* The operations on whole sandboxes and on the supervisor: gc, sandbox ls and rm, doctor and shutdown. */
#include "overlay/unapplied.h"
#include "runtime/image/skopeo.h"
#include "runtime/probe.h"
#include "src/base/clock.h"
#include "src/base/file.h"
#include "src/base/path.h"
#include "src/supervisor/extension.h"
#include "src/supervisor/limits/limits.h"
#include "src/supervisor/manage/confine.h"
#include "src/supervisor/network/network.h"
#include "src/supervisor/operations.h"
#include "src/supervisor/recovery.h"
#include "src/supervisor/registry.h"
#include "src/supervisor/session.h"
#include "src/supervisor/spare.h"
#include "src/supervisor/store/doctor.h"
#include "src/supervisor/tidy.h"

int op_gc(Request *request, Error *error)
{
	_cleanup_(collected_clear) Collected collected = { 0 };
	int64_t closed_before_ms = wall_ms() - json_get_integer(request->params, "older_than_ms");

	if (request->sandbox && tidy_collect(request, closed_before_ms, &collected, error) < 0)
		return -1;
	image_collect(request->supervisor->instance.state_directory);
	json_set(request->result, "sessions", json_new_strings(&collected.sessions));
	json_set_integer(request->result, "layers", (int64_t)collected.layers);
	return 0;
}

static size_t count_sessions(Sandbox *sandbox)
{
	HOLD(&sandbox->lock);
	size_t count = 0;

	ARRAY_FOREACH(session, &sandbox->sessions)
		count += !(*session)->ephemeral;
	return count;
}

int op_sandbox_ls(Request *request, Error *error)
{
	_cleanup_(sandbox_list_clear) SandboxList sandboxes = { 0 };
	Json *array = json_set(request->result, "sandboxes", json_new(JSON_ARRAY));

	registry_list(request->supervisor->registry, &sandboxes);
	ARRAY_FOREACH(entry, &sandboxes) {
		Sandbox *sandbox = *entry;

		if (confine_sandbox(request, sandbox, error) < 0) {
			if (error->code == ERROR_FORBIDDEN || error->code == ERROR_NOT_FOUND)
				continue;
			return -1;
		}
		Json *item = json_append(array, json_new(JSON_OBJECT));
		bool loaded = recovery_load(sandbox, error) == 0;

		if (!loaded)
			caller_warn(&request->caller, "the sandbox %s cannot be used: %s", sandbox->id, error->message);
		json_set_string(item, "id", sandbox->id);
		if (sandbox->has_checkout)
			json_set_string(item, "checkout", sandbox->path);
		if (sandbox->name)
			json_set_string(item, "name", sandbox->name);
		json_set_string(item, "tenant", sandbox->tenant);
		json_set_integer(item, "created_ms", sandbox->created_ms);
		json_set_integer(item, "sessions", (int64_t)count_sessions(sandbox));
		HOLD(&sandbox->stack_lock);
		json_set_integer(item, "revision", loaded ? sandbox->stack->state.revision : 0);
		json_set_integer(item, "layers", loaded ? (int64_t)sandbox->stack->state.head.count : 0);
	}
	return 0;
}

/* Ends every process of the sandbox, and with @unlist lets go of its sessions. Returns how many had a runtime. */
static size_t stop_sessions(Request *request, Sandbox *sandbox, bool unlist)
{
	_cleanup_(session_list_clear) SessionList sessions = { 0 };
	size_t stopped = 0;

	/* Whoever was making a session when the sandbox was told to stop has finished once this lock is free. */
	lock_take(&sandbox->stack_lock);
	session_list(sandbox, &sessions);
	pthread_mutex_unlock(&sandbox->stack_lock);
	ARRAY_FOREACH(session, &sessions) {
		HOLD(&(*session)->lock);

		stopped += (*session)->runtime != NULL;
		/* A shutdown waits for them all at once, as the supervisor exits. */
		if (!unlist) {
			session_retire(*session);
			facilities_warn_of_loss(request, *session);
			continue;
		}
		session_stop(*session);
		session_unlist(*session);
	}
	spare_expire(sandbox, true);
	launch_wait_retired(sandbox);
	return stopped;
}

/* The same for a sandbox that is too damaged to load, whose sessions are known only by their directories. */
static size_t stop_unlisted(const Sandbox *sandbox)
{
	_cleanup_(strlist_clear) StringList names = { 0 };
	_cleanup_free_ char *directory = sandbox_directory(sandbox);
	_cleanup_free_ char *sessions = path_join(directory, "sessions");
	_cleanup_close_ int fd = open(sessions, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	size_t stopped = 0;
	Error ignored;

	if (fd >= 0)
		list_directory(fd, &names);
	ARRAY_FOREACH(name, &names) {
		_cleanup_free_ char *path = path_join(sessions, *name);
		Runtime *runtime = runtime_reconnect(path, &ignored);

		if (!runtime)
			continue;
		runtime_stop(runtime, true);
		runtime_free(runtime);
		stopped++;
	}
	return stopped;
}

static int check_holds_no_work(Sandbox *sandbox, Error *error)
{
	_cleanup_(unapplied_clear) Unapplied unapplied = { 0 };
	size_t sessions = count_sessions(sandbox);

	if (sessions > 0) {
		error_set(error, ERROR_BUSY, "it has %zu open session%s", sessions, plural(sessions));
		return error_hint(error, "publish or discard %s, or pass --force to delete that work",
				  sessions > 1 ? "them" : "it");
	}
	if (unapplied_find(sandbox->stack, &sandbox->stack->state, NULL, &unapplied, error) < 0)
		return -1;
	if (unapplied.changes.count == 0)
		return 0;
	error_set(error, ERROR_BUSY, "it has published work that is not yet applied");
	if (!sandbox->has_checkout)
		return error_hint(error,
				  "save it with 'ephrun export --sandbox %s --format dir DEST', or pass --force to "
				  "delete that work",
				  sandbox->id);
	return error_hint(error, "run 'ephrun apply' in %s, or pass --force to delete that work", sandbox->path);
}

static int unregister(Request *request, Sandbox *sandbox, Error *error)
{
	bool force = json_get_boolean(request->params, "force");

	/* One that is too damaged to load can still be deleted. */
	if (recovery_load(sandbox, error) < 0 && !force)
		return error_hint(error, "pass --force to delete it, whatever it holds");
	HOLD(&sandbox->stack_lock);
	if (!force && check_holds_no_work(sandbox, error) < 0)
		return -1;
	return registry_remove(request->supervisor->registry, sandbox, error);
}

int op_sandbox_rm(Request *request, Error *error)
{
	Registry *registry = request->supervisor->registry;
	_cleanup_(sandbox_unrefp) Sandbox *sandbox =
		registry_find_id(registry, json_get_string(request->params, "id"), error);

	if (!sandbox || confine_sandbox(request, sandbox, error) < 0)
		return -1;
	HOLD(&sandbox->tidy_lock);
	if (unregister(request, sandbox, error) < 0)
		return error_context(error, "cannot delete the sandbox %s", sandbox->id);
	stop_sessions(request, sandbox, true);
	if (!sandbox->loaded)
		stop_unlisted(sandbox);
	registry_clear_debris(registry);
	image_collect(request->supervisor->instance.state_directory);
	json_set_string(request->result, "id", sandbox->id);
	return 0;
}

static void add_check(Request *request, const Probe *probe)
{
	Json *item = json_append(json_get(request->result, "checks"), json_new(JSON_OBJECT));

	json_set_string(item, "name", probe->name);
	json_set_boolean(item, "ok", probe->ok);
	json_set_boolean(item, "required", probe->required);
	json_set_string(item, "detail", probe->detail);
	json_set_string(item, "hint", probe->hint);
	if (probe->required && !probe->ok)
		json_set_boolean(request->result, "ok", false);
}

static void add_failed_check(Request *request, const char *name, const Error *error)
{
	Probe probe = { .name = name, .required = true };

	memcpy(probe.detail, error->message, sizeof(probe.detail));
	memcpy(probe.hint, error->hint, sizeof(probe.hint));
	add_check(request, &probe);
}

static void warn_if_replaced(Request *request)
{
	_cleanup_free_ char *program = read_link(AT_FDCWD, "/proc/self/exe");

	if (program && text_ends_with(program, " (deleted)"))
		caller_warn(&request->caller, "ephrun was installed anew since this supervisor started; "
					      "'ephrun shutdown --hand-over' replaces it, and sessions go on");
}

static int check_settings(Supervisor *supervisor, Error *error)
{
	_cleanup_settings_ Settings *settings = settings_load(supervisor->instance.settings_path, NULL, error);

	if (!settings)
		return -1;
	for (const Extension *const *extension = extensions; *extension; extension++)
		if ((*extension)->check_settings && (*extension)->check_settings(supervisor, settings, error) < 0)
			return -1;
	return 0;
}

int op_doctor(Request *request, Error *error)
{
	const Instance *instance = &request->supervisor->instance;
	_cleanup_free_ char *scratch =
		xasprintf("%s/" DOCTOR_SCRATCH "%s", instance->state_directory, request->operation_id.text);
	_cleanup_(probe_list_clear) ProbeList probes = { 0 };

	json_set_boolean(request->result, "ok", true);
	Json *supervisor = json_set(request->result, "supervisor", json_new(JSON_OBJECT));
	json_set_integer(supervisor, "pid", getpid());
	json_set_string(supervisor, "version", PACKAGE_VERSION);
	json_set_string(supervisor, "socket", instance->socket_path);
	json_set_string(supervisor, "state_directory", instance->state_directory);
	json_set(request->result, "checks", json_new(JSON_ARRAY));
	warn_if_replaced(request);
	if (json_get_boolean(request->params, "store")) {
		doctor_examine_store(request);
		return 0;
	}

	if (check_settings(request->supervisor, error) == 0)
		add_check(request,
			  &(Probe){ .name = "settings", .ok = true, .required = true, .detail = "no fault found" });
	else
		add_failed_check(request, "settings", error);
	if (mkdir(scratch, 0700) < 0) {
		error_errno(error, "cannot write in %s", instance->state_directory);
		add_failed_check(request, "state directory", error);
		return 0;
	}
	probe_kernel(request->supervisor->init_program, scratch, &probes);
	network_probe(request->supervisor, scratch, &probes);
	remove_tree(AT_FDCWD, scratch);
	*ARRAY_PUSH(&probes) = ceilings_probe(&request->supervisor->cgroups);
	skopeo_probe(&request->supervisor->environment, ARRAY_PUSH(&probes));
	EXTENSIONS_CALL(probe, request->supervisor, &probes);
	ARRAY_FOREACH(probe, &probes)
		add_check(request, probe);
	return 0;
}

int op_shutdown(Request *request, Error *error)
{
	_cleanup_(sandbox_list_clear) SandboxList sandboxes = { 0 };
	Supervisor *supervisor = request->supervisor;
	size_t stopped = 0;

	/* As on SIGTERM, the work in hand is finished rather than refused. */
	if (json_get_boolean(request->params, "hand_over")) {
		json_set_boolean(request->result, "handed_over", true);
	} else {
		supervisor->stopping = true;
		supervisor_wake(supervisor);
		EXTENSIONS_CALL(shut_down, request);
		registry_list(supervisor->registry, &sandboxes);
	}
	ARRAY_FOREACH(sandbox, &sandboxes) {
		if (recovery_load(*sandbox, error) == 0)
			stopped += stop_sessions(request, *sandbox, false);
		else if (error->code != ERROR_UNSUPPORTED)
			stopped += stop_unlisted(*sandbox);
	}
	json_set_integer(request->result, "stopped", (int64_t)stopped);
	/* The loop's end waits for this job, so the answer still goes out. */
	supervisor->finished = true;
	supervisor_wake(supervisor);
	return 0;
}
