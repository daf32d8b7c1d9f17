/* Finds which deleted files went on under another name, by git's measure of likeness. */
#pragma once

#include "overlay/change.h"

/* Fills in `renamed_from`, `renamed_to` and `similarity`. */
int renames_detect(ChangeSet *changes, Error *error);
