#include "runtime/redaction.h"

#include "src/base/base64.h"
#include "src/base/memory.h"
#include "src/base/text.h"

/* The longest line break within base64: "\r\n", escaped. */
#define BREAK_SIZE_MAX 4
/* A line that merely ends in fewer of a value's digits than this does not wait for the next. */
#define DIGITS_WORTH_WAITING 4

struct Pattern {
	Pattern *next;
	char *name;
	char *text;
	size_t size;
	bool wraps; /* it is base64, which may be broken into lines */
};

/* What writers of JSON escape though they need not. */
typedef struct JsonStyle {
	bool all_but_ascii;
	bool slashes;
	bool markup;
} JsonStyle;

static const JsonStyle json_styles[] = {
	{ 0 }, /* JavaScript, Rust, jq */
	{ .all_but_ascii = true }, /* Python */
	{ .all_but_ascii = true, .slashes = true }, /* PHP */
	{ .markup = true }, /* Go */
};

void redactions_clear(Redactions *redactions)
{
	for (size_t i = 0; redactions->by_first_byte && i <= UINT8_MAX; i++) {
		for (Pattern *pattern = redactions->by_first_byte[i], *next; pattern; pattern = next) {
			next = pattern->next;
			explicit_bzero(pattern->text, pattern->size);
			free(pattern->text);
			free(pattern->name);
			free(pattern);
		}
	}
	free(TAKE_POINTER(redactions->by_first_byte));
}

static void add_pattern(Redactions *redactions, const char *name, const char *text, bool wraps)
{
	Pattern **first = &redactions->by_first_byte[(uint8_t)*text];

	for (const Pattern *pattern = *first; pattern; pattern = pattern->next)
		if (text_equal(pattern->text, text))
			return;
	Pattern *pattern = xmalloc(sizeof(Pattern));
	*pattern = (Pattern){ *first, xstrdup(name), xstrdup(text), strlen(text), wraps };
	*first = pattern;
}

static char *escape_for_json(const char *text, const JsonStyle *style)
{
	static const char plain[] = "\"\\\b\f\n\r\t";
	static const char letters[] = "\"\\bfnrt";
	const char *end = text + strlen(text);
	Buffer out = { 0 };

	for (size_t length; text < end; text += MAX(length, 1)) {
		const char *known = strchr(plain, *text);
		uint32_t point = 0;

		length = utf8_decode(text, (size_t)(end - text), &point);
		bool by_number = length > 0 && (point < ' ' || (style->all_but_ascii && point > '~') ||
						(style->markup && strchr("<>&", *text)));
		if (known || (style->slashes && *text == '/'))
			buffer_printf(&out, "\\%c", known ? letters[known - plain] : '/');
		else if (by_number && point > UINT16_MAX)
			buffer_printf(&out, "\\u%04x\\u%04x", 0xd800 + ((point - 0x10000) >> 10),
				      0xdc00 + (point & 0x3ff));
		else if (by_number)
			buffer_printf(&out, "\\u%04x", point);
		else
			buffer_append(&out, text, MAX(length, 1));
	}
	return buffer_take(&out);
}

/* The digits that the value alone decides, when @offset bytes of a group of three come before it. */
static void add_base64(Redactions *redactions, const char *name, const char *value, size_t offset)
{
	_cleanup_free_ char *shifted = xasprintf("%*s%s", (int)offset, "", value);
	_cleanup_(buffer_clear) Buffer digits = { 0 };

	base64_encode(&digits, shifted, strlen(shifted));
	buffer_truncate(&digits, strlen(shifted) * 8 / 6);
	buffer_consume(&digits, (offset * 8 + 5) / 6);
	add_pattern(redactions, name, digits.data, true);
	for (char *digit = digits.data; (digit = strpbrk(digit, "+/"));)
		*digit = *digit == '+' ? '-' : '_';
	add_pattern(redactions, name, digits.data, true);
}

