#include "src/base/text.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/random.h>
#include <unistd.h>

#include "src/base/clock.h"

const char *text_after(const char *text, const char *prefix)
{
	size_t length = strlen(prefix);

	return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

bool text_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text);
	size_t suffix_length = strlen(suffix);

	return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

size_t utf8_decode(const char *data, size_t size, uint32_t *code_point)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *bytes = (const unsigned char *)data;

	if (size == 0)
		return 0;
	*code_point = bytes[0];
	if (bytes[0] < 0x80)
		return 1;
	size_t length = bytes[0] >= 0xf0 ? 4 : 2 + (bytes[0] >= 0xe0);
	if (bytes[0] < 0xc0 || bytes[0] > 0xf4 || length > size)
		return 0;
	uint32_t value = bytes[0] & (0x7fU >> length);
	for (size_t i = 1; i < length; i++) {
		if (!utf8_is_continuation(data[i]))
			return 0;
		value = value << 6 | (bytes[i] & 0x3f);
	}
	if (value < smallest[length] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
		return 0;
	*code_point = value;
	return length;
}

size_t utf8_cut_before(const char *text, size_t offset)
{
	while (offset > 0 && utf8_is_continuation(text[offset]))
		offset--;
	return offset;
}

size_t utf8_cut_after(const char *text, size_t offset)
{
	while (utf8_is_continuation(text[offset]))
		offset++;
	return offset;
}

