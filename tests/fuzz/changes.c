/* What one node sends another of its files: listings, edit lists, and the two sides of the stream that carries them. */
#include <sys/socket.h>

#include "src/base/path.h"
#include "src/fleet/mirror/give.h"
#include "src/fleet/mirror/plant.h"
#include "tests/fuzz/fuzz.h"

#define ENTRIES_MAX 100
/* What a socket holds without a reader. */
#define STREAM_MAX (16 * KIB)

/* No path leads out, and what is accepted is written the same again. */
static void check_list(const Buffer *input, bool is_edits)
{
	_cleanup_(entry_list_clear) EntryList list = { 0 };
	_cleanup_(buffer_clear) Buffer again = { 0 };
	Error error;

	buffer_append(&list.bytes, buffer_text(input), input->size);
	if ((is_edits ? entry_list_parse_edits : entry_list_parse_listing)(&list, ENTRIES_MAX, &error) < 0)
		return;
	ARRAY_FOREACH(entry, &list) {
		_cleanup_free_ char *resolved = path_absolute("/top", entry->name);

		REQUIRE(*entry->name && text_equal(path_below(resolved, "/top"), entry->name));
		REQUIRE(is_edits || !strchr(entry->name, '/'));
		REQUIRE(entry->mode <= ACCESSPERMS);
		entry_write(&again, entry);
	}
	REQUIRE(again.size == input->size && memcmp(buffer_text(&again), buffer_text(input), input->size) == 0);
}

/* Gives our end of a stream on which @said waits. */
static int open_stream(const Buffer *said, int *other)
{
	int ends[2];

	REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0);
	REQUIRE(write_all(ends[1], buffer_text(said), said->size) == 0 && shutdown(ends[1], SHUT_WR) == 0);
	*other = ends[1];
	return ends[0];
}

static int make_directory(int parent, const char *name)
{
	REQUIRE(mkdirat(parent, name, 0700) == 0);
	return open_beneath(parent, name, O_RDONLY | O_DIRECTORY, 0);
}

/* With @as_pieces the input answers the want of one file, and else it is the listing itself, with its true digest. */
static void check_taking(const Buffer *input, bool as_pieces)
{
	_cleanup_free_ char *path = path_join(getenv("TMPDIR") ?: "/tmp", "fuzz-changes-XXXXXX");
	_cleanup_close_ int top = mkdtemp(path) ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
	_cleanup_close_ int depot = make_directory(top, "depot");
	_cleanup_close_ int tree = make_directory(top, "tree");
	_cleanup_(strlist_clear) StringList names = { 0 };
	_cleanup_(buffer_clear) Buffer listing = { 0 };
	_cleanup_(buffer_clear) Buffer said = { 0 };
	Entry file = { "file", ENTRY_FILE, 0644, .size = 8 };
	Error error;

	if (as_pieces)
		entry_write(&listing, &file);
	else
		buffer_append(&listing, buffer_text(input), input->size);
	number_write(&said, PIECE_DATA, 1);
	number_write(&said, listing.size, 4);
	buffer_append(&said, buffer_text(&listing), listing.size);
	number_write(&said, PIECE_END, 1);
	buffer_append(&said, buffer_text(input), as_pieces ? input->size : 0);
	_cleanup_close_ int other = -1;
	_cleanup_close_ int stream = open_stream(&said, &other);
	_cleanup_(wire_clear) Wire wire = { .fd = stream };
	_cleanup_(taker_clear) Taker taker = { &wire, depot, NULL, ENTRIES_MAX, .most_bytes = MIB };
	_cleanup_(planting_clear) Planting planting = { .taker = &taker, .is_sessions = true };
	const Digest root = digest_of_bytes(buffer_text(&listing), listing.size);
	if (take_listings(&taker, &root, 1, &error) == 0 && take_files(&taker, &error) == 0) {
		/* No content has the digest that the file was given. */
		REQUIRE(!as_pieces);
		plant_tree(&planting, &root, tree, &error);
	}
	REQUIRE(list_directory(top, &names) == 0 && names.count == 2 && remove_tree(AT_FDCWD, path) == 0);
}

static void check_giving(const Buffer *input)
{
	_cleanup_close_ int other = -1;
	_cleanup_close_ int stream = open_stream(input, &other);
	_cleanup_(wire_clear) Wire wire = { .fd = stream };
	_cleanup_(stock_clear) Stock stock = { 0 };
	char answer[STREAM_MAX];
	Error error;

	give_all(&wire, &stock, &error);
	/* Nothing is on offer. */
	for (ssize_t size = recv(other, answer, sizeof(answer), MSG_DONTWAIT); size > 0; size--)
		REQUIRE(answer[size - 1] == PIECE_GONE);
}

void fuzz_changes(Buffer *input)
{
	uint8_t choice = fuzz_choice(input) % 8;

	buffer_truncate(input, MIN(input->size, choice == 4 ? 2 * KIB : STREAM_MAX));
	if (choice == 2 || choice == 3)
		check_taking(input, choice == 3);
	else if (choice == 4)
		check_giving(input);
	else
		check_list(input, choice & 1);
}