void redactions_add(Redactions *redactions, const char *variable)
{
	const char *value = strchr(variable, '=');

	if (!value || strlen(++value) < REDACTED_SIZE_MIN)
		return;
	_cleanup_free_ char *name = xstrndup(variable, strcspn(variable, "="));
	if (!redactions->by_first_byte)
		redactions->by_first_byte = xcalloc(UINT8_MAX + 1, sizeof(Pattern *));
	add_pattern(redactions, name, value, false);
	for (size_t i = 0; i < ARRAY_SIZE(json_styles); i++) {
		_cleanup_free_ char *once = escape_for_json(value, &json_styles[i]);
		/* An agent's stream is JSON, and holds what its tools have printed. */
		_cleanup_free_ char *twice = escape_for_json(once, &json_styles[0]);

		add_pattern(redactions, name, once, false);
		add_pattern(redactions, name, twice, false);
	}
	for (size_t offset = 0; offset < 3; offset++)
		add_base64(redactions, name, value, offset);
}

typedef enum Match {
	MATCH_NONE,
	MATCH_SO_FAR, /* the text ends before the pattern does */
	MATCH_WHOLE,
} Match;

/* How many bytes at @text may stand before the pattern's byte @wanted without being part of the value. */
static size_t break_size(const Pattern *pattern, char wanted, const char *text, const char *end)
{
	if (*text == '\r' && (wanted == '\n' || pattern->wraps))
		return 1;
	if (!pattern->wraps || (*text != '\n' && *text != '\\'))
		return 0;
	if (*text == '\n' || text + 1 == end)
		return 1;
	return text[1] == 'n' || text[1] == 'r' ? 2 : 0;
}

static Match match(const Pattern *pattern, const char *start, const char *end, size_t *size)
{
	const char *text = start;
	size_t matched = 0;

	for (size_t skipped = 0; matched < pattern->size && text < end;) {
		if (*text == pattern->text[matched]) {
			text++;
			matched++;
			skipped = 0;
			continue;
		}
		size_t step = break_size(pattern, pattern->text[matched], text, end);
		skipped += step;
		if (step == 0 || skipped > BREAK_SIZE_MAX)
			return MATCH_NONE;
		text += step;
	}
	*size = (size_t)(text - start);
	if (matched == pattern->size)
		return MATCH_WHOLE;
	return pattern->wraps && matched < DIGITS_WORTH_WAITING && memchr(start, '\n', *size) ? MATCH_NONE
											      : MATCH_SO_FAR;
}

/* Of the patterns that start at @text, the longest. One that may yet be completed goes before all, unless @ends. */
static Match match_any(const Redactions *redactions, const char *text, const char *end, bool ends, const char **name,
		       size_t *longest)
{
	*longest = 0;
	for (const Pattern *pattern = redactions->by_first_byte[(uint8_t)*text]; pattern; pattern = pattern->next) {
		size_t size;
		Match found = match(pattern, text, end, &size);

		if (found == MATCH_SO_FAR && !ends)
			return found;
		if (found == MATCH_WHOLE && size > *longest) {
			*longest = size;
			*name = pattern->name;
		}
	}
	return *longest > 0 ? MATCH_WHOLE : MATCH_NONE;
}

const char *redact(const Redactions *redactions, Buffer *held, const char *data, size_t size, bool ends, Buffer *out)
{
	_cleanup_(buffer_clear) Buffer joined = TAKE_STRUCT(*held);
	const char *last = NULL;

	buffer_append(&joined, data, size);
	const char *passed = buffer_text(&joined);
	const char *end = passed + joined.size;
	const char *text = redactions->by_first_byte ? passed : end;
	while (text < end) {
		const char *name = NULL;
		size_t length;
		Match found = redactions->by_first_byte[(uint8_t)*text]
				      ? match_any(redactions, text, end, ends, &name, &length)
				      : MATCH_NONE;

		if (found == MATCH_SO_FAR)
			break;
		if (found == MATCH_NONE) {
			text++;
			continue;
		}
		if (out) {
			buffer_append(out, passed, (size_t)(text - passed));
			buffer_printf(out, "[secret %s]", name);
		}
		last = name;
		passed = text += length;
	}
	if (out)
		buffer_append(out, passed, (size_t)(text - passed));
	if (text < end)
		buffer_append(held, text, (size_t)(end - text));
	return last;
}
