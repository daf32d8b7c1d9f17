/* An exchange as the server sees it. It lasts for as long as libmicrohttpd has the request. */
#pragma once

#include <systemd/sd-event.h>

#include "src/http/server/bearer.h"
#include "src/http/server/exchange.h"
#include "src/http/server/peer.h"

#define HEAD_MAX (16 * KIB)

typedef enum FlowPhase {
	PHASE_NEW,
	PHASE_HEAD, /* it is checked, and the body not yet asked for */
	PHASE_BODY,
	PHASE_ANSWER,
} FlowPhase;

struct Flow {
	Exchange exchange; /* first, so that each is a pointer to the other */
	struct MHD_Connection *connection;
	Peer *peer;
	Bearer *bearer; /* once it is let in */
	FlowPhase phase;
	bool trusted;
	bool suspended;
	sd_event_source *hangup;
	AskOwner asks;

	char *target;
	StringList parameters;
	StringList query;
	BodyTaker *take;
	bool paused;
	size_t held_bytes;
	uint64_t progress; /* bytes of the body since the deadline last moved */
	uint64_t discarded;

	StringList headers; /* NAME=VALUE */
	unsigned status; /* 0 until it is answered */
	struct MHD_Response *response; /* until it is queued */
	Buffer output;
	size_t output_sent;
	bool wants_drained;
	bool ended; /* its service has no more part in it */
};

/* For libmicrohttpd. */
void *flow_new(void *context, const char *target, struct MHD_Connection *connection);
enum MHD_Result flow_handle(void *context, struct MHD_Connection *connection, const char *path, const char *method,
			    const char *version, const char *data, size_t *size, void **slot);
void flow_complete(void *context, struct MHD_Connection *connection, void **slot, enum MHD_RequestTerminationCode code);

void flow_free(Flow *flow);
/* Takes it from its service. It is answered with @error if there is one and that is still possible, and else cut. */
void flow_abandon(Flow *flow, unsigned status, const Error *error);
/* Abandons it, and gives false, if its token is no longer good. */
bool flow_check_token(Flow *flow);
/* Its service is done with it. */
void flow_end(Flow *flow);
void flow_suspend(Flow *flow);
void flow_resume(Flow *flow);

/* gate.c: checks the head and finds the endpoint, or else answers. */
void gate_admit(Flow *flow);
