/* What a session's git prints, and the words that a caller has for it. */
#include "src/supervisor/git/porcelain.h"
#include "src/catalog/git_login.h"
#include "src/supervisor/git/words.h"
#include "tests/fuzz/fuzz.h"

static void check_status(const Buffer *text)
{
	_cleanup_json_ Json *status = porcelain_status(text);
	const Json *files = json_get(status, "files");

	if (!status)
		return;
	REQUIRE(json_count(files) <= GIT_LISTED_MAX && json_get_boolean(status, "clean") == (json_count(files) == 0));
	REQUIRE(json_get_integer(status, "ahead") >= 0 && json_get_integer(status, "behind") >= 0);
	JSON_FOREACH(file, files)
		REQUIRE(*json_get_string(file, "path") && strlen(json_get_string(file, "index")) == 1 &&
			strlen(json_get_string(file, "worktree")) == 1);
}

static void check_word(const char *word)
{
	_cleanup_(strlist_clear) StringList options = { 0 };
	_cleanup_free_ char *name = git_clone_name(word);
	Error error;

	REQUIRE(!name || (*name && !strchr(name, '/') && !text_equal(name, "..")));
	REQUIRE(git_check_branch(word, &error) < 0 || (*word && *word != '-' && !strpbrk(word, ":*\n")));
	REQUIRE(git_check_remote(word, &error) < 0 || (*word && *word != '-' && !text_after(word, "ext::")));
	REQUIRE(git_login_add(word, &options, &error) < 0 || !strpbrk(word, " \"'$`;\\\n"));
}

void fuzz_porcelain(Buffer *input)
{
	_cleanup_json_ Json *result = json_new(JSON_OBJECT);

	check_status(input);
	check_word(buffer_text(input));
	porcelain_branches(input, result);
	REQUIRE(json_count(json_get(result, "branches")) <= GIT_LISTED_MAX);
	REQUIRE(!porcelain_push_flag(input, "main") || strstr(buffer_text(input), "refs/heads/main"));
}
