#include "src/supervisor/binds.h"

#include <limits.h>

#include "src/base/file.h"
#include "src/base/path.h"
#include "src/supervisor/home_user.h"
#include "src/supervisor/launch.h"
#include "src/supervisor/session_terms.h"

#define STORED_MARK "nofollow"
#define LINK_HOPS_MAX 8

static void bind_clear(Bind *bind)
{
	free(bind->source);
	free(bind->target);
}

void bind_list_clear(BindList *binds)
{
	ARRAY_FOREACH(bind, binds)
		bind_clear(bind);
	free(binds->items);
	*binds = (BindList){ 0 };
}

static void split_fields(const char *text, StringList *fields)
{
	_cleanup_(buffer_clear) Buffer field = { 0 };

	for (;; text++) {
		if (*text == '\\' && (text[1] == ':' || text[1] == '\\')) {
			buffer_append_char(&field, *++text);
		} else if (*text && *text != ':') {
			buffer_append_char(&field, *text);
		} else {
			strlist_take(fields, buffer_take(&field));
			if (!*text)
				return;
		}
	}
}

static bool is_from_home(const char *path)
{
	return path[0] == '~' && (!path[1] || path[1] == '/');
}

static bool is_relative(const char *path)
{
	return path[0] != '/' && !is_from_home(path);
}

static int parse(const char *text, bool read_only, const StringList *settings, BindList *binds, Error *error)
{
	_cleanup_(strlist_clear) StringList fields = { 0 };

	if (strlen(text) > 4 * (size_t)PATH_MAX)
		return error_set(error, ERROR_LIMIT, "cannot bind %.40s...: a path has at most %d bytes", text,
				 PATH_MAX);
	split_fields(text, &fields);
	const char *last = fields.items[fields.count - 1];
	bool stored = fields.count == 3 && text_equal(last, STORED_MARK) && fields.items[0][0] == '/' &&
		      fields.items[1][0] == '/';
	if (fields.count > 1 && (text_equal(last, "ro") || text_equal(last, "rw"))) {
		error_format(error, ERROR_USAGE, "cannot bind '%s': a bind takes no options", text);
		return error_hint(error, "--bind is writable and --bind-ro is read-only; leave out ':%s'", last);
	}
	if (!*last || (fields.count > 2 && !stored)) {
		error_format(error, ERROR_USAGE, "cannot bind '%s': it is not PATH or PATH:TARGET", text);
		return error_hint(error, "write a colon within a path as '\\:'");
	}
	BindOrigin origin = settings && strlist_contains(settings, text) ? BIND_FROM_SETTINGS : BIND_FROM_CALL;
	if (origin == BIND_FROM_SETTINGS && ((*fields.items[0] && is_relative(fields.items[0])) || is_relative(last))) {
		error_format(error, ERROR_SETTINGS, "cannot bind '%s': a path in the settings cannot be relative",
			     text);
		return error_hint(error, "start it with / or ~/");
	}
	/* Also a stored one is made plain, since a user can write that form. */
	*ARRAY_PUSH(binds) = (Bind){
		.source = stored ? path_absolute("/", fields.items[0]) : xstrdup(fields.items[0]),
		.target = stored ? path_absolute("/", fields.items[1]) : xstrdup_or_null(fields.items[1]),
		.read_only = read_only,
		.origin = stored ? BIND_STORED : origin,
	};
	return 0;
}

int binds_parse(const Terms *terms, const Terms *settings, BindList *binds, Error *error)
{
	if (terms->binds.count + terms->read_only_binds.count > BINDS_MAX)
		return error_set(error, ERROR_LIMIT, "a session has at most %d binds", BINDS_MAX);
	ARRAY_FOREACH(text, &terms->binds)
		if (parse(*text, false, settings ? &settings->binds : NULL, binds, error) < 0)
			return -1;
	ARRAY_FOREACH(text, &terms->read_only_binds)
		if (parse(*text, true, settings ? &settings->read_only_binds : NULL, binds, error) < 0)
			return -1;
	return 0;
}

/* Absolute, with its links and ".." still in it. */
static char *expand(const Request *request, const char *path)
{
	if (is_from_home(path))
		return xasprintf("%s%s", launch_home(request), path + 1);
	return path[0] == '/' ? xstrdup(path)
			      : path_join(request->directory ? request->directory : request->sandbox->path, path);
}

/* A link of the project's is in the session too, so what it names belongs where it leads. */
static char *default_target(const char *project, const char *source)
{
	char *target = path_absolute("/", source);

	for (unsigned hops = 0; hops < LINK_HOPS_MAX && project && path_below(target, project); hops++) {
		_cleanup_free_ char *link = read_link(AT_FDCWD, target);
		_cleanup_free_ char *parent = path_parent(target);
		if (!link)
			break;
		replace_string(&target, path_absolute(parent, link));
	}
	return target;
}

