#include "overlay/git/plan.h"

#include <fnmatch.h>

#include "overlay/git/location.h"
#include "overlay/git/secrets.h"
#include "src/base/file.h"
#include "src/base/path.h"

#define DEPTH_MAX 128

/* The tables of patterns are for paths within a git directory, and end in NULL. */
static const char *const never_copied[] = {
	"objects", "lfs", "gc.pid", "gc.log", "fsmonitor--daemon*", "config[._~-]*", "config", OUTSIDE_EXCLUDES, NULL,
};

/* What the main worktree keeps for itself in the common directory. */
static const char *const main_worktree_only[] = {
	"[A-Z]*",
	"index",
	"sharedindex.*",
	"rebase-*",
	"sequencer",
	"modules",
	"worktrees",
	"logs/HEAD",
	"info/sparse-checkout",
	"refs/bisect",
	"refs/worktree",
	"refs/rewritten",
	"logs/refs/bisect",
	"logs/refs/worktree",
	"logs/refs/rewritten",
	NULL,
};

/* What ties a linked worktree's directory to the others. */
static const char *const worktree_ties[] = { "commondir", "gitdir", "locked", NULL };

/* Tools that share one repository among checkouts make these links to it. */
static const char *const followed_links[] = {
	"refs", "logs", "logs/refs", "packed-refs", "shallow", "info", "info/*", "hooks", "hooks/*", "rr-cache", NULL,
};

static const char *const essential[] = { "HEAD", "index", "packed-refs", NULL };

/* What sessions get whatever the repository says. Their files have other inodes and ctimes than the index knows. */
static const struct {
	const char *section;
	const char *name;
	const char *value;
} forced_settings[] = {
	{ "core", "checkStat", "minimal" },
	{ "core", "trustctime", "false" },
	{ "core", "untrackedCache", "false" },
	{ "core", "fsmonitor", "" },
	{ "gc", "auto", "0" },
	{ "maintenance", "auto", "false" },
};

static const struct {
	const char *key;
	const char *copy;
} outside_files[] = { { "core.excludesfile", OUTSIDE_EXCLUDES }, { "core.attributesfile", "outside-attributes" } };

typedef enum Share {
	SHARE_ALL,
	SHARE_OWN, /* of a linked worktree whose repository is elsewhere: its own directory */
	SHARE_COMMON, /* and its part in the common one */
} Share;

typedef struct Planner {
	Plan *plan;
	const char *checkout;
	StringList sources; /* the git directories so far, */
	StringList targets; /* and where each goes */
	unsigned depth;
} Planner;

/* A git directory that is being planned. */
typedef struct Top {
	Planner *planner;
	const GitLocation *location;
	const char *source;
	const char *target;
	Share share;
	StringList withheld; /* included settings and files of credentials, by absolute path */
	char *lfs;
} Top;

static void top_clear(Top *top)
{
	strlist_clear(&top->withheld);
	free(top->lfs);
}

static void drop_items(Plan *plan, size_t count)
{
	for (; plan->count > count; plan->count--) {
		free(plan->items[plan->count - 1].target);
		free(plan->items[plan->count - 1].source);
	}
}

void plan_clear(Plan *plan)
{
	drop_items(plan, 0);
	free(plan->items);
	manifest_clear(&plan->manifest);
	object_stores_clear(&plan->stores);
	strlist_clear(&plan->warnings);
	*plan = (Plan){ 0 };
}

static bool is_among(const char *path, const char *const *patterns)
{
	for (; *patterns; patterns++)
		if ((**patterns == *path || **patterns == '[') && fnmatch(*patterns, path, FNM_PATHNAME) == 0)
			return true;
	return false;
}

static void watch(const Plan *plan, const char *directory)
{
	if (plan->watch)
		plan->watch(plan->context, directory);
}

static void add_item(Plan *plan, PlanKind kind, const char *directory, const char *name, const char *source)
{
	PlanItem item = { kind, path_join(directory, name), xstrdup(source) };

	plan->digest = hash_text(hash_text(plan->digest, item.target), source);
	*ARRAY_PUSH(plan) = item;
}

