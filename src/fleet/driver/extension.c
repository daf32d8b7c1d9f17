/* External drivers: the microvm level, `driver ls`, and their part in `doctor`. */
#include "src/supervisor/extension.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "src/base/clock.h"
#include "src/fleet/driver/drivers.h"
#include "src/fleet/driver/facility.h"
#include "src/fleet/driver/guests.h"

#define DELETION_WAIT_MS (2 * MINUTE_MS)

static atomic_bool is_shut_down;

static void describe(const Json *driver, Json *item)
{
	const Json *facts = json_get(driver, "facts");
	const Json *fault = json_get(driver, "fault");

	json_set_string(item, "name", json_get_string(driver, "name"));
	json_set_string(item, "program", json_get_string(driver, "program"));
	json_set_boolean(item, "usable", !fault);
	json_set_string(item, "product", json_get_string(facts, "name"));
	json_set_string(item, "version", json_get_string(facts, "version"));
	json_set(item, "tiers", facts ? json_copy(json_get(facts, "tiers")) : json_new(JSON_ARRAY));
	json_set(item, "actions", facts ? json_copy(json_get(facts, "actions")) : json_new(JSON_ARRAY));
	json_set(item, "features", facts ? json_copy(json_get(facts, "features")) : json_new(JSON_ARRAY));
	json_set_string(item, "fault", json_get_string(fault, "message"));
	json_set_string(item, "hint", json_get_string(fault, "hint"));
}

static int op_driver_ls(Request *request, Error *error)
{
	_cleanup_json_ Json *drivers = drivers_list(request->supervisor, true, error);
	Json *list = json_set(request->result, "drivers", json_new(JSON_ARRAY));

	JSON_FOREACH(driver, drivers)
		describe(driver, json_append(list, json_new(JSON_OBJECT)));
	return drivers ? 0 : -1;
}

static void add_fault(const Error *fault, ProbeList *probes)
{
	Probe *check = ARRAY_PUSH(probes);

	check->name = "driver";
	memcpy(check->detail, fault->message, sizeof(check->detail));
	memcpy(check->hint, fault->hint, sizeof(check->hint));
}

static void probe(Supervisor *supervisor, ProbeList *probes)
{
	Error error;
	_cleanup_json_ Json *drivers = drivers_list(supervisor, true, &error);

	JSON_FOREACH(driver, drivers) {
		const Json *facts = json_get(driver, "facts");

		if (json_get(driver, "fault")) {
			json_to_error(json_get(driver, "fault"), &error);
			add_fault(&error, probes);
			continue;
		}
		Probe *check = ARRAY_PUSH(probes);
		*check = (Probe){ .name = "driver", .ok = true };
		snprintf(check->detail, sizeof(check->detail), "%s can run microvm sessions: %s %s",
			 json_get_string(driver, "name"), json_get_string(facts, "name"),
			 json_get_string(facts, "version"));
	}
}

static void recover(Supervisor *supervisor)
{
	guests_sweep(supervisor, NULL);
}

static void shut_down(_unused_ Request *request)
{
	is_shut_down = true;
}

static void close_drivers(Supervisor *supervisor)
{
	/* The keeper of a session that closed a moment ago may still be at work. */
	if (is_shut_down)
		guests_await_deletion(supervisor, DELETION_WAIT_MS);
	drivers_forget();
}

static const Route routes[OPERATION_COUNT] = { [OPERATION_DRIVER_LS] = { op_driver_ls } };

const Extension driver_extension = {
	.routes = (const Route *const[]){ routes, NULL },
	.facilities = (const Facility *const[]){ &microvm_facility, NULL },
	.recover = recover,
	.check_settings = drivers_check_settings,
	.probe = probe,
	.examine = guests_sweep,
	.shut_down = shut_down,
	.close = close_drivers,
};
