#include "src/supervisor/settings.h"

#include <ctype.h>
#include <ini.h>
#include <strings.h>

#include "overlay/units/kinds.h"
#include "src/base/clock.h"
#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/text.h"

#define LINE_MAX_BYTES 4096

typedef enum SettingType {
	SETTING_LIST,
	SETTING_COMMANDS,
	SETTING_PATTERNS,
	SETTING_LOCKS,
	SETTING_DIRECTORIES,
	SETTING_BOOLEAN,
	SETTING_SIZE,
	SETTING_DURATION,
	SETTING_CGROUP,
	SETTING_VARIABLE, /* KEY=VALUE, in a list */
} SettingType;

typedef struct Setting {
	const char *section;
	const char *key;
	size_t offset;
	SettingType type;
	bool in_project; /* it grants nothing, so a file that sessions can publish may set it */
} Setting;

static const Setting known[] = {
	{ "snapshot", "exclude", offsetof(Settings, policy.exclude), SETTING_PATTERNS, true },
	{ "snapshot", "copy", offsetof(Settings, policy.copy), SETTING_PATTERNS, true },
	{ "snapshot", "link", offsetof(Settings, policy.link), SETTING_PATTERNS, false },
	{ "snapshot", "link_above", offsetof(Settings, policy.link_above), SETTING_SIZE, false },
	{ "session", "rename_directories", offsetof(Settings, rename_directories), SETTING_BOOLEAN, true },
	{ "session", "env", offsetof(Settings, env), SETTING_LIST, false },
	{ "network", "http_proxy", offsetof(Settings, upstream), SETTING_VARIABLE, false },
	{ "network", "https_proxy", offsetof(Settings, upstream), SETTING_VARIABLE, false },
	{ "network", "all_proxy", offsetof(Settings, upstream), SETTING_VARIABLE, false },
	{ "network", "no_proxy", offsetof(Settings, upstream), SETTING_VARIABLE, false },
	{ "network", "transparent", offsetof(Settings, transparent), SETTING_BOOLEAN, false },
	{ "publish", "check", offsetof(Settings, checks), SETTING_COMMANDS, true },
	{ "publish", "check_timeout", offsetof(Settings, check_timeout_ms), SETTING_DURATION, false },
	{ "publish", "max_files", offsetof(Settings, policy.max_files), SETTING_SIZE, false },
	{ "publish", "apply", offsetof(Settings, apply), SETTING_BOOLEAN, false },
	{ "publish", "apply_in", offsetof(Settings, apply_in), SETTING_DIRECTORIES, false },
	{ "dependencies", "publish", offsetof(Settings, policy.carry_dependencies), SETTING_BOOLEAN, true },
	{ "dependencies", "lock", offsetof(Settings, policy.locks), SETTING_LOCKS, true },
	{ "store", "keep_closed", offsetof(Settings, policy.keep_closed_ms), SETTING_DURATION, false },
	{ "store", "closed_budget", offsetof(Settings, policy.closed_budget), SETTING_SIZE, false },
	{ "store", "keep_builds", offsetof(Settings, policy.keep_builds_ms), SETTING_DURATION, false },
	{ "store", "history_budget", offsetof(Settings, policy.history_budget), SETTING_SIZE, false },
	{ "store", "keep_history", offsetof(Settings, policy.keep_history_ms), SETTING_DURATION, false },
	{ "mcp", "allow", offsetof(Settings, mcp_allow), SETTING_DIRECTORIES, false },
	{ "supervisor", "idle_exit", offsetof(Settings, idle_exit_ms), SETTING_DURATION, false },
	{ "supervisor", "cgroup", offsetof(Settings, cgroup), SETTING_CGROUP, false },
};

void settings_library_init(void)
{
#if HAVE_INI_VARIABLES
	/* By default inih refuses long lines, and cuts "make ; make test" at the semicolon. */
	ini_max_line = LINE_MAX_BYTES + 8;
	ini_allow_inline_comments = false;
#endif
}

