#include "src/supervisor/launch.h"

#include "overlay/git/git_layer.h"
#include "src/base/file.h"
#include "src/base/path.h"
#include "src/supervisor/facility.h"
#include "src/supervisor/home_user.h"

#define FALLBACK_HOME "/home/user"

const char *launch_home(const Request *request)
{
	const char *home = request_variable(request, "HOME");

	return home[0] == '/' && home[1] ? home : FALLBACK_HOME;
}

/* Maven, Gradle and go find their toolchain by a variable, so it need not be on PATH. */
static char *search_path_for(const Request *request)
{
	static const char *const roots[] = { "JAVA_HOME", "GOROOT" };
	Buffer path = { 0 };

	buffer_append_text(&path, request_variable(request, "PATH"));
	for (size_t i = 0; i < ARRAY_SIZE(roots); i++)
		if (*request_variable(request, roots[i]))
			buffer_printf(&path, ":%s/bin", request_variable(request, roots[i]));
	return buffer_take(&path);
}

Launch launch_for(const Request *request, const Terms *terms)
{
	return (Launch){
		.settings = settings_ref(request->settings),
		.home = xstrdup(launch_home(request)),
		.search_path = search_path_for(request),
		.ssh_agent = xstrdup_or_null(
			terms->ssh_agent ? strlist_find_variable(&request->environment, "SSH_AUTH_SOCK") : NULL),
		.terms = terms_copy(terms),
	};
}

Launch launch_copy(const Launch *launch)
{
	return (Launch){
		.settings = settings_ref(launch->settings),
		.home = xstrdup(launch->home),
		.search_path = xstrdup(launch->search_path),
		.ssh_agent = xstrdup_or_null(launch->ssh_agent),
		.terms = terms_copy(&launch->terms),
	};
}

void launch_clear(Launch *launch)
{
	settings_unref(launch->settings);
	free(launch->home);
	free(launch->search_path);
	free(launch->ssh_agent);
	terms_clear(&launch->terms);
	*launch = (Launch){ 0 };
}

bool launch_equal(const Launch *a, const Launch *b)
{
	return a->settings == b->settings && text_equal(a->home, b->home) &&
	       text_equal(a->search_path, b->search_path) && text_equal(a->ssh_agent, b->ssh_agent) &&
	       terms_equal(&a->terms, &b->terms);
}

char *launch_directory(const Sandbox *sandbox, int64_t workspace_id)
{
	return path_join(sandbox->stack->directory, workspace_path(workspace_id).text);
}

static void list_layers(const Workspace *workspace, StringList *layers)
{
	const size_t prefix = strlen("layers/");

	for (size_t i = 0; i < workspace->sealed.count; i++)
		strlist_add(layers, layer_tree_path(workspace->sealed.items[i]).text + prefix);
	if (workspace->git_layer)
		strlist_add(layers, layer_tree_path(workspace->git_layer).text + prefix);
	for (size_t i = 0; i < workspace->mounted.count; i++)
		strlist_add(layers, layer_tree_path(workspace->mounted.items[i]).text + prefix);
}

static void blueprint_clear(Blueprint *blueprint)
{
	free(blueprint->binds.items);
	strlist_clear(&blueprint->temporary);
	strlist_clear(&blueprint->inaccessible);
	strlist_clear(&blueprint->kept);
}

Runtime *launch_runtime(const Sandbox *sandbox, const Workspace *workspace, const Launch *launch, Error *error)
{
	_cleanup_(strlist_clear) StringList layers = { 0 };
	_cleanup_free_ char *directory = launch_directory(sandbox, workspace->id);
	_cleanup_free_ char *kept_home = facilities_find_home(sandbox, &launch->terms);
	_cleanup_(blueprint_clear) Blueprint blueprint = { 0 };
	const Site site = { sandbox, workspace, launch, directory };
	struct stat checkout;

	blueprint.spec = (RuntimeSpec){
		.init_program = sandbox->supervisor->init_program,
		.directory = directory,
		.state_directory = sandbox->supervisor->instance.state_directory,
		.project_path = sandbox->path,
		.project_mode = sandbox->has_checkout && stat(sandbox->path, &checkout) == 0
					? checkout.st_mode & ACCESSPERMS
					: 0755,
		.layer_directory = sandbox->stack->layer_directory,
		.layers = &layers,
		.home = launch->home,
		.kept_home = kept_home && access(kept_home, F_OK) == 0 ? kept_home : NULL,
		.search_path = launch->search_path,
		.git_settings = launch->settings->git_settings,
		.git_ignores = launch->settings->git_ignores,
		.git_attributes = launch->settings->git_attributes,
		.ephemeral = workspace->ephemeral,
		.rename_directories = launch->settings->rename_directories,
	};
	list_layers(workspace, &layers);
	if (workspace->git_layer || sandbox->origin)
		blueprint_bind(&blueprint, sandbox->stack->pool, GIT_POOL_MOUNT, true);
	if (sandbox_check_alive(sandbox, error) < 0 || facilities_plan(&site, &blueprint, error) < 0)
		return NULL;
	home_user_plan(&site, &blueprint);
	blueprint.spec.binds = blueprint.binds.items;
	blueprint.spec.bind_count = blueprint.binds.count;
	Runtime *runtime = runtime_start(&blueprint.spec, error);
	if (!runtime || facilities_equip(&site, runtime, error) == 0)
		return runtime;
	runtime_stop(runtime, true);
	runtime_free(runtime);
	return NULL;
}

typedef struct Retirement {
	Sandbox *sandbox;
	Runtime *runtime;
	int64_t remove_id;
} Retirement;

static void retire(void *argument)
{
	_cleanup_free_ Retirement *retirement = argument;
	_cleanup_(sandbox_unrefp) Sandbox *sandbox = retirement->sandbox;

	if (retirement->runtime) {
		runtime_stop(retirement->runtime, true);
		runtime_free(retirement->runtime);
	}
	if (retirement->remove_id)
		remove_tree(sandbox->stack->fd, workspace_path(retirement->remove_id).text);
	HOLD(&sandbox->lock);
	sandbox->retiring--;
	pthread_cond_broadcast(&sandbox->changed);
}

void launch_retire(Sandbox *sandbox, Runtime *runtime, int64_t remove_id)
{
	if (!runtime && !remove_id)
		return;
	Retirement *retirement = xmalloc(sizeof(Retirement));
	*retirement = (Retirement){ sandbox_ref(sandbox), runtime, remove_id };
	if (runtime)
		runtime_stop(runtime, false);
	HOLD(&sandbox->lock);
	sandbox->retiring++;
	jobs_add(sandbox->supervisor->jobs, JOB_INTERNAL, retire, retirement);
}

void launch_wait_retired(Sandbox *sandbox)
{
	/* Bounded, since a busy sandbox is always retiring something; a second init never shares an upper anyway. */
	struct timespec deadline = { .tv_sec = time(NULL) + 10 };
	HOLD(&sandbox->lock);

	while (sandbox->retiring > 0 && pthread_cond_timedwait(&sandbox->changed, &sandbox->lock, &deadline) == 0)
		continue;
}
