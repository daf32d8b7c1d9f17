/* The supervisor's part of signed URLs: it signs them, and has the session open the file when one is used. */
#include "src/supervisor/extension.h"

#include <inttypes.h>
#include <limits.h>

#include "src/base/file.h"
#include "src/base/path.h"
#include "src/catalog/access.h"
#include "src/http/serve.h"
#include "src/http/transfer/voucher.h"
#include "src/supervisor/files/perform.h"
#include "src/supervisor/session.h"
#include "src/supervisor/usage/meter.h"

#define LIFE_DEFAULT_MS HOUR_MS
#define LIFE_MAX_MS (7 * DAY_MS)
#define UPLOAD_MAX_DEFAULT ((int64_t)(10 * GIB))

/* A session's number may be used again once it is deleted, but not within the same millisecond. */
static char *incarnation_of(const Session *session)
{
	return xasprintf("%" PRIx64 "-%" PRIx64, session->id, session->workspace.created_ms);
}

static int check_path(const char *path, bool takes_directory, Error *error)
{
	const char *name = path_name(path);

	if (strlen(path) >= PATH_MAX)
		return error_set(error, ERROR_LIMIT, "a path has at most %d bytes", PATH_MAX - 1);
	if (*name ? !text_equal(name, ".") && !text_equal(name, "..") : *path && takes_directory)
		return 0;
	error_set(error, ERROR_USAGE, "a URL is for one file, and '%.600s' does not end in the name of one", path);
	return error_hint(error, "for a directory, use 'ephrun cp', or pack it with tar in the session");
}

static char *inspect_session(Request *request, int64_t *upload_max, Error *error)
{
	_cleanup_session_ Session *session =
		session_acquire(request->sandbox, json_get_string(request->params, "session"), error);

	if (!session)
		return NULL;
	*upload_max = json_get_integer(request->params, "max_bytes") ?: UPLOAD_MAX_DEFAULT;
	if (session->terms.disk_bytes > 0)
		*upload_max = MIN(*upload_max, session->terms.disk_bytes);
	return incarnation_of(session);
}

static void tell_exposure(Request *request, const char *base, bool upload)
{
	bool encrypted = text_after(base, "https:");
	bool public = serve_is_public();

	json_set_boolean(request->result, "encrypted", encrypted);
	json_set_boolean(request->result, "public", public);
	if (public)
		caller_warn(&request->caller, "this URL is public: anyone who has it and can reach %s can %s the file",
			    base, upload ? "replace" : "read");
	if (public && !encrypted)
		caller_warn(&request->caller, "it is not encrypted: the network can see both the URL and the file");
}

static int make_url(Request *request, const char *directory, Error *error)
{
	const Json *params = request->params;
	int64_t life_ms = json_get_integer(params, "expires_ms") ?: LIFE_DEFAULT_MS;
	bool upload = json_get_boolean(params, "upload");
	const char *path = json_get_string(params, "path");
	int64_t upload_max = 0;

	if (!path || !json_get_string(params, "session"))
		return error_set(error, ERROR_USAGE, "file.url needs 'session' and 'path'");
	if (life_ms > LIFE_MAX_MS)
		return error_set(error, ERROR_LIMIT, "a URL lasts %s at most", format_duration(LIFE_MAX_MS).text);
	_cleanup_free_ char *incarnation =
		check_path(path, upload, error) < 0 ? NULL : inspect_session(request, &upload_max, error);
	_cleanup_free_ char *base = incarnation ? serve_ensure(request->supervisor, error) : NULL;
	if (!base)
		return -1;
	const Voucher voucher = {
		.sandbox = request->sandbox->id,
		.session = json_get_string(params, "session"),
		.incarnation = incarnation,
		.path = path,
		.upload_max = upload ? upload_max : 0,
		.expires_ms = wall_ms() + life_ms,
		.token = access_token(request_access(request)) ?: "",
	};
	_cleanup_free_ char *url_path = voucher_sign(directory, &voucher, error);
	if (!url_path)
		return -1;
	_cleanup_free_ char *url = xasprintf("%s%s", base, url_path);
	request_tell_once(request, "url", url);
	json_set_string(request->result, "method", upload ? "PUT" : "GET");
	json_set_integer(request->result, "expires_at_ms", voucher.expires_ms);
	if (upload)
		json_set_integer(request->result, "max_bytes", voucher.upload_max);
	tell_exposure(request, base, upload);
	return 0;
}

