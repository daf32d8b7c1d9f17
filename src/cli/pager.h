/* The user's pager, chosen and run as git does it. */
#pragma once

#include "src/base/buffer.h"

/* Returns once the user has left the pager. False if there is none that runs, and the caller must print @text. */
bool pager_show(const Buffer *text);
