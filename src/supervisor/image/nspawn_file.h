/* Finding a root's .nspawn file, judging whether the user placed it, and turning what it grants into terms. */
#pragma once

#include "runtime/nspawn.h"
#include "src/supervisor/request.h"

/* Reads the file for the root called @name, if there is one, and warns of all in it that has no effect. */
int nspawn_file_load(Request *request, const char *name, Terms *terms, Nspawn *settings, Error *error);
/* Whether the user has one for the image @name. */
bool nspawn_file_exists(const Request *request, const char *name);
