/* A session as the stack knows it: which layers it has mounted, its merge base, and whether it is closed. */
#pragma once

#include "overlay/stack.h"
#include "overlay/written.h"

#define WORKSPACE_UPPER "upper"

/* These numbers are stored. */
typedef enum Closure {
	CLOSED_NOT = 0,
	CLOSED_PUBLISHED = 1,
	CLOSED_DISCARDED = 2,
	CLOSED_FINISHED = 3, /* a one-off that had nothing to publish */
	CLOSED_SPENT = 4, /* the same, with nothing to restore either: it is kept for its command's output */
	CLOSED_STILL =
		5, /* no session, but one as it once was: a checkpoint, or the point of a fork. It has no directory */
} Closure;

/* In SQL, the ids of all but the sessions that are closed, measured and meant to stay for days. */
#define WORKSPACES_IN_FLUX                                        \
	"(SELECT id FROM workspaces WHERE closed_as IN (0, 4, 5)" \
	" UNION ALL SELECT id FROM workspaces WHERE closed_as IN (1, 2, 3) AND disk_bytes < 0)"

typedef struct Workspace {
	int64_t id; /* names its directory */
	char name[80];
	int64_t created_ms;
	bool ephemeral; /* it is deleted when its command ends */
	Revision mounted_revision;
	LayerList mounted;
	LayerId git_layer;
	/* Former upper directories, which lie between its own and the layers above. They are as hostile as that. */
	LayerList sealed;
	/*
	 * The merge base: a revision, under `base_overrides` layers for the paths at which it is something else.
	 * Those are what the session has published, and ignored files that an update did not bring.
	 */
	Revision base_revision;
	LayerList base;
	size_t base_overrides;
	/* See fork/lineage.h. */
	int64_t fork_point; /* the last one that it descends from, or 0 */
	LayerId inherited_layer; /* while it is the top of `base`: what relatives have published of their common work */
	uint64_t inherited_digest; /* of those publishes */
	GitHead origin; /* the checkout's, when the work began */
	LayerId conflict_layer; /* its own versions of what its last update found in conflict */
	Closure closure;
	int64_t closed_ms;
	int64_t disk_bytes; /* of a closed one; -1 until measured */
} Workspace;

typedef struct WorkspaceList {
	Workspace *items;
	size_t count;
	size_t capacity;
} WorkspaceList;

void workspace_list_clear(WorkspaceList *workspaces);

/* A new one on head, with no name, id or record yet. */
Workspace workspace_on_head(const Stack *stack, const GitHead *origin);
void workspace_set_name(Workspace *workspace, const char *name);
/* Changes @workspace alone, not its record. CLOSED_NOT opens it again. */
void workspace_set_closure(Workspace *workspace, Closure closure);
/* Whether the two have the same layers and the same merge base. */
bool workspace_stands_alike(const Workspace *a, const Workspace *b);
const char *closure_name(Closure closure);

int workspace_save(const Stack *stack, const Workspace *workspace, Error *error);
/* Saves it together with an event. */
int workspace_commit(const Stack *stack, const Workspace *workspace, const char *event, const char *operation,
		     Durability durability, Error *error);
/* Notes what a closed one holds, unless it has been restored meanwhile. */
int workspace_save_size(const Stack *stack, const Workspace *workspace, uint64_t bytes, Error *error);
/* Deletes the record, after which its directory is debris. */
int workspace_forget(const Stack *stack, int64_t id, Error *error);

/* 0 if there is no such record. */
int workspace_load(const Stack *stack, int64_t id, Workspace *workspace, Error *error);
/* The open ones by age, or the closed ones in the order of their closing. */
int workspace_load_all(const Stack *stack, bool closed, WorkspaceList *workspaces, Error *error);
/* The closed ones whose size is not yet known. */
int workspace_load_unmeasured(const Stack *stack, WorkspaceList *workspaces, Error *error);
/* Hands each of WORKSPACES_IN_FLUX to @take, as they all were at one moment, under the database's lock. */
int workspace_list_in_flux(const Stack *stack, void (*take)(void *context, const Workspace *workspace), void *context,
			   Error *error);
/* Appends, as text, the ids of the closed ones, the last closed first. */
int workspace_list_closed(const Stack *stack, StringList *ids, Error *error);
int workspace_count(const Stack *stack, bool closed_only, int64_t *count, Error *error);
/* The one of that name that was closed last. 0 if there is none. */
int workspace_load_closed(const Stack *stack, const char *name, Workspace *workspace, Error *error);
/* Appends, as text, the ids of all but the @kept that were last closed as spent. */
int workspace_list_spent(const Stack *stack, int64_t kept, StringList *ids, Error *error);

/* Its files as it sees them now. The topmost workspace_own_count() directories of that tree are its own writing. */
Tree *workspace_view(const Stack *stack, const Workspace *workspace, Error *error);
size_t workspace_own_count(const Workspace *workspace);
/* Opens those directories. */
int workspace_open_written(const Stack *stack, const Workspace *workspace, Written *written, Error *error);
/* Whether the list below is so long that it should be made only where it is needed. */
static inline bool workspace_is_far_from(const Workspace *workspace, Revision revision)
{
	return llabs(revision - workspace->base_revision) > 64;
}

/* Appends the paths at which its base may differ from @revision, which is an earlier or a later one. */
int workspace_list_base_paths(const Stack *stack, const Workspace *workspace, Tree *base, Revision revision,
			      StringList *paths, Error *error);
