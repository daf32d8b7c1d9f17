#include "src/http/events/names.h"

#include <ctype.h>
#include <fnmatch.h>

#include "src/base/text.h"

#define PATTERNS_MAX 32
#define PATTERN_SIZE_MAX 64

static int add_pattern(char *pattern, StringList *patterns, Error *error)
{
	for (char *at = pattern; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	size_t size = strspn(pattern, "abcdefghijklmnopqrstuvwxyz0123456789_.*?");
	if (pattern[size] || size > PATTERN_SIZE_MAX) {
		error_set(error, ERROR_USAGE, "'%.70s' is not the name of an event", pattern);
		return error_hint(error, "give names such as publish or 'mission.*'");
	}
	strlist_add_once(patterns, pattern);
	if (patterns->count <= PATTERNS_MAX)
		return 0;
	error_set(error, ERROR_USAGE, "a filter has at most %d names of events", PATTERNS_MAX);
	return error_hint(error, "let * stand for several, as in 'mission.*'");
}

int event_names_parse(const Json *given, StringList *patterns, Error *error)
{
	JSON_FOREACH(item, given) {
		_cleanup_free_ char *text = xstrdup(item->string);
		char *rest = NULL;
		char *pattern = strtok_r(text, ", ", &rest);

		if (!pattern) {
			error_set(error, ERROR_USAGE, "the name of an event cannot be empty");
			return error_hint(error, "leave the filter out to get all events");
		}
		for (; pattern; pattern = strtok_r(NULL, ", ", &rest))
			if (add_pattern(pattern, patterns, error) < 0)
				return -1;
	}
	return 0;
}

bool event_names_match(const StringList *patterns, const char *name)
{
	ARRAY_FOREACH(pattern, patterns)
		if (name && fnmatch(*pattern, name, 0) == 0)
			return true;
	return patterns->count == 0;
}
