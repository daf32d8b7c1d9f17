/* Turns the lines that an agent prints into events. Its profile names the format. */
#pragma once

#include "src/base/json.h"
#include "src/supervisor/agent/profile.h"

/* What a part of a stream has said. The strings are NULL unless it said so. */
typedef struct News {
	Json *events; /* an array, which the caller makes: message, thinking, tool_call, tool_result, usage or error */
	char *conversation;
	char *question; /* asked with a tool that is meant for that */
	char *fault; /* the turn has failed, and why */
	bool concluded; /* the stream has come to its proper end */
} News;

void news_clear(News *news);

/* Its input is hostile. The same lines give the same news. */
typedef struct Stream Stream;

Stream *stream_new(const Profile *profile);
void stream_free(Stream *stream);
/* One line, without its newline. */
void stream_read(Stream *stream, const char *line, size_t size, News *news);
void stream_end(Stream *stream, News *news);
/* Whether it holds nothing back, so that a new Stream could take the next line. */
bool stream_is_between(const Stream *stream);
