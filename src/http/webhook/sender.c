#include "src/http/webhook/sender.h"

#include <inttypes.h>
#include <sys/eventfd.h>

#include "src/base/clock.h"
#include "src/base/file.h"
#include "src/base/text.h"
#include "src/http/webhook/message.h"
#include "src/http/webhook/outbox.h"
#include "src/http/webhook/poster.h"

#define BACKOFF_MAX_MS HOUR_MS
/* A receiver that is down is asked this often at least, so that it gets its queue soon after it is back. */
#define PAUSE_MAX_MS (5 * MINUTE_MS)
#define RETRY_AFTER_MAX_MS DAY_MS
/* Events come in bursts, which then share a process and a connection. */
#define LINGER_MS (3 * SECOND_MS)
/* After the records could not be read or written, as on a full disk. */
#define TROUBLE_MS (30 * SECOND_MS)

typedef struct Sender {
	struct Sender *next;
	Db *db;
	char *webhook;
	int stop; /* an eventfd */
	Poster poster;
	int64_t posted_ms;
} Sender;

static struct {
	Supervisor *supervisor;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	uint64_t changes; /* of the outbox */
	Sender *first;
	bool stopping;
} senders = { .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER };

/* After @failures earlier ones. @jitter, from 0 to 255, adds up to a quarter. */
static int64_t backoff_ms(const Webhook *webhook, int64_t failures, int64_t jitter)
{
	int64_t wait_ms = MIN(webhook->backoff_ms << MIN(failures, 30), BACKOFF_MAX_MS);

	return wait_ms + wait_ms * jitter / 1024;
}

/* An answer of any other kind may be about this one delivery, which should not hold up the rest. */
static bool is_receivers_trouble(int64_t status)
{
	return status == 0 || status == 429 || (status >= 502 && status <= 504);
}

static void schedule(const Webhook *webhook, const Outgoing *delivery, int64_t retry_after_ms, Attempt *attempt)
{
	int64_t jitter = strtol(random_hex(2).text, NULL, 16);
	int64_t now_ms = wall_ms();
	int64_t pause_ms = MIN(retry_after_ms, RETRY_AFTER_MAX_MS);

	if (is_receivers_trouble(attempt->status))
		pause_ms = MAX(pause_ms, MIN(backoff_ms(webhook, webhook->failures, jitter), PAUSE_MAX_MS));
	attempt->retry_ms = now_ms + backoff_ms(webhook, delivery->attempts, jitter);
	attempt->paused_ms = pause_ms > 0 ? now_ms + pause_ms : 0;
	attempt->disables = attempt->status == 410;
}

/* Allocated; NULL if it was accepted. */
static char *find_fault(const Json *answer)
{
	int64_t status = json_get_integer(answer, "status");

	if (status / 100 == 2)
		return NULL;
	if (status == 0)
		return xstrdup(json_get_string(answer, "fault") ?: "there was no answer");
	return xasprintf("status %" PRId64 "%s", status, status / 100 == 3 ? ", and redirects are not followed" : "");
}

static int deliver(Sender *sender, const Webhook *webhook, const Outgoing *delivery, Error *error)
{
	_cleanup_(strlist_clear) StringList headers = { 0 };
	_cleanup_json_ Json *order = json_new(JSON_OBJECT);

	message_sign(webhook->secret, delivery->id, delivery->body, &headers);
	json_set_string(order, "url", webhook->url);
	json_set(order, "headers", json_new_strings(&headers));
	json_set_string(order, "body", delivery->body);
	json_set_integer(order, "timeout_ms", webhook->timeout_ms);
	_cleanup_json_ Json *answer = poster_call(&sender->poster, senders.supervisor, order, sender->stop, error);
	sender->posted_ms = wall_ms();
	if (!answer && error->code == ERROR_CANCELLED)
		return 0;
	_cleanup_free_ char *fault = answer ? find_fault(answer) : xstrdup(error->message);
	Attempt attempt = { .status = json_get_integer(answer, "status"), .fault = fault };
	if (fault)
		schedule(webhook, delivery, json_get_integer(answer, "retry_after_ms"), &attempt);
	return outbox_settle(sender->db, webhook, delivery, &attempt, error);
}

