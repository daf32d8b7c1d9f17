/* How the catalog's operations and arguments are written on the command line, and guesses at what a typo meant. */
#pragma once

#include "src/catalog/catalog.h"

typedef struct Spelling {
	char text[96];
} Spelling;

/* "sandbox ls" */
Spelling spell_command(const Operation *operation);
/* "--take", or "PATH" for a word. */
Spelling spell_argument(const Argument *argument);
/* What stands for the value: "NAME" or "head|session"; "" for a boolean. */
Spelling spell_value(const Argument *argument);
/* "-s, --session NAME", or "PATH..." for words. */
Spelling spell_in_full(const Argument *argument);

/* Whether @word is the first of a two-word command, as "sandbox" is. */
bool is_command_group(const char *word);
bool is_in_command_group(const Operation *operation, const char *group);

/* Gives @error the hint "did you mean ...?" with those of @candidates that are nearest to @typed, if any is near. */
void suggest_nearest(const char *typed, const StringList *candidates, Error *error);
/* Each operation that is a command, in turn; NULL past the end. */
const Operation *command_at(size_t index);
