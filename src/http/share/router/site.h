/* The shares that the router serves, and the control socket on which the supervisor offers and withdraws them. */
#pragma once

#include "netns/gateway/loop.h"
#include "src/http/share/router/message.h"

typedef struct Site {
	char *id;
	Face face;
	HostName host;
	int64_t expires_ms; /* or 0 */
	Watch inlet; /* it hangs up when the session's gateway ends */
	int offer; /* the connection that brought it */
	size_t visits;
	LIST_ENTRY(Site) link;
} Site;

/* The process ends when no site is left. */
void sites_start(void);
Site *site_find(const HostName *host);
bool site_has_expired(const Site *site);
/* Gives a socket on which a connection to the site's server will come, or which hangs up; or -1. */
int site_dial(const Site *site);
