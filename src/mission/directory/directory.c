/* Making, filling and removing a mission's directory, and finding those that have lost their record. */
#include "src/mission/directory/directory.h"

#include <stdio.h>
#include <sys/file.h>

#include "src/base/fault.h"
#include "src/base/path.h"
#include "src/mission/directory/machine.h"
#include "src/mission/events.h"
#include "src/supervisor/agent/place.h"

#define PROMPT "prompt"
#define RESULT "result.json"
/* A file in a directory whose record is about to go, and the end of its name while it is being removed. */
#define GIVEN_UP ".removed"

char *directory_path(const Supervisor *supervisor, const char *id, const char *name)
{
	_cleanup_free_ char *directory =
		xasprintf("%s/" MISSIONS_DIRECTORY "/%s", supervisor->instance.state_directory, id);

	return path_join(directory, name);
}

/* Shared by those who are making a mission, and exclusive for whoever looks for debris. Fails with errno. */
static int lock_missions(const Supervisor *supervisor, int operation)
{
	_cleanup_free_ char *path = missions_path(supervisor, MISSIONS_DIRECTORY);
	_cleanup_close_ int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return fd < 0 || TEMP_FAILURE_RETRY(flock(fd, operation)) < 0 ? -1 : TAKE_FD(fd);
}

static int put(const Supervisor *supervisor, const char *id, const char *name, const Buffer *content, bool durable,
	       Error *error)
{
	_cleanup_free_ char *path = directory_path(supervisor, id, "");
	_cleanup_close_ int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0 || place_write(fd, name, &(Writing){ .content = content, .mode = 0600, .durable = durable }) < 0)
		return error_errno(error, "cannot write %s/%s", path, name);
	return 0;
}

int directory_create(const Supervisor *supervisor, const Mission *mission, const char *prompt, Error *error)
{
	_cleanup_free_ char *all = missions_path(supervisor, MISSIONS_DIRECTORY);
	_cleanup_free_ char *home = path_join(mission->id, MISSION_HOME);
	_cleanup_(buffer_clear) Buffer text = { 0 };
	_cleanup_close_ int fd = make_directories(AT_FDCWD, all, 0700) < 0 ? -1 : lock_missions(supervisor, LOCK_SH);

	if (fd < 0 || mkdirat(fd, mission->id, 0700) < 0)
		return error_errno(error, "cannot make a directory in %s", all);
	buffer_append_text(&text, prompt);
	if (mkdirat(fd, home, 0700) < 0 || fsync(fd) < 0) {
		error_errno(error, "cannot make %s/%s", all, home);
	} else if (put(supervisor, mission->id, PROMPT, &text, true, error) == 0) {
		FAULT_POINT("mission.directory_made");
		return TAKE_FD(fd);
	}
	remove_tree(fd, mission->id);
	return -1;
}

void directory_give_up(const Supervisor *supervisor, const char *id)
{
	_cleanup_free_ char *mark = directory_path(supervisor, id, GIVEN_UP);

	/* Without the mark, what a crash leaves is kept, and `doctor --store` tells of it. */
	write_file(AT_FDCWD, mark, "", 0, 0600);
}

void directory_remove(const Supervisor *supervisor, const char *id)
{
	_cleanup_free_ char *path = directory_path(supervisor, id, "");
	_cleanup_free_ char *trash = xasprintf("%s" GIVEN_UP, path);

	FAULT_POINT("mission.removing");
	remove_tree(AT_FDCWD, rename(path, trash) == 0 ? trash : path);
}

int directory_write_settings(const Request *request, const Mission *mission, const Session *session, Error *error)
{
	_cleanup_free_ char *name = xasprintf("%s.nspawn", mission->id);
	_cleanup_free_ char *result = directory_path(request->supervisor, mission->id, RESULT);
	_cleanup_(buffer_clear) Buffer text = { 0 };

	/* That of the last turn no longer holds. */
	unlink(result);
	if (machine_describe(request, mission, session, MACHINE_IN_PLACE, &text, error) < 0)
		return -1;
	return put(request->supervisor, mission->id, name, &text, false, error);
}

