/* Logins for git, as URL=VARIABLE: git gives that server the variable's value as a password, and stores nothing. */
#pragma once

#include "src/base/error.h"
#include "src/base/strlist.h"

/* Those that need no flag once their variable is handed in. It ends with NULL. For one server, the last counts. */
extern const char *const git_usual_logins[];

/* Adds git's settings for it, each as KEY=VALUE. No key holds an '='. */
int git_login_add(const char *login, StringList *settings, Error *error);
