#include "src/fleet/remote/tether.h"

#include <stdio.h>
#include <sys/eventfd.h>

#include "netns/address.h"
#include "runtime/standin.h"
#include "src/base/file.h"
#include "src/base/stream.h"
#include "src/fleet/link/nodes.h"
#include "src/fleet/remote/protocol.h"
#include "src/fleet/remote/threads.h"

#define LINE_PATIENCE_MS (30 * SECOND_MS)
#define LOOK_EVERY_MS 200
#define STOP_TIMEOUT_MS (10 * SECOND_MS)
#define PING_TIMEOUT_MS (5 * SECOND_MS)
#define SILENCE_KEPT_MS (5 * SECOND_MS)

Tether *tether_new(Supervisor *supervisor, const char *node, const char *run, const char *directory, Error *error)
{
	_cleanup_(tether_unrefp) Tether *tether = xmalloc(sizeof(Tether));

	*tether = (Tether){
		.references = 1,
		.supervisor = supervisor,
		.node = xstrdup(node),
		.run = xstrdup(run),
		.directory = make_directories(AT_FDCWD, directory, 0700) < 0
				     ? -1
				     : open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC),
		.wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
		.written = true,
		.anchor_lock = PTHREAD_MUTEX_INITIALIZER,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
	};
	if (tether->directory >= 0 && tether->wake >= 0)
		return TAKE_POINTER(tether);
	error_errno(error, "cannot open %s", directory);
	return NULL;
}

Tether *tether_ref(Tether *tether)
{
	tether->references++;
	return tether;
}

static void followed_free(Followed *command)
{
	log_close(&command->log);
	json_free(command->record);
	free(command);
}

void tether_unref(Tether *tether)
{
	if (--tether->references > 0)
		return;
	ARRAY_FOREACH(command, &tether->commands)
		followed_free(*command);
	ARRAY_FOREACH(listener, &tether->led)
		close_fd(&listener->fd);
	free(tether->commands.items);
	free(tether->led.items);
	free(tether->inlets.items);
	session_unref(tether->session);
	json_free(tether->address);
	close_fd(&tether->directory);
	close_fd(&tether->wake);
	free(tether->node);
	free(tether->run);
	free(tether->home);
	free(tether);
}

Tether *tether_of(const Session *session)
{
	return runtime_standin_context(session->runtime);
}

void tether_wake(Tether *tether)
{
	pthread_cond_broadcast(&tether->changed);
	eventfd_write(tether->wake, 1);
}

Followed *tether_find(const Tether *tether, uint32_t number)
{
	ARRAY_FOREACH(command, &tether->commands)
		if ((*command)->number == number)
			return *command;
	return NULL;
}

Followed *tether_follow(Tether *tether, uint32_t number)
{
	Followed *command = xmalloc(sizeof(Followed));

	*command =
		(Followed){ .number = number, .log = { .directory = tether->directory, .number = number, .fd = -1 } };
	tether_wake(tether);
	return *ARRAY_PUSH(&tether->commands) = command;
}

void tether_abandon(Tether *tether, Followed *command, int exit_code)
{
	if (command->ended)
		return;
	command->abandoned = command->ended = true;
	command->end = (CommandEnd){ .number = command->number,
				     .exit_code = exit_code,
				     .signal = MAX(exit_code - EXIT_SIGNAL_BASE, 0),
				     .ended_ms = wall_ms() };
	tether_wake(tether);
}

void tether_sweep(Tether *tether)
{
	for (size_t i = tether->commands.count; i-- > 0;) {
		Followed *command = tether->commands.items[i];

		if (!command->ended || !command->concluded || command->abandoned || command->users > 0)
			continue;
		followed_free(command);
		tether->commands.items[i] = tether->commands.items[--tether->commands.count];
	}
}

void tether_put_inlets(const Tether *tether, Json *params)
{
	Json *inlets = json_set(params, "inlets", json_new(JSON_ARRAY));

	ARRAY_FOREACH(port, &tether->inlets)
		json_append(inlets, json_new_integer(*port));
}

