/* What a look at the store turns up. */
#pragma once

#include "src/base/error.h"
#include "src/base/memory.h"

typedef enum FindingKind {
	FINDING_DAMAGE,
	FINDING_KEPT, /* it has no record, and may be someone's work */
	FINDING_CLEARED, /* it was debris */
	FINDING_KIND_COUNT,
} FindingKind;

typedef struct Finding {
	FindingKind kind;
	char *path; /* absolute */
	char *message;
	char *hint; /* or NULL */
	uint64_t bytes;
} Finding;

/* Starts as { 0 }. */
typedef struct Findings {
	Finding *items;
	size_t count;
	size_t capacity;
} Findings;

void findings_clear(Findings *findings);
/* About @name in @directory. The finding is good until the next is added. */
_printf_(6, 7) Finding *findings_add(Findings *findings, FindingKind kind, const char *directory, const char *name,
				     const char *hint, const char *format, ...);
/* Damage, with the message and the hint of @cause. */
void findings_add_failure(Findings *findings, const char *directory, const char *name, const Error *cause);
/* The database @name cannot be used, for @cause. @loss says what follows from moving it away. */
void findings_add_records(Findings *findings, const char *directory, const char *name, const char *loss,
			  const Error *cause);
