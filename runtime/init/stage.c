#include "runtime/init/stage.h"

#include <linux/openat2.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/syscall.h>

#include "runtime/init/image.h"
#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/shortage.h"

/* Every system has this directory, and nothing beneath it is needed to build a session. */
#define STAGE_PLACE "/dev/pts"
/* mount(2) reads one page of options, and cuts off the rest without a word. */
#define OPTIONS_MAX 4095
#define OPEN_PLACE (O_PATH | O_DIRECTORY | O_CLOEXEC)

/* Linux's struct mount_attr; C libraries before glibc 2.36 lack it. */
typedef struct MountChange {
	uint64_t set;
	uint64_t clear;
	uint64_t propagation;
	uint64_t user_namespace;
} MountChange;

#define RECURSIVELY 0x8000
#define CLONE_TREE 1

/* The attributes that we use have the values of the MS_ flags. */
static int restrict_mount(int mount, uint64_t attributes, int flags)
{
	MountChange change = { .set = attributes };

	return (int)syscall(SYS_mount_setattr, mount, "", AT_EMPTY_PATH | flags, &change, sizeof(change));
}

ShortText fd_name(int fd)
{
	ShortText name;

	snprintf(name.text, sizeof(name.text), "%d", fd);
	return name;
}

char *fd_real_path(int fd)
{
	_cleanup_free_ char *link = path_join("/proc/self/fd", fd_name(fd).text);

	return read_link(AT_FDCWD, link);
}

uint64_t mount_id(int directory, const char *name)
{
	struct statx status;

	return statx(directory, name, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW, STATX_MNT_ID, &status) < 0
		       ? 0
		       : status.stx_mnt_id;
}

int stage_open(Stage *stage, const SessionPlan *plan, Error *error)
{
	*stage = (Stage){ .plan = plan, .scratch = -1, .root = -1 };
	/* Opened again, because a mount can be made only from what was reached within its own namespace. */
	stage->session = open(plan->spec.directory, OPEN_PLACE);
	if (stage->session < 0)
		return error_errno(error, "cannot open %s", plan->spec.directory);
	/* Private, or what the host mounts later would appear here, writable. */
	if (mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0 ||
	    mount("ephrun", STAGE_PLACE, "tmpfs", MS_NOSUID | MS_NODEV, "mode=700") < 0) {
		error_format_errno(error, errno, "cannot mount within a user namespace");
		return error_hint(
			error, "a security module may forbid it; in Docker, add '--security-opt apparmor=unconfined'");
	}
	/* pivot_root() wants a mount of its own. */
	if (mkdir(STAGE_PLACE "/root", 0755) < 0 ||
	    mount(STAGE_PLACE "/root", STAGE_PLACE "/root", NULL, MS_BIND, NULL) < 0)
		return error_errno(error, "cannot make the session's root");
	stage->scratch = open(STAGE_PLACE, OPEN_PLACE);
	stage->root = open(STAGE_PLACE "/root", OPEN_PLACE);
	if (stage->scratch < 0 || stage->root < 0 || chdir("/proc/self/fd") < 0)
		return error_errno(error, "cannot open the session's root");
	return 0;
}

void stage_close(Stage *stage)
{
	close_fd(&stage->session);
	close_fd(&stage->scratch);
	close_fd(&stage->root);
	strlist_clear(&stage->hidden);
}

int stage_reopen_root(Stage *stage)
{
	close_fd(&stage->root);
	return stage->root = open(STAGE_PLACE "/root", OPEN_PLACE);
}

int stage_copy_root(const Stage *stage)
{
	_cleanup_close_ int copy =
		(int)syscall(SYS_open_tree, stage->root, "", CLONE_TREE | RECURSIVELY | AT_EMPTY_PATH | O_CLOEXEC);

	return copy < 0 || restrict_mount(copy, MS_RDONLY, 0) < 0 ? -1 : TAKE_FD(copy);
}

