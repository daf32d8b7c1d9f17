#include "src/mission/broker/server/cashier.h"

#include "src/base/text.h"
#include "src/mission/broker/server/loop.h"

#define FLUSH_AFTER_MS SECOND_MS

static struct {
	Charge *items;
	size_t count;
	size_t capacity;
} unwritten;

/* In the order of their coming. */
static struct {
	Claim **items;
	size_t count;
	size_t capacity;
} claims;

static int64_t flush_ms = NEVER;
static pthread_t flusher;
static bool flushing;

static int write_charge(const Charge *charge, const char *digest, const Buffer *answer, Error *error)
{
	_cleanup_transaction_ Transaction transaction = { 0 };

	flush_ms = MIN(flush_ms, monotonic_ms() + FLUSH_AFTER_MS);
	if (transaction_begin(&transaction, books, COMMIT_ATOMIC, error) < 0 ||
	    (charge->spend.requests > 0 && books_charge(books, charge, error) < 0) ||
	    (digest && (answer ? books_answer(books, digest, answer, error) : books_drop(books, digest, error)) < 0))
		return -1;
	return transaction_commit(&transaction, error);
}

void cashier_charge(const Charge *charge, const char *digest, const Buffer *answer)
{
	Error error;

	if ((charge->spend.requests == 0 && !digest) || write_charge(charge, digest, answer, &error) == 0)
		return;
	broker_log("cannot charge %s: %s", charge->mission, error.message);
	*ARRAY_PUSH(&unwritten) =
		(Charge){ xstrdup(charge->mission), xstrdup_or_null(charge->project), charge->spend, charge->note };
}

static int catch_up(Error *error)
{
	for (; unwritten.count > 0; unwritten.count--) {
		Charge *charge = &unwritten.items[unwritten.count - 1];

		if (write_charge(charge, NULL, NULL, error) < 0)
			return -1;
		free(charge->mission);
		free(charge->project);
	}
	return 0;
}

static int64_t price_of(const Json *model, const char *key)
{
	return json_get_integer(model, json_get(model, key) ? key : "input_usd_millis");
}

void prices_cover(Prices *prices, const Json *model, const char *name)
{
	if (!json_get(model, "input_usd_millis"))
		prices->unpriced = name;
	prices->input = MAX(prices->input, price_of(model, "input_usd_millis"));
	prices->cache_read = MAX(prices->cache_read, price_of(model, "cache_read_usd_millis"));
	prices->cache_write = MAX(prices->cache_write, price_of(model, "cache_write_usd_millis"));
	prices->output = MAX(prices->output, price_of(model, "output_usd_millis"));
}

Spend prices_apply(const Prices *prices, const Usage *usage)
{
	/* A price in thousandths for a million tokens is one in billionths for each. */
	int64_t nanos = (usage->input - usage->cache_read - usage->cache_write) * prices->input +
			usage->cache_read * prices->cache_read + usage->cache_write * prices->cache_write +
			usage->output * prices->output;

	return (Spend){ 1, usage->input, usage->output, (nanos + 999) / 1000 };
}

Spend prices_apply_highest(const Prices *prices, int64_t input, int64_t output)
{
	Prices highest = *prices;

	highest.input = MAX(prices->input, MAX(prices->cache_read, prices->cache_write));
	return prices_apply(&highest, &(Usage){ .input = input, .output = output });
}

/* False if there is none. */
static bool read_budget(const Json *order, AccountKind kind, Budget *budget)
{
	const Json *limits = json_get(order, kind == ACCOUNT_MISSION ? "mission_budget" : "project_budget");

	*budget = (Budget){ json_get_integer(limits, "tokens"), json_get_integer(limits, "usd_millis") };
	return budget->tokens || budget->usd_millis;
}

bool order_has_budget(const Json *order)
{
	Budget budget;

	return read_budget(order, ACCOUNT_MISSION, &budget) || read_budget(order, ACCOUNT_PROJECT, &budget);
}

