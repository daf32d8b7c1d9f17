/* What git tracks and holds, against repositories that the real git made. */
#include "tests/unit/git_fixture.h"

static GitState *take_state(void)
{
	GitSource source = find_source();

	write_layer(&source, checkout);
	return git_state_open(layer, pool);
}

static int holds_text(GitState *state, const char *path, VersionKind kind, mode_t mode, const char *text)
{
	Buffer content = { 0 };

	buffer_append_text(&content, text);
	_cleanup_(version_clear) Version version = version_from_content(kind, mode, &content);
	return git_state_holds(state, path, &version, &error);
}

/* Of the version that the checkout has at @source. */
static int holds_file(GitState *state, const char *path, const char *source)
{
	_cleanup_tree_ Tree *tree = open_tree(checkout);
	_cleanup_(version_clear) Version version = { 0 };

	assert_ok(tree_find(tree, source, &version, &error), error);
	return git_state_holds(state, path, &version, &error);
}

#define assert_tracks(path, expected) ck_assert_int_eq(git_state_tracks(state, path, &error), expected)
#define assert_holds(path, text, expected) ck_assert_int_eq(holds_text(state, path, VERSION_FILE, 0644, text), expected)
#define assert_holds_file(path, source, expected) ck_assert_int_eq(holds_file(state, path, source), expected)

START_TEST(tracks_the_index_and_head_of_the_innermost_repository)
{
	begin_with_commit();
	outside("mkdir a; touch a/x a-b a.c a0 \"$(printf 'odd\t\n\377')\"; git add -A; git commit -qm more\n"
		"git rm -q --cached two; touch staged loose; git add staged\n"
		"git init -q src; touch src/inner; git -C src add inner");
	_cleanup_(git_state_freep) GitState *state = take_state();
	const char *const tracked[] = { "a", "a/x", "a-b", "a.c", "a0", "odd\t\n\377", "two", "staged", "src/inner" };
	const char *const others[] = { "loose", "a/y", "a-", "a/x/y", "zzz", "!", "src/one" };

	for (size_t i = 0; i < ARRAY_SIZE(tracked); i++)
		assert_tracks(tracked[i], 1);
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		assert_tracks(others[i], 0);
}
END_TEST

static void check_holds(const char *init)
{
	outside(init);
	outside(FIRST_COMMIT "ln -s two link; echo run >script; chmod +x script; git add -A; git commit -qm more\n"
			     "echo staged >two; echo new >new; git add -A; echo dirty >two");
	_cleanup_(git_state_freep) GitState *state = take_state();
	assert_holds("two", "two\n", 1);
	assert_holds("two", "two\r\n", 1);
	assert_holds("two", "staged\n", 1);
	assert_holds("two", "dirty\n", 0);
	assert_holds("untracked", "", 0);
	assert_holds("script", "run\n", 0);
	assert_holds("link", "two", 0);
	assert_holds_file("script", "script", 1);
	assert_holds_file("link", "link", 1);
	assert_holds_file("src", "src", 1);
	assert_holds_file("two", "src", 0);
	assert_holds_file("two", "absent", 0);
	assert_holds_file("src", "absent", 0);
	assert_holds_file("new", "absent", 1);
	assert_holds_file("untracked", "absent", 1);
}

START_TEST(holds_what_head_or_the_index_has)
{
	begin();
	check_holds("git init -q");
	unit_shell("rm -rf project; mkdir project");
	check_holds("git init -q --object-format=sha256");
	unit_shell("rm -rf project; mkdir project");
	check_holds("git init -q; git config core.splitIndex true; git config index.version 4");
	unit_shell("rm -rf project; mkdir project");
	check_holds("git init -q; git config index.skipHash true");
}
END_TEST

START_TEST(holds_each_side_of_a_conflict_and_heeds_file_mode)
{
	begin_with_commit();
	outside("git checkout -qb side; echo theirs >two; git commit -qam theirs; git checkout -q main\n"
		"echo ours >two; git commit -qam ours; git config core.fileMode false; ! git merge side >/dev/null");
	_cleanup_(git_state_freep) GitState *state = take_state();
	assert_holds("two", "theirs\n", 1);
	ck_assert_int_eq(holds_text(state, "two", VERSION_FILE, 0777, "ours\n"), 1);
	assert_holds_file("two", "two", 0);
}
END_TEST

