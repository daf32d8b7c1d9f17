#include "src/fleet/link/member.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>

#include "src/base/file.h"
#include "src/base/text.h"
#include "src/fleet/link/advert.h"
#include "src/fleet/link/link.h"
#include "src/fleet/link/machine.h"
#include "src/fleet/link/nodes.h"
#include "src/fleet/link/peers.h"
#include "src/fleet/link/process.h"
#include "src/fleet/link/protocol.h"
#include "src/fleet/link/serve.h"
#include "src/supervisor/settings.h"

#define TICK_MS SECOND_MS
#define RESTART_GAP_MS SECOND_MS
#define ADVERTS_PER_LEASE 4

static struct {
	pthread_mutex_t settings_lock; /* before the other */
	uint64_t digest;
	bool faulty;
	Error fault;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	FleetConfig config;
	uint64_t generation; /* of `config.join` */
	bool kept; /* the thread runs */
	bool stopping;
	bool leaving;
	int control;
	int64_t started_ms; /* of this generation */
	Json *state; /* ephrun-node's last; NULL until its first */
	Json *advert;
	bool advertising;

	atomic_bool advert_urgent;
	atomic_int wake;
	int counters;
	TrafficCounters *traffic;
} member = {
	.settings_lock = PTHREAD_MUTEX_INITIALIZER,
	.lock = PTHREAD_MUTEX_INITIALIZER,
	.changed = PTHREAD_COND_INITIALIZER,
	.control = -1,
	.wake = -1,
	.counters = -1,
};

static void wake(void)
{
	if (member.wake >= 0)
		eventfd_write(member.wake, 1);
}

static int64_t trusted_epoch(void)
{
	return boot_ms() < json_get_integer(member.state, "trusted_until_ms") ? json_get_integer(member.state, "epoch")
									      : 0;
}

static const char *problem_of(const Json *state)
{
	return json_get_string(json_get(state, "problem"), "message");
}

/* Under the lock. Takes over @state. */
static void set_state(Json *state)
{
	if (problem_of(state) && !text_equal(problem_of(state), problem_of(member.state)))
		supervisor_log("fleet: %s", problem_of(state));
	else if (!problem_of(state) && problem_of(member.state))
		supervisor_log("fleet: joined at %s", json_get_string(state, "url"));
	json_free(member.state);
	member.state = state;
	pthread_cond_broadcast(&member.changed);
}

static void set_problem(const Error *problem)
{
	Json *state = json_new(JSON_OBJECT);

	json_set(state, "problem", json_from_error(problem));
	set_state(state);
}

/* Under the lock. */
static void describe_settings(Node *node)
{
	node->name = xstrdup(json_get_string(member.config.join, "name") ?: "");
	node->region = xstrdup_or_null(member.config.region);
	strlist_add_all(&node->labels, &member.config.labels);
	node->is_self = true;
	node->is_worker = member.config.is_worker;
	node->strongest = ISOLATION_STRICT;
	node->capacity = member.config.capacity;
}

void member_describe(Node *node)
{
	HOLD(&member.lock);

	if (!member.advert) {
		describe_settings(node);
		return;
	}
	node->name = xstrdup(json_get_string(member.config.join, "name") ?: "");
	node->is_self = true;
	advert_read(member.advert, node);
}

static void advertise(void *argument)
{
	Supervisor *supervisor = argument;
	_cleanup_json_ Json *message = control_new("advert");
	_cleanup_(node_clear) Node node = { 0 };
	Error ignored;

	json_set_boolean(message, "urgent", atomic_exchange(&member.advert_urgent, false));
	pthread_mutex_lock(&member.lock);
	describe_settings(&node);
	pthread_mutex_unlock(&member.lock);
	machine_advertise(supervisor->instance.state_directory, &node);
	place_advertise(supervisor, &node);
	mirror_advertise(supervisor, &node);
	const Json *advert = json_set(message, "advert", advert_write(&node));
	pthread_mutex_lock(&member.lock);
	json_free(member.advert);
	member.advert = json_copy(advert);
	pthread_mutex_unlock(&member.lock);
	member_send(message, NULL, &ignored);
	HOLD(&member.lock);
	member.advertising = false;
	if (member.advert_urgent)
		wake();
}

void link_advertise(_unused_ Supervisor *supervisor)
{
	if (!atomic_exchange(&member.advert_urgent, true))
		wake();
}