static void note_status(Plan *plan, const struct stat *status)
{
	const int64_t facts[] = { (int64_t)status->st_ino, status->st_mode, status->st_size, status->st_mtim.tv_sec,
				  status->st_mtim.tv_nsec };

	plan->digest = hash_bytes(plan->digest, facts, sizeof(facts));
}

/* For what the pool takes: objects that arrive without a change to any ref show in such a time. */
static void note_path(Plan *plan, const char *directory, const char *name)
{
	_cleanup_free_ char *path = path_join(directory, name);
	_cleanup_free_ char *parent = path_parent(path);
	struct stat status;

	if (plan->watch && stat(path, &status) == 0)
		watch(plan, S_ISDIR(status.st_mode) ? path : parent);
	if (stat(path, &status) == 0)
		note_status(plan, &status);
}

static void note_settings_file(void *context, const char *path, bool settings)
{
	Top *top = context;
	_cleanup_free_ char *parent = path_parent(path);

	if (!text_equal(parent, top->source) && access(parent, F_OK) == 0)
		watch(top->planner->plan, parent);
	if (settings)
		strlist_add(&top->withheld, path);
}

/* core.worktree is relative to the git directory, which may have another place in the layer. */
static void place_worktree(const Top *top, Config *config)
{
	const char *value = config_get(config, "core.worktree");
	_cleanup_free_ char *inside = path_join(top->planner->checkout, top->target);

	if (!value || (*value != '/' && text_equal(inside, top->source)))
		return;
	_cleanup_free_ char *named = path_absolute(top->source, value);
	_cleanup_free_ char *real = path_real(named);
	config_remove(config, "core.worktree");
	if (real && top->share != SHARE_COMMON && path_below(real, top->planner->checkout))
		config_add(config, "core", NULL, "worktree", real);
}

static void bring_outside_files(const Top *top, Config *config, const char *home)
{
	const char *checkout = top->planner->checkout;

	for (size_t i = 0; i < ARRAY_SIZE(outside_files); i++) {
		const char *value = config_get(config, outside_files[i].key);
		_cleanup_free_ char *path = value && strchr("/~", *value) ? config_path(value, "/", home) : NULL;
		struct stat status;

		if (!path || config_path_is_in_project(path, checkout) || stat(path, &status) < 0 ||
		    !S_ISREG(status.st_mode))
			continue;
		_cleanup_free_ char *copy = xasprintf("%s/%s/%s", checkout, top->target, outside_files[i].copy);
		note_path(top->planner->plan, path, "");
		add_item(top->planner->plan, PLAN_COPY, top->target, outside_files[i].copy, path);
		config_remove(config, outside_files[i].key);
		config_add(config, "core", NULL, strchr(outside_files[i].key, '.') + 1, copy);
	}
}

static void withhold_credential_files(Top *top, const Config *config, const char *home)
{
	_cleanup_(strlist_clear) StringList files = { 0 };
	_cleanup_free_ char *worktree = path_parent(top->source);

	secrets_list_files(config, &files);
	ARRAY_FOREACH(file, &files) {
		char *path = config_path(*file, worktree, home);
		if (path)
			strlist_take(&top->withheld, path);
	}
}

