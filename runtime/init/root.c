/*
 * The root is made from an allowlist. Showing all of the host read-only would not do: that does not stop connect()
 * to a unix socket, nor the reading of credentials.
 */
#include "runtime/init/root.h"

#include <sys/mount.h>
#include <sys/statvfs.h>

#include "runtime/diagnosis.h"
#include "runtime/init/binds.h"
#include "runtime/init/image.h"
#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/shortage.h"

typedef enum EntryKind {
	ENTRY_FRESH,
	ENTRY_HOST, /* if the host has it */
	ENTRY_DEVICE,
	ENTRY_LINK,
} EntryKind;

static const struct {
	const char *path;
	const char *link;
	EntryKind kind;
	mode_t mode;
} entries[] = {
	{ "/tmp", .kind = ENTRY_FRESH, .mode = 01777 },
	{ "/var/tmp", .kind = ENTRY_FRESH, .mode = 01777 },
	{ "/dev/shm", .kind = ENTRY_FRESH, .mode = 01777 },
	{ "/run", .kind = ENTRY_FRESH, .mode = 0755 },
	{ "/run/lock", .kind = ENTRY_LINK, .link = "../tmp" },
	{ "/var/lock", .kind = ENTRY_LINK, .link = "../run/lock" },
	{ "/var/run", .kind = ENTRY_LINK, .link = "../run" },
	{ "/usr", .kind = ENTRY_HOST },
	{ "/bin", .kind = ENTRY_HOST },
	{ "/sbin", .kind = ENTRY_HOST },
	{ "/lib", .kind = ENTRY_HOST },
	{ "/lib32", .kind = ENTRY_HOST },
	{ "/lib64", .kind = ENTRY_HOST },
	{ "/libx32", .kind = ENTRY_HOST },
	{ "/etc", .kind = ENTRY_HOST },
	{ "/opt", .kind = ENTRY_HOST },
	{ "/nix/store", .kind = ENTRY_HOST },
	{ "/nix/var/nix/profiles", .kind = ENTRY_HOST },
	{ "/run/current-system", .kind = ENTRY_HOST },
	{ "/gnu/store", .kind = ENTRY_HOST },
	{ "/home/linuxbrew/.linuxbrew", .kind = ENTRY_HOST },
	{ "/var/lib/dpkg", .kind = ENTRY_HOST },
	{ "/var/lib/ca-certificates", .kind = ENTRY_HOST },
	{ "/var/lib/texmf", .kind = ENTRY_HOST },
	{ "/var/lib/ghc", .kind = ENTRY_HOST },
	{ "/var/lib/gems", .kind = ENTRY_HOST },
	{ "/var/cache/fontconfig", .kind = ENTRY_HOST },
	{ "/dev/null", .kind = ENTRY_DEVICE },
	{ "/dev/zero", .kind = ENTRY_DEVICE },
	{ "/dev/full", .kind = ENTRY_DEVICE },
	{ "/dev/random", .kind = ENTRY_DEVICE },
	{ "/dev/urandom", .kind = ENTRY_DEVICE },
	{ "/dev/tty", .kind = ENTRY_DEVICE },
	{ "/dev/ptmx", .kind = ENTRY_LINK, .link = "pts/ptmx" },
	{ "/dev/fd", .kind = ENTRY_LINK, .link = "/proc/self/fd" },
	{ "/dev/stdin", .kind = ENTRY_LINK, .link = "/proc/self/fd/0" },
	{ "/dev/stdout", .kind = ENTRY_LINK, .link = "/proc/self/fd/1" },
	{ "/dev/stderr", .kind = ENTRY_LINK, .link = "/proc/self/fd/2" },
};

static int add_host_directory(Stage *stage, const char *path)
{
	if (access(path, X_OK) < 0)
		return 0;
	_cleanup_free_ char *link = path_name(path) == path + 1 ? read_link(AT_FDCWD, path) : NULL;
	if (link && path_below(link + (link[0] == '/'), "usr"))
		return symlinkat(link, stage->root, path + 1);
	return stage_bind_host(stage, path, path, 0);
}

