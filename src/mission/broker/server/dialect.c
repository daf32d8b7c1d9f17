#include "src/mission/broker/server/dialect.h"

#include "src/base/text.h"

#define BYTES_PER_TOKEN 4
/* So that no sum or price can overflow. */
#define TOKENS_MAX INT64_C(100000000)
/* Gemini's clients send this where they have no signature. */
#define NO_SIGNATURE "skip_thought_signature_validator"
#define GEMINI_NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

#define PATHS(...) ((const char *const[]){ __VA_ARGS__, NULL })

typedef struct Grammar {
	const char *name;
	const char *wrapper; /* an event may have the answer beneath this key */
	const char *counts[COUNT_KINDS];
	const char *final;
	const char *const *given_state; /* in an answer */
	const char *const *carried_state; /* in a request */
} Grammar;

/* clang-format off */

static const Grammar grammars[DIALECT_COUNT] = {
	[DIALECT_CHAT] = {
		.name = "chat",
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
		.carried_state = PATHS(".messages.tool_calls.extra_content.google.thought_signature",
				       ".messages.reasoning_details.signature", ".messages.reasoning_details.data"),
	},
	[DIALECT_RESPONSES] = {
		.name = "responses",
		.wrapper = ".response",
		.counts = {
			[COUNT_INPUT] = ".usage.input_tokens",
			[COUNT_CACHE_READ] = ".usage.input_tokens_details.cached_tokens",
			[COUNT_OUTPUT] = ".usage.output_tokens",
			[COUNT_TOTAL] = ".usage.total_tokens",
		},
		.final = ".usage.output_tokens",
		.given_state = PATHS(".id", ".item.encrypted_content", ".output.encrypted_content"),
		.carried_state = PATHS(".previous_response_id", ".input.encrypted_content", ".conversation",
				       ".conversation.id"),
	},
	[DIALECT_ANTHROPIC] = {
		.name = "anthropic",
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
		.carried_state = PATHS(".messages.content.signature", ".messages.content.data"),
	},
	[DIALECT_GEMINI] = {
		.name = "gemini",
		.counts = {
			[COUNT_INPUT] = ".usageMetadata.promptTokenCount",
			[COUNT_CACHE_READ] = ".usageMetadata.cachedContentTokenCount",
			[COUNT_OUTPUT] = ".usageMetadata.candidatesTokenCount",
			[COUNT_THOUGHTS] = ".usageMetadata.thoughtsTokenCount",
			[COUNT_TOTAL] = ".usageMetadata.totalTokenCount",
		},
		.final = ".candidates.finishReason",
		.given_state = PATHS(".candidates.content.parts.thoughtSignature"),
		.carried_state = PATHS(".contents.parts.thoughtSignature", ".contents.parts.thought_signature"),
	},
};

/* The keys of what a model has written. */
static const char *const text_keys[] = {
	"text", "content", "delta", "thinking", "reasoning", "reasoning_content", "partial_json", "arguments", NULL,
};

static const struct {
	unsigned status;
	const char *type;
	const char *gemini;
} error_kinds[] = {
	{ 400, "invalid_request_error", "INVALID_ARGUMENT" },
	{ 401, "authentication_error", "UNAUTHENTICATED" },
	{ 404, "not_found_error", "NOT_FOUND" },
	{ 413, "request_too_large", "INVALID_ARGUMENT" },
	{ 429, "rate_limit_error", "RESOURCE_EXHAUSTED" },
	{ 0, "api_error", "UNAVAILABLE" },
};

/* clang-format on */

const char *dialect_name(Dialect dialect)
{
	return grammars[dialect].name;
}

void dialect_word_error(Dialect dialect, unsigned status, const char *message, Json *body)
{
	size_t kind = 0;

	while (error_kinds[kind].status && error_kinds[kind].status != status)
		kind++;
	if (dialect == DIALECT_ANTHROPIC)
		json_set_string(body, "type", "error");
	Json *error = json_set(body, "error", json_new(JSON_OBJECT));
	json_set_string(error, "message", message);
	if (dialect == DIALECT_GEMINI) {
		json_set_integer(error, "code", status);
		json_set_string(error, "status", error_kinds[kind].gemini);
	} else {
		json_set_string(error, "type", error_kinds[kind].type);
	}
}

