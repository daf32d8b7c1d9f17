/*
 * The renames that bear on a merge, of files and of directories. As in git, a side's renames are searched for only
 * if the other side changed a file that this one removed, or added a file right in a directory that this one emptied.
 */
#pragma once

#include "overlay/merge/table.h"

/* Fills in `renamed_to`, `renamed_from` and `moves`. If there can be any, all of ours' changes get entries. */
int moves_find(Table *table, Error *error);

/*
 * Whether the file at @entry was added beneath a directory that the other side moved. If so, @target is the path
 * at which it would belong, or NULL if that is not clear.
 */
bool moves_left_behind(const Table *table, const Entry *entry, char **target);
/* For such a file, adds both ends of the renames that moved the directory, unless an earlier call has. */
void moves_list_causes(const Entry *entry, StringList *causes);
