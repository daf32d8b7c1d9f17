#include "src/fleet/remote/news.h"

#include <signal.h>

#include "src/base/stream.h"
#include "src/base/text.h"

#define REMARKS_MAX 8
#define REMARK_LENGTH_MAX 1000
#define POSITION_MAX (UINT64_C(1) << 60)

const char *const limit_words[LIMIT_COUNT] = {
	[LIMIT_MEMORY] = "memory",
	[LIMIT_PIDS] = "pids",
	[LIMIT_DISK] = "disk",
	[LIMIT_TTL] = "ttl",
};

void line_news_clear(LineNews *news)
{
	json_free(TAKE_POINTER(news->remarks));
}

static bool read_output(Reader *payload, LineNews *news)
{
	news->number = reader_u32(payload);
	news->position.byte = reader_u64(payload);
	news->position.line = reader_u64(payload);
	news->records = *payload;
	for (LogRecord record; payload->size > 0;)
		if (!log_next_record(payload, &record) || record.size > STREAM_PAYLOAD_MAX)
			return false;
	return news->position.byte < POSITION_MAX && news->position.line <= news->position.byte;
}

static void add_remark(Json *list, const Json *text)
{
	_cleanup_(buffer_clear) Buffer safe = { 0 };

	if (!text || text->type != JSON_STRING || json_count(list) >= REMARKS_MAX)
		return;
	_cleanup_free_ char *cut = xstrndup(text->string, REMARK_LENGTH_MAX);
	text_append_escaped(&safe, cut);
	json_append(list, json_new_string(buffer_text(&safe)));
}

static bool read_end(Reader *payload, LineNews *news)
{
	Error ignored;

	news->number = reader_u32(payload);
	_cleanup_json_ Json *record = payload->failed ? NULL : json_parse(payload->data, payload->size, &ignored);
	const Json *status = json_get(record, "exit_code");
	int64_t signal = json_get_integer(record, "signal");
	if (!status || status->type != JSON_INTEGER || (uint64_t)status->integer > UINT8_MAX ||
	    (uint64_t)signal >= NSIG)
		return false;
	news->end = (CommandEnd){ .number = news->number,
				  .exit_code = (int)status->integer,
				  .signal = (int)signal,
				  .timed_out = json_get_boolean(record, "timed_out") };
	JSON_FOREACH(word, json_get(record, "limits_hit"))
		for (Limit limit = 0; limit < LIMIT_COUNT; limit++)
			if (word->type == JSON_STRING && text_equal(word->string, limit_words[limit]))
				news->end.limits_hit |= LIMIT_BIT(limit);
	news->remarks = json_new(JSON_OBJECT);
	Json *warnings = json_set(news->remarks, "warnings", json_new(JSON_ARRAY));
	Json *blocked = json_set(news->remarks, "blocked", json_new(JSON_ARRAY));
	JSON_FOREACH(warning, json_get(record, "warnings"))
		add_remark(warnings, warning);
	/* Those with a host come as LINE_BLOCKED. */
	JSON_FOREACH(item, json_get(record, "blocked"))
		if (!json_get(item, "host"))
			add_remark(blocked, json_get(item, "message"));
	return true;
}

static bool read_blocked(Reader *payload, LineNews *news)
{
	uint64_t age_ms = reader_u64(payload);
	const void *record = reader_bytes(payload, sizeof(Blocked));

	if (!record)
		return false;
	memcpy(&news->blocked, record, sizeof(Blocked));
	bool sound = blocked_is_sound(&news->blocked);
	news->blocked.time_ms = (int64_t)MIN(age_ms, UINT32_MAX);
	return sound;
}

static bool read_knock(Reader *payload, LineNews *news)
{
	news->number = reader_u32(payload);
	uint32_t port = reader_u32(payload);
	news->port = (uint16_t)port;
	return port <= UINT16_MAX;
}

bool line_news_read(const char *packet, size_t size, LineNews *news)
{
	static bool (*const readers[])(Reader * payload, LineNews * news) = {
		[LINE_OUTPUT] = read_output,
		[LINE_ENDED] = read_end,
		[LINE_BLOCKED] = read_blocked,
		[LINE_KNOCK] = read_knock,
	};

	if (size == 0)
		return false;
	Reader payload = { .data = packet + 1, .size = size - 1 };
	news->type = (LinePacket)(unsigned char)packet[0];
	return news->type >= ARRAY_SIZE(readers) || !readers[news->type] ||
	       (readers[news->type](&payload, news) && !payload.failed);
}
