/* Writes a new layer. Until layer_commit() succeeds it is debris, and layer_abort() removes it. */
#pragma once

#include "overlay/change.h"
#include "overlay/stack.h"

#define LAYER_BEFORE "before"
#define LAYER_WEIGHT_BYTES (64 * KIB)

typedef enum LayerTime {
	TIME_KEPT, /* the file keeps its mtime, and is hard-linked if it lies in a layer */
	TIME_PRESENT,
} LayerTime;

typedef struct OpenDirectory {
	char *path;
	int fd;
	mode_t mode;
	struct timespec mtime;
} OpenDirectory;

typedef struct DirectoryList {
	OpenDirectory *items;
	size_t count;
	size_t capacity;
} DirectoryList;

/* A file or a link that layer_fill() is to make. */
typedef struct Booking {
	const char *path;
	void *item;
	bool leads; /* a stretch of them in one directory, which is one thread's task */
} Booking;

/* Starts as { 0 }. */
typedef struct LayerWriter {
	Stack *stack;
	Tree *below;
	LayerId id;
	int fd; /* of layers/N */
	DirectoryList open; /* from "tree" down to the last path's directory */
	DirectoryList unfinished; /* closed, and waiting for booked files; each comes before its parent */
	struct {
		Booking *items;
		size_t count;
		size_t capacity;
		uint64_t stretch_bytes;
	} bookings;
	char *leaf; /* the last path that was no directory: nothing can lie beneath it */
	bool has_before;
	bool scratch; /* nothing needs it after a crash, so it is not made durable */
	bool snapshot; /* if it is large, it becomes durable later; see provisional.h */
	uint64_t entries;
	uint64_t bytes;
} LayerWriter;

/* @below is what the layer will lie on, for the directories on the way to a path; NULL for a bottom layer. */
int layer_begin(LayerWriter *writer, Stack *stack, Tree *below, Error *error);
void layer_abort(LayerWriter *writer);
#define _cleanup_layer_ _cleanup_(layer_abort)

/* Paths must come in path_compare() order. An absent version hides what is below. */
int layer_put(LayerWriter *writer, const char *path, const Version *version, LayerTime time, Error *error);
/* The directory that was put last hides all that lower layers have in it. */
int layer_make_opaque(LayerWriter *writer, Error *error);
/* For a caller that makes the file at @path by itself: its directory, which stays the writer's. */
int layer_enter(LayerWriter *writer, const char *path, Error *error);
/*
 * Many files are made quicker by several threads. layer_book() stands in for layer_put() of a file or a link; @path and
 * @item must last until layer_fill() has called @make for each, in any order and on any thread. That leaves a new
 * file's descriptor in @file.
 */
typedef int LayerMake(void *context, void *item, int directory, int *file, Error *error);
int layer_book(LayerWriter *writer, const char *path, uint64_t size, void *item, Error *error);
int layer_fill(LayerWriter *writer, LayerMake *make, void *context, Error *error);
/* With those two, layer_put() of the `after` of each of @changes. */
int layer_put_changes(LayerWriter *writer, const ChangeSet *changes, LayerTime time, Error *error);
/* Keeps what @change replaces, if that has content, as before/INDEX, for the history. */
int layer_keep_before(LayerWriter *writer, size_t index, const Change *change, Error *error);

/* Makes the layer durable and records it. A layer with nothing in it gives 0, unless it is a bottom one. */
int layer_commit(LayerWriter *writer, LayerId *id, Error *error);

/* All of the above at once, for the `after` of each of @changes. */
int layer_write(Stack *stack, Tree *below, const ChangeSet *changes, LayerTime time, LayerId *id, Error *error);
/* The same for each `before`: a layer that takes @changes back. */
int layer_write_reverse(Stack *stack, Tree *below, const ChangeSet *changes, LayerId *id, Error *error);
/* A layer to be read by itself, with what @tree has at @paths. */
int layer_write_side(Stack *stack, Tree *tree, const StringList *paths, LayerId *id, Error *error);

/* A layer whose directory another module fills: layer_begin_raw() gives its absolute path. */
char *layer_begin_raw(LayerWriter *writer, Stack *stack, Error *error);

/* What it costs to keep a layer and to squash it: one for each entry, and one for every 64 KiB. */
int layer_weight(const Stack *stack, LayerId id, int64_t *weight, Error *error);
/* Deletes the record, and moves the layer to the trash. */
int layer_delete(const Stack *stack, LayerId id, Error *error);
