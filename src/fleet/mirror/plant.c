#include "src/fleet/mirror/plant.h"

#include <pthread.h>
#include <stdio.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>

#include "src/base/file.h"
#include "src/base/text.h"

/* As for the hard links in a publish: what copies of one file may add to a session's tree. */
#define COPIES_MAX GIB
#define COPIES_FACTOR 4
/* Files this large that are alike even in their time were one file. Small ones are so by chance. */
#define ONE_FILE_SIZE MIB

/* Between the look at a depot's file and the link to it. */
static pthread_mutex_t claims_lock = PTHREAD_MUTEX_INITIALIZER;

void planting_clear(Planting *planting)
{
	digest_set_clear(&planting->linked);
}

static int set_time(int directory, const char *name, const Entry *entry)
{
	return utimensat(directory, name, (const struct timespec[]){ entry->mtime, entry->mtime }, AT_SYMLINK_NOFOLLOW);
}

static int dress(int directory, const char *name, const Entry *entry)
{
	return fchmodat(directory, name, entry->mode, 0) < 0 ? -1 : set_time(directory, name, entry);
}

/* A mode and a time belong to the inode, so only the first tree that links to a file can choose them. */
static bool try_link(Planting *planting, const Entry *entry, int directory)
{
	const DigestText name = digest_format(&entry->digest);
	int depot = planting->taker->depot;
	struct stat status;

	if (!digest_set_add(&planting->linked, &entry->digest) &&
	    !(planting->is_sessions && entry->size >= ONE_FILE_SIZE))
		return false;
	pthread_mutex_lock(&claims_lock);
	bool fits = fstatat(depot, name.text, &status, 0) == 0 &&
		    (((status.st_mode & ALLPERMS) == entry->mode && status.st_mtim.tv_sec == entry->mtime.tv_sec &&
		      status.st_mtim.tv_nsec == entry->mtime.tv_nsec) ||
		     (status.st_nlink == 1 && dress(depot, name.text, entry) == 0));
	bool linked = fits && linkat(depot, name.text, directory, entry->name, 0) == 0;
	pthread_mutex_unlock(&claims_lock);
	return linked;
}

static int plant_file(Planting *planting, const Entry *entry, int directory, Error *error)
{
	struct stat status;
	_cleanup_close_ int from =
		open_regular_beneath(planting->taker->depot, digest_format(&entry->digest).text, &status);

	if (from < 0)
		return error_errno(error, "cannot read a file that had arrived");
	if ((uint64_t)status.st_size != entry->size)
		return refuse_peer(error, "'%.100s' with a size that is not its content's", entry->name);
	planting->bytes += (uint64_t)status.st_blocks * 512;
	if (try_link(planting, entry, directory))
		return 0;
	planting->copied_bytes += (uint64_t)status.st_blocks * 512;
	if (planting->is_sessions &&
	    planting->copied_bytes > MAX(COPIES_MAX, COPIES_FACTOR * planting->taker->file_bytes)) {
		error_set(error, ERROR_LIMIT, "copies of the same files take more than %s",
			  format_size(planting->copied_bytes).text);
		return error_hint(error, "remove some of them from the session");
	}
	_cleanup_free_ char *name = planting->adds ? xasprintf("tmp_%s", random_hex(16).text) : xstrdup(entry->name);
	_cleanup_close_ int to = open_beneath(directory, name, O_WRONLY | O_CREAT | O_EXCL, 0600);
	if (to < 0 || copy_content(from, to, entry->size) < 0 || dress(directory, name, entry) < 0 ||
	    (planting->adds && (fsync(to) < 0 || renameat(directory, name, directory, entry->name) < 0)))
		return error_errno(error, "cannot store a file");
	return 0;
}

static int plant_directory(Planting *planting, const Entry *entry, int parent, Error *error)
{
	bool made = mkdirat(parent, entry->name, 0700) == 0 || (planting->adds && errno == EEXIST);
	_cleanup_close_ int fd = made ? open_beneath(parent, entry->name, O_RDONLY | O_DIRECTORY, 0) : -1;

	if (fd < 0 || (entry->kind == ENTRY_OPAQUE && fsetxattr(fd, OPAQUE_ATTRIBUTE, "y", 1, 0) < 0))
		return error_errno(error, "cannot store a directory");
	if (plant_tree(planting, &entry->digest, fd, error) < 0)
		return -1;
	return dress(parent, entry->name, entry) < 0 ? error_errno(error, "cannot store a directory") : 0;
}

static int plant_other(const Entry *entry, int directory)
{
	if (entry->kind == ENTRY_ABSENT)
		return mknodat(directory, entry->name, S_IFCHR, makedev(0, 0));
	if (entry->kind == ENTRY_LINK)
		return symlinkat(entry->target, directory, entry->name) < 0 ? -1
									    : set_time(directory, entry->name, entry);
	return mknodat(directory, entry->name, entry->kind == ENTRY_FIFO ? S_IFIFO : S_IFSOCK, 0) < 0
		       ? -1
		       : dress(directory, entry->name, entry);
}

static int plant_entry(Planting *planting, const Entry *entry, int directory, Error *error)
{
	planting->entries++;
	if (planting->is_plain && (entry->kind == ENTRY_ABSENT || entry->kind == ENTRY_OPAQUE))
		return refuse_peer(error, "'%.100s' as a deletion in an image", entry->name);
	if (entry_is_directory(entry))
		return plant_directory(planting, entry, directory, error);
	if (planting->adds && faccessat(directory, entry->name, F_OK, AT_SYMLINK_NOFOLLOW) == 0)
		return 0;
	if (entry->kind == ENTRY_FILE)
		return plant_file(planting, entry, directory, error);
	if (!planting->is_sessions && (entry->kind == ENTRY_FIFO || entry->kind == ENTRY_SOCKET))
		return refuse_peer(error, "'%.100s' as a special file in a layer", entry->name);
	return plant_other(entry, directory) < 0 ? error_errno(error, "cannot store a link or a deletion") : 0;
}

int plant_tree(Planting *planting, const Digest *root, int directory, Error *error)
{
	_cleanup_(entry_list_clear) EntryList entries = { 0 };

	if (depot_read_listing(planting->taker->depot, root, planting->taker->most_entries, &entries, error) < 0)
		return -1;
	ARRAY_FOREACH(entry, &entries)
		if (plant_entry(planting, entry, directory, error) < 0)
			return -1;
	return 0;
}

int plant_new(Planting *planting, const Digest *root, int parent, const char *name, Error *error)
{
	_cleanup_close_ int fd =
		mkdirat(parent, name, 0755) < 0 ? -1 : open_beneath(parent, name, O_RDONLY | O_DIRECTORY, 0);

	return fd < 0 ? error_errno(error, "cannot store a directory") : plant_tree(planting, root, fd, error);
}
