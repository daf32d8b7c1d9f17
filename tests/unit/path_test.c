/* Paths as text, and lists of them. */
#include "src/base/path.h"
#include "tests/unit/unit.h"

static void assert_made(char *made, const char *expected)
{
	ck_assert_str_eq(made, expected);
	free(made);
}

START_TEST(a_directory_sorts_just_before_what_it_holds)
{
	static const char *const ordered[] = { "", "a", "a/b", "a/b/c", "a/\xff", "a\x01", "a-b", "a.c", "ab", "\xff" };

	for (size_t i = 0; i < ARRAY_SIZE(ordered); i++) {
		ck_assert_int_eq(path_compare(ordered[i], ordered[i]), 0);
		for (size_t j = i + 1; j < ARRAY_SIZE(ordered); j++) {
			ck_assert_int_lt(path_compare(ordered[i], ordered[j]), 0);
			ck_assert_int_gt(path_compare(ordered[j], ordered[i]), 0);
		}
	}
}
END_TEST

START_TEST(paths_join_and_split)
{
	char path[] = "a/b";

	assert_made(path_join("a", "b"), "a/b");
	assert_made(path_join("", "b"), "b");
	assert_made(path_join("a", ""), "a");
	assert_made(path_join("/", "b"), "/b");
	assert_made(path_parent("a/b/c"), "a/b");
	assert_made(path_parent("a"), "");
	assert_made(path_parent("/a"), "/");
	ck_assert_str_eq(path_name("a/b"), "b");
	ck_assert_str_eq(path_name("a"), "a");
	ck_assert(path_strip_last(path));
	ck_assert_str_eq(path, "a");
	ck_assert(path_strip_last(path));
	ck_assert(!path_strip_last(path));
}
END_TEST

START_TEST(only_whole_parts_match)
{
	ck_assert_pstr_eq(path_below("src/a.c", "src"), "a.c");
	ck_assert_pstr_eq(path_below("src", "src"), "");
	ck_assert_pstr_eq(path_below("src", ""), "src");
	ck_assert_pstr_eq(path_below("/usr", "/"), "usr");
	ck_assert_ptr_null(path_below("src2/a.c", "src"));
	ck_assert_ptr_null(path_below("sr", "src"));
	ck_assert(path_has_part(".git", ".git"));
	ck_assert(path_has_part("x.git/.gitx/.git/config", ".git"));
	ck_assert(!path_has_part("x.git/.gitignore", ".git"));
}
END_TEST

START_TEST(dots_are_resolved_and_never_pass_the_root)
{
	assert_made(path_absolute("/a/b", "../c/./d//"), "/a/c/d");
	assert_made(path_absolute("/a", "../../.."), "/");
	assert_made(path_absolute("/a", "/x/../y"), "/y");
	assert_made(path_absolute("/a", ""), "/a");
	assert_made(path_absolute("/", "..."), "/...");
}
END_TEST

START_TEST(a_sorted_list_is_a_set_of_paths)
{
	static const char *const paths[] = { "b", "a.c", "a/x", "b", "a/x", "b" };
	_cleanup_(strlist_clear) StringList list = { 0 };

	strlist_sort_paths(&list);
	ck_assert(!strlist_covers_path(&list, ""));
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
		strlist_add(&list, paths[i]);
	strlist_sort_paths(&list);
	assert_made(strlist_join(&list, ", "), "a/x, a.c, b");
	ck_assert_ptr_null(list.items[list.count]);
	ck_assert(strlist_has_path(&list, "a.c"));
	ck_assert(!strlist_has_path(&list, "b/c"));
	ck_assert(strlist_covers_path(&list, "b/c/d"));
	ck_assert(!strlist_covers_path(&list, "a"));
	ck_assert(!strlist_covers_path(&list, "bb"));
	strlist_add(&list, "");
	strlist_sort_paths(&list);
	ck_assert(strlist_covers_path(&list, "anything"));
}
END_TEST

START_TEST(a_list_can_always_serve_as_an_argv)
{
	_cleanup_(strlist_clear) StringList list = { 0 };

	for (size_t i = 0; i < 100; i++) {
		strlist_take(&list, xasprintf("%zu", i));
		ck_assert_ptr_null(list.items[i + 1]);
	}
	ck_assert(strlist_contains(&list, "99"));
	ck_assert(!strlist_contains(&list, "100"));
}
END_TEST

UNIT_MAIN("path", a_directory_sorts_just_before_what_it_holds, paths_join_and_split, only_whole_parts_match,
	  dots_are_resolved_and_never_pass_the_root, a_sorted_list_is_a_set_of_paths,
	  a_list_can_always_serve_as_an_argv)
