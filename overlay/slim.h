/*
 * Takes from a published and closed session what it need not keep. Both need no lock on the stack, so long as the
 * session is not restored meanwhile, and give 1 if they took anything. After a failure it can still be restored.
 */
#pragma once

#include "overlay/workspace.h"

#define SLIM_BUILD_BYTES ((int64_t)(16 * MIB))

/*
 * Gives up its own copies of the files that its merge base has too. Links to those take their place, in a sealed layer,
 * so it sees the same files as before, and a write after a restore copies them up.
 */
int slim_share_published(Stack *stack, Workspace *workspace, Error *error);
/* Deletes what it wrote in each ignored directory, where that is SLIM_BUILD_BYTES or more. */
int slim_drop_builds(Stack *stack, const Workspace *workspace, const Policy *policy, Error *error);