static const char *account_of(const Claim *claim, AccountKind kind)
{
	return kind == ACCOUNT_MISSION ? claim->charge->mission : claim->charge->project;
}

/* Past the end if it has none. */
static size_t place_of(const Claim *claim)
{
	size_t place = 0;

	while (place < claims.count && claims.items[place] != claim)
		place++;
	return place;
}

/* As cashier_claim(), for one account. */
static int check(const Claim *claim, AccountKind kind, const Json *order, const Prices *prices, Error *error)
{
	const char *word = kind == ACCOUNT_MISSION ? "mission" : "project";
	const char *account = account_of(claim, kind);
	Budget budget;
	Spend spend;

	if (!account || !read_budget(order, kind, &budget))
		return 1;
	if (budget.usd_millis && prices->unpriced)
		return error_set(error, ERROR_LIMIT,
				 "the %s %s has a budget in money, and the model %s has no price; "
				 "set input_price and output_price under [model %s] in ephrun's settings",
				 word, account, prices->unpriced, prices->unpriced);
	if (books_spend(books, kind, account, &spend, error) < 0)
		return -1;
	if (budget_is_spent(&budget, &spend))
		return error_set(error, ERROR_LIMIT, "the budget of the %s %s is spent", word, account);
	for (size_t i = place_of(claim); i-- > 0;) {
		const Claim *earlier = claims.items[i];

		if (!text_equal(account_of(earlier, kind), account))
			continue;
		spend.input_tokens += earlier->most.input_tokens;
		spend.output_tokens += earlier->most.output_tokens;
		spend.usd_micros += earlier->most.usd_micros;
	}
	return !budget_is_spent(&budget, &spend);
}

int cashier_claim(Claim *claim, const Json *order, const Prices *prices, Error *error)
{
	if (place_of(claim) == claims.count)
		*ARRAY_PUSH(&claims) = claim;
	int of_mission = catch_up(error) < 0 ? -1 : check(claim, ACCOUNT_MISSION, order, prices, error);
	int of_project = of_mission < 0 ? -1 : check(claim, ACCOUNT_PROJECT, order, prices, error);
	int verdict = MIN(of_mission, of_project);

	claim->waits = verdict == 0;
	return verdict;
}

void cashier_release(Claim *claim)
{
	size_t place = place_of(claim);

	if (place == claims.count)
		return;
	memmove(claims.items + place, claims.items + place + 1, (--claims.count - place) * sizeof(Claim *));
	claim->waits = false;
	claim->due = false;
	cashier_review();
}

void cashier_review(void)
{
	ARRAY_FOREACH(claim, &claims)
		(*claim)->due = (*claim)->waits;
	loop_stir();
}

/* A release in between shifts the rest, but it also stirs the loop. */
static void retry_claims(void)
{
	for (size_t i = 0; i < claims.count; i++)
		if (TAKE(claims.items[i]->due, false))
			claims.items[i]->retry(claims.items[i]->context);
}

static void *flush(_unused_ void *argument)
{
	Error error;

	if (db_flush_log(books, &error) < 0)
		broker_log("%s", error.message);
	return NULL;
}

/* The flush has a thread, so that no stream waits for the disk. */
int64_t cashier_tend(void)
{
	retry_claims();
	if (flush_ms > monotonic_ms())
		return flush_ms;
	if (flushing && pthread_tryjoin_np(flusher, NULL) != 0)
		return flush_ms = monotonic_ms() + FLUSH_AFTER_MS;
	flushing = pthread_create(&flusher, NULL, flush, NULL) == 0;
	if (!flushing)
		flush(NULL);
	return flush_ms = NEVER;
}

void cashier_close(void)
{
	Error error;

	if (catch_up(&error) < 0)
		broker_log("charges are lost: %s", error.message);
	if (flushing)
		pthread_join(flusher, NULL);
	if (flush_ms != NEVER)
		flush(NULL);
}
