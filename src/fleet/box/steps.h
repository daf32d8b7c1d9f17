/* What each kind of operation on a box does, as calls of the supervisor. work.c decides when, and keeps the record. */
#pragma once

#include "src/base/json.h"
#include "src/supervisor/supervisor.h"

typedef struct Work {
	Supervisor *supervisor;
	/* These two never change, so that other jobs can read them. */
	char *box_id;
	Json *order;
	Json *operation;
	Json *environment; /* the caller's, which is never stored; or NULL */
	Json *box; /* as it was when the work began */
	Json *news; /* members for the box */
	Json *tunnels; /* those of the box that have changed */
	Json *failure;
} Work;

typedef struct WorkKind {
	const char *name;
	void (*perform)(Work *work);
	bool needs_box; /* it fails if that could not be made */
	const char *phase; /* the box's, which it ends */
} WorkKind;

/* NULL for one that a later version has stored. */
const WorkKind *work_kind(const Work *work);

static inline bool work_is_stopping(const Work *work)
{
	return work->supervisor->finished || work->supervisor->stopping;
}
