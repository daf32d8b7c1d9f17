#include "src/fleet/driver/desk.h"

#include <poll.h>
#include <sys/file.h>

#include "src/base/clock.h"
#include "src/base/file.h"
#include "src/base/path.h"
#include "src/fleet/driver/guests.h"
#include "src/fleet/driver/wire/places.h"
#include "src/supervisor/home_user.h"

#define DESK_NAME RUNTIME_FOREIGN_PREFIX "desk"
#define SYNC_WAIT_MS (5 * MINUTE_MS)

/* The guest has what the session has: its project, its home, its /tmp and what is bound into it. */
static void list_trees(const Site *site, const Blueprint *blueprint, GuestPlan *plan)
{
	Blueprint moved = { .spec = blueprint->spec };

	ARRAY_FOREACH(bind, &blueprint->binds)
		*ARRAY_PUSH(&moved.binds) = *bind;
	home_user_plan(site, &moved);
	plan->home = xstrdup(moved.spec.home_place ?: moved.spec.home);
	plan->project = xstrdup(moved.spec.project_path);
	plan->usual_path = xstrdup_or_null(moved.spec.usual_path);
	guest_plan_add_tree(plan, "/tmp", true);
	_cleanup_free_ char *home = path_absolute("/", plan->home);
	guest_plan_add_tree(plan, home, true);
	guest_plan_add_tree(plan, plan->project, true);
	ARRAY_FOREACH(bind, &moved.binds) {
		_cleanup_free_ char *target = path_absolute("/", bind->target);

		guest_plan_add_tree(plan, target, !bind->read_only);
	}
	free(moved.binds.items);
	strlist_clear(&moved.kept);
}

int desk_plan(const Site *site, Blueprint *blueprint, uid_t user, gid_t group, Error *error)
{
	static const char *const locks[] = { DESK_SYNC_LOCK, DESK_BUSY_LOCK, DESK_ATTENDANT_LOCK, DESK_ALIVE_LOCK };
	_cleanup_free_ char *program = instance_find_program(GUEST_PROGRAM_NAME, error);
	_cleanup_free_ char *desk = path_join(site->directory, DESK_NAME);
	_cleanup_free_ char *plan_path = path_join(desk, DESK_PLAN);
	_cleanup_(guest_plan_clear) GuestPlan plan = { .user = user, .group = group };

	if (!program)
		return -1;
	if (remove_tree(AT_FDCWD, desk) < 0 || make_directories(AT_FDCWD, desk, 0700) < 0)
		return error_errno(error, "cannot make %s", desk);
	for (size_t i = 0; i < ARRAY_SIZE(locks); i++) {
		_cleanup_free_ char *path = path_join(desk, locks[i]);

		if (write_file(AT_FDCWD, path, "", 0, 0600) < 0)
			return error_errno(error, "cannot make %s", path);
	}
	list_trees(site, blueprint, &plan);
	blueprint_bind(blueprint, desk, HOME_DESK, true);
	blueprint_bind(blueprint, program, HOME_PROGRAM, true);
	return guest_plan_save(plan_path, &plan, error);
}

char *desk_path(const Session *session, const char *name)
{
	_cleanup_free_ char *directory = launch_directory(session->sandbox, session->id);

	return xasprintf("%s/" DESK_NAME "%s%s", directory, *name ? "/" : "", name);
}

static int open_lock(const Session *session, const char *name)
{
	_cleanup_free_ char *path = desk_path(session, name);

	return open(path, O_RDONLY | O_CLOEXEC);
}

bool desk_has_guest(const Session *session)
{
	_cleanup_close_ int fd = open_lock(session, DESK_ALIVE_LOCK);

	if (fd < 0 || flock(fd, LOCK_SH | LOCK_NB) < 0)
		return fd >= 0 && errno == EWOULDBLOCK;
	/* A child that another thread is starting may have a copy for a moment. */
	flock(fd, LOCK_UN);
	return false;
}

int desk_hold_syncs(const Session *session, Error *error)
{
	_cleanup_close_ int fd = open_lock(session, DESK_SYNC_LOCK);
	const int64_t deadline = monotonic_ms() + SYNC_WAIT_MS;

	while (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) < 0) {
		if (fd < 0 || errno != EWOULDBLOCK)
			return error_errno(error, "cannot lock the files of %s", session->name);
		if (monotonic_ms() > deadline)
			return error_set(error, ERROR_BUSY, "the guest of %s does not stop sending files",
					 session->name);
		poll(NULL, 0, 5);
	}
	return TAKE_FD(fd);
}
