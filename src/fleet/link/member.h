/*
 * This supervisor as a member of a fleet. While its settings have a [fleet], one thread keeps ephrun-node running,
 * hears what that says, and looks at the settings each second.
 */
#pragma once

#include "src/base/socket.h"
#include "src/fleet/link/config.h"
#include "src/supervisor/waiting.h"

/* How long whoever asks about the fleet itself waits for the first attempt to join. */
#define JOIN_PATIENCE_MS (15 * SECOND_MS)

typedef struct Standing {
	char *name; /* NULL outside a fleet */
	bool is_worker;
	bool encrypted;
	bool has_credentials;
	bool connected;
	Error problem; /* unless connected */
	char *url;
	char *role; /* NULL until it has connected */
	int64_t lease_ms;
	int64_t epoch; /* 0 unless trusted */
} Standing;

void standing_clear(Standing *standing);
/* Reads the settings if they have changed. A fault in [fleet] is a failure, and the former settings then stay. */
int member_refresh(Supervisor *supervisor, Error *error);
/* Until @patience_ms after ephrun-node's start, it waits for the first attempt to join. */
Standing member_standing(Supervisor *supervisor, int64_t patience_ms);
/* Our own node as it was last advertised. */
void member_describe(Node *node);
/* To ephrun-node. */
int member_send(const Json *message, const FdList *fds, Error *error);
/* A query of protocol.h. @epoch may be NULL. */
int member_query(Supervisor *supervisor, const char *verb, const char *node, bool draining, int64_t *epoch,
		 Error *error);

/* The extension's steps. */
void member_recover(Supervisor *supervisor);
void member_shut_down(Request *request);
void member_stop(Supervisor *supervisor);
void member_close(Supervisor *supervisor);
