#include "src/fleet/remote/owner.h"

#include <limits.h>

#include "netns/address.h"
#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/stream.h"
#include "src/fleet/link/nodes.h"
#include "src/fleet/mirror/mirror.h"
#include "src/fleet/remote/conduit.h"
#include "src/fleet/remote/mission_home.h"
#include "src/fleet/remote/order.h"
#include "src/fleet/remote/protocol.h"
#include "src/fleet/remote/standin.h"

#define RUNNING_MAX (16 * KIB)
#define PORTS_TIMEOUT_MS (5 * SECOND_MS)
#define PORTS_MAX 256
#define ADDRESSES_MAX 8

static int check_near(const Session *session, Error *error)
{
	_cleanup_(node_list_clear) NodeList nodes = { 0 };
	Supervisor *supervisor = session->sandbox->supervisor;

	if (link_known_epoch(supervisor, session->terms.node) != 0)
		return 0;
	if (link_list_nodes(supervisor, &nodes, error) < 0)
		return -1;
	return link_known_epoch(supervisor, session->terms.node) != 0 ? 0 : node_is_away(session->terms.node, error);
}

static bool is_path(const char *text)
{
	return text && *text == '/' && strlen(text) < PATH_MAX && !strpbrk(text, ":\\\n\r");
}

/* Its commits are the user's, wherever they are made. */
static Json *describe_git(const Settings *settings)
{
	Json *git = json_new(JSON_OBJECT);

	json_set_string(git, "settings", settings->git_settings);
	json_set_string(git, "ignores", settings->git_ignores);
	json_set_string(git, "attributes", settings->git_attributes);
	return git;
}

/* A power cut here can lose the last commands' records, and someone on the worker can run commands too. */
static void skip_taken_numbers(Session *session, const Tether *tether)
{
	session->last_command = MAX(session->last_command, (uint32_t)tether->last_command);
}

static int open_twin(Request *request, Session *session, Tether *tether, Error *error)
{
	_cleanup_json_ Json *params = json_new(JSON_OBJECT);
	const Json *order = json_set(params, "order", order_write(&session->terms));

	if (mirror_open(request, session, order, error) < 0)
		return -1;
	mirror_address(session, params);
	json_set_string(params, "run", tether->run);
	json_set(params, "git", describe_git(request->settings));
	const LinkCall call = { .method = METHOD_OPEN, .params = params, .timeout_ms = LONG_CALL_TIMEOUT_MS };
	_cleanup_json_ Json *answer = tether_call(tether, call, error);
	if (!answer)
		return error_context(error, "on the node %s", tether->node);
	if (!is_path(json_get_string(answer, "home")))
		return error_set(error, ERROR_UNAVAILABLE, "the node %s gave a malformed answer", tether->node);
	tether->home = xstrdup(json_get_string(answer, "home"));
	int64_t level = json_get_integer(answer, "isolation");
	tether->lacks_guest = level != ISOLATION_MICROVM;
	if (level > MAX(session->terms.isolation, ISOLATION_STANDARD) && level <= ISOLATION_MICROVM &&
	    session->last_command == 0 && !session_is_hidden(session))
		caller_warn(&request->caller, "the node %s raises the session's isolation to %s", tether->node,
			    isolation_name((Isolation)level));
	skip_taken_numbers(session, tether);
	return 0;
}

static int note_run(const Tether *tether, Error *error)
{
	_cleanup_free_ char *text = xasprintf("%s\n%s", tether->run, tether->home);

	standin_forget_pause(tether);
	if (write_file(tether->directory, RUNNING, text, strlen(text), 0600) < 0)
		return error_errno(error, "cannot write to the session's directory");
	return 0;
}

static Runtime *launch(Request *request, Session *session, Error *error)
{
	_cleanup_free_ char *directory = launch_directory(session->sandbox, session->id);
	_cleanup_(tether_unrefp) Tether *tether =
		tether_new(request->supervisor, session->terms.node, random_hex(16).text, directory, error);

	if (!tether || check_near(session, error) < 0 || open_twin(request, session, tether, error) < 0)
		return NULL;
	return note_run(tether, error) < 0 ? NULL : standin_start(session->sandbox, session->id, tether, error);
}

