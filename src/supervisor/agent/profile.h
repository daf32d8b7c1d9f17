/*
 * An agent's profile: what it needs of the host, as the lines of [agent NAME]. The built-in ones are in profiles.conf,
 * and the user's settings are laid over them. docs/agents.md says what each key means.
 */
#pragma once

#include "src/base/error.h"
#include "src/base/strlist.h"

typedef enum ProfileKey {
	PROFILE_COMMAND,
	PROFILE_PROGRAM,
	PROFILE_DIRECTORY,
	PROFILE_ENV,
	PROFILE_ALLOW,
	PROFILE_URL,
	PROFILE_SETTINGS,
	PROFILE_SERVERS,
	PROFILE_BY_PROJECT,
	PROFILE_LOGIN,
	PROFILE_TRANSCRIPTS,
	PROFILE_STORE,
	/* These are for missions: docs/mission-agents.md */
	PROFILE_START,
	PROFILE_RESUME,
	PROFILE_MODEL_FLAG,
	PROFILE_MODEL,
	PROFILE_PROMPT,
	PROFILE_ESCAPE,
	PROFILE_STREAM,
	PROFILE_PROTOCOLS,
	PROFILE_PROVIDER,
	PROFILE_MISSION_ENV,
	PROFILE_MISSION_FILE,
	PROFILE_KEY_COUNT,
} ProfileKey;

/* Each line is a list of words. */
typedef struct ProfileLines {
	StringList *items;
	size_t count;
	size_t capacity;
	bool replaces; /* those of the built-in profile */
} ProfileLines;

typedef struct Profile {
	char *name;
	bool built_in;
	ProfileLines lines[PROFILE_KEY_COUNT];
} Profile;

typedef struct ProfileList {
	Profile *items;
	size_t count;
	size_t capacity;
} ProfileList;

void profile_clear(Profile *profile);
void profile_list_clear(ProfileList *profiles);

/* The NAME of a section "agent NAME", which may be "", or NULL for another section. */
const char *profile_section_name(const char *section);
/* Checks one line of [agent @name], and adds it. */
int profile_list_add(ProfileList *profiles, const char *name, const char *key, const char *value, Error *error);

/* The built-in profiles with the user's @own laid over them. */
void profile_load_all(const ProfileList *own, ProfileList *profiles);
/* One of those, which is sure to have a command. */
int profile_load(const ProfileList *own, const char *name, Profile *profile, Error *error);
/* Appends the words of all of a key's lines. */
void profile_words(const Profile *profile, ProfileKey key, StringList *words);
/* The first of them, or NULL. */
const char *profile_word(const Profile *profile, ProfileKey key);
