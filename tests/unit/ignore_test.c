/* The ignore matcher, beside `git check-ignore`. IGNORE_ROUNDS asks for more seeds than usual. */
#include "tests/unit/git_fixture.h"

static uint64_t seed;

static size_t pick(size_t count)
{
	seed = seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
	return (size_t)(seed >> 33) % count;
}

#define PICK(array) (array)[pick(ARRAY_SIZE(array))]

static const char *const directories[] = { "", "a", "a/b", "a/b/a", "b", "b/ab", "c d" };
static const char *const files[] = {
	"x", "ax", "x.o", "A.o", "x ", "#x", "!x", "*", "[x]", "-", "\\", "\xc3\xa9", "ba"
};

/* `**` stands only for a whole part: within one, versions of git disagree. */
static void append_part(Buffer *text)
{
	static const char *const whole[] = { "a", "b", "ab", "x", "c d", "*", "**", "**", "***", "x.o" };
	static const char *const pieces[] = {
		"a",	   "b",	    "x",	"?",	"*.o",	       "?*?",	       "*x",	   "[ab]", "[!a]",
		"[^x]",	   "[a-c]", "[]x]",	"[x-]", "[[:upper:]]", "[[:punct:]a]", "[[:no:]]", "[",	   "[a/]",
		"[\\]-a]", "[[:x]", "\\*",	"\\ ",	" ",	       "\\#",	       "\\!",	   "#",	   "\\",
		"\\[x]",   "\\\\",  "\xc3\xa9", ".o",
	};

	if (pick(2)) {
		buffer_append_text(text, PICK(whole));
		return;
	}
	for (size_t left = 1 + pick(2); left > 0; left--)
		buffer_append_text(text, PICK(pieces));
	if (pick(4) == 0)
		buffer_append_char(text, '*');
}

static char *write_rules(const char *path)
{
	static const char *const starts[] = { "", "", "", "!", "!", "/", "!/" };
	static const char *const ends[] = { "\n", "\n", "\n", "/\n", "\r\n", "  \n", "/ \r\n", "\n\n" };
	Buffer text = { 0 };

	buffer_append_text(&text, pick(8) ? "" : "\xef\xbb\xbf");
	for (size_t lines = pick(7); lines > 0; lines--) {
		buffer_append_text(&text, PICK(starts));
		append_part(&text);
		while (pick(3) == 0) {
			buffer_append_char(&text, '/');
			append_part(&text);
		}
		buffer_append_text(&text, lines > 1 || pick(4) ? PICK(ends) : "");
	}
	ck_assert_int_eq(write_file(AT_FDCWD, path, buffer_text(&text), text.size, 0644), 0);
	return buffer_take(&text);
}

static void make_paths(StringList *paths)
{
	_cleanup_(buffer_clear) Buffer list = { 0 };
	_cleanup_close_ int root = open(checkout, O_PATH | O_CLOEXEC);

	for (size_t i = 0; i < ARRAY_SIZE(directories); i++) {
		ck_assert_int_eq(make_directories(root, directories[i], 0755), 0);
		if (i > 0)
			strlist_add(paths, directories[i]);
		for (size_t j = 0; j < ARRAY_SIZE(files); j++)
			strlist_take(paths, path_join(directories[i], files[j]));
	}
	strlist_sort_paths(paths);
	ARRAY_FOREACH(path, paths)
		buffer_append(&list, *path, strlen(*path) + 1);
	ck_assert_int_eq(write_file(AT_FDCWD, "paths", list.data, list.size, 0644), 0);
}

static void compare_with_git(const StringList *paths, unsigned round)
{
	_cleanup_(strlist_clear) StringList ignored = { 0 };
	_cleanup_(buffer_clear) Buffer answer = { 0 };
	_cleanup_free_ char *global = write_rules("global");
	_cleanup_free_ char *exclude = write_rules("project/.git/info/exclude");

	for (size_t i = 0; i < ARRAY_SIZE(directories); i++) {
		_cleanup_free_ char *path = xasprintf("project/%s/.gitignore", directories[i]);
		free(write_rules(path));
	}
	outside("git -c core.excludesFile=../global check-ignore --no-index -z --stdin <../paths >../answer || test $? "
		"= 1");
	ck_assert_int_eq(read_file(AT_FDCWD, "answer", MIB, &answer), 0);
	for (size_t at = 0; at < answer.size; at += strlen(answer.data + at) + 1)
		strlist_add(&ignored, answer.data + at);

	_cleanup_tree_ Tree *tree = open_tree(checkout);
	_cleanup_(ignore_freep) Ignore *ignore = ignore_new(tree, global);
	ignore_add_repository(ignore, "", exclude);
	for (size_t i = 0; i < 2 * paths->count; i++) {
		const char *path = paths->items[i < paths->count ? i : pick(paths->count)];
		size_t length = ignore_match(ignore, path, tree_kind(tree, path, &error) == VERSION_DIRECTORY);
		_cleanup_free_ char *prefix = xstrndup(path, length);

		if ((length > 0) != strlist_has_path(&ignored, path) ||
		    (length > 0 && !strlist_has_path(&ignored, prefix)) ||
		    (path_strip_last(prefix) && strlist_has_path(&ignored, prefix)))
			ck_abort_msg("seed %u: git disagrees on '%s', for which we gave %zu", round, path, length);
	}
}

