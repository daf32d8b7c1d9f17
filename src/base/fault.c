/*
 * The programs and the test share one mapping, which a process keeps whatever root and filter it gets later. It is of a
 * memfd: a file that is mapped for writing would keep init from making the host's mounts read-only.
 */
#include "src/base/fault.h"

#ifdef ENABLE_FAULT_POINTS

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "src/base/file.h"
#include "src/base/text.h"

#define VARIABLE "EPHRUN_FAULT_BOARD"
#define NAME_SIZE 48
#define TRAIL_MAX 1023
#define HOLD_RETRY_US 500
/* Above the numbers that a child is given its own descriptors at. */
#define BOARD_FD_MIN 64

enum {
	ACTION_NONE,
	ACTION_HOLD,
	ACTION_KILL_HELPER
};

/* tests/faults/points_board.py has the same layout. */
typedef struct Board {
	atomic_int countdown; /* of passes through the armed point; the one that ends it springs the trap */
	atomic_int action;
	atomic_int sprung;
	atomic_uint passed;
	char armed[NAME_SIZE]; /* "*" for every point */
	char trail[TRAIL_MAX][NAME_SIZE];
} Board;

static Board *board;
static int board_fd = -1;
static char *variable;

__attribute__((constructor)) static void open_board(void)
{
	const char *path = getenv(VARIABLE);
	_cleanup_close_ int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
	void *mapped = fd < 0 ? MAP_FAILED : mmap(NULL, sizeof(Board), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (mapped == MAP_FAILED)
		return;
	board = mapped;
	board_fd = fcntl(fd, F_DUPFD_CLOEXEC, BOARD_FD_MIN);
	variable = xasprintf(VARIABLE "=/proc/self/fd/%d", board_fd);
}

char *fault_hand_down(void)
{
	return board && fcntl(board_fd, F_SETFD, 0) == 0 ? variable : NULL;
}

void fault_reach(const char *marked_name, pid_t helper)
{
	const char *name = marked_name + strlen(FAULT_MARK);
	const int errnum = errno;

	if (!board)
		return;
	unsigned index = board->passed++;
	if (index < TRAIL_MAX)
		memcpy(board->trail[index], name, strnlen(name, NAME_SIZE));
	if (board->countdown <= 0 || (*board->armed != '*' && strncmp(name, board->armed, NAME_SIZE) != 0) ||
	    board->countdown-- != 1)
		return;
	board->sprung = true;
	if (board->action == ACTION_KILL_HELPER && helper > 0)
		kill(helper, SIGKILL);
	while (board->action == ACTION_HOLD && board->sprung)
		usleep(HOLD_RETRY_US);
	errno = errnum;
}

#endif
