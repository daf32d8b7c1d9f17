#include "overlay/tree.h"

#include <sys/sysmacros.h>
#include <sys/xattr.h>

#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/text.h"

/* What a bound on the count of paths allows for the length of each, on average. */
#define BYTES_PER_PATH 256

typedef struct Root {
	int fd;
	TreeSource source;
} Root;

/* One root's part in a merged directory. */
typedef struct Part {
	int fd;
	size_t root;
} Part;

typedef struct Directory {
	char *name;
	Part *items; /* topmost first; none if the path is no directory */
	size_t count;
	size_t capacity;
	size_t cut; /* the root that hides the lower ones here, by being opaque or no directory; else SIZE_MAX */
} Directory;

/* What the listing that is under way has found. */
typedef struct Listed {
	size_t count;
	size_t bytes;
} Listed;

struct Tree {
	struct {
		Root *items;
		size_t count;
		size_t capacity;
	} roots;
	/* The directories down to the one that was last asked for. The first borrows the roots' descriptors. */
	Directory open[TREE_DEPTH_MAX + 1];
	size_t depth;
	size_t bound; /* 0 for none */
	const TreeFilter *filter;
	Listed listed;
	bool shows_git;
};

bool is_whiteout(const struct stat *status)
{
	return S_ISCHR(status->st_mode) && status->st_rdev == makedev(0, 0);
}

int tree_check_path(const char *path, Error *error)
{
	size_t depth = 1;

	for (const char *at = path; (at = strchr(at, '/')); at++)
		depth++;
	if (depth <= TREE_DEPTH_MAX && strlen(path) <= TREE_PATH_MAX)
		return 0;
	error_set(error, ERROR_LIMIT, "the path %.80s... is deeper than %d directories or longer than %d bytes", path,
		  TREE_DEPTH_MAX, TREE_PATH_MAX);
	return error_hint(error, "remove it, or move it higher up");
}

Tree *tree_new(void)
{
	return xcalloc(1, sizeof(Tree));
}

static void close_down_to(Tree *tree, size_t depth)
{
	for (; tree->depth > depth; tree->depth--) {
		Directory *directory = &tree->open[tree->depth];

		ARRAY_FOREACH(part, directory)
			close_fd(&part->fd);
		free(directory->items);
		free(directory->name);
		*directory = (Directory){ 0 };
	}
}

void tree_free(Tree *tree)
{
	if (!tree)
		return;
	close_down_to(tree, 0);
	ARRAY_FOREACH(root, &tree->roots)
		close_fd(&root->fd);
	free(tree->roots.items);
	free(tree->open[0].items);
	free(tree);
}

int tree_add(Tree *tree, int directory, const char *path, TreeSource source, Error *error)
{
	int fd = openat(directory, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0)
		return error_errno(error, "cannot open the directory %s", path);
	close_down_to(tree, 0);
	*ARRAY_PUSH(&tree->open[0]) = (Part){ .fd = fd, .root = tree->roots.count };
	*ARRAY_PUSH(&tree->roots) = (Root){ .fd = fd, .source = source };
	return 0;
}

void tree_bound(Tree *tree, size_t count)
{
	tree->bound = count;
}

static int refuse_listing(const char *problem, size_t bound, Error *error)
{
	error_set(error, ERROR_LIMIT, "%s %zu files and directories", problem, bound);
	return error_hint(error,
			  "remove some, ignore their directory, or raise max_files under [publish] in your settings");
}

int tree_check_count(const Tree *tree, size_t count, Error *error)
{
	return tree->bound == 0 || count <= tree->bound
		       ? 0
		       : refuse_listing("the change has more than", tree->bound, error);
}

static int add_listed(Tree *tree, StringList *paths, const char *path, Error *error)
{
	strlist_add(paths, path);
	tree->listed.bytes += strlen(path);
	if (tree->bound > 0 && tree->listed.bytes / BYTES_PER_PATH > tree->bound)
		return refuse_listing("the change's paths are longer in all than is allowed for", tree->bound, error);
	return tree_check_count(tree, ++tree->listed.count, error);
}

void tree_filter(Tree *tree, const TreeFilter *filter)
{
	tree->filter = filter;
}

void tree_show_git(Tree *tree)
{
	close_down_to(tree, 0);
	tree->shows_git = true;
}

static bool is_hidden(const Tree *tree, const char *name)
{
	return !tree->shows_git && text_equal(name, ".git");
}

static bool is_opaque(const Tree *tree, const Part *part)
{
	char value;

	if (tree->roots.items[part->root].source == TREE_PLAIN || part->root + 1 == tree->roots.count)
		return false;
	return fgetxattr(part->fd, OPAQUE_ATTRIBUTE, &value, 1) == 1 && value == 'y';
}

