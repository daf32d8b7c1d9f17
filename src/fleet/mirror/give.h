/* The side of an exchange that has the files. */
#pragma once

#include "src/fleet/mirror/shelf.h"
#include "src/fleet/mirror/wire.h"

/* Answers the other side's wants from @shelf, until it has no more. */
int give_all(Wire *wire, Shelf *shelf, Error *error);
