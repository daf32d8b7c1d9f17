/* `doctor --store`: verifies every sandbox and image, and clears what is debris. */
#pragma once

#include "src/supervisor/request.h"

/* In the state directory, before an id: where a plain `doctor` tries the kernel. */
#define DOCTOR_SCRATCH "doctor-"

/* Fills in the result's `store`, and its `ok`. */
void doctor_examine_store(Request *request);
