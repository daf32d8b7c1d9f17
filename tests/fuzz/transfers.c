/*
 * What the holder of a signed URL sends: a first line that is read as a Range and as a Content-Type, and then a form.
 * A form must come out the same however it is cut into pieces, and any bytes must come out of one as they went in.
 */
#include "src/http/transfer/form.h"
#include "src/http/transfer/range.h"
#include "tests/fuzz/fuzz.h"

#define FORM_TYPE "multipart/form-data; boundary=B"

static void check_range(const char *header, uint64_t size)
{
	Range range = range_parse(header, size);

	REQUIRE(range.offset <= size && range.count <= size - range.offset);
	REQUIRE(range.kind != RANGE_PART || range.count > 0);
	REQUIRE(range.kind != RANGE_WHOLE || range.count == size);
}

static bool unpack(const char *type, Reader body, size_t piece, Buffer *file)
{
	_cleanup_(form_clear) Form form = { 0 };
	Error error;

	if (form_begin(&form, type, &error) <= 0 && form_begin(&form, FORM_TYPE, &error) <= 0)
		return false;
	while (body.size > 0) {
		size_t size = MIN(piece, body.size);

		if (form_feed(&form, reader_bytes(&body, size), size, file, &error) < 0)
			return false;
		REQUIRE(form.held.size <= FORM_OVERHEAD_MAX);
	}
	const char *name = form_file_name(&form, &error);
	REQUIRE(!name || (*name && !strchr(name, '/') && !text_equal(name, "..")));
	return form_finish(&form, &error) == 0;
}

static bool is_same(const Buffer *a, const Buffer *b)
{
	return a->size == b->size && memcmp(buffer_text(a), buffer_text(b), a->size) == 0;
}

static void check_round_trip(const Buffer *content, size_t piece)
{
	_cleanup_(buffer_clear) Buffer body = { 0 };
	_cleanup_(buffer_clear) Buffer file = { 0 };

	if (memmem(buffer_text(content), content->size, "\r\n--B", strlen("\r\n--B")))
		return;
	buffer_append_text(&body, "--B\r\nContent-Disposition: form-data; name=\"file\"\r\n\r\n");
	buffer_append(&body, buffer_text(content), content->size);
	buffer_append_text(&body, "\r\n--B--\r\n");
	REQUIRE(unpack(FORM_TYPE, (Reader){ .data = body.data, .size = body.size }, piece, &file));
	REQUIRE(is_same(&file, content));
}

void fuzz_transfers(Buffer *input)
{
	size_t piece = 1 + fuzz_choice(input) % 16;
	_cleanup_free_ char *header = xstrndup(buffer_text(input), strcspn(buffer_text(input), "\n"));
	size_t start = MIN(strlen(header) + 1, input->size);
	const Reader body = { .data = buffer_text(input) + start, .size = MIN(input->size - start, FORM_OVERHEAD_MAX) };
	_cleanup_(buffer_clear) Buffer at_once = { 0 };
	_cleanup_(buffer_clear) Buffer in_pieces = { 0 };

	check_range(header, 0);
	check_range(header, 100);
	check_range(header, INT64_MAX);
	bool whole = unpack(header, body, SIZE_MAX, &at_once);
	REQUIRE(whole == unpack(header, body, piece, &in_pieces));
	REQUIRE(!whole || is_same(&at_once, &in_pieces));
	check_round_trip(input, piece);
}
