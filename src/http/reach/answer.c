#include "src/http/reach/answer.h"

#include "src/base/base64.h"
#include "src/base/stream.h"
#include "src/base/text.h"
#include "src/http/reach/protocol.h"

static bool is_of(const Json *json, JsonType type)
{
	return json && json->type == type;
}

/* A number is read only by functions that look at its type. */
static bool item_fits(const Field *field, const Json *item)
{
	if (field->type == VALUE_STRING || field->type == VALUE_NAME || field->type == VALUE_PATH ||
	    field->type == VALUE_BYTES)
		return is_of(item, JSON_STRING);
	return !field->fields || answer_fits(field->fields, item);
}

static bool member_fits(const Field *field, const Json *member)
{
	if (!field->list)
		return item_fits(field, member);
	JSON_FOREACH(item, member)
		if (!item_fits(field, item))
			return false;
	return is_of(member, JSON_ARRAY);
}

bool answer_fits(const Field *fields, const Json *object)
{
	if (!is_of(object, JSON_OBJECT))
		return false;
	JSON_FOREACH(member, object)
		for (const Field *field = fields; field && field->name; field++)
			if (text_equal(field->name, member->key) && member->type != JSON_NULL &&
			    !member_fits(field, member))
				return false;
	return true;
}

bool answer_is_failure(const Json *object)
{
	return json_get_string(object, "code") && json_get_string(object, "message") &&
	       answer_fits(catalog_failure_fields, object);
}

void stream_line_clear(StreamLine *line)
{
	buffer_clear(&line->bytes);
	json_free(TAKE_POINTER(line->body));
}

bool stream_line_read(const Operation *operation, const char *text, size_t size, StreamLine *line)
{
	Error ignored;
	_cleanup_json_ Json *message = json_parse(text, size, &ignored);
	const char *channel = json_get_string(message, "channel");
	const char *method = json_get_string(message, "method");
	const Json *packet = json_get(message, "packet");

	if (channel) {
		line->kind = LINE_CHANNEL;
		buffer_append_text(&line->bytes, channel);
		return strlen(channel) == CHANNEL_DIGITS && strspn(channel, "0123456789abcdef") == CHANNEL_DIGITS;
	}
	if (packet) {
		line->kind = LINE_PACKET;
		return is_of(packet, JSON_STRING) && base64_decode(&line->bytes, packet->string, packet->length) &&
		       line->bytes.size > 0 && line->bytes.size <= 1 + STREAM_PAYLOAD_MAX;
	}
	if (method) {
		line->kind = LINE_NOTIFICATION;
		buffer_append_text(&line->bytes, method);
		line->body = json_detach(message, "params");
		return is_of(line->body, JSON_OBJECT);
	}
	if ((line->body = json_detach(message, "result"))) {
		line->kind = LINE_RESULT;
		return answer_fits(operation->result, line->body);
	}
	if ((line->body = json_detach(message, "error"))) {
		line->kind = LINE_FAILURE;
		return answer_is_failure(line->body);
	}
	line->kind = json_get(message, "closed") ? LINE_CLOSED : LINE_UNKNOWN;
	return is_of(message, JSON_OBJECT);
}
