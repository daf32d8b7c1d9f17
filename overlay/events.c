#include "overlay/events.h"

#include "src/base/clock.h"
#include "src/base/text.h"

#define DETAIL_MAX 200

static char *shorten(const char *text)
{
	size_t size = strcspn(text, "\n");

	if (size <= DETAIL_MAX)
		return xstrndup(text, size);
	return xasprintf("%.*s...", (int)utf8_cut_before(text, DETAIL_MAX), text);
}

int events_add(const Stack *stack, const Event *event, Error *error)
{
	_cleanup_free_ char *detail = event->detail ? shorten(event->detail) : NULL;

	if (db_run(stack->db, "INSERT INTO events VALUES (NULL, ?, ?, ?, ?, nullif(?, 0), ?, ?)",
		   DB_VALUES(DB_INT(wall_ms()), DB_TEXT(event->name), DB_TEXT(event->operation),
			     DB_TEXT(event->session), DB_INT(event->revision), DB_TEXT(event->code), DB_TEXT(detail)),
		   error) < 0)
		return -1;
	/* A transaction holds the database's lock, so whoever this wakes reads only after its end. */
	if (stack->on_event)
		stack->on_event(stack->event_context);
	return 0;
}

int events_disown(const Stack *stack, const char *operation, const char *name, Error *error)
{
	return db_run(stack->db, "UPDATE events SET operation = NULL WHERE operation = ? AND name = ?",
		      DB_VALUES(DB_TEXT(operation), DB_TEXT(name)), error);
}

int events_range(const Stack *stack, int64_t *first, int64_t *last, Error *error)
{
	_cleanup_query_ Query query = db_query(
		stack->db,
		"SELECT coalesce((SELECT min(id) FROM events), 1), coalesce((SELECT max(id) FROM events), 0)", NULL);
	bool found = query_next(&query);

	*first = found ? query_int(&query, 0) : 1;
	*last = found ? query_int(&query, 1) : 0;
	return query_check(&query, error);
}

#define SELECT_EVENTS                                                                                              \
	"SELECT id, time, name, operation, session, revision, code, detail FROM events WHERE id > ?1 AND id <= ?2" \
	" AND time >= ?3 AND (?4 IS NULL OR name GLOB ?4) AND (?5 IS NULL OR session = ?5)"                        \
	" AND (?6 IS NULL OR operation = ?6) ORDER BY id"

int events_list(const Stack *stack, const EventFilter *filter, bool (*take)(void *context, const Event *event),
		void *context, Error *error)
{
	_cleanup_query_ Query query =
		db_query(stack->db, filter->newest_first ? SELECT_EVENTS " DESC" : SELECT_EVENTS,
			 DB_VALUES(DB_INT(filter->after), DB_INT(filter->last), DB_INT(filter->since_ms),
				   DB_TEXT(filter->name), DB_TEXT(filter->session), DB_TEXT(filter->operation)));

	while (query_next(&query)) {
		const Event event = {
			.id = query_int(&query, 0),
			.time_ms = query_int(&query, 1),
			.name = query_text(&query, 2),
			.operation = query_text(&query, 3),
			.session = query_text(&query, 4),
			.revision = query_int(&query, 5),
			.code = query_text(&query, 6),
			.detail = query_text(&query, 7),
		};
		if (!take(context, &event))
			return 0;
	}
	return query_check(&query, error);
}
