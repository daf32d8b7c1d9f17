/* The model gateway. */
#include "src/catalog/declare.h"

/* clang-format off */

const Operation model_operations[] = {
	{
		OPERATION_MODEL_LS, "model.ls", GROUP_MISSIONS, .global = true,
		.summary = "List models, the health of their providers, and deferred requests",
		.help = "Models and providers come from [model NAME] and [provider NAME] in your settings.",
		.result = FIELDS(
			OBJECTS("models", FIELDS(
				{ "name", VALUE_STRING, .help = "A name or a pattern." },
				OBJECTS("chain", FIELDS(
					{ "provider", VALUE_STRING, .help = "Its name." },
					{ "model", VALUE_STRING, .optional = true, .help = "What the model is called there." }),
					"In the order in which they are tried."),
				{ "defer", VALUE_BOOLEAN, .help = "A request waits while all of them are rate-limited." },
				{ "input_usd_millis", VALUE_INTEGER, .optional = true,
				  .help = "The price of a million tokens in, in thousandths of a US dollar." },
				{ "output_usd_millis", VALUE_INTEGER, .optional = true, .help = "Of a million out." },
				{ "cache_read_usd_millis", VALUE_INTEGER, .optional = true, .help = "Of a million from the cache." },
				{ "cache_write_usd_millis", VALUE_INTEGER, .optional = true, .help = "Of a million into the cache." }),
				"As in the settings."),
			OBJECTS("providers", FIELDS(
				{ "name", VALUE_STRING, .help = "Its name." },
				{ "protocols", VALUE_STRING, .list = true, .help = "chat, responses, anthropic or gemini." },
				{ "url", VALUE_STRING, .help = "Where it is." },
				{ "secret", VALUE_STRING, .optional = true, .help = "The name of its key." },
				{ "fault", VALUE_STRING, .optional = true, .help = "Why that key cannot be used." }),
				"As in the settings."),
			OBJECTS("health", FIELDS(
				{ "provider", VALUE_STRING, .help = "Its name; (own) for one that a mission's variables name." },
				{ "model", VALUE_STRING, .help = "What it was asked for." },
				{ "state", VALUE_STRING, .help = "healthy, rate_limited or failing." },
				{ "failures", VALUE_INTEGER, .help = "In a row." },
				{ "cool_down_ms", VALUE_INTEGER, .help = "How much longer it is passed over." },
				{ "fault", VALUE_STRING, .optional = true, .help = "The last one." }),
				"What the running gateway has seen."),
			OBJECTS("queue", FIELDS(
				{ "mission_id", VALUE_STRING, .help = "Whose it is." },
				{ "model", VALUE_STRING, .help = "What it asks for." },
				{ "state", VALUE_STRING, .help = "waiting or answered." },
				{ "created_ms", VALUE_INTEGER, .help = "When it was deferred, in milliseconds since 1970." },
				{ "due_ms", VALUE_INTEGER, .help = "When it is tried next, or was last." }),
				"The deferred requests, oldest first."),
			{ "pid", VALUE_INTEGER, .optional = true, .help = "Of ephrun-broker, if that runs." },
			WARNINGS),
	},
	END,
};
