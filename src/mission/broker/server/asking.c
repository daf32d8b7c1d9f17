#include "src/mission/broker/server/asking.h"

#include "src/base/text.h"
#include "src/mission/broker/server/walk.h"

/* Gemini's clients send this where they have no signature. */
#define NO_SIGNATURE "skip_thought_signature_validator"
#define GEMINI_NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

typedef struct Grammar {
	const char *const *output_limits;
	const char *const *choices; /* how many answers are wanted; or NULL */
	const char *const *carried_state;
} Grammar;

/* clang-format off */

static const Grammar grammars[DIALECT_COUNT] = {
	[DIALECT_CHAT] = {
		.output_limits = PATHS(".max_tokens", ".max_completion_tokens"),
		.choices = PATHS(".n"),
		.carried_state = PATHS(".messages.tool_calls.extra_content.google.thought_signature",
				       ".messages.reasoning_details.signature", ".messages.reasoning_details.data"),
	},
	[DIALECT_RESPONSES] = {
		.output_limits = PATHS(".max_output_tokens"),
		.carried_state = PATHS(".previous_response_id", ".input.encrypted_content", ".conversation",
				       ".conversation.id"),
	},
	[DIALECT_ANTHROPIC] = {
		.output_limits = PATHS(".max_tokens"),
		.carried_state = PATHS(".messages.content.signature", ".messages.content.data"),
	},
	[DIALECT_GEMINI] = {
		.output_limits = PATHS(".generationConfig.maxOutputTokens", ".generation_config.max_output_tokens"),
		.choices = PATHS(".generationConfig.candidateCount", ".generationConfig.candidate_count",
				 ".generation_config.candidateCount", ".generation_config.candidate_count"),
		.carried_state = PATHS(".contents.parts.thoughtSignature", ".contents.parts.thought_signature"),
	},
};

/* clang-format on */

/*
 * Some servers take a key in any letter case, the last of two, or "yes" for true. So whatever may raise the cost is
 * looked for loosely, and whatever lowers it must be beyond doubt.
 */
typedef struct Reading {
	Asking *asking;
	Dialect dialect;
	size_t models;
	bool bad_stand_in;
	bool background;
	bool streams;
	size_t stream_options;
	size_t usage_options;
	bool includes_usage;
	size_t limits; /* the keys */
	size_t clear_limits; /* those of them that have a plain number */
	int64_t output_max;
	int64_t choices;
} Reading;

static bool is_like(const char *path, const char *const *paths)
{
	while (paths && *paths && strcasecmp(*paths, path) != 0)
		paths++;
	return paths && *paths;
}

static bool set_name(ModelName name, const char *text, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (text[i] <= ' ' || text[i] > '~')
			return false;
	if (size > MODEL_NAME_MAX)
		return false;
	*(char *)mempcpy(name, text, size) = '\0';
	return true;
}

static void read_models(Reading *reading, const Walk *walk, JsonType type, const char *text, size_t size)
{
	const char *path = buffer_text(&walk->path);
	Asking *asking = reading->asking;

	if (type == JSON_STRING && is_like(path, PATHS(".models", ".fallbacks.model"))) {
		if (asking->stand_in_count < ASKING_STAND_INS_MAX &&
		    set_name(asking->stand_ins[asking->stand_in_count], text, size))
			asking->stand_in_count++;
		else
			reading->bad_stand_in = true;
	}
	if (walk->depth != 1 || strcasecmp(path, ".model") != 0)
		return;
	if (type == JSON_NULL) {
		reading->models++;
		asking->model_start = walk_offset(walk);
	} else if (type == JSON_STRING && text_equal(path, ".model")) {
		set_name(asking->model, text, size);
		asking->model_end = walk_offset(walk);
	}
}

/* 0 unless it is a plain number above that. */
static int64_t read_number(JsonType type, const char *text, size_t size)
{
	_cleanup_free_ char *digits = type == JSON_REAL ? xstrndup(text, size) : NULL;
	int64_t number;

	return digits && parse_integer(digits, &number) ? MAX(MIN(number, TOKENS_MAX), 0) : 0;
}

