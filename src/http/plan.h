/* What the server should be, from the flags of `serve` over the user's [http] settings. */
#pragma once

#include <netinet/in.h>

#include "src/base/instance.h"
#include "src/base/json.h"
#include "src/http/origin.h"
#include "src/supervisor/settings.h"
#include "src/supervisor/supervisor.h"

#define SERVE_USUAL_PORT 7411
#define SERVE_PORT_NOT_GIVEN (-1)

typedef union SocketAddress {
	struct sockaddr any;
	struct sockaddr_in in;
	struct sockaddr_in6 in6;
} SocketAddress;

/* Starts as { 0 }. */
typedef struct ServePlan {
	SocketAddress address; /* without a port */
	char address_text[INET6_ADDRSTRLEN];
	int port;
	Origin origin; /* of its URL; a port of 0 stands for the one that it gets */
	bool public;
	Json *order; /* see protocol.h; it lacks `url` */
} ServePlan;

void serve_plan_clear(ServePlan *plan);
/* Whether @name is an argument of `serve` that says how to serve. */
bool serve_plan_takes(const char *name);
int serve_plan_check_settings(Supervisor *supervisor, const Settings *settings, Error *error);
/* Paths in @flags are absolute. It reads the certificate and the key. */
int serve_plan_make(const Instance *instance, const Json *flags, ServePlan *plan, Error *error);
/* Allocated. */
char *serve_plan_url(const ServePlan *plan, int port);
