#include "overlay/reserve.h"

#include <errno.h>
#include <stdio.h>
#include <sys/statvfs.h>

#include "src/base/file.h"
#include "src/base/path.h"

#define PIECES 32
#define PIECE_SIZE (16 * KIB)
#define PIECES_AT_ONCE 4

/* For the reserve four times over. Some file systems have no count of inodes. */
static bool has_room(const char *path)
{
	_cleanup_free_ char *parent = path_parent(path);
	struct statvfs disk;

	return statvfs(parent, &disk) == 0 && (uint64_t)disk.f_bavail * disk.f_frsize >= PIECE_SIZE * PIECES * 4 &&
	       (disk.f_files == 0 || disk.f_favail >= (fsfilcnt_t)PIECES * 4);
}

static char *piece_path(const char *path, int number)
{
	return xasprintf("%s/%d", path, number);
}

static bool add_piece(const char *path, int number)
{
	_cleanup_free_ char *piece = piece_path(path, number);
	_cleanup_close_ int fd = open(piece, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	if (fd >= 0 && posix_fallocate(fd, 0, PIECE_SIZE) == 0)
		return true;
	unlink(piece);
	return false;
}

/* Piece 0 is the last to come and the first to go, so with it all are there. */
void reserve_fill(const char *path)
{
	_cleanup_free_ char *top = piece_path(path, 0);

	if (access(top, F_OK) == 0)
		return;
	/* In older stores it is one file. */
	bool is_file = errno == ENOTDIR;
	if (!has_room(path) || (is_file && unlink(path) < 0) || make_directories(AT_FDCWD, path, 0700) < 0)
		return;
	for (int number = PIECES; number-- > 0 && add_piece(path, number);)
		continue;
}

bool reserve_draw(const char *path, ReserveUse use, int errnum)
{
	int drawn = 0;

	/* It may be another disk that is full. A quota does not show. */
	if (errnum != EDQUOT && has_room(path))
		return false;
	for (int number = 0; number < (use == RESERVE_TO_GO_ON ? PIECES / 2 : PIECES) && drawn < PIECES_AT_ONCE;
	     number++) {
		_cleanup_free_ char *piece = piece_path(path, number);

		drawn += unlink(piece) == 0;
	}
	return drawn > 0 || unlink(path) == 0;
}
