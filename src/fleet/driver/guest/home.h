/*
 * The part of ephrun-guest that runs in the session at home. Each command of the guest has a stand-in there for as long
 * as any of its processes lives. So while the session has no process, its files are the whole truth.
 */
#pragma once

#include "src/fleet/driver/wire/frames.h"
#include "src/fleet/driver/wire/order.h"
#include "src/fleet/driver/wire/plan.h"

typedef enum SyncKind {
	SYNC_PUSH,
	SYNC_BOTH,
	SYNC_BOTH_IF_QUIET, /* only a push while any stand-in lives: the session is frozen, and its files must be still
			     */
} SyncKind;

/* Opens a channel to the guest. */
int home_connect(Channel *channel, Error *error);
/* Gives a descriptor that holds the lock @name on the desk. */
int home_lock(const char *name, int operation);
/* Brings both sides level. @ports, which may be NULL, gets those on which the guest listens, in decimal. */
int home_sync(const GuestPlan *plan, SyncKind kind, StringList *ports, Error *error);
/* The same before a command, of which it notes that it will leave changes. Gives the stand-in's lock. */
int home_begin_command(const GuestPlan *plan, Error *error);
/* Whether the guest may have changes that home has not. */
bool home_is_behind(void);

/* Runs the command in the guest, and ends as it does. A @helper leaves no process, and has no attendant. */
int stand_in(const GuestPlan *plan, Order *order, bool helper, SyncKind afterwards, Error *error);

/* Starts a child that, unless another does already, keeps the files level and carries connections both ways. */
pid_t attendant_start(void);
void attendant_stop(const pid_t *attendant);
