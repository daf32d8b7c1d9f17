#include "overlay/git/config.h"

#include <ctype.h>
#include <pwd.h>

#include "overlay/git/glob.h"
#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/text.h"

#define CONFIG_SIZE_MAX (16 * MIB)
#define INCLUDE_DEPTH_MAX 10 /* as in git */
#define CONDITION_STEPS_MAX 1000000

static void entry_clear(ConfigEntry *entry)
{
	free(entry->section);
	free(entry->subsection);
	free(entry->name);
	free(entry->value);
	*entry = (ConfigEntry){ 0 };
}

void config_clear(Config *config)
{
	ARRAY_FOREACH(entry, config)
		entry_clear(entry);
	free(config->items);
	*config = (Config){ 0 };
}

void config_add(Config *config, const char *section, const char *subsection, const char *name, const char *value)
{
	*ARRAY_PUSH(config) =
		(ConfigEntry){ xstrdup(section), xstrdup_or_null(subsection), xstrdup(name), xstrdup_or_null(value) };
}

bool config_entry_is(const ConfigEntry *entry, const char *key)
{
	const char *dot = text_after(key, *key == '*' ? "*" : entry->section);

	return dot && *dot == '.' && (text_equal(dot + 1, "*") || text_equal(dot + 1, entry->name));
}

static const ConfigEntry *find_last(const Config *config, const char *key)
{
	for (size_t i = config->count; i > 0; i--)
		if (config_entry_is(&config->items[i - 1], key))
			return &config->items[i - 1];
	return NULL;
}

const char *config_get(const Config *config, const char *key)
{
	const ConfigEntry *entry = find_last(config, key);

	return entry ? entry->value : NULL;
}

bool config_get_boolean(const Config *config, const char *key, bool otherwise)
{
	static const char *const denials[] = { "", "0", "false", "no", "off" };
	const ConfigEntry *entry = find_last(config, key);

	if (!entry)
		return otherwise;
	for (size_t i = 0; entry->value && i < ARRAY_SIZE(denials); i++)
		if (strcasecmp(entry->value, denials[i]) == 0)
			return false;
	return true;
}

void config_filter(Config *config, bool (*drop)(ConfigEntry *entry, const void *context), const void *context)
{
	size_t kept = 0;

	ARRAY_FOREACH(entry, config) {
		if (drop(entry, context))
			entry_clear(entry);
		else
			config->items[kept++] = *entry;
	}
	config->count = kept;
}

static bool has_key(ConfigEntry *entry, const void *key)
{
	return config_entry_is(entry, key);
}

void config_remove(Config *config, const char *key)
{
	config_filter(config, has_key, key);
}

