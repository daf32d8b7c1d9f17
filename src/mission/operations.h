/* What the handlers of the operations on missions share. */
#pragma once

#include "src/mission/record.h"
#include "src/supervisor/operations.h"

/* op_start.c */
Handler op_mission_start;
int mission_check_settings(Supervisor *supervisor, const Settings *settings, Error *error);
/* Fails unless @text can be given to an agent. */
int mission_check_message(const char *text, Error *error);

/* op_watch.c */
Handler op_mission_ls, op_mission_show, op_mission_logs, op_mission_wait;
