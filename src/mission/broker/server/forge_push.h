/*
 * The commands at the start of a push, as git-receive-pack takes them, and the rule that they are held to. It is
 * strict: what a forge might read in another way is malformed.
 */
#pragma once

#include "src/base/buffer.h"
#include "src/base/strlist.h"

#define PUSH_COMMANDS_MAX (256 * KIB)

typedef enum PushState {
	PUSH_INCOMPLETE,
	PUSH_COMPLETE,
	PUSH_MALFORMED,
} PushState;

typedef struct PushCommand {
	char *ref;
	bool deletes;
} PushCommand;

/* Starts as { 0 }. */
typedef struct Push {
	PushState state;
	size_t offset; /* of the first line that has not been read */
	struct {
		PushCommand *items;
		size_t count;
		size_t capacity;
	} commands;
	bool has_options;
	bool has_sideband;
	bool wants_report;
} Push;

void push_clear(Push *push);
/* @body is all that has come so far. */
PushState push_read(Push *push, const Buffer *body);
/* Whether a complete push only makes or moves branches below @prefix. */
bool push_is_allowed(const Push *push, const char *prefix);
/* Appends the answer to one that is not, with a reason for each ref. It is of use if the push `wants_report`. */
void push_write_refusal(const Push *push, const char *prefix, Buffer *answer);