int stage_enter(Stage *stage, Error *error)
{
	bool writable = stage->image_mount && !stage->plan->spec.root.read_only;
	_cleanup_close_ int host = open("/", OPEN_PLACE);

	/*
	 * The host's root ends up on top of ours. It is made read-only before it goes, because one path into it
	 * remains: a command whose interpreter is /proc/self/exe gets hold of init's own program.
	 */
	if (host < 0 || (!writable && restrict_mount(stage->root, MS_RDONLY, 0) < 0) || fchdir(stage->root) < 0 ||
	    syscall(SYS_pivot_root, ".", ".") < 0 || restrict_mount(host, MS_RDONLY, RECURSIVELY) < 0 ||
	    fchdir(host) < 0 || umount2(".", MNT_DETACH) < 0 || chdir("/") < 0)
		return error_errno(error, "cannot switch to the session's root");
	return 0;
}

int stage_find(const Stage *stage, const char *target, int flags)
{
	struct open_how how = { .flags = (unsigned)flags | O_CLOEXEC,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
	int fd;

	/* A rename or a mount anywhere on the machine makes the kernel unsure of a "..". */
	do
		fd = (int)syscall(SYS_openat2, stage->root, target, &how, sizeof(how));
	while (fd < 0 && errno == EAGAIN);
	return shortage_note(fd);
}

/* An earlier run may have left a link or a file where a mount belongs in its home; that must not stop this one. */
static void clear_the_way(int parent, const char *name, bool is_directory)
{
	struct stat status;

	if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
	    (is_directory ? S_ISDIR(status.st_mode) : S_ISREG(status.st_mode)))
		return;
	_cleanup_free_ char *aside = xasprintf("%.200s.moved-%s", name, random_hex(8).text);
	renameat2(parent, name, parent, aside, RENAME_NOREPLACE);
}

/* A link in an image can lead back to its root, and a mount there would not be the one that we enter. */
static int refuse_root(const Stage *stage, int found)
{
	struct stat place;
	struct stat root;

	if (found < 0 || !stage->image_mount || fstat(found, &place) < 0 || fstat(stage->root, &root) < 0 ||
	    !same_file(&place, &root))
		return found;
	close(found);
	errno = ELOOP;
	return -1;
}

int stage_make(const Stage *stage, const char *target, bool is_directory)
{
	int flags = O_PATH | (is_directory ? O_DIRECTORY : 0);
	bool in_home = stage->home_mount && path_below(target, stage->plan->spec.home_place);
	const char *name = path_name(target);

	if (!in_home || !*name) {
		int found = stage_find(stage, target, flags);
		if (found >= 0 || errno != ENOENT || !*name)
			return *name ? refuse_root(stage, found) : found;
	}
	_cleanup_free_ char *parent_path = path_parent(target);
	_cleanup_close_ int parent = stage_make(stage, parent_path, true);
	if (parent < 0)
		return -1;
	if (in_home && mount_id(parent, "") == stage->home_mount)
		clear_the_way(parent, name, is_directory);
	if (image_note_addition(stage, parent, name) < 0)
		return -1;
	if ((is_directory ? mkdirat(parent, name, 0755) : mknodat(parent, name, S_IFREG | 0644, 0)) < 0 &&
	    errno != EEXIST)
		return -1;
	return stage_find(stage, target, flags);
}

int stage_write(const Stage *stage, const char *target, const char *content, size_t size)
{
	_cleanup_free_ char *parent_path = path_parent(target);
	_cleanup_close_ int parent = stage_make(stage, parent_path, true);
	_cleanup_close_ int fd =
		parent < 0 ? -1 : open_beneath(parent, path_name(target), O_WRONLY | O_CREAT | O_EXCL, 0644);

	if (fd < 0)
		return errno == EEXIST ? 0 : -1;
	if (image_note_addition(stage, parent, path_name(target)) == 0 && write_all(fd, content, size) == 0)
		return 0;
	/* Or the next start would keep the stump. */
	int saved = errno;
	unlinkat(parent, path_name(target), 0);
	errno = saved;
	return -1;
}

static ShortText new_name(Stage *stage)
{
	return fd_name((int)++stage->names);
}

int stage_new_directory(Stage *stage, mode_t mode)
{
	ShortText name = new_name(stage);

	return mkdirat(stage->scratch, name.text, mode) < 0 ? -1 : openat(stage->scratch, name.text, OPEN_PLACE);
}