static int add_settings(Top *top, const char *name, Error *error)
{
	_cleanup_free_ char *path = path_join(top->source, name);
	_cleanup_(config_clear) Config config = { 0 };
	_cleanup_(buffer_clear) Buffer text = { 0 };
	ConfigScope scope = {
		.home = getenv("HOME"),
		.git_directory = top->location->own,
		.common_directory = top->location->common,
		.checkout = top->planner->checkout,
		.depends = note_settings_file,
		.context = top,
	};

	if (config_read(&config, path, &scope, error) < 0)
		return -1;
	if (config.count == 0 && !text_equal(name, "config"))
		return 0;
	const char *storage = config_get(&config, "lfs.storage");
	if (storage)
		replace_string(&top->lfs, path_absolute(top->source, storage));
	config_remove(&config, "lfs.storage");
	withhold_credential_files(top, &config, scope.home);
	secrets_scrub_config(&config);
	place_worktree(top, &config);
	bring_outside_files(top, &config, scope.home);
	if (top->share == SHARE_COMMON)
		config_remove(&config, "core.bare");
	for (size_t i = 0; i < ARRAY_SIZE(forced_settings); i++)
		config_add(&config, forced_settings[i].section, NULL, forced_settings[i].name,
			   forced_settings[i].value);
	config_write(&config, &text);
	add_item(top->planner->plan, PLAN_TEXT, top->target, name, buffer_text(&text));
	return 0;
}

static char *real_objects(const char *common, Error *error)
{
	_cleanup_free_ char *path = path_join(common, "objects");
	char *real = path_real(path);

	if (real && access(real, R_OK | X_OK) == 0)
		return real;
	error_errno(error, "cannot read %s", path);
	free(real);
	return NULL;
}

static int add_objects(const Top *top, Error *error)
{
	Plan *plan = top->planner->plan;
	_cleanup_free_ char *objects = real_objects(top->source, error);
	_cleanup_free_ char *lfs = top->lfs ? xstrdup(top->lfs) : path_join(top->source, "lfs");

	if (!objects)
		return -1;
	_cleanup_free_ char *alternate = xasprintf(GIT_POOL_MOUNT "/%s/objects\n", pool_name(objects).text);
	object_stores_add(&plan->stores, objects, lfs);
	note_path(plan, objects, "pack");
	note_path(plan, objects, "info/alternates");
	note_path(plan, lfs, "objects");
	note_path(plan, lfs, "incomplete");
	add_item(plan, PLAN_DIRECTORY, top->target, "objects", "");
	add_item(plan, PLAN_DIRECTORY, top->target, "objects/info", "");
	add_item(plan, PLAN_DIRECTORY, top->target, "objects/pack", "");
	add_item(plan, PLAN_TEXT, top->target, "objects/info/alternates", alternate);
	return 0;
}

