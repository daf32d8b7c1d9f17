/* A project's control conversation: its deliveries, numbered from 1, and what their trailers do. */
#pragma once

#include "src/mission/missions.h"

#define DELIVERY_TEXT_MAX 8000
#define DELIVERIES_KEPT 2000

/* These numbers are stored. */
typedef enum Sender {
	SENDER_USER,
	SENDER_COORDINATOR,
	SENDER_CONTROLLER,
	SENDER_MISSION,
	SENDER_EPHRUN,
	SENDER_COUNT,
} Sender;

typedef struct Delivery {
	Sender sender;
	const char *text; /* of a longer one than the limit, the middle goes */
	const char *mission; /* that it comes from; or NULL */
	const char *key; /* or NULL. With the key of one that is there, nothing is done */
} Delivery;

/* What became of a delivery. Starts as { 0 }. */
typedef struct Delivered {
	int64_t number;
	bool repeated;
	bool steered; /* its trailer has set the project's status */
	Error ignored; /* why its trailer has not; the message is "" unless there was one */
} Delivered;

/* Within a transaction; and under the missions' lock, unless ephrun is the sender. @delivered may be NULL. */
int conversation_deliver(Db *db, const char *slug, const Delivery *delivery, Delivered *delivered, Error *error);
/* The same for a sentence of ephrun's own. */
_printf_(4, 5) int conversation_note(Db *db, const char *slug, Error *error, const char *format, ...);

/* 0 if there is none. */
int conversation_last(Db *db, const char *slug, int64_t *number, Error *error);
/* Appends the catalog's delivery_fields of those after the number @after. Gives 1 if more do not fit @room. */
int conversation_read(Db *db, const char *slug, int64_t after, size_t room, Json *list, Error *error);