/* The thread's own. */
typedef struct Keeper {
	Supervisor *supervisor;
	NodeProcess process;
	uint64_t generation; /* that it runs with */
	char *name;
	int64_t started_ms;
	int64_t advertised_ms;
	int64_t ticked_ms;
	int64_t epoch; /* ours, as it was last announced */
} Keeper;

static void announce_own_epoch(Keeper *keeper, int64_t epoch)
{
	if (TAKE(keeper->epoch, epoch) != epoch)
		peers_announce(keeper->supervisor, keeper->name, epoch);
}

static void stop_process(Keeper *keeper, bool leaves)
{
	pthread_mutex_lock(&member.lock);
	member.control = -1;
	pthread_mutex_unlock(&member.lock);
	node_process_stop(&keeper->process, leaves);
}

static void start_process(Keeper *keeper)
{
	HOLD(&member.lock);
	Error error;

	if (!member.config.join)
		return;
	keeper->generation = member.generation;
	keeper->started_ms = monotonic_ms();
	replace_string(&keeper->name, xstrdup(json_get_string(member.config.join, "name")));
	if (node_process_start(&keeper->process, &keeper->supervisor->instance, member.config.join, member.counters,
			       &error) < 0) {
		set_problem(&error);
		return;
	}
	member.control = keeper->process.control;
	member.advert_urgent = true;
}

static void hear(Keeper *keeper)
{
	_cleanup_(fdlist_close) FdList fds = { 0 };
	_cleanup_json_ Json *message = control_receive(keeper->process.control, &fds);
	const char *type = json_get_string(message, "type");
	Error error;

	if (!message) {
		stop_process(keeper, false);
		error_set(&error, ERROR_UNAVAILABLE, "%s has ended, and is being started again", NODE_PROGRAM);
		error_hint(&error, "supervisor.log, in ephrun's state directory, may have the reason");
		HOLD(&member.lock);
		set_problem(&error);
	} else if (text_equal(type, "call")) {
		serve_call(keeper->supervisor, message, &fds);
	} else if (text_equal(type, "node")) {
		peers_take(keeper->supervisor, message, keeper->name);
	} else if (text_equal(type, "answer") && fds.count == 1) {
		control_send(fds.items[0], message, NULL);
	} else if (text_equal(type, "state")) {
		HOLD(&member.lock);
		if (keeper->generation == member.generation)
			set_state(TAKE_POINTER(message));
	}
}

static void follow_settings(Keeper *keeper)
{
	pthread_mutex_lock(&member.lock);
	bool outdated = keeper->generation != member.generation;
	bool leaves = !text_equal(keeper->name, json_get_string(member.config.join, "name"));
	pthread_mutex_unlock(&member.lock);

	if (outdated) {
		stop_process(keeper, leaves);
		announce_own_epoch(keeper, 0);
		peers_forget();
	}
	if (keeper->process.pid == 0 && (outdated || monotonic_ms() - keeper->started_ms >= RESTART_GAP_MS))
		start_process(keeper);
}

/* Gives the time to wait. */
static int tend(Keeper *keeper)
{
	HOLD(&member.lock);
	int64_t lease_ms = json_get_integer(member.state, "lease_ms") ?: LEASE_DEFAULT_MS;
	int64_t epoch = trusted_epoch();

	announce_own_epoch(keeper, epoch);
	if (!member.advertising && member.control >= 0 &&
	    (member.advert_urgent || monotonic_ms() - keeper->advertised_ms >= lease_ms / ADVERTS_PER_LEASE)) {
		member.advertising = true;
		keeper->advertised_ms = monotonic_ms();
		jobs_add(keeper->supervisor->jobs, JOB_INTERNAL, advertise, keeper->supervisor);
	}
	int64_t trust_ms = epoch ? json_get_integer(member.state, "trusted_until_ms") - boot_ms() : TICK_MS;
	return (int)MIN(MAX(trust_ms, 1), TICK_MS);
}

/* If it is not, the thread is done with, and another may start. */
static bool is_wanted(Keeper *keeper)
{
	HOLD(&member.lock);

	if (member.stopping || member.config.join)
		return !member.stopping;
	if (keeper->process.pid != 0)
		return true;
	member.kept = false;
	keeper->supervisor->holds--;
	supervisor_want_tick(keeper->supervisor);
	replace_string(&keeper->name, NULL);
	pthread_cond_broadcast(&member.changed);
	keeper->supervisor = NULL;
	return false;
}

