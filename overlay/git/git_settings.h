/* The user's global git settings, as a session may have them: with includes resolved, and without credentials. */
#pragma once

#include "src/base/error.h"
#include "src/base/strlist.h"

/* Starts as { 0 }. */
typedef struct GitSettings {
	char *settings; /* for ~/.gitconfig */
	char *ignores; /* for ~/.config/git/ignore */
	char *attributes; /* for ~/.config/git/attributes */
	StringList files; /* that these came from, or would have if they existed */
	uint64_t digest; /* of those files' sizes and times, and of the variables that chose them */
} GitSettings;

void git_settings_clear(GitSettings *settings);

/*
 * Brings @settings up to date, as git would read them in @checkout with the caller's @environment. When nothing has
 * changed that costs a few stat() calls. Without git, or with settings that it cannot parse, the texts are empty.
 */
void git_settings_refresh(GitSettings *settings, const char *checkout, const StringList *environment);
