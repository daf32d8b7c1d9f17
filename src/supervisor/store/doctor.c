#include "src/supervisor/store/doctor.h"

#include <sys/file.h>

#include "netns/gateway/protocol.h"
#include "overlay/delivery.h"
#include "overlay/schema.h"
#include "overlay/verify/strays.h"
#include "overlay/verify/verify.h"
#include "runtime/image/store.h"
#include "runtime/wire.h"
#include "src/base/clock.h"
#include "src/base/file.h"
#include "src/base/path.h"
#include "src/supervisor/extension.h"
#include "src/supervisor/recovery.h"
#include "src/supervisor/registry.h"
#include "src/supervisor/session.h"
#include "src/supervisor/tidy.h"

#define CURE_KEPT "copy out what you want, and delete the directory"

static const char *const list_names[FINDING_KIND_COUNT] = { "damage", "kept", "cleared" };

/* A directory that is not there has no entries. */
static void list_entries(const char *directory, const char *name, StringList *paths)
{
	_cleanup_(strlist_clear) StringList names = { 0 };
	_cleanup_free_ char *path = path_join(directory, name);
	_cleanup_close_ int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd >= 0)
		list_directory(fd, &names);
	strlist_sort_paths(&names);
	ARRAY_FOREACH(entry, &names)
		strlist_take(paths, path_join(name, *entry));
}

/* Whoever owns a thing decides whether it goes. It counts as cleared if it is gone when the findings are told. */
static void suspect(Findings *findings, const char *directory, const StringList *paths, const char *what)
{
	ARRAY_FOREACH(path, paths) {
		Finding *finding = findings_add(findings, FINDING_CLEARED, directory, *path, NULL, "%s", what);

		finding->bytes = disk_usage(AT_FDCWD, finding->path);
	}
}

static void suspect_entries(Findings *findings, const char *directory, const char *name, const char *what)
{
	_cleanup_(strlist_clear) StringList paths = { 0 };

	list_entries(directory, name, &paths);
	suspect(findings, directory, &paths, what);
}

static void tell(Json *store, const Sandbox *sandbox, const Findings *findings)
{
	ARRAY_FOREACH(finding, findings) {
		bool cleared = finding->kind == FINDING_CLEARED;

		if (cleared && faccessat(AT_FDCWD, finding->path, F_OK, AT_SYMLINK_NOFOLLOW) == 0)
			continue;
		Json *item = json_append(json_get(store, list_names[finding->kind]), json_new(JSON_OBJECT));
		if (sandbox) {
			json_set_string(item, "sandbox_id", sandbox->id);
			json_set_string(item, "checkout", sandbox_checkout(sandbox));
		}
		json_set_string(item, "path", finding->path);
		json_set_string(item, "message", finding->message);
		if (finding->hint)
			json_set_string(item, "hint", finding->hint);
		if (finding->kind != FINDING_DAMAGE)
			json_set_integer(item, "bytes", (int64_t)finding->bytes);
		if (cleared)
			json_set_integer(store, "cleared_bytes",
					 json_get_integer(store, "cleared_bytes") + (int64_t)finding->bytes);
	}
}

static bool has_run(const Stack *stack, int64_t workspace)
{
	uint32_t last = 0;
	Error ignored;

	return command_record_last(stack->db, workspace, &last, &ignored) == 0 && last > 0;
}

/* A sound sandbox is verified without holding up its sessions and publishes. */
static void verify(Sandbox *sandbox, Findings *findings)
{
	const Stack *stack = sandbox->stack;
	HOLD(&sandbox->tidy_lock);

	if (sandbox->removed)
		return;
	pthread_mutex_lock(&sandbox->stack_lock);
	const StackState state = stack->state;
	pthread_mutex_unlock(&sandbox->stack_lock);
	verify_stack(&(Verification){ stack, &state, has_run, .findings = findings });
	if (findings->count == 0)
		return;
	findings_clear(findings);
	HOLD(&sandbox->stack_lock);
	verify_stack(&(Verification){ stack, &stack->state, has_run, .findings = findings });
}

