#include "overlay/merge/likeness.h"

#include "overlay/merge/content.h"
#include "src/base/text.h"

#define PIECE_SIZE 64

void piece_index_clear(PieceIndex *index)
{
	free(index->items);
	*index = (PieceIndex){ 0 };
}

static int compare_pieces(const void *a, const void *b)
{
	uint32_t left = ((const Piece *)a)->hash;
	uint32_t right = ((const Piece *)b)->hash;

	return (left > right) - (left < right);
}

/* Sorts the pieces of one file, and joins those that are equal. */
static void fold(PieceIndex *pieces)
{
	size_t kept = 0;

	array_sort(pieces->items, pieces->count, sizeof(Piece), compare_pieces);
	ARRAY_FOREACH(piece, pieces) {
		if (kept > 0 && pieces->items[kept - 1].hash == piece->hash)
			pieces->items[kept - 1].bytes += piece->bytes;
		else
			pieces->items[kept++] = *piece;
	}
	pieces->count = kept;
}

static int cut(const Version *version, PieceIndex *pieces, Error *error)
{
	_cleanup_(buffer_clear) Buffer content = { 0 };
	size_t fold_at = 64 * KIB;

	if (version_read(version, MERGE_FILE_MAX, &content, error) < 0)
		return -1;
	bool text = !content_is_binary(&content);
	for (size_t at = 0; at < content.size;) {
		char piece[PIECE_SIZE];
		uint32_t size = 0;

		while (at < content.size && size < PIECE_SIZE && (size == 0 || piece[size - 1] != '\n')) {
			if (text && content.data[at] == '\r' && at + 1 < content.size && content.data[at + 1] == '\n')
				at++;
			piece[size++] = content.data[at++];
		}
		uint64_t hash = hash_bytes(HASH_START, piece, size);
		*ARRAY_PUSH(pieces) = (Piece){ .hash = (uint32_t)(hash ^ hash >> 32), .bytes = size };
		/* A file of empty lines must not take twelve times its size. */
		if (pieces->count == fold_at) {
			fold(pieces);
			fold_at = MAX(fold_at, 2 * pieces->count);
		}
	}
	fold(pieces);
	return 0;
}

int piece_index_add(PieceIndex *index, const Version *version, uint32_t file, Error *error)
{
	_cleanup_(piece_index_clear) PieceIndex pieces = { 0 };

	if (cut(version, &pieces, error) < 0)
		return -1;
	index->sorted = index->count == 0;
	ARRAY_FOREACH(piece, &pieces)
		*ARRAY_PUSH(index) = (Piece){ .hash = piece->hash, .bytes = piece->bytes, .file = file };
	return 0;
}

static size_t find_first(const PieceIndex *index, uint32_t hash)
{
	size_t low = 0;

	for (size_t high = index->count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (index->items[middle].hash < hash)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

int piece_index_compare(PieceIndex *index, const Version *version, uint32_t *shared, uint64_t *steps, Error *error)
{
	_cleanup_(piece_index_clear) PieceIndex pieces = { 0 };

	if (cut(version, &pieces, error) < 0)
		return -1;
	if (!index->sorted)
		array_sort(index->items, index->count, sizeof(Piece), compare_pieces);
	index->sorted = true;
	ARRAY_FOREACH(piece, &pieces) {
		size_t first = find_first(index, piece->hash);
		size_t at = first;

		for (; at < index->count && index->items[at].hash == piece->hash; at++)
			shared[index->items[at].file] += MIN(piece->bytes, index->items[at].bytes);
		*steps += at - first;
	}
	return 0;
}
