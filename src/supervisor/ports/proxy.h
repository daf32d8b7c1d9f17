/*
 * The proxies on either side of a session's gateway: the user's, upstream, and the one inside that stands in for
 * nftables. All of these need the session's lock.
 */
#pragma once

#include "src/supervisor/session.h"

/* Part of a session's Network. */
typedef struct Proxies {
	StringList upstream; /* of the last command's caller, as upstream_parse() takes it */
	bool due; /* the gateway does not have that yet */
	bool inherited; /* it has whatever an earlier supervisor gave it */
} Proxies;

/* Those of the settings, or else the caller's, as upstream_parse() takes them. This one needs no lock. */
void proxy_choose_upstream(const Request *request, StringList *chosen);

/* Tells a running gateway what it must know before it gets rules that reach out. */
int proxy_prepare(Session *session, const char *directory, Error *error);
/* Has it open the proxy inside. */
int proxy_fall_back(const char *directory, Error *error);

/* Steps of the facility. */
int proxy_admit(Request *request, Session *session, StringList *variables, Error *error);
void proxy_conclude(Session *session, const CommandRecord *record, Json *outcome);
