#include "src/mission/directory/directory.h"

#include "src/base/file.h"
#include "src/base/path.h"

const Facility directory_facility = { 0 };
const Route directory_routes[OPERATION_COUNT] = { 0 };

char *directory_path(const Supervisor *supervisor, const char *id, const char *name)
{
	_cleanup_free_ char *directory =
		xasprintf("%s/" MISSIONS_DIRECTORY "/%s", supervisor->instance.state_directory, id);

	return path_join(directory, name);
}

int directory_create(const Supervisor *supervisor, const Mission *mission, _unused_ const char *prompt, Error *error)
{
	_cleanup_free_ char *home = directory_path(supervisor, mission->id, MISSION_HOME);

	return make_directories(AT_FDCWD, home, 0700) < 0 ? error_errno(error, "cannot make %s", home) : 0;
}

void directory_remove(const Supervisor *supervisor, const char *id)
{
	_cleanup_free_ char *path = directory_path(supervisor, id, "");

	remove_tree(AT_FDCWD, path);
}

int directory_write_settings(_unused_ const Supervisor *supervisor, _unused_ const Mission *mission,
			     _unused_ const Session *session, _unused_ Error *error)
{
	return 0;
}
int directory_write_result(_unused_ const Supervisor *supervisor, _unused_ const char *id, _unused_ const Json *result,
			   _unused_ Error *error)
{
	return 0;
}
