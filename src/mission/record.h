/* A mission's record: what was asked for, how far it has got, and the messages that it was sent. */
#pragma once

#include "src/mission/missions.h"

/* One argument of a program holds 128 KiB. */
#define MISSION_MESSAGE_MAX 100000

/* These numbers are stored. */
typedef enum MissionStatus {
	MISSION_PENDING,
	MISSION_ACTIVE,
	MISSION_NEEDS_YOU,
	MISSION_COMPLETED,
	MISSION_FAILED,
	MISSION_INTERRUPTED,
	MISSION_STATUS_COUNT,
} MissionStatus;

/* The next thing to do for an active mission. These numbers are stored. */
typedef enum Step {
	STEP_PREPARE,
	STEP_START, /* the turn's command, unless `operation` has started it */
	STEP_FOLLOW,
	STEP_DELIVER,
} Step;

/* While the mission is active, this is its runner's alone. */
typedef struct Progress {
	Step step;
	int64_t turn; /* from 1; each is one run of the agent's program */
	int64_t losses; /* turns in a row that were lost with their session's processes */
	char *session;
	int64_t workspace;
	int64_t command;
	char *operation;
	char *conversation; /* the agent's own name for it; or NULL */
	int64_t log_offset; /* the command's output before this has become events... */
	int64_t events_size; /* ...and this much of the events' file */
	char *said; /* the agent's last message in this turn; or NULL */
	char *question; /* that it asked with a tool; or NULL */
	char *fault; /* that its stream reported; or NULL */
	int64_t concluded; /* 1 if its stream has come to its proper end */
	int64_t unfinished; /* 1 from a turn's start until it has gone well: the next one takes no new message */
	char *refusal; /* of its publish, which the agent has yet to mend; or NULL */
	int64_t revision; /* that it last published; or 0 */
} Progress;

/* Starts as { 0 }. Strings that are not marked are never NULL. */
typedef struct Mission {
	char *id;
	char *sandbox_id;
	char *checkout;
	char *agent;
	char *title;
	char *project; /* a slug; or NULL */
	char *track; /* or NULL */
	Json *order; /* the arguments of mission.start, but for the prompt and all variables */
	Buffer sealed; /* those variables */
	int64_t created_ms;
	int64_t updated_ms;
	MissionStatus status;
	char *reason; /* one word for programs, and a sentence and a hint for people; or NULL */
	char *detail;
	char *hint;
	char *stop; /* the reason for which it is to be interrupted; or NULL */
	Progress progress;
} Mission;

void progress_clear(Progress *progress);
void mission_clear(Mission *mission);
#define _cleanup_mission_ _cleanup_(mission_clear)

/* Lays over @terms those that it was started with. */
void mission_add_terms(const Mission *mission, Terms *terms);

const char *mission_status_name(MissionStatus status);
static inline bool mission_is_underway(const Mission *mission)
{
	return mission->status == MISSION_PENDING || mission->status == MISSION_ACTIVE;
}

/* It has left its work for review, or its publish was refused. */
bool mission_awaits_verdict(const Mission *mission);

/* Replaces *@mission. ERROR_NOT_FOUND if there is none. */
int mission_load(Db *db, const char *id, Mission *mission, Error *error);
/* The same for a call: `mission_id`, which an MCP server must be allowed to reach. Gives the open Missions. */
Missions *mission_load_for(Request *request, Mission *mission, Error *error);

/* Any member may be 0. Ids come newest first. */
typedef struct MissionFilter {
	const char *project;
	const char *track;
	const char *status;
	int64_t limit;
	const char *older_than; /* an id; ERROR_NOT_FOUND if it is none */
} MissionFilter;

int mission_list(Db *db, const MissionFilter *filter, StringList *ids, Error *error);
/* The @count that have ended last, the earliest of them first. */
int mission_list_last_ended(Db *db, int64_t count, StringList *ids, Error *error);
int mission_list_awaiting_verdict(Db *db, StringList *ids, Error *error);

/* What a project needs to know of one of its missions. */
typedef struct Attempt {
	char *id;
	char *track; /* or NULL */
	char *session;
	int64_t workspace;
	MissionStatus status;
	bool left_for_review;
} Attempt;

typedef struct AttemptList {
	Attempt *items;
	size_t count;
	size_t capacity;
} AttemptList;

void attempt_list_clear(AttemptList *attempts);
/* Oldest first. */
int mission_list_attempts(Db *db, const char *project, AttemptList *attempts, Error *error);

/* The id of the one that this call, or one with its key, has made; or NULL. */
int mission_find_made(Db *db, const char *sandbox_id, const char *operation, const char *key, char **id, Error *error);

/* Each of these may be within a transaction. */
int mission_insert(Db *db, const Mission *mission, const char *operation, const char *key, Error *error);
int mission_save_order(Db *db, const Mission *mission, Error *error);
int mission_save_progress(Db *db, const Mission *mission, Error *error);
/* The status, with its reason, detail and hint. It takes back any order to stop. */
int mission_save_status(Db *db, const Mission *mission, Error *error);
int mission_order_stop(Db *db, const char *id, const char *reason, Error *error);
int mission_link(Db *db, const char *id, const char *project, const char *track, Error *error);
int mission_delete(Db *db, const char *id, Error *error);

/* For a later turn. */
int mission_add_message(Db *db, const char *id, const char *text, const char *operation, Error *error);
int mission_count_messages_of(Db *db, const char *operation, int64_t *count, Error *error);
int mission_count_messages_waiting(Db *db, const char *id, int64_t *count, Error *error);
/* Gives the oldest message that waits to @turn. */
int mission_take_message(Db *db, const char *id, int64_t turn, Error *error);
/* Allocated: that of @turn, or if it has none, of the last turn that had one. *@own says which. */
char *mission_get_message(Db *db, const char *id, int64_t turn, bool *own, Error *error);
