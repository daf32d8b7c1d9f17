/*
 * Carries out a plan. Git may be at work in the checkout all the while, so the plan is made again afterwards, and the
 * copy repeated if it differs. The pool is filled last: git writes objects before the refs and indexes that name them.
 */
#include "overlay/git/git_layer.h"

#include "overlay/git/plan.h"
#include "overlay/git/refs.h"
#include "overlay/git/secrets.h"
#include "src/base/file.h"
#include "src/base/path.h"

#define ATTEMPTS_MAX 4
#define LOG_SIZE_MAX (256 * MIB)
/* A file this much older than the previous layer cannot have changed since and kept its time. */
#define SETTLED_SECONDS 2

typedef struct Writer {
	int tree;
	int previous; /* its tree, or -1 */
	time_t settled;
	StringList *warnings;
} Writer;

static void writer_clear(Writer *writer)
{
	close_fd(&writer->tree);
	close_fd(&writer->previous);
}

uint64_t git_layer_digest(const GitSource *source, void (*watch)(void *context, const char *directory), void *context)
{
	_cleanup_(plan_clear) Plan plan = { .watch = watch, .context = context };

	plan_make(&plan, source);
	return plan.digest;
}

static bool link_previous(const Writer *writer, const char *target)
{
	return linkat(writer->previous, target, writer->tree, target, 0) == 0;
}

static bool previous_holds(const Writer *writer, const char *target, const char *data, size_t size)
{
	_cleanup_(buffer_clear) Buffer old = { 0 };
	struct stat status;
	_cleanup_close_ int fd = writer->previous < 0 ? -1 : open_regular_beneath(writer->previous, target, &status);

	return fd >= 0 && (size_t)status.st_size == size && read_all(fd, size, &old) == 0 && old.size == size &&
	       memcmp(buffer_text(&old), data, size) == 0;
}

