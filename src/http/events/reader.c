#include "src/http/events/reader.h"

#define READERS_MAX 256
#define TENANT_READERS_MAX 32
#define RECENT_SIZE_MAX (256 * KIB)

int64_t reader_count;

static LIST_HEAD(, LogReader) readers;

static LogReader *find_reader(const LogName *log)
{
	LogReader *reader;

	LIST_FOREACH(reader, &readers, link)
	if (reader->log.kind == log->kind && text_equal(reader->log.subject, log->subject))
		break;
	return reader;
}

static int count_readers_of(const char *tenant)
{
	const LogReader *reader;
	int count = 0;

	LIST_FOREACH(reader, &readers, link)
	count += reader->log.kind != LOG_FEED && text_equal(reader->tenant, tenant);
	return count;
}

int reader_check_room(const LogName *log, const char *tenant, Error *error)
{
	/* The console lives on the feed of all tenants, so there is always room for that one. */
	if (find_reader(log) || (log->kind == LOG_FEED && !tenant))
		return 0;
	if (reader_count >= READERS_MAX)
		error_set(error, ERROR_UNAVAILABLE, "%d logs are being streamed, which is the most", READERS_MAX);
	else if (tenant && log->kind != LOG_FEED && count_readers_of(tenant) >= TENANT_READERS_MAX)
		error_set(error, ERROR_UNAVAILABLE, "%d logs are being streamed for this tenant, which is the most",
			  TENANT_READERS_MAX);
	else
		return 0;
	return error_hint(error, "follow all sandboxes in one stream, by leaving out sandbox_id");
}

static void forget_oldest(LogReader *reader, size_t size_left)
{
	EntryList *recent = &reader->recent;
	size_t count = 0;

	for (; count < recent->count && reader->recent_size > size_left; count++) {
		reader->recent_size -= recent->items[count].frame.size;
		reader->start.position = recent->items[count].position;
		entry_clear(&recent->items[count]);
	}
	recent->count -= count;
	if (count > 0)
		memmove(recent->items, recent->items + count, recent->count * sizeof(Entry));
}

static void reader_free(LogReader *reader)
{
	LIST_REMOVE(reader, link);
	reader_count--;
	ask_drop(reader->ask);
	forget_oldest(reader, 0);
	free(reader->recent.items);
	free(reader->log.subject);
	free(reader->tenant);
	free(reader);
}

static void take_page(LogReader *reader, Json *result)
{
	_cleanup_(log_page_clear) LogPage page = log_read_page(&reader->log, result);

	/* That leaves every follower behind, to ask for itself and hear of the gap. */
	if (page.gap) {
		forget_oldest(reader, 0);
		reader->start = page.start;
	}
	ARRAY_FOREACH(entry, &page.entries) {
		reader->recent_size += entry->frame.size;
		*ARRAY_PUSH(&reader->recent) = TAKE_STRUCT(*entry);
	}
	reader->end = page.end;
}

static AskDone hear;

static void ask_on(LogReader *reader)
{
	Error never;
	_cleanup_json_ Json *params = log_question(&reader->log, place_format(reader->end).text, true, &never);

	reader->ask = ask_start(&(Question){ log_operation(&reader->log), params, .done = hear, .context = reader });
}

static void hear(void *context, Json *result, Json *failure)
{
	LogReader *reader = context;

	reader->ask = NULL;
	if (result)
		take_page(reader, result);
	reader->telling = true;
	for (Follower *next, *follower = LIST_FIRST(&reader->followers); follower; follower = next) {
		next = LIST_NEXT(follower, link);
		if (result)
			follower->news(follower);
		else
			follower->failed(follower, failure);
	}
	reader->telling = false;
	if (LIST_EMPTY(&reader->followers)) {
		reader_free(reader);
		return;
	}
	forget_oldest(reader, RECENT_SIZE_MAX);
	ask_on(reader);
}

int reader_join(Follower *follower, const LogName *log, const char *tenant, Place end, Error *error)
{
	LogReader *reader = find_reader(log);

	if (!reader) {
		if (reader_check_room(log, tenant, error) < 0)
			return -1;
		reader = xmalloc(sizeof(LogReader));
		*reader = (LogReader){ .log = { log->kind, xstrdup_or_null(log->subject) }, .start = end, .end = end };
		reader->tenant = xstrdup_or_null(tenant);
		LIST_INSERT_HEAD(&readers, reader, link);
		reader_count++;
		ask_on(reader);
	}
	follower->reader = reader;
	LIST_INSERT_HEAD(&reader->followers, follower, link);
	return 0;
}

void reader_leave(Follower *follower)
{
	LogReader *reader = TAKE_POINTER(follower->reader);

	if (!reader)
		return;
	LIST_REMOVE(follower, link);
	if (LIST_EMPTY(&reader->followers) && !reader->telling)
		reader_free(reader);
}

size_t reader_find(const LogReader *reader, int64_t position)
{
	size_t index = reader->recent.count;

	/* Most followers lack only the last few. */
	while (index > 0 && reader->recent.items[index - 1].position > position)
		index--;
	return index;
}
