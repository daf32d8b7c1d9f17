/* Passes a request's body into a session's file, no faster than the session takes it. */
#include <microhttpd.h>
#include <strings.h>
#include <sys/socket.h>

#include "src/base/file_stream.h"
#include "src/base/socket.h"
#include "src/base/text.h"
#include "src/http/transfer/transfer.h"

/* Versions of libmicrohttpd disagree on its name. */
#define STATUS_TOO_LARGE 413

static unsigned too_large(const Transfer *transfer, Error *error)
{
	error_set(error, ERROR_LIMIT, "the file is larger than the %s that this URL allows",
		  format_size((uint64_t)transfer->voucher.upload_max).text);
	error_hint(error, "ask for a URL with a larger --max-size, which the session's --disk must allow");
	return STATUS_TOO_LARGE;
}

/* This, check_head() and the two that take give 0, or the HTTP status of a refusal. */
static unsigned check_room(const Transfer *transfer, Error *error)
{
	if (transfer->room < 0 || transfer_uploaded(transfer) <= (uint64_t)transfer->room)
		return 0;
	error_set(error, ERROR_LIMIT, "the session's limit on disk leaves %s for its uploads, which is too little",
		  format_size((uint64_t)transfer->room).text);
	error_hint(error, "delete files there, or raise it with 'ephrun limit %s --disk SIZE'",
		   transfer->voucher.session);
	return STATUS_TOO_LARGE;
}

static unsigned check_head(Transfer *transfer, Error *error)
{
	const Exchange *exchange = transfer->exchange;
	const char *encoding = exchange_header(exchange, "Content-Encoding");

	/* Taken for the whole file, either would replace it with something else. */
	if (exchange_header(exchange, "Content-Range") || (encoding && strcasecmp(encoding, "identity") != 0)) {
		error_set(error, ERROR_USAGE, "an upload can have no Content-Range and no Content-Encoding");
		error_hint(error, "send the whole file, as it is");
		return MHD_HTTP_BAD_REQUEST;
	}
	int is_form = form_begin(&transfer->form, exchange_header(exchange, "Content-Type"), error);
	if (is_form < 0)
		return MHD_HTTP_BAD_REQUEST;
	if (!is_form && voucher_is_for_directory(&transfer->voucher)) {
		error_set(error, ERROR_USAGE, "this URL is for a directory, and so needs a form that names the file");
		error_hint(error, "send it as curl does with -F file=@PATH");
		return MHD_HTTP_BAD_REQUEST;
	}
	uint64_t most = (uint64_t)transfer->voucher.upload_max + (is_form ? FORM_OVERHEAD_MAX : 0);
	return exchange->body_size != EXCHANGE_SIZE_UNKNOWN && exchange->body_size > most ? too_large(transfer, error)
											  : 0;
}

static bool send_packet(const Transfer *transfer, char type, const char *data, size_t size)
{
	struct iovec parts[] = { { &type, 1 }, { (void *)data, size } };

	return sendmsg(transfer->stream, &(struct msghdr){ .msg_iov = parts, .msg_iovlen = ARRAY_SIZE(parts) },
		       MSG_NOSIGNAL) > 0;
}

/* False if something is left to send. A porter that has gone makes the stream readable, and is dealt with then. */
static bool flush(Transfer *transfer)
{
	Buffer *unsent = &transfer->unsent;

	while (unsent->size > 0) {
		size_t size = MIN(unsent->size, FILE_STREAM_PAYLOAD_MAX);

		if (!send_packet(transfer, FILE_STREAM_DATA, unsent->data, size))
			break;
		buffer_consume(unsent, size);
		transfer_count(transfer, size);
	}
	if (unsent->size == 0 && transfer->body_ended && !transfer->committed)
		transfer->committed = send_packet(transfer, FILE_STREAM_COMMIT, NULL, 0);
	bool done = unsent->size == 0 && transfer->body_ended == transfer->committed;
	transfer_watch(transfer, EPOLLIN | (done ? 0 : EPOLLOUT));
	return done;
}

