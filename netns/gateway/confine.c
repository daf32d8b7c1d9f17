#include "netns/gateway/confine.h"

#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "netns/capabilities.h"
#include "netns/gateway/filter.h"
#include "src/base/file.h"

/* All that the first version of Landlock can withhold. */
#define FILE_RIGHTS ((LANDLOCK_ACCESS_FS_MAKE_SYM << 1) - 1)

/* clang-format off */

/* The settings of the resolver, where they often link to, and its modules. */
static const char *const readable_paths[] = {
	"/etc", "/etc/resolv.conf", "/etc/hosts", "/usr", "/lib", "/lib64", "/nix/store", "/gnu/store",
	"/run/systemd/resolve", "/run/NetworkManager", "/run/resolvconf", "/mnt/wsl",
#ifdef __SANITIZE_ADDRESS__
	"/proc",
#endif
};

/* clang-format on */

static void allow_reading(int ruleset, const char *path)
{
	_cleanup_close_ int fd = open(path, O_PATH | O_CLOEXEC);
	const struct landlock_path_beneath_attr rule = { .allowed_access = LANDLOCK_ACCESS_FS_READ_FILE,
							 .parent_fd = fd };

	if (fd >= 0)
		syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
}

static int hide_files(void)
{
	const struct landlock_ruleset_attr handled = { .handled_access_fs = FILE_RIGHTS };
	_cleanup_close_ int ruleset = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof(handled), 0);

	if (ruleset < 0)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(readable_paths); i++)
		allow_reading(ruleset, readable_paths[i]);
	return (int)syscall(SYS_landlock_restrict_self, ruleset, 0);
}

static int filter_calls(void)
{
	return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &gateway_filter);
}

int confine_gateway(Error *error)
{
	if (drop_capabilities() < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1UL, 0UL, 0UL, 0UL) < 0 || hide_files() < 0 ||
	    filter_calls() < 0)
		return error_errno(error, "cannot give up its privileges");
	return 0;
}
