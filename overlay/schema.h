/* The stack's tables. A change to them needs a new STORE_FORMAT, and a migration. */
#pragma once

extern const char stack_schema[];
