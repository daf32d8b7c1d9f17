/*
 * What the supervisor and ephrun-broker agree on. A call is a connection to the broker's SOCK_SEQPACKET socket, with
 * one packet of JSON each way. The answer has "error" if it failed.
 *
 *   call      takes                                       gives
 *   admit     order; the listener and init's pidfd        nothing. The connection then stays until the broker ends
 *   errand    order                                       nothing. The mission's deferred requests are taken up
 *   find      token                                       silence_ms and the listener, if there is such a pass
 *   revoke    mission                                     nothing. Its deferred requests are dropped
 *   status                                                pid, health
 *   exit                                                  nothing. The connection ends as the broker does
 *
 * An order is all that one session may have:
 *
 *   token, upstream (as upstream_parse() takes it), forge (see forge.h)
 *   mission, project, mission_budget and project_budget: { tokens, usd_millis }
 *   providers: [ { name, protocols, url, bearer, key or fault } ], of which OWN_PROVIDER is the charter's
 *   models: [ { name, chain: [ { provider, model } ], defer, and the prices } ]
 *   queue_key: in base64. It seals the mission's deferred requests, and opens nothing else
 *   charter: sealed, in base64. A deferred request has it, so that a later supervisor can make the order again
 */
#pragma once

#include "src/base/macro.h"

#define BROKER_PROGRAM "ephrun-broker"
#define BROKER_VERSION 1
#define BROKER_PACKET_MAX (192 * KIB)

/* In the state directory. The broker gets its path as its argument, and the listening socket as its input. */
#define BROKER_DIRECTORY "broker"
#define BROKER_SOCKET "socket"
#define BROKER_DATABASE "broker.db"

/* No section of the settings can have this name. */
#define OWN_PROVIDER "(own)"
