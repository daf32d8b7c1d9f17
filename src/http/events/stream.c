#include "src/http/events/stream.h"

#include "src/catalog/access.h"
#include "src/http/events/names.h"
#include "src/http/events/reader.h"
#include "src/http/server/service.h"

#define STREAMS_MAX 4096
/* A crowd that reconnects at once takes turns, so that other requests still get through to the supervisor. */
#define CALLS_MAX 16
#define KEEP_ALIVE_USEC UINT64_C(15000000)
#define RECONNECT_FIELD "retry: 1000\n"

typedef struct Stream {
	Follower follower; /* comes first */
	LIST_ENTRY(Stream) link;
	TAILQ_ENTRY(Stream) turn;
	Exchange *exchange;
	StreamOrder order;
	bool begun;
	bool full; /* until the exchange has drained */
	bool queued; /* for a call of its own */
	bool calling;
	Place place; /* all before it was sent, or is not wanted */
	int64_t told; /* the position of the last id that was sent */
} Stream;

int64_t stream_count;
int64_t stream_events_sent;
int64_t stream_gaps;

static LIST_HEAD(, Stream) streams;
static TAILQ_HEAD(, Stream) turns = TAILQ_HEAD_INITIALIZER(turns);
static size_t calls;
static sd_event_source *keep_alive;

static void give_turns(void);

void stream_order_clear(StreamOrder *order)
{
	free(order->log.subject);
	json_free(order->question);
	strlist_clear(&order->names);
	free(order->session);
}

/* Its exchange has ended or gone, and with that any call of its own. */
static void stream_free(Stream *stream)
{
	reader_leave(&stream->follower);
	LIST_REMOVE(stream, link);
	if (stream->queued)
		TAILQ_REMOVE(&turns, stream, turn);
	calls -= stream->calling;
	stream_order_clear(&stream->order);
	free(stream);
	if (--stream_count == 0)
		keep_alive = sd_event_source_disable_unref(keep_alive);
	give_turns();
}

static void send_text(Stream *stream, const Buffer *text)
{
	if (!exchange_write(stream->exchange, text->data, text->size))
		stream->full = true;
}

static void send_notice(Stream *stream, const char *type, const Place *place, const Json *data)
{
	_cleanup_(buffer_clear) Buffer frame = { 0 };

	frame_write(&frame, type, place, data);
	send_text(stream, &frame);
	if (place)
		stream->told = place->position;
}

static void fail(Follower *follower, const Json *failure)
{
	Stream *stream = (Stream *)follower;
	_cleanup_json_ Json *data = json_new(JSON_OBJECT);
	ErrorCode code = error_code_from_name(json_get_string(failure, "code") ?: "");

	if (!stream->begun) {
		exchange_reply_failure(stream->exchange, 0, failure);
	} else {
		/* After that a client should just come back. */
		json_set(data, "error", json_copy(failure));
		if (code != ERROR_UNAVAILABLE)
			send_notice(stream, "end", NULL, data);
		exchange_end(stream->exchange, true);
	}
	stream_free(stream);
}

/* Sends those from @index on, until the client is full. @end is where they end. */
static void send_entries(Stream *stream, const EntryList *entries, size_t index, Place end)
{
	const StreamOrder *order = &stream->order;

	for (; index < entries->count && !stream->full; index++) {
		const Entry *entry = &entries->items[index];

		stream->place.position = entry->position;
		if (!event_names_match(&order->names, entry->name) ||
		    (order->session && !text_equal(order->session, entry->session)))
			continue;
		send_text(stream, &entry->frame);
		stream->told = entry->position;
		stream_events_sent++;
	}
	if (index == entries->count)
		stream->place.position = MAX(stream->place.position, end.position);
}

static void advance(Follower *follower)
{
	Stream *stream = (Stream *)follower;
	const LogReader *reader = follower->reader;

	if (stream->full || stream->queued || stream->calling)
		return;
	if (reader && stream->place.position >= reader->start.position) {
		send_entries(stream, &reader->recent, reader_find(reader, stream->place.position), reader->end);
		return;
	}
	stream->queued = true;
	TAILQ_INSERT_TAIL(&turns, stream, turn);
	give_turns();
}

/* `ready` has an id, so that a client which is cut off before its first event still misses none. */
static void begin(Stream *stream, const LogPage *page)
{
	_cleanup_json_ Json *data = json_new(JSON_OBJECT);

	stream->begun = true;
	exchange_begin(stream->exchange, 200, "text/event-stream; charset=utf-8", EXCHANGE_SIZE_UNKNOWN);
	exchange_write(stream->exchange, RECONNECT_FIELD, strlen(RECONNECT_FIELD));
	json_set_string(data, "cursor", place_format(page->start).text);
	/* An id beyond a gap must not arrive without the word of that. */
	send_notice(stream, "ready", page->gap ? NULL : &page->start, data);
}

