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

char *text_cut(const char *text, size_t limit)
{
	size_t length = strlen(text);

	if (length <= limit)
		return xstrdup(text);
	while (limit > 0 && ((unsigned char)text[limit] & 0xc0) == 0x80)
		limit--;
	return xasprintf("%.*s\n[%zu more bytes]", (int)limit, text, length - limit);
}
