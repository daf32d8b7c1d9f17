/*
 * The router as a process: starting it and calling it. There is one for each place that shares listen at, which is
 * more than one only after the settings have changed. These block, and any thread may call them.
 */
#pragma once

#include "src/http/share/records.h"

/* Gives the connection that hangs up when the router has lost the share. @inlet is borrowed. */
int router_offer(const Instance *instance, const Share *share, int inlet, Error *error);
/* With no router there is nothing to do. */
int router_withdraw(const Instance *instance, const Share *share, Error *error);