static int take_page(Stream *stream, Json *result, Error *error)
{
	_cleanup_(log_page_clear) LogPage page = log_read_page(&stream->order.log, result);
	bool joins = !stream->follower.reader && !page.more;

	if (joins && reader_join(&stream->follower, &stream->order.log, access_tenant(stream->exchange->access),
				 page.end, error) < 0)
		return -1;
	if (!stream->begun)
		begin(stream, &page);
	if (page.gap) {
		send_notice(stream, "gap", &page.start, page.gap);
		stream_gaps++;
	}
	stream->place = page.start;
	send_entries(stream, &page.entries, 0, page.end);
	return 0;
}

static void hear(void *context, Json *result, Json *failure)
{
	Stream *stream = context;
	Error error;

	stream->calling = false;
	calls--;
	if (failure) {
		fail(&stream->follower, failure);
	} else if (take_page(stream, result, &error) < 0) {
		_cleanup_json_ Json *own = json_from_error(&error);

		fail(&stream->follower, own);
	} else {
		advance(&stream->follower);
		give_turns();
	}
}

static void give_turns(void)
{
	for (Stream *stream; calls < CALLS_MAX && (stream = TAILQ_FIRST(&turns));) {
		const LogName *log = &stream->order.log;
		Error never;
		_cleanup_json_ Json *params =
			stream->begun ? log_question(log, place_format(stream->place).text, false, &never)
				      : TAKE_POINTER(stream->order.question);

		TAILQ_REMOVE(&turns, stream, turn);
		stream->queued = false;
		stream->calling = true;
		calls++;
		exchange_ask(stream->exchange,
			     &(Question){ log_operation(log), params, .done = hear, .context = stream });
	}
}

/* The id moves a client whose filter lets nothing through, which would otherwise fall off the log's far end. */
static int on_keep_alive(sd_event_source *source, _unused_ uint64_t usec, _unused_ void *context)
{
	Stream *stream;

	LIST_FOREACH(stream, &streams, link)
	{
		_cleanup_(buffer_clear) Buffer text = { 0 };

		if (!stream->begun || exchange_backlog(stream->exchange) > 0)
			continue;
		buffer_append_text(&text, ": keep-alive\n");
		if (TAKE(stream->told, stream->place.position) != stream->place.position)
			buffer_printf(&text, "id: %s\n", place_format(stream->place).text);
		buffer_append_char(&text, '\n');
		send_text(stream, &text);
	}
	sd_event_source_set_time_relative(source, KEEP_ALIVE_USEC);
	return sd_event_source_set_enabled(source, SD_EVENT_ONESHOT);
}

static void on_gone(Exchange *exchange)
{
	stream_free(exchange->context);
}

static void on_drained(Exchange *exchange)
{
	Stream *stream = exchange->context;

	stream->full = false;
	advance(&stream->follower);
}

static int make_room(const LogName *log, const char *tenant, Error *error)
{
	if (stream_count >= STREAMS_MAX) {
		error_set(error, ERROR_UNAVAILABLE, "%d streams are open, which is the most", STREAMS_MAX);
		return error_hint(error, "try again when some have ended");
	}
	if (reader_check_room(log, tenant, error) < 0)
		return -1;
	errno = keep_alive ? 0
			   : -sd_event_add_time_relative(server_loop(), &keep_alive, CLOCK_MONOTONIC, KEEP_ALIVE_USEC,
							 0, on_keep_alive, NULL);
	return keep_alive ? 0 : error_errno(error, "cannot make a timer");
}

void stream_open(Exchange *exchange, StreamOrder *order)
{
	Error error;

	if (make_room(&order->log, access_tenant(exchange->access), &error) < 0) {
		exchange_reply_error(exchange, 0, &error);
		return;
	}
	Stream *stream = xmalloc(sizeof(Stream));
	*stream = (Stream){ .follower = { .news = advance, .failed = fail }, .exchange = exchange, .order = *order };
	*order = (StreamOrder){ .question = NULL };
	LIST_INSERT_HEAD(&streams, stream, link);
	stream_count++;
	exchange->context = stream;
	exchange->gone = on_gone;
	exchange->drained = on_drained;
	advance(&stream->follower);
}