int stage_bind(const Stage *stage, int source, const char *target, BindFlags flags)
{
	uint64_t attributes =
		MS_NOSUID | (flags & BIND_WRITABLE ? 0 : MS_RDONLY) | (flags & BIND_DEVICES ? 0 : MS_NODEV);
	struct stat status;

	if (fstat(source, &status) < 0)
		return -1;
	_cleanup_close_ int place = stage_make(stage, target, S_ISDIR(status.st_mode));
	if (place < 0 || mount(fd_name(source).text, fd_name(place).text, NULL, MS_BIND | MS_REC, NULL) < 0)
		return -1;
	_cleanup_close_ int mounted = stage_find(stage, target, O_PATH);
	return mounted < 0 ? -1 : restrict_mount(mounted, attributes, RECURSIVELY);
}

int stage_bind_host(Stage *stage, const char *source, const char *target, BindFlags flags)
{
	_cleanup_close_ int fd = open(source, O_PATH | O_CLOEXEC);

	return fd < 0 ? -1 : stage_bind_opened(stage, fd, target, flags);
}

int stage_bind_opened(Stage *stage, int fd, const char *target, BindFlags flags)
{
	_cleanup_free_ char *real = read_link(AT_FDCWD, fd_name(fd).text);

	if (!real || stage_bind(stage, fd, target, flags) < 0)
		return -1;
	ARRAY_FOREACH(hidden, &stage->hidden) {
		const char *rest = path_below(*hidden, real);
		_cleanup_free_ char *place = rest && *rest ? path_join(target, rest) : NULL;
		if (place && stage_fresh_directory(stage, place, 0755) < 0)
			return -1;
	}
	return 0;
}

int stage_fresh_directory(Stage *stage, const char *target, mode_t mode)
{
	_cleanup_close_ int source = stage_new_directory(stage, mode);
	_cleanup_close_ int place = source < 0 ? -1 : stage_make(stage, target, true);

	return place < 0 ? -1 : mount(fd_name(source).text, fd_name(place).text, NULL, MS_BIND, NULL);
}

int stage_cover_file(Stage *stage, const char *target, const Buffer *content, mode_t mode)
{
	ShortText name = new_name(stage);

	if (write_file(stage->scratch, name.text, content->data, content->size, mode) < 0)
		return -1;
	_cleanup_close_ int source = openat(stage->scratch, name.text, O_PATH | O_CLOEXEC);
	return source < 0 ? -1 : stage_bind(stage, source, target, 0);
}

int stage_mount(const Stage *stage, const char *type, const char *target, unsigned long flags, const char *options)
{
	_cleanup_close_ int place = stage_make(stage, target, true);

	return place < 0 ? -1 : mount(type, fd_name(place).text, type, flags | MS_NOSUID, options);
}

/* Paths as descriptors need no escaping, and are so short that hundreds of layers fit without lowerdir+. */
int stage_overlay(const Stage *stage, const char *lowers, const char *upper, const char *work, mode_t mode,
		  const char *target)
{
	if (mkdirat(stage->session, upper, mode) < 0 && errno != EEXIST)
		return -1;
	/* A volatile mount leaves a mark in its work directory that bars the next one. */
	if (mkdirat(stage->session, work, 0700) < 0 &&
	    (errno != EEXIST || remove_tree(stage->session, work) < 0 || mkdirat(stage->session, work, 0700) < 0))
		return -1;
	_cleanup_free_ char *options = xasprintf("userxattr,index=off,%supperdir=%d/%s,workdir=%d/%s,lowerdir=%s",
						 stage->plan->spec.ephemeral ? "volatile," : "", stage->session, upper,
						 stage->session, work, lowers);
	if (strlen(options) > OPTIONS_MAX) {
		errno = E2BIG;
		return -1;
	}
	if (stage_mount(stage, "overlay", target, MS_NODEV, options) < 0)
		return -1;
	/* Overlayfs falls back on read-only when it cannot make this, and the usual cause is a full disk. */
	_cleanup_free_ char *inner = path_join(work, "work");
	if (faccessat(stage->session, inner, F_OK, 0) == 0)
		return 0;
	errno = ENOSPC;
	return -1;
}
