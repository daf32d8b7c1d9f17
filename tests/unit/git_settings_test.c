/* Global settings for a session, against what the real git reads. */
#include "overlay/git/git_settings.h"

#include "tests/unit/git_fixture.h"

static void put(const char *path, const char *text)
{
	_cleanup_free_ char *parent = path_parent(path);

	ck_assert_int_eq(make_directories(AT_FDCWD, parent, 0755), 0);
	ck_assert_int_eq(write_file(AT_FDCWD, path, text, strlen(text), 0644), 0);
}

/* Leaves the settings in the file "result". */
static void refresh(GitSettings *settings)
{
	_cleanup_(strlist_clear) StringList environment = { 0 };

	for (char **item = environ; *item; item++)
		strlist_add(&environment, *item);
	git_settings_refresh(settings, checkout, &environment);
	put("result", settings->settings);
}

#define SAME_AS_GIT                                                                                         \
	"git config --list --show-scope | sed '/^local/d; /^global.include/d; s/^global.//' >../expected\n" \
	"git config --list -f ../result | diff ../expected -"

START_TEST(settings_read_as_git_reads_them)
{
	_cleanup_(git_settings_clear) GitSettings settings = { 0 };

	begin_with_commit();
	outside("git remote add origin https://example.com/team/x");
	put("home/.config/git/config", "[first]\nfrom = xdg\n");
	put("home/.gitconfig",
	    "\xef\xbb\xbf# comment\r\n[Core] Editor = vi  -n ; why\r\n[a \"Sub \\\"x\\\" \\\\.y\"]\n"
	    "\tflag\n\tempty =\n\tquoted = \" a;#\" b\\\n  c \n\tescaped = a\\tb\\nc\\\\\\\"\n[old.Style]\nx=1\n"
	    "[include]\npath = ~/inc/plain\npath = missing\n[includeIf \"gitdir:project/\"]\npath = inc/yes\n"
	    "[includeIf \"gitdir:~/\"]\npath = inc/no\n[includeIf \"gitdir/i:**/PROJECT/.git\"]\npath = inc/yes\n"
	    "[includeIf \"onbranch:topic/\"]\npath = inc/topic\n"
	    "[includeIf \"hasconfig:remote.*.url:https://example.com/**\"]\npath = inc/yes\n[last]\nx = y");
	put("home/inc/plain", "[include]\npath = yes\n");
	put("home/inc/yes", "[in]\nyes = 1\n");
	put("home/inc/no", "[in]\nno = 1\n");
	put("home/inc/topic", "[in]\ntopic = 1\n");
	refresh(&settings);
	outside(SAME_AS_GIT);
	outside("git checkout -qb topic/x");
	refresh(&settings);
	outside(SAME_AS_GIT "; grep -q topic ../result");
	_cleanup_free_ char *chosen = path_absolute(checkout, "../home/inc/no");
	setenv("GIT_CONFIG_GLOBAL", chosen, 1);
	refresh(&settings);
	ck_assert_str_eq(settings.settings, "[in]\n\tno = 1\n");
}
END_TEST

START_TEST(secrets_and_signing_are_left_out)
{
	_cleanup_(git_settings_clear) GitSettings settings = { 0 };

	begin();
	put("home/.gitconfig",
	    "[user]\nname = Me\nsigningKey = HUSH\n[commit]\ngpgSign = true\ntemplate = ~/HUSH\n[gpg \"ssh\"]\nx = "
	    "HUSH\n"
	    "[credential \"https://example.com\"]\nhelper = HUSH\n[http]\nextraHeader = HUSH\nproxy = a:HUSH@b\n"
	    "[sendemail]\nsmtpPass = HUSH\n[tool]\napiKey = HUSH\noauth-token = HUSH\nx = ghp_HUSH0123456789abcdef\n"
	    "[alias]\nst = status\nup = !curl -H 'Authorization: HUSH'\n"
	    "[url \"https://x:HUSH@example.com/\"]\ninsteadOf = ex:\n");
	refresh(&settings);
	ck_assert_str_eq(
		settings.settings,
		"[user]\n\tname = Me\n[alias]\n\tst = status\n[url \"https://example.com/\"]\n\tinsteadof = ex:\n");
}
END_TEST

START_TEST(ignores_and_attributes_move_to_the_default_place)
{
	_cleanup_(git_settings_clear) GitSettings settings = { 0 };

	begin();
	put("home/.config/git/ignore", "default\n");
	put("home/.config/git/attributes", "* text\n");
	refresh(&settings);
	ck_assert_str_eq(settings.ignores, "default\n");
	ck_assert_str_eq(settings.attributes, "* text\n");
	const char *before = settings.settings;
	refresh(&settings);
	ck_assert_ptr_eq(settings.settings, before);

	put("home/.gitconfig", "[core]\nexcludesFile = ~/mine\n");
	refresh(&settings);
	ck_assert_str_eq(settings.settings, "");
	ck_assert_str_eq(settings.ignores, "");
	put("home/mine", ".env.local\n");
	refresh(&settings);
	ck_assert_str_eq(settings.ignores, ".env.local\n");

	put("home/.gitconfig", "[core]\nexcludesFile = rules\n");
	outside("ln -s ../home/mine rules");
	refresh(&settings);
	ck_assert_str_eq(settings.ignores, "");
}
END_TEST

START_TEST(settings_that_git_refuses_give_nothing)
{
	static const char *const texts[] = { "[a]\nb=1\n[c", "[a]\nb=\"1", "[a]\nb=\\q",
					     "[a \"b",	     "[a \"b\\",   "[a]\nb=1\n[include]\npath=.gitconfig" };
	_cleanup_(git_settings_clear) GitSettings settings = { 0 };

	begin();
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		put("home/.gitconfig", texts[i]);
		outside("! git config --list >/dev/null 2>&1");
		refresh(&settings);
		ck_assert_str_eq(settings.settings, "");
	}
}
END_TEST

UNIT_MAIN("git settings", settings_read_as_git_reads_them, secrets_and_signing_are_left_out,
	  ignores_and_attributes_move_to_the_default_place, settings_that_git_refuses_give_nothing)
