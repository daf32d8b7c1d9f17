/* Holds a tenant to its quota, and its sessions to their anti-affinity, at the moment that a session is recorded. */
#pragma once

#include "src/supervisor/enrolment.h"
#include "src/supervisor/operations.h"

int quota_enrol(Request *request, Enrolment *enrolment, Error *error);

Handler op_quota;
