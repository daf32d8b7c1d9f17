#include "src/fleet/link/node/keeper.h"

#include "src/fleet/link/node/confine.h"
#include "src/fleet/link/node/lease.h"
#include "src/fleet/link/node/roster.h"
#include "src/fleet/link/node/self.h"
#include "src/fleet/link/node/server.h"
#include "src/fleet/link/node/switchboard.h"

#define RENEWALS_PER_LEASE 4
/* Each renewal goes to every node, so those that a change causes are spaced. */
#define RENEWAL_GAP_MS 200
#define PULSE_PATIENCE_MS (5 * SECOND_MS)
#define RETRY_FIRST_MS 100
#define RETRY_MAX_MS (5 * SECOND_MS)

static struct {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	pthread_t thread;
	Json *advert;
	bool woken;
	atomic_bool hurried;
	atomic_bool stopping;
	atomic_bool releases;
	/* The thread's own. */
	NodeLease lease;
	int64_t renewed_ms;
	const char *url;
} keeper = { .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER };

static void wake(void)
{
	LOCKED(&keeper.lock);

	keeper.woken = true;
	pthread_cond_signal(&keeper.changed);
}

static void sleep_until(int64_t end_ms)
{
	const struct timespec end = { .tv_sec = end_ms / SECOND_MS, .tv_nsec = end_ms % SECOND_MS * 1000000 };
	LOCKED(&keeper.lock);

	if (!keeper.woken)
		pthread_cond_clockwait(&keeper.changed, &keeper.lock, CLOCK_MONOTONIC, &end);
	keeper.woken = false;
}

void keeper_hurry(void)
{
	keeper.hurried = true;
	wake();
}

static void tell_state(const Error *problem)
{
	_cleanup_json_ Json *message = control_new("state");

	json_set_boolean(message, "connected", !problem);
	if (problem)
		json_set(message, "problem", json_from_error(problem));
	json_set_string(message, "url", keeper.url);
	json_set_string(message, "role", role_name(server_role()));
	json_set_integer(message, "lease_ms", self.lease_ms);
	json_set_integer(message, "epoch", keeper.lease.epoch);
	json_set_integer(message, "trusted_until_ms", keeper.lease.trusted_until_ms);
	control_send(CONTROL, message, NULL);
}

static Json *copy_advert(void)
{
	LOCKED(&keeper.lock);

	return json_copy(keeper.advert);
}

/* Calls to a supervisor that is stopped or stuck would wait for ever, and placement would go on choosing it. */
static int check_pulse(Error *error)
{
	if (monotonic_ms() - self.traffic->pulse_ms <= MAX(self.lease_ms, PULSE_PATIENCE_MS))
		return 0;
	error_set(error, ERROR_UNAVAILABLE, "the supervisor has stood still for too long to renew its lease");
	return error_hint(error, "it joins again by itself");
}

static int renew(Error *error)
{
	if (check_pulse(error) < 0)
		return -1;
	keeper.hurried = false;
	_cleanup_json_ Json *advert = copy_advert();

	keeper.renewed_ms = monotonic_ms();
	return lease_renew(&keeper.lease, advert, error);
}

static int join(Error *error)
{
	keeper.lease.revision = 0;
	/* Frames come last: without the name, we would answer for the node that has it. */
	if (check_pulse(error) < 0 || server_connect(self.settings, keeper.url, wake, error) < 0 ||
	    buckets_prepare(json_get_integer(self.settings, "lease_ms"), json_get_integer(self.settings, "replicas"),
			    error) < 0 ||
	    renew(error) < 0 || roster_begin(error) < 0 || switchboard_listen(error) < 0)
		return -1;
	return server_confirm(error);
}

/* Returns at a failure, or when we are stopping. */
static int stay(Error *error)
{
	bool told = false;

	while (!keeper.stopping) {
		int64_t renewal_ms =
			keeper.renewed_ms + (keeper.hurried ? RENEWAL_GAP_MS : self.lease_ms / RENEWALS_PER_LEASE);
		int64_t reading_ms;

		if (!server_is_connected()) {
			error_set(error, ERROR_UNAVAILABLE, "the connection to the server at %s has broken",
				  keeper.url);
			return error_hint(error, "see that nats-server runs there");
		}
		if (monotonic_ms() >= renewal_ms) {
			if (renew(error) < 0)
				return -1;
			tell_state(NULL);
			continue;
		}
		int result = roster_step(&reading_ms, error);
		if (result < 0)
			return -1;
		if (result > 0)
			continue;
		if (!TAKE(told, true))
			tell_state(NULL);
		sleep_until(MIN(renewal_ms, reading_ms));
	}
	return 0;
}

static void *keep(_unused_ void *argument)
{
	const Json *urls = json_get(self.settings, "urls");
	int64_t retry_ms = RETRY_FIRST_MS;
	Error error;

	for (size_t attempt = 0; !keeper.stopping; attempt++) {
		/* The main thread takes this for the supervisor's end, and the supervisor starts another of us. */
		if (node_credentials_are_replaced()) {
			shutdown(CONTROL, SHUT_RD);
			break;
		}
		keeper.url = json_at(urls, attempt % json_count(urls))->string;
		bool joined = join(&error) == 0;
		if (joined && stay(&error) == 0 && keeper.releases)
			lease_release(&keeper.lease);
		server_disconnect();
		if (keeper.stopping)
			break;
		if (joined)
			retry_ms = RETRY_FIRST_MS;
		else if ((attempt + 1) % json_count(urls) != 0)
			continue;
		tell_state(&error);
		/* By chance, so that a server that is back is not met by all nodes at once. */
		int64_t end_ms = monotonic_ms() + retry_ms / 2 + random_number() % (retry_ms / 2);
		while (!keeper.stopping && monotonic_ms() < end_ms)
			sleep_until(end_ms);
		retry_ms = MIN(2 * retry_ms, MIN(self.lease_ms / RENEWALS_PER_LEASE, RETRY_MAX_MS));
	}
	return NULL;
}

static bool replace_advert(Json *advert)
{
	LOCKED(&keeper.lock);
	_cleanup_json_ Json *former = TAKE(keeper.advert, advert);

	return former != NULL;
}

int keeper_advertise(Json *advert, bool urgent, Error *error)
{
	if (replace_advert(advert)) {
		if (urgent)
			keeper_hurry();
		return 0;
	}
	errno = pthread_create(&keeper.thread, NULL, keep, NULL);
	if (errno == 0)
		return 0;
	error_errno(error, "cannot start a thread");
	replace_advert(NULL);
	return -1;
}

void keeper_stop(bool release)
{
	if (!keeper.advert)
		return;
	keeper.releases = release;
	keeper.stopping = true;
	wake();
	pthread_join(keeper.thread, NULL);
	replace_advert(NULL);
}