static bool has_entry(const char *directory, const char *name)
{
	_cleanup_free_ char *path = path_join(directory, name);

	return faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

static bool holds_refs(const char *path)
{
	return path_below(path, "refs") || path_below(path, "logs");
}

static bool is_left_out(const Top *top, const char *path, const char *source, const struct stat *status)
{
	bool directory = S_ISDIR(status->st_mode);

	if (is_among(path, never_copied) || (!directory && text_ends_with(path, ".lock")) ||
	    (top->share == SHARE_COMMON && is_among(path, main_worktree_only)) ||
	    (top->share == SHARE_OWN && is_among(path, worktree_ties)))
		return true;
	return !directory &&
	       (strlist_contains(&top->withheld, source) || (!strchr(path, '/') && secrets_in_file(path)));
}

/* A link into the project is never followed: what it leads to may be a session's work, and a link itself. */
static bool is_followed(const Top *top, const char *path, const char *source, const char *link)
{
	_cleanup_free_ char *parent = path_parent(source);
	_cleanup_free_ char *named = path_absolute(parent, link);

	return is_among(path, followed_links) && !config_path_is_in_project(named, top->planner->checkout);
}

static int add_top(Planner *planner, const GitLocation *location, Share share, const char *target, Error *error);
static int add_directory(Top *top, const char *path, Error *error);

static void leave_out(Planner *planner, size_t items, size_t tops, const char *what, const Error *cause)
{
	drop_items(planner->plan, items);
	while (planner->sources.count > tops) {
		replace_string(&planner->sources.items[--planner->sources.count], NULL);
		replace_string(&planner->targets.items[--planner->targets.count], NULL);
	}
	strlist_take(&planner->plan->warnings,
		     xasprintf("sessions lack the git repository in %s: %s", what, cause->message));
}

/* A submodule's or a worktree's directory. One that is broken leaves the repository around it usable. */
static void add_inner_top(const Top *top, const char *path, const char *source)
{
	_cleanup_(git_location_clear) GitLocation location = { 0 };
	_cleanup_free_ char *target = path_join(top->target, path);
	size_t items = top->planner->plan->count;
	size_t tops = top->planner->sources.count;
	Error cause;

	if (git_locate_directory(source, &location, &cause) < 0 ||
	    add_top(top->planner, &location, SHARE_ALL, target, &cause) < 0)
		leave_out(top->planner, items, tops, source, &cause);
}

static int add_entry(Top *top, const char *path, Error *error)
{
	Plan *plan = top->planner->plan;
	_cleanup_free_ char *source = path_join(top->source, path);
	struct stat status;

	if (lstat(source, &status) < 0)
		return errno == ENOENT ? 0 : error_errno(error, "cannot look at %s", source);
	if (is_left_out(top, path, source, &status))
		return 0;
	_cleanup_free_ char *link = S_ISLNK(status.st_mode) ? read_link(AT_FDCWD, source) : NULL;
	if (link && (!is_followed(top, path, source, link) || stat(source, &status) < 0)) {
		add_item(plan, PLAN_LINK, top->target, path, link);
	} else if (S_ISREG(status.st_mode)) {
		bool log = path_below(path, "logs") || text_equal(path, "FETCH_HEAD") || path_below(path, "remotes") ||
			   path_below(path, "branches");
		if (is_among(path, essential) && access(source, R_OK) < 0 && errno != ENOENT)
			return error_errno(error, "cannot read %s", source);
		add_item(plan, log ? PLAN_LOG : PLAN_COPY, top->target, path, source);
		note_status(plan, &status);
	} else if (S_ISDIR(status.st_mode)) {
		if (holds_refs(path) || !has_entry(source, "HEAD") ||
		    !(has_entry(source, "objects") || has_entry(source, "commondir")))
			return add_directory(top, path, error);
		add_inner_top(top, path, source);
	}
	return 0;
}

static int add_directory(Top *top, const char *path, Error *error)
{
	_cleanup_free_ char *source = path_join(top->source, path);
	_cleanup_(strlist_clear) StringList names = { 0 };
	Planner *planner = top->planner;
	int result = 0;

	if (planner->depth >= DEPTH_MAX)
		return error_set(error, ERROR_LIMIT, "%s is nested too deeply", source);
	if (*path) {
		watch(planner->plan, source);
		add_item(planner->plan, PLAN_DIRECTORY, top->target, path, "");
	}
	_cleanup_close_ int fd = open(source, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0 || list_directory(fd, &names) < 0)
		return errno == ENOENT ? 0 : error_errno(error, "cannot list %s", source);
	close_fd(&fd);
	strlist_sort_paths(&names);
	planner->depth++;
	for (size_t i = 0; i < names.count && result == 0; i++) {
		_cleanup_free_ char *child = path_join(path, names.items[i]);
		if (!text_equal(child, "packed-refs"))
			result = add_entry(top, child, error);
	}
	planner->depth--;
	/* Last: a ref that git packs in the meantime is written here before its own file goes. */
	return result == 0 && !*path ? add_entry(top, "packed-refs", error) : result;
}

static int add_top(Planner *planner, const GitLocation *location, Share share, const char *target, Error *error)
{
	const char *source = share == SHARE_COMMON ? location->common : location->own;
	_cleanup_(top_clear) Top top = {
		.planner = planner, .location = location, .source = source, .target = target, .share = share
	};

	watch(planner->plan, source);
	strlist_add(&planner->sources, source);
	strlist_add(&planner->targets, target);
	add_item(planner->plan, PLAN_DIRECTORY, target, "", "");
	if (share != SHARE_COMMON && add_settings(&top, "config.worktree", error) < 0)
		return -1;
	if (text_equal(source, location->common) &&
	    (add_settings(&top, "config", error) < 0 || add_objects(&top, error) < 0))
		return -1;
	return add_directory(&top, "", error);
}

/* Where the git directory @source is in the layer, or NULL. */
static const char *target_of(const Planner *planner, const char *source)
{
	for (size_t i = planner->sources.count; i > 0; i--)
		if (text_equal(planner->sources.items[i - 1], source))
			return planner->targets.items[i - 1];
	return NULL;
}

/* A linked worktree's two directories become one; but two reftables cannot, so there the common one goes inside. */
static int add_private_copy(Planner *planner, const GitLocation *location, const char *dot_git, Error *error)
{
	if (text_equal(location->own, location->common))
		return add_top(planner, location, SHARE_ALL, dot_git, error);
	if (add_top(planner, location, SHARE_OWN, dot_git, error) < 0)
		return -1;
	bool apart = has_entry(location->common, "reftable");
	_cleanup_free_ char *common = path_join(dot_git, apart ? "shared" : "");
	if (apart)
		add_item(planner->plan, PLAN_TEXT, dot_git, "commondir", "shared\n");
	return add_top(planner, location, SHARE_COMMON, common, error);
}

static int add_repository(Planner *planner, const char *path, bool is_directory, Error *error)
{
	_cleanup_free_ char *directory = path_join(planner->checkout, path);
	_cleanup_free_ char *dot_git = path_join(path, ".git");
	_cleanup_(git_location_clear) GitLocation location = { 0 };

	int found = git_locate(directory, &location, error);
	if (found <= 0)
		return found;
	_cleanup_free_ char *objects = real_objects(location.common, error);
	if (!objects)
		return -1;
	const char *own = is_directory ? NULL : target_of(planner, location.own);
	if (own && target_of(planner, location.common)) {
		_cleanup_free_ char *pointer = xasprintf("gitdir: %s/%s\n", planner->checkout, own);
		add_item(planner->plan, PLAN_TEXT, dot_git, "", pointer);
	} else if (add_private_copy(planner, &location, dot_git, error) < 0) {
		return -1;
	}
	*ARRAY_PUSH(&planner->plan->manifest) = (GitRepository){
		.path = xstrdup(path),
		.own = xstrdup_or_null(target_of(planner, location.own)),
		.common = xstrdup_or_null(target_of(planner, location.common)),
		.store = xstrdup(pool_name(objects).text),
	};
	return 0;
}

static void add_repositories(Planner *planner, const StringList *paths, bool directories)
{
	ARRAY_FOREACH(path, paths) {
		_cleanup_free_ char *directory = path_join(planner->checkout, *path);
		_cleanup_free_ char *dot_git = path_join(directory, ".git");
		size_t items = planner->plan->count;
		size_t tops = planner->sources.count;
		struct stat status;
		Error cause;

		if (directories)
			watch(planner->plan, directory);
		if (lstat(dot_git, &status) < 0 || S_ISDIR(status.st_mode) != directories)
			continue;
		if (directories)
			watch(planner->plan, dot_git); /* also one that `git init` has yet to fill */
		if (add_repository(planner, *path, directories, &cause) < 0)
			leave_out(planner, items, tops, directory, &cause);
	}
}

static int compare_repositories(const void *a, const void *b)
{
	return path_compare(((const GitRepository *)a)->path, ((const GitRepository *)b)->path);
}

void plan_make(Plan *plan, const GitSource *source)
{
	Planner planner = { .plan = plan, .checkout = source->checkout };

	plan->digest = HASH_START;
	/* Directories first, since the files may point into them. */
	add_repositories(&planner, source->repositories, true);
	add_repositories(&planner, source->repositories, false);
	array_sort(plan->manifest.items, plan->manifest.count, sizeof(GitRepository), compare_repositories);
	ARRAY_FOREACH(warning, &plan->warnings)
		plan->digest = hash_text(plan->digest, *warning);
	strlist_clear(&planner.sources);
	strlist_clear(&planner.targets);
}
