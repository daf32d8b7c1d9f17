/* mission.export: a mission on an image, as a tree and a file of settings for systemd-nspawn. */
#include <stdio.h>

#include "overlay/git/git_layer.h"
#include "src/base/path.h"
#include "src/mission/directory/copy.h"
#include "src/mission/directory/machine.h"
#include "src/mission/directory/stay.h"
#include "src/supervisor/agent/place.h"
#include "src/supervisor/export/destination.h"
#include "src/supervisor/image/commit.h"
#include "src/supervisor/image/root.h"

/* A session borrows git's objects below /run, where systemd-nspawn mounts a tmpfs. */
#define EXPORTED_POOL "/var/lib/ephrun/objects"
#define ALTERNATES "/objects/info/alternates"
#define ALTERNATES_MAX (64 * KIB)
#define LINK_HOPS_MAX 40

typedef struct Machine {
	Request *request;
	Session *session;
	int tree;
} Machine;

static bool is_cancelled(void *context)
{
	const Request *request = ((const Machine *)context)->request;

	return request->supervisor->stopping || waiting_is_revoked(request) ||
	       (request->connection && connection_is_gone(request->connection));
}

/*
 * Opens the directory at the absolute @path, which is made if need be. Links are read as they would be with @tree for
 * the root, and the kernel follows none. Fails with errno.
 */
static int make_in_tree(int tree, const char *path, unsigned hops)
{
	for (size_t end = 0; path[end] && path[end + 1];) {
		end += 1 + strcspn(path + end + 1, "/");
		_cleanup_free_ char *part = xstrndup(path, end);
		_cleanup_close_ int parent = open_parent_beneath(tree, part + 1);
		if (parent < 0)
			return -1;
		_cleanup_free_ char *link = read_link(parent, path_name(part));
		if (link && hops < LINK_HOPS_MAX) {
			_cleanup_free_ char *above = path_parent(part);
			_cleanup_free_ char *spliced = xasprintf("%s%s", link, path + end);
			_cleanup_free_ char *next = path_absolute(above, spliced);
			return make_in_tree(tree, next, hops + 1);
		}
		if (mkdirat(parent, path_name(part), 0755) < 0 && errno != EEXIST)
			return -1;
	}
	return open_beneath(tree, path + 1, O_RDONLY | O_DIRECTORY, 0);
}

/* As a mount would, this hides what the tree has at @path. Gives the copy. */
static int graft(const Machine *machine, TreeCopy *copy, int from, const char *path, mode_t mode, Error *error)
{
	_cleanup_free_ char *above = path_parent(path);
	_cleanup_close_ int parent = from < 0 ? -1 : make_in_tree(machine->tree, above, 0);
	const char *name = path_name(path);

	if (parent < 0 || remove_tree(parent, name) < 0 || mkdirat(parent, name, mode) < 0)
		return error_errno(error, "cannot put %s in the tree", path);
	_cleanup_close_ int to = open_beneath(parent, name, O_RDONLY | O_DIRECTORY, 0);
	if (to < 0)
		return error_errno(error, "cannot put %s in the tree", path);
	return tree_copy(copy, from, to, error) < 0 ? error_context(error, "%s", path) : TAKE_FD(to);
}

static int graft_from_host(Machine *machine, const char *source, const char *path, mode_t mode, Error *error)
{
	_cleanup_close_ int from = open(source, O_PATH | O_DIRECTORY | O_CLOEXEC);
	_cleanup_close_ int to =
		graft(machine, &(TreeCopy){ is_cancelled, .context = machine }, from, path, mode, error);

	return to < 0 ? -1 : 0;
}

static int point_at_pool(int project, const char *path, Error *error)
{
	_cleanup_(buffer_clear) Buffer text = { 0 };
	struct stat status;

	if (place_read(project, path, ALTERNATES_MAX, &text, &status) < 0 ||
	    !text_after(buffer_text(&text), GIT_POOL_MOUNT "/"))
		return 0;
	_cleanup_(buffer_clear) Buffer moved = { 0 };
	buffer_printf(&moved, EXPORTED_POOL "%s", text_after(text.data, GIT_POOL_MOUNT));
	if (place_write(project, path, &(Writing){ .content = &moved, .mode = 0644 }) < 0)
		return error_errno(error, "cannot write %.300s in the tree", path);
	return 0;
}

static int add_project(Machine *machine, Error *error)
{
	const Sandbox *sandbox = machine->session->sandbox;
	TreeCopy copy = { is_cancelled, machine, .sought = ALTERNATES };
	_cleanup_close_ int from = runtime_open_project(machine->session->runtime, error);
	_cleanup_close_ int project = from < 0 ? -1 : graft(machine, &copy, from, sandbox->path, 0755, error);
	_cleanup_(strlist_clear) StringList alternates = copy.found;

	if (project < 0)
		return -1;
	if (!machine->session->workspace.git_layer)
		return 0;
	ARRAY_FOREACH(path, &alternates)
		if (point_at_pool(project, *path, error) < 0)
			return -1;
	return graft_from_host(machine, sandbox->stack->pool, EXPORTED_POOL, 0755, error);
}

