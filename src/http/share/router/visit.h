/*
 * The connections to the router's public socket. Each request is routed by its own Host, and gets a connection of its
 * own to that share's server, which sees no byte past the request's body and whose bytes count only to the end of one
 * answer. Bodies are streamed, and a WebSocket is a tunnel from the moment that the server agrees to it.
 */
#pragma once

#include "src/http/share/router/site.h"

/* @descriptors is how many the process may have. */
void visits_start(size_t descriptors);
/* Closes the public socket. */
void visits_stop(void);
/* Resets every connection that has a request or a tunnel to @site. */
void visits_cut(const Site *site);
