/* The operations on boxes. */
#pragma once

#include "src/supervisor/operations.h"

/* op_create.c. The first is for `box.agent` too. */
Handler op_box_create, op_box_info;
/* op_use.c */
Handler op_box_exec, op_box_ls, op_box_inspect, op_box_rm, op_box_expose, op_box_unexpose, op_box_operation;
