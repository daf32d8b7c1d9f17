#include "src/mission/broker/server/censor.h"

#include <string.h>

void censor_clear(Censor *censor)
{
	strlist_clear(&censor->keys);
	buffer_clear(&censor->held);
}

/* Where @key starts, whole or as far as the text goes; or else @end. */
static const char *find(const char *text, const char *end, const char *key, bool last)
{
	size_t length = strlen(key);
	const char *whole = memmem(text, (size_t)(end - text), key, length);

	if (whole || last)
		return whole ?: end;
	for (size_t part = MIN(length - 1, (size_t)(end - text)); part > 0; part--)
		if (memcmp(end - part, key, part) == 0)
			return end - part;
	return end;
}

void censor_pass(Censor *censor, const char *data, size_t size, bool last, Buffer *out)
{
	buffer_append(&censor->held, data, size);
	const char *start = buffer_text(&censor->held);
	const char *text = start;
	const char *end = start + censor->held.size;

	for (;;) {
		const char *first = end;
		size_t length = 0;

		ARRAY_FOREACH(key, &censor->keys) {
			const char *found = find(text, end, *key, last);

			if (found < first || (found == first && strlen(*key) > length)) {
				first = found;
				length = strlen(*key);
			}
		}
		buffer_append(out, text, (size_t)(first - text));
		text = first;
		if (first == end || length > (size_t)(end - first))
			break;
		buffer_append_text(out, CENSORED);
		text += length;
	}
	buffer_consume(&censor->held, (size_t)(text - start));
}
