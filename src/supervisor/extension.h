/*
 * An extension stands on the supervisor's operations and adds its own. The core knows it by this table alone, and can
 * be built without it. Any member may be NULL.
 */
#pragma once

#include "overlay/verify/findings.h"
#include "runtime/probe.h"
#include "src/supervisor/enrolment.h"
#include "src/supervisor/facility.h"
#include "src/supervisor/operations.h"

typedef struct Extension {
	/* Both end with NULL. The facilities come after the core's. */
	const Route *const *routes;
	const Facility *const *facilities;
	/* Before any request. It must cost next to nothing. */
	void (*open)(Supervisor *supervisor);
	/* In a job, once the sandboxes are loaded: takes over what an earlier supervisor left. */
	void (*recover)(Supervisor *supervisor);
	/* For `doctor`: fails at the first fault in its own sections of the user's @settings. */
	int (*check_settings)(Supervisor *supervisor, const Settings *settings, Error *error);
	/* For `doctor`: adds checks of its own. */
	void (*probe)(Supervisor *supervisor, ProbeList *probes);
	/* For `doctor --store`: looks at its own part of the state directory, and clears the debris there. */
	void (*examine)(Supervisor *supervisor, Findings *findings);
	/* As inside_confine(), and before it: 1 if it lets the call through, and 0 if that is not its business. */
	int (*confine)(Request *request, Session *session, Error *error);
	/* Before any facility resolves @terms: settles their isolation and, if they @may_move, their node. */
	int (*site)(Request *request, Terms *terms, bool may_move, Error *error);
	/* See enrolment_begin(). */
	int (*enrol)(Request *request, Enrolment *enrolment, Error *error);
	/*
	 * Under the sandbox's `tidy_lock`: brings the last files of the closed session @workspace, or with 0 of all,
	 * from wherever it ran. It fails if some stay there.
	 */
	int (*gather)(Sandbox *sandbox, int64_t workspace, Error *error);
	/* Whether only `gc` may delete a closed session. */
	bool (*spares)(const Stack *stack, const Workspace *workspace);
	/* Before a collection, under the stack's lock: appends former states of sessions, whose layers must stay. */
	int (*hold)(const Stack *stack, WorkspaceList *held, Error *error);
	/* `shutdown` is about to stop every session. */
	void (*shut_down)(Request *request);
	/* The supervisor is exiting, and will wait for all jobs. */
	void (*stop)(Supervisor *supervisor);
	void (*close)(Supervisor *supervisor);
} Extension;

/* Ends with NULL. */
extern const Extension *const extensions[];

#define EXTENSIONS_CALL(step, ...)                                                    \
	for (const Extension *const *extension = extensions; *extension; extension++) \
		if ((*extension)->step)                                               \
	(*extension)->step(__VA_ARGS__)
