/*
 * `ephrun --complete WORD... TYPED`, for the scripts of contrib/completions. The first line says what belongs at the
 * cursor: "words", "files", "directories", or "command N" where the last N words and TYPED are another program's
 * command line. After "words" comes a line for each that begins with TYPED: the word, a tab, and what it means.
 */
#pragma once

#include "src/base/buffer.h"

#define COMPLETE_OPTION "--complete"

/* @words end with NULL. It never fails: what cannot be found out is not offered. */
void complete(char *const *words, Buffer *out);
