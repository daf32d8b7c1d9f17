/* What the model gateway reads: a session's request, a provider's answer, and keys within that. */
#include "src/mission/broker/server/asking.h"
#include "src/mission/broker/server/censor.h"
#include "src/mission/broker/server/tally.h"
#include "tests/fuzz/fuzz.h"

#define KEY "sk-key"
#define LONGER_KEY "sk-key-too"

/* Under another name it must still be a request, for that model and with the same reasoning state. */
static void check_request(Dialect dialect, const Buffer *body)
{
	_cleanup_(buffer_clear) Buffer renamed = { 0 };
	Asking asking = { 0 };
	Asking again = { 0 };

	if (asking_read(&asking, dialect, "/v1beta/models/m:countTokens", body) || dialect == DIALECT_GEMINI)
		return;
	REQUIRE(asking.model_start < asking.model_end && asking.model_end <= body->size);
	REQUIRE(asking.output_max > 0 && asking.output_max <= TOKENS_MAX);
	bool asks_count = asking.counting == COUNTING_UNASKED;
	asking_rewrite(&asking, dialect, body->data, body->size, "o\"ther", asks_count, &renamed);
	REQUIRE(!asking_read(&again, dialect, "", &renamed) && text_equal(again.model, "o\"ther"));
	REQUIRE(again.counting == (asks_count ? COUNTING_COMES : asking.counting));
	REQUIRE(memcmp(again.marks, asking.marks, sizeof(asking.marks)) == 0);
}

static void check_path(const char *path)
{
	char object[] = "{}";
	Asking asking = { 0 };

	if (!asking_read(&asking, DIALECT_GEMINI, path, &(Buffer){ object, 2, 3 }))
		REQUIRE(!strpbrk(asking.model, "/%?#") && path[asking.model_end] == ':');
}

static void fold_mark(void *sum, uint64_t mark)
{
	*(uint64_t *)sum = hash_bytes(*(uint64_t *)sum, &mark, sizeof(mark));
}

/* A hash of all that is made of @answer, if it comes in parts of @step bytes. */
static uint64_t read_answer(Dialect dialect, const Buffer *answer, size_t step)
{
	uint64_t sum = HASH_START;
	Tally tally = { .dialect = dialect, .mark = fold_mark, .context = &sum };
	_cleanup_(censor_clear) Censor censor = { 0 };
	_cleanup_(buffer_clear) Buffer clean = { 0 };

	strlist_add(&censor.keys, KEY);
	strlist_add(&censor.keys, LONGER_KEY);
	for (size_t at = 0; at < answer->size; at += step) {
		tally_feed(&tally, answer->data + at, MIN(step, answer->size - at));
		censor_pass(&censor, answer->data + at, MIN(step, answer->size - at), false, &clean);
	}
	censor_pass(&censor, "", 0, true, &clean);
	REQUIRE(!memmem(clean.data, clean.size, KEY, strlen(KEY)));
	if (!memmem(buffer_text(answer), answer->size, KEY, strlen(KEY)))
		REQUIRE(clean.size == answer->size && memcmp(clean.data, buffer_text(answer), clean.size) == 0);

	tally_end(&tally);
	const Usage usage = tally_usage(&tally, 1);
	REQUIRE(usage.input > 0 && usage.output >= 0 && usage.input >= usage.cache_read + usage.cache_write);
	return hash_bytes(hash_bytes(sum, &usage, sizeof(usage)), clean.data, clean.size);
}

void fuzz_models(Buffer *input)
{
	uint8_t choice = fuzz_choice(input);
	Dialect dialect = choice % DIALECT_COUNT;

	check_request(dialect, input);
	check_path(buffer_text(input));
	REQUIRE(complaint_read_delay(input) >= 0);
	REQUIRE(read_answer(dialect, input, 1 + choice / DIALECT_COUNT) == read_answer(dialect, input, input->size));
}
