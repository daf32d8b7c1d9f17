/* What placement sees while there is neither a link nor a driver. */
#include "src/fleet/driver/driver.h"
#include "src/fleet/link/nodes.h"

__attribute__((weak)) int link_list_nodes(_unused_ Supervisor *supervisor, _unused_ NodeList *nodes, _unused_ Error *error)
{
	return 0;
}

__attribute__((weak)) void link_advertise(_unused_ Supervisor *supervisor)
{
}

__attribute__((weak)) int driver_probe_microvm(_unused_ Supervisor *supervisor, Error *error)
{
	error_set(error, ERROR_UNSUPPORTED, "there is no driver");
	return error_hint(error, "declare one");
}
