#include "overlay/git/git_state.h"

#include <stdio.h>
#include <sys/mman.h>

#include "overlay/git/blob.h"
#include "overlay/git/config.h"
#include "overlay/git/own_layer.h"
#include "overlay/git/refs.h"
#include "overlay/git/state_internal.h"
#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/text.h"

#define EXCLUDE_SIZE_MAX (8 * MIB)
#define SPARSE_DIRECTORY "040000 "
#define GIT_EXIT_USAGE 129

typedef struct Answer {
	bool known;
	Listing listing;
	void *mapping; /* it lies in one of these */
	Buffer memory;
} Answer;

/* What has been learnt of one repository. */
typedef struct Knowledge {
	char *own;
	char *common;
	char *objects;
	char *shown;
	GitHost host;
	Answer answers[LISTING_KIND_COUNT];
} Knowledge;

struct GitState {
	char *mounted;
	char *directory; /* of the checkout's layer: the same, or the one that it was made from */
	OwnStart own;
	char *pool;
	Manifest manifest;
	StringList paths;
	Knowledge *knowledge; /* for each of the manifest's; NULL until that is read */
};

GitState *git_state_open(const char *directory, const char *pool)
{
	GitState *state = xcalloc(1, sizeof(GitState));
	_cleanup_free_ char *source = own_layer_source(AT_FDCWD, directory);
	_cleanup_free_ char *parent = path_parent(directory);

	state->mounted = xstrdup(directory);
	state->directory = source ? path_join(parent, source) : xstrdup(directory);
	state->pool = xstrdup(pool);
	return state;
}

static void knowledge_clear(Knowledge *knowledge)
{
	for (ListingKind kind = 0; kind < LISTING_KIND_COUNT; kind++) {
		Answer *answer = &knowledge->answers[kind];

		if (answer->mapping)
			munmap(answer->mapping, answer->listing.size);
		buffer_clear(&answer->memory);
	}
	free(knowledge->own);
	free(knowledge->common);
	free(knowledge->objects);
	free(knowledge->shown);
}

void git_state_free(GitState *state)
{
	if (!state)
		return;
	for (size_t i = 0; i < state->manifest.count; i++)
		knowledge_clear(&state->knowledge[i]);
	manifest_clear(&state->manifest);
	strlist_clear(&state->paths);
	free(state->knowledge);
	own_start_clear(&state->own);
	free(state->mounted);
	free(state->directory);
	free(state->pool);
	free(state);
}

const char *git_state_directory(const GitState *state)
{
	return state->directory;
}

const char *git_state_mounted_directory(const GitState *state)
{
	return state->mounted;
}

static int read_own_start(GitState *state, Error *error)
{
	if (state->own.paths.count > 0 || text_equal(state->mounted, state->directory))
		return 0;
	return own_start_read(state->mounted, &state->own, error);
}

const OwnStart *git_state_own_start(GitState *state)
{
	Error unread; /* the questions that can fail report it */

	return state && read_own_start(state, &unread) == 0 && state->own.paths.count > 0 ? &state->own : NULL;
}

const Manifest *git_state_manifest(GitState *state, Error *error)
{
	if (state->knowledge)
		return &state->manifest;
	if (read_own_start(state, error) < 0 || manifest_read(&state->manifest, state->directory, error) < 0)
		return NULL;
	state->knowledge = xcalloc(state->manifest.count + 1, sizeof(Knowledge));
	ARRAY_FOREACH(repository, &state->manifest)
		strlist_add(&state->paths, repository->path);
	return &state->manifest;
}

static Knowledge *knowledge_of(GitState *state, const GitRepository *repository)
{
	Knowledge *knowledge = &state->knowledge[repository - state->manifest.items];

	if (knowledge->own)
		return knowledge;
	knowledge->own = layer_file(state->directory, repository->own, "");
	knowledge->common = layer_file(state->directory, repository->common, "");
	knowledge->objects = xasprintf("%s/%s/objects", state->pool, repository->store);
	knowledge->shown = *repository->path ? xasprintf("the repository in %s", repository->path)
					     : xstrdup("the project's repository");
	knowledge->host = (GitHost){ knowledge->own, knowledge->objects, .shown = knowledge->shown };
	return knowledge;
}

const GitHost *git_state_host(GitState *state, const GitRepository *repository)
{
	return &knowledge_of(state, repository)->host;
}

