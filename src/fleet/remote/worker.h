/* A worker's part in the life of a twin. It answers the calls of protocol.h. */
#pragma once

#include "src/supervisor/extension.h"

extern const Facility worker_facility;

/* As an Extension's step of that name. */
int worker_confine(Request *request, Session *session, Error *error);
