/* A sandbox's row of store.db, copied into its own directory, so that the list can be made again if it is lost. */
#pragma once

#include "src/supervisor/sandbox.h"

/* Unless the label is right already. */
int label_write(Sandbox *sandbox, Error *error);
/* The sandbox in the directory sandboxes/@id, or NULL if that has no label. */
Sandbox *label_read(Supervisor *supervisor, const char *id);