static Runtime *reconnect(Sandbox *sandbox, const Workspace *workspace, const Terms *terms, Error *error)
{
	_cleanup_free_ char *directory = launch_directory(sandbox, workspace->id);
	_cleanup_free_ char *path = path_join(directory, RUNNING);
	_cleanup_(buffer_clear) Buffer text = { 0 };

	if (read_file(AT_FDCWD, path, RUNNING_MAX, &text) < 0 && errno != ENOENT) {
		error_errno(error, "cannot read %s", path);
		return NULL;
	}
	char *newline = text.size > 0 ? strchr(text.data, '\n') : NULL;
	if (!newline) {
		error_format(error, ERROR_NOT_FOUND, "%s is stopped", workspace->name);
		return NULL;
	}
	*newline = '\0';
	_cleanup_(tether_unrefp) Tether *tether =
		tether_new(sandbox->supervisor, terms->node, text.data, directory, error);
	if (!tether)
		return NULL;
	tether->home = xstrdup(newline + 1);
	return standin_start(sandbox, workspace->id, tether, error);
}

static void put_variables(const Request *request, const StringList *granted, Json *params)
{
	_cleanup_(strlist_clear) StringList allowed = { 0 };
	Json *ambient = json_set(params, "ambient", json_new(JSON_ARRAY));
	Json *given = json_set(params, "granted", json_new(JSON_ARRAY));

	runtime_environment("/", &request->environment, NULL, &allowed);
	ARRAY_FOREACH(variable, &allowed)
		if (order_variable_travels(*variable))
			json_append(ambient, json_new_string(*variable));
	ARRAY_FOREACH(variable, granted) {
		const char *value =
			strchr(*variable, '=') ? NULL : strlist_find_variable(&request->environment, *variable);
		_cleanup_free_ char *whole = value ? xasprintf("%s=%s", *variable, value) : xstrdup(*variable);

		if (strchr(whole, '='))
			json_append(given, json_new_string(whole));
	}
}

static void put_command(const CommandSpec *spec, Json *params)
{
	json_set_integer(params, "number", spec->number);
	json_set(params, "argv", json_new_strings(spec->argv));
	json_set_string(params, "directory", spec->directory);
	json_set_integer(params, "umask", spec->umask);
	json_set_integer(params, "timeout_ms", spec->timeout_ms);
	json_set_boolean(params, "input", spec->input);
	json_set_boolean(params, "terminal", spec->terminal);
	json_set_integer(params, "rows", spec->rows);
	json_set_integer(params, "columns", spec->columns);
	json_set_boolean(params, "merge_output", spec->merge_output);
}

static int spawn(Request *request, Session *session, const CommandSpec *spec, const StringList *granted, Error *error)
{
	Tether *tether = tether_of(session);
	_cleanup_json_ Json *params = tether_params(tether);
	const LinkCall call = { .method = METHOD_START,
				.params = params,
				.timeout_ms = LONG_CALL_TIMEOUT_MS,
				.stream = spec->stream >= 0 ? LINK_PACKETS : LINK_NO_STREAM };
	bool unsure = false;

	put_command(spec, params);
	put_variables(request, granted, params);
	tether_choose_inlets(tether, params);
	if (mission_home_send(session, error) < 0)
		return -1;
	_cleanup_(link_pending_freep) LinkPending *pending = tether_begin(tether, call, error);
	if (!pending)
		return -1;
	_cleanup_close_ int far = call.stream ? link_take_stream(pending) : -1;
	if (far >= 0)
		socket_send(far, &(char){ STREAM_RELAYED }, 1, NULL);
	_cleanup_json_ Json *answer = tether_finish(tether, pending, &unsure, error);
	skip_taken_numbers(session, tether);
	if (!answer && !unsure)
		return -1;
	/* It is concluded under the session's lock, and so stays followed until we let go of that. */
	pthread_mutex_lock(&tether->lock);
	Followed *command = tether_follow(tether, spec->number);
	pthread_mutex_unlock(&tether->lock);
	if (answer && (far < 0 || conduit_start(tether, spec->number, spec->stream, far, true, error) == 0))
		return 0;
	/* Its caller hears that it has not started, so it must not go on. */
	HOLD(&tether->lock);
	tether_abandon(tether, command, EXIT_EPHRUN_FAILED);
	return -1;
}

