/*
 * Compiles the seccomp filters with libseccomp, and prints them as C for ephrun-init. It runs
 * at build time, because compiling takes longer than all the rest of a session's start.
 *
 * A session has two filters, and the stricter verdict wins: an allowlist of calls, and exceptions that depend on
 * arguments. libseccomp cannot say "any argument but this one" within an allowlist. At the strict level each command
 * gets a third, which init cannot share, since it traces to freeze and reads memory to serve renames.
 */
#include <errno.h>
#include <linux/filter.h>
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "src/base/macro.h"

#define LOAD (BPF_LD | BPF_W | BPF_ABS)
#define RETURN (BPF_RET | BPF_K)
/* Past 32-bit ARM's private calls, which have the highest numbers. */
#define CALL_NUMBER_MAX 0xf1000

typedef struct Program {
	struct sock_filter steps[BPF_MAXINSNS];
	size_t count;
} Program;

/*
 * Calls that are not here fail with ENOSYS, which programs take as an older kernel. Left out on purpose: keyrings (no
 * namespace separates them), io_uring (it makes sockets of any family, unseen by seccomp), bpf, perf_event_open,
 * userfaultfd, open_by_handle_at, fanotify, the kernel's log, modules, kexec, reboot, swap, quotas, accounting, port
 * I/O and setting the clock. Each name also stands for its 32-bit variants.
 */
static const char allowed_calls[] =
	/* Descriptors. */
	"read write readv writev pread64 pwrite64 preadv pwritev preadv2 pwritev2 lseek _llseek close close_range dup "
	"dup2 dup3 fcntl ioctl flock pipe pipe2 sendfile splice tee vmsplice copy_file_range "
	/* Files. */
	"open openat openat2 creat access faccessat faccessat2 stat lstat fstat fstatat newfstatat statx statfs "
	"fstatfs "
	"getdents getcwd chdir fchdir mkdir mkdirat rmdir mknod mknodat link linkat unlink unlinkat symlink symlinkat "
	"readlink readlinkat rename renameat renameat2 chmod fchmod fchmodat fchmodat2 chown fchown lchown fchownat "
	"umask "
	"utime utimes futimesat utimensat truncate ftruncate fallocate fadvise64 fadvise64_64 readahead cachestat sync "
	"syncfs fsync fdatasync sync_file_range sync_file_range2 name_to_handle_at getxattr lgetxattr fgetxattr "
	"setxattr "
	"lsetxattr fsetxattr listxattr llistxattr flistxattr removexattr lremovexattr fremovexattr "
	/* Waiting. */
	"poll ppoll select _newselect pselect6 epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait "
	"epoll_pwait2 "
	"eventfd eventfd2 inotify_init inotify_init1 inotify_add_watch inotify_rm_watch futex futex_waitv futex_wait "
	"futex_wake futex_requeue get_robust_list set_robust_list io_setup io_destroy io_submit io_cancel io_getevents "
	"io_pgetevents "
	/* Memory. */
	"brk mmap mmap2 munmap mremap mprotect madvise msync mincore mlock mlock2 mlockall munlock munlockall mseal "
	"remap_file_pages memfd_create membarrier mbind get_mempolicy set_mempolicy pkey_alloc pkey_free pkey_mprotect "
	"map_shadow_stack cacheflush riscv_flush_icache "
	/* Processes. */
	"clone clone3 fork vfork execve execveat exit exit_group wait4 waitid waitpid getpid getppid gettid getpgid "
	"getpgrp setpgid getsid setsid set_tid_address set_thread_area get_thread_area set_tls arch_prctl prctl "
	"personality rseq restart_syscall getrlimit ugetrlimit setrlimit prlimit64 getrusage times getpriority "
	"setpriority nice ioprio_get ioprio_set getcpu sched_yield sched_getaffinity sched_setaffinity sched_getattr "
	"sched_setattr sched_getparam sched_setparam sched_getscheduler sched_setscheduler sched_get_priority_max "
	"sched_get_priority_min sched_rr_get_interval pidfd_open uname sysinfo getrandom riscv_hwprobe "
	/* Identity. */
	"getuid geteuid getresuid getgid getegid getresgid getgroups setuid setreuid setresuid setfsuid setgid "
	"setregid "
	"setresgid setfsgid setgroups capget capset "
	/* Signals. */
	"kill tkill tgkill pidfd_send_signal pause sigaltstack sigaction sigprocmask sigreturn rt_sigaction "
	"rt_sigprocmask rt_sigpending rt_sigsuspend rt_sigreturn rt_sigqueueinfo rt_tgsigqueueinfo rt_sigtimedwait "
	"signalfd signalfd4 "
	/* Time. */
	"time gettimeofday clock_gettime clock_getres clock_nanosleep nanosleep alarm getitimer setitimer timer_create "
	"timer_delete timer_getoverrun timer_gettime timer_settime timerfd_create timerfd_gettime timerfd_settime "
	/* Sockets and IPC. */
	"socketcall ipc "
	"socket socketpair bind listen accept accept4 connect shutdown getsockname getpeername getsockopt setsockopt "
	"send sendto sendmsg sendmmsg recv recvfrom recvmsg recvmmsg shmget shmat shmdt shmctl semget semop semtimedop "
	"semctl msgget msgsnd msgrcv msgctl mq_open mq_unlink mq_notify mq_getsetattr mq_timedsend mq_timedreceive "
	/* Sandboxes within the sandbox. */
	"unshare statmount listmount seccomp landlock_create_ruleset landlock_add_rule landlock_restrict_self";

