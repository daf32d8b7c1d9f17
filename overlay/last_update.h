/*
 * How a session stood before the last update that merged something into it. That is what `update --abort` goes back
 * to, and its merge base is the common ancestor of the conflicts that the update left.
 */
#pragma once

#include "overlay/capture.h"

/* Starts as { 0 }. */
typedef struct LastUpdate {
	Workspace former; /* the session's, but for its merge base, lineage, origin and conflict layer */
	LayerId own; /* over the former base: the session's versions at `paths`, where it had its own */
	StringList paths; /* sorted: what the update wrote, or found in conflict */
	Buffer digests; /* a u64 for each path: of what a merge by line left there, or 0 */
	bool stands; /* nothing has moved the merge base since */
} LastUpdate;

void last_update_clear(LastUpdate *last);

/* Under the stack's lock, before @plan is carried out. @disputed are the paths of its conflicts. */
int last_update_prepare(Stack *stack, const Workspace *workspace, const Capture *capture, const ChangeSet *plan,
			const StringList *disputed, LastUpdate *last, Error *error);
/* Within the update's transaction, before anything else of it. @workspace is as the update leaves it. */
int last_update_store(const Stack *stack, const Workspace *workspace, const LastUpdate *last, Error *error);
/* The same for an update that merged nothing, and so leaves the one before it to be aborted. */
int last_update_carry(const Stack *stack, const Workspace *former, const Workspace *workspace, Error *error);
/* 0 if there is none. */
int last_update_load(const Stack *stack, const Workspace *workspace, LastUpdate *last, Error *error);
int last_update_forget(const Stack *stack, const Workspace *workspace, Error *error);
/* 1 if @version is what a merge by line left at @path. */
int last_update_left(const LastUpdate *last, const char *path, const Version *version, Error *error);
/* Append, as layers_format() gives them, the layers in these records: all, one workspace's, or WORKSPACES_IN_FLUX's. */
int last_update_list_layers(const Stack *stack, StringList *lists, Error *error);
int last_update_list_layers_of(const Stack *stack, int64_t workspace, StringList *lists, Error *error);
int last_update_list_layers_in_flux(const Stack *stack, StringList *lists, Error *error);
