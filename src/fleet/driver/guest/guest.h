/* The part of ephrun-guest that runs in the guest. Each channel is served by a process of its own. */
#pragma once

#include "src/fleet/driver/guest/inet.h"
#include "src/fleet/driver/wire/frames.h"
#include "src/fleet/driver/wire/places.h"
#include "src/fleet/driver/wire/plan.h"

/* In memory where possible, so that the changes can still be fetched from a guest whose disk is full. */
#define GUEST_RECORDS GUEST_STATE "/records"
/* As the last sync brought it. */
#define GUEST_PLAN GUEST_RECORDS "/plan"

/* The guest has no network device. These take its connections, for home to make. */
typedef struct Porter {
	bool is_open;
	int resolver;
	int proxy;
	int ephrun;
	int outward; /* for every address but the loopback's; or -1 */
	Error why_not_outward;
	Listeners ports;
} Porter;

/* Serves channels on the standard streams, until those end. */
int guest_serve(Error *error);
/* Reads from @request, which has given its first frame, and answers on @answer. They may be one. */
int guest_sync(Reader header, Channel *request, Channel *answer, Error *error);
int guest_run(Channel *channel, Reader order, const GuestPlan *plan, Error *error);

/* Listens wherever @plan says, if it does not yet. */
void porter_follow(Porter *porter, const GuestPlan *plan);
/* Waits for one connection or query, and carries it. */
void porter_accept(const Porter *porter, Channel *channel);
void porter_connect(Channel *channel, uint16_t port);
/* A u32 for each port on which the guest's own programs listen. */
void porter_list_ports(const GuestPlan *plan, Buffer *ports);
int loopback_start(Error *error);
/* Leads every TCP connection that is not for the loopback to @listener. */
int catch_all(int listener, Error *error);
