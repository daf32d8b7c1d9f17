/* The address of a server outside. */
#pragma once

#include "netns/proxy_http.h"

typedef struct Url {
	Authority authority;
	const char *path; /* all the rest, within the text */
} Url;

/* http:// or https://, without a user. */
bool url_parse(const char *text, Url *url);
/* Whether @text is ASCII without control characters, and so cannot end a line of HTTP. */
bool is_printable(const char *text);
