/* [provider NAME] and [model NAME] of the user's settings, in the form that an order has; see protocol.h. */
#pragma once

#include "src/mission/broker/broker.h"

int models_check_settings(Supervisor *supervisor, const Settings *settings, Error *error);
/* Sets "providers" and "models" in @order. A provider whose key cannot be used has a `fault` in its place. */
int models_read(Supervisor *supervisor, const Settings *settings, Json *order, Error *error);
/* Adds the provider that @own describes, which is an OwnProvider in JSON, unless it has no key and needs one. */
int models_add_own(Supervisor *supervisor, const Json *own, Json *order, Error *error);
