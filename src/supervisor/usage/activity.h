/* What each open session is doing, found without its lock, so that one long operation does not hide the rest. */
#pragma once

#include "src/supervisor/session.h"

#define ACTIVITY_COMMANDS_MAX 8

typedef struct Activity {
	Session *session;
	const char *state; /* as `ls` names it */
	size_t command_count;
	uint32_t commands[ACTIVITY_COMMANDS_MAX]; /* the numbers of some that run */
	uint32_t newest_command;
} Activity;

/* Starts as { 0 }. Oldest first. */
typedef struct ActivityList {
	Activity *items;
	size_t count;
	size_t capacity;
} ActivityList;

void activity_list_clear(ActivityList *list);
/* @sandbox may be NULL. */
void activity_list(Sandbox *sandbox, ActivityList *list);
/* {"id", "command_line", "started_ms"}; NULL if its record is gone. */
Json *activity_describe_command(const Activity *activity, uint32_t number);
