/* Git's settings files: read with their includes, and written again as one file, without starting git. */
#pragma once

#include "src/base/buffer.h"
#include "src/base/error.h"
#include "src/base/strlist.h"

typedef struct ConfigEntry {
	char *section; /* in lower case, as the name is */
	char *subsection; /* or NULL */
	char *name;
	char *value; /* NULL for a name alone, which means true */
} ConfigEntry;

/* Starts as { 0 }. In the order of the files. */
typedef struct Config {
	ConfigEntry *items;
	size_t count;
	size_t capacity;
} Config;

/* What includes are resolved against. Any member may be NULL. */
typedef struct ConfigScope {
	const char *home;
	const char *git_directory;
	const char *common_directory;
	/*
	 * A file of this project stays an include, for the session's git to follow. Sessions write such files, and
	 * could name any file of the host in them.
	 */
	const char *checkout;
	/* Is told of each file that the result depends on, before it is read, and whether it holds settings. */
	void (*depends)(void *context, const char *path, bool settings);
	void *context;
} ConfigScope;

void config_clear(Config *config);
void config_add(Config *config, const char *section, const char *subsection, const char *name, const char *value);

/* Appends the entries of the file at the absolute @path; a missing one has none. With no @scope, includes stay. */
int config_read(Config *config, const char *path, const ConfigScope *scope, Error *error);
void config_write(const Config *config, Buffer *text);

/* @key is "section.name" in lower case, for any subsection; either half may be "*". */
bool config_entry_is(const ConfigEntry *entry, const char *key);
/* The last value, or NULL. */
const char *config_get(const Config *config, const char *key);
bool config_get_boolean(const Config *config, const char *key, bool otherwise);
void config_remove(Config *config, const char *key);
/* Removes the entries for which @drop says so. It may change the others. */
void config_filter(Config *config, bool (*drop)(ConfigEntry *entry, const void *context), const void *context);

/* The absolute form of a path in a setting, which may start with "~". NULL if that home is unknown. */
char *config_path(const char *value, const char *directory, const char *home);
/* Whether the absolute @path is among the files of @checkout that sessions have and can change. */
bool config_path_is_in_project(const char *path, const char *checkout);
