/* The operations on sandboxes and their layers. */
#pragma once

#include "src/supervisor/operations.h"

/* op_sandboxes.c */
Handler op_sandbox_create, op_sandbox_inspect, op_directories;
/* op_layers.c */
Handler op_layers, op_squash;