/* Makes one attempt, if any is due. *@next_ms is when to look again, or 0 if nothing is owed. */
static int step(Sender *sender, int64_t *next_ms, Error *error)
{
	_cleanup_webhook_ Webhook webhook = { 0 };
	_cleanup_(outgoing_clear) Outgoing delivery = { 0 };

	*next_ms = 0;
	if (webhook_load(sender->db, sender->webhook, &webhook, error) < 0)
		return error->code == ERROR_NOT_FOUND ? 0 : -1;
	if (outbox_next(sender->db, &webhook, &delivery, next_ms, error) < 0)
		return -1;
	if (!delivery.id)
		return 0;
	*next_ms = wall_ms();
	return deliver(sender, &webhook, &delivery, error);
}

static void unlist(const Sender *sender)
{
	Sender **link = &senders.first;

	while (*link != sender)
		link = &(*link)->next;
	*link = sender->next;
}

/* Waits until @until_ms, or for a change after the one that was @seen. False if the sender is done, and unlisted. */
static bool rest(const Sender *sender, int64_t until_ms, uint64_t *seen)
{
	const struct timespec until = { until_ms / SECOND_MS, until_ms % SECOND_MS * 1000000 };
	HOLD(&senders.lock);

	while (until_ms && *seen == senders.changes && !senders.stopping &&
	       pthread_cond_timedwait(&senders.changed, &senders.lock, &until) == 0)
		continue;
	bool goes_on = !senders.stopping && (until_ms || *seen != senders.changes);
	*seen = senders.changes;
	if (!goes_on)
		unlist(sender);
	return goes_on;
}

static void run(void *argument)
{
	_cleanup_free_ Sender *sender = argument;
	Supervisor *supervisor = senders.supervisor;
	int64_t next_ms = 0;
	Error error;

	jobs_step_aside(supervisor->jobs);
	for (uint64_t seen = 0; rest(sender, next_ms, &seen);) {
		if (step(sender, &next_ms, &error) < 0) {
			supervisor_log("cannot go on with the webhook %s: %s", sender->webhook, error.message);
			next_ms = wall_ms() + TROUBLE_MS;
		}
		int64_t idle_ms = sender->posted_ms + LINGER_MS;
		if (wall_ms() >= idle_ms)
			poster_end(&sender->poster);
		else if (!next_ms || next_ms > idle_ms)
			next_ms = idle_ms;
	}
	poster_end(&sender->poster);
	close_fd(&sender->stop);
	free(sender->webhook);
	jobs_step_in(supervisor->jobs);
	supervisor->holds--;
	supervisor_want_tick(supervisor);
}

static void start_unless_running(Db *db, const char *webhook)
{
	for (const Sender *sender = senders.first; sender; sender = sender->next)
		if (text_equal(sender->webhook, webhook))
			return;
	Sender *sender = xmalloc(sizeof(Sender));
	/* Without that descriptor, the supervisor's exit merely waits for an attempt to end. */
	*sender = (Sender){
		.next = senders.first, .db = db, .webhook = xstrdup(webhook), .stop = eventfd(0, EFD_CLOEXEC)
	};
	senders.first = sender;
	senders.supervisor->holds++;
	jobs_add(senders.supervisor->jobs, JOB_INTERNAL, run, sender);
}

void senders_proceed(Db *db)
{
	_cleanup_(strlist_clear) StringList owed = { 0 };
	Error error;

	if (outbox_list_owed(db, &owed, &error) < 0)
		supervisor_log("cannot look for the webhooks' deliveries: %s", error.message);
	HOLD(&senders.lock);
	if (senders.stopping)
		return;
	senders.changes++;
	pthread_cond_broadcast(&senders.changed);
	ARRAY_FOREACH(webhook, &owed)
		start_unless_running(db, *webhook);
}

void senders_open(Supervisor *supervisor)
{
	senders.supervisor = supervisor;
}

void senders_stop(_unused_ Supervisor *supervisor)
{
	HOLD(&senders.lock);

	senders.stopping = true;
	pthread_cond_broadcast(&senders.changed);
	for (const Sender *sender = senders.first; sender; sender = sender->next)
		(void)eventfd_write(sender->stop, 1);
}
