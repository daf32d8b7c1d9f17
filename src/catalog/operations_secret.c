/* The user's secrets. None of these is a tool: a model neither stores nor lists them. */
#include "src/catalog/declare.h"

/* clang-format off */

#define SECRET_FIELDS \
	{ "name", VALUE_STRING, .help = "Its name." }, \
	{ "hosts", VALUE_STRING, .list = true, .help = "Where the gateway may send it. With none, --secret hands it to a command." }, \
	{ "set_ms", VALUE_INTEGER, .help = "When it was last set, in milliseconds since 1970." }

const Operation secret_operations[] = {
	{
		OPERATION_SECRET_SET, "secret.set", GROUP_MISSIONS, .mutates = true, .global = true, .destructive = true,
		.summary = "Store a secret, encrypted",
		.help = "Reads the value from standard input, without its last newline; a terminal does not show it. A secret "
			"that is bound to hosts never enters a session: the gateway adds it to requests for them. The usual "
			"names of model keys and git tokens are bound to their usual hosts, and a secret that is set again "
			"keeps its hosts.",
		.arguments = ARGUMENTS(
			{ "name", VALUE_STRING, .required = true, .form = FORM_WORD, .placeholder = "NAME",
			  .help = "The name of a variable, such as NPM_TOKEN." },
			{ "hosts", VALUE_STRING, .list = true, .flag = "host", .placeholder = "HOST[:PORT]",
			  .help = "Bind it to this host." },
			{ "unbound", VALUE_BOOLEAN, .flag = "unbound", .excludes = "hosts",
			  .help = "Bind it to no host, so that --secret hands it to a command." },
			/* What is implied stays out of the digest that is stored with an idempotency key. */
			{ "value", VALUE_STRING, .form = FORM_IMPLIED, .help = "The value, which is required." }),
		.result = FIELDS(
			SECRET_FIELDS,
			{ "replaced", VALUE_BOOLEAN, .help = "There was one of that name." },
			MUTATED),
	},
	{
		OPERATION_SECRET_LS, "secret.ls", GROUP_MISSIONS, .global = true,
		.summary = "List secrets, without their values",
		.help = "Secrets are yours, and shared by all your projects. No command shows a value.",
		.result = FIELDS(OBJECTS("secrets", FIELDS(SECRET_FIELDS), "By name."), WARNINGS),
	},
	{
		OPERATION_SECRET_RM, "secret.rm", GROUP_MISSIONS, .mutates = true, .global = true, .destructive = true,
		.summary = "Remove secrets",
		.help = "A command that has been given one keeps it. If any of the names is unknown, none is removed.",
		.arguments = ARGUMENTS(
			{ "names", VALUE_STRING, .list = true, .required = true, .form = FORM_WORD, .placeholder = "NAME",
			  .help = "A secret." }),
		.result = FIELDS({ "names", VALUE_STRING, .list = true, .help = "Those that were removed." }, MUTATED),
	},
	END,
};
