/* What a driver answers, and what a guest sends: packets to its keeper, and files to its session. */
#include <stdio.h>
#include <sys/socket.h>

#include "src/base/path.h"
#include "src/fleet/driver/guest/transfer.h"
#include "src/fleet/driver/keeper/answer.h"
#include "src/fleet/driver/wire/mux.h"
#include "tests/fuzz/fuzz.h"

static void require_harmless(const char *text)
{
	for (; *text; text++)
		REQUIRE((unsigned char)*text >= ' ' && *text != 0x7f);
}

static void read_answer(Buffer *input)
{
	_cleanup_(execution_clear) Execution execution = { 0 };
	Error error;
	_cleanup_json_ Json *result = answer_read(input, &error);

	if (!result) {
		require_harmless(error.message);
		return;
	}
	_cleanup_json_ Json *facts = answer_probe(result, &error);
	if (facts) {
		require_harmless(json_get_string(facts, "name"));
		require_harmless(json_get_string(facts, "version"));
	}
	if (answer_exec(result, &execution, &error) == 0)
		REQUIRE((execution.exit_code == 0) == (json_get_integer(result, "exit_code") == 0) &&
			execution.exit_code >= 0 && execution.exit_code <= UINT8_MAX);
}

static void read_packets(Buffer *input)
{
	_cleanup_(mux_clear) Mux mux = { .input = -1, .output = -1 };
	Error error;
	int ends[2];

	REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
	mux_add(&mux, ends[0]);
	buffer_append(&mux.in, buffer_text(input), input->size);
	if (mux_digest(&mux, &error) == 0)
		REQUIRE(mux.count == 1 && mux.items[0].credit <= (int64_t)(256 * KIB));
	close(ends[1]);
}

/* "@" stands for the tree, and "%" for a directory beside it. */
static void put_path(Buffer *payload, const char *scratch, const char *word)
{
	_cleanup_free_ char *path = *word == '@'   ? xasprintf("%s/tree%s", scratch, word + 1)
				    : *word == '%' ? xasprintf("%s/beside%s", scratch, word + 1)
						   : xstrdup(word);

	buffer_put_string(payload, path);
}

/* Each line is a letter for the kind of entry, a path, and perhaps "=" with a mode or a target. */
static void frame_lines(const Buffer *input, const char *scratch, Channel *frames)
{
	_cleanup_(strlist_clear) StringList lines = { 0 };
	Error error;

	fuzz_lines(input, &lines);
	for (size_t i = 0; i < MIN(lines.count, 32); i++) {
		_cleanup_(buffer_clear) Buffer payload = { 0 };
		char *rest = lines.items[i];
		const char *word = strsep(&rest, "=");
		const FrameType type = *word == 'd'   ? FRAME_DIRECTORY
				       : *word == 'l' ? FRAME_LINK
				       : *word == 'f' ? FRAME_FILE
						      : FRAME_GONE;

		put_path(&payload, scratch, word + (*word != 0));
		if (type == FRAME_LINK)
			put_path(&payload, scratch, rest ?: "");
		buffer_put_u32(&payload, rest ? (uint32_t)strtoul(rest, NULL, 8) : 0755);
		buffer_put_u64(&payload, hash_text(HASH_START, word));
		channel_queue(frames, type, payload.data, MIN(payload.size, 1000), &error);
		if (type == FRAME_FILE)
			channel_queue(frames, FRAME_FILE_END, &(uint64_t){ 1 }, sizeof(uint64_t), &error);
	}
}

static void take_files(const Buffer *input, bool as_lines)
{
	_cleanup_free_ char *scratch = xasprintf("%s/ephrun-fuzz.XXXXXX", getenv("TMPDIR") ?: "/tmp");
	_cleanup_(guest_plan_clear) GuestPlan plan = { .guest = xstrdup("id"), .bytes_max = MIB };
	_cleanup_(inventory_clear) Inventory inventory = { 0 };
	_cleanup_(channel_close) Channel channel = CHANNEL_ON(-1);
	_cleanup_(strlist_clear) StringList names = { 0 };
	struct stat status;
	Frame done;
	Error error;

	REQUIRE(mkdtemp(scratch));
	_cleanup_close_ int directory = open(scratch, O_RDONLY | O_DIRECTORY);
	_cleanup_free_ char *tree = path_join(scratch, "tree");
	REQUIRE(mkdir(tree, 0700) == 0 && mkdirat(directory, "beside", 0700) == 0);
	REQUIRE(write_file(directory, "beside/file", "", 0, 0600) == 0);
	guest_plan_add_tree(&plan, tree, true);
	if (as_lines)
		frame_lines(input, scratch, &channel);
	else
		buffer_append(&channel.out, buffer_text(input), input->size);
	channel.in = TAKE_STRUCT(channel.out);
	if (transfer_receive(&(Transfer){ &plan, &inventory, &channel, .at_home = true }, &done, &error) < 0)
		require_harmless(error.message);

	_cleanup_close_ int beside = openat(directory, "beside", O_RDONLY | O_DIRECTORY);
	REQUIRE(fstat(beside, &status) == 0 && status.st_mode == (S_IFDIR | 0700));
	REQUIRE(fstatat(beside, "file", &status, AT_SYMLINK_NOFOLLOW) == 0 && status.st_mode == (S_IFREG | 0600) &&
		status.st_size == 0);
	REQUIRE(list_directory(directory, &names) == 0 && list_directory(beside, &names) == 0 && names.count == 3);
	REQUIRE(remove_tree(AT_FDCWD, scratch) == 0);
}

void fuzz_guest(Buffer *input)
{
	const uint8_t choice = fuzz_choice(input) % 4;

	if (choice == 0)
		read_answer(input);
	else if (choice == 1)
		read_packets(input);
	else
		take_files(input, choice == 2);
}
