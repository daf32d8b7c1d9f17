/* A mission's settings, as systemd.nspawn(5) writes a machine's. They hold none of the caller's variables. */
#pragma once

#include "src/mission/record.h"
#include "src/supervisor/session.h"

typedef enum MachineForm {
	MACHINE_IN_PLACE, /* its home and its mounts are on the host */
	MACHINE_EXPORTED, /* all that it has is in one tree */
} MachineForm;

/* @request has the mission's own variables and directory. @session is locked. */
int machine_describe(const Request *request, const Mission *mission, const Session *session, MachineForm form,
		     Buffer *text, Error *error);