const StringList *git_state_repositories(GitState *state)
{
	Error unread; /* the questions that can fail report it */

	(void)git_state_manifest(state, &unread);
	return &state->paths;
}

int git_state_head(GitState *state, const char *repository, GitHead *head, Error *error)
{
	const Manifest *manifest = git_state_manifest(state, error);
	const GitRepository *found = manifest ? manifest_find(manifest, repository) : NULL;

	*head = (GitHead){ 0 };
	if (!found)
		return manifest ? 0 : -1;
	const Knowledge *knowledge = knowledge_of(state, found);
	if (refs_read_head_at(knowledge->own, knowledge->common, head))
		return 0;
	return refs_ask_head(&(GitAsker){ refs_ask_host, &knowledge->host }, head, error);
}

static bool map_listing(const char *path, Answer *answer)
{
	_cleanup_close_ int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return false;
	if (status.st_size == 0)
		return true;
	void *mapping = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (mapping == MAP_FAILED)
		return false;
	answer->mapping = mapping;
	answer->listing = (Listing){ mapping, (size_t)status.st_size };
	return true;
}

/* Whole or not at all. Where it cannot be kept, as on a full disk, git is asked again next time. */
static void keep_listing(const char *path, const Buffer *listing)
{
	_cleanup_free_ char *temporary = xasprintf("%s.%s", path, random_hex(12).text);
	_cleanup_close_ int fd = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);

	if (fd >= 0 &&
	    (write_all(fd, listing->data, listing->size) < 0 || fdatasync(fd) < 0 || rename(temporary, path) < 0))
		(void)unlink(temporary);
}

/* Appends the files of the tree that the sparse index's @record stands for, as ls-files would give them. */
static int expand_directory(const GitHost *host, const char *record, Buffer *output, Error *error)
{
	_cleanup_(buffer_clear) Buffer files = { 0 };
	const char *directory = strchr(record, '\t');
	char object[65];

	if (!directory || !refs_take_commit(record + strlen(SPARSE_DIRECTORY), object))
		return error_set(error, ERROR_FAILED, "cannot understand the index of %s", host->shown);
	if (git_command(host, GIT_ARGUMENTS("ls-tree", "-r", "-z", "--full-tree", object), &files, error) < 0)
		return -1;
	for (size_t at = 0; at < files.size; at += strlen(files.data + at) + 1) {
		const char *file = files.data + at;
		const char *tab = strchr(file, '\t');
		const char *space = tab ? memrchr(file, ' ', (size_t)(tab - file)) : NULL;

		if (!space)
			continue;
		buffer_printf(output, "%.6s%.*s 0%s%s", file, (int)(tab - space), space, directory, tab + 1);
		buffer_append_char(output, '\0');
	}
	return 0;
}

/* Left to expand a sparse index by itself, git would touch the trees, and the pool's are the user's own files. */
static int list_index(const GitHost *host, Buffer *output, Error *error)
{
	_cleanup_(buffer_clear) Buffer records = { 0 };
	int code =
		git_command_status(host, GIT_ARGUMENTS("ls-files", "--stage", "-z", "--sparse"), -1, &records, error);

	if (code == GIT_EXIT_USAGE) /* older than 2.35 */
		return git_command(host, GIT_ARGUMENTS("ls-files", "--stage", "-z"), output, error);
	for (size_t at = 0; code == 0 && at < records.size; at += strlen(records.data + at) + 1) {
		const char *record = records.data + at;

		if (text_after(record, SPARSE_DIRECTORY))
			code = expand_directory(host, record, output, error);
		else
			buffer_append(output, record, strlen(record) + 1);
	}
	return code == 0 ? 0 : -1;
}

static int ask_for_listing(GitState *state, const GitRepository *repository, ListingKind kind, Buffer *output,
			   Error *error)
{
	const GitHost *host = git_state_host(state, repository);
	GitHead head;

	if (kind == LISTING_INDEX)
		return list_index(host, output, error);
	if (git_state_head(state, repository->path, &head, error) < 0)
		return -1;
	if (!*head.commit)
		return 0;
	return git_command(host, GIT_ARGUMENTS("ls-tree", "-r", "-z", "--full-tree", head.commit), output, error);
}

