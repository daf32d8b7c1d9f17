/*
 * `events`: a page of the log, or a wait for one. A cursor is "BIRTH-ID": the sandbox's time of creation, which tells
 * it from any other that its project has had, and the last event that was looked at.
 */
#include <inttypes.h>

#include "src/base/clock.h"
#include "src/supervisor/dispatch.h"
#include "src/supervisor/journal/journal.h"
#include "src/supervisor/overlaps.h"

#define COUNT_DEFAULT 50
#define BYTES_DEFAULT (14 * KIB)
#define BYTES_MAX (96 * KIB)
#define CURSOR_START "0"

/* One for all sandboxes, since a request may wait where there is none yet. */
static const char any_event;
static void (*_Atomic the_listener)(Sandbox *sandbox);

typedef struct EventPage {
	Json *events;
	size_t count_max;
	size_t bytes_left;
	bool full; /* an event was left out */
	int64_t last; /* the id of the one taken last */
} EventPage;

void journal_listen(void (*listener)(Sandbox *sandbox))
{
	the_listener = listener;
}

void journal_on_event(void *sandbox)
{
	void (*listener)(Sandbox *) = the_listener;

	waiting_wake(((Sandbox *)sandbox)->supervisor->waiting, &any_event);
	if (listener)
		listener(sandbox);
}

void journal_note(const Sandbox *sandbox, const Event *event)
{
	Error error;

	if (events_add(sandbox->stack, event, &error) < 0 && !sandbox->removed)
		supervisor_log("cannot record the event %s of %s: %s", event->name, sandbox->path, error.message);
}

static void set_if_any(Json *object, const char *key, const char *text)
{
	if (text)
		json_set_string(object, key, text);
}

/* The log has no column for a mission's id, which is kept as the start of the detail. */
static void set_mission(Json *item, const Event *event)
{
	if (!text_after(event->name, "mission.") || !event->detail || !text_after(event->detail, "m-"))
		return;
	_cleanup_free_ char *id = xstrndup(event->detail, strcspn(event->detail, ":"));
	json_set_string(item, "mission_id", id);
}

Json *journal_describe(const Event *event)
{
	Json *item = json_new(JSON_OBJECT);

	json_set_integer(item, "id", event->id);
	json_set_integer(item, "time_ms", event->time_ms);
	json_set_string(item, "name", event->name);
	set_if_any(item, "session", event->session);
	if (event->revision)
		json_set_integer(item, "revision", event->revision);
	set_if_any(item, "operation_id", event->operation);
	set_if_any(item, "code", event->code);
	set_if_any(item, "detail", event->detail);
	set_mission(item, event);
	return item;
}

static bool take_event(void *context, const Event *event)
{
	_cleanup_json_ Json *item = journal_describe(event);
	EventPage *page = context;
	size_t size = json_written_size(item);

	page->full = json_count(page->events) == page->count_max || size >= page->bytes_left;
	if (page->full)
		return false;
	page->bytes_left -= size + 1;
	page->last = event->id;
	json_append(page->events, TAKE_POINTER(item));
	return true;
}

static void reverse(Json *array)
{
	for (size_t i = 0; i < array->count / 2; i++) {
		Json *item = array->items[i];

		array->items[i] = TAKE(array->items[array->count - 1 - i], item);
	}
}

int journal_parse_cursor(const char *cursor, int64_t *birth, int64_t *id, Error *error)
{
	const char *dash = strchrnul(cursor, '-');
	_cleanup_free_ char *head = xstrndup(cursor, (size_t)(dash - cursor));

	*birth = *id = 0;
	if (text_equal(cursor, CURSOR_START) ||
	    (*dash && parse_integer(head, birth) && parse_integer(dash + 1, id) && *id >= 0))
		return 0;
	error_set(error, ERROR_USAGE, "'%.60s' is not a cursor", cursor);
	return error_hint(error, "pass the `cursor` of an earlier answer, or " CURSOR_START " for the start");
}