static int op_file_url(Request *request, Error *error)
{
	_cleanup_free_ char *directory = path_join(request->supervisor->instance.state_directory, HTTP_DIRECTORY);

	if (!json_get_boolean(request->params, "revoke"))
		return make_url(request, directory, error);
	json_set_boolean(request->result, "revoked", true);
	return vouchers_revoke(directory, error);
}

/* Beside the files of one on another node, its record here has the copies by which they came. */
static int64_t measure(Session *session)
{
	const Stack *stack = session->sandbox->stack;
	_cleanup_free_ char *upper = path_join(workspace_path(session->id).text, WORKSPACE_UPPER);
	int64_t bytes = meter_disk_bytes(session, true);

	if (session->terms.node)
		bytes -= (int64_t)disk_usage(stack->fd, workspace_path(session->id).text) -
			 (int64_t)disk_usage(stack->fd, upper);
	return bytes;
}

/* An upload has no name until it is whole, so the meter cannot stop one that is past the limit on disk. */
static int tell_room(Request *request, Session *session, Error *error)
{
	if (session->terms.disk_bytes == 0)
		return 0;
	/* That brings home the files of one on another node. */
	if (session_mend(request, session, error) < 0)
		return -1;
	json_set_integer(request->result, "room_bytes", MAX(session->terms.disk_bytes - measure(session), 0));
	return 0;
}

static int open_stream(Request *request, FileAction action, FileAnswer *answer, Error *error)
{
	_cleanup_close_ int stream = TAKE_FD(request->stream);
	const char *wanted = json_get_string(request->params, "incarnation");
	const FileCall call = { .action = action,
				.path = json_get_string(request->params, "path"),
				.other = "",
				.content = { "", 0 },
				.stream = stream };

	if (stream < 0) {
		error_set(error, ERROR_USAGE, "%s needs a stream, which only the supervisor's socket can carry",
			  request->operation->name);
		return error_hint(error, "ask file.url for a URL");
	}
	if (check_path(call.path, false, error) < 0)
		return -1;
	_cleanup_session_ Session *session =
		session_acquire(request->sandbox, json_get_string(request->params, "session"), error);
	if (!session)
		return -1;
	_cleanup_free_ char *incarnation = incarnation_of(session);
	if (wanted && !text_equal(wanted, incarnation)) {
		error_set(error, ERROR_NOT_FOUND, "the session '%s' that this URL was made for is gone", session->name);
		return error_hint(error, "another has its name now: ask for a new URL");
	}
	if (session_start(request, session, error) < 0 ||
	    (action == FILE_UPLOAD && tell_room(request, session, error) < 0))
		return -1;
	if (runtime_file_call(session->runtime, &call, answer, error) == 0)
		return 0;
	/* Over HTTP a plain failure is a 500, which clients try again. */
	if (error->errnum == EACCES || error->errnum == EPERM || error->errnum == EROFS || error->errnum == ELOOP)
		error->code = ERROR_FORBIDDEN;
	return -1;
}

static int op_file_download(Request *request, Error *error)
{
	_cleanup_(file_answer_clear) FileAnswer answer = { 0 };

	if (open_stream(request, FILE_DOWNLOAD, &answer, error) < 0)
		return -1;
	json_set_integer(request->result, "size", (int64_t)MIN(answer.file.size, INT64_MAX));
	json_set_integer(request->result, "modified_ms", answer.file.modified_ms);
	return 0;
}

static int op_file_upload(Request *request, Error *error)
{
	_cleanup_(file_answer_clear) FileAnswer answer = { 0 };

	return open_stream(request, FILE_UPLOAD, &answer, error);
}

static void examine(Supervisor *supervisor, Findings *findings)
{
	_cleanup_free_ char *directory = path_join(supervisor->instance.state_directory, HTTP_DIRECTORY);
	Error error;

	if (vouchers_check_key(directory, &error) < 0)
		findings_add_failure(findings, directory, VOUCHER_KEY_FILE, &error);
}

/* `revoke` ends everybody's URLs, and so is for an admin. */
static const Route routes[OPERATION_COUNT] = {
	[OPERATION_FILE_URL] = { op_file_url, PERMIT("session", "path", "upload", "expires_ms", "max_bytes") },
	[OPERATION_FILE_DOWNLOAD] = { op_file_download, PERMIT("session", "path", "incarnation") },
	[OPERATION_FILE_UPLOAD] = { op_file_upload, PERMIT("session", "path", "incarnation") },
};

const Extension transfer_extension = { .routes = (const Route *const[]){ routes, NULL }, .examine = examine };
