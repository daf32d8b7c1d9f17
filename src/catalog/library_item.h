/* What the library holds. The command line checks a thing as it adds it, and the supervisor as it reads it. */
#pragma once

#include "src/base/json.h"

#define LIBRARY_SKILL_FILE "SKILL.md"
/* Of instructions, a server's definition or a SKILL.md. */
#define LIBRARY_TEXT_MAX (256 * KIB)
#define LIBRARY_SKILL_BYTES_MAX (16 * MIB)
#define LIBRARY_SKILL_FILES_MAX 1000

typedef enum LibraryKind {
	LIBRARY_SKILL,
	LIBRARY_INSTRUCTIONS,
	LIBRARY_SERVER,
	LIBRARY_KIND_COUNT,
} LibraryKind;

typedef struct LibraryWords {
	const char *word; /* on the command line */
	const char *member; /* a list of them, in JSON */
	const char *key; /* in the settings */
	const char *directory;
	const char *suffix; /* after the name, for the file that makes it one */
} LibraryWords;

extern const LibraryWords library_words[LIBRARY_KIND_COUNT];

int library_check_name(const char *name, Error *error);
/* Allocated: a skill's directory, or else the file. */
char *library_item_path(LibraryKind kind, const char *name);
/* Checks the text of the file that makes it one, and gives a line about it, allocated. */
char *library_describe(LibraryKind kind, const Buffer *text, Error *error);
/* An object with `command`, `args` and `env`, and nothing else. */
Json *library_parse_server(const Buffer *text, Error *error);
/* From the file that makes a thing what it is, before that is read: agents would take the mark for text. */
void library_drop_byte_order_mark(Buffer *text);
