/* What a helper that calls servers outside gives up before it reads a stranger's bytes. */
#pragma once

#include "src/base/error.h"

/* It can then run no program, signal or trace no process, and with Landlock write only in @directory, if any. */
int confine_caller(const char *directory, Error *error);
/* The same for one that only answers: it can open no socket but a Unix one, and only read in @directory. */
int confine_listener(const char *directory, Error *error);
/* The same for a caller that writes nothing, and reads these files as they are now. Any may be NULL. */
int confine_reader(const char *const *files, size_t count, Error *error);