static char *lower(char *text)
{
	for (char *at = text; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	return text;
}

static char *take_word(const char **at, const char *also)
{
	const char *start = *at;

	while (isalnum((unsigned char)**at) || (**at && strchr(also, **at)))
		(*at)++;
	return lower(xstrndup(start, (size_t)(*at - start)));
}

/* [section], [section "subsection"] or the old [section.subsection]. */
static bool take_header(const char **at, ConfigEntry *header)
{
	_cleanup_(buffer_clear) Buffer subsection = { 0 };

	entry_clear(header);
	(*at)++;
	header->section = take_word(at, "-.");
	char *dot = strchr(header->section, '.');
	if (dot) {
		*dot = '\0';
		header->subsection = xstrdup(dot + 1);
	}
	if (**at == ' ' || **at == '\t') {
		*at += strspn(*at, " \t");
		if (**at != '"')
			return false;
		if (dot)
			buffer_printf(&subsection, "%s.", dot + 1);
		for ((*at)++; **at != '"'; (*at)++) {
			*at += **at == '\\';
			if (!**at || **at == '\n')
				return false;
			buffer_append_char(&subsection, **at);
		}
		(*at)++;
		replace_string(&header->subsection, buffer_take(&subsection));
	}
	return *header->section && *(*at)++ == ']';
}

static const char escape_letters[] = "ntb\\\"";
static const char escaped_characters[] = "\n\t\b\\\"";

static bool take_value(const char **at, Buffer *value)
{
	size_t kept = 0; /* spaces at the end count only between quotes */
	bool quoted = false;

	for (; **at && **at != '\n' && (quoted || !strchr("#;", **at)); (*at)++) {
		if (!quoted && strchr(" \t\r", **at)) {
			if (value->size > 0)
				buffer_append_char(value, **at);
			continue;
		}
		if (**at == '"') {
			quoted = !quoted;
		} else if (**at != '\\') {
			buffer_append_char(value, **at);
		} else if ((*at)[1] == '\n' || text_after(*at + 1, "\r\n")) {
			*at += (*at)[1] == '\n' ? 1 : 2;
		} else if ((*at)[1]) {
			const char *letter = strchr(escape_letters, *++*at);
			if (!letter)
				return false;
			buffer_append_char(value, escaped_characters[letter - escape_letters]);
		}
		kept = value->size;
	}
	buffer_truncate(value, kept);
	return !quoted;
}

static bool take_entry(const char **at, const ConfigEntry *header, Config *config)
{
	_cleanup_(buffer_clear) Buffer value = { 0 };

	if (!isalpha((unsigned char)**at))
		return false;
	_cleanup_free_ char *name = take_word(at, "-");
	*at += strspn(*at, " \t\r");
	bool assigned = **at == '=';
	*at += assigned;
	if (assigned ? !take_value(at, &value) : **at && **at != '\n')
		return false;
	if (header->section)
		config_add(config, header->section, header->subsection, name, assigned ? buffer_text(&value) : NULL);
	return true;
}

static int parse_file(Config *config, const char *path, Error *error)
{
	_cleanup_(entry_clear) ConfigEntry header = { 0 };
	_cleanup_(buffer_clear) Buffer text = { 0 };

	if (read_file(AT_FDCWD, path, CONFIG_SIZE_MAX, &text) < 0)
		return errno == ENOENT || errno == ENOTDIR ? 0 : error_errno(error, "cannot read %s", path);
	const char *at = buffer_text(&text) + (text_after(buffer_text(&text), "\xef\xbb\xbf") ? 3 : 0);
	while (*(at += strspn(at, " \t\r\n"))) {
		const char *start = at;

		if (*at == '#' || *at == ';') {
			at = strchrnul(at, '\n');
		} else if (*at == '[' ? !take_header(&at, &header) : !take_entry(&at, &header, config)) {
			size_t line = 1;
			for (const char *before = buffer_text(&text); before < start; before++)
				line += *before == '\n';
			return error_set(error, ERROR_SETTINGS, "%s:%zu is not a valid git setting", path, line);
		}
	}
	return 0;
}

/* The text after "~" or "~user" is kept as it is. */
static char *expand_home(const char *value, const char *home)
{
	if (*value != '~')
		return xstrdup(value);
	const char *rest = strchrnul(value, '/');
	_cleanup_free_ char *user = xstrndup(value + 1, (size_t)(rest - value - 1));
	struct passwd *found = NULL;
	struct passwd entry;
	char space[4 * KIB];

	if (*user)
		home = getpwnam_r(user, &entry, space, sizeof(space), &found) == 0 && found ? found->pw_dir : NULL;
	return home ? xasprintf("%s%s", home, rest) : NULL;
}

char *config_path(const char *value, const char *directory, const char *home)
{
	_cleanup_free_ char *expanded = expand_home(value, home);

	return expanded ? path_absolute(directory, expanded) : NULL;
}

bool config_path_is_in_project(const char *path, const char *checkout)
{
	const char *rest = checkout ? path_below(path, checkout) : NULL;

	return rest && !path_has_part(rest, ".git");
}

static void depend(const ConfigScope *scope, const char *path, bool settings)
{
	if (scope->depends)
		scope->depends(scope->context, path, settings);
}

/* In a condition, a pattern that ends in a slash stands for all beneath it. */
static bool condition_matches(const char *pattern, const char *text)
{
	_cleanup_free_ char *whole = xasprintf("%s%s", pattern, text_ends_with(pattern, "/") ? "**" : "");
	int64_t allowance = CONDITION_STEPS_MAX;

	return glob_match(whole, text, &allowance);
}

static bool in_git_directory(const char *pattern, bool any_case, const char *file, const ConfigScope *scope)
{
	_cleanup_free_ char *real_home = scope->home ? path_real(scope->home) : NULL;
	_cleanup_free_ char *whole = expand_home(pattern, real_home);
	_cleanup_free_ char *directory = xstrdup(scope->git_directory);

	if (!whole)
		return false;
	if (text_after(whole, "./")) {
		_cleanup_free_ char *real_file = path_real(file);
		_cleanup_free_ char *parent = path_parent(real_file ? real_file : file);
		replace_string(&whole, xasprintf("%s%s", parent, whole + 1));
	} else if (*whole != '/') {
		replace_string(&whole, xasprintf("**/%s", whole));
	}
	return any_case ? condition_matches(lower(whole), lower(directory)) : condition_matches(whole, directory);
}

static bool on_branch(const char *pattern, const ConfigScope *scope)
{
	_cleanup_free_ char *path = path_join(scope->git_directory, "HEAD");
	_cleanup_(buffer_clear) Buffer head = { 0 };

	depend(scope, path, false);
	if (read_file(AT_FDCWD, path, 4 * KIB, &head) < 0)
		return false;
	buffer_truncate(&head, strcspn(buffer_text(&head), "\r\n"));
	const char *branch = text_after(buffer_text(&head), "ref: refs/heads/");
	return branch && condition_matches(pattern, branch);
}

static bool has_remote(const char *pattern, const ConfigScope *scope)
{
	_cleanup_free_ char *path = path_join(scope->common_directory, "config");
	_cleanup_(config_clear) Config local = { 0 };
	int64_t allowance = CONDITION_STEPS_MAX;
	Error unread;

	depend(scope, path, false);
	if (parse_file(&local, path, &unread) < 0)
		return false;
	ARRAY_FOREACH(entry, &local)
		if (config_entry_is(entry, "remote.url") && entry->value &&
		    glob_match(pattern, entry->value, &allowance))
			return true;
	return false;
}

static bool condition_holds(const char *condition, const char *file, const ConfigScope *scope)
{
	if (!condition || !scope->git_directory)
		return false;
	const char *colon = strchr(condition, ':');
	const char *url = text_after(condition, "hasconfig:remote.*.url:");

	if (text_after(condition, "gitdir:") || text_after(condition, "gitdir/i:"))
		return colon && in_git_directory(colon + 1, text_after(condition, "gitdir/i:"), file, scope);
	if (text_after(condition, "onbranch:"))
		return colon && on_branch(colon + 1, scope);
	return url && has_remote(url, scope);
}

static int read_with_includes(Config *config, const char *path, const ConfigScope *scope, unsigned depth, Error *error)
{
	_cleanup_(config_clear) Config own = { 0 };
	_cleanup_free_ char *directory = path_parent(path);

	if (depth > INCLUDE_DEPTH_MAX)
		return error_set(error, ERROR_SETTINGS, "the includes in %s go round in a circle", path);
	depend(scope, path, true);
	if (parse_file(&own, path, error) < 0)
		return -1;
	ARRAY_FOREACH(entry, &own) {
		bool conditional = config_entry_is(entry, "includeif.path");

		if (!conditional && !config_entry_is(entry, "include.path")) {
			*ARRAY_PUSH(config) = TAKE_STRUCT(*entry);
			continue;
		}
		_cleanup_free_ char *target = entry->value ? config_path(entry->value, directory, scope->home) : NULL;
		if (!target || (conditional && !condition_holds(entry->subsection, path, scope)))
			continue;
		if (config_path_is_in_project(target, scope->checkout))
			config_add(config, "include", NULL, "path", target);
		else if (read_with_includes(config, target, scope, depth + 1, error) < 0)
			return -1;
	}
	return 0;
}

int config_read(Config *config, const char *path, const ConfigScope *scope, Error *error)
{
	return scope ? read_with_includes(config, path, scope, 0, error) : parse_file(config, path, error);
}

static void append_quoted(Buffer *text, const char *value, const char *special)
{
	buffer_append_char(text, '"');
	for (; *value; value++) {
		const char *escaped = strchr(special, *value) ? strchr(escaped_characters, *value) : NULL;

		if (escaped)
			buffer_printf(text, "\\%c", escape_letters[escaped - escaped_characters]);
		else
			buffer_append_char(text, *value);
	}
	buffer_append_char(text, '"');
}

static bool needs_quotes(const char *value)
{
	return strpbrk(value, "\n\t\b\r\\\"#;") || *value == ' ' || text_ends_with(value, " ");
}

void config_write(const Config *config, Buffer *text)
{
	ARRAY_FOREACH(entry, config) {
		if (entry == config->items || !text_equal(entry->section, entry[-1].section) ||
		    !text_equal(entry->subsection, entry[-1].subsection)) {
			buffer_printf(text, "[%s%s", entry->section, entry->subsection ? " " : "");
			if (entry->subsection)
				append_quoted(text, entry->subsection, "\\\"");
			buffer_append_text(text, "]\n");
		}
		buffer_printf(text, "\t%s%s", entry->name, entry->value ? " = " : "");
		if (entry->value && needs_quotes(entry->value))
			append_quoted(text, entry->value, escaped_characters);
		else if (entry->value)
			buffer_append_text(text, entry->value);
		buffer_append_char(text, '\n');
	}
}
