#include "src/fleet/remote/worker.h"

#include "src/base/file.h"
#include "src/base/path.h"
#include "src/fleet/link/link.h"
#include "src/fleet/link/nodes.h"
#include "src/fleet/mirror/mirror.h"
#include "src/fleet/place/census.h"
#include "src/fleet/remote/asking.h"
#include "src/fleet/remote/errand.h"
#include "src/fleet/remote/mission_home.h"
#include "src/fleet/remote/order.h"
#include "src/fleet/remote/post.h"
#include "src/fleet/remote/protocol.h"
#include "src/fleet/remote/pump.h"
#include "src/supervisor/agent/program.h"
#include "src/supervisor/ports/forwards.h"
#include "src/supervisor/session_terms.h"
#include "src/supervisor/start.h"

/* In the twin's directory: the owner's settings for git. */
#define GIT RUNTIME_FOREIGN_PREFIX "git"
#define GIT_MAX (4 * SETTINGS_FILE_MAX)

/* Its ports and inlets would be the worker's own. */
static int check_apart(const Terms *terms, Error *error)
{
	return terms->network == NETWORK_HOST ? error_set(error, ERROR_FORBIDDEN, "it would share the host's network")
					      : 0;
}

int remote_twin_terms(Request *request, const char *node, const Json *order, bool is_hidden, Terms *terms, Error *error)
{
	_cleanup_(terms_clear) Terms asked = { 0 };

	if (order_read(request, node, order, &asked, error) < 0)
		return -1;
	/* With our name it is held to what we advertise. With no demands it is not placed at all. */
	if (is_hidden) {
		strlist_clear(&asked.required_labels);
		strlist_clear(&asked.anti_affinity_keys);
	} else {
		asked.node = link_own_name(request->supervisor);
	}
	if (session_terms_choose(request, &asked, terms, error) < 0)
		return -1;
	return terms->node ? error_set(error, ERROR_NO_CAPACITY, "it lacks the isolation level microvm")
			   : check_apart(terms, error);
}

/* What has been resolved of its root stays, as the root does. */
static int amend_terms(Errand *errand, Error *error)
{
	_cleanup_(terms_clear) Terms asked = { 0 };
	_cleanup_(terms_clear) Terms next = terms_copy(&errand->request->settings->terms);
	const Terms *now = &errand->twin->terms;

	if (order_read(errand->request, errand->call->node, json_get(errand->call->params, "order"), &asked, error) < 0)
		return -1;
	asked.isolation = MAX(asked.isolation, now->isolation);
	/* Our rules say what may be asked for. The owner's user and project must not get more than they have allowed.
	 */
	strlist_clear(&next.allow);
	if (session_is_hidden(errand->twin))
		strlist_clear(&asked.anti_affinity_keys);
	terms_overlay(&next, &asked);
	replace_string(&next.image, xstrdup_or_null(now->image));
	replace_string(&next.root_settings, xstrdup_or_null(now->root_settings));
	return check_apart(&next, error) < 0 ? -1 : session_terms_replace(errand->request, errand->twin, &next, error);
}

static int keep_git_settings(const Errand *errand, Error *error)
{
	_cleanup_free_ char *directory = twin_path(errand->twin, "");
	_cleanup_free_ char *path = twin_path(errand->twin, GIT);
	_cleanup_(buffer_clear) Buffer text = { 0 };
	const Json *git = json_get(errand->call->params, "git");

	if (git)
		json_write(&text, git);
	if (text.size > GIT_MAX)
		return error_set(error, ERROR_LIMIT, "git's settings take more than %s", format_size(GIT_MAX).text);
	if (make_directories(AT_FDCWD, directory, 0700) < 0 ||
	    write_file(AT_FDCWD, path, buffer_text(&text), text.size, 0600) < 0)
		return error_errno(error, "cannot write %s", path);
	return 0;
}

static int serve_open(LinkRequest *call, Error *error)
{
	_cleanup_errand_ Errand errand = { 0 };

	if (errand_find_twin(call, &errand, error) < 0 || errand_make_request(&errand, error) < 0)
		return -1;
	/* The owner has given up whatever ran before. */
	session_stop(errand.twin);
	if (amend_terms(&errand, error) < 0 || keep_git_settings(&errand, error) < 0 ||
	    session_start(errand.request, errand.twin, error) < 0 || errand_note_run(&errand, error) < 0)
		return -1;
	json_set_integer(call->result, "isolation", errand.twin->terms.isolation);
	json_set_integer(call->result, LAST_COMMAND, errand.twin->last_command);
	json_set_string(call->result, "home", launch_home(errand.request));
	return 0;
}

