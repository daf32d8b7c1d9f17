/*
 * A session's terms: what it was given, and what it is held to. They come from the user's settings and then from the
 * call that makes the session, and the project's settings can only tighten them. They are stored with the session, so
 * they hold through every later start.
 */
#pragma once

#include "src/base/json.h"

/* From the tightest on, after "not said". */
typedef enum NetworkMode {
	NETWORK_UNSAID,
	NETWORK_DENY,
	NETWORK_RESTRICTED,
	NETWORK_OPEN,
	NETWORK_HOST,
} NetworkMode;

/* From the loosest on. */
typedef enum Isolation {
	ISOLATION_UNSAID,
	ISOLATION_STANDARD,
	ISOLATION_STRICT,
	ISOLATION_MICROVM,
} Isolation;

/* Starts as { 0 }. A number that is 0 and a string that is NULL were not said; the default then holds. */
typedef struct Terms {
	NetworkMode network;
	StringList allow; /* rules and presets, as written */
	StringList host_ports; /* in decimal */
	int64_t memory_bytes;
	int64_t cpu_millis;
	int64_t pids;
	int64_t disk_bytes;
	int64_t ttl_ms;
	int64_t given_ttl_ms; /* what --ttl said, before `extend` or `limit` moved the end */
	/* For one with a lifetime; see limits/lifetime.c. */
	int64_t lapses; /* 1 if it is closed once its time to live is over */
	int64_t suspended; /* 1 while its lifetime does not run */
	int64_t longest_ttl_ms; /* the time to live that it was made with, which no renewal passes */
	char *labels; /* a JSON object, from its maker */
	Isolation isolation;
	StringList binds; /* SOURCE[:TARGET] */
	StringList read_only_binds;
	char *image;
	char *rootfs;
	char *nspawn_file; /* that the call named */
	char *root_settings; /* how to run on that root, as the image facility has settled it */
	int64_t may_publish; /* 1 if it may, from inside */
	int64_t home_user; /* 1 if its project is at HOME_USER; see home_user.h */
	char *agent; /* the name of a profile */
	StringList agent_grants; /* those of `allow` and `host_ports` that only the profile has asked for */
	StringList secrets; /* the names of those that its commands have been given */
	StringList repositories; /* HOST/OWNER/NAME: those for which the gateway adds a token */
	int64_t ssh_agent; /* 1 if it has the user's */
	char *mission; /* the id of the one whose session it is; that one's directory holds its home */
	/* What its maker says of its risk; see src/fleet/place/risk.h. */
	char *sensitivity;
	int64_t untrusted_repo;
	int64_t generated_code;
	int64_t needs_secrets;
	int64_t exposed; /* 1 if a port of it is, or is to be, public */
	/* Where it runs. Once resolved, `node` is another node's name, or NULL for here. */
	char *node;
	StringList required_labels; /* KEY=VALUE */
	char *preferred_region;
	StringList anti_affinity_keys;
} Terms;

void terms_clear(Terms *terms);
Terms terms_copy(const Terms *terms);
bool terms_equal(const Terms *a, const Terms *b);
bool terms_are_empty(const Terms *terms);
/* Lays @over on @terms: what it says replaces, and its lists add. `deny` drops the rules and ports beneath it. */
void terms_overlay(Terms *terms, const Terms *over);
/* Gives @terms the higher sensitivity of the two, since a session keeps the data that it has had. */
void terms_keep_sensitivity(Terms *terms, const Terms *former);
/* Takes the profile away, and all that it added; and with it the mission and every credential. */
void terms_drop_agent(Terms *terms);
/* The same, if they are a mission's: for a session that comes of that one, and is not it. Gives whether they were. */
bool terms_drop_mission(Terms *terms);
/* Holds @terms to @bounds. False, with the setting's key in @key, if what @terms said had to give way. */
bool terms_tighten(Terms *terms, const Terms *bounds, const char **key);

const char *network_mode_name(NetworkMode mode);
const char *isolation_name(Isolation isolation);

/* Members are named as `run` names its arguments. Reading takes what is there, which the catalog has checked. */
void terms_from_json(const Json *json, Terms *terms);
void terms_to_json(const Terms *terms, Json *json);

/* A key of [session] in the settings. */
typedef struct Term Term;

/* NULL past the end, and for an unknown key. */
const Term *term_at(size_t index);
const Term *term_find(const char *key);
/* NULL for one that only a call can give. */
const char *term_key(const Term *term);
/* Whether it can bound a session, and so may come from a project. */
bool term_tightens(const Term *term);
/* On failure, @example says what to write. */
bool term_parse(const Term *term, const char *text, Terms *terms, const char **example);
