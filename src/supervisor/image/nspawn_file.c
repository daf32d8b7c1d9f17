#include "src/supervisor/image/nspawn_file.h"

#include <limits.h>

#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/text.h"

#define LINKS_MAX 40

static const char *const system_directories[] = { "/etc/systemd/nspawn", "/run/systemd/nspawn" };

static char *user_directory(const Request *request)
{
	_cleanup_free_ char *directory = path_parent(request->supervisor->instance.settings_path);

	return path_join(directory, "nspawn");
}

/* NULL if there is none. *@placed tells whether it is where only the user or the administrator puts files. */
static char *find_file(const Request *request, const char *name, const Terms *terms, bool *placed)
{
	_cleanup_(strlist_clear) StringList directories = { 0 };

	strlist_take(&directories, user_directory(request));
	for (size_t i = 0; i < ARRAY_SIZE(system_directories); i++)
		strlist_add(&directories, system_directories[i]);
	size_t trusted = directories.count;
	if (terms->rootfs)
		strlist_take(&directories, path_parent(terms->rootfs));
	for (size_t i = 0; i < directories.count; i++) {
		_cleanup_free_ char *file = xasprintf("%s.nspawn", name);
		_cleanup_free_ char *path = path_join(directories.items[i], file);

		*placed = i < trusted;
		if (access(path, F_OK) == 0)
			return TAKE_POINTER(path);
	}
	return NULL;
}

static void add_real_path(StringList *places, const char *path)
{
	char *real = path_real(path);

	if (real)
		strlist_take(places, real);
}

static void add_bind_sources(const Request *request, const StringList *binds, StringList *places)
{
	ARRAY_FOREACH(bind, binds) {
		_cleanup_free_ char *source = xstrndup(*bind, strcspn(*bind, ":"));
		const char *in_home = text_after(source, "~/");
		_cleanup_free_ char *path = path_absolute(
			in_home ? request_variable(request, "HOME") : request->directory, in_home ? in_home : source);

		add_real_path(places, path);
	}
}

/* Whether resolving @path, a step at a time, passes through one of @places. */
static bool passes_through(const char *path, const StringList *places, unsigned links)
{
	_cleanup_free_ char *copy = xstrdup(path);
	_cleanup_free_ char *reached = xstrdup("/");
	char *rest = copy;

	for (const char *part; (part = strsep(&rest, "/"));) {
		_cleanup_free_ char *next = path_absolute(reached, *part ? part : ".");
		_cleanup_free_ char *link = read_link(AT_FDCWD, next);

		ARRAY_FOREACH(place, places) {
			const char *within = path_below(next, *place);
			/* The place's own name is not the session's to change, but what it holds is. */
			if (within && (*within || !rest))
				return true;
		}
		if (link) {
			_cleanup_free_ char *onward = xasprintf("%s/%s%s%s", *link == '/' ? "" : reached, link,
								rest ? "/" : "", rest ? rest : "");
			return links == LINKS_MAX || passes_through(onward, places, links + 1);
		}
		replace_string(&reached, TAKE_POINTER(next));
	}
	return false;
}

/* Why a file that stands in a trusted place is still not trusted, or NULL. */
static const char *find_doubt(const Request *request, const char *path, const Terms *terms, const Nspawn *settings)
{
	_cleanup_(strlist_clear) StringList places = { 0 };
	struct stat status;

	if (request->sandbox->has_checkout)
		add_real_path(&places, request->sandbox->path);
	add_bind_sources(request, &terms->binds, &places);
	add_bind_sources(request, &request->settings->terms.binds, &places);
	add_bind_sources(request, &settings->binds, &places);
	if (passes_through(path, &places, 0))
		return "a session can write it";
	return stat(path, &status) < 0 || status.st_mode & S_IWOTH ? "any user can write it" : NULL;
}

static int read_text(const char *path, Buffer *text, Error *error)
{
	struct stat status;

	if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
		return error_set(error, ERROR_SETTINGS, "%s is not a regular file", path);
	_cleanup_close_ int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd >= 0 && read_all(fd, NSPAWN_FILE_MAX, text) == 0)
		return 0;
	if (errno == EFBIG)
		return error_set(error, ERROR_LIMIT, "%s is larger than %s", path, format_size(NSPAWN_FILE_MAX).text);
	return error_errno(error, "cannot read %s", path);
}

