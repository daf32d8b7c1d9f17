/*
 * Named steps at which a test can stop a program, to kill it or another; see tests/faults/points.py. They exist only
 * after `configure --enable-fault-points`, and do nothing unless EPHRUN_FAULT_BOARD names the test's file.
 */
#pragma once

#include <stddef.h>
#include <sys/types.h>

#ifdef ENABLE_FAULT_POINTS

/* By this the test finds every name in the programs. */
#define FAULT_MARK "fault-point:"

/* The descriptor that fault_hand_down() passes on is no higher. */
#define FAULT_LAST_FD 127

void fault_reach(const char *marked_name, pid_t helper);
/* Between fork and exec: NAME=VALUE, with which the new program has the points too; or NULL. */
char *fault_hand_down(void);

/* Here the test can also have the process @helper killed, before that has time to finish. */
#define FAULT_POINT_OF(name, helper) fault_reach(FAULT_MARK name, helper)

#else

#define FAULT_LAST_FD 0
#define FAULT_POINT_OF(name, helper) ((void)0)

static inline char *fault_hand_down(void)
{
	return NULL;
}

#endif

#define FAULT_POINT(name) FAULT_POINT_OF(name, 0)
