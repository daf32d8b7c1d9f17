#include "src/supervisor/sandbox.h"

#include "src/base/shortage.h"
#include "src/supervisor/access/tenancy.h"
#include "src/supervisor/unrecorded.h"

Sandbox *sandbox_new(Supervisor *supervisor, const char *id, const char *path, const char *tenant, int64_t created_ms)
{
	static _Atomic uint32_t last_serial;
	Sandbox *sandbox = xmalloc(sizeof(Sandbox));

	*sandbox = (Sandbox){
		.supervisor = supervisor,
		.references = 1,
		.serial = ++last_serial,
		.id = xstrdup(id),
		.has_checkout = path != NULL,
		.path = xstrdup(path ? path : NO_CHECKOUT_PATH),
		.tenant = xstrdup(tenant),
		.created_ms = created_ms,
		.tidy_lock = PTHREAD_MUTEX_INITIALIZER,
		.stack_lock = PTHREAD_MUTEX_INITIALIZER,
		.checkout = checkout_new(path, supervisor->instance.state_directory),
		.branches.prepared = PTHREAD_COND_INITIALIZER,
		.settings_lock = PTHREAD_MUTEX_INITIALIZER,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
		.queue.moved = PTHREAD_COND_INITIALIZER,
	};
	return sandbox;
}

void sandbox_set_origin(Sandbox *sandbox, const char *origin, const char *place)
{
	if (!origin || !*origin || !place || !*place)
		return;
	sandbox->origin = xstrdup(origin);
	replace_string(&sandbox->path, xstrdup(place));
}

Sandbox *sandbox_ref(Sandbox *sandbox)
{
	sandbox->references++;
	return sandbox;
}

void sandbox_unref(Sandbox *sandbox)
{
	if (!sandbox || --sandbox->references > 0)
		return;
	collector_clear(&sandbox->collector);
	checkout_free(sandbox->checkout);
	stack_close(sandbox->stack);
	settings_unref(sandbox->settings);
	git_settings_clear(&sandbox->git_settings);
	unrecorded_free(sandbox->unrecorded);
	free(sandbox->sessions.items);
	free(sandbox->settling.items);
	free(sandbox->spares.items);
	free(sandbox->queue.tickets.items);
	free(sandbox->id);
	free(sandbox->path);
	free(sandbox->tenant);
	free(sandbox->name);
	free(sandbox->maker);
	free(sandbox->origin);
	free(sandbox->image);
	free(sandbox);
}

char *sandbox_image(Sandbox *sandbox)
{
	HOLD(&sandbox->lock);

	return xstrdup_or_null(sandbox->image);
}

char *sandbox_directory(const Sandbox *sandbox)
{
	return xasprintf("%s/sandboxes/%s", sandbox->supervisor->instance.state_directory, sandbox->id);
}

static char *copy_or_empty(const char *text)
{
	return xstrdup(text ? text : "");
}

Settings *sandbox_settings(Sandbox *sandbox, const StringList *environment, Error *error)
{
	const char *user_path = sandbox->supervisor->instance.settings_path;
	GitSettings *git = &sandbox->git_settings;
	HOLD(&sandbox->settings_lock);

	git_settings_refresh(git, sandbox_checkout(sandbox), environment);
	if (shortage_check(error) < 0) {
		git_settings_clear(git);
		return NULL;
	}
	uint64_t digest = settings_digest(user_path, sandbox_checkout(sandbox));
	const Settings *last = sandbox->settings;
	if (last && last->digest == digest && text_equal(last->git_settings, git->settings ? git->settings : "") &&
	    text_equal(last->git_ignores, git->ignores ? git->ignores : "") &&
	    text_equal(last->git_attributes, git->attributes ? git->attributes : ""))
		return settings_ref(sandbox->settings);
	Settings *settings = settings_load(user_path, sandbox_checkout(sandbox), error);
	if (!settings)
		return NULL;
	tenancy_narrow_settings(sandbox, settings);
	settings->digest = digest;
	settings->git_settings = copy_or_empty(git->settings);
	settings->git_ignores = copy_or_empty(git->ignores);
	settings->git_attributes = copy_or_empty(git->attributes);
	settings->policy.global_ignores = settings->git_ignores;
	settings_unref(sandbox->settings);
	sandbox->settings = settings;
	return settings_ref(settings);
}

int sandbox_check_alive(const Sandbox *sandbox, Error *error)
{
	if (sandbox->removed)
		return error_set(error, ERROR_NOT_FOUND, "the sandbox %s has just been deleted", sandbox->id);
	if (!sandbox->supervisor->stopping)
		return 0;
	error_set(error, ERROR_UNAVAILABLE, "the supervisor is shutting down");
	return error_hint(error, "try again, which starts a new one");
}

void sandbox_want_tidy(Sandbox *sandbox, unsigned tasks)
{
	sandbox->tidy_due |= tasks;
	supervisor_want_tick(sandbox->supervisor);
}
