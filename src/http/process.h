/* ephrun-httpd as a process, and its port. The port is the supervisor's, so clients wait out a restart. */
#pragma once

#include "src/http/plan.h"

typedef struct Httpd {
	int lock; /* shared with the process, so that the next supervisor can wait for its end */
	int listener;
	char address[INET6_ADDRSTRLEN];
	int port;
	pid_t pid; /* 0 if none runs */
	int control; /* readable once it has ended */
} Httpd;

#define HTTPD_NONE                                        \
	{                                                 \
		.lock = -1, .listener = -1, .control = -1 \
	}

/* Unless the plan names a port, it takes @former_port if that is free. A listener that suits is kept. */
int httpd_listen(Httpd *httpd, const char *directory, const ServePlan *plan, int former_port, Error *error);
/* Returns once it serves. */
int httpd_start(Httpd *httpd, const ServePlan *plan, Error *error);
bool httpd_is_alive(const Httpd *httpd);
/* Gives its status, as waitpid() does. */
int httpd_stop(Httpd *httpd);
/* Also gives up the port. */
void httpd_close(Httpd *httpd);
