/* A project's decisions: questions that are open, and those that have their answer. */
#pragma once

#include "src/mission/missions.h"

typedef enum DecisionFilter {
	DECISIONS_ALL,
	DECISIONS_OPEN,
	DECISIONS_ANSWERED,
} DecisionFilter;

/* All but the question may be NULL. */
typedef struct Decision {
	const char *question;
	const char *rationale;
	const char *kind;
	const char *answer;
} Decision;

/* Both are within a transaction, and give the catalog's decision_fields. The same @operation adds one only. */
Json *decision_add(Db *db, const char *slug, const Decision *decision, const char *operation, Error *error);
/* @name is its `id` or its `at`. */
Json *decision_answer(Db *db, const char *slug, const char *name, const char *answer, Error *error);

/* Appends, newest first, those before the number @before, unless that is 0. Gives 1 if more do not fit @room. */
int decision_list(Db *db, const char *slug, DecisionFilter filter, int64_t before, size_t *room, Json *list,
		  Error *error);
int decision_count_open(Db *db, const char *slug, int64_t *count, Error *error);
