/* A packet of a worker's on a remote session's line. What is taken from it must be fit to store and to show. */
#include <signal.h>

#include "src/base/stream.h"
#include "src/fleet/remote/news.h"
#include "tests/fuzz/fuzz.h"

static void check_remarks(const Json *list)
{
	REQUIRE(json_count(list) <= 8);
	JSON_FOREACH(text, list) {
		REQUIRE(text->type == JSON_STRING && strlen(text->string) == text->length);
		for (const char *at = text->string; *at; at++)
			REQUIRE((unsigned char)*at >= ' ');
	}
}

void fuzz_line(Buffer *input)
{
	_cleanup_(line_news_clear) LineNews news = { 0 };

	if (!line_news_read(input->data, input->size, &news))
		return;
	for (LogRecord record; news.records.size > 0;)
		REQUIRE(log_next_record(&news.records, &record) && record.size <= STREAM_PAYLOAD_MAX);
	REQUIRE(news.position.line <= news.position.byte);
	REQUIRE(news.end.exit_code >= 0 && news.end.exit_code <= UINT8_MAX);
	REQUIRE(news.end.signal >= 0 && news.end.signal < NSIG && news.end.limits_hit < LIMIT_BIT(LIMIT_COUNT));
	REQUIRE(news.type != LINE_BLOCKED || news.blocked.time_ms >= 0);
	JSON_FOREACH(list, news.remarks)
		check_remarks(list);
}
