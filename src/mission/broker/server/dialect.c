#include "src/mission/broker/server/dialect.h"

/* clang-format off */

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
	static const char *const names[DIALECT_COUNT] = {
		[DIALECT_CHAT] = "chat",
		[DIALECT_RESPONSES] = "responses",
		[DIALECT_ANTHROPIC] = "anthropic",
		[DIALECT_GEMINI] = "gemini",
	};

	return names[dialect];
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
