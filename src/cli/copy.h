/* `ephrun cp`: the client does the host's side itself, and the session's with the file operations. */
#pragma once

#include "src/cli/cli.h"

/* A file goes in pieces of this size, which as base64 is the most that one read gives. */
#define COPY_PIECE (MIB / 4 * 3)
#define COPY_DEPTH_MAX 256

typedef struct Copy {
	Cli *cli;
	char *session;
	int64_t files;
	int64_t bytes;
	StringList warnings;
} Copy;

void copy_clear(Copy *copy);
/* The arguments of a file operation on @path in the session. */
Json *copy_params(const Copy *copy, const char *path);
/* Takes over @params, and gives the result or NULL. */
Json *copy_call(Copy *copy, OperationId operation, Json *params, Error *error);
/* The name that @source gets within a directory; "" if it ends in "." or "..", and so stands for its contents. */
char *copy_name(const char *source);
/* Warns of a socket, FIFO or device. Gives 0. */
int copy_skip(Copy *copy, const char *path);
int copy_check_depth(const char *path, unsigned depth, Error *error);

int copy_in(Copy *copy, const char *source, const char *destination, Error *error);
int copy_out(Copy *copy, const char *source, const char *destination, Error *error);
