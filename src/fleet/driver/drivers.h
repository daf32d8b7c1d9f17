/* The drivers that the user's settings name, and what each has said of itself. */
#pragma once

#include "src/base/json.h"
#include "src/supervisor/settings.h"
#include "src/supervisor/supervisor.h"

/*
 * An array, in the order of the settings. Each has `name`, `program`, `environment` and its limits on time; and
 * `facts`, as its `probe` gave them, unless that failed; and `fault`, an error, unless it can run a microvm session.
 */
Json *drivers_list(Supervisor *supervisor, bool afresh, Error *error);
int drivers_check_settings(Supervisor *supervisor, const Settings *settings, Error *error);
/* The first that can, and @for_image on an image. */
Json *drivers_choose(Supervisor *supervisor, bool for_image, Error *error);
bool driver_has_action(const Json *driver, const char *action);
void drivers_forget(void);
