/* Shared URLs. None of these is a tool: a share is a way out of a session, which only the user opens. */
#include "src/catalog/declare.h"

/* clang-format off */

#define SHARE_TTL_MAX_MS INT64_C(315360000000)

#define URL_FIELDS \
	{ "url", VALUE_STRING, .optional = true, .help = "Such as https://NAME.share.example.com. No record of the call has it." }, \
	{ "port", VALUE_INTEGER, .help = "The port that it leads to." }, \
	{ "public", VALUE_BOOLEAN, .help = "Always true: whoever has the URL can use it, with no login." }, \
	{ "guessable", VALUE_BOOLEAN, .help = "The name was chosen, and is not 128 random bits." }, \
	{ "encrypted", VALUE_BOOLEAN, .help = "It is an https URL." }, \
	{ "expires_ms", VALUE_INTEGER, .optional = true, .help = "When it stops working, in milliseconds since 1970." }

#define SHARE_FIELDS \
	{ "id", VALUE_STRING, .help = "Names it in events, and tells nothing of its URL." }, \
	URL_FIELDS, \
	{ "sandbox_id", VALUE_STRING, .help = "The session's sandbox." }, \
	{ "session", VALUE_STRING, .help = "The session's name." }, \
	{ "state", VALUE_STRING, .help = "open; stopped, while the session is; or down, if it cannot be served." }, \
	{ "created_ms", VALUE_INTEGER, .help = "When it was made." }

#define NAME_FLAG \
	{ "name", VALUE_STRING, .flag = "name", .placeholder = "SUBDOMAIN", \
	  .help = "Use this name, which others can guess, in place of a random one." }

const Operation share_operations[] = {
	{
		OPERATION_SHARE_CREATE, "share.create", GROUP_MANAGEMENT, .mutates = true,
		.summary = "Give a port of a session a public URL",
		.help = "Gives PORT of the session a host name under the domain of [share] in your settings, for HTTP and "
			"WebSocket. Whoever has the URL can use it, until it expires, is removed, or the session is closed. The "
			"server may start later. Asking again gives the same URL, and sets its time anew.",
		.arguments = ARGUMENTS(
			SESSION_WORD(.required = true, .help = "The session."),
			{ "port", VALUE_INTEGER, .required = true, .form = FORM_WORD, .placeholder = "PORT", .positive = true,
			  .maximum = 65535, .help = "The port of an HTTP server in the session." },
			NAME_FLAG,
			{ "ttl_ms", VALUE_DURATION, .flag = "ttl", .placeholder = "TIME", .maximum = SHARE_TTL_MAX_MS,
			  .help = "How long it works: 24h unless the settings say otherwise. With 0, as long as the session." },
			{ "keep_host", VALUE_BOOLEAN, .flag = "keep-host",
			  .help = "Send the server the public name as Host, not localhost:PORT." }),
		.result = FIELDS(SHARE_FIELDS, MUTATED),
	},
	{
		OPERATION_SHARE_LS, "share.ls", GROUP_MANAGEMENT, .global = true,
		.summary = "List the public URLs of sessions",
		.help = "Lists those of all your projects. A URL of 'ephrun http' is not among them.",
		.result = FIELDS(
			OBJECTS("shares", FIELDS(SHARE_FIELDS), "The oldest first."),
			{ "domain", VALUE_STRING, .optional = true, .help = "Of new shares. Without one, sharing is not set up." },
			{ "relay", VALUE_STRING, .optional = true, .help = "The relay of 'ephrun http', if the settings name one." },
			{ "relay_directory", VALUE_STRING, .optional = true, .help = "Its directory, if the settings name one." },
			WARNINGS),
	},
	{
		OPERATION_SHARE_RM, "share.rm", GROUP_MANAGEMENT, .mutates = true, .global = true, .destructive = true,
		.summary = "Revoke public URLs",
		.help = "Also cuts the connections that are open through them. If any is unknown, none is revoked.",
		.arguments = ARGUMENTS(
			{ "shares", VALUE_STRING, .list = true, .required = true, .waived_by = CHOICES("all"), .form = FORM_WORD,
			  .placeholder = "SHARE", .help = "Its id, its name or its URL." },
			{ "all", VALUE_BOOLEAN, .flag = "all", .excludes = "shares", .help = "All that 'share ls' lists." }),
		.result = FIELDS({ "ids", VALUE_STRING, .list = true, .help = "Of those that were revoked." }, MUTATED),
	},
	{
		OPERATION_HTTP, "http", GROUP_MANAGEMENT, .global = true, .local = true,
		.summary = "Give a local port a public URL until Ctrl-C, through your relay",
		.help = "Has your ssh forward a name on your own relay to PORT of localhost, and prints the URL once that is up. "
			"Whoever has the URL can use it. After a break it connects again, under the same name.",
		.arguments = ARGUMENTS(
			{ "port", VALUE_INTEGER, .required = true, .form = FORM_WORD, .placeholder = "PORT", .positive = true,
			  .maximum = 65535, .help = "The port of an HTTP server." },
			NAME_FLAG,
			{ "ttl_ms", VALUE_DURATION, .flag = "ttl", .placeholder = "TIME", .maximum = SHARE_TTL_MAX_MS,
			  .help = "End after this long." },
			{ "session", VALUE_NAME, .flag = "session", .letter = 's', .placeholder = "NAME",
			  .help = "Share the port of this session, and end when the session stops." },
			{ "relay", VALUE_STRING, .flag = "relay", .placeholder = "[USER@]HOST",
			  .help = "The relay, as ssh knows it, in place of 'relay' under [share] in your settings." }),
		.result = FIELDS(URL_FIELDS, WARNINGS),
	},
	END,
};