START_TEST(a_sparse_index_is_listed_whole)
{
	begin_with_commit();
	outside("mkdir src/deep; echo staged >src/deep/new; git add -A; git commit -qm more\n"
		"git sparse-checkout set --cone --sparse-index none; git reset -q --soft HEAD~\n"
		"git ls-files -sz >../whole");
	_cleanup_(git_state_freep) GitState *state = take_state();
	assert_holds("src/deep/new", "staged\n", 1);
	assert_holds_file("src/one", "absent", 0);
	unit_shell("cmp whole layer1/*.index");
}
END_TEST

START_TEST(large_files_and_lfs_pointers)
{
	begin();
	outside("git init -q; seq 400000 >large; sed 's/$/\r/' large >crlf; sed s/7/8/ large >other; echo x >small\n"
		"for name in large small; do printf 'version https://git-lfs.github.com/spec/v1\noid sha256:%s\n"
		"size %s\n' $(sha256sum <$name | cut -c-64) $(wc -c <$name) >$name.lfs; done\n"
		"truncate -s 130M vast; git -c core.compression=1 add large vast *.lfs; truncate -s 1T sparse");
	_cleanup_(git_state_freep) GitState *state = take_state();
	assert_holds_file("large", "large", 1);
	assert_holds_file("large", "crlf", 1);
	assert_holds_file("large", "other", 0);
	assert_holds_file("vast", "vast", 1);
	assert_holds_file("large.lfs", "large", 1);
	assert_holds_file("large.lfs", "other", 0);
	assert_holds_file("small.lfs", "small", 1);
	assert_holds_file("large", "sparse", 0);
	assert_holds_file("small.lfs", "sparse", 0);
}
END_TEST

START_TEST(no_repository_and_no_commit)
{
	GitHead head;

	begin();
	outside("git init -q inner");
	_cleanup_(git_state_freep) GitState *state = take_state();
	assert_tracks("file", 0);
	assert_holds_file("file", "absent", 0);
	assert_holds_file("inner/file", "absent", 1);
	assert_ok(git_state_head(state, "", &head, &error), error);
	ck_assert_str_eq(head.branch, "");
	assert_ok(git_state_head(state, "inner", &head, &error), error);
	ck_assert_str_eq(head.branch, "refs/heads/main");
	ck_assert_str_eq(head.commit, "");
}
END_TEST

START_TEST(listings_are_reused_and_a_missing_git_is_named)
{
	begin_with_commit();
	_cleanup_free_ char *path = xstrdup(getenv("PATH"));
	GitState *state = take_state();
	assert_tracks("absent", 0);
	git_state_free(state);

	outside("git tag v1");
	state = take_state();
	setenv("PATH", "/nowhere", 1);
	assert_tracks("absent", 0);
	git_state_free(state);

	setenv("PATH", path, 1);
	outside("git rm -q two; git commit -qm less");
	state = take_state();
	setenv("PATH", "/nowhere", 1);
	assert_tracks("two", -1);
	ck_assert_ptr_nonnull(strstr(error.hint, "install git"));
	setenv("PATH", path, 1);
	assert_tracks("two", 0);
	git_state_free(state);

	outside("echo damaged >.git/index");
	state = take_state();
	assert_tracks("two", -1);
	ck_assert_ptr_nonnull(strstr(error.message, "index file"));
	git_state_free(state);
}
END_TEST

START_TEST(the_repository_starts_no_program_on_the_host)
{
	begin();
	outside("git init -q ../elsewhere; (cd ../elsewhere;" FIRST_COMMIT "seq 400000 >src/large; git add -A\n"
		"git commit -qm large; git config uploadpack.allowFilter 1; cp src/large ..)\n"
		"git clone -q --sparse --filter=blob:none \"file://$TOP/elsewhere\" .; cp ../large .\n"
		"printf '#!/bin/sh\n: >%s/ran\n' \"$TOP\" >../trap; chmod +x ../trap; echo '* filter=x' "
		">.git/info/attributes\n"
		"for key in core.fsmonitor core.pager filter.x.clean remote.origin.uploadpack; do\n"
		"git config -f settings $key \"$TOP/trap\"; done; git config -f settings protocol.file.allow always\n"
		"git config include.path ../settings");
	_cleanup_(git_state_freep) GitState *state = take_state();
	assert_tracks("src/large", 1);
	assert_holds("two", "two\n", 1);
	assert_holds_file("src/large", "large", 0);
	unit_shell("test ! -e ran");
}
END_TEST

