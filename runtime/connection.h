/* The inside of a Runtime, for the files of this library. */
#pragma once

#include <pthread.h>

#include "runtime/standin.h"
#include "src/base/clock.h"

#define ANSWER_TIMEOUT_MS (30 * SECOND_MS)

struct Runtime {
	pid_t pid;
	int pidfd;
	int notices;
	int files; /* to the file agent, or -1 */
	int kept; /* for the owner, or -1 */
	int cgroup; /* or -1 */
	bool was_paused;
	bool foreign; /* of another WIRE_VERSION; `notices` is then a copy of `pidfd` */
	void (*visit)(void *context, int fd);
	void *visit_context;
	const struct RuntimeDetour *detour; /* or NULL */
	void *detour_context;
	bool frozen; /* by us */
	const Standin *standin; /* or NULL */
	void *standin_context;
	pthread_mutex_t lock; /* for the two below */
	int requests;
	uint32_t serial;
};

/* Sends @request and waits for its answer. Frees the request's body; its descriptors are only borrowed. */
int runtime_call(Runtime *runtime, Message *request, int64_t timeout_ms, Message *answer, Error *error);
/* Whether @fd became readable before @deadline_ms, on the monotonic clock. */
bool wait_readable(int fd, int64_t deadline_ms);
