#include "src/fleet/mirror/cache.h"

#include "src/base/file.h"
#include "src/base/path.h"
#include "src/fleet/link/link.h"
#include "src/fleet/link/nodes.h"
#include "src/fleet/mirror/digest.h"
#include "src/supervisor/own_call.h"

#define CACHE_DIRECTORY "fleet/cache"

typedef struct Unused {
	char *path;
	int64_t used_ms;
	int64_t bytes;
} Unused;

typedef struct UnusedList {
	Unused *items;
	size_t count;
	size_t capacity;
} UnusedList;

static pthread_rwlock_t trim_lock = PTHREAD_RWLOCK_INITIALIZER;
static atomic_bool measured;
static _Atomic int64_t known_bytes;

int cache_use_begin(CacheUse *use, Supervisor *supervisor, const Sandbox *mirror, Error *error)
{
	/* A mirror's name is its tenant's at home, and its tenant here stands for its owner. */
	_cleanup_free_ char *scope = xasprintf("%s/%s", mirror->tenant, mirror->name);
	const Digest digest = digest_of_bytes(scope, strlen(scope));
	_cleanup_free_ char *path = xasprintf("%s/" CACHE_DIRECTORY "/%.32s", supervisor->instance.state_directory,
					      digest_format(&digest).text);

	pthread_rwlock_rdlock(&trim_lock);
	*use = (CacheUse){ .supervisor = supervisor, .depot = -1 };
	if (make_directories(AT_FDCWD, path, 0700) < 0 ||
	    (use->depot = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
		return error_errno(error, "cannot open %s", path);
	return 0;
}

/* Each new twin adds an entry there. */
static int64_t last_use_ms(const Sandbox *mirror)
{
	struct stat status;

	return fstatat(mirror->stack->fd, "sessions", &status, 0) < 0 ? 0 : status.st_mtim.tv_sec * SECOND_MS;
}

bool cache_evict_mirror(Supervisor *supervisor, const char *tenant)
{
	_cleanup_(sandbox_list_clear) SandboxList sandboxes = { 0 };
	_cleanup_json_ Json *params = json_new(JSON_OBJECT);
	const Sandbox *oldest = NULL;
	Error ignored;

	registry_list(supervisor->registry, &sandboxes);
	ARRAY_FOREACH(item, &sandboxes) {
		const Sandbox *mirror = *item;
		int64_t sessions;

		if (mirror->origin && mirror->loaded && (!tenant || text_equal(mirror->tenant, tenant)) &&
		    workspace_count(mirror->stack, false, &sessions, &ignored) == 0 && sessions == 0 &&
		    (!oldest || last_use_ms(mirror) < last_use_ms(oldest)))
			oldest = mirror;
	}
	if (!oldest)
		return false;
	json_set_string(params, "id", oldest->id);
	_cleanup_json_ Json *result = own_call(supervisor, OPERATION_SANDBOX_RM, params, NULL, &ignored);
	link_advertise(supervisor);
	return result != NULL;
}

static void unused_list_clear(UnusedList *unused)
{
	ARRAY_FOREACH(item, unused)
		free(item->path);
	free(unused->items);
}

/* A file's ctime is when a layer last took it or let go of it. */
static int64_t measure_depot(int cache, const char *name, UnusedList *unused)
{
	_cleanup_close_ int depot = open_beneath(cache, name, O_RDONLY | O_DIRECTORY, 0);
	_cleanup_(strlist_clear) StringList files = { 0 };
	int64_t bytes = 0;
	struct stat status;

	if (depot >= 0)
		list_directory(depot, &files);
	ARRAY_FOREACH(file, &files) {
		if (fstatat(depot, *file, &status, AT_SYMLINK_NOFOLLOW) < 0)
			continue;
		bytes += status.st_blocks * 512;
		if (status.st_nlink == 1)
			*ARRAY_PUSH(unused) =
				(Unused){ path_join(name, *file),
					  status.st_ctim.tv_sec * SECOND_MS + status.st_ctim.tv_nsec / 1000000,
					  status.st_blocks * 512 };
	}
	return bytes;
}

static int compare_use(const void *a, const void *b)
{
	int64_t left = ((const Unused *)a)->used_ms;
	int64_t right = ((const Unused *)b)->used_ms;

	return (left > right) - (left < right);
}

/* Gives what is left. A budget that is passed is cut well back, so that the next trim is not due at once. */
static int64_t drop_unused(int cache, int64_t budget)
{
	_cleanup_(unused_list_clear) UnusedList unused = { 0 };
	_cleanup_(strlist_clear) StringList depots = { 0 };
	int64_t bytes = 0;

	list_directory(cache, &depots);
	ARRAY_FOREACH(name, &depots)
		bytes += measure_depot(cache, *name, &unused);
	if (bytes <= budget)
		return bytes;
	array_sort(unused.items, unused.count, sizeof(Unused), compare_use);
	ARRAY_FOREACH(item, &unused)
		if (bytes > budget - budget / 8 && unlinkat(cache, item->path, 0) == 0)
			bytes -= item->bytes;
	return bytes;
}

static void trim(void *argument)
{
	Supervisor *supervisor = argument;
	_cleanup_free_ char *path = path_join(supervisor->instance.state_directory, CACHE_DIRECTORY);
	_cleanup_close_ int cache = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int64_t budget = link_cache_bytes(supervisor);

	/* Whoever is using it will ask again. */
	if (cache < 0 || pthread_rwlock_trywrlock(&trim_lock) != 0)
		return;
	do
		known_bytes = drop_unused(cache, budget);
	while (known_bytes > budget && !supervisor->stopping && cache_evict_mirror(supervisor, NULL));
	measured = true;
	pthread_rwlock_unlock(&trim_lock);
}

void cache_use_end(CacheUse *use)
{
	if (!use->supervisor)
		return;
	close_fd(&use->depot);
	known_bytes += (int64_t)use->added_bytes;
	pthread_rwlock_unlock(&trim_lock);
	if (!measured || known_bytes > link_cache_bytes(use->supervisor))
		jobs_add(use->supervisor->jobs, JOB_INTERNAL, trim, use->supervisor);
}
