#include "src/supervisor/usage/budget.h"

#include "src/base/text.h"

#define EXCERPT_MAX 120

bool budget_append(Json *array, Json *item, size_t *bytes_left)
{
	size_t size = json_written_size(item);

	if (size >= *bytes_left) {
		json_free(item);
		return false;
	}
	*bytes_left -= size + strlen(",");
	json_append(array, item);
	return true;
}

void budget_note_omitted(Json *object, const char *key, size_t total)
{
	json_set_integer(object, "omitted", (int64_t)(total - json_count(json_get(object, key))));
}

Json *budget_excerpt(const char *text)
{
	_cleanup_(buffer_clear) Buffer shown = { 0 };
	_cleanup_free_ char *start = xstrndup(text, 2 * (size_t)EXCERPT_MAX);

	text_append_escaped(&shown, start);
	if (shown.size > EXCERPT_MAX) {
		buffer_truncate(&shown, utf8_cut_before(shown.data, EXCERPT_MAX));
		buffer_append_text(&shown, "...");
	}
	return json_new_string(buffer_text(&shown));
}