/* Puts in @written the source as it was named. */
static int locate(const Request *request, Bind *bind, StringList *written, Error *error)
{
	_cleanup_free_ char *source = expand(request, bind->source);
	_cleanup_free_ char *target = bind->target ? expand(request, bind->target) : NULL;

	if (target)
		replace_string(&bind->target, path_absolute("/", target));
	if (!*bind->source)
		return 0;
	char *real = path_real(source);
	if (!real) {
		error_format_errno(error, errno, "cannot bind %s", source);
		if (error->errnum != ENOENT)
			return -1;
		error->code = ERROR_NOT_FOUND;
		return error_hint(error, "%s",
				  target ? "make it first; write a colon within a path as '\\:'" : "make it first");
	}
	replace_string(&bind->source, real);
	if (!target)
		bind->target = default_target(sandbox_checkout(request->sandbox), source);
	strlist_take(written, TAKE_POINTER(source));
	return 0;
}

/* Within one origin the later holds, so read-only wins a tie. */
static bool is_replaced(const Bind *bind, const BindList *binds)
{
	ARRAY_FOREACH(other, binds)
		if (text_equal(other->target, bind->target) &&
		    (other->origin == bind->origin ? other > bind : other->origin > bind->origin))
			return true;
	return false;
}

/* Leaves only those that hold. */
static void drop_replaced(BindList *binds)
{
	BindList kept = { 0 };

	ARRAY_FOREACH(bind, binds)
		if (*bind->source && !is_replaced(bind, binds))
			*ARRAY_PUSH(&kept) =
				(Bind){ xstrdup(bind->source), xstrdup(bind->target), bind->read_only, bind->origin };
	bind_list_clear(binds);
	*binds = kept;
}

static void store(const Bind *bind, Terms *terms)
{
	_cleanup_free_ char *source = path_escape_colons(bind->source);
	_cleanup_free_ char *target = path_escape_colons(bind->target);
	char *text = xasprintf("%s:%s:" STORED_MARK, source, target);

	strlist_take(bind->read_only ? &terms->read_only_binds : &terms->binds, text);
}

int binds_resolve(Request *request, Terms *terms, Error *error)
{
	_cleanup_(bind_list_clear) BindList binds = { 0 };
	_cleanup_(strlist_clear) StringList written = { 0 };

	if (binds_parse(terms, &request->settings->terms, &binds, error) < 0)
		return -1;
	ARRAY_FOREACH(bind, &binds)
		if (bind->origin != BIND_STORED && locate(request, bind, &written, error) < 0)
			return -1;
	ARRAY_FOREACH(path, &written)
		if (bind_check_links(*path, &binds, error) < 0)
			return -1;
	drop_replaced(&binds);
	ARRAY_FOREACH(bind, &binds)
		if (bind_check(request->sandbox, bind, error) < 0)
			return -1;
	strlist_clear(&terms->binds);
	strlist_clear(&terms->read_only_binds);
	ARRAY_FOREACH(bind, &binds) {
		store(bind, terms);
		if (bind->origin != BIND_STORED && !bind->read_only && request->sandbox->has_checkout &&
		    path_below(bind->source, request->sandbox->path))
			caller_warn(&request->caller, "what the session writes to %s changes the checkout at once",
				    bind->target);
	}
	strlist_sort_paths(&terms->binds);
	strlist_sort_paths(&terms->read_only_binds);
	return 0;
}

/* Whether @changes took away, or made something else of, what @bind is mounted on at @path of @project. */
static bool lost_mount_point(const Bind *bind, const char *path, int project, const ChangeSet *changes)
{
	struct stat source;
	struct stat point;
	bool touched = false;

	ARRAY_FOREACH(change, changes)
		touched |= path_below(path, change->path) != NULL;
	if (!touched)
		return false;
	if (stat_beneath(project, path, &point) < 0)
		return errno == ENOENT;
	return S_ISLNK(point.st_mode) ||
	       (stat(bind->source, &source) == 0 && S_ISDIR(source.st_mode) != S_ISDIR(point.st_mode));
}

int binds_drop_lost(Request *request, Session *session, int project, const ChangeSet *changes, Error *error)
{
	_cleanup_(bind_list_clear) BindList binds = { 0 };
	_cleanup_(terms_clear) Terms next = terms_copy(&session->terms);

	if (binds_parse(&session->terms, NULL, &binds, error) < 0)
		return -1;
	strlist_clear(&next.binds);
	strlist_clear(&next.read_only_binds);
	ARRAY_FOREACH(bind, &binds) {
		const char *path = path_below(bind->target, session->sandbox->path)
					   ?: path_below(bind->target, session_root(session));

		if (path && lost_mount_point(bind, path, project, changes))
			caller_warn(
				&request->caller,
				"the update removed %s, where %s was bound, so the session no longer has that bind; "
				"bind it at another target",
				path, bind->source);
		else
			store(bind, &next);
	}
	return terms_equal(&next, &session->terms) ? 0 : session_terms_adopt(session, &next, error);
}
