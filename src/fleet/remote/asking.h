/* What an owner's stand-in asks of a twin's init. Only what is listed in asking.c gets there. */
#pragma once

#include "src/fleet/link/link.h"

int asking_serve(LinkRequest *call, Error *error);
