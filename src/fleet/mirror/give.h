/* The side of an exchange that has the files. */
#pragma once

#include "src/fleet/mirror/stock.h"
#include "src/fleet/mirror/wire.h"

/* Answers the other side's wants from @stock, until it has no more. */
int give_all(Wire *wire, Stock *stock, Error *error);
