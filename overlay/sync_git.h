/* The part of a sync that replaces the git layer. */
#pragma once

#include "overlay/checkout.h"

/* Makes a new git layer if the checkout's repositories have changed, and brings its `git_head` up to date. */
int sync_git(Stack *stack, Checkout *checkout, const Caller *caller, Error *error);
/* Drops the objects that the checkout no longer has. Only when no session, open or closed, is left. */
int sync_git_prune(const Stack *stack, const Checkout *checkout, Error *error);