typedef struct Parser {
	Settings *settings;
	const char *path;
	bool in_project;
	const char *rest;
	int line;
	bool failed;
	Error *error;
} Parser;

static int fail(Parser *parser)
{
	parser->failed = true;
	error_context(parser->error, "%s:%d", parser->path, parser->line);
	return 0;
}

/* Gives inih one line at a time, to count them, and without the indentation that it would take for a continuation. */
static char *read_line(char *line, int size, void *context)
{
	Parser *parser = context;

	if (parser->failed || !*parser->rest)
		return NULL;
	parser->line++;
	parser->rest += strspn(parser->rest, " \t");
	size_t length = strcspn(parser->rest, "\r\n");
	size_t limit = MIN((size_t)size - 3, LINE_MAX_BYTES);
	if (length > limit) {
		error_set(parser->error, ERROR_SETTINGS, "the line is longer than %zu bytes", limit);
		fail(parser);
		return NULL;
	}
	memcpy(mempcpy(line, parser->rest, length), "\n", 2);
	parser->rest += length;
	parser->rest += *parser->rest == '\r';
	parser->rest += *parser->rest == '\n';
	return line;
}

static char *trimmed(const char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	size_t length = strlen(text);
	while (length > 0 && isspace((unsigned char)text[length - 1]))
		length--;
	/* Not "a b" && "c d", which is a command line. */
	bool quoted =
		length >= 2 && (text[0] == '"' || text[0] == '\'') && strchr(text + 1, text[0]) == text + length - 1;
	return quoted ? xstrndup(text + 1, length - 2) : xstrndup(text, length);
}

static size_t length_before_comment(const char *value)
{
	const char *closing = *value == '"' || *value == '\'' ? strchr(value + 1, *value) : NULL;
	size_t length = closing ? (size_t)(closing - value) : 0;

	while (value[length] &&
	       !(isblank((unsigned char)value[length]) && (value[length + 1] == '#' || value[length + 1] == ';')))
		length++;
	return length;
}

static int bad_value(Parser *parser, const char *key, const char *value, const char *example)
{
	error_set(parser->error, ERROR_SETTINGS, "'%.100s' is no value for %s", value, key);
	error_hint(parser->error, "write %s", example);
	return fail(parser);
}

static void put_variable(StringList *variables, const char *name, const char *value)
{
	char *variable = xasprintf("%s=%s", name, value);

	ARRAY_FOREACH(former, variables) {
		if (strncmp(*former, variable, strlen(name) + 1) == 0) {
			replace_string(former, variable);
			return;
		}
	}
	strlist_take(variables, variable);
}

static int assign(Parser *parser, const Setting *setting, const char *value)
{
	static const char *const examples[] = {
		[SETTING_LIST] = "one value, and repeat the line for more",
		[SETTING_PATTERNS] =
			"one pattern as in .gitignore, with no '!' before it, and repeat the line for more",
		[SETTING_DIRECTORIES] = "one directory that starts with / or ~/, and repeat the line for more",
		[SETTING_COMMANDS] = "a command line, and repeat the line for more",
		[SETTING_LOCKS] = "a lock file's name and the directory beside it, such as 'deps.lock third_party'",
		[SETTING_BOOLEAN] = "yes or no",
		[SETTING_SIZE] = "a size such as 512M or 2G",
		[SETTING_DURATION] = "a time such as 30s, 12h or 7d",
		[SETTING_CGROUP] = "auto, none, or the directory of a cgroup",
	};
	void *field = (char *)parser->settings + setting->offset;
	bool valid = false;

	switch (setting->type) {
	case SETTING_LIST:
	case SETTING_PATTERNS:
		/* With a negation, a project could take back what the user excluded. */
		valid = *value && *value != '!';
		if (valid)
			strlist_add(field, value + (setting->type == SETTING_PATTERNS && text_after(value, "./")));
		break;
	case SETTING_LOCKS:
	case SETTING_COMMANDS:
		valid = setting->type == SETTING_LOCKS ? lock_kind_is_valid(value) : *value != 0;
		if (valid)
			strlist_add(field, value);
		break;
	case SETTING_DIRECTORIES:
		valid = *value == '/' || text_equal(value, "~") || text_after(value, "~/");
		if (valid)
			strlist_add(field, value);
		break;
	case SETTING_CGROUP:
		valid = *value == '/' || strcasecmp(value, "auto") == 0 || strcasecmp(value, "none") == 0;
		replace_string(field, xstrdup(value));
		break;
	case SETTING_VARIABLE:
		put_variable(field, setting->key, value);
		return 1;
	case SETTING_BOOLEAN:
		valid = parse_boolean(value, field);
		break;
	case SETTING_SIZE:
		valid = parse_size(value, field);
		break;
	case SETTING_DURATION:
		valid = parse_duration(value, field);
		break;
	}
	return valid ? 1 : bad_value(parser, setting->key, value, examples[setting->type]);
}

