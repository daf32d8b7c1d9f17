/* Holds sessions to their budgets, and gets each charge into the books and onto the disk. */
#pragma once

#include "src/mission/broker/books.h"
#include "src/mission/broker/server/dialect.h"

/* Whether a request for @name may be made. @model is its item in the order, or NULL. A refusal is ERROR_LIMIT. */
int cashier_allow(const Json *order, const Json *model, const char *name, Error *error);
Spend cashier_price(const Json *model, const Usage *usage);
/*
 * With a @digest, that deferred request gets its sealed @answer in the same transaction, or with none is dropped. A
 * charge that cannot be written is kept, and nothing more is allowed until it has been.
 */
void cashier_charge(const Charge *charge, const char *digest, const Buffer *answer);

/* A LoopTask. */
int64_t cashier_tend(void);
void cashier_close(void);