/* The session is frozen meanwhile, so the three parts are of one moment. The project may lie in the home. */
static int fill(void *context, const char *root, Error *error)
{
	Machine *machine = context;
	_cleanup_close_ int from = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (from < 0)
		return error_errno(error, "cannot open %s", root);
	if (tree_copy(&(TreeCopy){ is_cancelled, .context = machine }, from, machine->tree, error) < 0 ||
	    graft_from_host(machine, machine->session->kept_home, launch_home(machine->request), 0700, error) < 0 ||
	    add_project(machine, error) < 0)
		return -1;
	/* systemd-nspawn takes a tree without it for a mistake. */
	if (mkdirat(machine->tree, "usr", 0755) < 0 && errno != EEXIST)
		return error_errno(error, "cannot make /usr in the tree");
	return 0;
}

static int write_tree(Request *request, Session *session, const Destination *destination, Error *error)
{
	_cleanup_(image_clear) Image unused = { 0 };
	_cleanup_close_ int tree =
		mkdirat(destination->parent, destination->partial, 0700) < 0
			? -1
			: open_beneath(destination->parent, destination->partial, O_RDONLY | O_DIRECTORY, 0);
	Machine machine = { request, session, tree };

	if (tree < 0)
		return error_errno(error, "cannot make %s", destination->path);
	if (commit_root(request, session,
			(ImageCommit){ .cancelled = is_cancelled, .borrow = fill, .context = &machine }, &unused,
			error) < 0)
		return -1;
	if (fchmod(tree, 0755) < 0 || syncfs(tree) < 0)
		return error_errno(error, "cannot write %s", destination->path);
	return 0;
}

/* The settings come first, so that a tree is never without them. */
static int export(Request *request, const Stay *stay, const Destination *destination, const char *file, Error *error)
{
	_cleanup_(buffer_clear) Buffer text = { 0 };
	const Writing writing = { .content = &text, .mode = 0644, .durable = true };

	if (stay->session->terms.node) {
		error_set(error, ERROR_UNSUPPORTED, "its root is on the node %s", stay->session->terms.node);
		return error_hint(error, "'ephrun export' writes a session's work alone");
	}
	if (!terms_have_root(&stay->session->terms)) {
		error_set(error, ERROR_USAGE, "it runs on the host's programs, which make no tree");
		return error_hint(error, "start a mission with --image; 'ephrun export' writes a session's work alone");
	}
	if (machine_describe(request, &stay->mission, stay->session, MACHINE_EXPORTED, &text, error) < 0 ||
	    write_tree(request, stay->session, destination, error) < 0)
		return -1;
	if (place_write(destination->parent, path_name(file), &writing) < 0)
		return error_errno(error, "cannot write %s", file);
	if (destination_commit(destination, error) == 0)
		return 0;
	unlinkat(destination->parent, path_name(file), 0);
	return -1;
}

static int check_free(const Destination *destination, const char *file, Error *error)
{
	if (!destination->exists && faccessat(destination->parent, path_name(file), F_OK, AT_SYMLINK_NOFOLLOW) < 0)
		return 0;
	error_set(error, ERROR_EXISTS, "%s exists", destination->exists ? destination->path : file);
	return error_hint(error, "choose another name");
}

int op_mission_export(Request *request, Error *error)
{
	_cleanup_(destination_clear) Destination destination = { .parent = -1 };
	_cleanup_(stay_clear) Stay stay = { 0 };

	if (!request->sandbox)
		return error_set(error, ERROR_NOT_FOUND, "%s has no sandbox, and so no mission", request->directory);
	if (destination_open(&destination, request, true, error) < 0)
		return -1;
	_cleanup_free_ char *file = xasprintf("%s.nspawn", destination.path);
	if (check_free(&destination, file, error) < 0 || stay_begin(&stay, request, error) < 0)
		return -1;
	int result = export(request, &stay, &destination, file, error);
	if (stay.start.created)
		session_delete(stay.session);
	else if (!stay.was_running)
		session_stop(stay.session);
	if (result < 0)
		return error_context(error, "cannot export %s", stay.mission.id);
	if (stay.start.created)
		caller_warn(&request->caller, "%s has no open session, so the tree has the plain image and head",
			    stay.mission.id);
	else
		json_set_string(request->result, "session", stay.session->name);
	json_set_string(request->result, "dest", destination.path);
	json_set_string(request->result, "nspawn_file", file);
	return 0;
}
