#include "runtime/diagnosis.h"

#include <linux/magic.h>
#include <sys/prctl.h>
#include <sys/vfs.h>
#include <sys/xattr.h>

#include "src/base/file.h"
#include "src/base/text.h"

#define KERNEL_MAJOR_MIN 5
#define KERNEL_MINOR_MIN 15

static bool setting_is(const char *path, const char *value)
{
	_cleanup_(buffer_clear) Buffer content = { 0 };

	return read_file(AT_FDCWD, path, KIB, &content) == 0 && text_equal(buffer_text(&content), value);
}

/* The profile is named after the program's path, so that each installation has its own. */
static int hint_apparmor_profile(const char *program, Error *error)
{
	_cleanup_(buffer_clear) Buffer profile = { 0 };
	_cleanup_(buffer_clear) Buffer word = { 0 };
	unsigned id = (unsigned)hash_text(HASH_START, program);

	buffer_printf(&profile, "abi <abi/4.0>, profile ephrun-%08x \"", id);
	for (const char *at = program; *at; at++) {
		if (strchr("\"\\*?[]{}^", *at))
			buffer_append_char(&profile, '\\');
		buffer_append_char(&profile, *at);
	}
	buffer_append_text(&profile, "\" flags=(unconfined) { userns, }");
	text_append_shell_word(&word, profile.data);
	return error_hint(error,
			  "allow them to ephrun alone: echo %s | sudo tee /etc/apparmor.d/ephrun-%08x"
			  " && sudo apparmor_parser -r /etc/apparmor.d/ephrun-%08x && ephrun shutdown",
			  word.data, id, id);
}

static int hint_setting(const char *setting, Error *error)
{
	return error_hint(
		error,
		"run: echo %s | sudo tee -a /etc/sysctl.d/99-ephrun.conf && sudo sysctl -w %s && ephrun shutdown",
		setting, setting);
}

int diagnose_namespaces_from(const HostFacts *facts, int errnum, Error *error)
{
	bool refused = errnum == EPERM || errnum == EACCES;

	if (facts->namespaces_missing) {
		error_format(error, ERROR_UNSUPPORTED, "this kernel has no user namespaces, or /proc is not mounted");
		return error_hint(error, "mount /proc, and use a kernel built with CONFIG_USER_NS=y");
	}
	if (errnum == ENOSPC && facts->limit_is_zero) {
		error_format(error, ERROR_UNSUPPORTED, "user namespaces are off: user.max_user_namespaces is 0");
		return hint_setting("user.max_user_namespaces=16384", error);
	}
	if (errnum == ENOSPC || errnum == EUSERS) {
		error_format(error, ERROR_LIMIT,
			     "the kernel's limit on user namespaces, or on another kind, is reached");
		return error_hint(error, "close some sessions, or raise user.max_user_namespaces and the other limits "
					 "that 'sysctl user' shows");
	}
	if (refused && facts->unprivileged_off) {
		error_format(error, ERROR_UNSUPPORTED,
			     "user namespaces are off: kernel.unprivileged_userns_clone is 0");
		return hint_setting("kernel.unprivileged_userns_clone=1", error);
	}
	if (refused && facts->apparmor_restricts) {
		error_format(error, ERROR_UNSUPPORTED,
			     "AppArmor bars user namespaces: kernel.apparmor_restrict_unprivileged_userns is 1");
		return hint_apparmor_profile(facts->program, error);
	}
	if ((refused || errnum == ENOSYS) && facts->under_seccomp) {
		error_format(error, ERROR_UNSUPPORTED, "a seccomp filter, such as a container's, bars user namespaces");
		return error_hint(error, "start the container with " CONTAINER_OPTIONS);
	}
	error_format_errno(error, errnum, "cannot make user namespaces for a session");
	if (!refused && errnum != EINVAL)
		return -1;
	error->code = ERROR_UNSUPPORTED;
	return error_hint(error,
			  "ephrun cannot run in a chroot, on a kernel that lacks a kind of namespace, or where a "
			  "security module bars them; 'unshare -Urmpfn true' must work");
}

int diagnose_namespaces(int errnum, Error *error)
{
	_cleanup_free_ char *program = read_link(AT_FDCWD, "/proc/self/exe");
	HostFacts facts = {
		.namespaces_missing = access("/proc/self/ns/user", F_OK) < 0 && errno == ENOENT,
		.limit_is_zero = setting_is("/proc/sys/user/max_user_namespaces", "0\n"),
		.unprivileged_off = setting_is("/proc/sys/kernel/unprivileged_userns_clone", "0\n"),
		.apparmor_restricts = setting_is("/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1\n"),
		.under_seccomp = prctl(PR_GET_SECCOMP) > 0,
		.program = program ? program : PKGLIBEXECDIR "/ephrund",
	};

	/* In a container, the host's AppArmor rule shows too, but the filter is what refuses first. */
	if (facts.under_seccomp && (access("/.dockerenv", F_OK) == 0 || access("/run/.containerenv", F_OK) == 0))
		facts.apparmor_restricts = false;
	return diagnose_namespaces_from(&facts, errnum, error);
}

int check_kernel_release(const char *release, Error *error)
{
	char *rest;
	long major = strtol(release, &rest, 10);
	long minor = *rest == '.' ? strtol(rest + 1, NULL, 10) : 0;

	if (major > KERNEL_MAJOR_MIN || (major == KERNEL_MAJOR_MIN && minor >= KERNEL_MINOR_MIN))
		return 0;
	error_format(error, ERROR_UNSUPPORTED, "Linux %s is too old for sessions", release);
	return error_hint(error, "upgrade to Linux %d.%d or later", KERNEL_MAJOR_MIN, KERNEL_MINOR_MIN);
}

int check_state_file_system(int directory, const char *path, Error *error)
{
	struct statfs status;
	const char *fault;

	if (fstatfs(directory, &status) < 0)
		return error_errno(error, "cannot examine %s", path);
	if (status.f_type == OVERLAYFS_SUPER_MAGIC)
		fault = "overlayfs, which cannot hold the changes of another overlay";
	else if (status.f_type == NFS_SUPER_MAGIC)
		fault = "NFS, which cannot hold the changes of an overlay";
	else if (fgetxattr(directory, "user.overlay.opaque", NULL, 0) < 0 && errno == EOPNOTSUPP)
		fault = "a file system without user extended attributes, which an overlay needs";
	else
		return 0;
	error_format(error, ERROR_UNSUPPORTED, "%s is on %s", path, fault);
	return error_hint(error, MOVE_STATE_HINT);
}
