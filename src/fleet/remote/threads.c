#include "src/fleet/remote/threads.h"

#include <stdatomic.h>
#include <sys/eventfd.h>

#include "src/base/memory.h"
#include "src/supervisor/lock.h"

typedef struct Task {
	void (*run)(void *argument);
	void *argument;
} Task;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t one_ended = PTHREAD_COND_INITIALIZER;
static size_t count;
static int stop_fd = -1;
static atomic_bool stopping;

static void *run_task(void *argument)
{
	Task task = *(Task *)argument;

	free(argument);
	task.run(task.argument);
	HOLD(&lock);
	count--;
	pthread_cond_broadcast(&one_ended);
	return NULL;
}

int threads_start(void (*run)(void *argument), void *argument, Error *error)
{
	HOLD(&lock);
	pthread_t thread;

	if (stopping)
		return error_set(error, ERROR_CANCELLED, "the supervisor is exiting");
	if (count >= THREADS_MAX) {
		error_set(error, ERROR_LIMIT, "a node serves at most %d remote sessions, clients and connections",
			  THREADS_MAX);
		return error_hint(error, "try again when some have ended");
	}
	if (stop_fd < 0 && (stop_fd = eventfd(0, EFD_CLOEXEC)) < 0)
		return error_errno(error, "cannot make an eventfd");
	Task *task = xmalloc(sizeof(Task));
	*task = (Task){ run, argument };
	if ((errno = pthread_create(&thread, NULL, run_task, task)) != 0) {
		error_format_errno(error, errno, "cannot start a thread");
		free(task);
		return -1;
	}
	pthread_detach(thread);
	count++;
	return 0;
}

int threads_stop_fd(void)
{
	return stop_fd;
}

bool threads_are_stopping(void)
{
	return stopping;
}

void threads_stop(void)
{
	HOLD(&lock);

	stopping = true;
	if (stop_fd >= 0)
		eventfd_write(stop_fd, 1);
	while (count > 0)
		pthread_cond_wait(&one_ended, &lock);
}
