#include "src/supervisor/waiting.h"

#include <sys/timerfd.h>

#include "src/base/clock.h"
#include "src/base/file.h"
#include "src/catalog/protocol.h"
#include "src/supervisor/request.h"

struct Waiting {
	pthread_mutex_t lock;
	TAILQ_HEAD(, Request) requests;
	Jobs *jobs;
	int timer;
	int64_t timer_ms; /* what it is set to, or 0 */
	bool closed; /* no request is resumed any more */
};

Waiting *waiting_new(Jobs *jobs, Error *error)
{
	int timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);

	if (timer < 0) {
		error_errno(error, "cannot make a timer");
		return NULL;
	}
	Waiting *waiting = xmalloc(sizeof(Waiting));
	*waiting = (Waiting){ .lock = PTHREAD_MUTEX_INITIALIZER, .jobs = jobs, .timer = timer };
	TAILQ_INIT(&waiting->requests);
	return waiting;
}

void waiting_free(Waiting *waiting)
{
	if (!waiting)
		return;
	close_fd(&waiting->timer);
	free(waiting);
}

static Request *take_unheld(Waiting *waiting)
{
	HOLD(&waiting->lock);
	Request *request;

	TAILQ_FOREACH(request, &waiting->requests, waiter.link)
		if (TAKE(request->waiter.parked, false) && !request->waiter.wait.withdraw)
			return request;
	return NULL;
}

void waiting_close(Waiting *waiting)
{
	pthread_mutex_lock(&waiting->lock);
	waiting->closed = true;
	pthread_mutex_unlock(&waiting->lock);
	for (Request *request; (request = take_unheld(waiting));)
		request_free(request);
}

int waiting_timer(const Waiting *waiting)
{
	return waiting->timer;
}

size_t waiting_count(Waiting *waiting)
{
	HOLD(&waiting->lock);
	Request *request;
	size_t count = 0;

	TAILQ_FOREACH(request, &waiting->requests, waiter.link)
		count += request->waiter.parked;
	return count;
}

void waiting_add(Request *request)
{
	Waiting *waiting = request->supervisor->waiting;
	HOLD(&waiting->lock);

	request->waiter.listed = true;
	TAILQ_INSERT_TAIL(&waiting->requests, request, waiter.link);
}

void waiting_remove(Request *request)
{
	Waiting *waiting = request->supervisor->waiting;
	HOLD(&waiting->lock);

	if (TAKE(request->waiter.listed, false))
		TAILQ_REMOVE(&waiting->requests, request, waiter.link);
}

static bool same_id(const Json *a, const Json *b)
{
	if (!a || !b || a->type != b->type)
		return false;
	if (a->type == JSON_STRING)
		return a->length == b->length && memcmp(a->string, b->string, a->length) == 0;
	return a->type == JSON_INTEGER && a->integer == b->integer;
}

void waiting_identify(Request *request)
{
	Waiter *waiter = &request->waiter;
	HOLD(&request->supervisor->waiting->lock);

	waiter->identified = true;
	const char *key = json_get_string(request->params, "idempotency_key");
	waiter->keyed = key && !text_after(key, PRIVATE_KEY_PREFIX);
	JSON_FOREACH(id, waiter->early_cancels)
		waiter->revoked |= same_id(id, request->id);
	waiter->cancelled |= waiter->revoked;
}

void request_wait(Request *request, const Wait *wait)
{
	Waiter *waiter = &request->waiter;

	pthread_mutex_lock(&request->supervisor->waiting->lock);
	Wait earlier = TAKE(waiter->wait, wait ? *wait : (Wait){ 0 });
	waiter->waits = wait != NULL;
	waiter->woken = false;
	pthread_mutex_unlock(&request->supervisor->waiting->lock);
	if (earlier.release)
		earlier.release(earlier.context);
}

static int fail_as_cancelled(Request *request, Error *error)
{
	return error_set(error, ERROR_CANCELLED, "the wait for %s was cancelled; what it had started goes on",
			 request->operation->name);
}

/* The job has a reference to the request. */
static void interrupt(void *argument)
{
	_cleanup_(request_unrefp) Request *request = argument;
	Waiting *waiting = request->supervisor->waiting;

	pthread_mutex_lock(&waiting->lock);
	Wait wait = request->waiter.wait;
	Handler *next = request->waiter.cancelled ? fail_as_cancelled : wait.resume;
	pthread_mutex_unlock(&waiting->lock);
	if (wait.withdraw && !wait.withdraw(request, wait.context))
		return;
	trace_resume(request->trace);
	waiting_serve(request, next);
}

