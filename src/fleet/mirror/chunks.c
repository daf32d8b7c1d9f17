#include "src/fleet/mirror/chunks.h"

#include <sodium.h>
#include <unistd.h>

#include "src/base/sparse.h"
#include "src/fleet/mirror/wire.h"

#define CHUNK_MIN (2 * KIB)
/* One place in 4,096 past that is a cut. Each byte has a say in the top bits for the next 64. */
#define CUT_SHIFT 52
#define WINDOW_SIZE (4 * WIRE_PIECE_MAX)

void chunker_clear(Chunker *chunker)
{
	buffer_clear(&chunker->window);
}

static size_t find_cut(const char *data, size_t size)
{
	uint64_t hash = 0;

	for (size_t i = CHUNK_MIN - 64; i < size; i++) {
		uint64_t scattered = ((uint8_t)data[i] + UINT64_C(1)) * UINT64_C(0x9e3779b97f4a7c15);

		hash = (hash << 1) + (scattered ^ scattered >> 29);
		if (i >= CHUNK_MIN && hash >> CUT_SHIFT == 0)
			return i + 1;
	}
	return size;
}

static int fill_window(Chunker *chunker)
{
	size_t wanted = (size_t)MIN(chunker->size - chunker->offset, WINDOW_SIZE);

	buffer_truncate(&chunker->window, 0);
	chunker->window_offset = chunker->offset;
	ssize_t got = pread(chunker->fd, buffer_reserve(&chunker->window, wanted), wanted, (off_t)chunker->offset);
	if (got < 0)
		return -1;
	buffer_commit(&chunker->window, (size_t)got);
	errno = ESTALE;
	return (size_t)got == wanted ? 0 : -1;
}

int chunker_next(Chunker *chunker, Chunk *chunk)
{
	size_t most = (size_t)MIN(chunker->size - chunker->offset, WIRE_PIECE_MAX);

	if (most == 0)
		return 0;
	if (chunker->offset + most > chunker->window_offset + chunker->window.size && fill_window(chunker) < 0)
		return -1;
	const char *data = chunker->window.data + (chunker->offset - chunker->window_offset);
	*chunk = (Chunk){ chunker->offset, chunker->plain ? most : find_cut(data, most), data };
	if (bytes_are_zero(data, (size_t)chunk->size)) {
		chunk->data = NULL;
		chunk->size = sparse_next_data(chunker->fd, chunk->offset + chunk->size, chunker->size) - chunk->offset;
	}
	chunker->offset += chunk->size;
	return 1;
}

ChunkMark chunk_mark(const Chunk *chunk)
{
	ChunkMark mark;

	crypto_generichash(mark.bytes, CHUNK_MARK_SIZE, (const uint8_t *)chunk->data, chunk->size, NULL, 0);
	return mark;
}
