/* The ends of commands that the disk would not take. They are kept in memory, and written once it does. */
#pragma once

#include "src/supervisor/command_record.h"
#include "src/supervisor/sandbox.h"

void unrecorded_add(Sandbox *sandbox, int64_t workspace, const CommandEnd *end, const Json *outcome);
/* Writes those that it can. With none it takes no lock. */
void unrecorded_catch_up(Sandbox *sandbox);
/* Sets in @json what the record of that command lacks, if anything. */
void unrecorded_describe(Sandbox *sandbox, int64_t workspace, uint32_t number, Json *json);
void unrecorded_free(Unrecorded *first);
