/* The list of sandboxes, in store.db, and the rule for which of them a directory belongs to. */
#pragma once

#include "src/supervisor/sandbox.h"

#define DEFAULT_TENANT "default"

#define CURE_REGISTRY                                                                                              \
	"with no supervisor running, move store.db, store.db-wal and store.db-shm away: the list of sandboxes is " \
	"then "                                                                                                    \
	"made again from their directories"

typedef struct SandboxList {
	Sandbox **items;
	size_t count;
	size_t capacity;
} SandboxList;

/* How far above a directory its sandbox may begin. */
typedef enum Reach {
	REACH_ANY,
	REACH_OWN_PROJECT, /* no higher than git's top level, or the directory itself */
} Reach;

/* What a new sandbox is to be. The members are a Sandbox's. */
typedef struct SandboxOrder {
	const char *checkout; /* its root; NULL for none */
	const char *tenant;
	const char *name;
	const char *maker;
	const char *origin;
	const char *place; /* with an origin: its path */
} SandboxOrder;

void sandbox_list_clear(SandboxList *sandboxes);

/* Refuses a store of another format, and touches nothing. */
int registry_check_format(const Instance *instance, Error *error);
Registry *registry_open(Supervisor *supervisor, Error *error);
void registry_close(Registry *registry);
Db *registry_db(const Registry *registry);

/* All of these give references. */
void registry_list(Registry *registry, SandboxList *sandboxes);
Sandbox *registry_find_id(Registry *registry, const char *id, Error *error);
Sandbox *registry_find_serial(Registry *registry, uint32_t serial);
/*
 * The sandbox of @directory, which has no link in it: an enclosing one, else that of git's top level, else that of
 * the directory itself. If there is none yet, it is made if @create, and else *@sandbox is NULL.
 */
int registry_resolve(Registry *registry, const char *directory, const char *home, Reach reach, bool create,
		     Sandbox **sandbox, Error *error);
/* The default tenant's oldest sandbox of the checkout at @root, which is the one that its directories get; or NULL. */
Sandbox *registry_find_default(Registry *registry, const char *root);
/* One more sandbox. ERROR_LIMIT unless there is room for @wanted, with this one. */
Sandbox *registry_add(Registry *registry, const SandboxOrder *order, size_t wanted, Error *error);
/* The oldest that is just as @order says, made if there is none. */
Sandbox *registry_obtain(Registry *registry, const SandboxOrder *order, Error *error);

/* The root of the project that registry_resolve() would give @directory a sandbox of; NULL if it can have none. */
char *registry_find_root(Registry *registry, const char *directory, const char *home, Reach reach, Error *error);

/* Under its stack's lock: brings the copy of its record in its own directory up to date. */
void registry_label(Sandbox *sandbox);
int registry_mark_ready(Registry *registry, Sandbox *sandbox, Error *error);
/* Under its stack's lock. @image is "" for none. */
int registry_set_image(Registry *registry, Sandbox *sandbox, const char *image, Error *error);
/* Deletes the record, after which its directory is debris. */
int registry_remove(Registry *registry, Sandbox *sandbox, Error *error);
/* Whether that is so of the directory of @id. */
bool registry_was_removed(Registry *registry, const char *id);
/* Deletes those directories. Slow. */
void registry_clear_debris(Registry *registry);