static int add_entry(Stage *stage, size_t index)
{
	const char *path = entries[index].path;

	if (stage->image_mount && (entries[index].kind == ENTRY_HOST || path_below(path, "/var")))
		return 0;
	if (entries[index].kind == ENTRY_FRESH)
		return stage_fresh_directory(stage, path, entries[index].mode);
	if (entries[index].kind == ENTRY_HOST)
		return add_host_directory(stage, path);
	if (entries[index].kind == ENTRY_LINK)
		return symlinkat(entries[index].link, stage->root, path + 1);
	/* Read-only stops chmod on a device, and not writing to it. */
	_cleanup_close_ int device = open(path, O_PATH | O_CLOEXEC);
	return device < 0 ? -1 : stage_bind(stage, device, path, BIND_DEVICES);
}

/* The kernel allows a new /proc or /sys only with the atime flags of the host's. */
static int mount_like_host(const Stage *stage, const char *type, const char *path, unsigned long flags,
			   const char *options)
{
	struct statvfs host;

	if (statvfs(path, &host) < 0)
		return -1;
	if (!(host.f_flag & ST_RELATIME))
		flags |= host.f_flag & ST_NOATIME ? MS_NOATIME : MS_STRICTATIME;
	if (host.f_flag & ST_NODIRATIME)
		flags |= MS_NODIRATIME;
	return stage_mount(stage, type, path, flags | MS_NODEV | MS_NOEXEC, options);
}

static int add_system_facts(Stage *stage, Error *error)
{
	static const char *const harmless[] = { "/sys/devices/system/cpu", "/sys/devices/system/node",
						"/sys/kernel/mm" };

	/* Root could read firmware tables and the like. And a container that covers parts of /sys allows no new one. */
	if (!stage->plan->superuser && mount_like_host(stage, "sysfs", "/sys", MS_RDONLY, NULL) == 0)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(harmless); i++)
		if (add_host_directory(stage, harmless[i]) < 0)
			return error_errno(error, "cannot mount %s in the session", harmless[i]);
	return 0;
}

static int add_entries(Stage *stage, Error *error)
{
	for (size_t i = 0; i < ARRAY_SIZE(entries); i++)
		if (add_entry(stage, i) < 0)
			return error_errno(error, "cannot mount %s in the session", entries[i].path);
	return stage->plan->superuser && !stage->image_mount ? superuser_cover_files(stage, error) : 0;
}

static int add_system(Stage *stage, Error *error)
{
	if (add_entries(stage, error) < 0)
		return -1;
	if (stage_mount(stage, "devpts", "/dev/pts", MS_NOEXEC, "newinstance,ptmxmode=0666,mode=0600") < 0)
		return error_errno(error, "cannot mount /dev/pts in the session");
	/*
	 * Writing to /proc/PID/mem would be ptrace by another name. And an image's root owns the files in /proc/1, by
	 * which it could make init the first to go when memory runs out.
	 */
	if (mount_like_host(stage, "proc", "/proc", stage->plan->spec.strict ? MS_RDONLY : 0,
			    stage->image_mount ? "hidepid=ptraceable" : NULL) < 0) {
		error_format_errno(error, errno, "cannot mount /proc in the session");
		error->code = ERROR_UNSUPPORTED;
		return error_hint(error, "the kernel refuses while parts of the outer /proc are covered, as they are "
					 "in a container; start it with " CONTAINER_OPTIONS);
	}
	if (stage->plan->superuser && superuser_restrain_proc(stage, error) < 0)
		return -1;
	return add_system_facts(stage, error);
}

