/*
 * The supervisor's side of ephrun-broker: the one process, outside all sessions, that adds keys and tokens to their
 * requests for models and forges. It outlives the supervisor, and keeps the account of what was spent.
 */
#pragma once

#include "overlay/verify/findings.h"
#include "src/mission/missions.h"
#include "src/supervisor/facility.h"

/* 0 is no limit. */
typedef struct Budget {
	int64_t tokens;
	int64_t usd_millis;
} Budget;

typedef struct Spend {
	int64_t requests;
	int64_t input_tokens; /* all of them, also those that were cached */
	int64_t output_tokens;
	int64_t usd_micros;
} Spend;

/* A provider that a caller's variables name. It serves where the settings have none. Any member may be NULL. */
typedef struct OwnProvider {
	char *protocols; /* with spaces between: chat, responses, anthropic, gemini */
	char *url;
	char *key;
	char *key_name; /* the variable; a stored secret of that name serves if `key` is NULL */
} OwnProvider;

/* What a session may have of the broker. Starts as { 0 }. */
typedef struct Charter {
	const char *mission; /* the accounts that are charged; borrowed, or NULL */
	const char *project;
	Budget mission_budget;
	Budget project_budget;
	StringList repositories; /* HOST/OWNER/NAME */
	OwnProvider fallback;
} Charter;

/* How a session reaches it. Starts as { 0 }. */
typedef struct Pass {
	char *url; /* http://ADDRESS:PORT, with /v1/messages, /v1/responses, /v1/chat/completions and /v1beta/ below */
	char *token; /* stands in for every key, and is worth nothing outside */
	char *briefing; /* for the agent, on its repositories; or NULL */
} Pass;

void charter_clear(Charter *charter);
void pass_clear(Pass *pass);

/* It gives the commands of a session that has a pass their variables for git and the forge. */
extern const Facility broker_facility;

/* These four need a locked session with a runtime. Where the charter gives nothing, no broker is started. */
int broker_admit(Request *request, Session *session, const Charter *charter, Pass *pass, Error *error);
/* Changes the charter under the same pass. Without a pass, it does nothing. */
int broker_renew(Session *session, const Charter *charter, Error *error);
/* Its mission has ended while it lives on: the pass gives no models or repositories until the next charter. */
void broker_dismiss(Session *session);
/* Since the session last had a request underway: 0 while it has one, and a year if it never had. */
int64_t broker_silence_ms(Session *session);

typedef enum AccountKind {
	ACCOUNT_MISSION,
	ACCOUNT_PROJECT,
} AccountKind;

/* It is quick, needs no broker to be running, and may be called under the missions' lock. */
int broker_spend(Supervisor *supervisor, AccountKind kind, const char *name, Spend *spend, Error *error);
/* The mission has ended, or waits its turn again: nobody will ask for what it has deferred. */
void broker_revoke(Supervisor *supervisor, const char *mission);
/* For a mission or a project that is deleted. What a mission has spent stays charged to its project. */
void broker_forget(Supervisor *supervisor, AccountKind kind, const char *name);
/* The catalog's spend_fields. */
Json *spend_describe(const Spend *spend);
bool budget_is_spent(const Budget *budget, const Spend *spend);

/* As an Extension's steps of these names. */
void broker_examine(Supervisor *supervisor, Findings *findings);
void broker_recover(Supervisor *supervisor);
void broker_shut_down(Supervisor *supervisor);
