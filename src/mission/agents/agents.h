/* How each agent's program is run unattended, and how its stream is read. Its profile says which way. */
#pragma once

#include "src/mission/broker/broker.h"
#include "src/mission/record.h"
#include "src/supervisor/agent/profile.h"

/* An agent is told to start a line with this when it needs an answer. */
#define QUESTION_MARKER "QUESTION:"

/* One run of an agent's program. All is borrowed. */
typedef struct Turn {
	const Mission *mission;
	const Profile *profile;
	Session *session; /* locked, and started */
	const char *home; /* on the host. The session has written in it, and may be doing so */
	const char *prompt;
	const char *conversation; /* to resume; or NULL */
	const char *model; /* or NULL */
	const Pass *pass;
	const char *briefing; /* for the agent's standing instructions */
} Turn;

/* Adds what a mission with this agent needs of the network, besides the gateway. */
int agents_add_terms(Request *request, const Profile *profile, Terms *terms, Error *error);
/* The provider that the caller's own variables name for this agent, if any. */
void agents_find_provider(const Request *request, const Profile *profile, OwnProvider *provider);
/* Writes the agent's settings in its home, and gives its command line and its variables, as --env takes them. */
int agents_prepare(Request *request, const Turn *turn, StringList *argv, StringList *granted, Error *error);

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