static void *keep(void *supervisor)
{
	Keeper keeper = { .supervisor = supervisor, .process.control = -1 };
	eventfd_t count;
	Error ignored;

	while (is_wanted(&keeper)) {
		member.traffic->pulse_ms = monotonic_ms();
		if (monotonic_ms() - keeper.ticked_ms >= TICK_MS) {
			keeper.ticked_ms = monotonic_ms();
			member_refresh(supervisor, &ignored);
		}
		follow_settings(&keeper);
		struct pollfd polls[] = { { .fd = member.wake, .events = POLLIN },
					  { .fd = keeper.process.control, .events = POLLIN } };
		if (poll(polls, ARRAY_SIZE(polls), tend(&keeper)) <= 0)
			continue;
		if (polls[0].revents)
			eventfd_read(member.wake, &count);
		if (polls[1].revents)
			hear(&keeper);
	}
	if (!keeper.supervisor)
		return NULL;
	stop_process(&keeper, member.leaving);
	free(keeper.name);
	HOLD(&member.lock);
	member.kept = false;
	pthread_cond_broadcast(&member.changed);
	return NULL;
}

static int open_counters(void)
{
	_cleanup_close_ int file = memfd_create("traffic", MFD_CLOEXEC);
	void *memory = file < 0 || ftruncate(file, sizeof(TrafficCounters)) < 0
			       ? MAP_FAILED
			       : mmap(NULL, sizeof(TrafficCounters), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);

	if (memory == MAP_FAILED)
		return -1;
	member.traffic = memory;
	member.counters = TAKE_FD(file);
	return 0;
}

/* Under the lock. */
static int start_keeping(Supervisor *supervisor, Error *error)
{
	pthread_t thread;

	if (member.kept || member.stopping || !member.config.join)
		return 0;
	if (member.wake < 0)
		member.wake = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
	if (member.wake < 0 || (member.counters < 0 && open_counters() < 0) ||
	    (errno = pthread_create(&thread, NULL, keep, supervisor)))
		return error_errno(error, "cannot join the fleet");
	pthread_detach(thread);
	member.kept = true;
	supervisor->holds++;
	return 0;
}

static bool joins_alike(const Json *a, const Json *b)
{
	_cleanup_(buffer_clear) Buffer first = { 0 };
	_cleanup_(buffer_clear) Buffer second = { 0 };

	if (!a || !b)
		return a == b;
	json_write(&first, a);
	json_write(&second, b);
	return text_equal(first.data, second.data);
}

static int adopt(Supervisor *supervisor, FleetConfig *config, Error *error)
{
	HOLD(&member.lock);

	if (!joins_alike(config->join, member.config.join)) {
		member.generation++;
		member.started_ms = monotonic_ms();
		json_free(TAKE_POINTER(member.state));
		json_free(TAKE_POINTER(member.advert));
		pthread_cond_broadcast(&member.changed);
	}
	fleet_config_clear(&member.config);
	member.config = TAKE_STRUCT(*config);
	member.advert_urgent = true;
	wake();
	return start_keeping(supervisor, error);
}

int member_refresh(Supervisor *supervisor, Error *error)
{
	HOLD(&member.settings_lock);
	uint64_t digest = settings_digest(supervisor->instance.settings_path, NULL);

	if (TAKE(member.digest, digest) != digest) {
		_cleanup_(fleet_config_clear) FleetConfig config = { 0 };
		bool in_section;

		member.faulty = false;
		if (fleet_config_load(&supervisor->instance, &config, &in_section, &member.fault) < 0)
			member.faulty = in_section;
		else
			member.faulty = adopt(supervisor, &config, &member.fault) < 0;
		/* A lack of descriptors or threads may pass. */
		if (!in_section || (member.faulty && member.fault.code != ERROR_SETTINGS))
			member.digest = 0;
	}
	if (member.faulty)
		*error = member.fault;
	return member.faulty ? -1 : 0;
}

void standing_clear(Standing *standing)
{
	free(standing->name);
	free(standing->url);
	free(standing->role);
}

