/* Random trees, merged and patched both here and by the real git. MERGE_SEED and MERGE_SEEDS choose which. */
#include <inttypes.h>

#include "overlay/merge/patch.h"
#include "overlay/merge/renames.h"
#include "tests/unit/merge_fixture.h"

#define DEFAULT_SEEDS 120

typedef struct Dice {
	uint64_t state;
	unsigned serial; /* no line is written twice, so that all diff algorithms align the texts alike */
} Dice;

static size_t roll(Dice *dice, size_t sides)
{
	dice->state = dice->state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
	return (size_t)(dice->state >> 33) % sides;
}

/* Few names, so that the sides often meet. */
static char *random_path(Dice *dice, const char *root)
{
	static const char *const names[] = { "a", "b", "c", "d e", "f" };
	Buffer path = { 0 };

	buffer_append_text(&path, root);
	for (size_t depth = 1 + roll(dice, 3); depth > 0; depth--)
		buffer_printf(&path, "/%s", names[roll(dice, depth > 1 ? 2 : ARRAY_SIZE(names))]);
	return buffer_take(&path);
}

/* A random path with its parents made, if nothing is there and no file is in the way. */
static char *free_path(Dice *dice, const char *root)
{
	_cleanup_free_ char *path = random_path(dice, root);
	_cleanup_free_ char *parent = path_parent(path);
	struct stat status;

	return lstat(path, &status) < 0 && make_directories(AT_FDCWD, parent, 0755) == 0 && lstat(path, &status) < 0 &&
			       errno == ENOENT && access(parent, F_OK) == 0
		       ? TAKE_POINTER(path)
		       : NULL;
}

static char *existing_path(Dice *dice, const char *root)
{
	_cleanup_tree_ Tree *tree = plain_tree(root);
	_cleanup_(strlist_clear) StringList paths = { 0 };
	Error error;

	assert_ok(tree_list_beneath(tree, "", &paths, &error), error);
	return paths.count > 0 ? path_join(root, paths.items[roll(dice, paths.count)]) : NULL;
}

static void create(Dice *dice, const char *path)
{
	_cleanup_(buffer_clear) Buffer text = { 0 };
	size_t kind = roll(dice, 12);

	if (kind == 0) {
		buffer_printf(&text, "nowhere%u", dice->serial++);
		ck_assert_int_eq(symlink(text.data, path), 0);
		return;
	}
	if (kind == 1)
		buffer_append_char(&text, '\0');
	for (size_t lines = kind == 2 ? 0 : 3 + roll(dice, 15); lines > 0; lines--)
		buffer_printf(&text, "line %u%s", dice->serial++, kind == 3 ? "\r\n" : "\n");
	ck_assert_int_eq(write_file(AT_FDCWD, path, buffer_text(&text), text.size, 0644), 0);
}

static void edit(Dice *dice, const char *path)
{
	_cleanup_(buffer_clear) Buffer before = { 0 };
	_cleanup_(buffer_clear) Buffer after = { 0 };
	size_t odds = 3 + roll(dice, 20);

	ck_assert_int_eq(read_file(AT_FDCWD, path, MIB, &before), 0);
	for (size_t at = 0, size; at < before.size; at += size) {
		size_t choice = roll(dice, 3 * odds);

		size = (size_t)((char *)memchr(before.data + at, '\n', before.size - at) - before.data) - at + 1;
		if (choice < 2)
			buffer_printf(&after, "edit %u\n", dice->serial++);
		if (choice != 1 && choice != 2)
			buffer_append(&after, before.data + at, size);
	}
	ck_assert_int_eq(write_file(AT_FDCWD, path, buffer_text(&after), after.size, 0644), 0);
}

static void change_something(Dice *dice, const char *root)
{
	_cleanup_free_ char *path = existing_path(dice, root);
	size_t choice = path ? roll(dice, 12) : 0;
	_cleanup_free_ char *unused = choice < 6 ? free_path(dice, root) : NULL;
	struct stat status = { 0 };

	if (path)
		ck_assert_int_eq(lstat(path, &status), 0);
	if (choice < 3) {
		if (unused)
			create(dice, unused);
	} else if (choice < 6) {
		if (unused && rename(path, unused) == 0 && S_ISREG(status.st_mode) && roll(dice, 2))
			edit(dice, unused);
	} else if (choice < 8) {
		ck_assert_int_eq(remove_tree(AT_FDCWD, path), 0);
		if (roll(dice, 3) == 0)
			create(dice, path);
	} else if (S_ISREG(status.st_mode) && choice == 8) {
		ck_assert_int_eq(chmod(path, (status.st_mode & ACCESSPERMS) ^ 0111), 0);
	} else if (S_ISREG(status.st_mode)) {
		edit(dice, path);
	}
}

static void make_random_sides(uint64_t seed)
{
	Dice dice = { .state = hash_bytes(HASH_START, &seed, sizeof(seed)) };

	umask(022);
	unit_shell("rm -rf base ours theirs; mkdir base");
	for (size_t files = 3 + roll(&dice, 8); files > 0; files--) {
		_cleanup_free_ char *path = free_path(&dice, "base");

		if (path)
			create(&dice, path);
	}
	unit_shell("cp -a base ours; cp -a base theirs");
	for (size_t changes = 2 + roll(&dice, 10); changes > 0; changes--)
		change_something(&dice, changes % 2 ? "ours" : "theirs");
}

