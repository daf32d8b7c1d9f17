/* One run of a driver, for one action. It is bounded in time and in what it may write. */
#pragma once

#include "src/base/json.h"

typedef struct Call {
	/* {"id", "driver": {"name", "program", "environment", "probe_timeout" and its like, in milliseconds}} */
	const Json *record;
	const char *action;
	const Json *payload; /* NULL for null */
	const char *timeout_key; /* NULL for no limit */
	int64_t extra_ms;
	int stream; /* becomes its descriptor 3; 0 for none */
	/* Once this is readable, `hear` is called, or without one the call is given up. 0 for none. */
	int watched;
	int (*hear)(void *context, Error *error);
	void *context;
} Call;

/* Gives the `result`. After a failure, its process group has been killed. */
Json *call_driver(const Call *call, Error *error);
/* The same where only success matters. */
int call_driver_for_effect(const Call *call, Error *error);
/* `import` or `export`, of one file. */
int call_move_file(const Call *call, const char *host_path, const char *guest_path, unsigned mode, Error *error);
/* Says which driver and which action @error is about, and where to look. */
int call_blame(const Call *call, Error *error);
