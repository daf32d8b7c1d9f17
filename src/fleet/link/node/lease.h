/*
 * Our lease on our name: a key that the server expires, and that we write only by compare-and-set. Its time runs on
 * the server's clock alone. We count it from before we asked, and trust three quarters of it.
 */
#pragma once

#include "src/base/json.h"

typedef struct NodeLease {
	int64_t epoch;
	uint64_t revision; /* 0 if it has to be read first */
	int64_t trusted_until_ms; /* by boot_ms() */
	bool was_held; /* by this process */
} NodeLease;

/* Renews it, or takes it anew with another epoch. ERROR_EXISTS if another node has the name. */
int lease_renew(NodeLease *lease, const Json *advert, Error *error);
void lease_release(NodeLease *lease);