const Listing *git_state_listing(GitState *state, const GitRepository *repository, ListingKind kind, Error *error)
{
	Answer *answer = &knowledge_of(state, repository)->answers[kind];

	if (answer->known)
		return &answer->listing;
	_cleanup_free_ char *path = layer_listing_file(state->directory, repository, kind);
	if (!map_listing(path, answer)) {
		buffer_clear(&answer->memory);
		if (ask_for_listing(state, repository, kind, &answer->memory, error) < 0)
			return NULL;
		keep_listing(path, &answer->memory);
		answer->listing = (Listing){ answer->memory.data, answer->memory.size };
	}
	answer->known = true;
	return &answer->listing;
}

void git_state_prepare(GitState *state)
{
	Error unread; /* the questions that can fail report it */
	const Manifest *manifest = git_state_manifest(state, &unread);

	for (ListingKind kind = 0; manifest && manifest->count > 0 && kind < LISTING_KIND_COUNT; kind++)
		(void)git_state_listing(state, &manifest->items[0], kind, &unread);
}

int git_state_tracks(GitState *state, const char *path, Error *error)
{
	const Manifest *manifest = git_state_manifest(state, error);
	const GitRepository *repository = manifest ? manifest_around(manifest, path) : NULL;

	if (!repository)
		return manifest ? 0 : -1;
	for (ListingKind kind = 0; kind < LISTING_KIND_COUNT; kind++) {
		const Listing *listing = git_state_listing(state, repository, kind, error);

		if (!listing || listing_covers(listing, path_below(path, repository->path)))
			return listing ? 1 : -1;
	}
	return 0;
}

static bool is_switched_off(const Knowledge *knowledge, const char *key)
{
	_cleanup_free_ char *path = path_join(knowledge->common, "config");
	_cleanup_(config_clear) Config config = { 0 };
	Error unread;

	return config_read(&config, path, NULL, &unread) == 0 && !config_get_boolean(&config, key, true);
}

static int entry_matches(const Knowledge *knowledge, const ListingEntry *entry, const Version *version, Error *error)
{
	if (entry->mode == GIT_MODE_SUBMODULE || !version_has_content(version))
		return entry->mode == GIT_MODE_SUBMODULE && version->kind == VERSION_DIRECTORY;
	if (version->kind == VERSION_LINK) {
		if (!S_ISLNK(entry->mode))
			return 0;
	} else if (S_ISLNK(entry->mode)) {
		if (!is_switched_off(knowledge, "core.symlinks"))
			return 0;
	} else if (((entry->mode ^ version->mode) & S_IXUSR) && !is_switched_off(knowledge, "core.filemode")) {
		return 0;
	}
	return blob_matches(&knowledge->host, entry->object, version, error);
}

int git_state_holds(GitState *state, const char *path, const Version *version, Error *error)
{
	const Manifest *manifest = git_state_manifest(state, error);
	const GitRepository *repository = manifest ? manifest_around(manifest, path) : NULL;
	ListingEntry tried = { 0 };

	if (!repository)
		return manifest ? 0 : -1;
	path = path_below(path, repository->path);
	for (ListingKind kind = 0; kind < LISTING_KIND_COUNT; kind++) {
		const Listing *listing = git_state_listing(state, repository, kind, error);
		ListingEntry entry;

		if (!listing)
			return -1;
		if ((version->kind == VERSION_ABSENT && !listing_covers(listing, path)) ||
		    (version->kind == VERSION_DIRECTORY && listing_has_beneath(listing, path)))
			return 1;
		for (unsigned nth = 0; listing_find(listing, path, nth, &entry); nth++) {
			if (entry.mode == tried.mode && text_equal(entry.object, tried.object))
				continue;
			int same = entry_matches(knowledge_of(state, repository), &entry, version, error);
			if (same != 0)
				return same;
			tried = entry;
		}
	}
	return 0;
}

int git_state_has_committed(GitState *state, const char *path, const Version *version, Error *error)
{
	const Manifest *manifest = git_state_manifest(state, error);
	const GitRepository *repository = manifest ? manifest_around(manifest, path) : NULL;
	ListingEntry entries[LISTING_KIND_COUNT];

	if (!repository)
		return manifest ? 0 : -1;
	path = path_below(path, repository->path);
	for (ListingKind kind = 0; kind < LISTING_KIND_COUNT; kind++) {
		const Listing *listing = git_state_listing(state, repository, kind, error);

		if (!listing)
			return -1;
		/* A second entry is a stage of a conflict. */
		if (listing_find(listing, path, 1, &entries[kind]) || !listing_find(listing, path, 0, &entries[kind]) ||
		    entries[kind].mode != entries[0].mode || !text_equal(entries[kind].object, entries[0].object))
			return 0;
	}
	return entry_matches(knowledge_of(state, repository), &entries[0], version, error);
}

