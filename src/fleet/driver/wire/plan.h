/* What the supervisor tells a session's stand-ins, and they tell the guest: which trees to keep alike, and for whom. */
#pragma once

#include "src/base/buffer.h"
#include "src/base/error.h"
#include "src/base/strlist.h"

typedef struct GuestTree {
	char *path; /* absolute, and the same on both sides */
	bool writable; /* the guest's changes in it come home */
} GuestTree;

/* Starts as { 0 }. */
typedef struct GuestPlan {
	char *guest; /* its id */
	char *user_name; /* or "" if the guest has that account already */
	char *home;
	char *project;
	char *usual_path; /* a link to the project; or "" */
	uint32_t user;
	uint32_t group;
	uint32_t pids; /* or 0 */
	uint64_t bytes_max; /* that one sync may bring home */
	uint32_t patience_ms; /* with a guest that is silent in a sync; or 0 */
	bool attached; /* the driver gives a stream */
	bool network; /* all connections are led home */
	StringList ports; /* in decimal: those of home's loopback that the guest's has too */
	struct {
		GuestTree *items;
		size_t count;
		size_t capacity;
	} trees; /* by path_compare() */
} GuestPlan;

void guest_plan_clear(GuestPlan *plan);
/* A later one at the same path replaces the former. */
void guest_plan_add_tree(GuestPlan *plan, const char *path, bool writable);
/* The innermost that has @path; or NULL. */
const GuestTree *guest_plan_find_tree(const GuestPlan *plan, const char *path);
void guest_plan_put(Buffer *out, const GuestPlan *plan);
int guest_plan_get(Reader *reader, GuestPlan *plan, Error *error);
int guest_plan_load(const char *path, GuestPlan *plan, Error *error);
int guest_plan_save(const char *path, const GuestPlan *plan, Error *error);

/* Writes beside @path, and renames. */
int replace_file(const char *path, const Buffer *content, Error *error);
