#include "src/http/events/page.h"

#include <inttypes.h>
#include <stdio.h>

#include "src/base/clock.h"

#define PAGE_COUNT_MAX 1000

PlaceText place_format(Place place)
{
	PlaceText out;

	if (place.birth)
		snprintf(out.text, sizeof(out.text), "%" PRId64 "-%" PRId64, place.birth, place.position);
	else
		snprintf(out.text, sizeof(out.text), "%" PRId64, place.position);
	return out;
}

/* @cursor is the supervisor's own: a number, or "BIRTH-POSITION". */
static Place place_of(const Json *cursor)
{
	Place place = { 0 };
	char *rest;

	if (cursor && cursor->type == JSON_INTEGER)
		place.position = cursor->integer;
	if (cursor && cursor->type == JSON_STRING) {
		place.birth = strtoll(cursor->string, &rest, 10);
		place.position = *rest ? strtoll(rest + 1, NULL, 10) : 0;
	}
	return place;
}

void entry_clear(Entry *entry)
{
	free(entry->name);
	free(entry->session);
	buffer_clear(&entry->frame);
}

void log_page_clear(LogPage *page)
{
	ARRAY_FOREACH(entry, &page->entries)
		entry_clear(entry);
	free(page->entries.items);
	json_free(page->gap);
}

OperationId log_operation(const LogName *log)
{
	static const OperationId operations[] = {
		[LOG_FEED] = OPERATION_FEED,
		[LOG_SANDBOX] = OPERATION_EVENTS,
		[LOG_MISSION] = OPERATION_MISSION_LOGS,
	};

	return operations[log->kind];
}

Json *log_question(const LogName *log, const char *cursor, bool waits, Error *error)
{
	static const char *const subjects[] = {
		[LOG_FEED] = "tenant",
		[LOG_SANDBOX] = "sandbox_id",
		[LOG_MISSION] = "mission_id",
	};
	_cleanup_json_ Json *params = json_new(JSON_OBJECT);
	int64_t offset;

	if (log->subject)
		json_set_string(params, subjects[log->kind], log->subject);
	if (waits)
		json_set_integer(params, "wait_ms", DAY_MS);
	if (log->kind == LOG_SANDBOX)
		json_set_integer(params, "last_n", cursor ? PAGE_COUNT_MAX : 0);
	if (log->kind == LOG_MISSION)
		json_set_boolean(params, "for_stream", true);
	if (cursor && log->kind != LOG_MISSION) {
		json_set_string(params, "cursor", cursor);
	} else if (cursor && parse_integer(cursor, &offset) && offset >= 0) {
		json_set_integer(params, "cursor", offset);
	} else if (cursor) {
		error_set(error, ERROR_USAGE, "'%.60s' is not the id of a mission's event", cursor);
		error_hint(error, "pass an id from this stream, or 0 for its start");
		return NULL;
	}
	return TAKE_POINTER(params);
}

/* JSON text holds no line break, so nothing in @data can begin a field. */
void frame_write(Buffer *out, const char *type, const Place *place, const Json *data)
{
	if (type)
		buffer_printf(out, "event: %s\n", type);
	if (place)
		buffer_printf(out, "id: %s\n", place_format(*place).text);
	buffer_append_text(out, "data: ");
	json_write(out, data);
	buffer_append_text(out, "\n\n");
}

/* A cursor that does not fit the log is told of in a warning. */
static Json *describe_gap(const Json *result)
{
	int64_t dropped = json_get_integer(result, "dropped");
	const Json *warning = NULL;

	JSON_FOREACH(item, json_get(result, "warnings"))
		if (strstr(item->string, "the cursor"))
			warning = item;
	if (!warning && dropped == 0)
		return NULL;
	Json *gap = json_new(JSON_OBJECT);
	json_set(gap, "dropped", warning ? json_new(JSON_NULL) : json_new_integer(dropped));
	json_set_string(gap, "message", warning ? warning->string : "the log has moved past the cursor");
	return gap;
}

LogPage log_read_page(const LogName *log, Json *result)
{
	const Json *events = json_get(result, "events");
	LogPage page = {
		.end = place_of(json_get(result, "cursor")),
		.more = json_get_boolean(result, "more"),
		.gap = describe_gap(result),
	};

	page.start = page.end;
	for (size_t i = 0; i < json_count(events); i++) {
		Json *event = json_at(events, i);
		Entry *entry = ARRAY_PUSH(&page.entries);

		if (log->kind == LOG_SANDBOX)
			json_set_string(event, "sandbox_id", log->subject);
		entry->position = log->kind == LOG_SANDBOX ? json_get_integer(event, "id")
							   : place_of(json_at(json_get(result, "cursors"), i)).position;
		entry->name = xstrdup_or_null(json_get_string(event, log->kind == LOG_MISSION ? "type" : "name"));
		entry->session = xstrdup_or_null(json_get_string(event, "session"));
		frame_write(&entry->frame, NULL, &(Place){ page.end.birth, entry->position }, event);
		if (i == 0)
			page.start.position = entry->position - 1;
	}
	if (log->kind == LOG_MISSION)
		page.start.position = json_get_integer(result, "start");
	return page;
}