static void read_limits(Reading *reading, const char *path, JsonType type, const char *text, size_t size)
{
	const Grammar *grammar = &grammars[reading->dialect];

	if (is_like(path, grammar->output_limits)) {
		int64_t limit = is_among(path, grammar->output_limits) ? read_number(type, text, size) : 0;

		reading->limits += type == JSON_NULL;
		reading->clear_limits += limit > 0;
		reading->output_max = MAX(reading->output_max, limit);
	} else if (type != JSON_NULL && is_like(path, grammar->choices)) {
		int64_t choices = read_number(type, text, size) ?: TOKENS_MAX;

		reading->choices = MAX(reading->choices, choices);
	}
}

static void read_options(Reading *reading, const char *path, JsonType type)
{
	if (strcasecmp(path, ".background") == 0)
		reading->background |= type != JSON_NULL;
	else if (strcasecmp(path, ".stream") == 0)
		reading->streams |= type != JSON_NULL;
	else if (strcasecmp(path, ".stream_options") == 0)
		reading->stream_options += type == JSON_NULL;
	else if (strcasecmp(path, ".stream_options.include_usage") == 0)
		reading->usage_options += type == JSON_NULL;
	if (type == JSON_BOOLEAN && text_equal(path, ".stream_options.include_usage"))
		reading->includes_usage = true;
}

static void read_request(Walk *walk, JsonType type, const char *text, size_t size)
{
	Reading *reading = walk->context;
	Asking *asking = reading->asking;
	const char *path = buffer_text(&walk->path);

	if (walk->depth <= 3 && reading->dialect != DIALECT_GEMINI)
		read_models(reading, walk, type, text, size);
	if (walk->depth <= 2) {
		read_limits(reading, path, type, text, size);
		read_options(reading, path, type);
	}
	if (type == JSON_STRING && size > 0 && is_among(path, grammars[reading->dialect].carried_state) &&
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
	set_name(asking->model, name, size);
	asking->model_start = (size_t)(name - path);
	asking->model_end = asking->model_start + size;
}

static int64_t most_output(const Reading *reading)
{
	bool limited = reading->limits > 0 && reading->clear_limits == reading->limits;
	int64_t each = limited ? reading->output_max : MAX(reading->output_max, USUAL_OUTPUT_MAX);

	return MIN(each * reading->choices, TOKENS_MAX);
}

static Counting counting_of(const Reading *reading)
{
	if (reading->dialect != DIALECT_CHAT || !reading->streams ||
	    (reading->includes_usage && reading->stream_options == 1 && reading->usage_options == 1))
		return COUNTING_COMES;
	return reading->stream_options == 0 ? COUNTING_UNASKED : COUNTING_DECLINED;
}

const char *asking_read(Asking *asking, Dialect dialect, const char *path, const Buffer *body)
{
	Reading reading = { .asking = asking, .dialect = dialect, .choices = 1 };
	Walk walk = { .visit = read_request, .context = &reading };

	if (dialect == DIALECT_GEMINI)
		read_gemini_path(asking, path);
	walk_feed(&walk, buffer_text(body), body->size);
	if (!walk_end(&walk))
		return "the request is not JSON";
	if (!*asking->model || reading.models > 1)
		return "the request must name one model";
	if (reading.bad_stand_in)
		return "the request names too many models to fall back on, or one badly";
	asking->output_max = most_output(&reading);
	asking->counting = counting_of(&reading);
	return reading.background ? "the gateway cannot charge for a response in the background" : NULL;
}

void asking_rewrite(const Asking *asking, Dialect dialect, const char *text, size_t size, const char *model,
		    bool asks_count, Buffer *out)
{
	_cleanup_json_ Json *name = json_new_string(model);

	buffer_append(out, text, asking->model_start);
	buffer_append_text(out, dialect == DIALECT_GEMINI ? model : ":");
	if (dialect != DIALECT_GEMINI)
		json_write(out, name);
	if (asks_count)
		buffer_append_text(out, ",\"stream_options\":{\"include_usage\":true}");
	buffer_append(out, text + asking->model_end, size - asking->model_end);
}
