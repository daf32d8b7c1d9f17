/*
 * Settings: the user's file, the project's .ephrun.conf, and git's global ones. A Settings does not change once it is
 * loaded, and is shared by counting references.
 */
#pragma once

#include <stdatomic.h>

#include "overlay/policy.h"
#include "src/base/error.h"
#include "src/supervisor/agent/profile.h"
#include "src/supervisor/terms.h"

#define PROJECT_SETTINGS ".ephrun.conf"
#define SETTINGS_FILE_MAX (256 * KIB)
#define IDLE_EXIT_DEFAULT_MS 30000

/* A line of a section that an extension reads, and checks when it needs it. */
typedef struct SettingLine {
	char *section; /* in lower case: "provider" of [provider NAME] */
	char *name; /* "" if there is none */
	char *key; /* in lower case */
	char *value; /* without quotes or a comment */
	int number;
} SettingLine;

typedef struct SettingLines {
	SettingLine *items;
	size_t count;
	size_t capacity;
} SettingLines;

typedef struct Settings {
	atomic_size_t references;
	uint64_t digest; /* of the files that it came from */
	Policy policy;
	bool rename_directories;
	StringList env;
	StringList upstream; /* http_proxy=VALUE and its like */
	bool transparent;
	Terms terms; /* the user's, for new sessions */
	Terms bounds; /* the project's */
	StringList mcp_allow; /* absolute, or from "~" */
	ProfileList profiles; /* the user's own lines */
	SettingLines extension_lines;
	StringList checks;
	int64_t check_timeout_ms;
	bool apply; /* after each publish */
	StringList apply_in; /* the same for the projects there; absolute, or from "~" */
	int64_t idle_exit_ms;
	char *cgroup; /* NULL, "auto", "none" or a directory */
	char *git_settings;
	char *git_ignores;
	char *git_attributes;
} Settings;

/* Call once, before any thread loads settings. */
void settings_library_init(void);

/* Changes whenever either file does. @checkout may be NULL. */
uint64_t settings_digest(const char *user_path, const char *checkout);
/* A missing file is an empty one. */
Settings *settings_load(const char *user_path, const char *checkout, Error *error);
/* What a project's file would say by itself. This may change @content. */
Settings *settings_parse_project(Buffer *content, Error *error);
Settings *settings_ref(Settings *settings);
void settings_unref(Settings *settings);
DEFINE_CLEANUP(Settings *, settings_unref)
#define _cleanup_settings_ _cleanup_(settings_unrefp)
