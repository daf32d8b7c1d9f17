#include "overlay/git/own_layer.h"

#include <stdio.h>
#include <sys/xattr.h>

#include "overlay/git/state_internal.h"
#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/text.h"

#define SOURCE_LINK "checkout"
#define RECORD_FILE "start"
#define RECORD_FORMAT 1
#define RECORD_SIZE_MAX (64 * MIB)

/* What the checkout is in the midst of is not the session's to finish. */
static const char *const unfinished[] = {
	"MERGE_HEAD",	"MERGE_MSG", "MERGE_MODE",	 "MERGE_RR",	 "MERGE_AUTOSTASH", "AUTO_MERGE",
	"SQUASH_MSG",	"ORIG_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD",	 "REBASE_HEAD",	    "BISECT_LOG",
	"BISECT_START", "sequencer", "rebase-merge",	 "rebase-apply",
};

void own_start_clear(OwnStart *start)
{
	free(start->from);
	strlist_clear(&start->paths);
	strlist_clear(&start->bases);
	strlist_clear(&start->taken);
	*start = (OwnStart){ 0 };
}

const char *own_start_base(const OwnStart *start, const char *repository)
{
	for (size_t i = 0; i < start->paths.count; i++)
		if (text_equal(start->paths.items[i], repository))
			return start->bases.items[i];
	return NULL;
}

static int write_record(int directory, const OwnStart *start)
{
	_cleanup_(buffer_clear) Buffer bytes = { 0 };

	buffer_put_u32(&bytes, RECORD_FORMAT);
	buffer_put_string(&bytes, start->from ? start->from : "");
	buffer_put_string(&bytes, start->origin.branch);
	buffer_put_string(&bytes, start->origin.commit);
	strlist_put(&bytes, &start->paths);
	strlist_put(&bytes, &start->bases);
	strlist_put(&bytes, &start->taken);
	return write_file(directory, RECORD_FILE, bytes.data, bytes.size, 0644);
}

int own_start_read(const char *directory, OwnStart *start, Error *error)
{
	_cleanup_free_ char *path = path_join(directory, RECORD_FILE);
	_cleanup_(buffer_clear) Buffer bytes = { 0 };

	if (read_file(AT_FDCWD, path, RECORD_SIZE_MAX, &bytes) < 0)
		return error_errno(error, "cannot read %s", path);
	Reader reader = { .data = bytes.data, .size = bytes.size };
	bool known = reader_u32(&reader) == RECORD_FORMAT;
	const char *from = reader_string(&reader);
	start->from = *from ? xstrdup(from) : NULL;
	snprintf(start->origin.branch, sizeof(start->origin.branch), "%s", reader_string(&reader));
	snprintf(start->origin.commit, sizeof(start->origin.commit), "%s", reader_string(&reader));
	strlist_get(&reader, &start->paths);
	strlist_get(&reader, &start->bases);
	strlist_get(&reader, &start->taken);
	if (known && !reader.failed && start->paths.count == start->bases.count)
		return 0;
	own_start_clear(start);
	return error_set(error, ERROR_FAILED, "%s is damaged, or from a newer ephrun", path);
}

static int open_directory(int parent, const char *path)
{
	return open_beneath(parent, path, O_RDONLY | O_DIRECTORY, 0);
}

static int enter_directory(int parent, const char *name)
{
	return mkdirat(parent, name, 0755) < 0 && errno != EEXIST ? -1 : open_directory(parent, name);
}

typedef int Visit(int from, int to, const char *name, const struct stat *status, unsigned depth);

