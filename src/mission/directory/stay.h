/* A call's stay where a mission works: in its session, or if that is closed, in a throwaway one with the same home. */
#pragma once

#include "src/mission/variables.h"
#include "src/supervisor/start.h"

/* Starts as { 0 }. */
typedef struct Stay {
	Mission mission;
	Variables variables;
	Terms terms; /* of a throwaway session */
	Start start; /* `created` says whether it is one, which the caller must see deleted */
	Session *session; /* started, and locked */
	bool was_running;
} Stay;

void stay_clear(Stay *stay);
/* From here on the request has the mission's directory and variables, by which a session's start goes. */
int stay_begin(Stay *stay, Request *request, Error *error);

Handler op_mission_shell, op_mission_export;
