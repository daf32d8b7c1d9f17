/* Judges a database's file by reading it: its format, and whether it is whole. */
#pragma once

#include <stdint.h>

#include "src/base/error.h"

/* Fails for a @format that is newer than ours, or older than the first that was released. */
int db_refuse_format(const char *path, int64_t format, Error *error);
/*
 * Refuses a file of a format that db_open() would refuse, without making or changing any file. It must not be open in
 * this process, which would lose its locks.
 */
int db_check_format(const char *path, Error *error);
int db_verify_file(const char *path, Error *error);
