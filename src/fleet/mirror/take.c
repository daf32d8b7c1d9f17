#include "src/fleet/mirror/take.h"

#include <stdio.h>
#include <sys/statvfs.h>

#include "overlay/durable.h"
#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/text.h"
#include "src/fleet/mirror/chunks.h"

/* What any piece counts as, since the smallest can take a block of the disk. */
#define PIECE_COST_MIN (2 * KIB)
/* As in tree_bound(). */
#define BYTES_PER_PATH 256
#define FORMER_SIZE_MIN (4 * KIB)
/* Of one file: about its first 1.5 GiB. */
#define KNOWN_MAX (WIRE_ROUND_MAX / 2 / CHUNK_MARK_SIZE)
#define ROUND_ENOUGH (WIRE_ROUND_MAX / 4)
#define WANT_SIZE (DIGEST_SIZE + 4)

typedef struct Digests {
	Digest *items;
	size_t count;
	size_t capacity;
} Digests;

static void digests_clear(Digests *digests)
{
	free(TAKE_STRUCT(*digests).items);
}

void taker_clear(Taker *taker)
{
	digest_set_clear(&taker->needed);
	ARRAY_FOREACH(want, &taker->wants)
		free(want->path);
	free(taker->wants.items);
}

/* A listing is not synced, so it is checked whenever it is read. */
static bool read_bytes(int depot, const Digest *digest, Buffer *bytes)
{
	if (read_file(depot, digest_format(digest).text, LISTING_BYTES_MAX, bytes) < 0)
		return false;
	const Digest found = digest_of_bytes(buffer_text(bytes), bytes->size);
	return digest_equal(&found, digest);
}

int depot_read_listing(int depot, const Digest *digest, size_t most, EntryList *entries, Error *error)
{
	if (!read_bytes(depot, digest, &entries->bytes))
		return error_set(error, ERROR_FAILED, "cannot read a list of files that had arrived");
	return entry_list_parse_listing(entries, most, error);
}

void depot_prune(int depot, const DigestSet *kept)
{
	_cleanup_(strlist_clear) StringList names = { 0 };
	Digest digest;

	list_directory(depot, &names);
	ARRAY_FOREACH(name, &names)
		if (!digest_parse(*name, &digest) || !digest_set_has(kept, &digest))
			(void)unlinkat(depot, *name, 0);
}

static int spend(Taker *taker, uint64_t bytes, Error *error)
{
	taker->bytes += MAX(bytes, PIECE_COST_MIN);
	if (taker->bytes <= taker->most_bytes)
		return 0;
	error_set(error, ERROR_LIMIT, "the files take more than the %s for which there is room",
		  format_size(taker->most_bytes).text);
	return error_hint(error, "remove large files, or make room on the disk of the node that they go to");
}

static void mind_the_disk(Taker *taker)
{
	struct statvfs system;

	if (fstatvfs(taker->depot, &system) == 0 && system.f_blocks > 0)
		taker->most_bytes =
			MIN(taker->most_bytes, taker->bytes + (uint64_t)system.f_bavail * system.f_frsize / 16 * 15);
}

static int came_wrong(const char *what, Error *error)
{
	_cleanup_(buffer_clear) Buffer shown = { 0 };

	text_append_escaped(&shown, what);
	error_set(error, ERROR_BUSY, "%.300s did not arrive as its digest says", buffer_text(&shown));
	return error_hint(error, "it may have changed while it was read; try again");
}

static int send_round(Taker *taker, const Buffer *round, Error *error)
{
	number_write(&taker->wire->out, round->size, 4);
	buffer_append(&taker->wire->out, buffer_text(round), round->size);
	return wire_flush(taker->wire, true, error);
}

/* The next piece's kind, and its number if it has one. */
static int read_piece(Taker *taker, uint64_t *number, Error *error)
{
	uint64_t piece;

	*number = 0;
	if (wire_read_number(taker->wire, 1, &piece, error) < 0)
		return -1;
	if (piece > PIECE_GONE)
		return refuse_peer(error, "something that is no piece of a file");
	if (piece != PIECE_END && piece != PIECE_GONE &&
	    wire_read_number(taker->wire, piece == PIECE_HOLE ? 8 : 4, number, error) < 0)
		return -1;
	if (piece == PIECE_DATA && *number > WIRE_PIECE_MAX)
		return refuse_peer(error, "a piece of a file that is too large");
	return (int)piece;
}

