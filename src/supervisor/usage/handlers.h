/* The operations that show what sessions are doing and what they use. */
#pragma once

#include "src/supervisor/operations.h"

/* op_picture.c */
Handler op_snapshot, op_topology;
/* op_resources.c */
Handler op_resources, op_cgroup, op_top;
