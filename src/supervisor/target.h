/* What "NAME" or "NAME:NUMBER" stands for: a command, in a session that may be a closed one. */
#pragma once

#include "src/supervisor/command.h"

typedef struct Target {
	char *name;
	int64_t workspace;
	Session *session; /* NULL if it is closed */
	uint32_t number;
	bool numbered;
} Target;

void target_clear(Target *target);
int target_find(Request *request, const char *id, Target *target, Error *error);
/* As a handler does, answers now if the command is settled, and else passes the request on. */
int target_wait(Request *request, const Target *target, const CommandWait *how, Error *error);
/* Fails with ERROR_NOT_FOUND. */
int target_has_ended(const Target *target, Error *error);
