/* Signed URLs for one file, and the two calls by which the HTTP server honours them. */
#include "src/catalog/declare.h"

/* clang-format off */

#define STREAMED_FILE ARGUMENTS( \
	{ "session", VALUE_NAME, .required = true, .help = "The session." }, \
	{ "path", VALUE_STRING, .required = true, .help = "From the project's root, or absolute." }, \
	{ "incarnation", VALUE_STRING, .help = "From a signed URL: refuse any later session of that name." })

const Operation transfer_operations[] = {
	{
		OPERATION_FILE_URL, "file.url", GROUP_RUNTIME, .mutates = true,
		.summary = "Print a URL that downloads or uploads one file of a session",
		.help = "Whoever has the URL can use it, with no token, until it expires. It is good for one direction, one path "
			"and this one session. The HTTP server is started on loopback if it does not run. An upload is a PUT or "
			"POST of the bytes, or a form with the field 'file', and replaces the file only once it is whole.",
		.arguments = ARGUMENTS(
			{ "session", VALUE_NAME, .required = true, .form = FORM_WORD, .placeholder = "NAME",
			  .waived_by = CHOICES("revoke"), .help = "The session." },
			{ "path", VALUE_STRING, .required = true, .form = FORM_WORD, .placeholder = "PATH",
			  .waived_by = CHOICES("revoke"),
			  .help = "From the project's root, or absolute. It need not exist yet. An upload's may end in "
				"'/': the form then names the file in that directory." },
			{ "upload", VALUE_BOOLEAN, .flag = "upload", .help = "The URL writes the file, and cannot read it." },
			{ "expires_ms", VALUE_DURATION, .flag = "expires", .placeholder = "TIME", .positive = true,
			  .help = "How long it works: 1h unless given, and 7d at most." },
			{ "max_bytes", VALUE_SIZE, .flag = "max-size", .placeholder = "SIZE", .positive = true, .needs = "upload",
			  .help = "The largest upload: 10G unless given, and never more than the session's limit on disk." },
			{ "revoke", VALUE_BOOLEAN, .flag = "revoke", .excludes = "session",
			  .help = "Make no URL, and end all that were ever made, for every sandbox." }),
		.result = FIELDS(
			{ "url", VALUE_STRING, .optional = true, .help = "Keep it as secret as the file. A repeat by key does not get it." },
			{ "method", VALUE_STRING, .optional = true, .help = "GET or PUT." },
			{ "expires_at_ms", VALUE_INTEGER, .optional = true, .help = "In milliseconds since 1970." },
			{ "max_bytes", VALUE_INTEGER, .optional = true, .help = "Of an upload." },
			{ "encrypted", VALUE_BOOLEAN, .optional = true, .help = "The URL is https." },
			{ "public", VALUE_BOOLEAN, .optional = true, .help = "Other machines can reach it." },
			{ "revoked", VALUE_BOOLEAN, .optional = true, .help = "With revoke: true." },
			MUTATED),
	},
	{
		OPERATION_FILE_DOWNLOAD, "file.download", GROUP_RUNTIME, .streams = true, .no_command = true,
		.summary = "Open a file, to be read over a stream",
		.help = "What the HTTP server calls for a download URL. The bytes follow the answer, on the request's descriptor.",
		.arguments = STREAMED_FILE,
		.result = FIELDS(
			{ "size", VALUE_INTEGER, .help = "In bytes." },
			{ "modified_ms", VALUE_INTEGER, .help = "In milliseconds since 1970." },
			WARNINGS),
	},
	{
		OPERATION_FILE_UPLOAD, "file.upload", GROUP_RUNTIME, .mutates = true, .destructive = true, .streams = true,
		.no_command = true,
		.summary = "Open a file, to be replaced over a stream",
		.help = "What the HTTP server calls for an upload URL. The bytes follow the answer, on the request's descriptor.",
		.arguments = STREAMED_FILE,
		.result = FIELDS(
			{ "room_bytes", VALUE_INTEGER, .optional = true,
			  .help = "What the session's limit on disk leaves for all of its uploads; the caller keeps to it." },
			MUTATED),
	},
	END,
};
