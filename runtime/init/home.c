/* The private home: a directory of the session's own, with git's settings, and an overlay for each toolchain. */
#include <inttypes.h>

#include "runtime/init/image.h"
#include "runtime/init/root.h"
#include "runtime/toolchains.h"
#include "src/base/file.h"
#include "src/base/path.h"

/* Left out of the top of every toolchain. */
static const char *const credential_names[] = {
	"credentials",
	"credentials.toml",
	"credentials.json",
	".credentials.json",
	"auth.json",
	"token",
	".env",
	".netrc",
	".npmrc",
	".pypirc",
	".condarc",
	"pip.conf",
	"settings.xml",
	"gradle.properties",
	".git-credentials",
};

/* A layer of whiteouts. It lies over the host's directory, so it also hides a login that is made later. */
static int make_credential_mask(Stage *stage)
{
	_cleanup_close_ int mask = stage_new_directory(stage, 0755);

	for (size_t i = 0; mask >= 0 && i < ARRAY_SIZE(credential_names); i++)
		if (mknodat(mask, credential_names[i], S_IFCHR, 0) < 0)
			return -1;
	return TAKE_FD(mask);
}

static int add_toolchain(Stage *stage, const char *path, const char *target, int mask)
{
	_cleanup_close_ int source = open(path, O_PATH | O_CLOEXEC);
	struct stat status;

	if (source < 0 || fstat(source, &status) < 0)
		return 0;
	if (!S_ISDIR(status.st_mode))
		return stage_bind(stage, source, target, 0);
	_cleanup_free_ char *lowers = xasprintf("%d:%d", mask, source);
	_cleanup_free_ char *upper = xasprintf("tool-%016" PRIx64, hash_text(HASH_START, path));
	_cleanup_free_ char *work = xasprintf("%s-work", upper);
	if (stage_overlay(stage, lowers, upper, work, 0755, target) == 0)
		return 0;
	if (errno != EINVAL)
		return -1;
	/* It holds a mount, or its file system cannot be a layer. Read-only is next best, if there is nothing to hide.
	 */
	for (size_t i = 0; i < ARRAY_SIZE(credential_names); i++)
		if (faccessat(source, credential_names[i], F_OK, 0) == 0)
			return 0;
	return stage_bind(stage, source, target, 0);
}

static int add_toolchains(Stage *stage, Error *error)
{
	_cleanup_(strlist_clear) StringList toolchains = { 0 };

	toolchains_find(&stage->plan->spec, &stage->hidden, &toolchains);
	_cleanup_close_ int mask = toolchains.count > 0 ? make_credential_mask(stage) : -1;
	ARRAY_FOREACH(toolchain, &toolchains) {
		_cleanup_free_ char *path = path_join(stage->plan->spec.home, *toolchain);
		_cleanup_free_ char *target = path_join(stage->plan->spec.home_place, *toolchain);
		if (mask < 0 || add_toolchain(stage, path, target, mask) < 0)
			return error_errno(error, "cannot mount %s in the session", path);
	}
	return 0;
}

/* A file that is there already stays: the session may have changed it. */
static int add_file(Stage *stage, const char *name, const char *content, Error *error)
{
	_cleanup_free_ char *path = path_join(stage->plan->spec.home_place, name);

	if (*content && stage_write(stage, path, content, strlen(content)) < 0)
		return error_errno(error, "cannot write %s in the session", path);
	return 0;
}

static int mount_directory(Stage *stage)
{
	const RuntimeSpec *spec = &stage->plan->spec;

	if (*spec->kept_home) {
		_cleanup_close_ int kept = open(spec->kept_home, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
		return kept < 0 ? -1 : stage_bind(stage, kept, spec->home_place, BIND_WRITABLE);
	}
	/* What is never kept need not touch the disk. */
	if (spec->ephemeral)
		return stage_fresh_directory(stage, spec->home_place, 0700);
	if (mkdirat(stage->session, RUNTIME_HOME, 0700) < 0 && errno != EEXIST)
		return -1;
	_cleanup_close_ int source = open_beneath(stage->session, RUNTIME_HOME, O_PATH | O_DIRECTORY, 0);
	return source < 0 ? -1 : stage_bind(stage, source, spec->home_place, BIND_WRITABLE);
}

int home_mount(Stage *stage, Error *error)
{
	const RuntimeSpec *spec = &stage->plan->spec;

	if (*spec->root.home)
		return image_add_home(stage, error);
	/* Accounts without a home often have this one. */
	if (text_equal(spec->home_place, "/"))
		return spec->strict ? 0 : add_file(stage, ".gitconfig", spec->git_settings, error);
	_cleanup_close_ int home = mount_directory(stage) < 0 ? -1 : stage_find(stage, spec->home_place, O_PATH);
	if (home < 0)
		return error_errno(error, "cannot mount the session's home at %s", spec->home_place);
	stage->home_mount = mount_id(home, "");
	if (spec->strict)
		return 0;
	if (add_file(stage, ".gitconfig", spec->git_settings, error) < 0 ||
	    add_file(stage, ".config/git/ignore", spec->git_ignores, error) < 0 ||
	    add_file(stage, ".config/git/attributes", spec->git_attributes, error) < 0 ||
	    tool_settings_copy(stage, error) < 0)
		return -1;
	return plan_has_image(stage->plan) ? 0 : add_toolchains(stage, error);
}
