/* The HTTP server and the console. */
#include "src/catalog/declare.h"

/* clang-format off */

#define REACH_FIELDS \
	{ "encrypted", VALUE_BOOLEAN, .optional = true, .help = "The URL is https." }, \
	{ "public", VALUE_BOOLEAN, .optional = true, .help = "Other machines can reach it." }

const Operation serve_operations[] = {
	{
		OPERATION_SERVE, "serve", GROUP_MANAGEMENT, .mutates = true, .global = true,
		.summary = "Serve the HTTP API, or stop doing so",
		.help = "Has the supervisor serve, and prints the URL. It goes on through crashes and upgrades, until --stop or "
			"'ephrun shutdown'. Flags add to those in force, and each is also a key of [http] in the settings, which "
			"are read anew. Callers need a token: see 'ephrun token create'.",
		.arguments = ARGUMENTS(
			{ "address", VALUE_STRING, .flag = "address", .placeholder = "IP",
			  .help = "Where to listen: 127.0.0.1 unless given. Beyond loopback it needs TLS, or --behind-proxy." },
			{ "port", VALUE_INTEGER, .flag = "port", .placeholder = "PORT", .maximum = 65535,
			  .help = "0 for any that is free. Unless given it is 7411, or another if that is taken." },
			{ "certificate", VALUE_PATH, .flag = "certificate", .placeholder = "FILE",
			  .help = "Speak TLS, with this chain in PEM form." },
			{ "key", VALUE_PATH, .flag = "key", .placeholder = "FILE", .help = "The certificate's private key, in PEM form." },
			{ "url", VALUE_STRING, .flag = "url", .placeholder = "URL",
			  .help = "What clients call it, such as https://ephrun.example.com." },
			{ "behind_proxy", VALUE_BOOLEAN, .flag = "behind-proxy",
			  .help = "A proxy provides TLS at --url, and the network between the two can be trusted." },
			{ "hosts", VALUE_STRING, .list = true, .flag = "host", .placeholder = "NAME",
			  .help = "Answer to this name too." },
			{ "origins", VALUE_STRING, .list = true, .flag = "origin", .placeholder = "URL",
			  .help = "Let web pages of this origin call it." },
			{ "max_connections", VALUE_INTEGER, .flag = "max-connections", .placeholder = "N", .positive = true,
			  .maximum = 65536, .help = "4096 unless given. One token may use half of them." },
			{ "timeout_ms", VALUE_DURATION, .flag = "timeout", .placeholder = "TIME", .positive = true,
			  .maximum = 3600000, .help = "Drop a client that stalls for so long: 30s unless given." },
			{ "status", VALUE_BOOLEAN, .flag = "status", .help = "Only say whether it serves, and where." },
			{ "stop", VALUE_BOOLEAN, .flag = "stop", .excludes = "status", .help = "Stop, and forget the flags." },
			{ "directory", VALUE_STRING, .form = FORM_IMPLIED, .help = "Where a relative path starts." }),
		.result = FIELDS(
			{ "serving", VALUE_BOOLEAN, .help = "It takes requests." },
			{ "url", VALUE_STRING, .optional = true, .help = "With no slash at the end." },
			{ "address", VALUE_STRING, .optional = true, .help = "Where it listens." },
			{ "port", VALUE_INTEGER, .optional = true, .help = "The port there." },
			REACH_FIELDS,
			{ "pid", VALUE_INTEGER, .optional = true, .help = "Of ephrun-httpd." },
			{ "problem", VALUE_STRING, .optional = true, .help = "Why it does not serve, though it was asked to." },
			MUTATED),
	},
	{
		OPERATION_CONSOLE, "console", GROUP_MANAGEMENT, .mutates = true, .global = true,
		.summary = "Print a URL that opens the web console",
		.help = "Serves as 'ephrun serve' does, if need be. The URL holds a new token named 'console', which can do all "
			"that you can: keep it to yourself. It opens at the sandbox of the current directory, if there is one.",
		.arguments = ARGUMENTS(
			{ "ttl_ms", VALUE_DURATION, .flag = "ttl", .placeholder = "TIME", .positive = true,
			  .help = "How long the token is good: 24h unless given." },
			{ "directory", VALUE_STRING, .form = FORM_IMPLIED, .help = "It chooses the sandbox." }),
		.result = FIELDS(
			{ "url", VALUE_STRING, .optional = true,
			  .help = "With the token after '#token='. A repeat with an idempotency key lacks it." },
			{ "token_id", VALUE_STRING, .help = "For 'token rm'." },
			{ "expires_ms", VALUE_INTEGER, .help = "When the token ends, in milliseconds since 1970." },
			{ "sandbox_id", VALUE_STRING, .optional = true, .help = "Of the directory." },
			REACH_FIELDS,
			MUTATED),
	},
	END,
};
