/* One event, in memory. The readers of streams need no more than this. */
#include "src/base/text.h"
#include "src/mission/events.h"

Json *event_new(const char *type, const char *text)
{
	Json *event = json_new(JSON_OBJECT);

	json_set_string(event, "type", type);
	if (text)
		json_set_string(event, "text", text);
	return event;
}

char *text_cut(const char *text, size_t limit)
{
	size_t length = strlen(text);

	if (length <= limit)
		return xstrdup(text);
	limit = utf8_cut_before(text, limit);
	return xasprintf("%.*s\n[%zu more bytes]", (int)limit, text, length - limit);
}

char *text_abridge(const char *text, size_t limit)
{
	size_t length = strlen(text);

	if (length <= limit)
		return xstrdup(text);
	size_t start = utf8_cut_before(text, limit / 2);
	const char *end = text + utf8_cut_after(text, length - limit / 2);
	return xasprintf("%.*s\n[some is left out] %s", (int)start, text, end);
}
