/* /files: checks a signed URL, has the session open its file, and ends the transfers that may not go on. */
#include "src/http/transfer/transfer.h"

#include <microhttpd.h>
#include <sys/socket.h>

#include "src/base/clock.h"
#include "src/base/file.h"
#include "src/base/text.h"
#include "src/http/access/tokens.h"

/* Each holds a process in its session. */
#define TRANSFERS_MAX 256
#define TRANSFERS_PER_URL_MAX 16
#define STILL_MAX_MS (2 * MINUTE_MS)
#define REVIEW_INTERVAL_US (1000 * SECOND_MS)

static Transfer *transfers[TRANSFERS_MAX];
static int64_t transfer_total;
static int64_t downloaded_bytes;
static int64_t uploaded_bytes;
static Tokens *tokens;
static sd_event_source *review;

static bool share_a_disk(const Transfer *one, const Transfer *other)
{
	return one->direction == &upload_direction && other->direction == &upload_direction &&
	       text_equal(one->voucher.sandbox, other->voucher.sandbox) &&
	       text_equal(one->voucher.incarnation, other->voucher.incarnation);
}

uint64_t transfer_uploaded(const Transfer *transfer)
{
	uint64_t bytes = transfer->landed;

	for (int64_t i = 0; i < transfer_total; i++)
		if (share_a_disk(transfer, transfers[i]))
			bytes += transfers[i]->moved + transfers[i]->unsent.size;
	return bytes;
}

void transfer_free(Transfer *transfer)
{
	for (int64_t i = 0; i < transfer_total; i++)
		if (transfers[i] == transfer)
			transfers[i] = transfers[--transfer_total];
	for (int64_t i = 0; i < transfer_total && transfer->committed; i++)
		if (share_a_disk(transfer, transfers[i]))
			transfers[i]->landed += transfer->moved;
	ask_drop(transfer->ask);
	sd_event_source_disable_unref(transfer->source);
	close_fd(&transfer->stream);
	close_fd(&transfer->far_end);
	voucher_clear(&transfer->voucher);
	json_free(transfer->access);
	free(transfer->path);
	form_clear(&transfer->form);
	buffer_clear(&transfer->unsent);
	free(transfer);
}

void transfer_fail(Transfer *transfer, unsigned status, const Error *error)
{
	if (transfer->answering)
		exchange_end(transfer->exchange, false);
	else
		exchange_reply_error(transfer->exchange, status, error);
	transfer_free(transfer);
}

void transfer_watch(Transfer *transfer, uint32_t events)
{
	sd_event_source_set_io_events(transfer->source, events);
	sd_event_source_set_enabled(transfer->source, events ? SD_EVENT_ON : SD_EVENT_OFF);
}

void transfer_count(Transfer *transfer, size_t bytes)
{
	transfer->moved += bytes;
	transfer->moved_ms = monotonic_ms();
	*(transfer->voucher.upload_max ? &uploaded_bytes : &downloaded_bytes) += (int64_t)bytes;
}

/* *@access stays NULL for a URL that the user asked for. */
static int read_url(const char *url_path, Voucher *voucher, Json **access, Error *error)
{
	if (voucher_read(server_directory(), url_path, voucher, error) < 0) {
		if (error->code == ERROR_FORBIDDEN)
			return -1;
		/* The cause names the user's files, and the caller is a stranger. */
		server_log("%s", error->message);
		error_set(error, ERROR_FORBIDDEN, "the server cannot check signatures");
		return error_hint(error, "its user finds the cause in supervisor.log");
	}
	if (!*voucher->token || (*access = tokens_find(tokens, voucher->token, error)))
		return 0;
	error_set(error, ERROR_FORBIDDEN, "the token that asked for this URL was revoked, or has expired");
	return error_hint(error, "ask for a new URL with another token");
}