/* As in systemd-nspawn, what the call says goes before the file. */
static bool call_chose_network(const Request *request, const Terms *terms)
{
	const Terms *asked = request->asked;

	return terms->agent || !asked || asked->network || asked->allow.count > 0 || asked->host_ports.count > 0;
}

static void grant(const Request *request, const Nspawn *settings, Terms *terms)
{
	Terms granted = { .binds = settings->binds, .read_only_binds = settings->read_only_binds };

	if (call_chose_network(request, terms))
		granted.network = NETWORK_UNSAID;
	else if (settings->virtual_ethernet == ANSWER_YES)
		granted.network = NETWORK_OPEN;
	else if (settings->private_network)
		granted.network = settings->private_network == ANSWER_YES ? NETWORK_DENY : NETWORK_HOST;
	terms_overlay(terms, &granted);
}

/* Only a privileged process can raise a hard limit. */
static void hold_limits(Request *request, const char *path, RuntimeLimits *limits)
{
	for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
		struct rlimit *wanted = &limits->values[resource];
		struct rlimit ours;

		if (!limits->given[resource] || getrlimit(resource, &ours) < 0 || wanted->rlim_max <= ours.rlim_max)
			continue;
		caller_warn(&request->caller, "%s: %s= is above your own hard limit, %ju, which holds instead", path,
			    nspawn_limit_key(resource), (uintmax_t)ours.rlim_max);
		*wanted = (struct rlimit){ MIN(wanted->rlim_cur, ours.rlim_max), ours.rlim_max };
	}
}

/* A tool can set a sandbox's image, and must not pick the image whose file grants the most. */
static bool tool_may_have_chosen(const Request *request, const Terms *terms)
{
	_cleanup_free_ char *image = sandbox_image(request->sandbox);

	return image && terms->image && !terms->nspawn_file && !(request->asked && request->asked->image);
}

/* Another node chose the image, and the file was written for this user's own work. What it hides or limits holds. */
static void withhold_from_stranger(Nspawn *settings)
{
	strlist_clear(&settings->binds);
	strlist_clear(&settings->read_only_binds);
	strlist_clear(&settings->ports);
	strlist_clear(&settings->environment);
}

static void warn(Request *request, const char *path, const char *doubt, const Nspawn *settings)
{
	_cleanup_free_ char *unsupported = strlist_join(&settings->unsupported, ", ");
	_cleanup_free_ char *withheld = strlist_join(&settings->withheld, ", ");
	_cleanup_free_ char *directory = user_directory(request);

	if (*unsupported)
		caller_warn(&request->caller, "%s: not honoured: %s", path, unsupported);
	if (*withheld && !doubt)
		caller_warn(&request->caller,
			    "%s grants nothing, since an agent can choose the sandbox's image; ignored: %s; to trust "
			    "it, start 'ephrun run' or 'ephrun mcp' with --image",
			    path, withheld);
	else if (*withheld)
		caller_warn(&request->caller,
			    "%s grants nothing, since %s; ignored: %s; to trust it, read it and copy it into %s", path,
			    doubt, withheld, directory);
}

int nspawn_file_load(Request *request, const char *name, Terms *terms, Nspawn *settings, Error *error)
{
	_cleanup_(buffer_clear) Buffer text = { 0 };
	bool placed = true;
	_cleanup_free_ char *path =
		terms->nspawn_file ? xstrdup(terms->nspawn_file) : find_file(request, name, terms, &placed);

	if (!path || text_equal(path, "/dev/null"))
		return 0;
	if (read_text(path, &text, error) < 0 || nspawn_read(path, &text, placed, settings, error) < 0)
		return error_hint(error, "mend the file, or run without one: --settings /dev/null");
	const char *doubt = placed ? find_doubt(request, path, terms, settings) : "it may have come with the tree";
	if (placed && (doubt || tool_may_have_chosen(request, terms))) {
		nspawn_clear(settings);
		if (nspawn_read(path, &text, false, settings, error) < 0)
			return -1;
	}
	hold_limits(request, path, &settings->limits);
	warn(request, path, doubt, settings);
	if (request->sandbox->origin)
		withhold_from_stranger(settings);
	else
		grant(request, settings, terms);
	return 0;
}

bool nspawn_file_exists(const Request *request, const char *name)
{
	bool placed;
	_cleanup_free_ char *path = find_file(request, name, &(Terms){ 0 }, &placed);

	return path != NULL;
}