static int fetch(Request *request, Session *session, Error *error)
{
	if (!mirror_has_twin(session))
		return 0;
	if (check_near(session, error) < 0)
		return error_context(error, "cannot get the files of %s", session->name);
	return IN_PHASE(&request->caller, "fetch", mirror_fetch(session, false, error));
}

static void catch_up(Session *session)
{
	Tether *tether = tether_of(session);
	Error error;
	bool known;

	if (!tether->frozen && runtime_knows_command(session->runtime, 0, &known, &error) < 0 && error.errnum == ESRCH)
		tether_await_loss(tether);
}

static bool is_led(Tether *tether, uint16_t port)
{
	HOLD(&tether->lock);

	ARRAY_FOREACH(listener, &tether->led)
		if (listener->port == port)
			return true;
	return false;
}

static int lead_port(Session *session, uint16_t port, Error *error)
{
	Tether *tether = tether_of(session);

	if (is_led(tether, port))
		return 0;
	if (tether->led.count >= PORTS_MAX)
		return error_set(error, ERROR_LIMIT, "at most %d ports lead to a session on a node", PORTS_MAX);
	int fd = tether_open_socket(tether, port, error);
	if (fd < 0)
		return error_context(error, "cannot lead to port %u of %s", port, session->name);
	HOLD(&tether->lock);
	*ARRAY_PUSH(&tether->led) = (Listener){ port, fd };
	tether_wake(tether);
	return 0;
}

static void list_ports(Session *session, Json *ports)
{
	Tether *tether = tether_of(session);
	_cleanup_json_ Json *params = tether_params(tether);
	const LinkCall call = { .method = METHOD_PORTS, .params = params, .timeout_ms = PORTS_TIMEOUT_MS };
	Error ignored;
	_cleanup_json_ Json *answer =
		node_answers(tether->supervisor, tether->node) ? tether_call(tether, call, &ignored) : NULL;

	JSON_FOREACH(told, json_get(answer, "ports")) {
		int64_t port = json_get_integer(told, "port");
		Address address;

		if (port < 1 || port > UINT16_MAX || json_count(ports) >= PORTS_MAX)
			continue;
		Json *item = json_append(ports, json_new(JSON_OBJECT));
		json_set_integer(item, "port", port);
		Json *addresses = json_set(item, "addresses", json_new(JSON_ARRAY));
		JSON_FOREACH(text, json_get(told, "addresses"))
			if (text->type == JSON_STRING && address_parse(text->string, &address) &&
			    json_count(addresses) < ADDRESSES_MAX)
				json_append(addresses, json_new_string(address_format(&address).text));
	}
}

static char *find_program(Session *session, const char *name, char **home, Error *error)
{
	Tether *tether = tether_of(session);
	_cleanup_json_ Json *params = tether_params(tether);

	json_set_string(params, "name", name);
	_cleanup_json_ Json *answer =
		tether_call(tether, (LinkCall){ .method = METHOD_PROGRAM, .params = params }, error);
	if (!answer)
		return NULL;
	*home = xstrdup(tether->home);
	return xstrndup(json_get_string(answer, "path") ?: name, PATH_MAX);
}

static bool is_here(Supervisor *supervisor, const char *node)
{
	_cleanup_free_ char *own = link_own_name(supervisor);

	return text_equal(own, node);
}

const Elsewhere on_a_node = {
	.launch = launch,
	.reconnect = reconnect,
	.spawn = spawn,
	.fetch = fetch,
	.catch_up = catch_up,
	.send_objects = mirror_send_objects,
	.lead_port = lead_port,
	.list_ports = list_ports,
	.find_program = find_program,
	.is_here = is_here,
};