void tether_choose_inlets(Tether *tether, Json *params)
{
	const Session *session = tether->session;
	HOLD(&tether->lock);
	uint16_t port;

	tether->inlets.count = 0;
	ARRAY_FOREACH(text, &session->terms.host_ports)
		if (port_parse(*text, &port))
			*ARRAY_PUSH(&tether->inlets) = port;
	if (session->broker_port)
		*ARRAY_PUSH(&tether->inlets) = session->broker_port;
	if (params)
		tether_put_inlets(tether, params);
}

int tether_open_socket(Tether *tether, uint16_t port, Error *error)
{
	DoorSocket wanted = { .domain = AF_INET, .type = SOCK_STREAM };
	HOLD(&tether->anchor_lock);

	if (port)
		wanted.address.in = (struct sockaddr_in){ .sin_family = AF_INET,
							  .sin_port = htons(port),
							  .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	return runtime_open_socket(tether->anchor, &wanted, error);
}

int node_is_away(const char *node, Error *error)
{
	error_set(error, ERROR_UNAVAILABLE, "the node %s cannot be reached", node);
	return error_hint(error, "the session and its commands go on there; try again once 'ephrun node ls' shows it, "
				 "or give the session up with 'ephrun discard'");
}

static int has_stopped(const Tether *tether, Error *error)
{
	error_set(error, ERROR_UNAVAILABLE, "the session has stopped on the node %s", tether->node);
	error->errnum = ESRCH;
	return error_hint(error, "try again: it keeps its files, and starts anew on its next use");
}

static bool is_hopeless(void *context)
{
	const Tether *tether = context;

	return threads_are_stopping() || link_known_epoch(tether->supervisor, tether->node) == 0;
}

/* Just after our start, nothing is known of any node. Listing them waits until it is. */
static bool is_known_away(Tether *tether)
{
	_cleanup_(node_list_clear) NodeList nodes = { 0 };
	Error ignored;

	return is_hopeless(tether) &&
	       (link_list_nodes(tether->supervisor, &nodes, &ignored) < 0 || is_hopeless(tether));
}

/* 1 if the line is there, 0 if not yet, and -1 if it never will be. */
static int look_for_line(Tether *tether, int64_t patience_ms)
{
	HOLD(&tether->lock);

	if (!tether->connected && !tether->lost && !tether->over && patience_ms > 0) {
		eventfd_write(tether->wake, 1);
		lock_wait_ms(&tether->changed, &tether->lock, patience_ms);
	}
	return tether->lost || tether->over ? -1 : tether->connected;
}

int tether_await_line(Tether *tether, Error *error)
{
	int64_t deadline_ms = monotonic_ms() + LINE_PATIENCE_MS;
	int found = look_for_line(tether, 0);

	while (found >= 0) {
		if (is_known_away(tether) || (!found && monotonic_ms() > deadline_ms))
			return node_is_away(tether->node, error);
		if (found)
			return 0;
		found = look_for_line(tether, LOOK_EVERY_MS);
	}
	return has_stopped(tether, error);
}

void tether_break_line(Tether *tether)
{
	HOLD(&tether->lock);

	tether->break_due = true;
	tether->connected = false;
	tether_wake(tether);
}

static bool wait_for_loss(Tether *tether)
{
	HOLD(&tether->lock);

	if (!tether->lost && !tether->over)
		lock_wait_ms(&tether->changed, &tether->lock, LOOK_EVERY_MS);
	return tether->lost || tether->over;
}

void tether_await_loss(Tether *tether)
{
	int64_t deadline_ms = monotonic_ms() + LINE_PATIENCE_MS;

	/* The line may have ended with the worker, which only a probe would show. */
	if (!wait_for_loss(tether))
		tether_break_line(tether);
	while (!wait_for_loss(tether) && !is_hopeless(tether) && monotonic_ms() < deadline_ms)
		continue;
}

Json *tether_params(const Tether *tether)
{
	Json *params = json_copy(tether->address);

	json_set_string(params, "run", tether->run);
	return params;
}

LinkPending *tether_begin(Tether *tether, LinkCall call, Error *error)
{
	call.node = tether->node;
	call.timeout_ms = call.timeout_ms ?: CALL_TIMEOUT_MS;
	call.is_abandoned = is_hopeless;
	call.context = tether;
	return link_begin(tether->supervisor, &call, error);
}

Json *tether_finish(Tether *tether, LinkPending *pending, bool *unsure, Error *error)
{
	_cleanup_json_ Json *failure = NULL;
	Json *result = link_finish(pending, &failure, error);

	if (unsure)
		*unsure = !result && !failure;
	if (!result && !failure && (error->code == ERROR_UNAVAILABLE || error->code == ERROR_CANCELLED))
		node_is_away(tether->node, error);
	int64_t last = json_get_integer(result ?: failure, LAST_COMMAND);
	if (last > 0 && last < INT32_MAX)
		tether->last_command = (unsigned)last;
	if (failure)
		error->errnum = (int)(json_get_integer(failure, "errno") & 0xff);
	/* The line says so too, after the last ends of commands. */
	if (json_get_boolean(failure, "stopped"))
		has_stopped(tether, error);
	return result;
}

Json *tether_call(Tether *tether, LinkCall call, Error *error)
{
	_cleanup_(link_pending_freep) LinkPending *pending = tether_begin(tether, call, error);

	return pending ? tether_finish(tether, pending, NULL, error) : NULL;
}

bool tether_stop(Tether *tether, bool wait)
{
	_cleanup_json_ Json *params = tether_params(tether);
	const LinkCall call = { .method = METHOD_STOP, .params = params, .timeout_ms = STOP_TIMEOUT_MS };
	bool unsure = true;
	Error ignored;

	json_set_boolean(params, "wait", wait);
	_cleanup_(link_pending_freep) LinkPending *pending =
		node_answers(tether->supervisor, tether->node) ? tether_begin(tether, call, &ignored) : NULL;
	if (pending)
		json_free(tether_finish(tether, pending, &unsure, &ignored));
	return !unsure;
}

typedef struct Silence {
	uint64_t node; /* a hash, of its name and of what it did not answer */
	int64_t until_ms;
} Silence;

static pthread_mutex_t silences_lock = PTHREAD_MUTEX_INITIALIZER;
static Silence silences[16];
static size_t silence_count;

static bool was_silent(uint64_t node)
{
	HOLD(&silences_lock);

	for (size_t i = 0; i < ARRAY_SIZE(silences); i++)
		if (silences[i].node == node && silences[i].until_ms > monotonic_ms())
			return true;
	return false;
}

static void note_silence(uint64_t node)
{
	HOLD(&silences_lock);

	silences[silence_count++ % ARRAY_SIZE(silences)] = (Silence){ node, monotonic_ms() + SILENCE_KEPT_MS };
}

void node_note_slow(const char *node)
{
	note_silence(hash_text(hash_text(HASH_START, node), METHOD_ASK));
}

bool node_is_slow(const char *node)
{
	return was_silent(hash_text(hash_text(HASH_START, node), METHOD_ASK));
}

bool node_answers(Supervisor *supervisor, const char *node)
{
	const LinkCall call = { .node = node, .method = METHOD_PING, .timeout_ms = PING_TIMEOUT_MS };
	uint64_t hash = hash_text(hash_text(HASH_START, node), METHOD_PING);
	Error error;

	if (is_known_away(&(Tether){ .supervisor = supervisor, .node = (char *)node }) || was_silent(hash))
		return false;
	_cleanup_json_ Json *answer = link_call(supervisor, &call, NULL, &error);
	if (!answer && error.errnum == ETIMEDOUT)
		note_silence(hash);
	return answer != NULL;
}
