#include "netns/confine_caller.h"

#include <linux/landlock.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "netns/capabilities.h"
#include "src/base/file.h"

/* All that the first version of Landlock can withhold. */
#define FILE_RIGHTS ((LANDLOCK_ACCESS_FS_MAKE_SYM << 1) - 1)
#define DATABASE_RIGHTS                                                                               \
	(LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_WRITE_FILE | LANDLOCK_ACCESS_FS_READ_DIR | \
	 LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_REMOVE_FILE)

/* clang-format off */

/* The resolver's settings and modules, and certificates. */
static const char *const readable_paths[] = {
	"/etc", "/etc/resolv.conf", "/etc/hosts", "/usr", "/lib", "/lib64", "/nix/store", "/gnu/store",
	"/run/systemd/resolve", "/run/NetworkManager", "/run/resolvconf", "/mnt/wsl", "/var/lib/ca-certificates",
	"/dev/urandom",
#ifdef __SANITIZE_ADDRESS__
	"/proc",
#endif
};

/* Others fail with ENOSYS. */
static const char *const allowed_calls[] = {
	/* Descriptors and files. */
	"read", "write", "readv", "writev", "pread64", "pwrite64", "lseek", "_llseek", "close", "dup", "fcntl", "fcntl64",
	"pipe", "pipe2", "eventfd2", "open", "openat", "access", "faccessat", "faccessat2", "stat", "stat64", "lstat",
	"lstat64", "fstat", "fstat64", "newfstatat", "fstatat64", "statx", "statfs", "statfs64", "readlink", "readlinkat",
	"getdents64", "fsync", "fdatasync", "ftruncate", "ftruncate64", "fallocate", "unlink", "unlinkat",
	/* Sockets. */
	"socketcall", "socketpair", "bind", "accept", "accept4", "connect", "shutdown", "getsockname", "getpeername",
	"getsockopt", "setsockopt", "send", "sendto", "sendmsg", "sendmmsg", "recv", "recvfrom", "recvmsg",
	/* Waiting. */
	"poll", "ppoll", "ppoll_time64", "select", "pselect6", "epoll_create1", "epoll_ctl", "epoll_wait", "epoll_pwait",
	"futex", "futex_time64", "sched_yield", "nanosleep", "clock_nanosleep", "clock_nanosleep_time64", "clock_gettime",
	"clock_gettime64", "gettimeofday", "time", "restart_syscall", "timerfd_create", "timerfd_settime", "timerfd_settime64",
	/* Memory and threads. */
	"brk", "mmap", "mmap2", "munmap", "mremap", "mprotect", "madvise", "clone", "set_robust_list", "rseq",
	"sched_getaffinity", "sigaltstack", "rt_sigaction", "rt_sigprocmask", "rt_sigreturn", "exit", "exit_group",
	/* Facts. */
	"getpid", "gettid", "getuid", "getuid32", "geteuid", "geteuid32", "getgid", "getgid32", "getegid", "getegid32",
	"uname", "sysinfo", "getrandom", "ugetrlimit",
};

/* These, only with such an argument. */
static const struct {
	int call;
	unsigned argument;
	scmp_datum_t value;
	bool reaches_out;
} narrow_calls[] = {
	{ SCMP_SYS(socket), 0, AF_INET, true }, { SCMP_SYS(socket), 0, AF_INET6, true },
	{ SCMP_SYS(socket), 0, AF_NETLINK, true }, { SCMP_SYS(socket), 0, AF_UNIX, false },
	{ SCMP_SYS(ioctl), 1, FIONREAD, false }, { SCMP_SYS(ioctl), 1, FIONBIO, false },
	{ SCMP_SYS(prlimit64), 0, 0, false },
};

/* clang-format on */

static void allow(int ruleset, const char *path, uint64_t rights)
{
	_cleanup_close_ int fd = path ? open(path, O_PATH | O_CLOEXEC) : -1;
	const struct landlock_path_beneath_attr rule = { .allowed_access = rights, .parent_fd = fd };

	if (fd >= 0)
		syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
}

static int hide_files(const char *const *paths, size_t count, uint64_t rights)
{
	const struct landlock_ruleset_attr handled = { .handled_access_fs = FILE_RIGHTS };
	_cleanup_close_ int ruleset = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof(handled), 0);

	if (ruleset < 0)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(readable_paths); i++)
		allow(ruleset, readable_paths[i], LANDLOCK_ACCESS_FS_READ_FILE);
	allow(ruleset, getenv("SSL_CERT_FILE"), LANDLOCK_ACCESS_FS_READ_FILE);
	allow(ruleset, getenv("SSL_CERT_DIR"), LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR);
	allow(ruleset, "/etc/ssl", LANDLOCK_ACCESS_FS_READ_DIR);
	for (size_t i = 0; i < count; i++)
		allow(ruleset, paths[i], rights);
	return (int)syscall(SYS_landlock_restrict_self, ruleset, 0);
}

static int filter_calls(bool calls_out)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(ENOSYS));
	int result = filter ? 0 : -ENOMEM;

	for (size_t i = 0; i < ARRAY_SIZE(allowed_calls) && result == 0; i++) {
		int call = seccomp_syscall_resolve_name(allowed_calls[i]);

		if (call != __NR_SCMP_ERROR)
			result = seccomp_rule_add(filter, SCMP_ACT_ALLOW, call, 0);
	}
	for (size_t i = 0; i < ARRAY_SIZE(narrow_calls) && result == 0; i++)
		if (calls_out || !narrow_calls[i].reaches_out)
			result = seccomp_rule_add(
				filter, SCMP_ACT_ALLOW, narrow_calls[i].call, 1,
				SCMP_CMP(narrow_calls[i].argument, SCMP_CMP_EQ, narrow_calls[i].value, 0));
	if (result == 0)
		result = seccomp_load(filter);
	seccomp_release(filter);
	errno = -result;
	return result < 0 ? -1 : 0;
}

static int confine(const char *const *paths, size_t count, uint64_t rights, bool calls_out, Error *error)
{
	/* A core dump would hold every key. */
	if (prctl(PR_SET_DUMPABLE, 0UL, 0UL, 0UL, 0UL) < 0 || drop_capabilities() < 0 ||
	    prctl(PR_SET_NO_NEW_PRIVS, 1UL, 0UL, 0UL, 0UL) < 0 || hide_files(paths, count, rights) < 0 ||
	    filter_calls(calls_out) < 0)
		return error_errno(error, "cannot give up its privileges");
	return 0;
}

int confine_caller(const char *directory, Error *error)
{
	return confine(&directory, 1, DATABASE_RIGHTS, true, error);
}

int confine_listener(const char *directory, Error *error)
{
	return confine(&directory, 1, LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR, false, error);
}

int confine_reader(const char *const *files, size_t count, Error *error)
{
	return confine(files, count, LANDLOCK_ACCESS_FS_READ_FILE, true, error);
}
