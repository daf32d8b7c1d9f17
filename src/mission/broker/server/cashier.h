/*
 * Holds sessions to their budgets, and gets each charge into the books and onto the disk. A request is sent only if the
 * budget would not be spent even by the most that all before it can cost, so only one answer can go past it.
 */
#pragma once

#include "src/mission/broker/books.h"
#include "src/mission/broker/server/dialect.h"

/* In thousandths of a dollar for a million tokens. Starts as { 0 }. */
typedef struct Prices {
	int64_t input;
	int64_t cache_read;
	int64_t cache_write;
	int64_t output;
	const char *unpriced; /* a model that has none; or NULL */
} Prices;

/* Raises each to that of @model, which is the order's item for @name, or NULL. @name must last. */
void prices_cover(Prices *prices, const Json *model, const char *name);
Spend prices_apply(const Prices *prices, const Usage *usage);
/* Whatever part of the input is cached. */
Spend prices_apply_highest(const Prices *prices, int64_t input, int64_t output);

/* A request's place in the line for its accounts' budgets. It must not move. */
typedef struct Claim {
	const Charge *charge; /* which names them */
	Spend most;
	void (*retry)(void *context); /* it may be its turn; this may release it */
	void *context;
	/* The rest is cashier.c's. */
	bool waits;
	bool due;
} Claim;

bool order_has_budget(const Json *order);
/* 1 if the request may be sent, and 0 if it must wait for its `retry`. A refusal is ERROR_LIMIT. */
int cashier_claim(Claim *claim, const Json *order, const Prices *prices, Error *error);
/* Its charge must follow before the loop goes on. One that has no place is left alone. */
void cashier_release(Claim *claim);
/* A budget may have changed. */
void cashier_review(void);

/*
 * With a @digest, that deferred request gets its sealed @answer in the same transaction, or with none is dropped. A
 * charge that cannot be written is kept, and nothing more is allowed until it has been.
 */
void cashier_charge(const Charge *charge, const char *digest, const Buffer *answer);

/* A LoopTask. */
int64_t cashier_tend(void);
void cashier_close(void);
