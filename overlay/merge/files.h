/* Decides which file each path of a merge ends up with, and notes where git would stop. */
#pragma once

#include "overlay/merge/table.h"

/* Fills in `result` and `trouble`. Afterwards no file lies beneath another. */
int files_merge(Table *table, Error *error);
