#include "overlay/git/glob.h"

#include <ctype.h>
#include <string.h>

static const struct {
	const char *name;
	int (*test)(int);
} named_classes[] = {
	{ "alnum", isalnum }, { "alpha", isalpha }, { "blank", isblank }, { "cntrl", iscntrl },
	{ "digit", isdigit }, { "graph", isgraph }, { "lower", islower }, { "print", isprint },
	{ "punct", ispunct }, { "space", isspace }, { "upper", isupper }, { "xdigit", isxdigit },
};

/* 1 or 0, or -1 if there is no class of that name. */
static int in_named_class(const char *name, size_t length, unsigned char character)
{
	for (size_t i = 0; i < ARRAY_SIZE(named_classes); i++)
		if (strlen(named_classes[i].name) == length && memcmp(named_classes[i].name, name, length) == 0)
			return character < 0x80 && named_classes[i].test(character);
	return -1;
}

/* Takes one character, which may be escaped. 0 at the pattern's end. */
static unsigned char take_literal(const char **at)
{
	if (**at == '\\')
		(*at)++;
	return **at ? (unsigned char)*(*at)++ : 0;
}

/* *@at is just past the '['. A malformed class matches nothing. */
static bool take_class(const char **at, unsigned char character)
{
	bool negated = **at == '!' || **at == '^';
	unsigned char low = 0;
	bool found = false;

	*at += negated;
	do {
		const char *end = (*at)[0] == '[' && (*at)[1] == ':' ? strchr(*at + 2, ']') : NULL;

		if (end && end > *at + 2 && end[-1] == ':') {
			int member = in_named_class(*at + 2, (size_t)(end - *at) - 3, character);
			if (member < 0)
				return false;
			found = found || member;
			*at = end + 1;
			low = 0;
		} else if (**at == '-' && low && (*at)[1] && (*at)[1] != ']') {
			(*at)++;
			unsigned char high = take_literal(at);
			found = found || (character >= low && character <= high);
			low = 0;
		} else {
			low = take_literal(at);
			if (!low)
				return false;
			found = found || character == low;
		}
	} while (**at != ']');
	(*at)++;
	return found != negated;
}

/* Takes one element that is no star, and tells whether it stands for @character. */
static bool take_element(const char **at, unsigned char character)
{
	if (**at == '?' || **at == '[') {
		bool any = *(*at)++ == '?';
		return character != '/' && (any || take_class(at, character));
	}
	return take_literal(at) == character;
}

/* Where to try again, with a star taking more of the text. */
typedef struct Retry {
	const char *pattern;
	const char *text;
} Retry;

/* Only the last `*` and the last `**` are ever tried again, so the time is polynomial whatever the pattern. */
bool glob_match(const char *pattern, const char *text, int64_t *allowance)
{
	const char *at = pattern;
	Retry star = { 0 };
	Retry parts = { 0 };

	while (*allowance > 0) {
		const char *before = at;

		if (*at == '*') {
			at += strspn(at, "*");
			*allowance -= at - before;
			bool whole_part = at - before > 1 && (before == pattern || before[-1] == '/');
			if (whole_part && !*at)
				return true;
			if (whole_part && *at == '/') {
				parts = (Retry){ ++at, text };
				star = (Retry){ 0 };
			} else {
				star = (Retry){ at, text };
			}
			continue;
		}
		if (!*at && !*text)
			return true;
		bool matched = *at && *text && take_element(&at, (unsigned char)*text);
		*allowance -= 1 + (at - before) * (1 + (at - before) / 64);
		if (matched) {
			text++;
		} else if (star.text && *star.text && *star.text != '/') {
			at = star.pattern;
			text = ++star.text;
		} else if (parts.text && (parts.text = strchr(parts.text, '/'))) {
			at = parts.pattern;
			text = ++parts.text;
			star = (Retry){ 0 };
		} else {
			return false;
		}
	}
	return false;
}
