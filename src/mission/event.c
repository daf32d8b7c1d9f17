/* One event, in memory. The readers of streams need no more than this. */
#include "src/mission/events.h"

Json *event_new(const char *type, const char *text)
{
	Json *event = json_new(JSON_OBJECT);

	json_set_string(event, "type", type);
	if (text)
		json_set_string(event, "text", text);
	return event;
}

static bool is_within_character(char byte)
{
	return ((unsigned char)byte & 0xc0) == 0x80;
}

char *text_cut(const char *text, size_t limit)
{
	size_t length = strlen(text);

	if (length <= limit)
		return xstrdup(text);
	while (limit > 0 && is_within_character(text[limit]))
		limit--;
	return xasprintf("%.*s\n[%zu more bytes]", (int)limit, text, length - limit);
}

char *text_abridge(const char *text, size_t limit)
{
	size_t length = strlen(text);
	size_t start = limit / 2;

	if (length <= limit)
		return xstrdup(text);
	const char *end = text + length - limit / 2;
	while (start > 0 && is_within_character(text[start]))
		start--;
	while (is_within_character(*end))
		end++;
	return xasprintf("%.*s\n[some is left out] %s", (int)start, text, end);
}
