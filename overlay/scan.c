#include "overlay/scan.h"

#include "overlay/git/location.h"
#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/shortage.h"

#define UNREADABLE_NAMED_MAX 10

typedef struct Scan {
	const Stack *stack;
	Checkout *checkout;
	const Caller *caller;
	EditList *edits;
	Error *error;
	uid_t user;
	size_t unreadable;
	size_t looked_at;
} Scan;

void edit_list_clear(EditList *edits)
{
	ARRAY_FOREACH(edit, edits)
		free(edit->path);
	free(edits->items);
	*edits = (EditList){ 0 };
}

static void add_edit(Scan *scan, const char *path, const Stamp *stamp, bool same_stamp)
{
	*ARRAY_PUSH(scan->edits) = (Edit){ .path = xstrdup(path), .stamp = *stamp, .same_stamp = same_stamp };
}

static int leave_out(Scan *scan, const char *path, const char *cause)
{
	if (scan->unreadable++ < UNREADABLE_NAMED_MAX)
		caller_warn(scan->caller, "cannot read %s: %s; sessions go without it", path, cause);
	return 0;
}

static int leave_out_errno(Scan *scan, const char *path)
{
	if (errno_is_shortage(errno))
		return error_errno(scan->error, "cannot read %s", path);
	return leave_out(scan, path, strerrordesc_np(errno));
}

/* The supervisor could read the user's own files whatever their modes; it keeps to what the modes say. */
static bool is_readable(const Scan *scan, int directory, const char *name, const struct stat *status)
{
	bool is_directory = S_ISDIR(status->st_mode);
	mode_t needed = is_directory ? S_IRUSR | S_IXUSR : S_IRUSR;

	if (S_ISLNK(status->st_mode) || scan->user == 0)
		return true;
	if (status->st_uid == scan->user)
		return (status->st_mode & needed) == needed;
	return faccessat(directory, name, is_directory ? R_OK | X_OK : R_OK, AT_EACCESS) == 0;
}

static int delete_beneath(Scan *scan, const char *path)
{
	_cleanup_(stamp_list_clear) StampList stamps = { 0 };

	if (stamp_load_directory(scan->stack, path, &stamps, scan->error) < 0)
		return -1;
	ARRAY_FOREACH(item, &stamps) {
		_cleanup_free_ char *child = path_join(path, item->path);

		add_edit(scan, child, &(Stamp){ 0 }, false);
		if (item->stamp.kind == VERSION_DIRECTORY && delete_beneath(scan, child) < 0)
			return -1;
	}
	return 0;
}

static int scan_directory(Scan *scan, int fd, const char *path, bool known);

static bool is_left_out(const Scan *scan, const char *path, const struct stat *status)
{
	const StringList *exclude = &scan->caller->policy->exclude;

	return same_file(status, &scan->checkout->store) ||
	       strlist_covers_path(&scan->checkout->git_directories, path) ||
	       (exclude->count > 0 && ignore_match_patterns(exclude, path, S_ISDIR(status->st_mode)) > 0);
}

/* @directory is -1 if it is gone. 1 if all beneath @path has been dealt with too. */
static int examine(Scan *scan, int directory, const char *path, const Stamp *stored, bool deep)
{
	const char *name = path_name(path);
	struct stat status = { 0 };
	Stamp now = { 0 };
	Error limit;

	if (directory >= 0 && fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
		if (!is_left_out(scan, path, &status))
			now = stamp_from_stat(&status);
	} else if (directory >= 0 && errno != ENOENT) {
		return leave_out_errno(scan, path) < 0 ? -1 : 1;
	}
	bool same = stamp_matches(stored, &now);
	if (!same && now.kind != VERSION_ABSENT) {
		if (tree_check_path(path, &limit) < 0)
			return leave_out(scan, "a path", limit.message) + 1;
		if (!is_readable(scan, directory, name, &status))
			return leave_out(scan, path, strerrordesc_np(EACCES)) + 1;
	}
	if (!same || stored->trust == STAMP_RECENT)
		add_edit(scan, path, &now, same);
	bool known = stored->kind == VERSION_DIRECTORY;
	if (now.kind != VERSION_DIRECTORY)
		return known && delete_beneath(scan, path) < 0 ? -1 : 1;
	if (!deep && known && stored->inode == now.inode && stored->mode == now.mode)
		return 0;
	_cleanup_close_ int fd = open_beneath(directory, name, O_RDONLY | O_DIRECTORY, 0);
	if (fd < 0)
		return errno == ENOENT || leave_out_errno(scan, path) == 0 ? 1 : -1;
	return scan_directory(scan, fd, path, known) < 0 ? -1 : 1;
}

