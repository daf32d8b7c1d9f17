/* What one path holds at one time, and where its content can be read. */
#pragma once

#include <sys/stat.h>

#include "src/base/buffer.h"
#include "src/base/error.h"

/* These numbers are stored. */
typedef enum VersionKind {
	VERSION_ABSENT = 0,
	VERSION_FILE = 1,
	VERSION_LINK = 2,
	VERSION_DIRECTORY = 3,
	VERSION_SPECIAL = 4, /* a socket, FIFO or device */
} VersionKind;

/* { 0 } is an absent one. */
typedef struct Version {
	VersionKind kind;
	mode_t mode; /* permission bits alone */
	uint64_t size;
	struct timespec mtime;
	dev_t device;
	ino_t inode;
	/* The content is at `path` beneath `root`, a descriptor that its Tree owns, or else in `content`. */
	int root;
	bool immutable; /* it lies in a layer, and may be hard-linked */
	char *path;
	char *content;
} Version;

VersionKind version_kind_of(mode_t mode);
void version_clear(Version *version);
Version version_copy(const Version *version);
Version version_from_stat(const struct stat *status, int root, const char *path);
/* A file or a link that exists in memory alone. Takes over @content. */
Version version_from_content(VersionKind kind, mode_t mode, Buffer *content);
Version version_directory(mode_t mode);

static inline bool version_has_content(const Version *version)
{
	return version->kind == VERSION_FILE || version->kind == VERSION_LINK;
}

/* Appends a file's bytes or a link's target. More than @limit bytes is ERROR_LIMIT. */
int version_read(const Version *version, size_t limit, Buffer *content, Error *error);
/* Hands the content, of any size, to @take piece by piece; never more than `size` bytes. */
int version_stream(const Version *version, void (*take)(void *context, const char *data, size_t size), void *context,
		   Error *error);
/* The same at the cost of the data alone: it leaves out the pieces that are all zeros, be they holes or not. */
typedef void DataTaker(void *context, uint64_t offset, const char *data, size_t size);
int version_stream_data(const Version *version, DataTaker *take, void *context, Error *error);
/* Carries *@hash on over the content as hash_bytes() would, without reading holes. */
int version_hash(const Version *version, uint64_t *hash, Error *error);
/* An order in which the names of one file are equal. Content in memory has the inode 0. */
int version_compare_inodes(const Version *a, const Version *b);
/* 1 if kind and content are the same, 0 if not. version_equal() also compares the modes. */
int version_same_content(const Version *a, const Version *b, Error *error);
int version_equal(const Version *a, const Version *b, Error *error);

/*
 * Creates @name in @directory as a copy of a file or link, with its mode. @mtime NULL stamps it with the present.
 * With @file, a regular file's descriptor is left open there, for syncing; else it is -1.
 */
int version_create(const Version *version, int directory, const char *name, const struct timespec *mtime, int *file,
		   Error *error);
