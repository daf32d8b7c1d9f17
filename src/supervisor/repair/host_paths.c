#include "src/supervisor/repair/host_paths.h"

#include <limits.h>

#include "overlay/capture.h"
#include "overlay/git/config.h"
#include "overlay/git/location.h"
#include "src/base/file.h"
#include "src/base/path.h"
#include "src/supervisor/launch.h"

/* Each link and each directory is a step. An agent's directory may hold whole copies of the project. */
#define STEPS_MAX 4

typedef struct Search {
	const char *checkout;
	StringList *paths;
} Search;

static void note(const Search *search, const char *path)
{
	const char *inner = path ? path_below(path, search->checkout) : NULL;

	if (inner)
		strlist_add(search->paths, inner);
}

/* Notes the absolute @path, and where it and the links within it lead. */
static void follow(const Search *search, const char *path, int steps)
{
	_cleanup_(strlist_clear) StringList names = { 0 };
	_cleanup_free_ char *real = path_real(path);
	char target[PATH_MAX] = "";

	note(search, path);
	note(search, real);
	if (steps == 0)
		return;
	/* A link may lead to a file that a session is yet to add. */
	if (readlink(path, target, sizeof(target) - 1) > 0) {
		_cleanup_free_ char *parent = path_parent(path);
		_cleanup_free_ char *next = path_absolute(parent, target);

		follow(search, next, steps - 1);
		return;
	}
	_cleanup_close_ int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0 || list_directory(fd, &names) < 0)
		return;
	ARRAY_FOREACH(name, &names) {
		_cleanup_free_ char *child = path_join(path, *name);

		follow(search, child, steps - 1);
	}
}

static void note_settings(void *search, const char *path, bool settings)
{
	if (settings)
		follow(search, path, STEPS_MAX);
}

static int follow_git(const Request *request, Search *search, Error *error)
{
	_cleanup_(git_location_clear) GitLocation location = { 0 };
	_cleanup_(strlist_clear) StringList files = { 0 };
	_cleanup_(config_clear) Config config = { 0 };
	const char *home = launch_home(request);
	const char *xdg = request_variable(request, "XDG_CONFIG_HOME");
	int found = git_locate(search->checkout, &location, error);

	if (found <= 0)
		return found;
	const ConfigScope scope = { home, location.own, location.common, .depends = note_settings, .context = search };
	strlist_take(&files, *xdg == '/' ? path_join(xdg, "git/config") : path_join(home, ".config/git/config"));
	strlist_take(&files, path_join(home, ".gitconfig"));
	strlist_take(&files, path_join(location.common, "config"));
	strlist_take(&files, path_join(location.own, "config.worktree"));
	ARRAY_FOREACH(file, &files)
		if (config_read(&config, *file, &scope, error) < 0)
			return -1;
	const char *chosen = config_get(&config, "core.hookspath");
	_cleanup_free_ char *hooks = chosen && *chosen ? config_path(chosen, search->checkout, home) : NULL;
	_cleanup_free_ char *usual = path_join(location.common, "hooks");
	follow(search, usual, STEPS_MAX);
	if (hooks)
		follow(search, hooks, STEPS_MAX);
	return 0;
}

int host_paths_list(const Request *request, StringList *paths, Error *error)
{
	_cleanup_(strlist_clear) StringList names = { 0 };
	Search search = { request->sandbox->path, paths };
	_cleanup_close_ int fd = open(search.checkout, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0 || list_directory(fd, &names) < 0)
		return error_errno(error, "cannot list %s", search.checkout);
	ARRAY_FOREACH(name, &names) {
		_cleanup_free_ char *path = path_join(search.checkout, *name);

		if (path_is_run_by_host(*name))
			follow(&search, path, STEPS_MAX);
	}
	if (follow_git(request, &search, error) < 0)
		return -1;
	strlist_sort_paths(paths);
	return 0;
}