static int scan_directory(Scan *scan, int fd, const char *path, bool known)
{
	_cleanup_(stamp_list_clear) StampList stamps = { 0 };
	_cleanup_(strlist_clear) StringList names = { 0 };
	size_t next = 0;

	watcher_add(&scan->checkout->watcher, fd, path);
	if (list_directory(fd, &names) < 0 && errno != ENOENT)
		return leave_out_errno(scan, *path ? path : ".");
	if (known && stamp_load_directory(scan->stack, path, &stamps, scan->error) < 0)
		return -1;
	ARRAY_FOREACH(item, &stamps)
		strlist_add(&names, item->path);
	strlist_sort_paths(&names);
	ARRAY_FOREACH(name, &names) {
		_cleanup_free_ char *child = path_join(path, *name);
		Stamp stored = { 0 };

		if (next < stamps.count && text_equal(stamps.items[next].path, *name))
			stored = stamps.items[next++].stamp;
		if (text_equal(*name, ".git"))
			strlist_add(&scan->checkout->repositories, path);
		else if (examine(scan, fd, child, &stored, true) < 0)
			return -1;
		if (++scan->looked_at % 4096 == 0)
			caller_progress(scan->caller, "Looking at the project", 0, 0);
	}
	return 0;
}

static int examine_suspect(Scan *scan, const char *path, bool deep)
{
	_cleanup_free_ char *parent = path_parent(path);
	_cleanup_close_ int directory = open_beneath(scan->checkout->fd, parent, O_PATH | O_DIRECTORY, 0);
	Stamp stored;

	if (directory < 0 && errno != ENOENT && errno != ENOTDIR && errno != ELOOP)
		return leave_out_errno(scan, path) < 0 ? -1 : 1;
	if (text_equal(path_name(path), ".git")) {
		strlist_add(&scan->checkout->repositories, parent);
		return 1;
	}
	if (stamp_load(scan->stack, path, &stored, scan->error) < 0)
		return -1;
	return examine(scan, directory, path, &stored, deep);
}

static int scan_suspects(Scan *scan, Suspects *suspects)
{
	const char *done = NULL;

	strlist_sort_paths(&suspects->deep);
	strlist_add_all(&suspects->shallow, &suspects->deep);
	/* The directories above have new times, and may themselves be new. */
	strlist_add_ancestors(&suspects->shallow);
	ARRAY_FOREACH(path, &suspects->shallow) {
		if (done && path_below(*path, done))
			continue;
		int whole = examine_suspect(scan, *path, strlist_has_path(&suspects->deep, *path));
		if (whole < 0)
			return -1;
		if (whole)
			done = *path;
	}
	return 0;
}

static void drop_gone_repositories(Checkout *checkout)
{
	_cleanup_(strlist_clear) StringList candidates = TAKE_STRUCT(checkout->repositories);

	strlist_sort_paths(&candidates);
	ARRAY_FOREACH(path, &candidates) {
		_cleanup_free_ char *git = path_join(*path, ".git");
		struct stat status;

		if (stat_beneath(checkout->fd, git, &status) == 0)
			strlist_add(&checkout->repositories, *path);
	}
}

static void note_git_directory(const Checkout *checkout, const char *absolute, StringList *paths)
{
	const char *path = path_below(absolute, checkout->path);

	if (path && *path && !path_has_part(path, ".git"))
		strlist_add(paths, path);
}

/* Hooks and credentials are no project files, whatever their directory is called. True if the list has changed. */
static bool find_git_directories(Checkout *checkout)
{
	_cleanup_(strlist_clear) StringList before = TAKE_STRUCT(checkout->git_directories);

	ARRAY_FOREACH(repository, &checkout->repositories) {
		_cleanup_(git_location_clear) GitLocation location = { 0 };
		_cleanup_free_ char *directory = path_join(checkout->path, *repository);
		Error ignored;

		if (git_locate(directory, &location, &ignored) <= 0)
			continue;
		note_git_directory(checkout, location.own, &checkout->git_directories);
		note_git_directory(checkout, location.common, &checkout->git_directories);
	}
	strlist_sort_paths(&checkout->git_directories);
	return strlist_hash(HASH_START, &before) != strlist_hash(HASH_START, &checkout->git_directories);
}

int scan_checkout(const Stack *stack, Checkout *checkout, Suspects *suspects, const Caller *caller, EditList *edits,
		  Error *error)
{
	Scan scan = { .stack = stack,
		      .checkout = checkout,
		      .caller = caller,
		      .edits = edits,
		      .error = error,
		      .user = geteuid() };
	uint64_t repositories = strlist_hash(HASH_START, &checkout->repositories);

	if (suspects->everything)
		strlist_clear(&checkout->repositories);
	int result =
		suspects->everything ? scan_directory(&scan, checkout->fd, "", true) : scan_suspects(&scan, suspects);
	drop_gone_repositories(checkout);
	suspects->git |= suspects->everything || repositories != strlist_hash(HASH_START, &checkout->repositories);
	if (result == 0 && suspects->git && find_git_directories(checkout)) {
		edit_list_clear(edits);
		suspects->everything = true;
		return scan_checkout(stack, checkout, suspects, caller, edits, error);
	}
	if (scan.unreadable > UNREADABLE_NAMED_MAX)
		caller_warn(caller,
			    "%zu more paths cannot be read; 'exclude' under [snapshot] in the settings leaves "
			    "paths out without a word",
			    scan.unreadable - UNREADABLE_NAMED_MAX);
	return result;
}
