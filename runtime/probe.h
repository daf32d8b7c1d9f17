/* Tries each kernel feature that sessions need, for real, and gives the cure for what fails. */
#pragma once

#include "src/base/error.h"

typedef struct Probe {
	const char *name;
	bool ok;
	bool required; /* no session starts without it */
	char detail[sizeof(((Error *)0)->message)];
	char hint[sizeof(((Error *)0)->hint)];
} Probe;

typedef struct ProbeList {
	Probe *items;
	size_t count;
	size_t capacity;
} ProbeList;

void probe_list_clear(ProbeList *probes);
/* @scratch is an empty directory on the state's file system, which the caller removes. Safe among threads. */
void probe_kernel(const char *init_program, const char *scratch, ProbeList *probes);