/* The standard level allows these two groups too. The second has power only over namespaces made inside. */
static const char debugger_calls[] = "ptrace process_vm_readv process_vm_writev kcmp pidfd_getfd";
static const char namespace_calls[] = "setns mount umount2 pivot_root chroot open_tree move_mount fsopen fsconfig "
				      "fsmount fspick mount_setattr sethostname setdomainname";

static const char *const variant_suffixes[] = { "", "32", "64", "_time64" };
static const char *const rename_calls[] = { "rename", "renameat", "renameat2" };
static const char *const device_calls[] = { "mknod", "mknodat" };
static const char pretended_calls[] = "chown lchown fchown fchownat setuid setreuid setresuid setfsuid setgid setregid "
				      "setresgid setfsgid setgroups";

static void require(int result, const char *what)
{
	if (result >= 0)
		return;
	fprintf(stderr, "filter-compiler: %s: %s\n", what, strerror(-result));
	exit(EXIT_FAILURE);
}

/* A machine also runs the 32-bit programs of its family. */
static uint32_t narrow_architecture(void)
{
	if (seccomp_arch_native() == SCMP_ARCH_X86_64)
		return SCMP_ARCH_X86;
	return seccomp_arch_native() == SCMP_ARCH_AARCH64 ? SCMP_ARCH_ARM : 0;
}

static scmp_filter_ctx filter_new(uint32_t default_action)
{
	scmp_filter_ctx filter = seccomp_init(default_action);

	require(filter ? 0 : -ENOMEM, "seccomp_init");
	require(seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ERRNO(ENOSYS)), "foreign architectures");
	if (narrow_architecture())
		require(seccomp_arch_add(filter, narrow_architecture()), "the 32-bit architecture");
	return filter;
}

static void add_calls(scmp_filter_ctx filter, uint32_t action, const char *names)
{
	for (const char *at = names; *at; at += strspn(at, " ")) {
		int length = (int)strcspn(at, " ");

		for (size_t i = 0; i < ARRAY_SIZE(variant_suffixes); i++) {
			char name[64];

			snprintf(name, sizeof(name), "%.*s%s", length, at, variant_suffixes[i]);
			/* A call that is newer than this libseccomp is not on the allowlist, and so stays refused. */
			int call = seccomp_syscall_resolve_name(name);
			if (call != __NR_SCMP_ERROR)
				require(seccomp_rule_add(filter, action, call, 0), name);
		}
		at += length;
	}
}

static scmp_filter_ctx allowlist(void)
{
	scmp_filter_ctx filter = filter_new(SCMP_ACT_ERRNO(ENOSYS));

	require(seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, 2), "sorting calls into a tree");
	add_calls(filter, SCMP_ACT_ALLOW, allowed_calls);
	add_calls(filter, SCMP_ACT_ALLOW, debugger_calls);
	add_calls(filter, SCMP_ACT_ALLOW, namespace_calls);
	return filter;
}

static scmp_filter_ctx strict_refusals(void)
{
	scmp_filter_ctx filter = filter_new(SCMP_ACT_ALLOW);
	uint32_t refusal = SCMP_ACT_ERRNO(EPERM);
	/* Without capabilities, every other kind of namespace takes a user namespace first. */
	struct scmp_arg_cmp new_user = { 0, SCMP_CMP_MASKED_EQ, CLONE_NEWUSER, CLONE_NEWUSER };

	add_calls(filter, refusal, debugger_calls);
	add_calls(filter, refusal, namespace_calls);
	require(seccomp_rule_add(filter, refusal, SCMP_SYS(unshare), 1, new_user), "unshare");
	if (seccomp_arch_native() == SCMP_ARCH_S390X)
		new_user.arg = 1;
	require(seccomp_rule_add(filter, refusal, SCMP_SYS(clone), 1, new_user), "clone");
	/* Its flags are in memory, which a filter cannot read. On this answer, C libraries fall back on clone. */
	add_calls(filter, SCMP_ACT_ERRNO(ENOSYS), "clone3");
	return filter;
}

