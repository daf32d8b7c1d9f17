/* What a token without `admin` may do with each operation. */
#pragma once

#include "src/supervisor/operations.h"

/* The terms that a token may ask for. */
#define PERMIT_LIMITS "memory_bytes", "cpu_millis", "pids", "disk_limit_bytes", "ttl_ms"
#define PERMIT_SITE                                                                                               \
	"sensitivity", "untrusted_repo", "generated_code", "needs_secrets", "exposed", "node", "required_labels", \
		"preferred_region", "anti_affinity_keys"

/* Never NULL. */
const Permit *permit_of(const Operation *operation, const Route *route);
