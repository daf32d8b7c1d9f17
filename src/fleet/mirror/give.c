#include "src/fleet/mirror/give.h"

#include "src/base/file.h"
#include "src/fleet/mirror/chunks.h"
#include "src/fleet/mirror/entry.h"

/* A chunk that the taker has. */
typedef struct Known {
	ChunkMark mark;
	uint32_t number;
} Known;

typedef struct KnownList {
	Known *items;
	size_t count;
	size_t capacity;
} KnownList;

static void known_list_clear(KnownList *known)
{
	free(known->items);
}

static int compare_marks(const void *a, const void *b)
{
	return memcmp(a, b, CHUNK_MARK_SIZE);
}

static void put_data(Wire *wire, const char *data, size_t size)
{
	number_write(&wire->out, PIECE_DATA, 1);
	number_write(&wire->out, size, 4);
	buffer_append(&wire->out, data, size);
}

static void put_chunk(Wire *wire, const Chunk *chunk, const KnownList *known)
{
	if (!chunk->data) {
		number_write(&wire->out, PIECE_HOLE, 1);
		number_write(&wire->out, chunk->size, 8);
		return;
	}
	const ChunkMark mark = known->count > 0 ? chunk_mark(chunk) : (ChunkMark){ 0 };
	const Known *found =
		known->count > 0 ? bsearch(&mark, known->items, known->count, sizeof(Known), compare_marks) : NULL;
	if (!found) {
		put_data(wire, chunk->data, (size_t)chunk->size);
		return;
	}
	number_write(&wire->out, PIECE_KNOWN, 1);
	number_write(&wire->out, found->number, 4);
}

/* These give 0 if the thing has gone. */
static int give_file(Wire *wire, const StockItem *item, const KnownList *known, Error *error)
{
	struct stat status;
	_cleanup_close_ int fd = open_regular_beneath(item->root, item->path, &status);
	_cleanup_(chunker_clear) Chunker chunker = { .fd = fd, .size = item->size, .plain = known->count == 0 };
	Chunk chunk;
	int more = -1;

	while (fd >= 0 && (more = chunker_next(&chunker, &chunk)) > 0) {
		put_chunk(wire, &chunk, known);
		if (wire_flush(wire, false, error) < 0)
			return -1;
	}
	if (more == 0)
		return 1;
	return errno == ENOENT || errno == ENOTDIR || errno == ELOOP || errno == EINVAL || errno == ESTALE
		       ? 0
		       : error_errno(error, "cannot read %s", item->path);
}

static int give_item(Wire *wire, const StockItem *item, const KnownList *known, Error *error)
{
	if (item->path)
		return give_file(wire, item, known, error);
	for (size_t done = 0; done < item->bytes.size; done += WIRE_PIECE_MAX)
		put_data(wire, item->bytes.data + done, MIN(item->bytes.size - done, WIRE_PIECE_MAX));
	return 1;
}

static int answer_want(Wire *wire, Stock *stock, Reader *round, Error *error)
{
	_cleanup_(known_list_clear) KnownList known = { 0 };
	const Digest *digest = reader_bytes(round, DIGEST_SIZE);
	uint64_t count = number_read(round, 4);
	const ChunkMark *marks =
		count <= round->size / CHUNK_MARK_SIZE ? reader_bytes(round, count * CHUNK_MARK_SIZE) : NULL;
	const StockItem *item;

	if (round->failed || !marks)
		return refuse_peer(error, "a request for files that is cut short");
	for (uint32_t i = 0; i < count; i++)
		*ARRAY_PUSH(&known) = (Known){ marks[i], i };
	array_sort(known.items, known.count, sizeof(Known), compare_marks);
	if (stock_give(stock, digest, &item, error) < 0)
		return -1;
	int given = item ? give_item(wire, item, &known, error) : 0;
	if (given < 0)
		return -1;
	number_write(&wire->out, given ? PIECE_END : PIECE_GONE, 1);
	return wire_flush(wire, false, error);
}

int give_all(Wire *wire, Stock *stock, Error *error)
{
	for (;;) {
		uint64_t size;

		if (wire_flush(wire, true, error) < 0 || wire_read_number(wire, 4, &size, error) < 0)
			return -1;
		if (size == 0)
			return 0;
		if (size > WIRE_ROUND_MAX)
			return refuse_peer(error, "a request for files that is too long");
		Reader round = { .data = wire_read(wire, (size_t)size, error), .size = (size_t)size };
		if (!round.data)
			return -1;
		while (round.size > 0)
			if (answer_want(wire, stock, &round, error) < 0)
				return -1;
	}
}
