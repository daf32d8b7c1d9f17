#include "runtime/toolchains.h"

#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/text.h"

#define LINK_HOPS_MAX 8

/* Where a tool keeps its login beside its cache, as cargo, Maven and Gradle do, only the cache is named. */
static const char *const known[] = {
	".cargo/bin",
	".cargo/registry",
	".cargo/git",
	".rustup",
	".nvm",
	".volta",
	".npm/_cacache",
	".npm/_npx",
	".bun/bin",
	".bun/install",
	".cache/node",
	".cache/node-gyp",
	".cache/pnpm",
	".cache/yarn",
	".cache/deno",
	".cache/ms-playwright",
	".cache/puppeteer",
	".yarn/berry/cache",
	".local/share/pnpm",
	".local/share/fnm",
	".pyenv",
	".cache/pip",
	".cache/uv",
	".local/lib",
	".local/share/uv",
	".local/share/pipx/venvs",
	".local/share/pipx/shared",
	".local/pipx/venvs",
	".local/pipx/shared",
	".local/share/virtualenvs",
	".cache/pypoetry/virtualenvs",
	"go/bin",
	"go/pkg/mod",
	".cache/go-build",
	".m2/repository",
	".m2/wrapper",
	".gradle/caches",
	".gradle/wrapper",
	".gradle/jdks",
	".jdks",
	".sdkman/candidates",
	".rbenv",
	".asdf",
	".local/share/mise",
	".local/share/gem",
	".ghcup",
	".opam",
	".nuget/packages",
	".cache/ccache",
};

/* Directories that many programs share, and directories of secrets. PATH never brings in one of these as a whole. */
static const char *const never_whole[] = {
	".local",  ".local/share", ".local/state", ".config", ".cache", ".cargo",  ".m2",
	".gradle", ".ssh",	   ".gnupg",	   ".aws",    ".azure", ".docker", ".kube",
	".claude", ".codex",	   ".gemini",	   ".grok",   ".pi",	"Desktop", "Documents",
};

/* Beside a bin directory, one of these shows an installation, whose programs need the rest of it. */
static const char *const installation_marks[] = { "lib", "lib64", "libexec", "pkg/tool" };

typedef struct Search {
	int home;
	const char *home_path;
	char *real_home;
	StringList off_limits; /* real paths */
	StringList *found;
} Search;

static bool is_never_whole(const char *path)
{
	for (size_t i = 0; path && i < ARRAY_SIZE(never_whole); i++)
		if (text_equal(path, never_whole[i]))
			return true;
	return false;
}

/* Judged by where it really is as well: a link could lead to home itself. */
static bool may_show(const Search *search, const char *path)
{
	_cleanup_free_ char *whole = path_join(search->real_home, path);
	_cleanup_free_ char *real = faccessat(search->home, path, F_OK, 0) < 0 ? NULL : path_real(whole);

	if (!real || path_below(search->real_home, real) || is_never_whole(path) ||
	    is_never_whole(path_below(real, search->real_home)))
		return false;
	ARRAY_FOREACH(other, &search->off_limits)
		if (path_below(*other, real) || path_below(real, *other))
			return false;
	return true;
}

static bool is_covered(const StringList *found, const char *path)
{
	ARRAY_FOREACH(other, found)
		if (path_below(path, *other))
			return true;
	return false;
}

static bool has(const Search *search, const char *directory, const char *name)
{
	_cleanup_free_ char *path = path_join(directory, name);

	return faccessat(search->home, path, F_OK, 0) == 0;
}

/* Adds the installation that @directory is the bin of, if there is one. Another project's checkout is none. */
static bool add_installation(Search *search, const char *directory)
{
	_cleanup_free_ char *prefix = path_parent(directory);
	bool marked = false;

	if (text_equal(path_name(directory), ".bin") && text_equal(path_name(prefix), "node_modules"))
		marked = true;
	else if (!text_ends_with(directory, "bin") || !*prefix || has(search, prefix, ".git"))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(installation_marks) && !marked; i++)
		marked = has(search, prefix, installation_marks[i]);
	if (!marked || !may_show(search, prefix))
		return false;
	strlist_take(search->found, TAKE_POINTER(prefix));
	return true;
}

/* The part of the absolute @path below home, by either of home's names. */
static const char *below_home(const Search *search, const char *path)
{
	const char *rest = path_below(path, search->home_path);

	return rest ? rest : path_below(path, search->real_home);
}

/* Installers such as pipx put a link on PATH, and the program elsewhere in home. */
static void follow_link(Search *search, const char *path, unsigned hops)
{
	_cleanup_free_ char *link = read_link(search->home, path);
	struct stat status;

	if (!link || hops == 0 || fstatat(search->home, path, &status, 0) < 0 || !S_ISREG(status.st_mode) ||
	    !(status.st_mode & S_IXUSR))
		return;
	_cleanup_free_ char *directory = path_parent(path);
	_cleanup_free_ char *start = path_join(search->home_path, directory);
	_cleanup_free_ char *absolute = path_absolute(start, link);
	const char *target = below_home(search, absolute);
	if (!target)
		return;
	_cleanup_free_ char *target_directory = path_parent(target);
	if (!is_covered(search->found, target) && !add_installation(search, target_directory) &&
	    may_show(search, target))
		strlist_add(search->found, target);
	follow_link(search, target, hops - 1);
}

static void add_path_directory(Search *search, const char *directory)
{
	_cleanup_close_ int fd = openat(search->home, directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	_cleanup_(strlist_clear) StringList names = { 0 };

	if (fd < 0 || is_covered(search->found, directory) || add_installation(search, directory) ||
	    !may_show(search, directory))
		return;
	strlist_add(search->found, directory);
	list_directory(fd, &names);
	ARRAY_FOREACH(name, &names) {
		_cleanup_free_ char *path = path_join(directory, *name);
		follow_link(search, path, LINK_HOPS_MAX);
	}
}

void toolchains_find(const RuntimeSpec *spec, const StringList *hidden, StringList *found)
{
	_cleanup_close_ int home = open(spec->home, O_PATH | O_DIRECTORY | O_CLOEXEC);
	_cleanup_free_ char *real_home = home < 0 ? NULL : path_real(spec->home);
	_cleanup_free_ char *search_path = xstrdup(spec->search_path);
	_cleanup_(strlist_clear) StringList candidates = { 0 };
	Search search = { .home = home, .home_path = spec->home, .real_home = real_home, .found = &candidates };

	if (!real_home)
		return;
	strlist_add_all(&search.off_limits, hidden);
	strlist_add(&search.off_limits, spec->usual_path ?: spec->project_path);
	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (may_show(&search, known[i]))
			strlist_add(&candidates, known[i]);
	char *rest = search_path;
	for (const char *entry; (entry = strsep(&rest, ":"));) {
		_cleanup_free_ char *absolute = path_absolute("/", entry);
		const char *directory = entry[0] == '/' ? below_home(&search, absolute) : NULL;
		if (directory && *directory)
			add_path_directory(&search, directory);
	}
	strlist_clear(&search.off_limits);
	strlist_sort_paths(&candidates);
	ARRAY_FOREACH(path, &candidates)
		if (!is_covered(found, *path))
			strlist_add(found, *path);
}