/* C0 and C1 controls, and the marks that reorder text on the screen. */
static bool misleads_terminal(uint32_t c)
{
	return c < 0x20 || (c >= 0x7f && c < 0xa0) || (c >= 0x202a && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

static void append_escaped(Buffer *out, const char *text, const char *also)
{
	for (size_t left = strlen(text); left > 0;) {
		uint32_t code_point;
		size_t length = utf8_decode(text, left, &code_point);

		if (length == 0 || misleads_terminal(code_point)) {
			length = 1;
			if (*text == '\n' || *text == '\t')
				buffer_append_text(out, *text == '\n' ? "\\n" : "\\t");
			else
				buffer_printf(out, "\\%03o", (unsigned char)*text);
		} else {
			if (strchr(also, *text))
				buffer_append_char(out, '\\');
			buffer_append(out, text, length);
		}
		text += length;
		left -= length;
	}
}

void text_append_escaped(Buffer *out, const char *text)
{
	append_escaped(out, text, "");
}

void text_append_quoted(Buffer *out, const char *text)
{
	_cleanup_(buffer_clear) Buffer escaped = { 0 };

	append_escaped(&escaped, text, "\"\\");
	buffer_printf(out, escaped.size == strlen(text) ? "%s" : "\"%s\"", buffer_text(&escaped));
}

void text_append_shell_word(Buffer *out, const char *word)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@%";

	if (*word && word[strspn(word, plain)] == '\0') {
		buffer_append_text(out, word);
		return;
	}
	buffer_append_char(out, '\'');
	for (; *word; word++) {
		if (*word == '\'')
			buffer_append_text(out, "'\\''");
		else
			buffer_append_char(out, *word);
	}
	buffer_append_char(out, '\'');
}

typedef struct Unit {
	const char *names[4];
	int64_t factor;
} Unit;

static const Unit time_units[] = {
	{ { "ms" }, 1 },
	{ { "s", "", "sec" }, SECOND_MS },
	{ { "m", "min" }, MINUTE_MS },
	{ { "h", "hour", "hours" }, HOUR_MS },
	{ { "d", "day", "days" }, DAY_MS },
};

static const Unit size_units[] = {
	{ { "B", "" }, 1 },
	{ { "KiB", "K", "KB" }, KIB },
	{ { "MiB", "M", "MB" }, MIB },
	{ { "GiB", "G", "GB" }, GIB },
	{ { "TiB", "T", "TB" }, 1024 * GIB },
};

static bool parse_amount(const char *text, const Unit *units, size_t unit_count, int64_t *amount)
{
	char digits[24];
	char *end;

	text += strspn(text, " \t");
	size_t length = strspn(text, "0123456789.");
	if (length == 0 || length >= sizeof(digits))
		return false;
	*(char *)mempcpy(digits, text, length) = '\0';
	double number = strtod(digits, &end);
	text += length + strspn(text + length, " \t");
	length = strcspn(text, " \t");
	if (*end || text[length + strspn(text + length, " \t")])
		return false;
	for (size_t i = 0; i < unit_count; i++) {
		for (const char *const *name = units[i].names; *name; name++) {
			double value = number * (double)units[i].factor;
			if (strlen(*name) != length || strncasecmp(*name, text, length) != 0 || value > 1e15)
				continue;
			/* A small amount must not round to 0, which often means "no limit". */
			*amount = value > 0 && value < 1
					  ? 1
					  : (int64_t)(value +
						      0.5); // NOLINT(bugprone-incorrect-roundings): never negative
			return true;
		}
	}
	return false;
}

bool parse_duration(const char *text, int64_t *milliseconds)
{
	return parse_amount(text, time_units, ARRAY_SIZE(time_units), milliseconds);
}

bool parse_size(const char *text, int64_t *bytes)
{
	return parse_amount(text, size_units, ARRAY_SIZE(size_units), bytes);
}

bool parse_thousandths(const char *text, int64_t *thousandths)
{
	static const Unit whole = { { "" }, 1000 };

	return parse_amount(text, &whole, 1, thousandths);
}

bool parse_boolean(const char *text, bool *value)
{
	static const char *const words[] = { "no", "yes", "false", "true", "off", "on", "0", "1" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (strcasecmp(words[i], text) == 0) {
			*value = i % 2;
			return true;
		}
	}
	return false;
}

bool parse_integer(const char *text, int64_t *value)
{
	char *end;

	if (!isdigit((unsigned char)text[text[0] == '-']))
		return false;
	errno = 0;
	*value = strtoll(text, &end, 10);
	return errno == 0 && !*end;
}

static const Unit *largest_unit(const Unit *units, size_t unit_count, int64_t amount)
{
	while (unit_count > 1 && amount < units[unit_count - 1].factor)
		unit_count--;
	return &units[unit_count - 1];
}

ShortText format_size(uint64_t bytes)
{
	const Unit *unit = largest_unit(size_units, ARRAY_SIZE(size_units), (int64_t)MIN(bytes, (uint64_t)INT64_MAX));
	double value = (double)bytes / (double)unit->factor;
	ShortText result;

	snprintf(result.text, sizeof(result.text), "%.*f %s", unit->factor > 1 && value < 10, value, unit->names[0]);
	return result;
}

ShortText format_duration(int64_t milliseconds)
{
	const Unit *unit = largest_unit(time_units, ARRAY_SIZE(time_units), milliseconds);
	ShortText result;

	snprintf(result.text, sizeof(result.text), "%" PRId64 "%s", milliseconds / unit->factor, unit->names[0]);
	return result;
}

uint64_t hash_bytes(uint64_t hash, const void *data, size_t size)
{
	for (size_t i = 0; i < size; i++)
		hash = (hash ^ ((const unsigned char *)data)[i]) * UINT64_C(0x100000001b3);
	return hash;
}

uint64_t hash_text(uint64_t hash, const char *text)
{
	return hash_bytes(hash, text, strlen(text) + 1);
}

ShortText random_hex(size_t digits)
{
	unsigned char bytes[sizeof(ShortText)];
	ShortText result = { 0 };

	/* Requests this small are never short, and the call is older than the oldest kernel we run on. */
	if (TEMP_FAILURE_RETRY(getrandom(bytes, sizeof(bytes), 0)) < 0)
		abort();
	for (size_t i = 0; i < MIN(digits, sizeof(result.text) - 1); i++)
		result.text[i] = "0123456789abcdef"[bytes[i] % 16];
	return result;
}