static int add_project(Stage *stage, Error *error)
{
	const RuntimeSpec *spec = &stage->plan->spec;
	_cleanup_(buffer_clear) Buffer lowers = { 0 };
	_cleanup_free_ int *fds = xcalloc(spec->layers->count + 1, sizeof(*fds));
	size_t opened = 0;
	int result = 0;

	/* An overlay needs a lower directory, even for a project that has nothing yet. */
	do {
		_cleanup_free_ char *path =
			spec->layers->count ? path_join(spec->layer_directory, spec->layers->items[opened]) : NULL;
		fds[opened] = path ? open(path, O_PATH | O_DIRECTORY | O_CLOEXEC) : stage_new_directory(stage, 0755);
		if (fds[opened] < 0)
			result = error_errno(error, "cannot open the layer %s", path ? path : "that is empty");
		buffer_printf(&lowers, "%s%d", opened ? ":" : "", fds[opened]);
	} while (++opened < spec->layers->count && result == 0);
	if (result == 0 && image_clear_place(stage, spec->project_path, true) < 0)
		result = error_errno(error, "cannot make room for the project at %s", spec->project_path);
	_cleanup_close_ int mount_points = -1;
	if (result == 0)
		result = binds_add_mount_points(stage, &lowers, &mount_points, error);
	if (result == 0 && stage_overlay(stage, lowers.data, RUNTIME_UPPER, "work", spec->project_mode & 07777,
					 spec->project_path) < 0) {
		result = error_errno(error, "cannot mount the project at %s, as an overlay of %zu layer%s",
				     spec->project_path, opened, plural(opened));
		if (error->errnum == ENODEV)
			error_format_hint(error, "this kernel has no overlayfs loaded; run 'sudo modprobe overlay'");
		if (error->errnum == EINVAL || error->errnum == EPERM)
			error_format_hint(
				error,
				"'sudo dmesg' has the kernel's reason; if it is the file system, " MOVE_STATE_HINT);
	}
	while (opened > 0)
		close_fd(&fds[--opened]);
	return result;
}

/* What a later mount would cover has to wait for it: these go in the order of their targets. */
typedef struct Placement {
	const char *target;
	size_t rank; /* among equal targets */
	int (*add)(Stage *stage, Error *error);
	const RuntimeBind *bind; /* if there is no function */
	const char *tmpfs_options; /* if there is neither */
} Placement;

static int compare_placements(const void *left, const void *right)
{
	const Placement *a = left;
	const Placement *b = right;
	int order = path_compare(a->target, b->target);

	return order ? order : (a->rank > b->rank) - (a->rank < b->rank);
}

/* It comes last, so that it brings along what is mounted within the project. */
static int show_at_usual_path(Stage *stage, int project)
{
	const RuntimeSpec *spec = &stage->plan->spec;

	if (path_below(spec->usual_path, spec->project_path) || path_below(spec->project_path, spec->usual_path))
		return 0;
	return image_clear_place(stage, spec->usual_path, true) < 0
		       ? -1
		       : stage_bind(stage, project, spec->usual_path, BIND_WRITABLE | BIND_DEVICES);
}

/* Gives the project's root. */
static int add_own_places(Stage *stage, int *bare_project, Error *error)
{
	const RuntimeSpec *spec = &stage->plan->spec;
	size_t count = spec->bind_count + 2;
	_cleanup_free_ Placement *order = xcalloc(count + spec->root.temporary->count, sizeof(*order));
	_cleanup_(strlist_clear) StringList paths = { 0 };
	_cleanup_close_ int project = -1;

	order[0] = (Placement){ spec->home_place, 0, .add = home_mount };
	order[1] = (Placement){ spec->project_path, 1, .add = add_project };
	for (size_t i = 2; i < count; i++)
		order[i] = (Placement){ spec->binds[i - 2].target, i, .bind = &spec->binds[i - 2] };
	ARRAY_FOREACH(item, spec->root.temporary) {
		size_t length = strcspn(*item, ":");
		strlist_take(&paths, xstrndup(*item, length));
		order[count] = (Placement){ paths.items[paths.count - 1], count,
					    .tmpfs_options = *item + length + ((*item)[length] == ':') };
		count++;
	}
	array_sort(order, count, sizeof(*order), compare_placements);
	for (const Placement *next = order; next < order + count; next++) {
		const RuntimeBind *bind = next->bind;
		if (next->target[0] != '/' || (!next->target[1] && next->add != home_mount))
			return error_set(error, ERROR_USAGE, "cannot mount at '%s': it is not an absolute path below /",
					 next->target);
		if (bind && binds_mount(stage, bind, error) < 0)
			return -1;
		if (next->tmpfs_options && stage_mount(stage, "tmpfs", next->target, MS_NODEV, next->tmpfs_options) < 0)
			return error_errno(error, "cannot mount a tmpfs at %s with the options '%s'", next->target,
					   next->tmpfs_options);
		if (next->add && next->add(stage, error) < 0)
			return -1;
		if (next->add == add_project)
			project = binds_open_project(stage, bare_project);
	}
	if (project < 0)
		return error_errno(error, "cannot open %s", spec->project_path);
	if (show_at_usual_path(stage, project) < 0)
		return error_errno(error, "cannot mount the project at %s", spec->usual_path);
	return TAKE_FD(project);
}

