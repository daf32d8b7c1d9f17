#include "src/mission/projects/projects.h"

const Route project_routes[OPERATION_COUNT] = { 0 };

void grant_clear(Grant *grant)
{
	strlist_clear(&grant->repositories);
}
int grant_load(_unused_ Missions *missions, const char *slug, _unused_ Grant *grant, Error *error)
{
	return error_set(error, ERROR_NOT_FOUND, "there is no project %s", slug);
}
Admission project_admit(_unused_ Missions *missions, _unused_ const Mission *mission, _unused_ Error *error)
{
	return ADMISSION_NOW;
}
int project_brief(_unused_ Missions *missions, _unused_ const Mission *mission, _unused_ Buffer *text,
		  _unused_ Error *error)
{
	return 0;
}
int projects_note_end(_unused_ Missions *missions, _unused_ const Mission *mission, _unused_ Error *error)
{
	return 0;
}
void projects_proceed(_unused_ Missions *missions)
{
}
void projects_recover(_unused_ Missions *missions)
{
}