static int receive_bytes(Taker *taker, const Digest *digest, Error *error)
{
	_cleanup_(buffer_clear) Buffer bytes = { 0 };
	_cleanup_free_ char *temporary = xasprintf("new-%s", random_hex(16).text);
	uint64_t size;
	int piece;

	while ((piece = read_piece(taker, &size, error)) == PIECE_DATA) {
		const char *data = spend(taker, size, error) < 0 ? NULL : wire_read(taker->wire, (size_t)size, error);

		if (!data)
			return -1;
		if (bytes.size + size > LISTING_BYTES_MAX)
			return refuse_peer(error, "a list of files that is too long");
		buffer_append(&bytes, data, (size_t)size);
	}
	if (piece < 0)
		return -1;
	const Digest found = digest_of_bytes(buffer_text(&bytes), bytes.size);
	if (piece != PIECE_END || !digest_equal(&found, digest))
		return came_wrong("a list of files", error);
	if (write_file(taker->depot, temporary, buffer_text(&bytes), bytes.size, 0600) < 0 ||
	    renameat(taker->depot, temporary, taker->depot, digest_format(digest).text) < 0)
		return error_errno(error, "cannot store a list of files");
	return 0;
}

static int get_bytes(Taker *taker, const Digests *digests, Error *error)
{
	mind_the_disk(taker);
	for (size_t next = 0; next < digests->count;) {
		_cleanup_(buffer_clear) Buffer round = { 0 };

		for (; next < digests->count && round.size < ROUND_ENOUGH; next++) {
			_cleanup_(buffer_clear) Buffer bytes = { 0 };

			if (read_bytes(taker->depot, &digests->items[next], &bytes))
				continue;
			buffer_append(&round, digests->items[next].bytes, DIGEST_SIZE);
			number_write(&round, 0, 4);
		}
		if (round.size > 0 && send_round(taker, &round, error) < 0)
			return -1;
		for (size_t at = 0; at < round.size; at += WANT_SIZE)
			if (receive_bytes(taker, (const Digest *)(round.data + at), error) < 0)
				return -1;
	}
	return 0;
}

static void want_file(Taker *taker, const Entry *entry, const char *path)
{
	struct stat status;

	if (!digest_set_add(&taker->needed, &entry->digest))
		return;
	if (fstatat(taker->depot, digest_format(&entry->digest).text, &status, 0) == 0)
		taker->file_bytes += (uint64_t)status.st_blocks * 512;
	else
		*ARRAY_PUSH(&taker->wants) = (Want){ entry->digest, entry->size, xstrdup(path) };
}

static int explain_count(const Taker *taker, Error *error)
{
	error_set(error, ERROR_LIMIT, "there are more than %zu files and directories, or their paths are too long",
		  taker->most_entries);
	return error_hint(error, "remove some, or raise max_files under [publish] in your settings");
}

static int read_counted(const Taker *taker, const Digest *digest, size_t *left, EntryList *entries, Error *error)
{
	if (depot_read_listing(taker->depot, digest, *left, entries, error) < 0)
		return error->code == ERROR_LIMIT ? explain_count(taker, error) : -1;
	*left -= entries->count;
	return 0;
}

/* What one tree may still hold. A listing can be named many times over, and counts each time. */
typedef struct Allowance {
	size_t entries;
	uint64_t path_bytes;
} Allowance;

static int want_beneath(Taker *taker, const Digest *digest, const char *path, Allowance *left, Error *error)
{
	_cleanup_(entry_list_clear) EntryList entries = { 0 };

	if (read_counted(taker, digest, &left->entries, &entries, error) < 0)
		return -1;
	ARRAY_FOREACH(entry, &entries) {
		_cleanup_free_ char *child = path_join(path, entry->name);

		if (strlen(child) > left->path_bytes)
			return explain_count(taker, error);
		left->path_bytes -= strlen(child);
		if (tree_check_path(child, error) < 0 ||
		    (entry_is_directory(entry) && want_beneath(taker, &entry->digest, child, left, error) < 0))
			return -1;
		if (entry->kind == ENTRY_FILE)
			want_file(taker, entry, child);
	}
	return 0;
}

/* Gets the listings of @level, and puts in their place those that they name. */
static int descend(Taker *taker, Digests *level, DigestSet *seen, size_t *left, Error *error)
{
	_cleanup_(digests_clear) Digests above = TAKE_STRUCT(*level);

	if (get_bytes(taker, &above, error) < 0)
		return -1;
	ARRAY_FOREACH(digest, &above) {
		_cleanup_(entry_list_clear) EntryList entries = { 0 };

		digest_set_add(&taker->needed, digest);
		if (read_counted(taker, digest, left, &entries, error) < 0)
			return -1;
		ARRAY_FOREACH(entry, &entries)
			if (entry_is_directory(entry) && digest_set_add(seen, &entry->digest))
				*ARRAY_PUSH(level) = entry->digest;
	}
	return 0;
}

