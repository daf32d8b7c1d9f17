/*
 * Sessions that run on an image or an OS tree. All that says how, from the tree's accounts, the image's configuration
 * and a .nspawn file, is settled when the session is made, and stored in its terms as the text of such a file.
 */
#include "src/supervisor/facility.h"

#include <limits.h>

#include "runtime/image/store.h"
#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/text.h"
#include "src/supervisor/image/nspawn_file.h"
#include "src/supervisor/image/root.h"
#include "src/supervisor/image/tree.h"
#include "src/supervisor/ports/forwards.h"

#define IMAGE_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

static const char *state_of(const Sandbox *sandbox)
{
	return sandbox->supervisor->instance.state_directory;
}

static int stored_settings(const Terms *terms, Nspawn *settings, Error *error)
{
	_cleanup_(buffer_clear) Buffer text = { 0 };

	buffer_append_text(&text, terms->root_settings ? terms->root_settings : "");
	return nspawn_read("the session's terms", &text, true, settings, error);
}

/* Of several values, the last holds. */
static const char *variable(const Nspawn *settings, const char *assignment, const char *fallback)
{
	ARRAY_FOREACH(item, &settings->environment)
		if (text_after(*item, assignment))
			fallback = text_after(*item, assignment);
	return fallback;
}

static char *home_in(const Nspawn *settings)
{
	return path_absolute("/", variable(settings, "HOME=", "/root"));
}

static void complete_environment(Nspawn *settings, const Account *account, const ImageConfig *config)
{
	StringList all = { 0 };

	strlist_add(&all, "PATH=" IMAGE_PATH);
	strlist_add(&all, "LANG=C.UTF-8");
	strlist_add(&all, "container=ephrun");
	strlist_take(&all, xasprintf("HOME=%s", account->home));
	strlist_take(&all, xasprintf("USER=%s", account->name));
	strlist_take(&all, xasprintf("LOGNAME=%s", account->name));
	strlist_take(&all, xasprintf("SHELL=%s", account->shell));
	ARRAY_FOREACH(item, &config->environment)
		if (**item != '=' && strchr(*item, '='))
			strlist_add(&all, *item);
	strlist_add_all(&all, &settings->environment);
	strlist_clear(&settings->environment);
	settings->environment = all;
}

static char *hostname_from(const char *whole)
{
	const char *name = path_name(whole);
	char *hostname = xstrndup(name + strspn(name, ".-_"), HOST_NAME_MAX);

	for (char *at = hostname; *at; at++)
		if (!nspawn_is_hostname((const char[]){ 'x', *at, '\0' }))
			*at = '-';
	if (!nspawn_is_hostname(hostname))
		replace_string(&hostname, xstrdup("ephrun"));
	return hostname;
}

static int settle(Request *request, const char *name, const Image *image, Terms *terms, Error *error)
{
	_cleanup_(nspawn_clear) Nspawn settings = { 0 };
	_cleanup_(account_clear) Account account = { 0 };

	if ((terms->rootfs && tree_check(request, terms->rootfs, error) < 0) ||
	    nspawn_file_load(request, name, terms, &settings, error) < 0 ||
	    tree_find_account(terms->rootfs ? terms->rootfs : image->root, settings.user, &account, error) < 0)
		return -1;
	ARRAY_FOREACH(mount, &settings.temporary) {
		_cleanup_free_ char *path = xstrndup(*mount, strcspn(*mount, ":"));
		if (path_below(path, request->sandbox->path))
			return error_set(error, ERROR_SETTINGS,
					 "TemporaryFileSystem=%s lies in the project, whose files are kept", path);
	}
	replace_string(&settings.user, xasprintf("%u:%u", account.user, account.group));
	if (!settings.hostname)
		settings.hostname = hostname_from(name);
	complete_environment(&settings, &account, &image->config);
	terms->root_settings = nspawn_format(&settings);
	return 0;
}

static void make_absolute(const Request *request, char **path)
{
	if (*path && **path != '/')
		replace_string(path, path_join(request->directory, *path));
}

static int resolve(Request *request, Terms *terms, Error *error)
{
	if (!terms_have_root(terms))
		return terms->nspawn_file ? error_set(error, ERROR_USAGE, "--settings needs -D or --image") : 0;
	_cleanup_(image_clear) Image image = { 0 };
	_cleanup_free_ char *given = terms->rootfs ? path_absolute(request->directory, terms->rootfs) : NULL;

	make_absolute(request, &terms->rootfs);
	make_absolute(request, &terms->nspawn_file);
	if (terms->rootfs) {
		char *real = path_real(terms->rootfs);
		if (!real)
			return error_errno(error, "cannot find the tree %s", terms->rootfs);
		replace_string(&terms->rootfs, real);
	} else {
		if (image_find(state_of(request->sandbox), terms->image, &image, error) < 0)
			return -1;
		replace_string(&terms->image, xstrdup(image.id));
	}
	/* However an image was spelt, it has one name; and all of that counts, or a stranger's x/box would pass for
	 * box. */
	const char *name = given ? path_name(given) : image.names.count > 0 ? image.names.items[0] : image.id;
	return terms->root_settings ? 0 : settle(request, name, &image, terms, error);
}

