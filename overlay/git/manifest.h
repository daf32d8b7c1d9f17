/* What lies beside a git layer's "tree": the list of its repositories, and the listings of their files. */
#pragma once

#include "src/base/error.h"
#include "src/base/memory.h"

#define MANIFEST_FILE "repositories"
/* In a common git directory: our copy of a core.excludesFile that lies outside the project. */
#define OUTSIDE_EXCLUDES "outside-excludes"

typedef struct GitRepository {
	char *path; /* these three are project paths */
	char *own;
	char *common;
	char *store; /* its name in the pool */
} GitRepository;

/* Starts as { 0 }. Sorted by path. */
typedef struct Manifest {
	GitRepository *items;
	size_t count;
	size_t capacity;
} Manifest;

typedef enum ListingKind {
	LISTING_INDEX,
	LISTING_HEAD,
	LISTING_KIND_COUNT,
} ListingKind;

void manifest_clear(Manifest *manifest);
int manifest_write(const Manifest *manifest, const char *directory, Error *error);
int manifest_read(Manifest *manifest, const char *directory, Error *error);
const GitRepository *manifest_find(const Manifest *manifest, const char *path);
/* The innermost repository that @path lies beneath, or NULL. A repository's own directory belongs to the next. */
const GitRepository *manifest_around(const Manifest *manifest, const char *path);

/* Where the layer at @directory has the project path @path, or @name in it. */
char *layer_file(const char *directory, const char *path, const char *name);
char *layer_listing_file(const char *directory, const GitRepository *repository, ListingKind kind);