static int create_file(const Writer *writer, const char *target, mode_t mode)
{
	return openat(writer->tree, target, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
}

static int write_text(const Writer *writer, const char *target, const char *text)
{
	if (previous_holds(writer, target, text, strlen(text)) && link_previous(writer, target))
		return 0;
	_cleanup_close_ int fd = create_file(writer, target, 0644);
	return fd < 0 ? -1 : write_all(fd, text, strlen(text));
}

static mode_t copy_mode(const struct stat *original)
{
	return (original->st_mode & ACCESSPERMS) | S_IRUSR;
}

static bool is_unchanged(const Writer *writer, const PlanItem *item, int from, const struct stat *original)
{
	_cleanup_(buffer_clear) Buffer content = { 0 };
	struct stat old;

	if (writer->previous < 0 || fstatat(writer->previous, item->target, &old, AT_SYMLINK_NOFOLLOW) < 0 ||
	    old.st_mode != (S_IFREG | copy_mode(original)) || old.st_size != original->st_size ||
	    old.st_mtim.tv_sec != original->st_mtim.tv_sec || old.st_mtim.tv_nsec != original->st_mtim.tv_nsec)
		return false;
	if (original->st_ctim.tv_sec < writer->settled && original->st_size > (off_t)KIB)
		return true;
	/* Refs all have one size, and a rename can bring in an old one. */
	return read_all(from, (size_t)original->st_size, &content) == 0 &&
	       previous_holds(writer, item->target, buffer_text(&content), content.size);
}

/* `git pull https://token@host/x` leaves its arguments in the reflog. */
static int copy_log(int from, int to)
{
	_cleanup_(buffer_clear) Buffer text = { 0 };
	_cleanup_(buffer_clear) Buffer clean = { 0 };

	if (lseek(from, 0, SEEK_SET) < 0 || read_all(from, LOG_SIZE_MAX, &text) < 0)
		return errno == EFBIG ? 0 : -1;
	secrets_scrub_urls(buffer_text(&text), text.size, &clean);
	return write_all(to, clean.data, clean.size);
}

static int write_copy(const Writer *writer, const PlanItem *item)
{
	_cleanup_close_ int from = open(item->source, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	struct stat original;

	if (from < 0 && errno == EACCES) {
		strlist_take(writer->warnings, xasprintf("sessions lack %s: it is not yours to read", item->source));
		return 0;
	}
	if (from < 0 || fstat(from, &original) < 0)
		return errno == ENOENT || errno == ENOTDIR ? 0 : -1;
	if (!S_ISREG(original.st_mode) ||
	    (is_unchanged(writer, item, from, &original) && link_previous(writer, item->target)))
		return 0;
	_cleanup_close_ int to = create_file(writer, item->target, 0600);
	if (to < 0 || (item->kind == PLAN_LOG ? copy_log(from, to) : copy_content(from, to, original.st_size)) < 0 ||
	    fchmod(to, copy_mode(&original)) < 0)
		return -1;
	return futimens(to, (struct timespec[]){ original.st_atim, original.st_mtim });
}

static int write_item(const Writer *writer, const PlanItem *item)
{
	switch (item->kind) {
	case PLAN_DIRECTORY:
		return mkdirat(writer->tree, item->target, 0755);
	case PLAN_TEXT:
		return write_text(writer, item->target, item->source);
	case PLAN_LINK:
		return symlinkat(item->source, writer->tree, item->target);
	default:
		return write_copy(writer, item);
	}
}

static int write_tree(Writer *writer, const Plan *plan, const char *directory, Error *error)
{
	_cleanup_free_ char *tree = layer_file(directory, "", "");

	close_fd(&writer->tree);
	if (remove_tree(AT_FDCWD, tree) == 0 && mkdir(tree, 0755) == 0)
		writer->tree = open(tree, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (writer->tree < 0)
		return error_errno(error, "cannot make %s", tree);
	ARRAY_FOREACH(repository, &plan->manifest)
		if (make_directories(writer->tree, repository->path, 0755) < 0)
			return error_errno(error, "cannot make %s in %s", repository->path, tree);
	ARRAY_FOREACH(item, plan)
		if (write_item(writer, item) < 0 && errno != EEXIST)
			return error_errno(error, "cannot copy %s for sessions", item->target);
	return 0;
}

/* A session sees the mode and time that the topmost layer gives a directory. */
static int dress_directories(const Writer *writer, const Manifest *manifest, Tree *head, Error *error)
{
	_cleanup_(strlist_clear) StringList paths = { 0 };

	strlist_add(&paths, "");
	ARRAY_FOREACH(repository, manifest) {
		_cleanup_free_ char *path = xstrdup(repository->path);
		for (; *path; path_strip_last(path))
			strlist_add(&paths, path);
	}
	strlist_sort_paths(&paths);
	for (size_t i = paths.count; i > 0; i--) {
		const char *path = *paths.items[i - 1] ? paths.items[i - 1] : ".";
		_cleanup_(version_clear) Version version = { 0 };

		if (tree_find(head, paths.items[i - 1], &version, error) < 0)
			return -1;
		if (version.kind == VERSION_DIRECTORY &&
		    (utimensat(writer->tree, path, (struct timespec[]){ version.mtime, version.mtime }, 0) < 0 ||
		     fchmodat(writer->tree, path, version.mode, 0) < 0))
			return error_errno(error, "cannot set the mode of %s in the git layer", path);
	}
	return 0;
}

static bool is_shared(const char *previous, const char *directory, const char *path, const char *name)
{
	_cleanup_free_ char *old_path = layer_file(previous, path, name);
	_cleanup_free_ char *new_path = layer_file(directory, path, name);
	struct stat old;
	struct stat new;

	return stat(old_path, &old) == 0 && stat(new_path, &new) == 0 && old.st_ino == new.st_ino;
}

static bool read_head(const char *directory, const GitRepository *repository, GitHead *head)
{
	_cleanup_free_ char *own = layer_file(directory, repository->own, "");
	_cleanup_free_ char *common = layer_file(directory, repository->common, "");

	return refs_read_head_at(own, common, head);
}

static bool listing_stands(const char *previous, const char *directory, const GitRepository *repository,
			   ListingKind kind)
{
	GitHead old;
	GitHead new;

	if (kind == LISTING_INDEX)
		return is_shared(previous, directory, repository->own, "index");
	if (read_head(previous, repository, &old) && read_head(directory, repository, &new))
		return text_equal(old.commit, new.commit);
	return is_shared(previous, directory, repository->own, "reftable/tables.list") &&
	       is_shared(previous, directory, repository->common, "reftable/tables.list");
}

/* A listing that is not carried over is made again when it is needed. */
static void carry_listings(const Manifest *manifest, const char *previous, const char *directory)
{
	ARRAY_FOREACH(repository, manifest) {
		for (ListingKind kind = 0; kind < LISTING_KIND_COUNT; kind++) {
			_cleanup_free_ char *old = layer_listing_file(previous, repository, kind);
			_cleanup_free_ char *new = layer_listing_file(directory, repository, kind);

			if (access(old, F_OK) == 0 && listing_stands(previous, directory, repository, kind))
				(void)linkat(AT_FDCWD, old, AT_FDCWD, new, 0);
		}
	}
}

static void open_previous(Writer *writer, const char *previous)
{
	_cleanup_free_ char *tree = layer_file(previous, "", "");
	struct stat status;

	writer->previous = open(tree, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (writer->previous >= 0 && fstat(writer->previous, &status) == 0)
		writer->settled = status.st_ctim.tv_sec - SETTLED_SECONDS;
}

int git_layer_write(const GitSource *source, Tree *head, const char *previous, const char *directory,
		    StringList *warnings, Error *error)
{
	_cleanup_(strlist_clear) StringList present = { 0 };
	_cleanup_(plan_clear) Plan plan = { 0 };
	_cleanup_(writer_clear) Writer writer = { .tree = -1, .previous = -1, .warnings = &plan.warnings };
	GitSource wanted = { .checkout = source->checkout, .repositories = &present, .pool = source->pool };

	ARRAY_FOREACH(path, source->repositories) {
		int kind = **path ? tree_kind(head, *path, error) : VERSION_DIRECTORY;
		if (kind < 0)
			return -1;
		if (kind == VERSION_DIRECTORY)
			strlist_add(&present, *path);
	}
	if (previous)
		open_previous(&writer, previous);
	for (unsigned attempt = 1;; attempt++) {
		plan_make(&plan, &wanted);
		if (write_tree(&writer, &plan, directory, error) < 0)
			return -1;
		if (attempt == ATTEMPTS_MAX || git_layer_digest(&wanted, NULL, NULL) == plan.digest)
			break;
		plan_clear(&plan);
	}
	if (pool_fill(source->pool, &plan.stores, &plan.warnings, error) < 0 ||
	    manifest_write(&plan.manifest, directory, error) < 0)
		return -1;
	if (previous)
		carry_listings(&plan.manifest, previous, directory);
	strlist_add_all(warnings, &plan.warnings);
	return dress_directories(&writer, &plan.manifest, head, error);
}

int git_pool_prune(const GitSource *source, Error *error)
{
	_cleanup_(plan_clear) Plan plan = { 0 };

	plan_make(&plan, source);
	return pool_prune(source->pool, &plan.stores, error);
}