static int not_for_projects(Parser *parser, const char *key)
{
	error_set(parser->error, ERROR_SETTINGS, "'%s' cannot be set by a project", key);
	error_hint(parser->error, "move it to your own ephrun.conf");
	return fail(parser);
}

static int take_term(Parser *parser, const Term *term, const char *raw_value)
{
	_cleanup_free_ char *bare = xstrndup(raw_value, length_before_comment(raw_value));
	_cleanup_free_ char *value = trimmed(bare);
	Settings *settings = parser->settings;
	const char *example;

	if (parser->in_project && !term_tightens(term))
		return not_for_projects(parser, term_key(term));
	if (term_parse(term, value, parser->in_project ? &settings->bounds : &settings->terms, &example))
		return 1;
	return bad_value(parser, term_key(term), value, example);
}

static int take_profile_line(Parser *parser, const char *name, const char *key, const char *value)
{
	if (parser->in_project)
		return not_for_projects(parser, "[agent]");
	return profile_list_add(&parser->settings->profiles, name, key, value, parser->error) < 0 ? fail(parser) : 1;
}

static char *in_lower_case(const char *text, size_t length)
{
	char *copy = xstrndup(text, length);

	for (char *at = copy; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	return copy;
}

static const char *const extension_sections[] = { "driver", "fleet",  "forge",	  "http",    "library", "missions",
						  "model",  "policy", "provider", "secrets", "share",	"tenant" };

static bool is_extension_section(const char *section)
{
	_cleanup_free_ char *word = in_lower_case(section, strcspn(section, " \t"));

	for (size_t i = 0; i < ARRAY_SIZE(extension_sections); i++)
		if (text_equal(extension_sections[i], word))
			return true;
	return false;
}

static int take_extension_line(Parser *parser, const char *section, const char *key, const char *raw_value)
{
	_cleanup_free_ char *bare = xstrndup(raw_value, length_before_comment(raw_value));
	size_t length = strcspn(section, " \t");

	if (parser->in_project)
		return not_for_projects(parser, section);
	*ARRAY_PUSH(&parser->settings->extension_lines) = (SettingLine){
		.section = in_lower_case(section, length),
		.name = trimmed(section + length),
		.key = in_lower_case(key, SIZE_MAX),
		.value = trimmed(bare),
		.number = parser->line,
	};
	return 1;
}

static int unknown_key(Parser *parser, const char *section, const char *key)
{
	_cleanup_(buffer_clear) Buffer all = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		if (i == 0 || !text_equal(known[i].section, known[i - 1].section))
			buffer_printf(&all, "%s[%s] %s", i > 0 ? "; " : "", known[i].section, known[i].key);
		else
			buffer_printf(&all, ", %s", known[i].key);
		for (size_t j = 0; known[i].offset == offsetof(Settings, env) && term_at(j); j++)
			if (term_key(term_at(j)))
				buffer_printf(&all, ", %s", term_key(term_at(j)));
	}
	buffer_printf(&all, "; the other sections are agent");
	for (size_t i = 0; i < ARRAY_SIZE(extension_sections); i++)
		buffer_printf(&all, ", %s", extension_sections[i]);
	if (*section)
		error_set(parser->error, ERROR_SETTINGS, "unknown key '%.100s' in [%s]", key, section);
	else
		error_set(parser->error, ERROR_SETTINGS, "the key '%.100s' comes before any [section]", key);
	error_hint(parser->error, "the keys are %s", buffer_text(&all));
	return fail(parser);
}

