#include "src/mission/broker/server/forge_rules.h"

#include <ctype.h>

#include "src/base/text.h"
#include "src/mission/broker/forge_name.h"

#define ID_LENGTH_MIN 7
#define BRANCH_MEMBERS "head base source_branch target_branch"

/* They filter, sort or page. Others can change who is asking, as `sudo` does, or the method. */
#define QUERY_NAMES                                                                                                   \
	"assignee assignee_username author_username base branch check_name created_after creator direction event "    \
	"filter head head_sha labels limit milestone order_by page per_page q ref scope search sha since sort state " \
	"source_branch status target_branch type updated_after"

const char *rules_find_repository(const Json *repositories, const char *path, const char **rest)
{
	const char *found = NULL;

	JSON_FOREACH(name, repositories) {
		if (strncasecmp(path, name->string, name->length) != 0 || (found && strlen(found) >= name->length))
			continue;
		const char *end = text_after(path + name->length, ".git") ?: path + name->length;
		if (*end && *end != '/')
			continue;
		found = name->string;
		*rest = end;
	}
	return found;
}

static bool matches(const char *pattern, const char *path)
{
	for (; *pattern; pattern++) {
		size_t length = *pattern == '#'	  ? strspn(path, "0123456789")
				: *pattern == '@' ? strspn(path, "0123456789abcdef")
						  : *path == *pattern;

		if (length < (*pattern == '@' ? ID_LENGTH_MIN : 1))
			return false;
		path += length;
	}
	return !*path;
}

const ForgeRoute *rules_find_route(const ForgeKind *kind, const char *method, const char *rest)
{
	for (const ForgeRoute *route = kind->routes; route->method; route++)
		if (text_equal(route->method, method) && matches(route->pattern, rest))
			return route;
	return NULL;
}

static bool has_word(const char *words, const char *word)
{
	while (*words) {
		size_t length = strcspn(words, " ");

		if (length == strlen(word) && memcmp(words, word, length) == 0)
			return true;
		words += length + strspn(words + length, " ");
	}
	return false;
}

int rules_check_query(const ForgeRoute *route, const char *query, Error *error)
{
	_cleanup_free_ char *copy = xstrdup(query);

	/* Some forges take a query's parameters for members of the body. */
	if (*query && route->members)
		return error_set(error, ERROR_FORBIDDEN, "this call takes no query; put its parameters in its JSON");
	for (char *rest = *query ? copy : NULL; rest;) {
		char *value = strsep(&rest, "&");
		const char *name = strsep(&value, "=");

		if (!has_word(QUERY_NAMES, name))
			return error_set(error, ERROR_FORBIDDEN,
					 "the parameter '%.100s' is not passed on; these are: %s", name, QUERY_NAMES);
		if (value && value[strspn(value, NAME_CHARACTERS "%+,:/@*~")])
			return error_set(error, ERROR_USAGE, "percent-encode the value of '%s'", name);
	}
	return 0;
}

/* GitLab carries out a line such as "/merge", once it has taken out each CR, and so do bots elsewhere. */
static bool has_command(const char *text)
{
	for (const char *line = text; *line; line = strchrnul(line, '\n')) {
		line += strspn(line, " \t\r\n");
		if (*line == '/' && isalpha((unsigned char)line[1 + strspn(line + 1, "\r")]) &&
		    line[1 + strcspn(line + 1, "/ \t\n")] != '/')
			return true;
	}
	return false;
}

static int check_member(const ForgeRoute *route, const Json *member, Error *error)
{
	if (!has_word(route->members, member->key))
		return error_set(error, ERROR_FORBIDDEN, "the member '%.100s' is not passed on; these are: %s",
				 member->key, route->members);
	if (member->type == JSON_BOOLEAN)
		return 0;
	if (member->type != JSON_STRING || strlen(member->string) != member->length)
		return error_set(error, ERROR_USAGE, "'%s' must be text, true or false", member->key);
	if (has_command(member->string))
		return error_set(error, ERROR_FORBIDDEN,
				 "a line of '%s' starts with /WORD, which a forge may carry out; put it in backticks",
				 member->key);
	return 0;
}

/* @name is HOST/OWNER/NAME. */
static bool has_fork(const Json *repositories, const char *name, const char *owner, size_t length)
{
	_cleanup_free_ char *fork =
		xasprintf("%.*s/%.*s%s", (int)strcspn(name, "/"), name, (int)length, owner, strrchr(name, '/'));

	JSON_FOREACH(granted, repositories)
		if (strcasecmp(granted->string, fork) == 0)
			return true;
	return false;
}

/* No branch has a ':'. With "OWNER:BRANCH", a pull request would show a fork, which may be a private one. */
static int check_branch(const ForgeScope *scope, const Json *member, Error *error)
{
	bool names_branch = member->type == JSON_STRING && has_word(BRANCH_MEMBERS, member->key);
	const char *colon = names_branch ? strrchr(member->string, ':') : NULL;

	if (!colon || has_fork(scope->repositories, scope->name, member->string, (size_t)(colon - member->string)))
		return 0;
	return error_set(error, ERROR_FORBIDDEN,
			 "'%s' is in a repository that the session was not granted; give the branch's name alone",
			 member->key);
}

int rules_check_body(const ForgeRoute *route, const ForgeScope *scope, const Buffer *body, Buffer *checked,
		     Error *error)
{
	if (!route->members)
		return body->size == 0 ? 0 : error_set(error, ERROR_USAGE, "this call takes no body");
	_cleanup_json_ Json *json = json_parse(buffer_text(body), body->size, error);
	if (!json || json->type != JSON_OBJECT)
		return error_set(error, ERROR_USAGE, "the body must be an object in JSON, of: %s", route->members);
	JSON_FOREACH(member, json)
		if (check_member(route, member, error) < 0 || check_branch(scope, member, error) < 0)
			return -1;
	json_write(checked, json);
	return 0;
}
