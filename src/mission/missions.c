#include "src/mission/missions.h"

#include "src/base/path.h"

#define DATABASE "projects.db"

/* Each is in the module that owns its tables. */
extern const char mission_schema[], project_schema[], track_schema[], decision_schema[], control_schema[],
	conversation_schema[];

char *missions_path(const Supervisor *supervisor, const char *name)
{
	return path_join(supervisor->instance.state_directory, name);
}

bool missions_exist(const Supervisor *supervisor)
{
	_cleanup_free_ char *path = missions_path(supervisor, DATABASE);

	return access(path, F_OK) == 0;
}

Missions *missions_open(Supervisor *supervisor, Error *error)
{
	static const char *const schemas[] = { mission_schema, project_schema,	    track_schema, decision_schema,
					       control_schema, conversation_schema, NULL };
	Missions *missions = supervisor->missions;
	HOLD(&missions->open_lock);

	if (!missions->db) {
		_cleanup_free_ char *path = missions_path(supervisor, DATABASE);

		missions->db = db_open(path, schemas, error);
	}
	return missions->db ? missions : NULL;
}

Settings *missions_settings(const Supervisor *supervisor, Error *error)
{
	return settings_load(supervisor->instance.settings_path, NULL, error);
}

int missions_bad_setting(const Supervisor *supervisor, const SettingLine *line, const char *example, Error *error)
{
	/* The value is not repeated, since someone may have put a key there. */
	error_set(error, ERROR_SETTINGS, "%s:%d: cannot use '%.100s' in [%s%s%s]", supervisor->instance.settings_path,
		  line->number, line->key, line->section, *line->name ? " " : "", line->name);
	return error_hint(error, "write %s", example);
}

void missions_announce(Missions *missions)
{
	waiting_wake(missions->supervisor->waiting, missions);
}
