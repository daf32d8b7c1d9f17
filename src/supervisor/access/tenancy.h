/* What a sandbox gets of the user's own things when it is another tenant's, whoever makes the call. */
#pragma once

#include "src/supervisor/sandbox.h"

/* Whether it is not of the user's own tenant. */
bool tenancy_is_foreign(const Sandbox *sandbox);
/* For @settings that have just been loaded for @sandbox. */
void tenancy_narrow_settings(const Sandbox *sandbox, Settings *settings);

/* The name of the empty sandbox that holds a tenant's boxes, which have nothing else to do with each other. */
#define SANDBOX_OF_BOXES "boxes"
