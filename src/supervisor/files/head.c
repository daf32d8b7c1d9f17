#include "src/supervisor/files/head.h"

#include <limits.h>

#include "runtime/files/window.h"
#include "src/base/file.h"
#include "src/base/path.h"

/* As in the kernel. */
#define LINKS_MAX 40

/* A path on its way through head. */
typedef struct Walk {
	Tree *tree;
	const char *root; /* the project's, absolute */
	const FileCall *call;
	char *reached; /* a project path */
	Version version; /* of that */
	unsigned links;
} Walk;

static void walk_clear(Walk *walk)
{
	version_clear(&walk->version);
	free(walk->reached);
	tree_free(walk->tree);
}

static int leaves_project(const Walk *walk, Error *error)
{
	error_set(error, ERROR_NOT_FOUND, "%.500s leads out of the project, %s, which is all that head holds",
		  walk->call->path, walk->root);
	return error_hint(error, "give a workspace_session_id to see what a command in that session would");
}

/* Takes over @path. */
static int move_to(Walk *walk, char *path, Error *error)
{
	replace_string(&walk->reached, path);
	version_clear(&walk->version);
	if (!*path) {
		walk->version = version_directory(0755);
		return 0;
	}
	if (tree_check_path(path, error) < 0 || tree_find(walk->tree, path, &walk->version, error) < 0)
		return -1;
	if (walk->version.kind != VERSION_ABSENT)
		return 0;
	file_call_failure(walk->call, ENOENT, error);
	if (path_has_part(path, ".git"))
		error_format_hint(error, "only sessions have git directories: give a workspace_session_id");
	return -1;
}

static int walk_path(Walk *walk, const char *path, bool follow, Error *error);

static int follow_link(Walk *walk, Error *error)
{
	_cleanup_(buffer_clear) Buffer target = { 0 };
	_cleanup_free_ char *link = xstrdup(walk->reached);

	if (++walk->links > LINKS_MAX)
		return file_call_failure(walk->call, ELOOP, error);
	if (version_read(&walk->version, PATH_MAX, &target, error) < 0 ||
	    move_to(walk, path_parent(walk->reached), error) < 0)
		return -1;
	if (walk_path(walk, buffer_text(&target), true, error) == 0)
		return 0;
	if (error->errnum == ENOENT && !path_has_part(walk->reached, ".git"))
		error_format_hint(error, "%.300s is a link, and its target, %.300s, is missing in head", link,
				  buffer_text(&target));
	return -1;
}

static int walk_path(Walk *walk, const char *path, bool follow, Error *error)
{
	if (*path == '/') {
		if (!(path = path_below(path, walk->root)))
			return leaves_project(walk, error);
		move_to(walk, xstrdup(""), error);
	}
	for (bool last = false; !last; path += strcspn(path, "/") + 1) {
		size_t length = strcspn(path, "/");
		_cleanup_free_ char *name = xstrndup(path, length);
		bool up = text_equal(name, "..");

		last = path[length] == '\0';
		if (walk->version.kind != VERSION_DIRECTORY)
			return file_call_failure(walk->call, ENOTDIR, error);
		if (!*name || text_equal(name, "."))
			continue;
		if (up && !*walk->reached)
			return leaves_project(walk, error);
		if (move_to(walk, up ? path_parent(walk->reached) : path_join(walk->reached, name), error) < 0 ||
		    (walk->version.kind == VERSION_LINK && (follow || !last) && follow_link(walk, error) < 0))
			return -1;
	}
	return 0;
}

static FileEntry entry_of(const Version *version)
{
	static const mode_t types[] = {
		[VERSION_FILE] = S_IFREG,
		[VERSION_LINK] = S_IFLNK,
		[VERSION_DIRECTORY] = S_IFDIR,
		[VERSION_SPECIAL] = S_IFIFO,
	};

	return file_entry_from_stat(&(struct stat){ .st_mode = types[version->kind] | version->mode,
						    .st_size = (off_t)version->size,
						    .st_mtim = version->mtime });
}

static int read_part(const Walk *walk, FileAnswer *answer, Error *error)
{
	struct stat status;

	if (walk->version.kind != VERSION_FILE)
		return file_call_wrong_type(walk->call, answer->file.mode, error);
	/* We could override the mode, but a command could not. */
	if (!(walk->version.mode & S_IRUSR))
		return file_call_failure(walk->call, EACCES, error);
	_cleanup_close_ int fd = open_regular_beneath(walk->version.root, walk->version.path, &status);
	return fd < 0 ? file_call_failure(walk->call, errno, error) : file_read_window(fd, walk->call, answer, error);
}

static int list(const Walk *walk, FileAnswer *answer, Error *error)
{
	_cleanup_(strlist_clear) StringList names = { 0 };

	if (walk->version.kind != VERSION_DIRECTORY)
		return file_call_failure(walk->call, ENOTDIR, error);
	if (tree_list(walk->tree, walk->reached, &names, error) < 0)
		return -1;
	ARRAY_FOREACH(name, &names) {
		if (path_compare(*name, walk->call->other) <= 0)
			continue;
		answer->more = answer->entries.count == walk->call->limit;
		if (answer->more)
			break;
		_cleanup_free_ char *path = path_join(walk->reached, *name);
		_cleanup_(version_clear) Version version = { 0 };
		if (tree_find(walk->tree, path, &version, error) < 0)
			return -1;
		FileEntry *entry = ARRAY_PUSH(&answer->entries);
		*entry = entry_of(&version);
		entry->name = xstrdup(*name);
	}
	return 0;
}

int head_file_call(Request *request, const FileCall *call, FileAnswer *answer, Error *error)
{
	Sandbox *sandbox = request->sandbox;
	HOLD(&sandbox->stack_lock);
	_cleanup_(walk_clear) Walk walk = { .root = sandbox->path, .call = call };

	if (sandbox->ready)
		request_try_sync(request);
	else if (request_sync(request, &(SyncOptions){ 0 }, NULL, error) < 0)
		return -1;
	if (!(walk.tree = stack_tree(sandbox->stack, &sandbox->stack->state.head, error)) ||
	    move_to(&walk, xstrdup(""), error) < 0 ||
	    walk_path(&walk, call->path, call->action != FILE_STAT, error) < 0)
		return -1;
	answer->file = entry_of(&walk.version);
	if (call->action == FILE_READ)
		return read_part(&walk, answer, error);
	if (call->action == FILE_LIST)
		return list(&walk, answer, error);
	return walk.version.kind == VERSION_LINK ? version_read(&walk.version, PATH_MAX, &answer->content, error) : 0;
}