int transfer_check(const Transfer *transfer, Error *error)
{
	_cleanup_(voucher_clear) Voucher voucher = { 0 };
	_cleanup_json_ Json *access = NULL;

	return read_url(transfer->exchange->path, &voucher, &access, error);
}

static void plan_review(void)
{
	if (transfer_total == 0 || sd_event_source_get_enabled(review, NULL) > 0)
		return;
	sd_event_source_set_time_relative(review, REVIEW_INTERVAL_US);
	sd_event_source_set_enabled(review, SD_EVENT_ONESHOT);
}

static int on_review(_unused_ sd_event_source *source, _unused_ uint64_t now_us, _unused_ void *context)
{
	Error error;

	/* Backwards, since one that ends is replaced by the last. */
	for (int64_t i = transfer_total; i-- > 0;) {
		if (transfer_check(transfers[i], &error) < 0) {
			transfer_fail(transfers[i], 0, &error);
		} else if (monotonic_ms() - transfers[i]->moved_ms > STILL_MAX_MS) {
			error_set(&error, ERROR_UNAVAILABLE, "no byte of the file has moved for %s",
				  format_duration(STILL_MAX_MS).text);
			error_hint(&error, "see that the session is not paused, and try again");
			transfer_fail(transfers[i], 0, &error);
		}
	}
	plan_review();
	return 0;
}

static int on_ready(_unused_ sd_event_source *source, _unused_ int fd, _unused_ uint32_t events, void *context)
{
	Transfer *transfer = context;

	transfer->direction->ready(transfer);
	return 0;
}

static void on_answer(void *context, Json *result, Json *failure)
{
	Transfer *transfer = context;
	Error error;

	transfer->ask = NULL;
	transfer->moved_ms = monotonic_ms();
	if (result) {
		transfer->direction->opened(transfer, result);
		return;
	}
	json_to_error(failure, &error);
	transfer_fail(transfer, 0, &error);
}

static void on_gone(Exchange *exchange)
{
	transfer_free(exchange->context);
}

void transfer_open(Transfer *transfer, const char *name)
{
	_cleanup_json_ Json *params = json_new(JSON_OBJECT);
	_cleanup_close_ int theirs = TAKE_FD(transfer->far_end);

	transfer->path = xasprintf("%s%s", transfer->voucher.path, name ?: "");
	json_set_string(params, "sandbox_id", transfer->voucher.sandbox);
	json_set_string(params, "session", transfer->voucher.session);
	json_set_string(params, "incarnation", transfer->voucher.incarnation);
	json_set_string(params, "path", transfer->path);
	if (transfer->access)
		json_set(params, ACCESS_ARGUMENT, json_copy(transfer->access));
	transfer->ask = ask_start(&(Question){ .operation = transfer->direction->operation,
					       .params = params,
					       .stream = &theirs,
					       .done = on_answer,
					       .context = transfer });
}

static int make_stream(Transfer *transfer, Error *error)
{
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, pair) < 0)
		return error_errno(error, "cannot make a stream for the file");
	transfer->stream = pair[0];
	transfer->far_end = pair[1];
	errno = -sd_event_add_io(server_loop(), &transfer->source, transfer->stream, 0, on_ready, transfer);
	if (!transfer->source)
		return error_errno(error, "cannot watch the stream of the file");
	transfer_watch(transfer, 0);
	return 0;
}

static bool has_room(const Exchange *exchange, Error *error)
{
	int alike = 0;

	for (int64_t i = 0; i < transfer_total; i++)
		alike += text_equal(transfers[i]->exchange->path, exchange->path);
	if (alike < TRANSFERS_PER_URL_MAX && transfer_total < TRANSFERS_MAX)
		return true;
	error_set(error, ERROR_BUSY, "at most %d transfers run at once, and %d for one URL", TRANSFERS_MAX,
		  TRANSFERS_PER_URL_MAX);
	error_hint(error, "try again when one has ended");
	return false;
}

