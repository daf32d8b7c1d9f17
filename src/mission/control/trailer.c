#include "src/mission/control/trailer.h"

#include <strings.h>

#include "src/base/memory.h"
#include "src/base/text.h"

#define SPACES " \t\r\n"
/* What Markdown puts around it. */
#define WRAPPING SPACES "`~*"

typedef enum Key {
	KEY_MODE,
	KEY_WAIT,
	KEY_NEXT,
	KEY_COUNT,
} Key;

static const char *const key_names[KEY_COUNT] = { [KEY_MODE] = "mode", [KEY_WAIT] = "wait", [KEY_NEXT] = "next" };

void trailer_clear(Trailer *trailer)
{
	free(trailer->slug);
	free(trailer->cause);
	free(trailer->next_action);
	*trailer = (Trailer){ 0 };
}

/* The rest of @text after @word and then @mark, with any spaces before each; or NULL. */
static const char *after_word(const char *text, const char *word, char mark)
{
	text += strspn(text, SPACES);
	if (strncasecmp(text, word, strlen(word)) != 0)
		return NULL;
	text += strlen(word);
	text += strspn(text, SPACES);
	return *text == mark ? text + 1 : NULL;
}

/* What follows the last "[CTRL:"; or NULL. */
static const char *find_opening(const char *text)
{
	const char *last = NULL;

	while ((text = strchr(text, '[')))
		last = after_word(++text, "CTRL", ':') ?: last;
	return last;
}

static const char *find_closing(const char *body)
{
	for (size_t depth = 1; *body; body++) {
		depth += *body == '[';
		if (*body == ']' && --depth == 0)
			return body;
	}
	return NULL;
}

/* As trailer_parse(), but it gives only what is within the brackets, on one line. */
static int find_body(const char *text, char **body, Error *error)
{
	const char *start = find_opening(text);

	if (!start)
		return 0;
	const char *closing = find_closing(start);
	size_t length = strlen(start);
	while (length > 0 && strchr(WRAPPING, start[length - 1]))
		length--;
	if (closing ? closing + 1 != start + length : memchr(start, '\n', length) != NULL)
		return 0;
	if (length == 0 || start[length - 1] != ']')
		return error_set(error, ERROR_USAGE, "it has no closing ']'");
	*body = xstrndup(start, length - 1);
	for (char *at = *body; *at; at++)
		if ((unsigned char)*at < ' ' || *at == 0x7f)
			*at = ' ';
	return 1;
}

/* In place. */
static char *trim(char *text)
{
	size_t length = strlen(text);

	while (length > 0 && text[length - 1] == ' ')
		text[--length] = '\0';
	return text + strspn(text, " ");
}

/* Ends @text at the next bar that a key follows, and gives that key's value; or NULL. Other bars are only text. */
static char *cut_at_field(char *text, Key *key)
{
	for (char *bar = text; (bar = strchr(bar, '|')); bar++) {
		for (*key = 0; *key < KEY_COUNT; (*key)++) {
			const char *value = after_word(bar + 1, key_names[*key], '=');

			if (value) {
				*bar = '\0';
				return bar + (value - bar);
			}
		}
	}
	return NULL;
}

static int take_text(char **slot, const char *what, char *text, Error *error)
{
	*slot = xstrdup(trim(text));
	if (strlen(*slot) > TRAILER_TEXT_MAX)
		return error_set(error, ERROR_USAGE, "its %s has more than %d bytes", what, TRAILER_TEXT_MAX);
	return 0;
}

static int take_mode(Trailer *trailer, char *value, Error *error)
{
	static const char *const modes[] = { "active", "blocked", "paused" };

	if (!value)
		return error_set(error, ERROR_USAGE, "it has no mode=");
	const char *word = trim(strsep(&value, ":"));
	for (size_t i = 0; i < ARRAY_SIZE(modes); i++)
		if (strcasecmp(word, modes[i]) == 0)
			trailer->mode = modes[i];
	if (!trailer->mode)
		return error_set(error, ERROR_USAGE, "its mode is '%.100s', and not active, blocked or paused", word);
	if (value && text_equal(trailer->mode, "active"))
		return error_set(error, ERROR_USAGE, "the mode active takes no cause");
	return value ? take_text(&trailer->cause, "cause", value, error) : 0;
}

static int take_wait(Trailer *trailer, const char *value, Error *error)
{
	bool is_bare = !value[strspn(value, "0123456789. ")];
	_cleanup_free_ char *duration = xasprintf("%s%s", value, is_bare ? "m" : "");

	if (parse_duration(duration, &trailer->wait_ms) && trailer->wait_ms <= TRAILER_WAIT_MAX_MS)
		return 0;
	return error_set(error, ERROR_USAGE, "its wait is '%.100s', and not minutes or a time such as 2h, up to %s",
			 value, format_duration(TRAILER_WAIT_MAX_MS).text);
}

int trailer_parse(const char *text, Trailer *trailer, Error *error)
{
	_cleanup_(trailer_clear) Trailer parsed = { 0 };
	_cleanup_free_ char *body = NULL;
	char *values[KEY_COUNT] = { 0 };
	int found = find_body(text, &body, error);
	Key key;

	if (found <= 0)
		return found;
	for (char *value = body; (value = cut_at_field(value, &key)); values[key] = value)
		if (values[key])
			return error_set(error, ERROR_USAGE, "it has %s= twice", key_names[key]);
	if (take_text(&parsed.slug, "slug", body, error) < 0 || take_mode(&parsed, values[KEY_MODE], error) < 0 ||
	    (values[KEY_WAIT] && take_wait(&parsed, trim(values[KEY_WAIT]), error) < 0) ||
	    (values[KEY_NEXT] && take_text(&parsed.next_action, "next action", values[KEY_NEXT], error) < 0))
		return -1;
	if (!*parsed.slug || strpbrk(parsed.slug, " |="))
		return error_set(error, ERROR_USAGE, "it must begin with the project's slug alone");
	*trailer = TAKE_STRUCT(parsed);
	return 1;
}
