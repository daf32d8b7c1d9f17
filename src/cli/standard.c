/* Looks at, reads and writes descriptors 0, 1 and 2. */
#include "src/cli/standard.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <time.h>
#include <unistd.h>

#define MOMENT_NS (20L * 1000 * 1000)

int standard_reserve(void)
{
	struct pollfd fds[] = { { .fd = STDIN_FILENO }, { .fd = STDOUT_FILENO }, { .fd = STDERR_FILENO } };

	if (TEMP_FAILURE_RETRY(poll(fds, ARRAY_SIZE(fds), 0)) < 0)
		return -1;
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		if ((fds[i].revents & POLLNVAL) && open("/dev/null", O_RDONLY | O_CLOEXEC) < 0)
			return -1;
	return 0;
}

static bool is_null_device(const struct stat *status)
{
	return S_ISCHR(status->st_mode) && status->st_rdev == makedev(1, 3);
}

static bool is_terminal(int fd, const struct stat *status)
{
	return S_ISCHR(status->st_mode) && !is_null_device(status) && isatty(fd);
}

StandardStreams standard_inspect(void)
{
	struct stat input;
	struct stat output;
	struct stat errors;

	if (fstat(STDIN_FILENO, &input) < 0 || fstat(STDOUT_FILENO, &output) < 0 || fstat(STDERR_FILENO, &errors) < 0)
		return (StandardStreams){ .has_input = true };
	return (StandardStreams){
		.has_input = !is_null_device(&input),
		.input_is_terminal = is_terminal(STDIN_FILENO, &input),
		.output_is_terminal = is_terminal(STDOUT_FILENO, &output),
		.output_is_pipe = S_ISFIFO(output.st_mode),
		.outputs_are_one =
			output.st_dev == errors.st_dev && output.st_ino == errors.st_ino && !is_null_device(&output),
	};
}

int standard_write_all(int fd, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = write(fd, (const char *)data + done, size - done);

		if (written >= 0)
			done += (size_t)written;
		else if (errno == EAGAIN)
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		else if (errno != EINTR)
			return -1;
	}
	return 0;
}

static void wake(_unused_ int number)
{
}

/*
 * poll() does not say how much can be written without waiting, and no flag for a single call covers terminals. So the
 * call is left to block, and a timer interrupts it. The timer repeats, in case it first fires before the call.
 */
static void set_timer(long interval_ns)
{
	static timer_t timer;
	static bool made;
	const struct itimerspec when = { .it_value.tv_nsec = interval_ns, .it_interval.tv_nsec = interval_ns };

	if (!made) {
		struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = STANDARD_WAKE_SIGNAL };

		sigaction(STANDARD_WAKE_SIGNAL, &(struct sigaction){ .sa_handler = wake }, NULL);
		made = timer_create(CLOCK_MONOTONIC, &event, &timer) == 0;
	}
	if (made)
		timer_settime(timer, 0, &when, NULL);
}

static ssize_t stop_timer(ssize_t result)
{
	int errnum = errno == EINTR ? EAGAIN : errno;

	set_timer(0);
	errno = errnum;
	return result;
}

ssize_t standard_read_briefly(void *data, size_t size)
{
	set_timer(MOMENT_NS);
	return stop_timer(read(STDIN_FILENO, data, size));
}

ssize_t standard_write_briefly(int fd, const void *data, size_t size)
{
	set_timer(MOMENT_NS);
	return stop_timer(write(fd, data, size));
}
