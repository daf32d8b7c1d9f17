/* One call of an operation, from its arrival to its answer. The supervisor also makes them for its own work. */
#pragma once

#include "src/supervisor/connection.h"
#include "src/supervisor/idempotency.h"
#include "src/supervisor/journal/ledger.h"
#include "src/supervisor/sandbox.h"
#include "src/supervisor/waiting.h"

struct Request {
	Supervisor *supervisor;
	atomic_size_t references;
	Waiter waiter;
	Connection *connection; /* NULL for one of our own */
	/* For own_call(), in place of a connection. It is called once: with the answer, or NULL if there is none. */
	void (*deliver)(void *recipient, const Json *message);
	void *recipient;
	Json *id; /* NULL if no answer is wanted */
	const Operation *operation;
	Json *params;
	int stream;
	ShortText operation_id;
	KeyClaim key;
	int64_t arrived_us; /* by monotonic_us() */
	int64_t closed_ms; /* of every session that it closes, so that they count as one closing */
	Trace *trace; /* of a mutation; one of our own shares that of the call which it carries on */
	/* Where it acts. With no sandbox there yet, `sandbox` and `settings` are NULL. */
	char *directory;
	StringList environment;
	Sandbox *sandbox;
	Settings *settings;
	Caller caller;
	const Terms *asked; /* by the call itself, while the terms of its new session are resolved; else NULL */
	/* What it has to say. */
	Json *result;
	Json *told_once; /* an object or NULL: secrets, which join the result only once that has been recorded */
	Json *details; /* of a failure */
	StringList warnings;
	int64_t next_progress_ms;
};

/* What a handler returns when it has passed the request on, to be answered later. See request_wait(). */
#define REQUEST_PASSED_ON 1

Request *request_new(Supervisor *supervisor, Connection *connection);
/* One of our own, in @sandbox. It takes over @environment, which may be NULL or empty for the supervisor's. */
Request *request_new_internal(Sandbox *sandbox, StringList *environment, const char *operation_id);
void request_free(Request *request);
DEFINE_CLEANUP(Request *, request_free)
/* A reference keeps its memory past request_free(), and gives no right to answer it. */
Request *request_ref(Request *request);
void request_unref(Request *request);
DEFINE_CLEANUP(Request *, request_unref)
/* Loads the sandbox's settings, for `caller`. */
int request_load_settings(Request *request, Error *error);

/* As HOLD(), for the request's sandbox's `stack_lock`. The wait for it is a phase. */
#define HOLD_STACK(request)                                            \
	_cleanup_(lock_release) _unused_ pthread_mutex_t *held_stack = \
		IN_PHASE(&(request)->caller, "lock stack", lock_take(&(request)->sandbox->stack_lock))
/* Its argument `access`, for src/catalog/access.h; NULL unless the call is a token's. */
const Json *request_access(const Request *request);
/* Sets a member of `told_once`: no trace or idempotency record has it, and so no repeat of the call gets it. */
void request_tell_once(Request *request, const char *key, const char *secret);
TraceOwner request_owner(const Request *request);
/* Lets others find its trace, once its id is settled. */
void request_enter_trace(Request *request);

/* These answer, and free the request. */
void request_succeed(Request *request);
void request_fail(Request *request, int rpc_code, const Error *error);

/* Takes over @params. */
void request_notify(Request *request, const char *method, Json *params);
/* Tells a client that sent a stream that it is on its way to this command. */
void request_started(Request *request, const char *session, uint32_t number, bool terminal, bool settles);
/* @error with the request's details, which this takes. */
Json *request_failure(Request *request, const Error *error);
/* A variable of the caller's, or else of the supervisor's, or "". */
const char *request_variable(const Request *request, const char *name);
/* @given, which is absolute or from the caller's directory, as a project path. */
char *request_path(const Request *request, const char *given, Error *error);
/* The argument @name, a list of paths, as sorted project paths. */
int request_paths(const Request *request, const char *name, StringList *paths, Error *error);
/* @paths if the argument `take` is @side; else NULL. */
const StringList *request_if_taking(const Request *request, const char *side, const StringList *paths);
/* The caller's directory, or the checkout if that lies elsewhere. */
const char *request_directory(const Request *request);

/* Syncs, under the stack's lock. @result may be NULL. */
int request_sync(Request *request, const SyncOptions *options, SyncResult *result, Error *error);
/* The same where head will do as it is: a failure is a warning. */
void request_try_sync(Request *request);
