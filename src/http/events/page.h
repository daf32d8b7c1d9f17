/* The three kinds of log that can be streamed: how to ask the supervisor for a page of one, and its events as SSE. */
#pragma once

#include "src/base/text.h"
#include "src/catalog/catalog.h"

typedef enum LogKind {
	LOG_FEED,
	LOG_SANDBOX,
	LOG_MISSION,
} LogKind;

typedef struct LogName {
	LogKind kind;
	char *subject; /* the sandbox's or the mission's id; of the feed, a tenant or NULL */
} LogName;

/* A point between two events. */
typedef struct Place {
	int64_t birth; /* of the log; 0 for a mission's */
	int64_t position;
} Place;

typedef struct PlaceText {
	char text[48];
} PlaceText;

/* An SSE id, which is also a cursor of the log's operation. */
PlaceText place_format(Place place);

typedef struct Entry {
	int64_t position; /* after it */
	char *name; /* a mission's event's type. This and `session` may be NULL */
	char *session;
	Buffer frame; /* as it is sent */
} Entry;

typedef struct EntryList {
	Entry *items;
	size_t count;
	size_t capacity;
} EntryList;

void entry_clear(Entry *entry);

typedef struct LogPage {
	EntryList entries;
	Place start;
	Place end;
	bool more;
	Json *gap; /* NULL, or what to say of events that are missing before it */
} LogPage;

void log_page_clear(LogPage *page);

OperationId log_operation(const LogName *log);
/* The params for the page after @cursor. With NULL that is a mission's first page, or another log's empty last one. */
Json *log_question(const LogName *log, const char *cursor, bool waits, Error *error);
/* From that operation's @result, which this may change. */
LogPage log_read_page(const LogName *log, Json *result);

/* Appends one event. @type and @place may be NULL. */
void frame_write(Buffer *out, const char *type, const Place *place, const Json *data);