START_TEST(random_rules_match_as_in_git)
{
	_cleanup_(strlist_clear) StringList paths = { 0 };
	int64_t rounds = 200;

	if (getenv("IGNORE_ROUNDS"))
		ck_assert(parse_integer(getenv("IGNORE_ROUNDS"), &rounds));
	begin();
	outside("git init -q");
	make_paths(&paths);
	for (unsigned round = 0; round < rounds; round++) {
		seed = round;
		compare_with_git(&paths, round);
	}
}
END_TEST

START_TEST(repositories_start_afresh_and_links_are_not_followed)
{
	begin();
	outside("mkdir d inner build build/inner link; printf '*.tmp\nbuild/\n' >.gitignore; echo '!x.tmp' "
		">d/.gitignore\n"
		"echo '!*' >build/inner/.gitignore; echo '*' >all; ln -s ../all link/.gitignore");
	_cleanup_tree_ Tree *tree = open_tree(checkout);
	_cleanup_(ignore_freep) Ignore *ignore = ignore_new(tree, "/global\n");
	ignore_add_repository(ignore, "", "outer\n");
	ignore_add_repository(ignore, "inner", "/own\n");
	ignore_add_repository(ignore, "build/inner", "");
	ck_assert_uint_eq(ignore_match(ignore, "d/x.tmp", false), 0);
	ck_assert_uint_eq(ignore_match(ignore, "d/y.tmp", false), 7);
	ck_assert_uint_eq(ignore_match(ignore, "inner/y.tmp", false), 0);
	ck_assert_uint_eq(ignore_match(ignore, "inner/outer", false), 0);
	ck_assert_uint_eq(ignore_match(ignore, "inner/own/x", false), 9);
	ck_assert_uint_eq(ignore_match(ignore, "inner/global", false), 12);
	ck_assert_uint_eq(ignore_match(ignore, "build/inner/x", false), 5);
	ck_assert_uint_eq(ignore_match(ignore, "link/x", false), 0);
}
END_TEST

START_TEST(hostile_rules_end_and_plain_ones_still_hold)
{
	char name[256] = { 0 };

	begin();
	outside("mkdir huge; truncate -s 1T huge/.gitignore; seq 100000 >.gitignore\n"
		"yes '**/*a*a*a*a*a*a*a*a*a*a*a*a*aaaaaaaaaaaaaaaaaaaaaaaaaab*' | head -n 50000 >>.gitignore");
	_cleanup_tree_ Tree *tree = open_tree(checkout);
	_cleanup_(ignore_freep) Ignore *ignore = ignore_new(tree, NULL);
	memset(name, 'a', sizeof(name) - 1);
	for (unsigned i = 0; i < 1000; i++)
		ck_assert_uint_eq(ignore_match(ignore, name, false), 0);
	ck_assert_uint_eq(ignore_match(ignore, "huge/777", false), 8);
}
END_TEST

START_TEST(patterns_from_settings)
{
	_cleanup_(strlist_clear) StringList patterns = { 0 };

	strlist_add(&patterns, "cache/");
	strlist_add(&patterns, "*.log");
	strlist_add(&patterns, "!/keep.log");
	ck_assert_uint_eq(ignore_match_patterns(&patterns, "a/cache/b", false), 7);
	ck_assert_uint_eq(ignore_match_patterns(&patterns, "a/cache", false), 0);
	ck_assert_uint_eq(ignore_match_patterns(&patterns, "keep.log", false), 0);
	ck_assert_uint_eq(ignore_match_patterns(&patterns, "a/keep.log", false), 10);
}
END_TEST

UNIT_MAIN("ignore", random_rules_match_as_in_git, repositories_start_afresh_and_links_are_not_followed,
	  hostile_rules_end_and_plain_ones_still_hold, patterns_from_settings)