static int serve_amend(LinkRequest *call, Error *error)
{
	_cleanup_errand_ Errand errand = { 0 };

	if (errand_find_run(call, &errand, error) < 0 || errand_make_request(&errand, error) < 0 ||
	    amend_terms(&errand, error) < 0)
		return -1;
	json_set_boolean(call->result, "stopped", !errand.twin->runtime);
	return 0;
}

static int serve_stop(LinkRequest *call, Error *error)
{
	_cleanup_errand_ Errand errand = { 0 };

	if (errand_find_run(call, &errand, error) < 0)
		return -1;
	(json_get_boolean(call->params, "wait") ? session_stop : session_retire)(errand.twin);
	return 0;
}

static int serve_ping(_unused_ LinkRequest *call, _unused_ Error *error)
{
	return 0;
}

static int serve_line(LinkRequest *call, Error *error)
{
	_cleanup_errand_ Errand errand = { 0 };

	if (errand_check_stream(call, LINK_PACKETS, error) < 0 || errand_find_twin(call, &errand, error) < 0)
		return -1;
	bool lives = errand_run_lives(&errand);
	if (post_take_line(errand.twin, errand.run, lives, TAKE_FD(call->stream), error) < 0)
		return -1;
	/* The next command fails for this, and says why. */
	if (lives)
		post_open_inlets(errand.twin, errand.run, json_get(call->params, "inlets"), error);
	return 0;
}

static int read_words(const Json *params, const char *key, bool are_variables, StringList *words, Error *error)
{
	JSON_FOREACH(word, json_get(params, key)) {
		/* A name alone would pass in a variable of this supervisor's. */
		if (word->type != JSON_STRING || (are_variables && !strchr(word->string, '=')))
			return error_set(error, ERROR_USAGE, "'%s' is malformed", key);
		strlist_add(words, word->string);
	}
	return 0;
}

/*
 * They join our own as a caller's, and so pass by the allowlist. Only such as it names are taken, and none with a
 * path, since a caller's variables also choose what of this machine a session sees.
 */
static int add_ambient(Errand *errand, Error *error)
{
	_cleanup_(strlist_clear) StringList told = { 0 };
	_cleanup_(strlist_clear) StringList allowed = { 0 };
	StringList *own = &errand->request->environment;

	if (read_words(errand->call->params, "ambient", true, &told, error) < 0)
		return -1;
	runtime_environment("/", &told, NULL, &allowed);
	ARRAY_FOREACH(variable, &allowed)
		if (order_variable_travels(*variable))
			strlist_add(own, *variable);
	return 0;
}

static CommandSpec read_spec(const LinkRequest *call)
{
	const Json *params = call->params;

	return (CommandSpec){
		.directory = json_get_string(params, "directory") ?: "/",
		.umask = (mode_t)json_get_integer(params, "umask") & ACCESSPERMS,
		.timeout_ms = MIN(MAX(json_get_integer(params, "timeout_ms"), 0), INT64_MAX / 2),
		.stream = call->stream_kind == LINK_PACKETS ? call->stream : -1,
		.input = json_get_boolean(params, "input"),
		.terminal = json_get_boolean(params, "terminal"),
		.rows = (uint16_t)json_get_integer(params, "rows"),
		.columns = (uint16_t)json_get_integer(params, "columns"),
		.merge_output = json_get_boolean(params, "merge_output"),
	};
}

static int serve_start(LinkRequest *call, Error *error)
{
	_cleanup_(strlist_clear) StringList argv = { 0 };
	_cleanup_(strlist_clear) StringList granted = { 0 };
	_cleanup_errand_ Errand errand = { 0 };
	int64_t number = json_get_integer(call->params, "number");
	CommandSpec spec = read_spec(call);

	if (read_words(call->params, "argv", false, &argv, error) < 0 ||
	    read_words(call->params, "granted", true, &granted, error) < 0 ||
	    errand_find_run(call, &errand, error) < 0 || errand_make_request(&errand, error) < 0 ||
	    add_ambient(&errand, error) < 0 ||
	    post_open_inlets(errand.twin, errand.run, json_get(call->params, "inlets"), error) < 0)
		return -1;
	if (number < 1 || number > UINT32_MAX || argv.count == 0)
		return error_set(error, ERROR_USAGE, "that command is malformed");
	if (number <= errand.twin->last_command) {
		json_set_integer(call->details = json_new(JSON_OBJECT), LAST_COMMAND, errand.twin->last_command);
		error_set(error, ERROR_BUSY, "a command that was run on its node has taken this one's number");
		return error_hint(error, "nothing was run; try again");
	}
	/* It has the same number on both nodes. */
	errand.twin->last_command = (uint32_t)number - 1;
	spec.argv = &argv;
	return start_command(&(Start){ .request = errand.request }, errand.twin, &spec, &granted, AFTER_KEEP_RECORD,
			     error);
}