/* Gives the id after which to go on, in a log that ends with @last. */
static int read_cursor(Request *request, const char *cursor, int64_t last, int64_t *after, Error *error)
{
	int64_t birth;

	if (journal_parse_cursor(cursor, &birth, after, error) < 0)
		return -1;
	if (text_equal(cursor, CURSOR_START))
		return 0;
	if (!request->sandbox || request->sandbox->created_ms != birth) {
		caller_warn(&request->caller,
			    "the cursor is of another sandbox, or a deleted one; this log is given from its start");
		*after = 0;
	} else if (*after > last) {
		caller_warn(&request->caller, "the log ends before the cursor; a power cut may have taken its end");
		*after = last;
	}
	return 0;
}

static int read_page(Request *request, Json *result, Error *error)
{
	const Sandbox *sandbox = request->sandbox;
	const char *cursor = json_get_string(request->params, "cursor");
	const Json *count = json_get(request->params, "last_n");
	/* With a cursor, a page of none would never get any further. */
	bool counted = count && count->type == JSON_INTEGER && (count->integer > 0 || !cursor);
	EventPage page = {
		.events = json_set(result, "events", json_new(JSON_ARRAY)),
		.count_max = counted ? (size_t)count->integer : COUNT_DEFAULT,
		.bytes_left = counted ? BYTES_MAX : BYTES_DEFAULT,
	};
	EventFilter filter = {
		.since_ms = json_get_integer(request->params, "since_ms"),
		.name = json_get_string(request->params, "name"),
		.session = json_get_string(request->params, "session"),
		.newest_first = !cursor,
	};
	int64_t first = 1;
	int64_t newest;

	/* The oldest is looked up last, so that none can be dropped unnoticed in between. */
	if ((sandbox && events_range(sandbox->stack, &first, &filter.last, error) < 0) ||
	    (cursor && read_cursor(request, cursor, filter.last, &filter.after, error) < 0) ||
	    (sandbox && (events_list(sandbox->stack, &filter, take_event, &page, error) < 0 ||
			 events_range(sandbox->stack, &first, &newest, error) < 0)))
		return -1;
	if (!cursor)
		reverse(page.events);
	bool more = cursor && page.full;
	_cleanup_free_ char *next =
		sandbox ? xasprintf("%" PRId64 "-%" PRId64, sandbox->created_ms, more ? page.last : filter.last)
			: xstrdup(CURSOR_START);
	json_set_string(result, "cursor", next);
	json_set_boolean(result, "more", more);
	json_set_boolean(result, "earlier", !cursor && page.full);
	json_set_integer(result, "dropped", cursor ? MAX(first - 1 - filter.after, 0) : 0);
	return 0;
}

int op_events(Request *request, Error *error)
{
	_cleanup_json_ Json *result = json_new(JSON_OBJECT);
	int64_t deadline_ms = request->arrived_us / 1000 + json_get_integer(request->params, "wait_ms");
	bool may_wait = monotonic_ms() < deadline_ms;

	/* They are otherwise looked for a moment after each command, and the caller may have just run one. */
	if (request->sandbox && !json_get(request->params, "cursor"))
		overlaps_sweep(request->sandbox);
	if (may_wait)
		request_wait(request,
			     &(Wait){ .resume = dispatch_again, .deadline_ms = deadline_ms, .topic = &any_event });
	/* The news of that may have come since the sandbox was found, and no more will. */
	if (may_wait && request->sandbox && request->sandbox->removed && json_get_string(request->params, "sandbox_id"))
		return sandbox_check_alive(request->sandbox, error);
	if (read_page(request, result, error) < 0)
		return -1;
	if (may_wait && json_count(json_get(result, "events")) == 0 && json_get_integer(result, "dropped") == 0 &&
	    request->warnings.count == 0) {
		json_set_string(request->params, "cursor", json_get_string(result, "cursor"));
		/* The sandbox may be deleted meanwhile, and its files should not be kept open for this. */
		sandbox_unref(TAKE_POINTER(request->sandbox));
		return REQUEST_PASSED_ON;
	}
	json_free(request->result);
	request->result = TAKE_POINTER(result);
	return 0;
}
