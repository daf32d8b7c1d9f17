#include "src/mission/control/control.h"

extern const char control_schema[];
const char control_schema[] = "";
const Route control_routes[OPERATION_COUNT] = { 0 };

int control_note_end(_unused_ Missions *missions, _unused_ const Mission *mission, _unused_ Error *error)
{
	return 0;
}
void control_proceed(_unused_ Missions *missions)
{
}
void control_recover(_unused_ Missions *missions)
{
}
void control_stop(_unused_ Missions *missions)
{
}
