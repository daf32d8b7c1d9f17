/* A guest's life, from its record on. These work in the guest's directory, whose lock they have inherited. */
#pragma once

#include "src/base/json.h"

/* Creates the guest, calls @ready, serves it until the process behind @pidfd or the guest ends, and deletes it. */
int keep_guest(const Json *record, int pidfd, void (*ready)(void), Error *error);
/* Deletes a guest that has lost its keeper. */
int sweep_guest(const Json *record, Error *error);