int directory_write_result(const Supervisor *supervisor, const char *id, const Json *result, Error *error)
{
	_cleanup_(buffer_clear) Buffer text = { 0 };

	json_write(&text, result);
	buffer_append_char(&text, '\n');
	return put(supervisor, id, RESULT, &text, true, error);
}

static bool holds(int all, const char *id, const char *name)
{
	_cleanup_free_ char *path = path_join(id, name);

	return faccessat(all, path, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

/* One that has run, and that nobody has deleted, may be all that is left after the loss of projects.db. */
static bool is_debris(int all, const char *name)
{
	return text_after(name, "m-") &&
	       (text_ends_with(name, GIVEN_UP) || holds(all, name, GIVEN_UP) || !holds(all, name, MISSION_EVENTS));
}

/* Gives the descriptor of all directories, or -1 if there is none or the records cannot be read. */
static int list_both(Supervisor *supervisor, StringList *names, StringList *ids)
{
	_cleanup_close_ int all = lock_missions(supervisor, LOCK_EX);
	Error ignored;

	if (all < 0 || list_directory(all, names) < 0)
		return -1;
	if (missions_exist(supervisor) &&
	    (!missions_open(supervisor, &ignored) ||
	     mission_list(supervisor->missions->db, &(MissionFilter){ 0 }, ids, &ignored) < 0))
		return -1;
	flock(all, LOCK_UN);
	strlist_sort_paths(names);
	strlist_sort_paths(ids);
	return TAKE_FD(all);
}

static void sweep(Supervisor *supervisor, Findings *findings)
{
	_cleanup_free_ char *path = missions_path(supervisor, MISSIONS_DIRECTORY);
	_cleanup_(strlist_clear) StringList names = { 0 };
	_cleanup_(strlist_clear) StringList ids = { 0 };
	_cleanup_close_ int all = list_both(supervisor, &names, &ids);
	Error error;

	if (all < 0)
		return;
	ARRAY_FOREACH(name, &names) {
		if (strlist_has_path(&ids, *name))
			continue;
		bool debris = is_debris(all, *name);
		if (findings)
			findings_add(findings, debris ? FINDING_CLEARED : FINDING_KEPT, path, *name,
				     debris ? NULL : "copy out what you want, and delete the directory", "%s",
				     debris ? "a mission that was half made or half deleted"
					    : "a mission that projects.db does not know")
				->bytes = disk_usage(all, *name);
		if (debris)
			directory_remove(supervisor, *name);
	}
	ARRAY_FOREACH(id, &ids) {
		_cleanup_mission_ Mission mission = { 0 };

		/* One that is deleted meanwhile has lost its record first. */
		if (findings && !holds(all, *id, MISSION_HOME) &&
		    mission_load(supervisor->missions->db, *id, &mission, &error) == 0)
			findings_add(findings, FINDING_DAMAGE, path, *id,
				     "restore the directory, or delete the mission with 'ephrun mission rm'",
				     "the mission %s has lost its home", *id);
	}
}

void directory_recover(Supervisor *supervisor)
{
	sweep(supervisor, NULL);
}

void directory_examine(Supervisor *supervisor, Findings *findings)
{
	Error error;

	/* Damaged records are no guide to what is debris. */
	if (missions_exist(supervisor) &&
	    (!missions_open(supervisor, &error) || db_verify(supervisor->missions->db, &error) < 0))
		findings_add_records(findings, supervisor->instance.state_directory, "projects.db",
				     "sessions and the missions' directories stay", &error);
	else
		sweep(supervisor, findings);
}

static char *find_home(const Sandbox *sandbox, const Terms *terms)
{
	return terms->mission ? directory_path(sandbox->supervisor, terms->mission, MISSION_HOME) : NULL;
}

const Facility directory_facility = { .find_home = find_home };
