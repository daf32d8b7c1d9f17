/* Sends a session's file as an attachment, no faster than the client takes it. */
#include <ctype.h>
#include <inttypes.h>
#include <microhttpd.h>

#include "src/base/file_stream.h"
#include "src/base/path.h"
#include "src/base/socket.h"
#include "src/base/text.h"
#include "src/http/transfer/range.h"
#include "src/http/transfer/transfer.h"

/* Control characters, and those that turn text around and so could disguise a name's ending. */
static bool is_misleading(uint32_t code)
{
	return code < ' ' || (code >= 0x7f && code <= 0x9f) || (code >= 0x200e && code <= 0x200f) ||
	       (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

/* As RFC 8187 has it. */
static void append_encoded_name(Buffer *out, const char *name)
{
	for (size_t left = strlen(name); left > 0;) {
		uint32_t code = 0;
		size_t length = utf8_decode(name, left, &code);

		if (length == 0 || is_misleading(code) || code == '\\')
			buffer_append_char(out, '_');
		else if (isalnum((unsigned char)*name) || strchr("._-", *name))
			buffer_append_char(out, *name);
		else
			for (size_t i = 0; i < length; i++)
				buffer_printf(out, "%%%02X", (unsigned char)name[i]);
		name += MAX(length, 1);
		left -= MAX(length, 1);
	}
}

/* The console has this origin too, so no browser may show or run what a session wrote. The server adds a policy. */
static void declare_attachment(Exchange *exchange, const Voucher *voucher)
{
	_cleanup_free_ char *plain = voucher_file_name(voucher);
	_cleanup_(buffer_clear) Buffer encoded = { 0 };

	append_encoded_name(&encoded, path_name(voucher->path));
	exchange_set_header(exchange, "Content-Disposition", "attachment; filename=\"%s\"; filename*=UTF-8''%s", plain,
			    buffer_text(&encoded));
}

static void on_drained(Exchange *exchange)
{
	transfer_watch(exchange->context, EPOLLIN);
}

static void finish(Transfer *transfer, bool whole)
{
	exchange_end(transfer->exchange, whole);
	transfer_free(transfer);
}

static void request_bytes(Transfer *transfer, Range range)
{
	_cleanup_(buffer_clear) Buffer packet = { 0 };

	buffer_append_char(&packet, FILE_STREAM_WANT);
	buffer_put_u64(&packet, range.offset);
	buffer_put_u64(&packet, range.count);
	/* If the porter has gone, the first read tells. */
	socket_send(transfer->stream, packet.data, packet.size, NULL);
	transfer->wanted = range.count;
	transfer->exchange->drained = on_drained;
	transfer_watch(transfer, EPOLLIN);
}

static void begin(Transfer *transfer)
{
	transfer_open(transfer, NULL);
}

static void opened(Transfer *transfer, const Json *result)
{
	Exchange *exchange = transfer->exchange;
	uint64_t size = (uint64_t)json_get_integer(result, "size");
	_cleanup_free_ char *tag =
		xasprintf("\"%" PRIx64 "-%" PRIx64 "\"", json_get_integer(result, "modified_ms"), size);
	const char *condition = exchange_header(exchange, "If-Range");
	bool head = text_equal(exchange->method, "HEAD");
	bool ranged = !head && (!condition || text_equal(condition, tag));
	Range range = range_parse(ranged ? exchange_header(exchange, "Range") : NULL, size);
	Error error;

	if (range.kind == RANGE_UNSATISFIABLE) {
		exchange_set_header(exchange, "Content-Range", "bytes */%" PRIu64, size);
		error_set(&error, ERROR_USAGE, "the range lies outside the file's %" PRIu64 " bytes", size);
		transfer_fail(transfer, MHD_HTTP_RANGE_NOT_SATISFIABLE, &error);
		return;
	}
	declare_attachment(exchange, &transfer->voucher);
	exchange_set_header(exchange, "Accept-Ranges", "bytes");
	exchange_set_header(exchange, "ETag", "%s", tag);
	if (range.kind == RANGE_PART)
		exchange_set_header(exchange, "Content-Range", "bytes %" PRIu64 "-%" PRIu64 "/%" PRIu64, range.offset,
				    range.offset + range.count - 1, size);
	exchange_begin(exchange, range.kind == RANGE_PART ? MHD_HTTP_PARTIAL_CONTENT : MHD_HTTP_OK,
		       "application/octet-stream", range.count);
	transfer->answering = true;
	if (head || range.count == 0)
		finish(transfer, true);
	else
		request_bytes(transfer, range);
}

/* One packet at a time, so that transfers and other clients take turns. */
static void ready(Transfer *transfer)
{
	static char packet[1 + FILE_STREAM_PAYLOAD_MAX];
	ssize_t got = socket_receive(transfer->stream, packet, sizeof(packet), NULL);

	if (got < 0 && errno == EAGAIN)
		return;
	/* The file has shrunk, or its session has ended. */
	if (got <= 1 || packet[0] != FILE_STREAM_DATA || (uint64_t)got - 1 > transfer->wanted - transfer->moved) {
		finish(transfer, false);
		return;
	}
	transfer_count(transfer, (size_t)got - 1);
	bool has_room = exchange_write(transfer->exchange, packet + 1, (size_t)got - 1);
	if (transfer->moved == transfer->wanted)
		finish(transfer, true);
	else if (!has_room)
		transfer_watch(transfer, 0);
}

const Direction download_direction = { OPERATION_FILE_DOWNLOAD, "GET, HEAD", begin, opened, ready };