static unsigned take_part(Transfer *transfer, const char *data, size_t size, Error *error)
{
	if (!transfer->form.delimiter)
		buffer_append(&transfer->unsent, data, size);
	else if (form_feed(&transfer->form, data, size, &transfer->unsent, error) < 0)
		return error->code == ERROR_LIMIT ? STATUS_TOO_LARGE : MHD_HTTP_BAD_REQUEST;
	bool fits = transfer->moved + transfer->unsent.size <= (uint64_t)transfer->voucher.upload_max;
	return fits ? check_room(transfer, error) : too_large(transfer, error);
}

static unsigned take_end(Transfer *transfer, Error *error)
{
	if (transfer->form.delimiter && form_finish(&transfer->form, error) < 0)
		return MHD_HTTP_BAD_REQUEST;
	transfer->body_ended = true;
	return transfer_check(transfer, error) < 0 ? MHD_HTTP_FORBIDDEN : 0;
}

/* True while the form has not come to its file. */
static bool await_name(Transfer *transfer)
{
	Error error;

	if (!transfer->form.has_file)
		return true;
	const char *name = form_file_name(&transfer->form, &error);
	if (name)
		transfer_open(transfer, name);
	else
		transfer_fail(transfer, 0, &error);
	return false;
}

static bool take(Exchange *exchange, const char *data, size_t size)
{
	Transfer *transfer = exchange->context;
	Error error;
	unsigned status = data ? take_part(transfer, data, size, &error) : take_end(transfer, &error);

	if (status != 0) {
		transfer_fail(transfer, status, &error);
		return false;
	}
	return transfer->path ? flush(transfer) : await_name(transfer);
}

static void begin(Transfer *transfer)
{
	Error error;
	unsigned status = check_head(transfer, &error);

	if (status != 0)
		transfer_fail(transfer, status, &error);
	else if (voucher_is_for_directory(&transfer->voucher))
		exchange_read_body(transfer->exchange, take);
	else
		transfer_open(transfer, NULL);
}

static void proceed(Transfer *transfer)
{
	if (flush(transfer) && !transfer->body_ended)
		exchange_read_body(transfer->exchange, take);
}

static void opened(Transfer *transfer, const Json *result)
{
	Error error;

	if (json_get(result, "room_bytes"))
		transfer->room = json_get_integer(result, "room_bytes");
	/* The start of a form may have come already. */
	unsigned status = check_room(transfer, &error);
	if (status != 0)
		transfer_fail(transfer, status, &error);
	else
		proceed(transfer);
}

static int read_outcome(const Transfer *transfer, Reader packet, Error *error)
{
	const char *type = reader_bytes(&packet, 1);
	uint32_t errnum = reader_u32(&packet);

	if (packet.failed || *type != FILE_STREAM_OUTCOME || (errnum == 0 && !transfer->committed)) {
		error_set(error, ERROR_UNAVAILABLE, "the session stopped before it had taken all of %.600s",
			  transfer->path);
		return error_hint(error, "send it again");
	}
	errno = (int)errnum;
	return errnum == 0 ? 0 : error_errno(error, "cannot write %.600s, which stays as it was", transfer->path);
}

static void conclude(Transfer *transfer, Reader packet)
{
	_cleanup_json_ Json *result = json_new(JSON_OBJECT);
	Error error;

	if (read_outcome(transfer, packet, &error) < 0) {
		transfer_fail(transfer, 0, &error);
		return;
	}
	json_set_string(result, "path", transfer->path);
	json_set_integer(result, "size", (int64_t)transfer->moved);
	exchange_reply_json(transfer->exchange, MHD_HTTP_OK, result);
	transfer_free(transfer);
}

static void ready(Transfer *transfer)
{
	char packet[1 + sizeof(uint32_t)];
	ssize_t got = socket_receive(transfer->stream, packet, sizeof(packet), NULL);

	/* The porter left packets unread, and what it said last is still to come. */
	if (got < 0 && errno == ECONNRESET)
		return;
	if (got >= 0 || errno != EAGAIN)
		conclude(transfer, (Reader){ .data = packet, .size = (size_t)MAX(got, 0) });
	else
		proceed(transfer);
}

const Direction upload_direction = { OPERATION_FILE_UPLOAD, "PUT, POST", begin, opened, ready };