/* A sync finishes an apply that was cut short, or takes away what it had staged. */
static void finish_apply(Request *request, Sandbox *sandbox)
{
	_cleanup_(request_freep) Request *own = request_new_internal(sandbox, NULL, NULL);
	Error error;
	HOLD_STACK(own);

	if (delivery_is_open(sandbox->stack, DELIVERY_TO_CHECKOUT, &error) <= 0)
		return;
	if (request_load_settings(own, &error) < 0 || request_sync(own, &(SyncOptions){ 0 }, NULL, &error) < 0)
		caller_warn(&request->caller, "cannot settle an interrupted apply in %s: %s", sandbox->path,
			    error.message);
	else
		caller_warn(&request->caller, "an interrupted apply in %s is settled, and its staged files are gone",
			    sandbox->path);
}

/* Init holds the lock on its directory for life, and whoever starts one takes it first. */
static void clear_stale_sockets(const char *directory, Findings *findings)
{
	static const char *const sockets[] = { SESSION_SOCKET, GATEWAY_SOCKET };
	_cleanup_close_ int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) < 0)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(sockets); i++)
		if (unlinkat(fd, sockets[i], 0) == 0)
			findings_add(findings, FINDING_CLEARED, directory, sockets[i], NULL,
				     "a socket of a session that is not running");
	flock(fd, LOCK_UN);
}

static void clear_debris(Request *request, Sandbox *sandbox, Findings *findings)
{
	_cleanup_(strlist_clear) StringList unrecorded = { 0 };
	_cleanup_(strlist_clear) StringList sessions = { 0 };
	const Stack *stack = sandbox->stack;
	Error error;

	finish_apply(request, sandbox);
	strays_list_unrecorded(stack, &unrecorded, &error);
	suspect(findings, stack->directory, &unrecorded, "left by work that was cut short");
	suspect_entries(findings, stack->directory, "trash", "trash");
	if (tidy_now(sandbox, &error) < 0)
		caller_warn(&request->caller, "cannot tidy the sandbox of %s: %s", sandbox_title(sandbox),
			    error.message);
	list_entries(stack->directory, "sessions", &sessions);
	ARRAY_FOREACH(session, &sessions) {
		_cleanup_free_ char *directory = path_join(stack->directory, *session);

		clear_stale_sockets(directory, findings);
	}
}

static void warn_of_foreign_sessions(Request *request, Sandbox *sandbox)
{
	_cleanup_(session_list_clear) SessionList sessions = { 0 };
	Error error;

	session_list(sandbox, &sessions);
	ARRAY_FOREACH(item, &sessions) {
		Session *session = *item;
		HOLD(&sandbox->lock);

		if (session->runtime && runtime_check_version(session->runtime, &error) < 0)
			caller_warn(&request->caller, "%s, in %s: %s; %s", session->name, sandbox_title(sandbox),
				    error.message, error.hint);
	}
}

static void keep(Findings *findings, const char *directory, const char *path, const char *what)
{
	Finding *finding = findings_add(findings, FINDING_KEPT, directory, path, CURE_KEPT, "%s", what);

	finding->bytes = disk_usage(AT_FDCWD, finding->path);
}

static void examine_sandbox(Request *request, Sandbox *sandbox, Findings *findings)
{
	_cleanup_(strlist_clear) StringList strays = { 0 };
	_cleanup_free_ char *directory = sandbox_directory(sandbox);
	Error error = { 0 };

	if (recovery_load(sandbox, &error) == 0)
		verify(sandbox, findings);
	else if (!sandbox->removed)
		findings_add(findings, FINDING_DAMAGE, directory, "records.db",
			     *error.hint && error.errnum != EUCLEAN ? error.hint : CURE_BACKUP,
			     "the sandbox cannot be used: %s", error.message);
	/* Damaged records are no guide to what is debris. */
	if (findings->count == 0 && sandbox->loaded)
		clear_debris(request, sandbox, findings);
	warn_of_foreign_sessions(request, sandbox);
	list_entries(directory, STRAYS_DIRECTORY, &strays);
	ARRAY_FOREACH(path, &strays)
		keep(findings, directory, *path,
		     "sessions or layers that the records did not know; the files are in sessions/*/upper and "
		     "layers/*/tree there");
}

