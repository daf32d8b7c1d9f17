/* Loading a sandbox: opening its stack, and taking over the sessions and commands that an earlier supervisor left. */
#pragma once

#include "src/supervisor/sandbox.h"

/* Does nothing the second time. */
int recovery_load(Sandbox *sandbox, Error *error);
/* As a job, with the Supervisor: loads every sandbox, since any may have commands that nobody else would settle. */
void recovery_load_all(void *supervisor);
