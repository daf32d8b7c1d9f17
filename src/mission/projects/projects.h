/* Projects, as missions meet them. Each function does nothing for a mission that has no project. */
#pragma once

#include "src/mission/broker/broker.h"
#include "src/mission/record.h"

/* Starts as { 0 }. Whoever changes one calls schedule_review() and schedule_wake_all(). */
typedef struct Grant {
	bool publishes; /* its merge authority is `full`, and not `review-first` */
	Budget budget;
	int64_t parallel;
	StringList repositories;
} Grant;

void grant_clear(Grant *grant);
int grant_load(Missions *missions, const char *slug, Grant *grant, Error *error);

/* 1 if its work is to be published, and 0 if that is left for review. */
int mission_may_publish(Missions *missions, const Mission *mission, Error *error);

/* As a mission's `stop`: it is one too many for its grant, and is to be pending again. */
#define STOP_TO_WAIT "waiting"

typedef enum Admission {
	ADMISSION_NOW,
	ADMISSION_LATER, /* a new mission is taken, and stays pending */
	ADMISSION_NEVER, /* a new mission is refused; one that is pending already stays so */
} Admission;

/* Under the missions' lock, and perhaps in a transaction. Unless it may start now, @error says why. */
Admission project_admit(Missions *missions, const Mission *mission, Error *error);
/* Then no further turn may begin. */
bool project_is_paused(Missions *missions, const Mission *mission, Error *why);
/* Appends what the agent should know: the objective, the track and how it is accepted, and the decisions. */
int project_brief(Missions *missions, const Mission *mission, Buffer *text, Error *error);

/* Within the transaction that records a mission's end, and under the lock: notes the work that is due. */
int projects_note_end(Missions *missions, const Mission *mission, Error *error);
/* Without the missions' lock: has jobs do what is due. */
void projects_proceed(Missions *missions);
void projects_recover(Missions *missions);

/* It holds a mission's own publish to its grant, and has its track verified after any. */
extern const Facility project_facility;
