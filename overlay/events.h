/* A sandbox's event log. Ids count up from 1 without a gap, and the oldest events give way to new ones. */
#pragma once

#include "overlay/stack.h"

/* All but the name may be NULL or 0. */
typedef struct Event {
	int64_t id;
	int64_t time_ms;
	const char *name;
	const char *operation;
	const char *session;
	Revision revision;
	const char *code; /* of a failure */
	const char *detail; /* for people; only the start of its first line is kept */
} Event;

/* Gives it its id and time. It may be within a transaction. */
int events_add(const Stack *stack, const Event *event, Error *error);
/* Takes the operation's id off its events of that name. */
int events_disown(const Stack *stack, const char *operation, const char *name, Error *error);
/* The ids of the oldest and the newest that are kept; 1 and 0 if there is none. */
int events_range(const Stack *stack, int64_t *first, int64_t *last, Error *error);

typedef struct EventFilter {
	int64_t after; /* ids */
	int64_t last;
	int64_t since_ms;
	const char *name; /* a glob */
	const char *session;
	const char *operation;
	bool newest_first;
} EventFilter;

/* Goes on while @take gives true. The event's strings last for the call. */
int events_list(const Stack *stack, const EventFilter *filter, bool (*take)(void *context, const Event *event),
		void *context, Error *error);
