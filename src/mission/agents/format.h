/*
 * What the readers of formats share. A reader gets each line that is a JSON object with a `type`, and passes over types
 * that it does not know, since agents add new ones. Any other member may be missing or of any kind, so all that is
 * declared here accepts NULL.
 */
#pragma once

#include "src/base/text.h"
#include "src/mission/agents/stream.h"

typedef struct Reading {
	News *news;
	Buffer *pieces; /* of a message that is not yet whole */
} Reading;

typedef void FormatReader(const Reading *reading, const char *type, Json *line);

FormatReader read_claude, read_codex, read_events, read_gemini, read_grok, read_opencode;

/* Each of these first ends the message that has come in pieces. An empty text is no event. */
void tell_message(const Reading *reading, const char *text);
void tell_thinking(const Reading *reading, const char *text);
void tell_error(const Reading *reading, const char *text);
/* It also notes a question, if the tool is one for asking. */
void tell_call(const Reading *reading, const char *id, const char *tool, const Json *input);
void tell_output(const Reading *reading, const char *id, const char *text, bool failed);
void tell_usage(const Reading *reading, int64_t input_tokens, int64_t output_tokens);
/* The turn is over; unless it @failed, as it should be. */
void tell_end(const Reading *reading, bool failed, const char *cause);

/* Holds back no more than an event's text; a longer message becomes several. */
void tell_piece(const Reading *reading, const char *text);
void end_pieces(const Reading *reading);

void note_conversation(const Reading *reading, const char *id);
void note_question(const Reading *reading, const char *text);

/* A count of tokens, small enough that a few can be added. */
int64_t count_of(const Json *object, const char *key);
/* Allocated: a string, or one line for each of a list's strings and text blocks. */
char *text_of(const Json *content);
