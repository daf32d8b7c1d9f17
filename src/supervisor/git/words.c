#include "src/supervisor/git/words.h"

#include <ctype.h>
#include <strings.h>

#include "src/base/memory.h"
#include "src/base/text.h"

#define BRANCH_MAX 1000
#define REMOTE_MAX 4000
#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

static bool has_control(const char *text)
{
	while (*text && !iscntrl((unsigned char)*text))
		text++;
	return *text;
}

/* The rules of git-check-ref-format(1). */
static bool is_branch(const char *name)
{
	static const char *const barred[] = { "..", "@{", "//", "/.", ".lock/" };
	_cleanup_free_ char *framed = xasprintf("/%s/", name);

	for (size_t i = 0; i < ARRAY_SIZE(barred); i++)
		if (strstr(framed, barred[i]))
			return false;
	return *name != '-' && strlen(name) <= BRANCH_MAX && !has_control(name) && !strpbrk(name, " ~^:?*[\\") &&
	       !text_ends_with(name, ".") && !text_equal(name, "@") && !text_equal(name, "HEAD");
}

int git_check_branch(const char *name, Error *error)
{
	_cleanup_(buffer_clear) Buffer shown = { 0 };

	if (!name || is_branch(name))
		return 0;
	text_append_escaped(&shown, name);
	error_set(error, ERROR_USAGE, "'%.100s' cannot be a branch's name", buffer_text(&shown));
	return error_hint(error,
			  "give a plain name such as fix/login: no '-' first, no space, no '..' and none of ~^:?*[\\");
}

static bool has_scheme(const char *url, const char *scheme)
{
	return strncasecmp(url, scheme, strlen(scheme)) == 0;
}

/* Over HTTP, a token is often written as the user. */
static bool has_login(const char *url)
{
	const char *start = strstr(url, "://");

	if (!start)
		return false;
	start += strlen("://");
	const char *at = memrchr(start, '@', strcspn(start, "/"));
	return at && (has_scheme(url, "http") || memchr(start, ':', (size_t)(at - start)));
}

static bool is_known_transport(const char *url)
{
	static const char *const schemes[] = { "https://", "http://", "ssh://", "git://", "file://" };
	const char *rest = url + strspn(url, LETTERS_AND_DIGITS "+-.");

	for (size_t i = 0; i < ARRAY_SIZE(schemes); i++)
		if (text_after(url, schemes[i]))
			return url[strlen(schemes[i])] != '-';
	return !text_after(rest, "::") && !text_after(rest, "://");
}

int git_check_remote(const char *remote, Error *error)
{
	_cleanup_(buffer_clear) Buffer shown = { 0 };

	if (!remote)
		return 0;
	if (has_login(remote)) {
		error_set(error, ERROR_USAGE, "the URL has a login in it, which git would store and show");
		return error_hint(
			error,
			"leave it out, and give the session --repository, or git a token with --secret and --login");
	}
	if (*remote && *remote != '-' && strlen(remote) <= REMOTE_MAX && !has_control(remote) &&
	    is_known_transport(remote))
		return 0;
	text_append_escaped(&shown, remote);
	error_set(error, ERROR_USAGE, "'%.100s' cannot be a remote", buffer_text(&shown));
	return error_hint(error, "give a remote's name, an https, http, ssh, git or file URL, HOST:PATH, or a path");
}

static void cut_end(char *text, const char *end)
{
	while (text_ends_with(text, end))
		text[strlen(text) - strlen(end)] = '\0';
}

char *git_clone_name(const char *url)
{
	_cleanup_free_ char *copy = xstrdup(url);

	cut_end(copy, "/");
	cut_end(copy, ".git");
	cut_end(copy, "/");
	const char *name = copy + strlen(copy);
	while (name > copy && !strchr("/:", name[-1]))
		name--;
	return name[strspn(name, ".")] ? xstrdup(name) : NULL;
}
