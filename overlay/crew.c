#include "overlay/crew.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

typedef struct Crew {
	CrewTask *task;
	void *context;
	size_t count;
	atomic_size_t next;
	atomic_bool failed;
	Error *error;
} Crew;

size_t crew_cores(void)
{
	cpu_set_t cores;

	return sched_getaffinity(0, sizeof(cores), &cores) < 0 ? CREW_SIZE_MAX : (size_t)CPU_COUNT(&cores);
}

static void *work(void *argument)
{
	Crew *crew = argument;
	Error error;

	for (size_t index; !crew->failed && (index = crew->next++) < crew->count;)
		if (crew->task(crew->context, index, &error) < 0 && !atomic_exchange(&crew->failed, true))
			*crew->error = error;
	return NULL;
}

int crew_run(size_t threads, size_t count, CrewTask *task, void *context, Error *error)
{
	Crew crew = { .task = task, .context = context, .count = count, .error = error };
	pthread_t hands[CREW_SIZE_MAX];
	size_t hired = 0;

	threads = MIN(MIN(threads, count), CREW_SIZE_MAX);
	/* Where no more threads can be had, it only takes longer. */
	while (hired + 1 < threads && pthread_create(&hands[hired], NULL, work, &crew) == 0)
		hired++;
	work(&crew);
	while (hired > 0)
		pthread_join(hands[--hired], NULL);
	return crew.failed ? -1 : 0;
}
