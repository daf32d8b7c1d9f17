/*
 * A project's record. Other tables can name one with `REFERENCES projects ON DELETE CASCADE`, whose key is the slug.
 */
#pragma once

#include "src/mission/projects/projects.h"
#include "src/mission/variables.h"

#define PROJECTS_MAX 1000
#define PROJECT_OBJECTIVE_MAX 4000
/* Of a blocker, and of a next action. */
#define PROJECT_NOTE_MAX 1000

/* These numbers are stored. */
typedef enum ProjectMode {
	PROJECT_ACTIVE,
	PROJECT_BLOCKED,
	PROJECT_PAUSED,
	PROJECT_MODE_COUNT,
} ProjectMode;

/* Starts as { 0 }. No string is NULL; those that say nothing are "". */
typedef struct Project {
	char *slug;
	char *sandbox_id;
	char *checkout;
	char *objective;
	ProjectMode mode;
	char *blocker;
	char *next_action;
	Grant grant;
	Buffer sealed; /* its maker's variables, without any agent's key */
	int64_t created_ms;
	int64_t updated_ms;
	Revision seen; /* each publish up to this one has been noted for its track */
} Project;

void project_clear(Project *project);
#define _cleanup_project_ _cleanup_(project_clear)

const char *project_mode_name(ProjectMode mode);
/* For a slug or a track's key, which @what says. */
int project_check_name(const char *what, const char *name, Error *error);
/* ERROR_LIMIT if @text, which may be NULL, is longer. */
int project_check_text(const char *what, const char *text, size_t limit, Error *error);

/* Replaces *@project. ERROR_NOT_FOUND if there is none. */
int project_load(Db *db, const char *slug, Project *project, Error *error);
/* The same for a call: `slug`, which an MCP server must be allowed to reach. Gives the open Missions. */
Missions *project_load_for(Request *request, Project *project, Error *error);
/* Appends, in order, the slugs after @after, which may be NULL. */
int project_list(Db *db, const char *after, StringList *slugs, Error *error);
/* 1 if the call with the id @operation has made it. */
int project_was_made_by(Db *db, const char *slug, const char *operation, Error *error);

/* With no lock: a reference to its sandbox, loaded. */
Sandbox *project_sandbox(Missions *missions, const Project *project, Error *error);
/* With no lock: one of our own in its sandbox, with its settings and its maker's variables. */
Request *project_request(Missions *missions, const Project *project, Error *error);

/* What is NULL stays as it is, and "" clears. The mode `active` clears the blocker too, unless one is given. */
typedef struct ProjectStatus {
	const char *mode;
	const char *blocker;
	const char *next_action;
	const char *objective;
} ProjectStatus;

/* Each of these may be within a transaction. The first refuses an unknown mode and a text that is too long. */
int project_set_status(Db *db, const char *slug, const ProjectStatus *status, Error *error);
int project_insert(Db *db, const Project *project, const char *operation, Error *error);
int project_save_grant(Db *db, const Project *project, Error *error);
int project_save_seen(Db *db, const char *slug, Revision seen, Error *error);
int project_delete(Db *db, const char *slug, Error *error);

/* Fails if it is paused: no session can change its status then. */
int project_check_open_to_sessions(const Project *project, Error *error);
/* Fails unless @mission is in its sandbox. */
int project_check_sandbox(const Project *project, const Mission *mission, Error *error);
/* Under the missions' lock: orders the newest of its active missions to wait, until no more run than it may have. */
int project_hold_to_parallel(Db *db, const Project *project, Error *error);

/*
 * With no lock, after a change: adds the event @name, such as "project.status", to its sandbox's log, and has its
 * missions and its controller start or stop as they now should. @name and @detail may be NULL.
 */
void project_announce(Missions *missions, const Project *project, const char *name, const char *detail);

/* Sets `grant` and `usage` in @json. */
int project_describe_grant(Missions *missions, const Project *project, Json *json, Error *error);
/* With no lock: the catalog's project_fields. */
Json *project_describe(Missions *missions, const Project *project, Error *error);
/* With no lock: sets in @result what project.show answers, in about @room bytes. */
int project_survey(Missions *missions, const Project *project, size_t room, Json *result, Error *error);
