#include "src/supervisor/agent/program.h"

#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/text.h"
#include "src/supervisor/image/root.h"

#define MODULES "/node_modules/"
#define FIRST_LINE_MAX 256

static const char *const system_directories[] = {
	"/usr", "/bin", "/sbin", "/opt", "/nix", "/gnu/store", "/run/current-system", "/home/linuxbrew/.linuxbrew",
};

static bool is_program(const char *path)
{
	struct stat status;

	return path[0] == '/' && stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

char *program_find(const char *name, const char *home, const char *search_path)
{
	_cleanup_free_ char *directories = xstrdup(*search_path ? search_path : RUNTIME_DEFAULT_PATH);

	if (strchr(name, '/')) {
		_cleanup_free_ char *path = text_after(name, "~/") ? path_join(home, name + 2) : xstrdup(name);
		return is_program(path) ? TAKE_POINTER(path) : NULL;
	}
	for (char *rest = directories, *directory; (directory = strsep(&rest, ":"));) {
		_cleanup_free_ char *path = path_join(directory, name);
		if (is_program(path))
			return TAKE_POINTER(path);
	}
	return NULL;
}

static bool is_of_system(const char *path, const Launch *launch)
{
	for (size_t i = 0; i < ARRAY_SIZE(system_directories); i++)
		if (path_below(path, system_directories[i]))
			return !path_below(path, launch->home);
	return false;
}

/* Whether @path, which PATH led to, came along with the toolchains. */
static bool is_toolchain(const char *path, const Launch *launch)
{
	return path_below(path, launch->home) && launch->terms.isolation < ISOLATION_STRICT &&
	       !terms_have_root(&launch->terms);
}

char *program_inside(const char *name, const Launch *launch, const char *project)
{
	_cleanup_free_ char *found = program_find(name, launch->home, launch->search_path);
	_cleanup_free_ char *real = found ? path_real(found) : NULL;

	/* An image has programs of its own, and a relative path is the project's. */
	if ((terms_have_root(&launch->terms) && (!real || is_of_system(real, launch))) ||
	    (strchr(name, '/') && !strchr("/~", *name)))
		return xstrdup(name);
	if (!real)
		return NULL;
	/* A version manager's shim tells by its link's name what to run. */
	bool link_shows = (is_of_system(found, launch) && is_of_system(real, launch)) || path_below(found, project) ||
			  (!strchr(name, '/') && is_toolchain(found, launch));
	return link_shows ? TAKE_POINTER(found) : TAKE_POINTER(real);
}

/* The packages that npm put it among, its Python environment, or else the file alone. */
static char *find_installation(const char *real, const Launch *launch)
{
	const char *modules = strstr(real, MODULES);
	_cleanup_free_ char *prefix = path_absolute(real, "../..");
	_cleanup_free_ char *mark = path_join(prefix, "pyvenv.cfg");

	if (modules)
		return xstrndup(real, (size_t)(modules - real) + strlen(MODULES) - 1);
	return access(mark, F_OK) == 0 && !path_below(launch->home, prefix) ? TAKE_POINTER(prefix) : xstrdup(real);
}

/* The NAME of a first line "#!/usr/bin/env NAME", or NULL. */
static char *read_interpreter(const char *path)
{
	_cleanup_close_ int fd = open(path, O_RDONLY | O_CLOEXEC);
	char line[FIRST_LINE_MAX + 1] = "";
	const char *name = fd >= 0 && read(fd, line, FIRST_LINE_MAX) > 0 ? text_after(line, "#!/usr/bin/env ") : NULL;

	if (name && text_after(name, "-S "))
		name += strlen("-S ");
	return name ? xstrndup(name, strcspn(name, " \t\r\n")) : NULL;
}

static void plan_interpreter(const char *script, const Launch *launch, const char *project, Blueprint *blueprint)
{
	_cleanup_free_ char *name = read_interpreter(script);
	_cleanup_free_ char *found = name ? program_find(name, launch->home, launch->search_path) : NULL;

	if (!found || is_of_system(found, launch) || is_toolchain(found, launch) || path_below(found, project))
		return;
	const char *path = blueprint_keep(blueprint, TAKE_POINTER(found));
	blueprint_bind(blueprint, path, path, true);
}

void program_plan(const char *name, const Launch *launch, const char *project, Blueprint *blueprint)
{
	_cleanup_free_ char *found = program_find(name, launch->home, launch->search_path);
	_cleanup_free_ char *real = found ? path_real(found) : NULL;

	if (!real)
		return;
	plan_interpreter(real, launch, project, blueprint);
	if (is_of_system(real, launch) || path_below(real, project))
		return;
	const char *installation = blueprint_keep(blueprint, find_installation(real, launch));
	blueprint_bind(blueprint, installation, installation, true);
}
