#include "overlay/git/git_settings.h"

#include "overlay/git/location.h"
#include "overlay/git/secrets.h"
#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/shortage.h"
#include "src/base/text.h"

#define RULES_SIZE_MAX (1 * MIB)

static const char *const choosing_variables[] = { "HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL" };

/* These name files that the private home lacks, and git complains or fails without them. */
static const char *const home_file_keys[] = { "commit.template", "init.templatedir", "blame.ignorerevsfile",
					      "diff.orderfile" };

void git_settings_clear(GitSettings *settings)
{
	free(settings->settings);
	free(settings->ignores);
	free(settings->attributes);
	strlist_clear(&settings->files);
	*settings = (GitSettings){ 0 };
}

static uint64_t hash_choice(const char *checkout, const StringList *environment)
{
	uint64_t hash = hash_text(HASH_START, checkout ?: "");

	for (size_t i = 0; i < ARRAY_SIZE(choosing_variables); i++) {
		const char *value = strlist_find_variable(environment, choosing_variables[i]);
		hash = hash_text(hash_text(hash, value ? "=" : "unset"), value ? value : "");
	}
	return hash;
}

/* Of a directory, such as .git, only its being there counts. */
static uint64_t hash_file(uint64_t hash, const char *path)
{
	struct stat status;

	if (stat(path, &status) < 0)
		return hash_text(hash, "absent");
	if (!S_ISREG(status.st_mode))
		return hash_text(hash, "present");
	const int64_t facts[] = { (int64_t)status.st_ino, status.st_size, status.st_ctim.tv_sec,
				  status.st_ctim.tv_nsec };
	return hash_bytes(hash, facts, sizeof(facts));
}

/* This comes before the file is read, so that a change in between is seen next time. */
static void note_file(void *context, const char *path, _unused_ bool holds_settings)
{
	GitSettings *settings = context;

	strlist_add(&settings->files, path);
	settings->digest = hash_file(settings->digest, path);
}

/* $XDG_CONFIG_HOME/git/@name, or NULL without a home. */
static char *xdg_path(const StringList *environment, const char *name)
{
	const char *base = strlist_find_variable(environment, "XDG_CONFIG_HOME");
	const char *home = strlist_find_variable(environment, "HOME");

	if (base && *base == '/')
		return xasprintf("%s/git/%s", base, name);
	return home && *home == '/' ? xasprintf("%s/.config/git/%s", home, name) : NULL;
}

static int read_global(Config *config, const ConfigScope *scope, const StringList *environment, Error *error)
{
	const char *chosen = strlist_find_variable(environment, "GIT_CONFIG_GLOBAL");
	_cleanup_free_ char *first = chosen ? NULL : xdg_path(environment, "config");
	_cleanup_free_ char *second = NULL;

	if (!chosen || *chosen)
		second = config_path(chosen ? chosen : "~/.gitconfig", scope->checkout ?: "/", scope->home);
	if (first && config_read(config, first, scope, error) < 0)
		return -1;
	return second ? config_read(config, second, scope, error) : 0;
}

/* The text of the file that @key names, or else of @fallback. The session has it at git's default place. */
static char *take_rules(Config *config, const char *key, const char *fallback, const ConfigScope *scope)
{
	const char *value = config_get(config, key);
	_cleanup_free_ char *path =
		value ? config_path(value, scope->checkout ?: "/", scope->home) : xstrdup_or_null(fallback);
	_cleanup_(buffer_clear) Buffer text = { 0 };
	_cleanup_close_ int fd = -1;
	struct stat status;

	/* A relative path is one in each repository, and works inside as it is. */
	if (value && (*value == '/' || *value == '~'))
		config_remove(config, key);
	if (!path)
		return xstrdup("");
	note_file(scope->context, path, false);
	if (scope->checkout && config_path_is_in_project(path, scope->checkout)) {
		/* A session may have made it a link to some other file of the user's. */
		_cleanup_close_ int root = open(scope->checkout, O_PATH | O_DIRECTORY | O_CLOEXEC);
		fd = root < 0 ? -1 : open_regular_beneath(root, path_below(path, scope->checkout), &status);
	} else {
		fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	}
	return shortage_note(fd) < 0 || read_all(fd, RULES_SIZE_MAX, &text) < 0 ? xstrdup("") : buffer_take(&text);
}

static bool names_file_in_home(ConfigEntry *entry, const void *home)
{
	for (size_t i = 0; entry->value && i < ARRAY_SIZE(home_file_keys); i++)
		if (config_entry_is(entry, home_file_keys[i]))
			return *entry->value == '~' || (home && path_below(entry->value, home));
	return false;
}

static void load(GitSettings *settings, const char *checkout, const StringList *environment)
{
	_cleanup_(git_location_clear) GitLocation location = { 0 };
	_cleanup_(config_clear) Config config = { 0 };
	_cleanup_free_ char *dot_git = checkout ? path_join(checkout, ".git") : NULL;
	_cleanup_free_ char *ignores = xdg_path(environment, "ignore");
	_cleanup_free_ char *attributes = xdg_path(environment, "attributes");
	Buffer text = { 0 };
	Error unread;

	if (checkout) {
		note_file(settings, dot_git, false);
		(void)git_locate(checkout, &location, &unread); /* outside a repository, no condition holds */
	}
	ConfigScope scope = {
		.home = strlist_find_variable(environment, "HOME"),
		.git_directory = location.own,
		.common_directory = location.common,
		.checkout = checkout,
		.depends = note_file,
		.context = settings,
	};
	if (read_global(&config, &scope, environment, &unread) < 0) {
		settings->ignores = xstrdup("");
		settings->attributes = xstrdup("");
	} else {
		settings->ignores = take_rules(&config, "core.excludesfile", ignores, &scope);
		settings->attributes = take_rules(&config, "core.attributesfile", attributes, &scope);
		secrets_scrub_config(&config);
		config_filter(&config, names_file_in_home, scope.home);
		config_write(&config, &text);
	}
	settings->settings = buffer_take(&text);
}

void git_settings_refresh(GitSettings *settings, const char *checkout, const StringList *environment)
{
	uint64_t choice = hash_choice(checkout, environment);
	uint64_t digest = choice;

	ARRAY_FOREACH(file, &settings->files)
		digest = hash_file(digest, *file);
	if (settings->settings && digest == settings->digest)
		return;
	git_settings_clear(settings);
	settings->digest = choice;
	load(settings, checkout, environment);
}
