/* The handlers of the operations on controllers and conversations. */
#pragma once

#include "src/supervisor/operations.h"

/* op_conversation.c */
Handler op_project_say, op_project_log;
/* Readies the request to wait for news, for its `wait_ms`. False if that time is up. */
bool control_may_wait(Request *request, Handler *resume);