START_TEST(submodules_escape_the_rules_around_them)
{
	begin_with_commit();
	outside("git clone -q . vendor/tracked; git clone -q . vendor/loose; git add vendor/tracked 2>/dev/null\n"
		"printf 'vendor\n*.o\n' >.git/info/exclude; echo '*.a' >vendor/tracked/.git/info/exclude");
	_cleanup_(git_state_freep) GitState *state = take_state();
	_cleanup_tree_ Tree *tree = open_tree(checkout);
	_cleanup_(ignore_freep) Ignore *ignore = ignore_new(tree, "");
	git_state_prepare_ignore(state, ignore);
	ck_assert_uint_eq(ignore_match(ignore, "vendor/loose/new", false), strlen("vendor"));
	ck_assert_uint_eq(ignore_match(ignore, "vendor/tracked/new.o", false), 0);
	ck_assert_uint_ne(ignore_match(ignore, "vendor/tracked/new.a", false), 0);
	assert_holds_file("vendor/tracked", "vendor/tracked", 1);
}
END_TEST

START_TEST(a_repositorys_own_excludes_file_counts)
{
	begin_with_commit();
	outside("echo near >rules; git config core.excludesFile ./rules; echo far >../elsewhere/rules\n"
		"git init -q inner; git -C inner config core.excludesFile \"$TOP/elsewhere/rules\"");
	_cleanup_(git_state_freep) GitState *state = take_state();
	_cleanup_tree_ Tree *tree = open_tree(checkout);
	_cleanup_(ignore_freep) Ignore *ignore = ignore_new(tree, "global\n");
	git_state_prepare_ignore(state, ignore);
	ck_assert_uint_ne(ignore_match(ignore, "near", false), 0);
	ck_assert_uint_eq(ignore_match(ignore, "global", false), 0);
	ck_assert_uint_ne(ignore_match(ignore, "inner/far", false), 0);
}
END_TEST

START_TEST(the_checkout_leaves_a_branch_only_by_not_descending)
{
	static const struct {
		const char *script;
		int left;
		const char *described;
	} steps[] = {
		{ "git commit -q --amend --allow-empty -m amended", 0, "main" },
		{ "git checkout -qb feature start; git commit -q --allow-empty -m on; git pack-refs --all", 0,
		  "feature" },
		{ "git checkout -qb old start~", 1, "old" },
		{ "git checkout -q --detach", 1, "commit " },
		{ "git checkout -q --orphan orphan", 1, "orphan" },
		{ "git checkout -q main; git branch -qD feature; git tag -d start >/dev/null; git checkout -qb last\n"
		  "rm -r .git/logs; git gc -q --prune=now",
		  1, "last" },
	};
	GitHead origin;
	GitHead now;

	begin_with_commit();
	outside("git commit -q --allow-empty -m second; git tag start");
	assert_ok(git_checkout_read_head(checkout, &origin, &error), error);
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		outside(steps[i].script);
		assert_ok(git_checkout_read_head(checkout, &now, &error), error);
		_cleanup_free_ char *described = git_head_describe(&now);
		ck_assert_ptr_nonnull(text_after(described, steps[i].described));
		ck_assert_int_eq(git_checkout_left_branch(checkout, &origin, &now, &error), steps[i].left);
	}
}
END_TEST

UNIT_MAIN("git state", tracks_the_index_and_head_of_the_innermost_repository, holds_what_head_or_the_index_has,
	  holds_each_side_of_a_conflict_and_heeds_file_mode, a_sparse_index_is_listed_whole,
	  large_files_and_lfs_pointers, no_repository_and_no_commit, listings_are_reused_and_a_missing_git_is_named,
	  the_repository_starts_no_program_on_the_host, submodules_escape_the_rules_around_them,
	  a_repositorys_own_excludes_file_counts, the_checkout_leaves_a_branch_only_by_not_descending)
