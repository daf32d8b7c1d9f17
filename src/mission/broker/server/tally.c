#include "src/mission/broker/server/tally.h"

#include "src/base/text.h"

#define BYTES_PER_TOKEN 4

typedef struct Grammar {
	const char *wrapper; /* an event may have the answer beneath this key */
	const char *counts[COUNT_KINDS];
	const char *final;
	const char *const *given_state;
} Grammar;

/* clang-format off */

static const Grammar grammars[DIALECT_COUNT] = {
	[DIALECT_CHAT] = {
		.counts = {
			[COUNT_INPUT] = ".usage.prompt_tokens",
			[COUNT_CACHE_READ] = ".usage.prompt_tokens_details.cached_tokens",
			[COUNT_OUTPUT] = ".usage.completion_tokens",
			[COUNT_TOTAL] = ".usage.total_tokens",
		},
		.final = ".usage.completion_tokens",
		.given_state = PATHS(
			".choices.delta.tool_calls.extra_content.google.thought_signature",
			".choices.message.tool_calls.extra_content.google.thought_signature",
			".choices.delta.reasoning_details.signature", ".choices.message.reasoning_details.signature",
			".choices.delta.reasoning_details.data", ".choices.message.reasoning_details.data"),
	},
	[DIALECT_RESPONSES] = {
		.wrapper = ".response",
		.counts = {
			[COUNT_INPUT] = ".usage.input_tokens",
			[COUNT_CACHE_READ] = ".usage.input_tokens_details.cached_tokens",
			[COUNT_OUTPUT] = ".usage.output_tokens",
			[COUNT_TOTAL] = ".usage.total_tokens",
		},
		.final = ".usage.output_tokens",
		.given_state = PATHS(".id", ".item.encrypted_content", ".output.encrypted_content"),
	},
	[DIALECT_ANTHROPIC] = {
		.wrapper = ".message",
		.counts = {
			[COUNT_INPUT] = ".usage.input_tokens",
			[COUNT_CACHE_READ] = ".usage.cache_read_input_tokens",
			[COUNT_CACHE_WRITE] = ".usage.cache_creation_input_tokens",
			[COUNT_OUTPUT] = ".usage.output_tokens",
		},
		.final = ".usage.output_tokens",
		.given_state = PATHS(".delta.signature", ".content_block.signature", ".content_block.data",
				     ".content.signature", ".content.data"),
	},
	[DIALECT_GEMINI] = {
		.counts = {
			[COUNT_INPUT] = ".usageMetadata.promptTokenCount",
			[COUNT_CACHE_READ] = ".usageMetadata.cachedContentTokenCount",
			[COUNT_OUTPUT] = ".usageMetadata.candidatesTokenCount",
			[COUNT_THOUGHTS] = ".usageMetadata.thoughtsTokenCount",
			[COUNT_TOTAL] = ".usageMetadata.totalTokenCount",
		},
		.final = ".candidates.finishReason",
		.given_state = PATHS(".candidates.content.parts.thoughtSignature"),
	},
};

/* The keys of what a model has written. */
static const char *const text_keys[] = {
	"text", "content", "delta", "thinking", "reasoning", "reasoning_content", "partial_json", "arguments", NULL,
};

/* clang-format on */

static int64_t read_count(const char *text, size_t size)
{
	int64_t count = 0;

	for (size_t i = 0; i < size && text[i] >= '0' && text[i] <= '9'; i++)
		count = MIN(count * 10 + (text[i] - '0'), TOKENS_MAX);
	return count;
}

/* Anthropic's own counts leave out some steps, such as that of compacting the conversation. It lists them all. */
static void read_step(Tally *tally, const char *path, JsonType type, const char *text, size_t size)
{
	const char *within = text_after(path, ".usage.iterations");

	if (within && !*within && type == JSON_NULL)
		memset(tally->step_counts, 0, sizeof(tally->step_counts));
	for (size_t i = 0; within && type == JSON_REAL && i < COUNT_KINDS; i++)
		if (text_equal(within, text_after(grammars[tally->dialect].counts[i] ?: "", ".usage")))
			tally->step_counts[i] = MIN(tally->step_counts[i] + read_count(text, size), TOKENS_MAX);
}