int take_listings(Taker *taker, const Digest *roots, size_t count, Error *error)
{
	_cleanup_(digest_set_clear) DigestSet seen = { 0 };
	_cleanup_(digests_clear) Digests level = { 0 };
	size_t left = taker->most_entries * count;

	for (size_t i = 0; i < count; i++)
		if (digest_set_add(&seen, &roots[i]))
			*ARRAY_PUSH(&level) = roots[i];
	for (size_t depth = 0; level.count > 0; depth++) {
		if (depth > TREE_DEPTH_MAX)
			return refuse_peer(error, "directories that are more than %d deep", TREE_DEPTH_MAX);
		if (descend(taker, &level, &seen, &left, error) < 0)
			return -1;
	}
	for (size_t i = 0; i < count; i++) {
		Allowance allowance = { taker->most_entries, (uint64_t)taker->most_entries * BYTES_PER_PATH };

		if (want_beneath(taker, &roots[i], "", &allowance, error) < 0)
			return -1;
	}
	return 0;
}

int take_edits(Taker *taker, const Digest *digest, EntryList *edits, Error *error)
{
	Digest only = *digest;

	if (get_bytes(taker, &(Digests){ &only, 1, 1 }, error) < 0)
		return -1;
	bool whole = read_bytes(taker->depot, digest, &edits->bytes);
	(void)unlinkat(taker->depot, digest_format(digest).text, 0);
	if (!whole)
		return came_wrong("a list of edits", error);
	if (entry_list_parse_edits(edits, taker->most_entries, error) < 0)
		return -1;
	for (size_t i = 1; i < edits->count; i += 2)
		if (edits->items[i].kind == ENTRY_FILE)
			want_file(taker, &edits->items[i], edits->items[i].name);
	return 0;
}

/* One wanted file on its way, with the chunks of its former version. */
typedef struct Arrival {
	const Want *want;
	Version former;
	Chunk *items;
	size_t count;
	size_t capacity;
} Arrival;

/* The files of one round. They wait under other names until they are on the disk. */
typedef struct Round {
	Taker *taker;
	Buffer wants;
	StringList temporary;
	StringList final;
	const char *wrong; /* the first that came so */
	Arrival *items;
	size_t count;
	size_t capacity;
} Round;

static void round_clear(Round *round)
{
	ARRAY_FOREACH(arrival, round) {
		version_clear(&arrival->former);
		free(arrival->items);
	}
	ARRAY_FOREACH(name, &round->temporary)
		(void)unlinkat(round->taker->depot, *name, 0);
	strlist_clear(&round->temporary);
	strlist_clear(&round->final);
	buffer_clear(&round->wants);
	free(round->items);
}

static int open_former(const Arrival *arrival)
{
	struct stat status;

	return open_regular_beneath(arrival->former.root, arrival->former.path, &status);
}

static void mark_former(Tree *tree, Arrival *arrival, Buffer *marks)
{
	Version *former = &arrival->former;
	Error unknown;
	Chunk chunk;

	if (!tree || arrival->want->size < FORMER_SIZE_MIN ||
	    tree_find(tree, arrival->want->path, former, &unknown) < 0 || former->kind != VERSION_FILE ||
	    former->size / 64 > arrival->want->size)
		return;
	_cleanup_close_ int fd = open_former(arrival);
	_cleanup_(chunker_clear) Chunker chunker = { .fd = fd, .size = former->size };
	while (fd >= 0 && arrival->count < KNOWN_MAX && chunker_next(&chunker, &chunk) > 0) {
		if (!chunk.data)
			continue;
		const ChunkMark mark = chunk_mark(&chunk);
		buffer_append(marks, mark.bytes, CHUNK_MARK_SIZE);
		*ARRAY_PUSH(arrival) = (Chunk){ .offset = chunk.offset, .size = chunk.size };
	}
}

static void round_add(Round *round, const Want *want)
{
	_cleanup_(buffer_clear) Buffer marks = { 0 };
	Arrival *arrival = ARRAY_PUSH(round);

	arrival->want = want;
	mark_former(round->taker->former, arrival, &marks);
	buffer_append(&round->wants, want->digest.bytes, DIGEST_SIZE);
	number_write(&round->wants, arrival->count, 4);
	buffer_append(&round->wants, buffer_text(&marks), marks.size);
}

