/* Sending the files that have changed on one side, and taking them in on the other. */
#pragma once

#include "src/fleet/driver/guest/inventory.h"
#include "src/fleet/driver/wire/frames.h"
#include "src/fleet/driver/wire/plan.h"

/* With the guest's id after it, a file's name until it is whole. */
#define DRAFT_PREFIX ".ephrun-"

typedef struct Transfer {
	const GuestPlan *plan;
	Inventory *inventory;
	Channel *channel;
	bool at_home; /* so the peer is hostile, and what was edited here meanwhile stays */
} Transfer;

/* Queues the entries, but no DONE. Sockets, FIFOs and devices are left out. */
int transfer_send(const Transfer *transfer, Error *error);
/*
 * Takes entries in until a DONE, which it leaves in @done. Nothing is written but beneath the plan's trees, and no link
 * is followed there. ERROR_UNAVAILABLE says that the peer is at fault.
 */
int transfer_receive(const Transfer *transfer, Frame *done, Error *error);

/* Whether the guest has an account of its own for commands, to which it gives the writable trees. */
bool guest_switches_user(const GuestPlan *plan);