Standing member_standing(Supervisor *supervisor, int64_t patience_ms)
{
	Standing standing = { 0 };

	member_refresh(supervisor, &standing.problem);
	HOLD(&member.lock);
	while (member.config.join && !member.state && !member.stopping &&
	       monotonic_ms() < member.started_ms + patience_ms)
		lock_wait_ms(&member.changed, &member.lock, member.started_ms + patience_ms - monotonic_ms());
	const Json *join = member.config.join;
	if (!join) {
		error_set(&standing.problem, ERROR_UNSUPPORTED, "this supervisor is in no fleet");
		error_hint(&standing.problem, "add [fleet], with url and name, to %s",
			   supervisor->instance.settings_path);
		return standing;
	}
	standing.name = xstrdup(json_get_string(join, "name"));
	standing.is_worker = member.config.is_worker;
	standing.encrypted = json_get_boolean(join, "encrypted");
	standing.has_credentials =
		json_get(join, "tls_cert") || json_get(join, "password_file") || json_get(join, "credentials");
	standing.connected = json_get_boolean(member.state, "connected");
	standing.url = xstrdup(json_get_string(member.state, "url") ?: json_at(json_get(join, "urls"), 0)->string);
	standing.role = xstrdup_or_null(json_get_string(member.state, "role"));
	standing.lease_ms = json_get_integer(member.state, "lease_ms");
	standing.epoch = trusted_epoch();
	if (problem_of(member.state))
		json_to_error(json_get(member.state, "problem"), &standing.problem);
	else
		error_set(&standing.problem, ERROR_UNAVAILABLE, "the server at %s has yet to answer", standing.url);
	return standing;
}

static int copy_control(void)
{
	HOLD(&member.lock);

	errno = ENOTCONN;
	return member.control < 0 ? -1 : fcntl(member.control, F_DUPFD_CLOEXEC, 0);
}

int member_send(const Json *message, const FdList *fds, Error *error)
{
	_cleanup_close_ int control = copy_control();

	if (control >= 0 && control_send(control, message, fds) == 0)
		return 0;
	error_errno(error, "cannot reach %s", NODE_PROGRAM);
	error->code = ERROR_UNAVAILABLE;
	return error_hint(error, "'ephrun doctor' says more");
}

int member_query(Supervisor *supervisor, const char *verb, const char *node, bool draining, int64_t *epoch,
		 Error *error)
{
	_cleanup_(standing_clear) Standing standing = member_standing(supervisor, JOIN_PATIENCE_MS);
	_cleanup_json_ Json *query = control_new("query");
	int ends[2];

	if (!standing.connected && standing.epoch == 0) {
		*error = standing.problem;
		error->code = standing.name ? ERROR_UNAVAILABLE : error->code;
		return -1;
	}
	if (!node_name_is_valid(node))
		return error_set(error, ERROR_USAGE, "'%.100s' is not the name of a node", node);
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return error_errno(error, "cannot make a socket");
	_cleanup_close_ int ours = ends[0];
	json_set_string(query, "verb", verb);
	json_set_string(query, "node", node);
	json_set_boolean(query, "draining", draining);
	int result = member_send(query, &(FdList){ { ends[1] }, 1 }, error);
	close_fd(&ends[1]);
	if (result < 0)
		return -1;
	jobs_step_aside(supervisor->jobs);
	_cleanup_json_ Json *answer = control_receive(ours, NULL);
	jobs_step_in(supervisor->jobs);
	if (!json_get(answer, "epoch"))
		return error_set(error, ERROR_UNAVAILABLE, "%s has ended before the server's answer", NODE_PROGRAM);
	if (json_get(answer, "error"))
		return json_to_error(json_get(answer, "error"), error);
	if (epoch)
		*epoch = json_get_integer(answer, "epoch");
	return 0;
}

LinkTraffic link_traffic(_unused_ Supervisor *supervisor)
{
	HOLD(&member.lock);

	return member.traffic ? (LinkTraffic){ member.traffic->sent_bytes, member.traffic->received_bytes }
			      : (LinkTraffic){ 0 };
}

int64_t link_cache_bytes(Supervisor *supervisor)
{
	Error ignored;

	member_refresh(supervisor, &ignored);
	HOLD(&member.lock);
	return member.config.cache_bytes ?: CACHE_DEFAULT_BYTES;
}

void member_recover(Supervisor *supervisor)
{
	Error error;

	if (member_refresh(supervisor, &error) < 0)
		supervisor_log("fleet: %s", error.message);
}

void member_shut_down(_unused_ Request *request)
{
	HOLD(&member.lock);

	member.leaving = true;
}

/* With ephrun-node gone, every call and stream ends, and so do the jobs that wait for them. */
void member_stop(_unused_ Supervisor *supervisor)
{
	HOLD(&member.lock);

	member.stopping = true;
	wake();
	pthread_cond_broadcast(&member.changed);
	while (member.kept)
		pthread_cond_wait(&member.changed, &member.lock);
	json_free(TAKE_POINTER(member.state));
}

void member_close(_unused_ Supervisor *supervisor)
{
	peers_forget();
	fleet_config_clear(&member.config);
	json_free(TAKE_POINTER(member.advert));
}