/* The hold lasts as long as the session's directory. */
static const char *hold_tree(const Site *site, Blueprint *blueprint, Error *error)
{
	const Terms *terms = &site->launch->terms;
	_cleanup_(image_clear) Image image = { 0 };

	if (terms->rootfs)
		return terms->rootfs;
	if (make_directories(AT_FDCWD, site->directory, 0700) < 0) {
		error_format_errno(error, errno, "cannot make %s", site->directory);
		return NULL;
	}
	if (image_hold(state_of(site->sandbox), terms->image, site->directory, &image, error) < 0)
		return NULL;
	char *real = path_real(image.root);
	return blueprint_keep(blueprint, real ? real : TAKE_POINTER(image.root));
}

static int plan(const Site *site, Blueprint *blueprint, Error *error)
{
	if (!terms_have_root(&site->launch->terms))
		return 0;
	_cleanup_(nspawn_clear) Nspawn settings = { 0 };
	RuntimeRoot *root = &blueprint->spec.root;

	if (stored_settings(&site->launch->terms, &settings, error) < 0 ||
	    !(root->tree = hold_tree(site, blueprint, error)))
		return -1;
	char *group = NULL;
	root->user = (uid_t)strtoul(settings.user ? settings.user : "", &group, 10);
	root->group = *group ? (gid_t)strtoul(group + 1, NULL, 10) : 0;
	root->hostname = blueprint_keep(blueprint, xstrdup(settings.hostname ? settings.hostname : ""));
	/* An agent's login lives in a private home, apart from all that can be committed. */
	root->home = site->launch->terms.agent ? NULL : blueprint_keep(blueprint, home_in(&settings));
	root->read_only = settings.read_only == ANSWER_YES;
	root->forgets = settings.ephemeral == ANSWER_YES;
	root->limits = settings.limits;
	blueprint->temporary = TAKE_STRUCT(settings.temporary);
	blueprint->inaccessible = TAKE_STRUCT(settings.inaccessible);
	root->temporary = &blueprint->temporary;
	root->inaccessible = &blueprint->inaccessible;
	return 0;
}

/* Once is enough: from then on they are on record as any other, until the user closes them. */
static int open_ports(Session *session, const StringList *ports, Error *error)
{
	/* A check has the terms of a session that holds these ports already. */
	if (session->last_command != 1 || session->terms.network == NETWORK_HOST || session_is_hidden(session))
		return 0;
	ARRAY_FOREACH(pair, ports) {
		char *rest = NULL;
		PortForward forward = { .local_port = (uint16_t)strtoul(*pair, &rest, 10), .chosen = true };

		forward.port = (uint16_t)strtoul(rest + 1, NULL, 10);
		if (forwards_open(session, &forward, error) == 0)
			continue;
		error_format_context(error, "cannot honour Port=%s", *pair);
		return error_hint(error, "free that port of the host, or choose another in the .nspawn file");
	}
	return 0;
}

static int admit(Request *request, Session *session, StringList *variables, Error *error)
{
	if (!terms_have_root(&session->terms))
		return 0;
	_cleanup_(nspawn_clear) Nspawn settings = { 0 };

	if (stored_settings(&session->terms, &settings, error) < 0 || open_ports(session, &settings.ports, error) < 0)
		return -1;
	if (session->terms.agent)
		strlist_take(&settings.environment, xasprintf("HOME=%s", launch_home(request)));
	/* What other facilities have said goes before the image's defaults. */
	strlist_add_all(&settings.environment, variables);
	strlist_clear(variables);
	*variables = TAKE_STRUCT(settings.environment);
	return 0;
}

static void describe(Session *session, Json *item)
{
	if (session->terms.image)
		json_set_string(item, "image", session->terms.image);
	if (session->terms.rootfs)
		json_set_string(item, "rootfs", session->terms.rootfs);
}

const Facility image_facility = { .resolve = resolve, .plan = plan, .admit = admit, .describe = describe };

char *root_home(const Terms *terms)
{
	_cleanup_(nspawn_clear) Nspawn settings = { 0 };
	Error error;

	/* The session's start reports a failure here. */
	stored_settings(terms, &settings, &error);
	return home_in(&settings);
}

int root_adapt_command(const Session *session, StringList *argv, char **directory, Error *error)
{
	if (!terms_have_root(&session->terms))
		return 0;
	_cleanup_(nspawn_clear) Nspawn settings = { 0 };

	if (stored_settings(&session->terms, &settings, error) < 0)
		return -1;
	if (argv->count == 0)
		strlist_add_all(argv, &settings.parameters);
	if (argv->count == 0)
		strlist_add(argv, variable(&settings, "SHELL=", "/bin/sh"));
	*directory = TAKE_POINTER(settings.working_directory);
	return 0;
}

const char *root_find_shell(const Session *session)
{
	_cleanup_free_ char *directory = launch_directory(session->sandbox, session->id);
	_cleanup_free_ char *upper_path = path_join(directory, RUNTIME_ROOT_UPPER);
	_cleanup_(image_clear) Image image = { 0 };
	const Terms *terms = &session->terms;
	struct stat status;
	Error error;

	if (terms->image && image_find(state_of(session->sandbox), terms->image, &image, &error) < 0)
		return "/bin/sh";
	_cleanup_close_ int upper = open(upper_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	_cleanup_close_ int tree = open(terms->image ? image.root : terms->rootfs, O_PATH | O_DIRECTORY | O_CLOEXEC);
	/* A device in the upper directory marks what was deleted. */
	for (const char *const *place = tree_bash_places; *place; place++)
		if ((stat_beneath(upper, *place + 1, &status) == 0 || stat_beneath(tree, *place + 1, &status) == 0) &&
		    !S_ISCHR(status.st_mode))
			return *place;
	return "/bin/sh";
}