static int visit_entries(int from, int to, Visit *visit, unsigned depth)
{
	_cleanup_(strlist_clear) StringList names = { 0 };
	struct stat status;

	if (depth > TREE_DEPTH_MAX) {
		errno = ELOOP;
		return -1;
	}
	if (list_directory(from, &names) < 0)
		return -1;
	ARRAY_FOREACH(name, &names)
		if (fstatat(from, *name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
		    visit(from, to, *name, &status, depth + 1) < 0)
			return -1;
	return 0;
}

static int descend(int from, int to, const char *name, Visit *visit, unsigned depth)
{
	_cleanup_close_ int source = open_directory(from, name);
	_cleanup_close_ int target = source < 0 ? -1 : enter_directory(to, name);

	return target < 0 ? -1 : visit_entries(source, target, visit, depth);
}

static int link_entry(int from, int to, const char *name, const struct stat *status, unsigned depth)
{
	if (!S_ISDIR(status->st_mode))
		return linkat(from, name, to, name, 0);
	if (descend(from, to, name, link_entry, depth) < 0 || fchmodat(to, name, status->st_mode & ALLPERMS, 0) < 0)
		return -1;
	return utimensat(to, name, (struct timespec[]){ status->st_atim, status->st_mtim }, 0);
}

static bool is_opaque(int parent, const char *name)
{
	_cleanup_close_ int fd = open_directory(parent, name);
	char value;

	return fd >= 0 && fgetxattr(fd, OPAQUE_ATTRIBUTE, &value, 1) == 1 && value == 'y';
}

/* Does to @to what overlayfs would show. Git's filters ran there, so only files and directories are taken. */
static int overlay_entry(int from, int to, const char *name, const struct stat *status, unsigned depth)
{
	struct stat below;
	bool merges = S_ISDIR(status->st_mode) && !is_opaque(from, name) &&
		      fstatat(to, name, &below, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(below.st_mode);

	if (!merges && remove_tree(to, name) < 0)
		return -1;
	if (S_ISDIR(status->st_mode))
		return descend(from, to, name, overlay_entry, depth);
	return S_ISREG(status->st_mode) ? linkat(from, name, to, name, 0) : 0;
}

static int overlay_directory(int upper, int tree, const char *path)
{
	_cleanup_close_ int source = open_directory(upper, path);

	if (source < 0)
		return errno == ENOENT ? 0 : -1;
	_cleanup_close_ int target = open_directory(tree, path);
	return target < 0 ? -1 : visit_entries(source, target, overlay_entry, 0);
}

static int overlay_repository(int upper, int tree, const GitRepository *repository)
{
	if (overlay_directory(upper, tree, repository->common) < 0 ||
	    (!path_below(repository->own, repository->common) && overlay_directory(upper, tree, repository->own) < 0))
		return -1;
	_cleanup_close_ int own = open_directory(tree, repository->own);
	for (size_t i = 0; own >= 0 && i < ARRAY_SIZE(unfinished); i++)
		if (remove_tree(own, unfinished[i]) < 0)
			return -1;
	return own < 0 ? -1 : 0;
}

int own_layer_write(GitState *source, int upper, const OwnStart *start, const char *directory, Error *error)
{
	const Manifest *manifest = git_state_manifest(source, error);
	_cleanup_free_ char *link = path_join("..", path_name(git_state_directory(source)));
	_cleanup_close_ int from = open(git_state_directory(source), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	_cleanup_close_ int to = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct stat status;

	if (!manifest)
		return -1;
	if (from < 0 || to < 0 || fstatat(from, "tree", &status, 0) < 0 ||
	    link_entry(from, to, "tree", &status, 0) < 0 || symlinkat(link, to, SOURCE_LINK) < 0 ||
	    write_record(to, start) < 0)
		return error_errno(error, "cannot write a git layer to %s", directory);
	_cleanup_close_ int tree = open_directory(to, "tree");
	ARRAY_FOREACH(repository, manifest)
		if (own_start_base(start, repository->path) && overlay_repository(upper, tree, repository) < 0)
			return error_errno(error, "cannot write %s to %s", repository->own, directory);
	return 0;
}

char *own_layer_source(int directory, const char *path)
{
	_cleanup_free_ char *link = path_join(path, SOURCE_LINK);
	_cleanup_free_ char *target = read_link(directory, link);

	return target ? xstrdup(path_name(target)) : NULL;
}

/* An object is named for its content, so one that is there is right, as long as none is ever there in part. */
static int send_entry(int from, int to, const char *name, const struct stat *status, unsigned depth)
{
	if (S_ISDIR(status->st_mode))
		return text_equal(name, "info") ? 0 : descend(from, to, name, send_entry, depth);
	if (!S_ISREG(status->st_mode) || faccessat(to, name, F_OK, AT_SYMLINK_NOFOLLOW) == 0)
		return 0;
	_cleanup_free_ char *temporary = xasprintf("tmp_obj_%s", random_hex(12).text);
	_cleanup_close_ int source = open_beneath(from, name, O_RDONLY, 0);
	_cleanup_close_ int target = source < 0 ? -1 : open_beneath(to, temporary, O_WRONLY | O_CREAT | O_EXCL, 0444);
	if (target < 0)
		return -1;
	if (copy_content(source, target, (uint64_t)status->st_size) == 0 && renameat(to, temporary, to, name) == 0)
		return 0;
	int cause = errno;
	(void)unlinkat(to, temporary, 0);
	errno = cause;
	return -1;
}

int own_layer_send_objects(const char *directory, const GitRepository *repository, int project, Error *error)
{
	static const char *const stores[] = { "objects", "lfs" };
	_cleanup_free_ char *tree = layer_file(directory, "", "");
	_cleanup_close_ int root = open(tree, O_PATH | O_DIRECTORY | O_CLOEXEC);
	_cleanup_close_ int from = root < 0 ? -1 : open_directory(root, repository->common);
	_cleanup_close_ int to = from < 0 ? -1 : open_directory(project, repository->common);

	for (size_t i = 0; i < ARRAY_SIZE(stores); i++)
		if (to < 0 || (faccessat(from, stores[i], F_OK, AT_SYMLINK_NOFOLLOW) == 0 &&
			       descend(from, to, stores[i], send_entry, 0) < 0))
			return error_errno(error, "cannot add objects to %s in the session", repository->common);
	return 0;
}
