/*
 * What the tests of overlay/git share. The checkout is "project" in the test's directory. take_layer() snapshots it,
 * and inside() runs a script as a session would: on a real overlay at the checkout's path, with the pool read-only.
 */
#pragma once

#include <git2.h>
#include <sys/wait.h>

#include "overlay/git/git_layer.h"
#include "overlay/git/git_state.h"
#include "src/base/path.h"
#include "src/base/text.h"
#include "tests/unit/unit.h"

static char checkout[4200];
static char pool[4200];
static char layer[4200]; /* the latest */
static unsigned layer_count;
static StringList repositories;
static StringList warnings;
static Error error;

static inline int shell_status(const char *prologue, const char *script)
{
	_cleanup_free_ char *whole = xasprintf("set -e; %s\n%s", prologue, script);
	int status = system(whole); // NOLINT(cert-env33-c): the script is the test's own

	return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

/* Runs @script in the checkout. */
#define outside(script) ck_assert_msg(shell_status("cd project", script) == 0, "failed: %.900s", script)

static const char mount_script[] =
	"set -e; mkdir -p upper work\n"
	"mount -t tmpfs none /run; mkdir -p " GIT_POOL_MOUNT "; mount --bind -o ro pool " GIT_POOL_MOUNT "\n"
	"mount -t overlay -o \"userxattr,lowerdir=mounted/tree:head,upperdir=upper,workdir=work\" none project\n"
	"mount -t tmpfs none elsewhere; cd \"project/$1\"; shift; exec \"$@\"\n";

/* Makes an empty checkout, and keeps the user's own git settings out of the test. */
static inline void begin(void)
{
	_cleanup_free_ char *root = realpath(".", NULL);
	_cleanup_free_ char *home = path_join(root, "home");
	const char *const unset[] = { "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_DIR", "GIT_INDEX_FILE" };

	snprintf(checkout, sizeof(checkout), "%s/project", root);
	snprintf(pool, sizeof(pool), "%s/pool", root);
	for (size_t i = 0; i < ARRAY_SIZE(unset); i++)
		unsetenv(unset[i]);
	setenv("HOME", home, 1);
	setenv("TOP", root, 1);
	setenv("GIT_CONFIG_NOSYSTEM", "1", 1);
	unit_shell("mkdir project pool home elsewhere; printf '[user]\nname=T\nemail=t@example.com\n[init]\n"
		   "defaultBranch=main\n[protocol "
		   "\"file\"]\nallow=always\n[advice]\ndetachedHead=false\nsparseIndexExpanded=false\n' "
		   ">home/.gitconfig");
	ck_assert_int_eq(write_file(AT_FDCWD, "mount", mount_script, strlen(mount_script), 0644), 0);
	ck_assert_int_ge(git_libgit2_init(), 1);
}

#define FIRST_COMMIT "mkdir src; echo one >src/one; echo two >two; git add -A; git commit -qm first\n"

static inline void begin_with_commit(void)
{
	begin();
	outside("git init -q;" FIRST_COMMIT);
}

static inline GitSource find_source(void)
{
	_cleanup_(buffer_clear) Buffer found = { 0 };

	outside("find . -name .git -prune | sed 's,^\\./,,; s,/*\\.git$,,; s,^,:,' >../found");
	ck_assert_int_eq(read_file(AT_FDCWD, "found", MIB, &found), 0);
	strlist_clear(&repositories);
	char *rest = found.data;
	for (const char *line; (line = strsep(&rest, "\n"));)
		if (*line)
			strlist_add(&repositories, line + 1);
	strlist_sort_paths(&repositories);
	return (GitSource){ .checkout = checkout, .repositories = &repositories, .pool = pool };
}

static inline Tree *open_tree(const char *path)
{
	Tree *tree = tree_new();

	assert_ok(tree_add(tree, AT_FDCWD, path, TREE_PLAIN, &error), error);
	return tree;
}

/* Writes the next layer, "layer1" at first. */
static inline void write_layer(const GitSource *source, const char *head_path)
{
	_cleanup_free_ char *previous = layer_count > 0 ? xstrdup(layer) : NULL;
	_cleanup_tree_ Tree *head = open_tree(head_path);

	snprintf(layer, sizeof(layer), "%s/layer%u", getenv("TOP"), ++layer_count);
	ck_assert_int_eq(mkdir(layer, 0700), 0);
	strlist_clear(&warnings);
	assert_ok(git_layer_write(source, head, previous, layer, &warnings, &error), error);
}

/* Starts a new session on the latest layer. */
static inline void mount_latest(void)
{
	ck_assert_int_eq(remove_tree(AT_FDCWD, "upper"), 0);
	ck_assert_int_eq(remove_tree(AT_FDCWD, "work"), 0);
	unit_shell("rm -rf head mounted; mkdir head upper; tar -C project --exclude=.git -cf - . | tar -C head -xpf -");
	ck_assert_int_eq(symlink(layer, "mounted"), 0);
}

static inline void take_layer(void)
{
	GitSource source = find_source();

	write_layer(&source, checkout);
	mount_latest();
}

/* What a test keeps in "elsewhere" cannot be seen here. */
static inline int inside_status(const char *script)
{
	ck_assert_int_eq(write_file(AT_FDCWD, "script", script, strlen(script), 0644), 0);
	return shell_status("", "unshare -Urm sh mount . sh -e \"$TOP/script\"");
}

#define inside(script) ck_assert_msg(inside_status(script) == 0, "failed inside: %.900s", script)
#define CLEAN "status=$(git status --porcelain); test -z \"$status\"\n"
#define SOUND "git fsck --no-dangling --no-progress\n"
