#include "src/supervisor/extension.h"

#include "src/fleet/driver/driver.h"

int driver_probe_microvm(_unused_ Supervisor *supervisor, Error *error)
{
	error_set(error, ERROR_UNSUPPORTED, "no driver is set up for the microvm level");
	return error_hint(error, "add a [driver NAME] to your settings; see docs/drivers.md");
}

static int resolve(Request *request, Terms *terms, Error *error)
{
	return terms->isolation == ISOLATION_MICROVM ? driver_probe_microvm(request->supervisor, error) : 0;
}

static const Facility facility = { .resolve = resolve };

const Extension driver_extension = { .facilities = (const Facility *const[]){ &facility, NULL } };
