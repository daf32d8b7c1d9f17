/* The broker as a process: finding it, starting it, calling it, and its books. Any thread may call these. */
#pragma once

#include "src/base/socket.h"
#include "src/mission/missions.h"

/* Starts with `name` and `.connection = -1`; see protocol.h. */
typedef struct BrokerCall {
	const char *name;
	Json *arguments; /* made by broker_call_set() */
	FdList lent;
	bool starts; /* a broker is started if none runs */
	Json *answer;
	FdList received;
	int connection;
} BrokerCall;

void broker_call_clear(BrokerCall *call);
/* Takes over @value. */
void broker_call_set(BrokerCall *call, const char *key, Json *value);
/* ERROR_NOT_FOUND if no broker runs, and none was to be started. */
int broker_call(Supervisor *supervisor, BrokerCall *call, Error *error);
/* Ends it, if it runs, and waits until it has. */
void broker_stop(Supervisor *supervisor);

/* *@db is NULL if no broker has ever run. */
int broker_find_books(Supervisor *supervisor, Db **db, Error *error);
