/*
 * A runner is the job that carries one active mission through its steps. Each step is recorded before it is taken and
 * can be taken again, so the runner of a later supervisor goes on from the record.
 */
#pragma once

#include "src/mission/variables.h"
#include "src/supervisor/session.h"

struct Runner {
	Missions *missions;
	char *id;
	int wake; /* an eventfd */
	/* The rest is the job's alone. */
	Mission mission;
	Variables variables;
	Sandbox *sandbox;
};

/* Under the missions' lock. It takes over @mission. */
int runner_start(Missions *missions, Mission *mission, Error *error);
void runner_wake(Runner *runner);
/* Allocated: the idempotency key under which its present turn publishes. */
char *runner_publish_key(const Mission *mission);

/* For the steps. Each leaves the mission at its next step or with another status, unless the supervisor is exiting. */
int step_prepare(Runner *runner, Error *error);
int step_start(Runner *runner, Error *error);
int step_follow(Runner *runner, Error *error);
int step_deliver(Runner *runner, Error *error);

/* Takes in what others may have changed of the record: its project, and an order to stop. */
int runner_refresh(Runner *runner, Error *error);
int runner_save(Runner *runner, Step step, Durability durability, Error *error);
/* Sets the status in memory, with @why's message and hint. Gives 0. */
int runner_end(Runner *runner, MissionStatus status, const char *reason, const Error *why);
/* The same for the order to stop. */
int runner_end_stopped(Runner *runner);
/* One of our own, as the mission's caller would have made it. */
Request *runner_request(Runner *runner, Error *error);
/* The arguments of an own_call() on the mission's session. */
Json *runner_params(const Runner *runner);
/* The mission's session, locked, if that is open; else NULL. */
Session *runner_session(const Runner *runner);
bool runner_has_session(const Runner *runner);
