/* URLs for a sandbox's ports and files. */
#include "mcp/e2b/tools.h"

static void tell_url(Errand *errand, const Json *result)
{
	const char *url = json_get_string(result, "url") ?: "";
	const char *scheme_end = strstr(url, "://");
	const char *host = scheme_end ? scheme_end + strlen("://") : url;
	bool is_public = json_get_boolean(result, "public");
	Json *answer = json_new(JSON_OBJECT);

	json_set_string(answer, "url", url);
	json_set(answer, "host", json_new_bytes(host, strcspn(host, "/")));
	e2b_copy(answer, "port", errand->arguments, "port");
	json_set_boolean(answer, "public", is_public);
	e2b_copy(answer, "plainUrl", result, "plain_url");
	if (json_get_integer(result, "expires_ms") > 0)
		e2b_set_time(answer, "expiresAt", json_get_integer(result, "expires_ms"));
	json_set_string(
		answer, "hint",
		is_public ? "This URL is public: anyone who has it can open it."
			  : "This URL works only on the user's machine; plainUrl is the same, for programs that cannot "
			    "resolve the name. For public ones, the user sets up sharing and starts this server with "
			    "--share.");
	errand_answer(errand, answer, false);
}

static void fall_back(Errand *errand, const Json *failure)
{
	errand_warn(errand, "there is no public URL: %s; %s", json_get_string(failure, "message"),
		    json_get_string(failure, "hint") ?: "the local one is given");
	errand_call_as_mapped(errand);
}

static void get_url(Errand *errand, _unused_ const Json *outcome)
{
	if (json_get_boolean(errand_choices(errand), "share"))
		e2b_copy(errand_call(errand, OPERATION_SHARE_CREATE, tell_url, fall_back), "port", errand->arguments,
			 "port");
	else
		errand_call_as_mapped(errand);
}

static const char *path_of(const Errand *errand)
{
	return errand_string(errand, "path") ?: E2B_HOME;
}

static void answer_transfer(Errand *errand, const Json *result, const char *url_key, const char *path_key,
			    const char *how)
{
	Json *answer = json_new(JSON_OBJECT);
	bool is_public = json_get_boolean(result, "public");
	_cleanup_free_ char *hint =
		xasprintf("%s It works %s.", how, is_public ? "for anyone who has it" : "only on the user's machine");

	e2b_copy(answer, url_key, result, "url");
	json_set_string(answer, path_key, path_of(errand));
	json_set_boolean(answer, "public", is_public);
	e2b_set_time(answer, "expiresAt", json_get_integer(result, "expires_at_ms"));
	json_set_string(answer, "hint", hint);
	errand_answer(errand, answer, false);
}

static void tell_upload(Errand *errand, const Json *result)
{
	answer_transfer(errand, result, "uploadUrl", "destinationPath", "Send the file with: curl -F file=@FILE URL.");
}

static void tell_download(Errand *errand, const Json *result)
{
	answer_transfer(errand, result, "downloadUrl", "filePath", "Fetch the file with: curl -o FILE URL.");
}

/* A path that ends in a slash gets each file under the name that its form gives. */
static void sign_upload(Errand *errand, const Json *outcome)
{
	bool add_slash =
		text_equal(json_get_string(outcome, "type"), "directory") && !text_ends_with(path_of(errand), "/");
	_cleanup_free_ char *path = xasprintf("%s%s", path_of(errand), add_slash ? "/" : "");
	Json *params = errand_call(errand, OPERATION_FILE_URL, tell_upload, NULL);

	json_set_string(params, "path", path);
	json_set_boolean(params, "upload", true);
}

static void sign_download(Errand *errand, const Json *result)
{
	Error error;

	if (!text_equal(json_get_string(result, "type"), "directory")) {
		json_set_string(errand_call(errand, OPERATION_FILE_URL, tell_download, NULL), "path", path_of(errand));
		return;
	}
	error_format(&error, ERROR_USAGE, "%.600s is a directory", path_of(errand));
	error_format_hint(&error, "pack it with tar in sandbox_exec, and download that");
	errand_fail(errand, &error);
}

/* clang-format off */

const MappedTool e2b_url_tools[] = {
	{
		"sandbox_get_url",
		"A URL for a server that listens in a sandbox. It is public only if the user has allowed that, and else works "
		"on their machine alone; the answer says which.",
		ARGUMENTS(SANDBOX_ID, { "port", VALUE_INTEGER, .required = true, .positive = true, .maximum = 65535,
					.help = "The server's TCP port." }),
		.prepare = e2b_find_running, .perform = get_url, .operation = OPERATION_PORT,
		.passings = PASSINGS({ "port", "port" }), .tell = tell_url,
	},
	{
		"sandbox_upload_url", "A signed URL, good for an hour, that takes a file as a multipart/form-data POST.",
		ARGUMENTS(SANDBOX_ID, { "path", VALUE_STRING,
					.help = "A directory that exists, or the file's own path. Default " E2B_HOME "." }),
		.prepare = e2b_find_running, .operation = OPERATION_FILE_STAT, .defaults = "{\"path\":\"" E2B_HOME "\"}",
		.passings = PASSINGS({ "path", "path" }), .tell = sign_upload, .excuse = sign_upload,
	},
	{
		"sandbox_download_url", "A signed URL, good for an hour, that gives one file. Use it for binary or large ones.",
		ARGUMENTS(SANDBOX_ID, { "path", VALUE_STRING, .required = true, .help = "The file." }),
		.prepare = e2b_find_running, .operation = OPERATION_FILE_STAT,
		.passings = PASSINGS({ "path", "path" }), .tell = sign_download,
	},
	END,
};
