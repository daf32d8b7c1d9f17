/* One request that is passed to a forge with its token, for as long as the session's order names the repository. */
#pragma once

#include "src/mission/broker/forge_kind.h"
#include "src/mission/broker/server/relay.h"

/* An Endpoint's kind. */
typedef enum ForgeDoor {
	FORGE_GIT,
	FORGE_API,
} ForgeDoor;

/* It points into the order and the exchange, so it does not last across a wait. */
typedef struct ForgeTarget {
	const char *name; /* as the grant spells it */
	const char *rest; /* of the request's path */
	const Json *host;
	const ForgeKind *kind;
} ForgeTarget;

/* The path after the endpoint's root. */
const char *forge_path(const Exchange *exchange);
/* Gives false once it has refused the exchange. */
bool forge_find_target(Exchange *exchange, ForgeTarget *target);
/* In plain text for git, which shows that. */
_printf_(3, 4) void forge_refuse(Exchange *exchange, unsigned status, const char *format, ...);

/* Each of these answers the exchange. This one sends its body, which is whole. */
void forge_pass_on(Exchange *exchange, const ForgeTarget *target);
/* This one sends @start, and then the rest of the body as it comes. */
void forge_stream_on(Exchange *exchange, const ForgeTarget *target, const Buffer *start);
