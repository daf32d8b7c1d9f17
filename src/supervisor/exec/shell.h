/* Turns a command line into the program that runs it. */
#pragma once

#include "src/base/strlist.h"

/*
 * As make does, this spares the shell for a line of plain words that names a program, since bash takes longer to start
 * than all else that a command costs. @granted are the variables that the command is given.
 */
void shell_argv(const char *line, const StringList *granted, StringList *argv);
