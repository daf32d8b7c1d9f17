/* The user's [share] settings. */
#pragma once

#include "src/base/instance.h"

#define SHARE_NAME_MAX 63
#define SHARE_LISTEN_MAX 107

/* Starts as { 0 }. */
typedef struct ShareConfig {
	char *domain; /* NULL unless sharing is set up */
	bool encrypted;
	uint16_t port; /* of the edge proxy; 0 for the scheme's own */
	char *listen; /* "ADDRESS:PORT", or the path of a unix socket */
	int64_t ttl_ms;
	char *relay;
	char *relay_directory;
} ShareConfig;

void share_config_clear(ShareConfig *config);
int share_config_load(const Instance *instance, ShareConfig *config, Error *error);
/* As share_config_load(), for a new share: ERROR_UNSUPPORTED without a domain, and it checks the hosts of [http]. */
int share_config_require(const Instance *instance, ShareConfig *config, Error *error);
/* Allocated. */
char *share_config_url(const ShareConfig *config, const char *name);

/* Fails if @place, a host or a URL that the HTTP server has or trusts, lies in the domain of shares. */
int share_config_check_console(const ShareConfig *config, const char *place, Error *error);
/* The same for the HTTP server, to which a fault in [share] is none. */
int share_check_console(const Instance *instance, const char *place, Error *error);
