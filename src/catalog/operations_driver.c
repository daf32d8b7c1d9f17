/* External drivers. */
#include "src/catalog/declare.h"

/* clang-format off */

const Operation driver_operations[] = {
	{
		OPERATION_DRIVER_LS, "driver.ls", GROUP_MANAGEMENT, .global = true,
		.summary = "List the drivers for microvm sessions",
		.help = "Asks each [driver NAME] of your settings what it is. Sessions use the first that is usable.",
		.result = FIELDS(
			OBJECTS("drivers", FIELDS(
				{ "name", VALUE_STRING, .help = "As in your settings." },
				{ "program", VALUE_STRING, .optional = true, .help = "Its executable." },
				{ "usable", VALUE_BOOLEAN, .help = "Whether it can run a microvm session." },
				{ "product", VALUE_STRING, .optional = true, .help = "What it calls itself." },
				{ "version", VALUE_STRING, .optional = true, .help = "As it gives it." },
				{ "tiers", VALUE_STRING, .list = true, .help = "The levels that it offers." },
				{ "actions", VALUE_STRING, .list = true, .help = "Those that it has beyond the protocol's four." },
				{ "features", VALUE_STRING, .list = true, .help = "What else it can do: image, for a guest on an --image." },
				{ "fault", VALUE_STRING, .optional = true, .help = "Why it is not usable." },
				{ "hint", VALUE_STRING, .optional = true, .help = "The way out." }),
				"In the order of the settings."),
			WARNINGS),
	},
	END,
};