static int take_pair(void *context, const char *raw_section, const char *key, const char *raw_value)
{
	_cleanup_free_ char *section = trimmed(raw_section);
	Parser *parser = context;

	for (const Setting *setting = known; setting < known + ARRAY_SIZE(known); setting++) {
		if (strcasecmp(setting->section, section) != 0 || strcasecmp(setting->key, key) != 0)
			continue;
		/* A list's value may be a command line, in which '#' and ';' are text. */
		_cleanup_free_ char *bare =
			xstrndup(raw_value, setting->type == SETTING_LIST || setting->type == SETTING_COMMANDS
						    ? SIZE_MAX
						    : length_before_comment(raw_value));
		_cleanup_free_ char *value = trimmed(bare);
		if (parser->in_project && !setting->in_project)
			return not_for_projects(parser, setting->key);
		return assign(parser, setting, value);
	}
	if (profile_section_name(section))
		return take_profile_line(parser, profile_section_name(section), key, raw_value);
	if (is_extension_section(section))
		return take_extension_line(parser, section, key, raw_value);
	if (strcasecmp(section, "session") == 0 && term_find(key))
		return take_term(parser, term_find(key), raw_value);
	return unknown_key(parser, section, key);
}

/* Text that was copied from a web page has no-break spaces, which look like any other. */
static void plain_spaces(Buffer *content)
{
	size_t kept = 0;

	for (size_t i = 0; i < content->size; i++) {
		bool no_break = text_after(content->data + i, "\xc2\xa0");

		content->data[kept] = content->data[i];
		if (no_break)
			content->data[kept] = ' ';
		kept++;
		i += no_break;
	}
	buffer_truncate(content, kept);
}

static int parse(Settings *settings, const char *path, Buffer *content, bool in_project, Error *error)
{
	plain_spaces(content);
	const char *text = buffer_text(content);
	const char *after_mark = text_after(text, "\xef\xbb\xbf");
	Parser parser = { .settings = settings,
			  .path = path,
			  .in_project = in_project,
			  .rest = after_mark ? after_mark : text,
			  .error = error };

	if (strlen(text) != content->size) {
		error_set(error, ERROR_SETTINGS, "%s holds NUL bytes, as a file in UTF-16 does", path);
		return error_hint(error, "save it as UTF-8");
	}
	int bad_line = ini_parse_stream(read_line, &parser, take_pair, &parser);
	if (bad_line != 0 && (!parser.failed || bad_line < parser.line)) {
		error_set(error, ERROR_SETTINGS, "%s:%d: the line is neither '[section]' nor 'key = value'", path,
			  bad_line);
		return error_hint(error, "mend it, or start it with '#' to make it a comment");
	}
	return parser.failed ? -1 : 0;
}

/* A session can publish the project's file; as a link, it would have errors quote any file of the user's. */
static int open_settings(const char *path, bool in_project)
{
	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | (in_project ? O_NOFOLLOW : 0));
}

static int load_file(Settings *settings, const char *path, bool in_project, Error *error)
{
	_cleanup_(buffer_clear) Buffer content = { 0 };
	_cleanup_close_ int fd = open_settings(path, in_project);

	if (fd < 0 && (errno == ENOENT || errno == ENOTDIR))
		return 0;
	if (fd >= 0 && read_all(fd, SETTINGS_FILE_MAX, &content) == 0)
		return parse(settings, path, &content, in_project, error);
	error_errno(error, "cannot read %s", path);
	error->code = ERROR_SETTINGS;
	return error_hint(error, "make it a plain, readable file of at most %s", format_size(SETTINGS_FILE_MAX).text);
}

