/* The handlers for sessions and commands as programs drive them. */
#pragma once

#include "src/supervisor/operations.h"

Handler op_session_create, op_exec, op_command_write, op_command_read;
