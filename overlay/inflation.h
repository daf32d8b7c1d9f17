/*
 * Holes and hard links let a session make terabytes out of nothing. These refuse, as ERROR_LIMIT, to write out much
 * more than the files take on the disk.
 */
#pragma once

#include "overlay/change.h"

/* Before each new version is copied by itself: its further names may add 1 GiB, or four times what all take now. */
int inflation_check_links(const ChangeSet *changes, Error *error);
/* Before @version is written out with its holes as zeros. *@filled, which starts as 0, counts them up. */
int inflation_fill_holes(const Version *version, uint64_t *filled, Error *error);
