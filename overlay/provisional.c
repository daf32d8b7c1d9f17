#include "overlay/provisional.h"

#include <sys/file.h>
#include <sys/stat.h>

#include "src/base/file.h"

#define BOOT_ID_FILE "/proc/sys/kernel/random/boot_id"

bool provisional_mark(const Stack *stack)
{
	_cleanup_(buffer_clear) Buffer boot = { 0 };

	if (read_file(AT_FDCWD, BOOT_ID_FILE, KIB, &boot) < 0 || boot.size == 0)
		return false;
	_cleanup_close_ int fd = open_beneath(stack->fd, PROVISIONAL_MARK, O_WRONLY | O_CREAT | O_EXCL, 0600);
	if (fd < 0)
		return false;
	if (write_all(fd, boot.data, boot.size) == 0 && fsync(fd) == 0 && fsync(stack->fd) == 0)
		return true;
	(void)unlinkat(stack->fd, PROVISIONAL_MARK, 0);
	return false;
}

/* Leaves *@fd at -1 if there is no mark. 1 if there is one of this boot. */
static int open_mark(const Stack *stack, int *fd, Error *error)
{
	_cleanup_(buffer_clear) Buffer boot = { 0 };
	_cleanup_(buffer_clear) Buffer marked = { 0 };

	*fd = open_beneath(stack->fd, PROVISIONAL_MARK, O_RDONLY, 0);
	if (*fd < 0 && errno == ENOENT)
		return 0;
	if (*fd < 0 || read_all(*fd, KIB, &marked) < 0)
		return error_errno(error, "cannot read %s/" PROVISIONAL_MARK, stack->directory);
	if (read_file(AT_FDCWD, BOOT_ID_FILE, KIB, &boot) < 0)
		return error_errno(error, "cannot read " BOOT_ID_FILE);
	return text_equal(buffer_text(&boot), buffer_text(&marked));
}

int provisional_unmark(const Stack *stack, Error *error)
{
	if (unlinkat(stack->fd, PROVISIONAL_MARK, 0) < 0 || fsync(stack->fd) < 0)
		return error_errno(error, "cannot remove %s/" PROVISIONAL_MARK, stack->directory);
	return 0;
}

int provisional_settle(const Stack *stack, Error *error)
{
	_cleanup_close_ int fd = -1;
	int ours = open_mark(stack, &fd, error);
	struct stat status;

	if (ours <= 0)
		return ours;
	if (TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) < 0 || fstat(fd, &status) < 0)
		return error_errno(error, "cannot lock %s/" PROVISIONAL_MARK, stack->directory);
	if (status.st_nlink == 0)
		return 0;
	/* The stack's descriptor is older than the snapshot, so it hears of every write that has failed since. */
	if (!(status.st_mode & S_IWUSR))
		errno = EIO;
	else if (syncfs(stack->fd) == 0)
		return provisional_unmark(stack, error);
	error_errno(error, "cannot write the snapshot to %s", stack->layer_directory);
	/* The kernel tells of a lost write once, so the mark has to remember. */
	(void)fchmod(fd, S_IRUSR);
	return error_hint(error,
			  "check the disk and reboot; the snapshot is then taken again, and sessions keep their work");
}

int provisional_was_cut(const Stack *stack, Error *error)
{
	_cleanup_close_ int fd = -1;
	int ours = open_mark(stack, &fd, error);

	return ours < 0 ? -1 : fd >= 0 && !ours;
}