static void set_timer(Waiting *waiting, int64_t deadline_ms)
{
	const struct itimerspec setting = { .it_value = { deadline_ms / SECOND_MS,
							  deadline_ms % SECOND_MS * 1000000 } };

	waiting->timer_ms = deadline_ms;
	timerfd_settime(waiting->timer, TFD_TIMER_ABSTIME, &setting, NULL);
}

/* Under the lock: ends the request's wait if there is a reason to, and else sees to its deadline. */
static void review(Waiting *waiting, Request *request)
{
	Waiter *waiter = &request->waiter;
	int64_t deadline_ms = waiter->wait.deadline_ms;

	if (!waiter->parked || waiting->closed)
		return;
	if (waiter->cancelled || waiter->woken || (deadline_ms && deadline_ms <= monotonic_ms())) {
		waiter->parked = waiter->waits = false;
		jobs_add(waiting->jobs, JOB_REQUEST, interrupt, request_ref(request));
	} else if (deadline_ms && (!waiting->timer_ms || deadline_ms < waiting->timer_ms)) {
		set_timer(waiting, deadline_ms);
	}
}

static void park(Request *request)
{
	Waiting *waiting = request->supervisor->waiting;
	Waiter *waiter = &request->waiter;

	trace_pause(request->trace);
	HOLD(&waiting->lock);
	waiter->parked = waiter->listed && waiter->waits;
	if (waiter->parked && !waiter->keyed && request->connection && connection_is_gone(request->connection))
		waiter->cancelled = true;
	review(waiting, request);
}

void waiting_serve(Request *request, Handler *handler)
{
	/* Whoever it is passed on to may answer it before the handler has returned. */
	_cleanup_(request_unrefp) Request *kept = request_ref(request);
	Error error;
	int result = handler(request, &error);

	if (result < 0)
		request_fail(request, RPC_OPERATION_FAILED, &error);
	else if (result == REQUEST_PASSED_ON)
		park(kept);
	else
		request_succeed(request);
}

void waiting_expire(Waiting *waiting)
{
	HOLD(&waiting->lock);
	Request *request;

	/* Setting the timer also takes back its readiness. */
	set_timer(waiting, 0);
	TAILQ_FOREACH(request, &waiting->requests, waiter.link)
		review(waiting, request);
}

void waiting_wake(Waiting *waiting, const void *topic)
{
	HOLD(&waiting->lock);
	Request *request;

	TAILQ_FOREACH(request, &waiting->requests, waiter.link)
		if (request->waiter.wait.topic == topic) {
			request->waiter.woken = true;
			review(waiting, request);
		}
}

void waiting_cancel(Request *cancel, const Json *id)
{
	Waiting *waiting = cancel->supervisor->waiting;
	HOLD(&waiting->lock);
	Request *request;

	TAILQ_FOREACH(request, &waiting->requests, waiter.link) {
		Waiter *waiter = &request->waiter;

		if (request == cancel)
			break;
		if (request->connection != cancel->connection)
			continue;
		if (!waiter->identified) {
			if (!waiter->early_cancels)
				waiter->early_cancels = json_new(JSON_ARRAY);
			json_append(waiter->early_cancels, json_copy(id));
		} else if (same_id(request->id, id)) {
			waiter->cancelled = waiter->revoked = true;
			review(waiting, request);
		}
	}
}

bool waiting_is_revoked(const Request *request)
{
	HOLD(&request->supervisor->waiting->lock);

	return request->waiter.revoked;
}

bool waiting_is_abandoned(const Request *request)
{
	bool gone = request->connection && connection_is_gone(request->connection);
	HOLD(&request->supervisor->waiting->lock);

	return request->waiter.revoked || (gone && !request->waiter.keyed);
}

void waiting_forsake(Waiting *waiting, const Connection *connection)
{
	HOLD(&waiting->lock);
	Request *request;

	TAILQ_FOREACH(request, &waiting->requests, waiter.link)
		if (request->connection == connection && request->waiter.parked && !request->waiter.keyed) {
			request->waiter.cancelled = true;
			review(waiting, request);
		}
}
