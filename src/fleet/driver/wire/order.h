/* A command for the guest: the payload of FRAME_RUN. */
#pragma once

#include "src/base/buffer.h"
#include "src/base/strlist.h"

/* Starts as { 0 }. */
typedef struct Order {
	StringList argv;
	StringList environment;
	char *directory;
	uint32_t umask;
	uint32_t timeout_seconds; /* or 0. Home keeps the time; a driver is only told of it */
	uint32_t rows;
	uint32_t columns;
	bool terminal;
	bool merges_output;
} Order;

void order_clear(Order *order);
void order_put(Buffer *out, const Order *order);
bool order_get(Reader *reader, Order *order);
