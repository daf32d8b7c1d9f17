/* The Range header (RFC 9110, section 14), for one range of bytes. */
#pragma once

#include "src/base/macro.h"

typedef enum RangeKind {
	RANGE_WHOLE, /* also for a header that cannot be read, or has several ranges: a server may ignore it */
	RANGE_PART,
	RANGE_UNSATISFIABLE,
} RangeKind;

typedef struct Range {
	RangeKind kind;
	uint64_t offset;
	uint64_t count;
} Range;

/* What @header, which may be NULL, asks of a file of @size bytes. */
Range range_parse(const char *header, uint64_t size);
