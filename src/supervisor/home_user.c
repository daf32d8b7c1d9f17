#include "src/supervisor/home_user.h"

#include "src/base/path.h"
#include "src/supervisor/binds.h"
#include "src/supervisor/image/root.h"

#define HOME_ASIDE "/home/private"

/* Where HOME is the project, these keep tools' settings, logins and caches out of it, and their toolchains in reach. */
static const char *const home_variables[][2] = {
	{ "XDG_CACHE_HOME", ".cache" },
	{ "XDG_CONFIG_HOME", ".config" },
	{ "XDG_DATA_HOME", ".local/share" },
	{ "XDG_STATE_HOME", ".local/state" },
	{ "GIT_CONFIG_GLOBAL", ".gitconfig" },
	{ "HISTFILE", ".bash_history" },
	{ "npm_config_cache", ".npm" },
	{ "npm_config_userconfig", ".npmrc" },
	{ "NVM_DIR", ".nvm" },
	{ "VOLTA_HOME", ".volta" },
	{ "BUN_INSTALL", ".bun" },
	{ "PYTHONUSERBASE", ".local" },
	{ "PYENV_ROOT", ".pyenv" },
	{ "CARGO_HOME", ".cargo" },
	{ "RUSTUP_HOME", ".rustup" },
	{ "GOPATH", "go" },
	{ "RBENV_ROOT", ".rbenv" },
	{ "ASDF_DATA_DIR", ".asdf" },
};

static bool is_in_the_way(const char *home)
{
	return path_below(home, HOME_USER) || path_below(HOME_USER, home);
}

/* NULL unless @path lies in @from. */
static char *move(const char *path, const char *from, const char *to)
{
	const char *rest = path_below(path, from);

	return rest ? path_join(to, rest) : NULL;
}

const char *session_root(const Session *session)
{
	return session->home_user ? HOME_USER : session->sandbox->path;
}

char *session_place(const Session *session, const char *path)
{
	return move(path, session->sandbox->path, session_root(session)) ?: xstrdup(path);
}

char *session_usual_place(const Session *session, const char *path)
{
	return move(path, session_root(session), session->sandbox->path) ?: xstrdup(path);
}

static int resolve(_unused_ Request *request, Terms *terms, Error *error)
{
	if (!terms->home_user)
		return 0;
	_cleanup_(bind_list_clear) BindList binds = { 0 };

	if (terms->agent) {
		error_set(error, ERROR_USAGE, "an agent's session cannot have --home-user");
		return error_hint(error,
				  "leave it out: the agent's settings and conversations name the project's usual path");
	}
	if (binds_parse(terms, NULL, &binds, error) < 0)
		return -1;
	ARRAY_FOREACH(bind, &binds) {
		const char *rest = path_below(bind->target, HOME_USER);

		if (rest && (!*rest || path_has_part(rest, ".git"))) {
			error_set(error, ERROR_USAGE, "cannot bind %s at %s: the session needs its own there",
				  bind->source, bind->target);
			return error_hint(error, "choose another target, as in SOURCE:/mnt/NAME");
		}
	}
	return 0;
}

void home_user_plan(const Site *site, Blueprint *blueprint)
{
	RuntimeSpec *spec = &blueprint->spec;

	if (!site->launch->terms.home_user)
		return;
	spec->usual_path = spec->project_path;
	spec->project_path = HOME_USER;
	if (is_in_the_way(spec->root.home ?: spec->home_place ?: spec->home)) {
		spec->root.home = NULL;
		spec->home_place = HOME_ASIDE;
	}
	/* What ephrun itself binds is meant for home, and must leave nothing in the project. */
	ARRAY_FOREACH(bind, &blueprint->binds) {
		char *moved = bind->granted ? move(bind->target, spec->usual_path, HOME_USER)
					    : move(bind->target, HOME_USER, HOME_ASIDE);

		if (moved)
			bind->target = blueprint_keep(blueprint, moved);
	}
}

/* @variable is NAME=VALUE, with colons between any paths. Those in the checkout or in @home follow it. */
static char *move_paths(const Session *session, const char *variable, const char *home)
{
	_cleanup_(strlist_clear) StringList parts = { 0 };
	_cleanup_free_ char *copy = xstrdup(variable);
	char *rest = copy;
	const char *name = strsep(&rest, "=");

	for (const char *part; (part = strsep(&rest, ":"));)
		strlist_take(&parts, move(part, session->sandbox->path, HOME_USER) ?: move(part, home, HOME_ASIDE) ?: xstrdup(part));
	_cleanup_free_ char *value = strlist_join(&parts, ":");
	return xasprintf("%s=%s", name, value);
}

static int admit(Request *request, Session *session, StringList *variables, _unused_ Error *error)
{
	if (!session->home_user)
		return 0;
	_cleanup_(strlist_clear) StringList usual = { 0 };
	bool on_image = terms_have_root(&session->terms);
	_cleanup_free_ char *home = on_image ? root_home(&session->terms) : xstrdup(launch_home(request));
	const char *private_home = is_in_the_way(home) ? HOME_ASIDE : home;

	if (!on_image)
		runtime_environment(home, &request->environment, NULL, &usual);
	if (is_in_the_way(home) && home[1])
		ARRAY_FOREACH(variable, &usual)
			strlist_take(variables, move_paths(session, *variable, home));
	/* With a checkout, whatever a tool left in HOME would be published, and applied to the user's files. */
	strlist_take(variables, xasprintf("HOME=%s", session->sandbox->has_checkout ? private_home : HOME_USER));
	for (size_t i = 0; !session->sandbox->has_checkout && i < ARRAY_SIZE(home_variables); i++)
		if (!strlist_find_variable(&usual, home_variables[i][0]) &&
		    !strlist_find_variable(variables, home_variables[i][0]))
			strlist_take(variables,
				     xasprintf("%s=%s/%s", home_variables[i][0], private_home, home_variables[i][1]));
	return 0;
}

static void describe(Session *session, Json *item)
{
	if (session->home_user)
		json_set_boolean(item, "home_user", true);
}

const Facility home_user_facility = { .resolve = resolve, .admit = admit, .describe = describe };