static uint64_t hash_file_status(uint64_t hash, const char *path, bool in_project)
{
	struct stat status;

	if (fstatat(AT_FDCWD, path, &status, in_project ? AT_SYMLINK_NOFOLLOW : 0) < 0)
		return hash_text(hash, "");
	/* A file this new could change again with the same times, so it is not trusted to be the same twice. */
	int64_t recent = wall_ms() / SECOND_MS - status.st_ctim.tv_sec < 2 ? 1 : 0;
	const int64_t facts[] = { (int64_t)status.st_ino, status.st_size, status.st_ctim.tv_sec,
				  status.st_ctim.tv_nsec };
	_cleanup_(buffer_clear) Buffer content = { 0 };
	_cleanup_close_ int fd = recent && S_ISREG(status.st_mode) ? open_settings(path, in_project) : -1;
	if (fd >= 0 && read_all(fd, SETTINGS_FILE_MAX, &content) == 0)
		hash = hash_bytes(hash, content.data, content.size);
	return hash_bytes(hash, facts, sizeof(facts));
}

uint64_t settings_digest(const char *user_path, const char *checkout)
{
	_cleanup_free_ char *project_path = checkout ? path_join(checkout, PROJECT_SETTINGS) : NULL;
	uint64_t digest = hash_file_status(HASH_START, user_path, false);

	return project_path ? hash_file_status(digest, project_path, true) : digest;
}

Settings *settings_load(const char *user_path, const char *checkout, Error *error)
{
	_cleanup_free_ char *project_path = checkout ? path_join(checkout, PROJECT_SETTINGS) : NULL;
	_cleanup_settings_ Settings *settings = xcalloc(1, sizeof(Settings));

	settings->references = 1;
	settings->policy = (Policy){
		.carry_dependencies = true,
		.link_above = GIB,
		.max_files = 1000000,
		.keep_closed_ms = 7 * DAY_MS,
		.closed_budget = 10 * GIB,
		.keep_builds_ms = INT64_MAX,
		.keep_history_ms = 90 * DAY_MS,
		.history_budget = 10 * GIB,
	};
	settings->rename_directories = true;
	settings->transparent = true;
	settings->check_timeout_ms = 30 * MINUTE_MS;
	settings->idle_exit_ms = IDLE_EXIT_DEFAULT_MS;
	if (load_file(settings, user_path, false, error) < 0 ||
	    (project_path && load_file(settings, project_path, true, error) < 0))
		return NULL;
	return TAKE_POINTER(settings);
}

Settings *settings_parse_project(Buffer *content, Error *error)
{
	_cleanup_settings_ Settings *settings = xcalloc(1, sizeof(Settings));

	settings->references = 1;
	return parse(settings, PROJECT_SETTINGS, content, true, error) < 0 ? NULL : TAKE_POINTER(settings);
}

Settings *settings_ref(Settings *settings)
{
	settings->references++;
	return settings;
}

void settings_unref(Settings *settings)
{
	if (!settings || --settings->references > 0)
		return;
	strlist_clear(&settings->policy.exclude);
	strlist_clear(&settings->policy.link);
	strlist_clear(&settings->policy.copy);
	strlist_clear(&settings->policy.locks);
	strlist_clear(&settings->env);
	profile_list_clear(&settings->profiles);
	ARRAY_FOREACH(line, &settings->extension_lines) {
		free(line->section);
		free(line->name);
		free(line->key);
		free(line->value);
	}
	free(settings->extension_lines.items);
	strlist_clear(&settings->upstream);
	strlist_clear(&settings->checks);
	strlist_clear(&settings->apply_in);
	terms_clear(&settings->terms);
	terms_clear(&settings->bounds);
	free(settings->cgroup);
	strlist_clear(&settings->mcp_allow);
	free(settings->git_settings);
	free(settings->git_ignores);
	free(settings->git_attributes);
	free(settings);
}