/* Whichever side is taken, the plan must still be complete, with no conflict left. */
static void check_taking_sides(Fixture *fixture)
{
	const StringList everything = { (char *[]){ "" }, 1, 0 };
	size_t conflicts = fixture->result.conflicts.count;

	for (int theirs = 0; theirs < 2; theirs++) {
		fixture->input.take_ours = theirs ? NULL : &everything;
		fixture->input.take_theirs = theirs ? &everything : NULL;
		fixture_merge(fixture);
		ck_assert_uint_eq(fixture->result.conflicts.count, 0);
		ck_assert_uint_eq(fixture->result.taken.count, conflicts);
	}
	fixture->input.take_theirs = NULL;
}

static void check_merge(Fixture *fixture, uint64_t seed)
{
	fixture_merge(fixture);
	bool clean = fixture->result.conflicts.count == 0;
	ck_assert_msg(merge_by_git() == clean, "seed %" PRIu64 ": git %s", seed, clean ? "stops" : "does not stop");
	_cleanup_free_ char *path = clean ? difference_to_git("merged", "by-git") : NULL;
	ck_assert_msg(!path, "seed %" PRIu64 ": %s is unlike git's", seed, path);
	if (!clean)
		check_taking_sides(fixture);
}

static void check_patch(Fixture *fixture, uint64_t seed)
{
	_cleanup_(buffer_clear) Buffer patch = { 0 };
	Error error;

	assert_ok(renames_detect(&fixture->their_changes, &error), error);
	assert_ok(patch_write(&fixture->their_changes, NULL, MIB, &patch, &error), error);
	ck_assert_int_eq(write_file(AT_FDCWD, "patch", buffer_text(&patch), patch.size, 0644), 0);
	/* Git knows no empty directory, and cannot write a file where one is. */
	shell(PLAIN_GIT "set -e; seed=%" PRIu64 "; rm -rf patched; cp -a base patched; cd patched; "
			"find . -mindepth 1 -type d -empty -delete; git init -q --template=; "
			"test ! -s ../patch || git apply --whitespace=nowarn ../patch",
	      seed);
	_cleanup_free_ char *path = difference_to_git("patched", "theirs");
	ck_assert_msg(!path, "seed %" PRIu64 ": the patch does not give %s", seed, path);
}

static uint64_t setting(const char *name, int64_t value)
{
	const char *text = getenv(name);

	ck_assert_msg(!text || parse_integer(text, &value), "%s is not a number", name);
	return (uint64_t)value;
}

START_TEST(random_trees_merge_and_patch_as_in_git)
{
	uint64_t first = setting("MERGE_SEED", 1);
	uint64_t end = first + setting("MERGE_SEEDS", DEFAULT_SEEDS);

	for (uint64_t seed = first; seed < end; seed++) {
		_cleanup_(fixture_clear) Fixture fixture = { 0 };

		make_random_sides(seed);
		fixture_open(&fixture);
		check_merge(&fixture, seed);
		check_patch(&fixture, seed);
	}
}
END_TEST

/* Writes base's @lines to @side, where a few are dropped or added. Each letter is a line. */
static void write_repetitive(Dice *dice, const char *side, size_t number, const char *lines, size_t kinds)
{
	_cleanup_(buffer_clear) Buffer text = { 0 };
	_cleanup_free_ char *path = xasprintf("%s/%zu", side, number);
	size_t odds = strlen(lines);

	for (; *lines; lines++) {
		size_t choice = text_equal(side, "base") ? 2 : roll(dice, odds);

		for (size_t added = choice == 0 ? 1 + roll(dice, 5) : 0; added > 0; added--)
			buffer_printf(&text, "%c\n", (char)('A' + roll(dice, kinds)));
		if (choice != 1)
			buffer_printf(&text, "%c\n", *lines);
	}
	ck_assert_int_eq(write_file(AT_FDCWD, path, buffer_text(&text), text.size, 0644), 0);
}

/* Git may merge what stops here, rarely; the reverse must never be. */
START_TEST(texts_whose_lines_repeat_are_aligned_as_in_git)
{
	_cleanup_(fixture_clear) Fixture fixture = { 0 };
	_cleanup_(strlist_clear) StringList stopped = { 0 };
	Dice dice = { .state = setting("MERGE_SEED", 1) };
	const size_t files = 10 * setting("MERGE_SEEDS", DEFAULT_SEEDS);

	unit_shell("mkdir base ours theirs");
	for (size_t number = 0; number < files; number++) {
		size_t kinds = 2 + roll(&dice, 20);
		char lines[400] = "";

		for (size_t i = 10 + roll(&dice, number % 8 ? 40 : 380); i-- > 0;)
			lines[i] = (char)('A' + roll(&dice, kinds));
		write_repetitive(&dice, "base", number, lines, kinds);
		write_repetitive(&dice, "ours", number, lines, kinds);
		write_repetitive(&dice, "theirs", number, lines, kinds);
	}
	fixture_open(&fixture);
	fixture_merge(&fixture);
	ck_assert(!merge_by_git());
	ARRAY_FOREACH(conflict, &fixture.result.conflicts)
		strlist_add(&stopped, conflict->path);
	_cleanup_free_ char *names = strlist_join(&stopped, " ");
	shell("set -e; cd by-git; test $(grep -L '^<<<<<<<' %s | wc -l) -le %zu; rm %s; cd ../merged; rm %s", names,
	      files / 500, names, names);
	_cleanup_free_ char *path = difference_to_git("merged", "by-git");
	ck_assert_msg(!path, "%s is unlike git's", path);
}
END_TEST

UNIT_MAIN("merge_random", random_trees_merge_and_patch_as_in_git, texts_whose_lines_repeat_are_aligned_as_in_git)
