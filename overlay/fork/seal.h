/*
 * Turns what a session has written into a layer that never changes again. The caller holds a pin, which keeps new
 * layers until a record names them.
 */
#pragma once

#include "overlay/workspace.h"

/* 1 if its upper directory holds anything. */
int seal_is_due(const Stack *stack, const Workspace *workspace, Error *error);
/* Moves the upper directory beneath a new one, and records that. Nothing may write through its mount any more. */
int seal_by_rename(Stack *stack, Workspace *workspace, Error *error);
/* Gives a new @workspace an empty upper directory, with the mode of @model's. Under the stack's lock. */
int seal_make_upper(const Stack *stack, const Workspace *workspace, const Workspace *model, Error *error);
/* Puts a copy of the upper directory, which must be frozen, on @sealed. seal_make_durable() follows the thaw. */
int seal_by_copy(Stack *stack, const Workspace *workspace, LayerList *sealed, Error *error);
int seal_make_durable(const Stack *stack, LayerId id, Error *error);
/* Joins the topmost of its sealed layers if they have become many. Changes @workspace alone, not its record. */
int seal_join_if_deep(Stack *stack, Workspace *workspace, Error *error);
/* Waits until the renames so far are on the disk. Till then a power cut may keep either one or its record alone. */
int seal_settle(const Stack *stack, Error *error);
/* Before a stack's sessions are read: records each rename that has lost its record, and repeats each that was lost. */
int seal_recover(const Stack *stack, Error *error);

/* Appends, as text, the sealed layers that a session and its checkpoints hold; each once. */
int seal_list_held(const Stack *stack, int64_t workspace, StringList *layers, Error *error);
/* The bytes on disk of one, which is walked only the first time. */
uint64_t seal_layer_bytes(const Stack *stack, LayerId id);
/* Those of a session's directory and of all the sealed layers that it holds, alone or not. */
uint64_t seal_session_bytes(const Stack *stack, int64_t workspace);
