/*
 * The one waiting call that follows a log for all of its streams, and the latest events that it has read. It has the
 * server's own authority: a stream takes from it only once the supervisor has answered a call of the stream's own.
 */
#pragma once

#include <sys/queue.h>

#include "src/http/events/page.h"
#include "src/http/server/ask.h"

typedef struct LogReader LogReader;
typedef struct Follower Follower;

/* Either call may have the follower leave. */
struct Follower {
	LIST_ENTRY(Follower) link;
	LogReader *reader;
	void (*news)(Follower *follower);
	void (*failed)(Follower *follower, const Json *failure);
};

struct LogReader {
	LIST_ENTRY(LogReader) link;
	LogName log;
	char *tenant; /* whose stream began it; or NULL */
	LIST_HEAD(, Follower) followers;
	Ask *ask;
	bool telling;
	/* `recent` is all that lies between these. */
	Place start;
	Place end;
	EntryList recent;
	size_t recent_size;
};

extern int64_t reader_count;

/* ERROR_UNAVAILABLE if the log has no reader, and there can be no more for @tenant, which may be NULL. */
int reader_check_room(const LogName *log, const char *tenant, Error *error);
/* @end is where the log was just seen to end. */
int reader_join(Follower *follower, const LogName *log, const char *tenant, Place end, Error *error);
/* Does nothing if it has not joined. */
void reader_leave(Follower *follower);
/* The index of the first of `recent` that comes after @position. */
size_t reader_find(const LogReader *reader, int64_t position);