static int serve_ports(LinkRequest *call, Error *error)
{
	_cleanup_json_ Json *all = json_new(JSON_OBJECT);
	_cleanup_errand_ Errand errand = { 0 };
	Json *ports = json_set(call->result, "ports", json_new(JSON_ARRAY));

	if (errand_find_run(call, &errand, error) < 0)
		return -1;
	forwards_describe(errand.twin, all);
	JSON_FOREACH(item, json_get(all, "ports"))
		if (!post_has_inlet(errand.twin, errand.run, json_get_integer(item, "port")))
			json_append(ports, json_copy(item));
	return 0;
}

/* The loopback's, unless the port's server listens on one address alone. */
static Address find_server(Session *twin, uint16_t port)
{
	_cleanup_json_ Json *all = json_new(JSON_OBJECT);
	Address address;

	forwards_describe(twin, all);
	JSON_FOREACH(item, json_get(all, "ports"))
		JSON_FOREACH(text, json_get_integer(item, "port") == port ? json_get(item, "addresses") : NULL)
			if (address_parse(text->string, &address) && !text_equal(text->string, "0.0.0.0"))
				return text_equal(text->string, "::") ? address_loopback(AF_INET6) : address;
	return address_loopback(AF_INET);
}

static int open_socket(LinkRequest *call, uint16_t port, bool searches, Address *address, Error *error)
{
	_cleanup_errand_ Errand errand = { 0 };
	_cleanup_free_ char *number = xasprintf("%u", port);

	if (errand_find_run(call, &errand, error) < 0)
		return -1;
	if (strlist_contains(&errand.twin->terms.host_ports, number))
		return error_set(error, ERROR_FORBIDDEN, "port %u is the node's own", port);
	*address = searches ? find_server(errand.twin, port) : address_loopback(AF_INET);
	const DoorSocket wanted = { .domain = address_is_ipv4(address) ? AF_INET : AF_INET6, .type = SOCK_STREAM };
	return runtime_open_socket(errand.twin->runtime, &wanted, error);
}

static int serve_connect(LinkRequest *call, Error *error)
{
	uint16_t port = (uint16_t)json_get_integer(call->params, "port");
	Address address;

	if (errand_check_stream(call, LINK_BYTES, error) < 0)
		return -1;
	for (int attempt = 0; attempt < 2; attempt++) {
		_cleanup_close_ int fd = open_socket(call, port, attempt > 0, &address, error);

		if (fd < 0)
			return -1;
		if (pump_connect(fd, &address, port) == 0)
			return pump_start(TAKE_FD(fd), TAKE_FD(call->stream), error);
	}
	return error_set(error, ERROR_UNAVAILABLE, "nothing listens on that port");
}

/* It takes no lock, since the caller inside may be what the lock's holder waits for. */
static int serve_accept(LinkRequest *call, Error *error)
{
	_cleanup_(session_unrefp) Session *twin = mirror_find_twin(call->supervisor, call->node, call->params, error);

	if (!twin)
		return -1;
	_cleanup_close_ int fd =
		post_take_knock(twin, json_get_string(call->params, "run"), json_get_integer(call->params, "id"));
	if (fd < 0)
		return error_set(error, ERROR_NOT_FOUND, "no such connection waits");
	return call->stream_kind == LINK_BYTES ? pump_start(TAKE_FD(fd), TAKE_FD(call->stream), error) : 0;
}

