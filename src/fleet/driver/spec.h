/* The payload of a driver's `create`, from a session's terms. */
#pragma once

#include "src/supervisor/session.h"

/* @files_bytes is the size of what the guest will be given. */
Json *spec_for(const Session *session, uint64_t files_bytes);
/* The most that such a guest can hold. */
uint64_t spec_capacity(const Json *payload);
