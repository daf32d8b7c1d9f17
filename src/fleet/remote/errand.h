/* An owner's call on a twin, as its worker serves it. */
#pragma once

#include "src/fleet/link/link.h"
#include "src/supervisor/session.h"

/* Starts as { 0 }. */
typedef struct Errand {
	LinkRequest *call;
	const char *run;
	Session *twin; /* locked */
	Request *request; /* our own, with the settings, once it has been made */
} Errand;

void errand_end(Errand *errand);
#define _cleanup_errand_ _cleanup_(errand_end)

int errand_find_twin(LinkRequest *call, Errand *errand, Error *error);
/* The same, if the run that the call names still lives. Else the failure has `stopped`. */
int errand_find_run(LinkRequest *call, Errand *errand, Error *error);
int errand_make_request(Errand *errand, Error *error);
/* The twin's present init is that run's. */
int errand_note_run(const Errand *errand, Error *error);
bool errand_run_lives(const Errand *errand);
int errand_check_stream(const LinkRequest *call, LinkStream kind, Error *error);

/* Allocated: @name in the twin's directory. */
char *twin_path(const Session *twin, const char *name);
