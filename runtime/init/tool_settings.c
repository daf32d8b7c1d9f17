/*
 * Settings in home without which a tool would act otherwise than outside: they name its version, its linker, or the
 * mirror that its cache was filled from. Such files also hold logins, so what might be one stays behind.
 */
#include "runtime/init/root.h"
#include "src/base/file.h"
#include "src/base/path.h"

#define TOOL_SETTINGS_MAX (64 * KIB)
/* Some registries put a token in the path of their URL. */
#define TOKEN_LENGTH_MIN 16
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz_-"
#define WORD_CHARACTERS NAME_CHARACTERS "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"

static const char npm_keys[] = " registry prefix offline prefer-offline ignore-scripts legacy-peer-deps save-exact "
			       "save-prefix engine-strict package-lock audit fund update-notifier node-linker "
			       "shamefully-hoist auto-install-peers strict-peer-dependencies ";
static const char pip_keys[] = " index-url extra-index-url no-index find-links trusted-host require-virtualenv "
			       "break-system-packages disable-pip-version-check only-binary no-binary timeout ";

static const struct {
	const char *name;
	const char *keys; /* of the lines to take, between spaces; with NULL it is the whole file or nothing */
} files[] = {
	{ ".cargo/config.toml", NULL },
	{ ".tool-versions", NULL },
	{ ".python-version", NULL },
	{ ".ruby-version", NULL },
	{ ".node-version", NULL },
	{ ".nvmrc", NULL },
	{ ".config/mise/config.toml", NULL },
	{ ".gdbinit", NULL },
	{ ".config/gdb/gdbinit", NULL },
	{ ".sqliterc", NULL },
	{ ".npmrc", npm_keys },
	{ ".config/pip/pip.conf", pip_keys },
	{ ".pip/pip.conf", pip_keys },
};

/* A long word that is more than a name such as "crates-io-index". */
static bool starts_token(const char *text)
{
	size_t length = strspn(text, WORD_CHARACTERS);

	return length >= TOKEN_LENGTH_MIN && strspn(text, NAME_CHARACTERS) < length;
}

static bool has_token_in_url(const char *text)
{
	for (const char *url = text; (url = strstr(url, "://"));) {
		const char *end = url + strcspn(url, " \n");

		for (url += strlen("://"), url += strcspn(url, "/? \n"); url < end; url++)
			if (*url == '?' || starts_token(url))
				return true;
	}
	return false;
}

static bool may_hold_login(const char *text)
{
	static const char *const signs[] = { "token", "secret", "passw", "@" };

	for (size_t i = 0; i < ARRAY_SIZE(signs); i++)
		if (strcasestr(text, signs[i]))
			return true;
	return has_token_in_url(text);
}

static bool is_wanted(const char *line, const char *keys)
{
	/* npm's "@scope:registry". */
	size_t scope = line[0] == '@' ? strcspn(line, ":=") : 0;
	const char *key = scope > 0 && line[scope] == ':' ? line + scope + 1 : line;
	const char *value = strchr(key, '=');
	_cleanup_free_ char *word = xasprintf(" %.*s ", (int)strcspn(key, " \t="), key);

	return value && value[1 + strspn(value + 1, " \t")] && strstr(keys, word) && !may_hold_login(value);
}

/* With the headings of sections; nothing if no line is wanted. */
static void pick_lines(char *text, const char *keys, Buffer *picked)
{
	bool any = false;

	for (const char *line; (line = strsep(&text, "\r\n"));) {
		bool wanted = is_wanted(line, keys);

		if (wanted || line[0] == '[')
			buffer_printf(picked, "%s\n", line);
		any |= wanted;
	}
	if (!any)
		buffer_clear(picked);
}

int tool_settings_copy(Stage *stage, Error *error)
{
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		_cleanup_free_ char *path = path_join(stage->plan->spec.home, files[i].name);
		_cleanup_(buffer_clear) Buffer content = { 0 };
		_cleanup_(buffer_clear) Buffer copy = { 0 };

		if (read_file(AT_FDCWD, path, TOOL_SETTINGS_MAX, &content) < 0 || content.size == 0)
			continue;
		char *text = content.data + (text_after(content.data, "\xef\xbb\xbf") ? 3 : 0);
		if (files[i].keys)
			pick_lines(text, files[i].keys, &copy);
		else if (!may_hold_login(text) && !strstr(text, "env"))
			buffer_append_text(&copy, text);
		/* A file that is there already stays: the session may have changed it. */
		replace_string(&path, path_join(stage->plan->spec.home_place, files[i].name));
		if (copy.size > 0 && stage_write(stage, path, copy.data, copy.size) < 0)
			return error_errno(error, "cannot write %s in the session", path);
	}
	return 0;
}
