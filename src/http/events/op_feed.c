/* `feed`: a page of the feed, or a wait for one. Its cursors have the form of those of `events`. */
#include <inttypes.h>

#include "src/base/clock.h"
#include "src/catalog/access.h"
#include "src/http/events/feed.h"
#include "src/supervisor/journal/journal.h"

#define PAGE_SIZE_MAX (96 * KIB)

static Json *cursor_at(int64_t position)
{
	_cleanup_free_ char *text = xasprintf("%" PRId64 "-%" PRId64, feed_birth(), position);

	return json_new_string(text);
}

/* Gives the position after which to go on, in a feed that ends with @last. */
static int read_cursor(Request *request, int64_t last, int64_t *after, Error *error)
{
	const char *cursor = json_get_string(request->params, "cursor");
	int64_t birth;

	*after = last;
	if (!cursor)
		return 0;
	if (journal_parse_cursor(cursor, &birth, after, error) < 0)
		return -1;
	if (birth != feed_birth() && (birth != 0 || *after != 0)) {
		caller_warn(&request->caller, "the cursor is of another log; this one is given from its start");
		*after = 0;
	} else if (*after > last) {
		caller_warn(&request->caller, "the log ends before the cursor; a power cut may have taken its end");
		*after = last;
	}
	return 0;
}

static int list_events(const Request *request, Db *db, int64_t after, int64_t last, Json *result, Error *error)
{
	Json *events = json_set(result, "events", json_new(JSON_ARRAY));
	Json *cursors = json_set(result, "cursors", json_new(JSON_ARRAY));
	_cleanup_query_ Query query =
		db_query(db,
			 "SELECT position, event FROM feed WHERE position > ?1 AND position <= ?2"
			 " AND (?3 IS NULL OR tenant = ?3) AND (?4 IS NULL OR tenant = ?4) ORDER BY position",
			 DB_VALUES(DB_INT(after), DB_INT(last), DB_TEXT(json_get_string(request->params, "tenant")),
				   DB_TEXT(access_tenant(request_access(request)))));
	size_t size = 0;
	bool more;

	while ((more = query_next(&query)) && size < PAGE_SIZE_MAX) {
		const char *text = query_text(&query, 1);
		Json *event = json_parse(text, strlen(text), error);

		if (!event)
			return error_set(error, ERROR_FAILED, "an event in the feed is damaged");
		after = query_int(&query, 0);
		size += strlen(text);
		json_append(events, event);
		json_append(cursors, cursor_at(after));
	}
	json_set(result, "cursor", cursor_at(more ? after : last));
	json_set_boolean(result, "more", more);
	return query_check(&query, error);
}

static int op_feed(Request *request, Error *error)
{
	_cleanup_json_ Json *result = json_new(JSON_OBJECT);
	int64_t deadline_ms = request->arrived_us / 1000 + json_get_integer(request->params, "wait_ms");
	bool may_wait = monotonic_ms() < deadline_ms;
	int64_t first;
	int64_t last;
	int64_t after;

	if (may_wait)
		request_wait(request, &(Wait){ .resume = op_feed, .deadline_ms = deadline_ms, .topic = &feed_topic });
	Db *db = feed_use(error);
	/* The oldest is looked up last, so that none can be dropped unnoticed in between. */
	if (!db || db_get_int(db, "SELECT max(position) FROM feed", NULL, &last, error) < 0 ||
	    read_cursor(request, last, &after, error) < 0 || list_events(request, db, after, last, result, error) < 0 ||
	    db_get_int(db, "SELECT min(position) FROM feed", NULL, &first, error) < 0)
		return -1;
	int64_t dropped = MAX(first - 1 - after, 0);
	if (may_wait && json_count(json_get(result, "events")) == 0 && dropped == 0 && request->warnings.count == 0) {
		json_set_string(request->params, "cursor", json_get_string(result, "cursor"));
		return REQUEST_PASSED_ON;
	}
	json_set_integer(result, "dropped", dropped);
	json_free(request->result);
	request->result = TAKE_POINTER(result);
	return 0;
}

const Route feed_routes[OPERATION_COUNT] = {
	[OPERATION_FEED] = { op_feed, PERMIT("cursor", "tenant", "wait_ms"), .permit.minds_tenants = true },
};