/* Gives the piece that ends it. A former version that cannot be read now shows in the digest. */
static int receive_pieces(Taker *taker, const Arrival *arrival, int fd, Error *error)
{
	_cleanup_free_ char *block = arrival->count > 0 ? xcalloc(1, WIRE_PIECE_MAX) : NULL;
	_cleanup_close_ int former = arrival->count > 0 ? open_former(arrival) : -1;
	const Want *want = arrival->want;

	for (uint64_t offset = 0, number;;) {
		int piece = read_piece(taker, &number, error);

		if (piece < 0 || piece == PIECE_END || piece == PIECE_GONE)
			return piece;
		if (piece == PIECE_KNOWN && number >= arrival->count)
			return refuse_peer(error, "a piece of '%.100s' that refers to nothing", want->path);
		uint64_t size = piece == PIECE_KNOWN ? arrival->items[number].size : number;
		if (size > want->size - offset)
			return refuse_peer(error, "more of '%.100s' than its size", want->path);
		if (spend(taker, piece == PIECE_HOLE ? 0 : size, error) < 0)
			return -1;
		const char *data = piece == PIECE_DATA ? wire_read(taker->wire, (size_t)size, error) : NULL;
		if (piece == PIECE_DATA && !data)
			return -1;
		if (piece == PIECE_KNOWN &&
		    pread(former, block, (size_t)size, (off_t)arrival->items[number].offset) > 0)
			data = block;
		if (data && (lseek(fd, (off_t)offset, SEEK_SET) < 0 || write_all(fd, data, (size_t)size) < 0))
			return error_errno(error, "cannot store a file");
		offset += size;
	}
}

static int receive_file(Round *round, const Arrival *arrival, Error *error)
{
	Taker *taker = round->taker;
	const Want *want = arrival->want;
	_cleanup_free_ char *name = xasprintf("new-%s", random_hex(16).text);
	_cleanup_close_ int fd = openat(taker->depot, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	int last = fd < 0 ? error_errno(error, "cannot store a file") : receive_pieces(taker, arrival, fd, error);
	struct stat status;
	Digest found;

	if (last == PIECE_END && (ftruncate(fd, (off_t)want->size) < 0 || digest_of_file(fd, want->size, &found) < 0 ||
				  fstat(fd, &status) < 0))
		last = error_errno(error, "cannot store a file of %s", format_size(want->size).text);
	if (last != PIECE_END || !digest_equal(&found, &want->digest)) {
		(void)unlinkat(taker->depot, name, 0);
		round->wrong = round->wrong ?: want->path;
		return MIN(last, 0);
	}
	taker->file_bytes += (uint64_t)status.st_blocks * 512;
	if (round->count <= DURABLE_ONE_BY_ONE_MAX)
		durable_start(&fd);
	strlist_take(&round->temporary, TAKE_POINTER(name));
	strlist_add(&round->final, digest_format(&want->digest).text);
	return 0;
}

static int round_keep(Round *round, Error *error)
{
	int depot = round->taker->depot;

	if (durable_wait(depot, &round->temporary) < 0)
		return error_errno(error, "cannot write the files to the disk");
	for (size_t i = 0; i < round->temporary.count; i++)
		if (renameat(depot, round->temporary.items[i], depot, round->final.items[i]) < 0)
			return error_errno(error, "cannot store a file");
	strlist_clear(&round->temporary);
	return 0;
}

static int round_run(Round *round, Error *error)
{
	int result = send_round(round->taker, &round->wants, error);
	Error later;

	for (size_t i = 0; i < round->count && result == 0; i++)
		result = receive_file(round, &round->items[i], error);
	return round_keep(round, result < 0 ? &later : error) < 0 ? -1 : result;
}

int take_files(Taker *taker, Error *error)
{
	const char *wrong = NULL;

	mind_the_disk(taker);
	for (size_t next = 0; next < taker->wants.count;) {
		_cleanup_(round_clear) Round round = { .taker = taker };

		while (next < taker->wants.count && round.wants.size < ROUND_ENOUGH)
			round_add(&round, &taker->wants.items[next++]);
		if (round_run(&round, error) < 0)
			return -1;
		wrong = wrong ?: round.wrong;
	}
	if (send_round(taker, &(Buffer){ 0 }, error) < 0)
		return -1;
	return wrong ? came_wrong(wrong, error) : 0;
}
