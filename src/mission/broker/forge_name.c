#include "src/mission/broker/forge_name.h"

#include <ctype.h>

#include "netns/proxy_http.h"
#include "src/base/text.h"

#define NAME_LENGTH_MAX 200
#define USUAL_HOST "github.com"

bool is_plain_path(const char *path)
{
	for (;;) {
		size_t length = strspn(path, NAME_CHARACTERS);

		if (length == strspn(path, ".") || memmem(path, length, "..", 2))
			return false;
		if (path[length] != '/')
			return !path[length];
		path += length + 1;
	}
}

static char *spell(const char *text)
{
	_cleanup_free_ char *host = xstrdup(text);
	char *path = host;
	Authority authority;

	if (text_ends_with(host, ".git"))
		host[strlen(host) - strlen(".git")] = '\0';
	strsep(&path, "/");
	if (!path || !is_plain_path(path) || text_ends_with(path, ".git") || host[strspn(host, NAME_CHARACTERS ":")])
		return NULL;
	/* No owner at GitHub has a dot, so a host with a name left out is not taken for one. */
	if (!strchr(path, '/'))
		return *host && !strpbrk(host, ".:") ? xasprintf(USUAL_HOST "/%s/%s", host, path) : NULL;
	for (char *letter = host; *letter; letter++)
		*letter = (char)tolower((unsigned char)*letter);
	return authority_parse(host, HTTPS_PORT, &authority) ? xasprintf("%s/%s", host, path) : NULL;
}

char *repository_spell(const char *text, Error *error)
{
	_cleanup_free_ char *name = spell(text);

	if (name && strlen(name) <= NAME_LENGTH_MAX)
		return TAKE_POINTER(name);
	/* A URL may have a login in it. */
	if (strchr(text, '@'))
		error_format(error, ERROR_USAGE, "a repository is named without a scheme or a user");
	else
		error_format(error, ERROR_USAGE, "'%.200s' does not name a repository", text);
	error_format_hint(error, "write HOST/OWNER/NAME, such as gitlab.com/acme/shop, or OWNER/NAME for " USUAL_HOST);
	return NULL;
}

int repositories_spell(const StringList *texts, StringList *names, Error *error)
{
	ARRAY_FOREACH(text, texts) {
		_cleanup_free_ char *name = repository_spell(*text, error);

		if (!name)
			return -1;
		strlist_add_once(names, name);
		if (names->count > REPOSITORIES_MAX)
			return error_set(error, ERROR_LIMIT, "at most %d repositories can be named", REPOSITORIES_MAX);
	}
	return 0;
}
