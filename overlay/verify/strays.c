#include "overlay/verify/strays.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/xattr.h>

#include "overlay/workspace.h"
#include "src/base/clock.h"
#include "src/base/file.h"
#include "src/base/path.h"

#define MARK_FORGOTTEN "user.ephrun.forgotten"
#define MARK_PUBLISHED "user.ephrun.published"

static void mark(const Stack *stack, const char *name, const char *attribute)
{
	_cleanup_free_ char *path = path_join(stack->directory, name);

	(void)lsetxattr(path, attribute, "y", 1, 0);
}

static bool has_mark(const Stack *stack, const char *name, const char *attribute)
{
	_cleanup_free_ char *path = path_join(stack->directory, name);

	return lgetxattr(path, attribute, NULL, 0) >= 0;
}

void strays_mark_forgotten(const Stack *stack, int64_t workspace)
{
	mark(stack, workspace_path(workspace).text, MARK_FORGOTTEN);
}

void strays_mark_published(const Stack *stack, const StackState *next)
{
	const LayerList *former = &stack->state.head;

	if (layers_equal(&next->head, &next->seen))
		return;
	for (size_t i = 0; i < next->head.count; i++) {
		bool is_new = true;

		for (size_t j = 0; j < former->count; j++)
			is_new &= former->items[j] != next->head.items[i];
		if (is_new)
			mark(stack, layer_path(next->head.items[i]).text, MARK_PUBLISHED);
	}
}

static int list_unrecorded(const Stack *stack, const char *directory, const char *sql, StringList *paths, Error *error)
{
	_cleanup_(strlist_clear) StringList names = { 0 };
	_cleanup_(strlist_clear) StringList recorded = { 0 };

	if (stack_list(stack, directory, &names, error) < 0 ||
	    db_get_strings(stack->db, sql, NULL, &recorded, error) < 0)
		return -1;
	strlist_sort_paths(&recorded);
	ARRAY_FOREACH(name, &names) {
		int64_t number;

		if (parse_integer(*name, &number) && !strlist_has_path(&recorded, *name))
			strlist_take(paths, path_join(directory, *name));
	}
	return 0;
}

int strays_list_unrecorded(const Stack *stack, StringList *paths, Error *error)
{
	if (list_unrecorded(stack, "sessions", "SELECT id FROM workspaces", paths, error) < 0)
		return -1;
	return list_unrecorded(stack, "layers", "SELECT id FROM layers", paths, error);
}

/* What cannot be read may hold anything. */
static bool holds_anything(const Stack *stack, const char *directory, const char *name)
{
	_cleanup_(strlist_clear) StringList names = { 0 };
	_cleanup_free_ char *path = path_join(directory, name);
	_cleanup_close_ int fd = open_beneath(stack->fd, path, O_RDONLY | O_DIRECTORY, 0);

	return fd < 0 ? errno != ENOENT && errno != ENOTDIR : list_directory(fd, &names) < 0 || names.count > 0;
}

/* A spare has written nothing. */
static bool is_stray_session(const Stack *stack, const char *path)
{
	return !has_mark(stack, path, MARK_FORGOTTEN) && holds_anything(stack, path, WORKSPACE_UPPER);
}

static int move_aside(const Stack *stack, const char *path, int64_t now_ms, StringList *moved, Error *error)
{
	_cleanup_free_ char *target = xasprintf(STRAYS_DIRECTORY "/%" PRId64 "/%s", now_ms, path);
	_cleanup_free_ char *parent = path_parent(target);

	if (make_directories(stack->fd, parent, 0700) < 0 || renameat(stack->fd, path, stack->fd, target) < 0)
		return error_errno(error, "cannot set %s/%s aside, which has no record", stack->directory, path);
	strlist_take(moved, path_join(stack->directory, target));
	return 0;
}

int strays_set_aside(const Stack *stack, StringList *moved, Error *error)
{
	_cleanup_(strlist_clear) StringList unrecorded = { 0 };
	_cleanup_(strlist_clear) StringList sessions = { 0 };
	const int64_t now_ms = wall_ms();

	if (strays_list_unrecorded(stack, &unrecorded, error) < 0)
		return -1;
	ARRAY_FOREACH(path, &unrecorded)
		if (path_below(*path, "sessions") && is_stray_session(stack, *path))
			strlist_add(&sessions, *path);
	/* Any layer may be a part of such a session. They go first, so that a crash here leaves that evidence. */
	ARRAY_FOREACH(path, &unrecorded) {
		_cleanup_free_ char *owner = path_join(*path, "owner");
		bool is_sealed = faccessat(stack->fd, owner, F_OK, AT_SYMLINK_NOFOLLOW) == 0 &&
				 holds_anything(stack, *path, "tree");

		if (path_below(*path, "layers") &&
		    (sessions.count > 0 || is_sealed || has_mark(stack, *path, MARK_PUBLISHED)) &&
		    move_aside(stack, *path, now_ms, moved, error) < 0)
			return -1;
	}
	ARRAY_FOREACH(path, &sessions)
		if (move_aside(stack, *path, now_ms, moved, error) < 0)
			return -1;
	return 0;
}