static bool is_among(const char *text, const char *const *list)
{
	while (*list && strcmp(*list, text) != 0)
		list++;
	return *list;
}

typedef struct Reading {
	Asking *asking;
	Dialect dialect;
	size_t models;
	bool background;
} Reading;

static void set_model(Asking *asking, const char *text, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (text[i] <= ' ' || text[i] > '~')
			return;
	if (size <= MODEL_NAME_MAX)
		*(char *)mempcpy(asking->model, text, size) = '\0';
}

static void read_request(Walk *walk, JsonType type, const char *text, size_t size)
{
	Reading *reading = walk->context;
	Asking *asking = reading->asking;

	/* Some servers take a key in any letter case, and it must not be in doubt which model is paid for. */
	if (walk->depth == 1 && reading->dialect != DIALECT_GEMINI && strcasecmp(walk->key, "model") == 0) {
		if (type == JSON_NULL) {
			reading->models++;
			asking->model_start = walk_offset(walk);
		} else if (type == JSON_STRING && text_equal(walk->key, "model")) {
			set_model(asking, text, size);
			asking->model_end = walk_offset(walk);
		}
	}
	if (walk->depth == 1 && type == JSON_BOOLEAN && text_equal(walk->key, "background"))
		reading->background = true;
	if (type == JSON_STRING && size > 0 &&
	    is_among(buffer_text(&walk->path), grammars[reading->dialect].carried_state) &&
	    (size != strlen(NO_SIGNATURE) || memcmp(text, NO_SIGNATURE, size) != 0))
		asking->marks[asking->mark_count++ % ASKING_MARKS_MAX] = hash_bytes(HASH_START, text, size);
}

/* /VERSION/models/NAME:ACTION */
static void read_gemini_path(Asking *asking, const char *path)
{
	const char *name = text_after(path, "/v1beta/models/") ?: text_after(path, "/v1/models/");
	size_t size = name ? strspn(name, GEMINI_NAME_CHARACTERS) : 0;

	if (!name || name[size] != ':' || strpbrk(name + size + 1, ":/"))
		return;
	set_model(asking, name, size);
	asking->model_start = (size_t)(name - path);
	asking->model_end = asking->model_start + size;
}

const char *asking_read(Asking *asking, Dialect dialect, const char *path, const Buffer *body)
{
	Reading reading = { .asking = asking, .dialect = dialect };
	Walk walk = { .visit = read_request, .context = &reading };

	if (dialect == DIALECT_GEMINI)
		read_gemini_path(asking, path);
	walk_feed(&walk, buffer_text(body), body->size);
	if (!walk_end(&walk))
		return "the request is not JSON";
	if (!*asking->model || reading.models > 1)
		return "the request must name one model";
	return reading.background ? "the gateway cannot charge for a response in the background" : NULL;
}

void asking_rename(const Asking *asking, Dialect dialect, const char *text, size_t size, const char *model, Buffer *out)
{
	_cleanup_json_ Json *name = json_new_string(model);

	buffer_append(out, text, asking->model_start);
	buffer_append_text(out, dialect == DIALECT_GEMINI ? model : ":");
	if (dialect != DIALECT_GEMINI)
		json_write(out, name);
	buffer_append(out, text + asking->model_end, size - asking->model_end);
}

static int64_t read_count(const char *text, size_t size)
{
	int64_t count = 0;

	for (size_t i = 0; i < size && text[i] >= '0' && text[i] <= '9'; i++)
		count = MIN(count * 10 + (text[i] - '0'), TOKENS_MAX);
	return count;
}

static void read_answer(Walk *walk, JsonType type, const char *text, size_t size)
{
	Tally *tally = walk->context;
	const Grammar *grammar = &grammars[tally->dialect];
	const char *whole = buffer_text(&walk->path);
	const char *path = (grammar->wrapper ? text_after(whole, grammar->wrapper) : NULL) ?: whole;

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
	const int64_t *counts = tally->counts;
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

void tally_clear(Tally *tally)
{
	walk_end(&tally->walk);
}
