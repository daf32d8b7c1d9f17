/*
 * Compiles the gateway's seccomp filter with libseccomp, and prints it as C. It runs at build time, because compiling
 * would cost each gateway time, and memory that it could not give back.
 */
#include <errno.h>
#include <linux/filter.h>
#include <seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "src/base/macro.h"

/* clang-format off */

/* Others fail with ENOSYS. Much of this is for the modules that getaddrinfo() loads. */
static const char *const allowed_calls[] = {
	/* Descriptors and files. */
	"read", "write", "readv", "writev", "pread64", "pwrite64", "lseek", "_llseek", "close", "dup", "fcntl", "fcntl64",
	"pipe2", "splice", "open", "openat", "access", "faccessat", "faccessat2", "stat", "stat64", "fstat", "fstat64",
	"newfstatat", "fstatat64", "statx", "readlink", "readlinkat",
	/* Sockets. */
	"socketcall", "bind", "listen", "accept4", "connect", "shutdown", "getsockname", "getpeername", "getsockopt",
	"setsockopt", "send", "sendto", "sendmsg", "sendmmsg", "recv", "recvfrom", "recvmsg",
	/* Waiting. */
	"poll", "ppoll", "ppoll_time64", "select", "pselect6", "epoll_create1", "epoll_ctl", "epoll_wait", "epoll_pwait",
	"futex", "futex_time64", "sched_yield", "clock_gettime", "clock_gettime64", "gettimeofday", "restart_syscall",
	/* Memory and threads. */
	"brk", "mmap", "mmap2", "munmap", "mremap", "mprotect", "madvise", "clone", "set_robust_list", "rseq",
	"sched_getaffinity", "sigaltstack", "rt_sigaction", "rt_sigprocmask", "rt_sigreturn", "exit", "exit_group",
	/* Facts. */
	"getpid", "gettid", "getuid", "getuid32", "geteuid", "geteuid32", "uname", "getrandom", "ugetrlimit",
};

/* clang-format on */

static const int socket_families[] = { AF_UNIX, AF_INET, AF_INET6, AF_NETLINK };

/* Gives a negative errno on failure. */
static int export_filter(int fd)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(ENOSYS));
	int result = filter ? 0 : -ENOMEM;

	for (size_t i = 0; i < ARRAY_SIZE(allowed_calls) && result == 0; i++) {
		int call = seccomp_syscall_resolve_name(allowed_calls[i]);

		if (call != __NR_SCMP_ERROR)
			result = seccomp_rule_add(filter, SCMP_ACT_ALLOW, call, 0);
	}
	for (size_t i = 0; i < ARRAY_SIZE(socket_families) && result == 0; i++)
		result = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(socket), 1,
					  SCMP_A0(SCMP_CMP_EQ, (scmp_datum_t)socket_families[i], 0));
	if (result == 0)
		result =
			seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(ioctl), 1, SCMP_A1(SCMP_CMP_EQ, FIONREAD, 0));
	if (result == 0)
		result = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(prlimit64), 1, SCMP_A0(SCMP_CMP_EQ, 0, 0));
	if (result == 0)
		result = seccomp_export_bpf(filter, fd);
	seccomp_release(filter);
	return result;
}

int main(void)
{
	FILE *file = tmpfile();
	int result = file ? export_filter(fileno(file)) : -errno;

	if (result < 0 || fseek(file, 0, SEEK_SET) < 0) {
		fprintf(stderr, "cannot compile the gateway's filter: %s\n", strerror(result < 0 ? -result : errno));
		return EXIT_FAILURE;
	}
	printf("/* Made by netns/gateway/filter_compiler.c. */\n#include \"netns/gateway/filter.h\"\n\n");
	printf("static const struct sock_filter steps[] = {\n");
	for (struct sock_filter step; fread(&step, sizeof(step), 1, file) == 1;)
		printf("\t{ %#x, %u, %u, %#x },\n", step.code, step.jt, step.jf, step.k);
	printf("};\nconst struct sock_fprog gateway_filter = { sizeof(steps) / sizeof(*steps), (void *)steps };\n");
	return !ferror(file) && fclose(file) == 0 && fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
