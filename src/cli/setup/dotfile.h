/* A text file of the user's, which may be a link into a repository of dotfiles and may be in use by its program. */
#pragma once

#include "src/base/buffer.h"
#include "src/base/error.h"

typedef struct Dotfile {
	char *path; /* with links followed */
	bool linked;
	bool exists;
	Buffer original;
	Buffer text; /* to be edited; without the byte order mark */
} Dotfile;

/* A missing file reads as empty. */
int dotfile_load(Dotfile *file, const char *path, Error *error);
bool dotfile_changed(const Dotfile *file);
/* Keeps links, mode, owner and byte order mark. ERROR_BUSY if someone else wrote the file since it was loaded. */
int dotfile_save(const Dotfile *file, Error *error);
void dotfile_clear(Dotfile *file);