/* Only a profile of our own can have a program bound into the twin. The owner's word names what shows there anyway. */
static int serve_program(LinkRequest *call, Error *error)
{
	_cleanup_(profile_clear) Profile profile = { 0 };
	_cleanup_errand_ Errand errand = { 0 };
	const char *name = json_get_string(call->params, "name") ?: "";

	if (errand_find_run(call, &errand, error) < 0 || errand_make_request(&errand, error) < 0)
		return -1;
	const Terms *terms = &errand.twin->terms;
	if (terms->agent && profile_load(&errand.request->settings->profiles, terms->agent, &profile, error) == 0)
		name = profile.lines[PROFILE_COMMAND].items[0].items[0];
	else if (strchr(name, '/'))
		return 0;
	_cleanup_(launch_clear) Launch launch = launch_for(errand.request, terms);
	_cleanup_free_ char *path = program_inside(name, &launch, errand.twin->sandbox->path);
	if (!path)
		return error_set(error, ERROR_NOT_FOUND, "there is no program %.200s%s", name,
				 strchr(name, '/') ? "" : " on its supervisor's PATH");
	json_set_string(call->result, "path", path);
	return 0;
}

static int serve_home(LinkRequest *call, Error *error)
{
	_cleanup_errand_ Errand errand = { 0 };

	if (errand_check_stream(call, LINK_BYTES, error) < 0 || errand_find_twin(call, &errand, error) < 0)
		return -1;
	return mission_home_serve(call, errand.twin, error);
}

const LinkMethod remote_methods[] = {
	{ METHOD_OPEN, serve_open, false },
	{ METHOD_AMEND, serve_amend, false },
	{ METHOD_STOP, serve_stop, false },
	{ METHOD_PING, serve_ping, false },
	{ METHOD_LINE, serve_line, false },
	{ METHOD_START, serve_start, false },
	{ METHOD_ASK, asking_serve, false },
	{ METHOD_PORTS, serve_ports, false },
	{ METHOD_CONNECT, serve_connect, false },
	{ METHOD_ACCEPT, serve_accept, false },
	{ METHOD_PROGRAM, serve_program, false },
	{ METHOD_HOME, serve_home, false },
	{ 0 },
};

static const char *keep_member(Blueprint *blueprint, const Json *git, const char *key)
{
	return blueprint_keep(blueprint, xstrdup(json_get_string(git, key) ?: ""));
}

static int plan(const Site *site, Blueprint *blueprint, _unused_ Error *error)
{
	if (!site->sandbox->origin)
		return 0;
	_cleanup_free_ char *path = path_join(site->directory, GIT);
	_cleanup_(buffer_clear) Buffer text = { 0 };
	Error ignored;
	_cleanup_json_ Json *git = read_file(AT_FDCWD, path, GIT_MAX, &text) < 0
					   ? NULL
					   : json_parse(buffer_text(&text), text.size, &ignored);

	blueprint->spec.git_settings = keep_member(blueprint, git, "settings");
	blueprint->spec.git_ignores = keep_member(blueprint, git, "ignores");
	blueprint->spec.git_attributes = keep_member(blueprint, git, "attributes");
	return 0;
}

const Facility worker_facility = { .plan = plan };

/* With a line, such a call never gets here. */
int worker_confine(_unused_ Request *request, Session *session, Error *error)
{
	return session->sandbox->origin ? post_owner_is_away(error) : 0;
}

static bool has_room(const Node *self, const Census *census, const Enrolment *enrolment)
{
	const Amounts former = enrolment->former ? demand_of(enrolment->former) : (Amounts){ 0 };
	const Amounts demand = demand_of(enrolment->terms);
	Amounts taken = demand;

	ARRAY_FOREACH(resident, census)
		if (!resident->node)
			amounts_add(&taken, &resident->demand);
	for (Resource resource = 0; resource < RESOURCE_COUNT; resource++) {
		int64_t most = amount_of(&self->capacity, resource);

		if (most > 0 && amount_of(&demand, resource) > amount_of(&former, resource) &&
		    amount_of(&taken, resource) - amount_of(&former, resource) > most)
			return false;
	}
	return true;
}

/* Placement has looked at this too, but before the layers came, and not for a change of limits. */
int worker_enrol(Request *request, Enrolment *enrolment, Error *error)
{
	_cleanup_(node_list_clear) NodeList nodes = { 0 };
	_cleanup_census_ Census census = { 0 };

	if (!request->sandbox->origin)
		return 0;
	if (link_list_nodes(request->supervisor, &nodes, error) < 0)
		return -1;
	enrolment_hold(enrolment);
	if (census_take(request->supervisor, NULL, &census, error) < 0)
		return -1;
	ARRAY_FOREACH(node, &nodes) {
		if (!node->is_self || has_room(node, &census, enrolment))
			continue;
		error_set(error, ERROR_NO_CAPACITY, "it is full");
		return error_hint(error,
				  "ask for less, or choose another node; 'ephrun node ls' shows what each has left");
	}
	return 0;
}
