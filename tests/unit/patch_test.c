/* Renames in a set of changes, and patches that the real `git apply` takes. */
#include "overlay/merge/patch.h"

#include "overlay/merge/renames.h"
#include "tests/unit/merge_fixture.h"

/* Applies the patch from base to theirs to "ours", which is a copy of base. */
static void apply_patch(const StringList *paths)
{
	_cleanup_(fixture_clear) Fixture fixture = { 0 };
	_cleanup_(buffer_clear) Buffer patch = { 0 };
	Error error;

	fixture_open(&fixture);
	assert_ok(renames_detect(&fixture.their_changes, &error), error);
	assert_ok(patch_write(&fixture.their_changes, paths, MIB, &patch, &error), error);
	ck_assert_int_eq(write_file(AT_FDCWD, "patch", patch.data, patch.size, 0644), 0);
	unit_shell(PLAIN_GIT "cd ours && git init -q --template= && git apply --whitespace=nowarn ../patch");
}

static void assert_reproduced(const char *base, const char *script)
{
	make_sides(base, ":", script);
	apply_patch(NULL);
	_cleanup_free_ char *path = difference_to_git("ours", "theirs");
	ck_assert_msg(!path, "%s differs after: %s", path, script);
}

START_TEST(every_kind_of_change_is_reproduced)
{
	assert_reproduced("seq 9 >a; printf 'x\\r\\ny' >b; echo c >c", "sed -i 5d a; printf z >>b; rm c; echo d >d");
	assert_reproduced(": >a; : >b; echo c >c", "rm a; echo b >b; : >c; : >d");
	assert_reproduced("echo a >a; echo b >b; echo c >c", "chmod +x a b; echo x >>b; chmod 600 c");
	assert_reproduced("ln -s 1 a; ln -s 2 b; echo c >c; ln -s 3 d",
			  "ln -sf 9 a; rm b; echo b >b; ln -sf 8 c; mv d e");
	assert_reproduced("printf '\\0a' >a; printf '\\0b' >b; echo c >c; printf '\\0d' >d; : >e; seq 9999 | gzip >g",
			  "echo x >>a; rm b; printf '\\0' >>c; : >d; printf '\\0e' >e; printf '\\0new' >f; echo x >>g");
	assert_reproduced("mkdir d; echo a >d/a; echo f >f", "rm -r d f; echo d >d; mkdir f empty; echo g >f/g");
	assert_reproduced("ln -s 1 a", "mv a b; mkdir a; echo c >a/c");
	assert_reproduced("seq 99 >a; seq 200 299 >b; seq 999 | gzip >c",
			  "mv a x; mv b y; mv c z; echo 1 | tee -a y >>z; chmod +x x");
	unit_shell("test $(grep -c '^rename from' patch) = 3");
}
END_TEST

START_TEST(odd_names_are_quoted)
{
	const char *names =
		"for n in 'a b' ' lead' 'trail ' 'q\"\\\\' \"$(printf 'n\\nl\\tt\\r')\" \"$(printf '\\377')\" "
		"\"$(printf '\\303\\251')\" -x 'a b/x'";
	const char *scripts[] = { "echo x >>\"$f\"",	"rm \"$f\"",	 "chmod +x \"$f\"",
				  "mv \"$f\" \"$f 2\"", ": >\"$f.new\"", "printf '\\0' >>\"$f\"" };
	_cleanup_free_ char *base = xasprintf("mkdir 'd a b'; %s; do echo \"$n\" >\"./d $n.\"; done", names);

	for (size_t i = 0; i < ARRAY_SIZE(scripts); i++) {
		_cleanup_free_ char *script = xasprintf("%s; do f=\"./d $n.\"; %s; done", names, scripts[i]);

		assert_reproduced(base, script);
	}
	assert_reproduced("echo 1 >'trail '; echo 2 >' lead'", "echo x >>'trail '; mv ' lead' ' l '");
}
END_TEST

START_TEST(one_end_of_a_rename_stands_alone)
{
	const StringList paths = { (char *[]){ "d" }, 1, 0 };

	make_sides("mkdir d; seq 99 >d/leaves; seq 200 299 >comes", ":", "mv d/leaves .; mv comes d");
	apply_patch(&paths);
	unit_shell("cd ours; test \"$(echo * d/*)\" = 'comes d d/comes' && cmp comes d/comes");
}
END_TEST

START_TEST(a_patch_has_a_limit)
{
	_cleanup_(fixture_clear) Fixture fixture = { 0 };
	_cleanup_(buffer_clear) Buffer patch = { 0 };
	Error error;

	make_sides(":", ":", "seq 999 >a");
	fixture_open(&fixture);
	ck_assert_int_eq(patch_write(&fixture.their_changes, NULL, KIB, &patch, &error), -1);
	ck_assert_int_eq(error.code, ERROR_LIMIT);
}
END_TEST

static void add_move(ChangeSet *changes, size_t number, const char *old_text, const char *new_text)
{
	_cleanup_(buffer_clear) Buffer content = { 0 };
	_cleanup_free_ char *from = xasprintf("old/%zu", number);
	_cleanup_free_ char *to = xasprintf("new/%zu.moved", number);

	buffer_append_text(&content, old_text);
	changes_add(changes, from, NULL, NULL)->before = version_from_content(VERSION_FILE, 0644, &content);
	buffer_append_text(&content, new_text);
	changes_add(changes, to, NULL, NULL)->after = version_from_content(VERSION_FILE, 0644, &content);
}

static size_t count_renames(ChangeSet *changes, unsigned similarity)
{
	size_t count = 0;
	Error error;

	merge_library_init();
	changes_sort(changes);
	assert_ok(renames_detect(changes, &error), error);
	ARRAY_FOREACH(change, changes)
		count += change->renamed_from && change->similarity == similarity;
	return count;
}

START_TEST(exact_renames_have_no_limit)
{
	_cleanup_(changes_clear) ChangeSet changes = { 0 };

	/* All of one size, and half of them twins. */
	for (size_t i = 0; i < 100000; i++) {
		_cleanup_free_ char *text = xasprintf("%06zu\n", i % 2 ? i : 0);

		add_move(&changes, i, text, text);
	}
	ck_assert_uint_eq(count_renames(&changes, 100), 100000);
}
END_TEST

START_TEST(inexact_renames_have_gits_limit)
{
	for (size_t count = RENAME_LIMIT; count <= RENAME_LIMIT + 1; count++) {
		_cleanup_(changes_clear) ChangeSet changes = { 0 };

		for (size_t i = 0; i < count; i++) {
			_cleanup_free_ char *old_text = xasprintf("%05zu\na\n", i);
			_cleanup_free_ char *new_text = xasprintf("%05zu\nb\n", i);

			add_move(&changes, i, old_text, new_text);
		}
		ck_assert_uint_eq(count_renames(&changes, 75), count == RENAME_LIMIT ? count : 0);
	}
}
END_TEST

UNIT_MAIN("patch", every_kind_of_change_is_reproduced, odd_names_are_quoted, one_end_of_a_rename_stands_alone,
	  a_patch_has_a_limit, exact_renames_have_no_limit, inexact_renames_have_gits_limit)
