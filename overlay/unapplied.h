/* The work that waits to be applied: the paths at which head may differ from the checkout as last seen. */
#pragma once

#include "overlay/change.h"
#include "overlay/stack.h"

/* Starts as { 0 }. The changes, from the checkout to head, read from the trees. */
typedef struct Unapplied {
	Tree *seen;
	Tree *head;
	ChangeSet changes;
	bool partial; /* they are only those at `compared`, and others wait too */
	StringList compared;
} Unapplied;

void unapplied_clear(Unapplied *unapplied);
/* For @state, which need not be the stack's yet; then @more_paths, or NULL, says where else the two may differ. */
int unapplied_find(const Stack *stack, const StackState *state, const StringList *more_paths, Unapplied *unapplied,
		   Error *error);
/* The same for a state that is new only at @paths. Where much waits, it looks at little else. */
int unapplied_revise(const Stack *stack, const StackState *state, const StringList *paths, Unapplied *unapplied,
		     Error *error);
int unapplied_list_paths(const Stack *stack, StringList *paths, Error *error);
int unapplied_has_path(const Stack *stack, const char *path, Error *error);
/* 1 if that list is so long that it should be made only where it is needed. */
int unapplied_are_many(const Stack *stack, Error *error);

/* Within a transaction. */
int unapplied_add(const Stack *stack, const ChangeSet *changes, Error *error);
/* Within a transaction: from now on just @changes wait. If there are none, @state is made to say so. */
int unapplied_replace(const Stack *stack, const ChangeSet *changes, StackState *state, Error *error);
/* Within a transaction: the same for what unapplied_revise() found. */
int unapplied_store(const Stack *stack, const Unapplied *unapplied, StackState *state, Error *error);
