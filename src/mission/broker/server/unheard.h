/*
 * Calls that the agent has left. A provider's count comes last, and takes in reasoning that no stream shows. So under a
 * budget such an answer is read to its end, for as long as its mission runs.
 */
#pragma once

#include "src/mission/broker/server/call.h"

#define UNHEARD_EACH_MAX 8

/* Takes over @call, whose exchange is gone. */
void unheard_add(Call *call);

/* A LoopTask. */
int64_t unheard_tend(void);