/* The kernel ignores the upper half of an int argument, so a rule must as well. */
static struct scmp_arg_cmp int_equals(unsigned index, uint32_t value)
{
	return (struct scmp_arg_cmp){ index, SCMP_CMP_MASKED_EQ, UINT32_MAX, value };
}

/* Some of the rarer families, such as AF_VSOCK and AF_BLUETOOTH, lead out of a network namespace. */
static void refuse_socket_families(scmp_filter_ctx filter)
{
	uint32_t refusal = SCMP_ACT_ERRNO(EAFNOSUPPORT);

	require(seccomp_rule_add(filter, refusal, SCMP_SYS(socket), 1, SCMP_A0(SCMP_CMP_GT, AF_PACKET, 0)), "socket");
	for (uint32_t family = AF_INET + 1; family < AF_NETLINK; family++)
		if (family != AF_INET6)
			require(seccomp_rule_add(filter, refusal, SCMP_SYS(socket), 1, SCMP_A0(SCMP_CMP_EQ, family, 0)),
				"socket");
}

static scmp_filter_ctx exceptions(bool notify_renames)
{
	scmp_filter_ctx filter = filter_new(SCMP_ACT_ALLOW);
	uint32_t refusal = SCMP_ACT_ERRNO(EPERM);

	/* These two type into a terminal. */
	require(seccomp_rule_add(filter, refusal, SCMP_SYS(ioctl), 1, int_equals(1, TIOCSTI)), "TIOCSTI");
	require(seccomp_rule_add(filter, refusal, SCMP_SYS(ioctl), 1, int_equals(1, TIOCLINUX)), "TIOCLINUX");
	/* Having init's user id is enough to lower its limits, and a low limit on CPU time kills it. */
	require(seccomp_rule_add(filter, refusal, SCMP_SYS(prlimit64), 2, int_equals(0, 1), SCMP_A2(SCMP_CMP_NE, 0, 0)),
		"prlimit64");
	refuse_socket_families(filter);
	for (size_t i = 0; notify_renames && i < ARRAY_SIZE(rename_calls); i++)
		require(seccomp_rule_add(filter, SCMP_ACT_NOTIFY, seccomp_syscall_resolve_name(rename_calls[i]), 0),
			rename_calls[i]);
	/* Character and block devices are the types that have the first of these bits and not the second. */
	for (unsigned i = 0; notify_renames && i < ARRAY_SIZE(device_calls); i++)
		require(seccomp_rule_add(filter, SCMP_ACT_NOTIFY, seccomp_syscall_resolve_name(device_calls[i]), 1,
					 SCMP_CMP(i + 1, SCMP_CMP_MASKED_EQ, S_IFCHR | S_IFREG, S_IFCHR)),
			device_calls[i]);
	return filter;
}

static scmp_filter_ctx pretence(void)
{
	scmp_filter_ctx filter = filter_new(SCMP_ACT_ALLOW);

	add_calls(filter, SCMP_ACT_ERRNO(0), pretended_calls);
	return filter;
}

static void export_filter(scmp_filter_ctx filter, Program *program)
{
	FILE *file = tmpfile();

	require(file ? seccomp_export_bpf(filter, fileno(file)) : -EIO, "exporting a filter");
	require(fseek(file, 0, SEEK_SET) < 0 ? -EIO : 0, "reading a filter");
	program->count = fread(program->steps, sizeof(*program->steps), BPF_MAXINSNS, file);
	fclose(file);
	seccomp_release(filter);
}

/* Runs a program that looks at no argument. */
static uint32_t verdict(const Program *program, uint32_t architecture, uint32_t call)
{
	uint32_t value = 0;

	for (size_t at = 0; at < program->count; at++) {
		const struct sock_filter *step = &program->steps[at];

		if (step->code == RETURN)
			return step->k;
		if (step->code == LOAD && step->k <= offsetof(struct seccomp_data, arch))
			value = step->k == offsetof(struct seccomp_data, nr) ? call : architecture;
		else if (step->code == (BPF_JMP | BPF_JA))
			at += step->k;
		else if (step->code == (BPF_JMP | BPF_JEQ))
			at += value == step->k ? step->jt : step->jf;
		else if (step->code == (BPF_JMP | BPF_JGT))
			at += value > step->k ? step->jt : step->jf;
		else if (step->code == (BPF_JMP | BPF_JGE))
			at += value >= step->k ? step->jt : step->jf;
		else
			break;
	}
	require(-EINVAL, "the allowlist depends on more than the call's number");
	return SCMP_ACT_KILL;
}

static void add_step(Program *program, uint16_t code, uint32_t value, size_t if_true, size_t if_false)
{
	require(program->count < BPF_MAXINSNS && MAX(if_true, if_false) <= UINT8_MAX ? 0 : -E2BIG, "condensing");
	program->steps[program->count++] = (struct sock_filter){ code, (uint8_t)if_true, (uint8_t)if_false, value };
}

