#include "src/mission/broker/server/cashier.h"

#include "src/mission/broker/server/loop.h"

#define FLUSH_AFTER_MS SECOND_MS

static struct {
	Charge *items;
	size_t count;
	size_t capacity;
} unwritten;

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

static int check(AccountKind kind, const char *account, const Json *limits, const Json *model, const char *name,
		 Error *error)
{
	const Budget budget = { json_get_integer(limits, "tokens"), json_get_integer(limits, "usd_millis") };
	const char *word = kind == ACCOUNT_MISSION ? "mission" : "project";
	Spend spend;

	if (!account || (!budget.tokens && !budget.usd_millis))
		return 0;
	if (budget.usd_millis && !json_get(model, "input_usd_millis"))
		return error_set(error, ERROR_LIMIT,
				 "the %s %s has a budget in money, and the model %s has no price; "
				 "set input_price and output_price under [model %s] in ephrun's settings",
				 word, account, name, name);
	if (books_spend(books, kind, account, &spend, error) < 0)
		return -1;
	if (budget_is_spent(&budget, &spend))
		return error_set(error, ERROR_LIMIT, "the budget of the %s %s is spent", word, account);
	return 0;
}

int cashier_allow(const Json *order, const Json *model, const char *name, Error *error)
{
	if (catch_up(error) < 0 || check(ACCOUNT_MISSION, json_get_string(order, "mission"),
					 json_get(order, "mission_budget"), model, name, error) < 0)
		return -1;
	return check(ACCOUNT_PROJECT, json_get_string(order, "project"), json_get(order, "project_budget"), model, name,
		     error);
}

static int64_t price_of(const Json *model, const char *key)
{
	return json_get_integer(model, json_get(model, key) ? key : "input_usd_millis");
}

Spend cashier_price(const Json *model, const Usage *usage)
{
	/* A price in thousandths for a million tokens is one in billionths for each. */
	int64_t nanos = (usage->input - usage->cache_read - usage->cache_write) * price_of(model, "input_usd_millis") +
			usage->cache_read * price_of(model, "cache_read_usd_millis") +
			usage->cache_write * price_of(model, "cache_write_usd_millis") +
			usage->output * price_of(model, "output_usd_millis");

	return (Spend){ 1, usage->input, usage->output, (nanos + 999) / 1000 };
}

static void *flush(_unused_ void *argument)
{
	Error error;

	if (db_flush_log(books, &error) < 0)
		broker_log("%s", error.message);
	return NULL;
}

/* In a thread, so that no stream waits for the disk. */
int64_t cashier_tend(void)
{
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
