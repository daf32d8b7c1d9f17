/*
 * Files, reached through directory descriptors. These are thin over the system calls and report as they do: -1 and
 * errno. The caller knows what it was doing, and words the Error.
 */
#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/base/buffer.h"
#include "src/base/strlist.h"

/* Closes *@fd if it is open and sets it to -1. Keeps errno. */
void close_fd(int *fd);
#define _cleanup_close_ _cleanup_(close_fd)

/*
 * Opens @path without leaving @directory or following any link; "" is the directory itself. Never waits on a FIFO.
 * open_beneath_by_steps() is what it falls back on where openat2() is missing or barred.
 */
int open_beneath(int directory, const char *path, int flags, mode_t mode);
int open_beneath_by_steps(int directory, const char *path, int flags, mode_t mode);
/* The same for reading a regular file; anything else is EINVAL. */
int open_regular_beneath(int directory, const char *path, struct stat *status);

/* The directory that holds @path, in the same way, for the *at() calls. */
int open_parent_beneath(int directory, const char *path);
/* As lstat(), in the same way. Where something on the way is no directory, the path is missing: ENOENT. */
int stat_beneath(int directory, const char *path, struct stat *status);

static inline bool same_file(const struct stat *a, const struct stat *b)
{
	return a->st_ino == b->st_ino && a->st_dev == b->st_dev;
}

int write_all(int fd, const void *data, size_t size);
/* Appends all that @fd gives to @content; EFBIG if that is more than @limit bytes. */
int read_all(int fd, size_t limit, Buffer *content);
/* These two follow links: they are for paths that we or the user chose. */
int read_file(int directory, const char *path, size_t limit, Buffer *content);
int write_file(int directory, const char *path, const void *data, size_t size, mode_t mode);
/* An allocated copy of a link's target, or NULL. */
char *read_link(int directory, const char *path);

/* Copies the first @size bytes into the empty file @to, by reflink if it can. Holes stay holes. */
int copy_content(int from, int to, uint64_t size);
/* Appends the names in an open directory, without "." and "..", in no order. */
int list_directory(int directory, StringList *names);
/* As mkdir -p. */
int make_directories(int directory, const char *path, mode_t mode);
/* As rm -rf, at any depth and whatever the modes; follows no link. A missing @path is no failure. */
int remove_tree(int directory, const char *path);
/* The bytes on disk beneath @path. What cannot be read counts as nothing. */
uint64_t disk_usage(int directory, const char *path);