/* Gives 0, or the HTTP status of a refusal. */
static unsigned admit(Transfer *transfer, Error *error)
{
	Exchange *exchange = transfer->exchange;
	const Voucher *voucher = &transfer->voucher;

	if (read_url(exchange->path, &transfer->voucher, &transfer->access, error) < 0)
		return MHD_HTTP_FORBIDDEN;
	if (wall_ms() >= voucher->expires_ms) {
		error_set(error, ERROR_FORBIDDEN, "this URL has expired");
		error_hint(error, "ask for a new one");
		return MHD_HTTP_FORBIDDEN;
	}
	const Direction *allowed = voucher->upload_max ? &upload_direction : &download_direction;
	if (allowed != transfer->direction) {
		exchange_set_header(exchange, "Allow", "%s", allowed->methods);
		error_set(error, ERROR_FORBIDDEN, "this URL is for %s alone, and takes %s",
			  voucher->upload_max ? "an upload" : "a download", allowed->methods);
		return MHD_HTTP_METHOD_NOT_ALLOWED;
	}
	return has_room(exchange, error) ? 0 : MHD_HTTP_TOO_MANY_REQUESTS;
}

static void serve(Exchange *exchange)
{
	Transfer *transfer = xmalloc(sizeof(Transfer));
	Error error;

	*transfer = (Transfer){
		.exchange = exchange,
		.direction = exchange->endpoint->data,
		.stream = -1,
		.far_end = -1,
		.room = -1,
		.moved_ms = monotonic_ms(),
	};
	unsigned status = admit(transfer, &error);
	if (status != 0 || make_stream(transfer, &error) < 0) {
		transfer_fail(transfer, status, &error);
		return;
	}
	exchange->context = transfer;
	exchange->gone = on_gone;
	exchange_trust(exchange);
	transfers[transfer_total++] = transfer;
	plan_review();
	transfer->direction->begin(transfer);
}

static int open_service(Error *error)
{
	errno = -sd_event_add_time(server_loop(), &review, CLOCK_MONOTONIC, UINT64_MAX, 0, on_review, NULL);
	if (!review)
		return error_errno(error, "cannot make a timer");
	sd_event_source_set_enabled(review, SD_EVENT_OFF);
	tokens = tokens_open(server_instance()->state_directory);
	return 0;
}

static void close_service(void)
{
	sd_event_source_disable_unref(TAKE_POINTER(review));
	tokens_close(TAKE_POINTER(tokens));
}

/* clang-format off */

#define SIGNED_URL .path = VOUCHER_PREFIX "{signed...}", .serve = serve, .anonymous = true
#define UPLOAD SIGNED_URL, .streams_body = true, .data = &upload_direction, \
	.summary = "Upload a file by a signed URL", .consumes = "application/octet-stream", .produces = "application/json", \
	.help = "The URL comes from file.url. The body is the file, or multipart/form-data with the field 'file'."

const Service transfer_service = {
	.name = "transfer",
	.endpoints = (const Endpoint[]){
		{ .method = "GET", SIGNED_URL, .data = &download_direction, .id = "files.get",
		  .summary = "Download a file by a signed URL", .produces = "application/octet-stream",
		  .help = "The URL comes from file.url. One Range of bytes is honoured, with If-Range." },
		{ .method = "PUT", UPLOAD, .id = "files.put" },
		{ .method = "POST", UPLOAD, .id = "files.post" },
		{ 0 },
	},
	.metrics = (const Metric[]){
		{ "ephrun_transfers", "Uploads and downloads under way.", &transfer_total, NULL },
		{ "ephrun_transfer_bytes_total", "Bytes moved by signed URLs.", &downloaded_bytes, "direction=\"download\"" },
		{ "ephrun_transfer_bytes_total", "Bytes moved by signed URLs.", &uploaded_bytes, "direction=\"upload\"" },
		{ 0 },
	},
	.open = open_service,
	.close = close_service,
};