static void hide(Stage *stage, const char *path)
{
	_cleanup_close_ int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	_cleanup_free_ char *real = fd < 0 ? NULL : fd_real_path(fd);

	if (real)
		strlist_take(&stage->hidden, TAKE_POINTER(real));
}

static void swap_roots(Stage *stage, int *other)
{
	int root = stage->root;

	stage->root = *other;
	*other = root;
	stage->image_mount = stage->image_mount ? 0 : mount_id(stage->root, "");
}

/* Init's view shares the image's /proc and terminals. It takes them before any mount that a link could lead there. */
static int begin_view(Stage *stage, int *view, Error *error)
{
	_cleanup_close_ int proc = stage_find(stage, "/proc", O_PATH);
	_cleanup_close_ int terminals = stage_find(stage, "/dev/pts", O_PATH);

	*view = stage_new_directory(stage, 0755);
	if (proc < 0 || terminals < 0 || *view < 0)
		return error_errno(error, "cannot make a root for init");
	swap_roots(stage, view);
	if (add_entries(stage, error) < 0)
		return -1;
	if (stage_bind(stage, proc, "/proc", BIND_WRITABLE) < 0 ||
	    stage_bind(stage, terminals, "/dev/pts", BIND_WRITABLE | BIND_DEVICES) < 0)
		return error_errno(error, "cannot make a root for init");
	swap_roots(stage, view);
	return 0;
}

/* Adds what git needs: the project, and the objects that are lent from the store. Gives the detached tree. */
static int finish_view(Stage *stage, int *view, int project, Error *error)
{
	const RuntimeSpec *spec = &stage->plan->spec;

	swap_roots(stage, view);
	if (stage_bind(stage, project, spec->project_path, BIND_WRITABLE) < 0 || show_at_usual_path(stage, project) < 0)
		return error_errno(error, "cannot mount the project in init's root");
	for (const RuntimeBind *bind = spec->binds; bind && bind < spec->binds + spec->bind_count; bind++)
		if (bind->read_only && !bind->granted && path_below(bind->target, "/run") &&
		    stage_bind_host(stage, bind->source, bind->target, 0) < 0)
			return error_errno(error, "cannot mount %s in init's root", bind->target);
	int copy = stage_copy_root(stage);
	if (copy < 0)
		return error_errno(error, "cannot make a root for init");
	swap_roots(stage, view);
	return copy;
}

int root_build(const SessionPlan *plan, int *bare_project, int *view, Error *error)
{
	_cleanup_close_ int draft = -1;
	bool on_image = plan_has_image(plan);
	_cleanup_(stage_close) Stage stage = { .session = -1, .scratch = -1, .root = -1 };
	const RuntimeSpec *spec = &plan->spec;

	if (stage_open(&stage, plan, error) < 0)
		return -1;
	hide(&stage, spec->state_directory);
	if (!*spec->state_directory || !path_below(spec->directory, spec->state_directory))
		hide(&stage, spec->directory);
	if (*spec->settings_directory)
		hide(&stage, spec->settings_directory);
	size_t always_hidden = stage.hidden.count;
	hide(&stage, spec->home);
	if ((on_image && image_mount(&stage, error) < 0) || add_system(&stage, error) < 0 ||
	    (on_image && begin_view(&stage, &draft, error) < 0) || etc_adapt(&stage, error) < 0 ||
	    names_adapt(&stage, error) < 0)
		return -1;
	/* From here on, what shows of the real home was asked for. */
	if (stage.hidden.count > always_hidden)
		replace_string(&stage.hidden.items[--stage.hidden.count], NULL);
	_cleanup_close_ int project = add_own_places(&stage, bare_project, error);
	if (project < 0 || image_add_covers(&stage, error) < 0 ||
	    (on_image && (*view = finish_view(&stage, &draft, project, error)) < 0))
		return -1;
	/* What could not be opened has passed for missing, and so is neither shown nor covered. */
	return shortage_check(error) < 0 || stage_enter(&stage, error) < 0 ? -1 : TAKE_FD(project);
}
