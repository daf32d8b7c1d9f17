/* The supervisor's advice names commands and flags. A model has tools and arguments, so it is told those. */
#pragma once

#include "mcp/tools.h"

/*
 * "run 'ephrun update b'" becomes "call update_workspace_session {"workspace_session_id":"b"}", and "--allow-revert"
 * becomes "allow_revert: true" if @current takes it. A command that is none of @tools is marked as the user's.
 */
char *hint_for_model(const ToolSet *tools, const Tool *current, const char *text);
