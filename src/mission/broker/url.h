/* The address of a server outside. */
#pragma once

#include "netns/proxy_http.h"
#include "src/base/strlist.h"

typedef struct Url {
	Authority authority;
	const char *path; /* all the rest, within the text */
} Url;

/* http:// or https://, without a user. */
bool url_parse(const char *text, Url *url);
/* Whether one of @hosts, each HOST or HOST:PORT, is @server. */
bool hosts_include(const StringList *hosts, const Authority *server);
/* Whether @text is ASCII without control characters, and so cannot end a line of HTTP. */
bool is_printable(const char *text);