int git_state_read(GitState *state, const char *path, size_t limit, Version versions[2], Error *error)
{
	const Manifest *manifest = git_state_manifest(state, error);
	const GitRepository *repository = manifest ? manifest_around(manifest, path) : NULL;
	ListingEntry last = { 0 };

	if (!repository)
		return manifest ? 0 : -1;
	for (ListingKind kind = 0; kind < LISTING_KIND_COUNT; kind++) {
		const Listing *listing = git_state_listing(state, repository, kind, error);
		const GitHost *host = git_state_host(state, repository);
		_cleanup_(buffer_clear) Buffer size = { 0 };
		_cleanup_(buffer_clear) Buffer content = { 0 };
		ListingEntry entry;
		Error missing; /* as in a partial clone */

		if (!listing)
			return -1;
		if (!listing_find(listing, path_below(path, repository->path), 0, &entry) || !S_ISREG(entry.mode) ||
		    text_equal(entry.object, last.object))
			continue;
		last = entry;
		if (git_command(host, GIT_ARGUMENTS("cat-file", "-s", entry.object), &size, &missing) == 0 &&
		    strtoull(buffer_text(&size), NULL, 10) <= limit &&
		    git_command(host, GIT_ARGUMENTS("cat-file", "blob", entry.object), &content, &missing) == 0)
			versions[kind] = version_from_content(VERSION_FILE, entry.mode & ACCESSPERMS, &content);
	}
	return 0;
}

static void add_excludes(GitState *state, const GitRepository *repository, Ignore *ignore)
{
	static const char *const names[] = { OUTSIDE_EXCLUDES, "info/exclude" };
	_cleanup_free_ char *tree = layer_file(state->directory, "", "");
	_cleanup_close_ int root = open(tree, O_PATH | O_DIRECTORY | O_CLOEXEC);
	_cleanup_(buffer_clear) Buffer rules = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		_cleanup_free_ char *path = path_join(repository->common, names[i]);
		struct stat status;
		_cleanup_close_ int fd = root < 0 ? -1 : open_regular_beneath(root, path, &status);

		if (fd >= 0 && read_all(fd, EXCLUDE_SIZE_MAX, &rules) == 0)
			buffer_append_char(&rules, '\n');
	}
	ignore_add_repository(ignore, repository->path, buffer_text(&rules));
}

/* A relative core.excludesFile is a file of the project. */
static void add_excludes_file(GitState *state, const GitRepository *repository, Ignore *ignore)
{
	_cleanup_free_ char *path = layer_file(state->directory, repository->common, "config");
	_cleanup_(config_clear) Config config = { 0 };
	Error unread;

	const char *name =
		config_read(&config, path, NULL, &unread) < 0 ? NULL : config_get(&config, "core.excludesfile");
	if (!name || strchr("/~", *name))
		return;
	_cleanup_free_ char *directory = path_join("/", repository->path);
	_cleanup_free_ char *file = path_absolute(directory, name);
	ignore_replace_global(ignore, repository->path, file + 1);
}

void git_state_prepare_ignore(GitState *state, Ignore *ignore)
{
	Error unread; /* git_state_tracks() reports it for the first path that is ignored */
	const Manifest *manifest = git_state_manifest(state, &unread);

	if (!manifest)
		return;
	ARRAY_FOREACH(repository, manifest) {
		add_excludes(state, repository, ignore);
		add_excludes_file(state, repository, ignore);
	}
	/* Outer ones come first, so a submodule of a repository that is ignored whole stays ignored with it. */
	ARRAY_FOREACH(repository, manifest) {
		const GitRepository *outer = *repository->path ? manifest_around(manifest, repository->path) : NULL;

		if (outer && ignore_match(ignore, repository->path, true) > strlen(outer->path) &&
		    git_state_tracks(state, repository->path, &unread) > 0)
			ignore_mark_submodule(ignore, repository->path);
	}
}
