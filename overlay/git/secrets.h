/* What a session must not learn from git's settings and logs. */
#pragma once

#include "overlay/git/config.h"

/* Appends @text without the passwords and tokens in its URLs. */
void secrets_scrub_urls(const char *text, size_t size, Buffer *clean);
/* Removes credentials, what fetches them, and what cannot work without them or outside the host. */
void secrets_scrub_config(Config *config);
/* Appends the paths, as they are written, of the files in which @config says that credentials are kept. */
void secrets_list_files(const Config *config, StringList *files);
/* Whether a file of this name in a git directory is likely to hold credentials. */
bool secrets_in_file(const char *name);
