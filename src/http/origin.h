/* Hosts and origins, as a request's headers and the user's settings give them. */
#pragma once

#include "src/base/macro.h"

#define HOST_NAME_LENGTH_MAX 253

typedef struct Origin {
	bool secure;
	char host[HOST_NAME_LENGTH_MAX + 1]; /* in lower case; an IPv6 address has its brackets */
	unsigned port;
} Origin;

/* "HOST[:PORT]". With no port, it is that of the scheme. */
bool origin_parse_authority(const char *text, bool secure, Origin *origin);
/* "http[s]://HOST[:PORT][/]" */
bool origin_parse(const char *text, Origin *origin);
/* As a browser writes it; allocated. */
char *origin_format(const Origin *origin);
bool origin_equal(const Origin *a, const Origin *b);
/* Whether the host is an address or "localhost": one that no stranger's name server can point at us. */
bool origin_is_literal(const Origin *origin);
bool origin_is_loopback(const Origin *origin);
