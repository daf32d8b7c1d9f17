/* ephrun-node as a process. */
#pragma once

#include "src/base/instance.h"
#include "src/base/json.h"

typedef struct NodeProcess {
	pid_t pid; /* 0 if none runs */
	int control;
} NodeProcess;

/* @counters is the memory file of protocol.h. */
int node_process_start(NodeProcess *process, const Instance *instance, const Json *join, int counters, Error *error);
/* Unless it @leaves, its lease stays for the next. */
void node_process_stop(NodeProcess *process, bool leaves);
