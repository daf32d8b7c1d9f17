/* Tokens for the HTTP API. None of these is a tool: a model neither makes nor lists them. */
#include "src/base/clock.h"
#include "src/catalog/access.h"
#include "src/catalog/declare.h"

/* clang-format off */

#define TOKEN_FIELDS \
	{ "id", VALUE_STRING, .help = "Names it in records. It is no secret." }, \
	{ "name", VALUE_STRING, .help = "Its name." }, \
	{ "groups", VALUE_STRING, .list = true, .help = "The groups of operations that it may call." }, \
	{ "tenant", VALUE_STRING, .optional = true, .help = "The one tenant whose sandboxes it reaches." }, \
	{ "created_ms", VALUE_INTEGER, .help = "When it was made, in milliseconds since 1970." }, \
	{ "expires_ms", VALUE_INTEGER, .optional = true, .help = "When it stops working." }

static const Field token_fields[] = { TOKEN_FIELDS, END };

const Operation token_operations[] = {
	{
		OPERATION_TOKEN_CREATE, "token.create", GROUP_MANAGEMENT, .mutates = true, .global = true,
		.summary = "Make a token for the HTTP API",
		.help = "Prints the token, this once: only its digest is stored. Without the group admin, a token gets no more "
			"network, secrets or host paths than your settings give. With it, a token can do all that you can.",
		.arguments = ARGUMENTS(
			{ "name", VALUE_STRING, .required = true, .form = FORM_WORD, .placeholder = "NAME",
			  .help = "What it is for, such as ci." },
			{ "groups", VALUE_STRING, .list = true, .flag = "group", .letter = 'g', .choices = CHOICES(ACCESS_GROUPS),
			  .help = "Let it call this group of operations; runtime and observability unless given." },
			{ "tenant", VALUE_STRING, .flag = "tenant", .placeholder = "TENANT",
			  .help = "Hold it to the sandboxes of this tenant." },
			{ "ttl_ms", VALUE_DURATION, .flag = "ttl", .placeholder = "TIME", .positive = true, .maximum = 3650 * DAY_MS,
			  .help = "Let it expire after this long, such as 30d." }),
		.result = FIELDS(
			TOKEN_FIELDS,
			{ "token", VALUE_STRING, .optional = true,
			  .help = "What to send after 'Authorization: Bearer'. A repeat with an idempotency key lacks it." },
			MUTATED),
	},
	{
		OPERATION_TOKEN_LS, "token.ls", GROUP_MANAGEMENT, .global = true,
		.summary = "List the tokens of the HTTP API",
		.help = "Those that have expired are left out. No command shows a token again.",
		.result = FIELDS(OBJECTS("tokens", token_fields, "The oldest first."), WARNINGS),
	},
	{
		OPERATION_TOKEN_RM, "token.rm", GROUP_MANAGEMENT, .mutates = true, .global = true, .destructive = true,
		.summary = "Revoke tokens",
		.help = "They stop working at once. Sessions and missions that they started go on. If any of the names is "
			"unknown, none is revoked.",
		.arguments = ARGUMENTS(
			{ "names", VALUE_STRING, .list = true, .required = true, .form = FORM_WORD, .placeholder = "NAME",
			  .help = "A token's name or id." }),
		.result = FIELDS(OBJECTS("tokens", token_fields, "Those that were revoked."), MUTATED),
	},
	END,
};
