/*
 * Every user namespace made here maps one user and one group, our own, to themselves or, on an image, to its user. That
 * needs no helper program and no /etc/subuid, and files keep their owner on both sides.
 */
#include "runtime/namespaces.h"

#include <linux/capability.h>
#include <sched.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "runtime/child.h"
#include "runtime/diagnosis.h"
#include "runtime/low_fd.h"
#include "runtime/wire.h"
#include "src/base/fault.h"
#include "src/base/file.h"
#include "src/base/shortage.h"
#include "src/base/text.h"

#define SESSION_NAMESPACES (CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP)

/* What init needs to build the session. Overlayfs goes on using the file capabilities of whoever mounted it. */
static const unsigned long init_capabilities[] = {
	CAP_CHOWN,	CAP_DAC_OVERRIDE,     CAP_DAC_READ_SEARCH, CAP_FOWNER,	  CAP_FSETID,
	CAP_MKNOD,	CAP_SETFCAP,	      CAP_SETPCAP,	   CAP_NET_ADMIN, CAP_SYS_ADMIN,
	CAP_SYS_PTRACE, CAP_NET_BIND_SERVICE, CAP_SYS_CHROOT,
};

/* Written before there is a second thread. */
static rlim_t former_descriptor_limit;
static int shared_namespaces;

typedef struct IdMaps {
	ShortText user;
	ShortText group;
} IdMaps;

typedef struct Launch {
	IdMaps maps;
	const char *program;
	int socket;
	bool confined; /* the namespaces are in working order */
	int errnum;
} Launch;

static IdMaps id_maps(uid_t user, gid_t group)
{
	IdMaps maps;

	snprintf(maps.user.text, sizeof(maps.user.text), "%u %u 1", user, geteuid());
	snprintf(maps.group.text, sizeof(maps.group.text), "%u %u 1", group, getegid());
	return maps;
}

static IdMaps own_id_maps(void)
{
	return id_maps(geteuid(), getegid());
}

static int write_setting(const char *path, const char *text)
{
	_cleanup_close_ int fd = open(path, O_WRONLY | O_CLOEXEC);

	return fd < 0 ? -1 : write_all(fd, text, strlen(text));
}

static int write_id_maps(const IdMaps *maps)
{
	if (write_setting("/proc/self/setgroups", "deny") < 0 ||
	    write_setting("/proc/self/uid_map", maps->user.text) < 0)
		return -1;
	return write_setting("/proc/self/gid_map", maps->group.text);
}

/* Exec clears all but the ambient capabilities of an ordinary user. libcap would allocate, which this child may not. */
static int keep_capabilities_across_exec(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	if (syscall(SYS_capget, &header, sets) < 0)
		return -1;
	for (size_t i = 0; i < ARRAY_SIZE(sets); i++)
		sets[i].inheritable = sets[i].permitted;
	if (syscall(SYS_capset, &header, sets) < 0)
		return -1;
	for (size_t i = 0; i < ARRAY_SIZE(init_capabilities); i++)
		if (prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, init_capabilities[i], 0UL, 0UL) < 0)
			return -1;
	return 0;
}

static int give_up(Launch *launch)
{
	launch->errnum = errno;
	return EXIT_FAILURE;
}

static int become_init(void *argument)
{
	Launch *launch = argument;
	char *const argv[] = { "ephrun-init", NULL };

	if (low_fd_unshare(MAX(launch->socket, FAULT_LAST_FD)) < 0 || write_id_maps(&launch->maps) < 0 ||
	    keep_capabilities_across_exec() < 0)
		return give_up(launch);
	launch->confined = true;
	char *const environment[] = { fault_hand_down(), NULL };
	if (setsid() < 0 || dup2(launch->socket, WIRE_INIT_FD) < 0 || fcntl(WIRE_INIT_FD, F_SETFD, 0) < 0)
		return give_up(launch);
	execve(launch->program, argv, environment);
	return give_up(launch);
}

pid_t namespaces_start_init(const RuntimeSpec *spec, int socket, int *pidfd, Error *error)
{
	const char *program = spec->init_program;
	IdMaps maps = spec->root.tree ? id_maps(spec->root.user, spec->root.group) : own_id_maps();
	_cleanup_(low_fd_return) int low_socket = low_fd_borrow(socket);
	Launch launch = { .maps = maps, .program = program, .socket = low_socket };
	int namespaces = (SESSION_NAMESPACES & ~shared_namespaces) | (spec->host_network ? 0 : CLONE_NEWNET);
	pid_t pid = child_start(become_init, &launch, namespaces | CLONE_FILES | CLONE_PIDFD, pidfd);

	if (pid < 0)
		return diagnose_namespaces(errno, error);
	if (launch.errnum == 0)
		return pid;
	TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
	close_fd(pidfd);
	if (!launch.confined)
		return diagnose_namespaces(launch.errnum, error);
	error_format_errno(error, launch.errnum, "cannot run %s", program);
	return error_hint(error, "install ephrun again, on a file system that is not mounted noexec");
}

static int try_user_namespace(void *argument)
{
	Launch *launch = argument;

	/* The second step takes a capability, which is what AppArmor withholds. */
	if (write_id_maps(&launch->maps) < 0 || unshare(CLONE_NEWUTS) < 0)
		return give_up(launch);
	return EXIT_SUCCESS;
}

int namespaces_try_user(Error *error)
{
	Launch launch = { .maps = own_id_maps() };
	pid_t pid = child_start(try_user_namespace, &launch, CLONE_NEWUSER, NULL);

	if (pid < 0)
		return diagnose_namespaces(errno, error);
	TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
	return launch.errnum == 0 ? 0 : diagnose_namespaces(launch.errnum, error);
}

int namespaces_root_cgroups_here(void)
{
	if (unshare(CLONE_NEWCGROUP) < 0)
		return -1;
	shared_namespaces |= CLONE_NEWCGROUP;
	return 0;
}

int namespaces_enter(int flags, Error *error)
{
	IdMaps maps = own_id_maps();

	return unshare(CLONE_NEWUSER | flags) < 0 || write_id_maps(&maps) < 0 ? diagnose_namespaces(errno, error) : 0;
}

rlim_t namespaces_former_descriptor_limit(void)
{
	struct rlimit limit = { 0 };

	if (former_descriptor_limit > 0)
		return former_descriptor_limit;
	getrlimit(RLIMIT_NOFILE, &limit);
	return limit.rlim_cur;
}

static bool lacks_room_for_child(int errnum)
{
	return errno_is_shortage(errnum) || errnum == EAGAIN;
}

int runtime_prepare_process(Error *error)
{
	IdMaps maps = own_id_maps();
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		former_descriptor_limit = limit.rlim_cur;
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
	low_fd_reserve();
	if (geteuid() == 0)
		return 0;
	/* There is no way back out of a namespace whose ids cannot be mapped, so a child goes first. */
	if (namespaces_try_user(error) < 0)
		return lacks_room_for_child(error->errnum) ? -1 : 0;
	if (unshare(CLONE_NEWUSER) < 0)
		return lacks_room_for_child(errno) ? diagnose_namespaces(errno, error) : 0;
	return write_id_maps(&maps) < 0 ? diagnose_namespaces(errno, error) : 0;
}
