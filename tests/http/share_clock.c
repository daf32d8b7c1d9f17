/* Preloaded by sharing.cases: the monotonic clock is ahead by the seconds in the int that CLOCK_FILE holds. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static const volatile int *skipped;

/* Before the router gives up opening files. */
__attribute__((constructor)) static void map_clock(void)
{
	const char *path = getenv("CLOCK_FILE");
	int fd = path ? open(path, O_RDONLY) : -1;

	skipped = mmap(NULL, sizeof(*skipped), PROT_READ, MAP_SHARED, fd, 0);
	if (skipped == MAP_FAILED)
		abort();
	close(fd);
}

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
	int result = (int)syscall(SYS_clock_gettime, clock_id, tp);

	if (result == 0 && clock_id == CLOCK_MONOTONIC && skipped)
		tp->tv_sec += *skipped;
	return result;
}
