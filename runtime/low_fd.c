#include "runtime/low_fd.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/close_range.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "src/base/macro.h"

/* A number that is not lent is a copy of this. */
static int placeholder = -1;
static struct {
	int fd;
	atomic_bool is_free;
} slots[4];

void low_fd_reserve(void)
{
	placeholder = open("/dev/null", O_PATH | O_CLOEXEC);
	for (size_t i = 0; i < ARRAY_SIZE(slots); i++) {
		slots[i].fd = fcntl(placeholder, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
		slots[i].is_free = slots[i].fd >= 0;
	}
}

int low_fd_borrow(int fd)
{
	for (size_t i = 0; i < ARRAY_SIZE(slots); i++) {
		if (!atomic_exchange(&slots[i].is_free, false))
			continue;
		if (dup3(fd, slots[i].fd, O_CLOEXEC) >= 0)
			return slots[i].fd;
		slots[i].is_free = true;
	}
	return fd;
}

void low_fd_return(const int *fd)
{
	for (size_t i = 0; placeholder >= 0 && i < ARRAY_SIZE(slots); i++) {
		if (slots[i].fd != *fd)
			continue;
		dup3(placeholder, *fd, O_CLOEXEC);
		slots[i].is_free = true;
	}
}

int low_fd_unshare(int last)
{
	return syscall(SYS_close_range, last + 1, UINT_MAX, CLOSE_RANGE_UNSHARE) == 0 ? 0 : unshare(CLONE_FILES);
}