/*
 * Bisects the runs from @first to @last, with a step for each end between them. The step at @verdicts refuses, and the
 * next allows. A kernel that takes a filter runs it for every call, so a plain list would cost each start 0.4 ms.
 */
static void add_bisection(const uint32_t *ends, size_t first, size_t last, size_t verdicts, Program *brief)
{
	if (first == last)
		return;
	size_t middle = (first + last) / 2;
	size_t to_verdicts = verdicts - brief->count - 1;

	add_step(brief, BPF_JMP | BPF_JGE, ends[middle], middle + 1 == last ? to_verdicts + last % 2 : middle - first,
		 first == middle ? to_verdicts + first % 2 : 0);
	add_bisection(ends, first, middle, verdicts, brief);
	add_bisection(ends, middle + 1, last, verdicts, brief);
}

/* Expects the architecture to be loaded, and goes on to the next step for any other. */
static void add_ranges(const Program *full, uint32_t architecture, Program *brief)
{
	uint32_t ends[UINT8_MAX]; /* of runs of calls that are refused and allowed in turn */
	size_t count = 0;

	for (uint32_t call = 0; call <= CALL_NUMBER_MAX && count < ARRAY_SIZE(ends); call++)
		if ((verdict(full, architecture, call) == SCMP_ACT_ALLOW) != (count % 2 == 1))
			ends[count++] = call;
	add_step(brief, BPF_JMP | BPF_JEQ, architecture, 0, count + 3);
	add_step(brief, LOAD, offsetof(struct seccomp_data, nr), 0, 0);
	add_bisection(ends, 0, count, brief->count + count, brief);
	add_step(brief, RETURN, SCMP_ACT_ERRNO(ENOSYS), 0, 0);
	add_step(brief, RETURN, SCMP_ACT_ALLOW, 0, 0);
	for (uint32_t call = 0; call <= CALL_NUMBER_MAX; call++)
		require(verdict(brief, architecture, call) == verdict(full, architecture, call) ? 0 : -EINVAL,
			"condensing");
}

/* libseccomp spends a step on each call, and the kernel compiles every step at each start. Ranges take a sixth. */
static void condense(const Program *full, Program *brief)
{
	add_step(brief, LOAD, offsetof(struct seccomp_data, arch), 0, 0);
	add_ranges(full, seccomp_arch_native(), brief);
	if (narrow_architecture())
		add_ranges(full, narrow_architecture(), brief);
	add_step(brief, RETURN, SCMP_ACT_ERRNO(ENOSYS), 0, 0);
}

static void print_program(const char *name, const Program *program)
{
	printf("static const struct sock_filter %s_steps[] = {\n", name);
	for (const struct sock_filter *step = program->steps; step < program->steps + program->count; step++)
		printf("\t{ %#x, %u, %u, %#x },\n", step->code, step->jt, step->jf, step->k);
	printf("};\nconst Filter %s = { %s_steps, ARRAY_SIZE(%s_steps) };\n\n", name, name, name);
}

static void print_calls_of(uint32_t architecture, const char *const *names, size_t count)
{
	for (size_t i = 0; architecture && i < count; i++) {
		int call = seccomp_syscall_resolve_name_arch(architecture, names[i]);
		if (call >= 0)
			printf("\t{ %#x, %d, %d, %d },\n", architecture, call, i > 0, i > 1);
	}
}

static void print_watched_calls(const char *table, const char *const *names, size_t count)
{
	printf("const WatchedCall %s[] = {\n", table);
	print_calls_of(seccomp_arch_native(), names, count);
	print_calls_of(narrow_architecture(), names, count);
	printf("\t{ 0 },\n};\n");
}

int main(void)
{
	static Program program;
	static Program brief;

	/* The machine that builds may have less than the one that runs. */
	require(seccomp_api_set(6), "seccomp_api_set");
	printf("/* Made by runtime/filter_compiler.c. */\n#include \"runtime/init/filters.h\"\n\n");
	export_filter(allowlist(), &program);
	condense(&program, &brief);
	print_program("filter_allowlist", &brief);
	export_filter(strict_refusals(), &program);
	print_program("filter_strict", &program);
	export_filter(exceptions(false), &program);
	print_program("filter_exceptions", &program);
	export_filter(exceptions(true), &program);
	print_program("filter_exceptions_and_renames", &program);
	export_filter(pretence(), &program);
	print_program("filter_pretence", &program);
	print_watched_calls("filter_rename_calls", rename_calls, ARRAY_SIZE(rename_calls));
	print_watched_calls("filter_device_calls", device_calls, ARRAY_SIZE(device_calls));
	return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
