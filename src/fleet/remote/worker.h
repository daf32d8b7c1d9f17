/* A worker's part in the life of a twin. It answers the calls of protocol.h. */
#pragma once

#include "src/supervisor/extension.h"

extern const Facility worker_facility;

/* As an Extension's steps of these names. */
int worker_confine(Request *request, Session *session, Error *error);
int worker_enrol(Request *request, Enrolment *enrolment, Error *error);