static void read_answer(Walk *walk, JsonType type, const char *text, size_t size)
{
	Tally *tally = walk->context;
	const Grammar *grammar = &grammars[tally->dialect];
	const char *whole = buffer_text(&walk->path);
	const char *path = (grammar->wrapper ? text_after(whole, grammar->wrapper) : NULL) ?: whole;

	if (tally->dialect == DIALECT_ANTHROPIC)
		read_step(tally, path, type, text, size);
	if (type == JSON_NULL)
		return;
	/* Anthropic's first event has a count of output too, beneath the wrapper. */
	if (text_equal(tally->dialect == DIALECT_ANTHROPIC ? whole : path, grammar->final))
		tally->final = true;
	for (size_t i = 0; type == JSON_REAL && i < COUNT_KINDS; i++)
		if (text_equal(path, grammar->counts[i]))
			tally->counts[i] = MAX(tally->counts[i], read_count(text, size));
	if (type != JSON_STRING || size == 0)
		return;
	if (text_equal(path, ".error.message") ||
	    (text_equal(path, ".type") && size == strlen("error") && memcmp(text, "error", size) == 0))
		tally->failed = true;
	if (is_among(walk->key, text_keys))
		tally->text_bytes += size;
	if (is_among(path, grammar->given_state)) {
		uint64_t mark = hash_bytes(HASH_START, text, size);

		if (TAKE(tally->last_mark, mark) != mark)
			tally->mark(tally->context, mark);
	}
}

/* One byte of a line's start. An empty line ends an event. */
static void read_field(Tally *tally, char byte)
{
	static const char field[] = "data:";

	if (byte == '\n') {
		if (TAKE(tally->matched, 0) == 0)
			walk_end(&tally->walk);
	} else if (byte != '\r') {
		if (byte != field[tally->matched++])
			tally->state = TALLY_OTHER;
		else if (tally->matched == strlen(field))
			tally->state = TALLY_DATA;
	}
}

void tally_feed(Tally *tally, const char *data, size_t size)
{
	const char *end = data + size;

	for (; tally->state == TALLY_UNDECIDED && data < end; data++) {
		if (strchr(" \t\r\n", *data))
			continue;
		tally->state = *data == '{' || *data == '[' ? TALLY_JSON : TALLY_FIELD;
		tally->walk = (Walk){ .visit = read_answer, .context = tally, .several = true };
		break;
	}
	if (tally->state == TALLY_JSON) {
		walk_feed(&tally->walk, data, (size_t)(end - data));
		return;
	}
	while (data < end) {
		if (tally->state == TALLY_FIELD) {
			read_field(tally, *data++);
			continue;
		}
		const char *newline = memchr(data, '\n', (size_t)(end - data));
		const char *next = newline ? newline + 1 : end;
		if (tally->state == TALLY_DATA)
			walk_feed(&tally->walk, data, (size_t)(next - data));
		if (newline) {
			tally->state = TALLY_FIELD;
			tally->matched = 0;
		}
		data = next;
	}
}

static int64_t estimate(uint64_t bytes)
{
	return (int64_t)MIN((bytes + BYTES_PER_TOKEN - 1) / BYTES_PER_TOKEN, (uint64_t)TOKENS_MAX);
}

Usage tally_usage(const Tally *tally, size_t request_size)
{
	int64_t counts[COUNT_KINDS];

	for (size_t i = 0; i < COUNT_KINDS; i++)
		counts[i] = MAX(tally->counts[i], tally->step_counts[i]);
	int64_t cached = counts[COUNT_CACHE_READ] + counts[COUNT_CACHE_WRITE];
	Usage usage = {
		.input = tally->dialect == DIALECT_ANTHROPIC ? counts[COUNT_INPUT] + cached
							     : MAX(counts[COUNT_INPUT], cached),
		.cache_read = counts[COUNT_CACHE_READ],
		.cache_write = counts[COUNT_CACHE_WRITE],
		.output = counts[COUNT_OUTPUT] + counts[COUNT_THOUGHTS],
	};

	/* Some providers count reasoning in the total alone. */
	if (usage.input > 0)
		usage.output = MAX(usage.output, counts[COUNT_TOTAL] - usage.input);
	else
		usage.input = estimate(request_size);
	if (!tally->final || usage.output == 0)
		usage.output = MAX(usage.output, estimate(tally->text_bytes));
	return usage;
}

void tally_end(Tally *tally)
{
	walk_end(&tally->walk);
}

/* Such as "45.8s". */
static void read_delay(Walk *walk, JsonType type, const char *text, size_t size)
{
	if (type == JSON_STRING && text_equal(buffer_text(&walk->path), ".error.details.retryDelay"))
		*(int64_t *)walk->context = read_count(text, size) + (memchr(text, '.', size) != NULL);
}

int64_t complaint_read_delay(const Buffer *body)
{
	int64_t seconds = 0;
	Walk walk = { .visit = read_delay, .context = &seconds };

	walk_feed(&walk, buffer_text(body), body->size);
	walk_end(&walk);
	return seconds;
}
