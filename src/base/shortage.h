/*
 * A sticky flag for each thread, like ferror(): it has lacked a descriptor, or the kernel memory. Much code takes a
 * file that it cannot read for one that is not there, as git does with a .gitignore, and after a shortage its result is
 * wrong. So whoever is about to act on such results asks here first.
 */
#pragma once

#include "src/base/error.h"

/* Gives @result back, and notes errno if that is negative. Error and the functions of file.h do this by themselves. */
int shortage_note(int result);
/* Fails if there has been one since shortage_forget(). */
int shortage_check(Error *error);
void shortage_forget(void);

bool errno_is_shortage(int errnum);
/* Whether @errnum tells of the machine and not of the file: a shortage, or a disk that is full or failing. */
bool errno_is_passing(int errnum);
