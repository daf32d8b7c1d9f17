/* Makes a call that was written for this machine fit for another: nothing of this one's paths or environment is left.
 */
#pragma once

#include "src/catalog/catalog.h"

/* Changes @params. It may ask the server for its sandboxes. Gives a failure, or NULL. */
Json *translate_call(const Operation *operation, Json *params);
