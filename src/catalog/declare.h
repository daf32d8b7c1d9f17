/* What the files that declare operations share. Each table ends with END. */
#pragma once

#include "src/catalog/catalog.h"

/* clang-format off */

#define END { 0 }
#define ARGUMENTS(...) (const Argument[]) { __VA_ARGS__, END }
#define FIELDS(...) (const Field[]) { __VA_ARGS__, END }
#define CHOICES(...) (const char *const[]) { __VA_ARGS__, NULL }

#define OBJECTS(key, members, text) { key, VALUE_OBJECT, .list = true, .fields = (members), .help = (text) }
#define WARNINGS { "warnings", VALUE_STRING, .list = true, .optional = true, .help = "What the user should know." }
#define MUTATED { "operation_id", VALUE_STRING, .help = "Names this call in the records." }, WARNINGS

#define FAILURE(key, text) { key, VALUE_OBJECT, .optional = true, .help = (text) }
#define OMITTED(what) { "omitted", VALUE_INTEGER, .help = "How many " what " were left out, to keep the answer short." }

extern const Field publish_fields[];

extern const Operation core_operations[];
extern const Operation exec_operations[];
extern const Operation files_operations[];
extern const Operation journal_operations[];
extern const Operation usage_operations[];
extern const Operation manage_operations[];
extern const Operation agents_operations[];
