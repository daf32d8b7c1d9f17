/* A line of a server's, for the operation that the first byte picks. What passes must be safe to read as declared. */
#include "src/base/stream.h"
#include "src/http/reach/answer.h"
#include "src/http/reach/protocol.h"
#include "tests/fuzz/fuzz.h"

static void check_item(const Field *field, const Json *item);

/* As the command line does. */
static void check_object(const Field *fields, const Json *object)
{
	for (const Field *field = fields; field && field->name; field++) {
		const Json *member = json_get(object, field->name);

		if (member && member->type != JSON_NULL && !field->list)
			check_item(field, member);
		JSON_FOREACH(item, field->list ? member : NULL)
			check_item(field, item);
	}
}

static void check_item(const Field *field, const Json *item)
{
	REQUIRE(field->type != VALUE_STRING || (item->type == JSON_STRING && strlen(item->string) <= item->length));
	check_object(field->fields, item);
}

void fuzz_reach(Buffer *input)
{
	_cleanup_(stream_line_clear) StreamLine line = { 0 };
	const Operation *operation = catalog_at(fuzz_choice(input)) ?: catalog_get(OPERATION_RUN);

	if (!stream_line_read(operation, buffer_text(input), input->size, &line))
		return;
	if (line.kind == LINE_CHANNEL)
		REQUIRE(line.bytes.size == CHANNEL_DIGITS && !strpbrk(line.bytes.data, "/.?#%"));
	if (line.kind == LINE_PACKET)
		REQUIRE(line.bytes.size > 0 && line.bytes.size <= 1 + STREAM_PAYLOAD_MAX);
	if (line.kind >= LINE_NOTIFICATION)
		REQUIRE(line.body && line.body->type == JSON_OBJECT);
	if (line.kind == LINE_FAILURE)
		REQUIRE(json_get_string(line.body, "code") && json_get_string(line.body, "message"));
	if (line.kind >= LINE_RESULT)
		check_object(line.kind == LINE_RESULT ? operation->result : catalog_failure_fields, line.body);
}
