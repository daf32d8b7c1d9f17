#include "src/http/server/samples.h"

#include <inttypes.h>

#include "src/base/text.h"

void samples_clear(Samples *samples)
{
	json_free(TAKE_POINTER(samples->families));
}

void samples_add(Samples *samples, const Family *family, const char *labels, int64_t amount)
{
	if (!samples->families)
		samples->families = json_new(JSON_OBJECT);
	Json *entry = json_get(samples->families, family->name);

	if (!entry) {
		entry = json_set(samples->families, family->name, json_new(JSON_OBJECT));
		json_set_string(entry, "help", family->help);
		json_set_integer(entry, "decimals", family->decimals);
		json_set(entry, "samples", json_new(JSON_OBJECT));
	}
	Json *values = json_get(entry, "samples");
	int64_t sum;
	if (__builtin_add_overflow(json_get_integer(values, labels), amount, &sum))
		sum = INT64_MAX;
	json_set_integer(values, labels, sum);
}

static void write_value(Buffer *out, int64_t value, int decimals)
{
	int64_t unit = 1;

	for (int i = 0; i < decimals; i++)
		unit *= 10;
	if (decimals == 0)
		buffer_printf(out, " %" PRId64 "\n", value);
	else
		buffer_printf(out, " %.*f\n", decimals, (double)value / (double)unit);
}

void samples_write(const Samples *samples, Buffer *out)
{
	JSON_FOREACH(family, samples->families) {
		buffer_printf(out, "# HELP %s %s\n# TYPE %s %s\n", family->key, json_get_string(family, "help"),
			      family->key, text_ends_with(family->key, "_total") ? "counter" : "gauge");
		JSON_FOREACH(sample, json_get(family, "samples")) {
			buffer_append_text(out, family->key);
			if (*sample->key)
				buffer_printf(out, "{%s}", sample->key);
			write_value(out, sample->integer, (int)json_get_integer(family, "decimals"));
		}
	}
}

void labels_add(Buffer *labels, const char *name, const char *value)
{
	_cleanup_(buffer_clear) Buffer clean = { 0 };

	/* One byte that is not UTF-8 would fail the whole scrape. */
	text_append_escaped(&clean, value ?: "");
	buffer_printf(labels, "%s%s=\"", labels->size > 0 ? "," : "", name);
	for (const char *character = buffer_text(&clean); *character; character++) {
		if (*character == '"' || *character == '\\')
			buffer_append_char(labels, '\\');
		buffer_append_char(labels, *character);
	}
	buffer_append_char(labels, '"');
}