static void examine_registry(Registry *registry, const char *state, Findings *findings)
{
	_cleanup_(strlist_clear) StringList paths = { 0 };
	Error error;

	if (db_verify(registry_db(registry), &error) < 0) {
		findings_add(findings, FINDING_DAMAGE, state, "store.db", CURE_REGISTRY, "%s", error.message);
		return;
	}
	list_entries(state, "sandboxes", &paths);
	ARRAY_FOREACH(path, &paths) {
		_cleanup_(sandbox_unrefp) Sandbox *sandbox = registry_find_id(registry, path_name(*path), &error);
		_cleanup_free_ char *directory = path_join(state, *path);

		if (sandbox)
			continue;
		if (registry_was_removed(registry, path_name(*path)))
			suspect(findings, state, &(StringList){ .items = path, .count = 1 }, "a deleted sandbox");
		else if (access(directory, F_OK) == 0)
			keep(findings, state, *path, "a sandbox that is not listed, and does not say whose it is");
	}
	registry_clear_debris(registry);
}

static void examine_images(const char *state, Findings *findings)
{
	_cleanup_(image_list_clear) ImageList images = { 0 };
	_cleanup_(strlist_clear) StringList faults = { 0 };
	static const char cure[] = "remove the image with 'ephrun image rm', and import it again";
	Error error = { 0 };

	if (image_list(state, &images, &faults, &error) < 0) {
		findings_add(findings, FINDING_DAMAGE, state, "images", *error.hint ? error.hint : NULL, "%s",
			     error.message);
		return;
	}
	ARRAY_FOREACH(fault, &faults)
		findings_add(findings, FINDING_DAMAGE, state, "images", NULL, "%s", *fault);
	ARRAY_FOREACH(listed, &images) {
		const Image *image = &listed->image;
		_cleanup_free_ char *path = xasprintf("images/trees/%s/root", image->id);
		_cleanup_free_ char *record = xasprintf("%s/images/trees/%s/image.json", state, image->id);

		/* One that is removed meanwhile goes as a whole. */
		if (image->root && access(image->root, F_OK) < 0 && access(record, F_OK) == 0)
			findings_add(findings, FINDING_DAMAGE, state, path, cure, "the image %s has lost its files",
				     image->names.count > 0 ? image->names.items[0] : image->id);
	}
	suspect_entries(findings, state, "images/work", "an image that was half made or half deleted");
	image_collect(state);
}

/* What a plain `doctor` was working in when an earlier supervisor died. */
static void clear_probes(const Supervisor *supervisor, Findings *findings)
{
	_cleanup_(strlist_clear) StringList names = { 0 };
	const char *state = supervisor->instance.state_directory;
	const int64_t started = (wall_ms() - (monotonic_ms() - supervisor->started_ms)) / SECOND_MS;

	list_entries(state, "", &names);
	ARRAY_FOREACH(name, &names) {
		_cleanup_free_ char *path = path_join(state, *name);
		struct stat status;

		if (!text_after(*name, DOCTOR_SCRATCH) || lstat(path, &status) < 0 || status.st_mtime >= started - 1)
			continue;
		suspect(findings, state, &(StringList){ .items = name, .count = 1 }, "left by 'ephrun doctor'");
		remove_tree(AT_FDCWD, path);
	}
}

void doctor_examine_store(Request *request)
{
	_cleanup_(sandbox_list_clear) SandboxList sandboxes = { 0 };
	_cleanup_(findings_clear) Findings findings = { 0 };
	Registry *registry = request->supervisor->registry;
	const char *state = request->supervisor->instance.state_directory;
	Json *store = json_set(request->result, "store", json_new(JSON_OBJECT));

	registry_list(registry, &sandboxes);
	json_set_integer(store, "format", STORE_FORMAT);
	json_set_integer(store, "sandboxes", (int64_t)sandboxes.count);
	for (size_t i = 0; i < ARRAY_SIZE(list_names); i++)
		json_set(store, list_names[i], json_new(JSON_ARRAY));
	json_set_integer(store, "cleared_bytes", 0);
	ARRAY_FOREACH(sandbox, &sandboxes) {
		examine_sandbox(request, *sandbox, &findings);
		tell(store, *sandbox, &findings);
		findings_clear(&findings);
	}
	examine_registry(registry, state, &findings);
	examine_images(state, &findings);
	clear_probes(request->supervisor, &findings);
	EXTENSIONS_CALL(examine, request->supervisor, &findings);
	tell(store, NULL, &findings);
	json_set_boolean(request->result, "ok", json_count(json_get(store, list_names[FINDING_DAMAGE])) == 0);
}