static int descend(Tree *tree, const char *name, const char *path, Error *error)
{
	const Directory *parent = &tree->open[tree->depth];
	Directory *directory = &tree->open[++tree->depth];

	directory->name = xstrdup(name);
	directory->cut = SIZE_MAX;
	if (is_hidden(tree, name))
		return 0;
	ARRAY_FOREACH(above, parent) {
		int fd = openat(above->fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

		if (fd < 0 && errno == ENOENT)
			continue;
		if (fd < 0 && (errno == ENOTDIR || errno == ELOOP)) {
			directory->cut = above->root;
			break;
		}
		if (fd < 0) {
			error_errno(error, "cannot open a directory on the way to %s", path);
			close_down_to(tree, tree->depth - 1);
			return -1;
		}
		Part *part = ARRAY_PUSH(directory);
		*part = (Part){ .fd = fd, .root = above->root };
		if (is_opaque(tree, part)) {
			directory->cut = part->root;
			break;
		}
	}
	return 0;
}

static const Directory *enter(Tree *tree, const char *path, Error *error)
{
	_cleanup_free_ char *copy = xstrdup(path);
	char *rest = *path ? copy : NULL;
	size_t depth = 0;

	if (tree_check_path(path, error) < 0)
		return NULL;
	for (const char *name; (name = strsep(&rest, "/")); depth++) {
		if (!*name || text_equal(name, "..")) {
			error_set(error, ERROR_USAGE, "%s is not a path within the project", path);
			return NULL;
		}
		if (depth < tree->depth && text_equal(tree->open[depth + 1].name, name))
			continue;
		close_down_to(tree, depth);
		if (descend(tree, name, path, error) < 0)
			return NULL;
	}
	return &tree->open[depth];
}

/* 1 and the root that holds @name, or 0 if the merged directory lacks it. */
static int find_name(const Tree *tree, const Directory *directory, const char *name, struct stat *status,
		     const Root **root)
{
	if (is_hidden(tree, name) || text_equal(name, ".."))
		return 0;
	ARRAY_FOREACH(part, directory) {
		if (fstatat(part->fd, name, status, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) == 0) {
			*root = &tree->roots.items[part->root];
			return (*root)->source == TREE_PLAIN || !is_whiteout(status);
		}
		if (errno != ENOENT)
			return -1;
	}
	return 0;
}

int tree_find(Tree *tree, const char *path, Version *version, Error *error)
{
	_cleanup_free_ char *parent = path_parent(path);
	const Directory *directory = enter(tree, parent, error);
	const Root *root = NULL;
	struct stat status;

	*version = (Version){ 0 };
	if (!directory)
		return -1;
	int found = find_name(tree, directory, path_name(path), &status, &root);
	if (found <= 0)
		return found < 0 ? error_errno(error, "cannot look up %s", path) : 0;
	*version = version_from_stat(&status, root->fd, path);
	version->immutable = root->source == TREE_LAYER;
	return 0;
}

int tree_kind(Tree *tree, const char *path, Error *error)
{
	_cleanup_(version_clear) Version version = { 0 };

	return tree_find(tree, path, &version, error) < 0 ? -1 : (int)version.kind;
}

/* The names in the parts that come from the first @root_count roots, whiteouts among them. */
static int list_parts(const Directory *directory, size_t root_count, const char *path, StringList *names, Error *error)
{
	ARRAY_FOREACH(part, directory)
		if (part->root < root_count && list_directory(part->fd, names) < 0 && errno != ENOENT)
			return error_errno(error, "cannot list the directory %s", *path ? path : ".");
	strlist_sort_paths(names);
	return 0;
}

int tree_list(Tree *tree, const char *path, StringList *names, Error *error)
{
	_cleanup_(strlist_clear) StringList all = { 0 };
	const Directory *directory = enter(tree, path, error);

	if (!directory || list_parts(directory, tree->roots.count, path, &all, error) < 0)
		return -1;
	ARRAY_FOREACH(name, &all) {
		const Root *root;
		struct stat status;
		int found = find_name(tree, directory, *name, &status, &root);

		if (found < 0)
			return error_errno(error, "cannot look up %s in %s", *name, *path ? path : ".");
		if (found)
			strlist_take(names, TAKE_POINTER(*name));
	}
	strlist_sort_paths(names);
	return 0;
}

static bool is_skipped(Tree *tree, const TreeFilter *filter, const char *path)
{
	Error later;

	return filter && tree_kind(tree, path, &later) == VERSION_DIRECTORY &&
	       filter->skips(filter->context, path, true);
}

static int list_beneath(Tree *tree, const char *path, StringList *paths, Error *error)
{
	_cleanup_(strlist_clear) StringList names = { 0 };

	if (tree_list(tree, path, &names, error) < 0)
		return -1;
	ARRAY_FOREACH(name, &names) {
		_cleanup_free_ char *child = path_join(path, *name);

		if (!is_skipped(tree, tree->filter, child) &&
		    (add_listed(tree, paths, child, error) < 0 || list_beneath(tree, child, paths, error) < 0))
			return -1;
	}
	return 0;
}

int tree_list_beneath(Tree *tree, const char *path, StringList *paths, Error *error)
{
	tree->listed = (Listed){ 0 };
	return list_beneath(tree, path, paths, error);
}

static int list_top(Tree *tree, size_t count, const TreeFilter *filter, const char *path, StringList *paths,
		    StringList *opaque, Error *error)
{
	_cleanup_(strlist_clear) StringList names = { 0 };
	const Directory *directory = enter(tree, path, error);

	if (!directory || list_parts(directory, count, path, &names, error) < 0)
		return -1;
	if (opaque && *path && directory->count > 0 && directory->cut < count)
		strlist_add(opaque, path);
	ARRAY_FOREACH(name, &names) {
		if (is_hidden(tree, *name))
			continue;
		_cleanup_free_ char *child = path_join(path, *name);
		if (is_skipped(tree, filter, child))
			continue;
		if (add_listed(tree, paths, child, error) < 0 ||
		    list_top(tree, count, filter, child, paths, opaque, error) < 0)
			return -1;
	}
	return 0;
}

int tree_list_top(Tree *tree, size_t count, StringList *paths, StringList *opaque, Error *error)
{
	return tree_list_top_but(tree, count, tree->filter, paths, opaque, error);
}

int tree_list_top_but(Tree *tree, size_t count, const TreeFilter *filter, StringList *paths, StringList *opaque,
		      Error *error)
{
	tree->listed = (Listed){ 0 };
	return list_top(tree, count, filter, "", paths, opaque, error);
}
