/*
 * What a bind may not do. Covering a directory with a mount hides it, but does not stop a session from renaming what
 * lies above it and putting another in its place; and a cover on a file falls off when the host replaces that file.
 * So only a read-only bind may hold ephrun's own things, and only those that are directories.
 */
#include "src/base/file.h"
#include "src/base/path.h"
#include "src/supervisor/binds.h"

#define LINKS_MAX 40

/* How a path is resolved. What does not exist is taken as a directory, since it could be made. */
typedef struct Trail {
	StringList steps; /* the real path of every name that is looked up */
	StringList links; /* those that are links */
	char *end;
} Trail;

static void trail_clear(Trail *trail)
{
	strlist_clear(&trail->steps);
	strlist_clear(&trail->links);
	free(trail->end);
}

static Trail trail_of(const char *path)
{
	Trail trail = { .end = xstrdup("/") };
	_cleanup_free_ char *pending = xstrdup(path);

	for (char *rest = pending; rest;) {
		_cleanup_free_ char *step = path_absolute(trail.end, strsep(&rest, "/"));
		_cleanup_free_ char *link = trail.links.count < LINKS_MAX ? read_link(AT_FDCWD, step) : NULL;

		strlist_add(&trail.steps, step);
		if (!link) {
			replace_string(&trail.end, TAKE_POINTER(step));
			continue;
		}
		strlist_add(&trail.links, step);
		if (link[0] == '/')
			replace_string(&trail.end, xstrdup("/"));
		replace_string(&pending, path_join(link, rest ? rest : ""));
		rest = pending;
	}
	return trail;
}

/* Whether one who can write in @directory can change what the trail leads to. */
static bool passes_through(const Trail *trail, const char *directory)
{
	ARRAY_FOREACH(step, &trail->steps) {
		const char *rest = path_below(*step, directory);
		if (rest && *rest)
			return true;
	}
	return text_equal(trail->end, directory);
}

static int refuse(const Bind *bind, const char *what, const char *path, Error *error)
{
	error_format(error, ERROR_FORBIDDEN, "cannot bind %s: the session could %s %s, %s", bind->source,
		     bind->read_only ? "reach" : "change", what, path);
	return error_hint(error, "bind only the files or directories that the session needs");
}

static int check_own_things(const Instance *instance, const Bind *bind, Error *error)
{
	_cleanup_free_ char *settings_directory = path_parent(instance->settings_path);
	const struct {
		const char *what;
		const char *path;
		const char *cover; /* the directory that init hides */
	} things[] = {
		{ "ephrun's state", instance->state_directory, instance->state_directory },
		{ "ephrun's settings", settings_directory, settings_directory },
		{ "ephrun's settings", instance->settings_path, settings_directory },
		{ "the supervisor's socket", instance->socket_path, instance->state_directory },
	};

	for (size_t i = 0; i < ARRAY_SIZE(things); i++) {
		_cleanup_(trail_clear) Trail thing = trail_of(things[i].path);
		_cleanup_(trail_clear) Trail cover = trail_of(things[i].cover);
		bool shows = path_below(thing.end, bind->source) && !path_below(thing.end, cover.end);

		if (shows || path_below(bind->source, thing.end) ||
		    (!bind->read_only && passes_through(&thing, bind->source)))
			return refuse(bind, things[i].what, things[i].path, error);
	}
	return 0;
}

static int check_source(const Sandbox *sandbox, const Bind *bind, Error *error)
{
	struct stat status;

	if (path_below("/dev/pts", bind->source) || path_below(bind->source, "/dev/pts") ||
	    path_below(bind->source, "/proc")) {
		error_format(error, ERROR_FORBIDDEN, "cannot bind %s: the host's processes and terminals stay outside",
			     bind->source);
		return error_hint(error, "bind only the files, directories or devices that the session needs");
	}
	if (bind->read_only && lstat(bind->source, &status) == 0 &&
	    (S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode))) {
		error_format(error, ERROR_USAGE, "cannot bind %s read-only: no mount stops writes to a device",
			     bind->source);
		return error_hint(error, "use --bind if the session may write to it");
	}
	if (!bind->read_only && sandbox->has_checkout && path_below(sandbox->path, bind->source)) {
		refuse(bind, "the checkout itself", sandbox->path, error);
		return error_hint(error, "use --bind-ro, or bind only what lies beside the project");
	}
	return check_own_things(&sandbox->supervisor->instance, bind, error);
}

static int check_target(const Sandbox *sandbox, const Bind *bind, Error *error)
{
	static const char *const own[] = { "/proc", "/dev/pts", "/run/ephrun", "/var/run/ephrun" };
	const char *in_project = path_below(bind->target, sandbox->path);
	bool taken =
		text_equal(bind->target, "/") || (in_project && (!*in_project || path_has_part(in_project, ".git")));

	for (size_t i = 0; i < ARRAY_SIZE(own); i++)
		taken = taken || path_below(bind->target, own[i]) || path_below(own[i], bind->target);
	if (!taken)
		return 0;
	error_format(error, ERROR_USAGE, "cannot bind %s at %s: the session needs its own there", bind->source,
		     bind->target);
	return error_hint(error, "choose another target, as in SOURCE:/mnt/NAME");
}

int bind_check(const Sandbox *sandbox, const Bind *bind, Error *error)
{
	return check_source(sandbox, bind, error) < 0 ? -1 : check_target(sandbox, bind, error);
}

int bind_check_links(const char *path, const BindList *binds, Error *error)
{
	_cleanup_(trail_clear) Trail trail = trail_of(path);

	ARRAY_FOREACH(link, &trail.links) {
		ARRAY_FOREACH(bind, binds) {
			if (bind->read_only || !path_below(*link, bind->source) || path_below(trail.end, bind->source))
				continue;
			error_format(error, ERROR_FORBIDDEN,
				     "cannot bind %s: it leads out of %s by the link %s, which a session can change",
				     path, bind->source, *link);
			return error_hint(error, "if you mean %s, name that", trail.end);
		}
	}
	return 0;
}
