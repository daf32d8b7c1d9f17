#include "src/supervisor/dispatch.h"

#include <sys/socket.h>

#include "src/base/fault.h"
#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/shortage.h"
#include "src/catalog/protocol.h"
#include "src/supervisor/access/guard.h"
#include "src/supervisor/extension.h"
#include "src/supervisor/inside.h"
#include "src/supervisor/launch.h"
#include "src/supervisor/manage/confine.h"
#include "src/supervisor/operations.h"
#include "src/supervisor/queue/checks.h"
#include "src/supervisor/recovery.h"
#include "src/supervisor/registry.h"
#include "src/supervisor/unrecorded.h"

static const Route routes[OPERATION_COUNT] = {
	[OPERATION_RUN] = { op_run, .creates = true },
	[OPERATION_LS] = { op_ls },
	[OPERATION_STATUS] = { op_status },
	[OPERATION_DIFF] = { op_diff },
	[OPERATION_PUBLISH] = { op_publish },
	[OPERATION_CHECK] = { op_check, .creates = true },
	[OPERATION_UPDATE] = { op_update },
	[OPERATION_APPLY] = { op_apply },
	[OPERATION_CONFLICTS] = { op_conflicts },
	[OPERATION_RESOLVE] = { op_resolve },
	[OPERATION_SYNC] = { op_sync, .creates = true },
	[OPERATION_DISCARD] = { op_discard, .needs_no_settings = true },
	[OPERATION_RESTORE] = { op_restore, .needs_no_settings = true },
	[OPERATION_HISTORY] = { op_history },
	[OPERATION_PS] = { op_ps, .needs_no_settings = true },
	[OPERATION_LOGS] = { op_logs, .needs_no_settings = true },
	[OPERATION_ATTACH] = { op_attach, .needs_no_settings = true },
	[OPERATION_WAIT] = { op_wait, .needs_no_settings = true },
	[OPERATION_KILL] = { op_kill, .needs_no_settings = true },
	[OPERATION_GC] = { op_gc },
	[OPERATION_SANDBOX_LS] = { op_sandbox_ls },
	[OPERATION_SANDBOX_RM] = { op_sandbox_rm },
	[OPERATION_DOCTOR] = { op_doctor },
	[OPERATION_SHUTDOWN] = { op_shutdown },
};

static const Route *route_of(const Operation *operation)
{
	static const Route *const tables[] = { routes,	      exec_routes,    files_routes,	 journal_routes,
					       usage_routes,  network_routes, ports_routes,	 limits_routes,
					       image_routes,  agent_routes,   provenance_routes, fork_routes,
					       export_routes, manage_routes,  git_routes };

	for (size_t i = 0; operation && i < ARRAY_SIZE(tables); i++)
		if (tables[i][operation->id].handler)
			return &tables[i][operation->id];
	for (const Extension *const *extension = extensions; operation && *extension; extension++)
		for (const Route *const *table = (*extension)->routes; table && *table; table++)
			if ((*table)[operation->id].handler)
				return &(*table)[operation->id];
	return NULL;
}

bool dispatch_may_call(const Request *request, const char *name)
{
	const Operation *operation = catalog_find(name);

	return guard_may_call(request, operation, route_of(operation));
}

static int resolve_directory(Request *request, const char *directory, Error *error)
{
	struct stat status;

	if (directory[0] != '/')
		return error_set(error, ERROR_USAGE, "'directory' must be an absolute path");
	request->directory = path_real(directory);
	if (request->directory && stat(request->directory, &status) == 0 && S_ISDIR(status.st_mode))
		return 0;
	if (request->directory)
		errno = ENOTDIR;
	error_errno(error, "cannot use the directory %s", directory);
	error->code = ERROR_NOT_FOUND;
	return -1;
}

static int find_sandbox(Request *request, const Route *route, Error *error)
{
	Registry *registry = request->supervisor->registry;
	const char *directory = json_get_string(request->params, "directory");
	const char *id = json_get_string(request->params, "sandbox_id");

	json_get_strings(request->params, "environment", &request->environment);
	if (!json_get(request->params, "environment"))
		strlist_add_all(&request->environment, &request->supervisor->environment);
	if (!directory && !id)
		return error_set(error, ERROR_USAGE, "%s needs 'directory' or 'sandbox_id'", request->operation->name);
	if ((directory && resolve_directory(request, directory, error) < 0) || confine_place(request, error) < 0)
		return -1;
	if (id ? !(request->sandbox = registry_find_id(registry, id, error))
	       : registry_resolve(registry, request->directory, launch_home(request), confine_reach(request),
				  route->creates, &request->sandbox, error) < 0)
		return -1;
	if (request->sandbox && recovery_load(request->sandbox, error) < 0) {
		/* One that had no room for its first records holds nothing, and is as good as none. */
		if (id || route->creates || request->sandbox->ready || error->code != ERROR_NO_SPACE)
			return -1;
		sandbox_unref(TAKE_POINTER(request->sandbox));
	}
	if (route->needs_no_settings)
		return 0;
	if (request->sandbox)
		return request_load_settings(request, error);
	/* A fault in the settings is told of from the first command on, not only once there is a sandbox. */
	_cleanup_settings_ Settings *settings =
		settings_load(request->supervisor->instance.settings_path, request->directory, error);
	return settings ? 0 : -1;
}

static int check_stream(Request *request, Error *error)
{
	socklen_t size = sizeof(int);
	int type = 0;

	if (!request->operation->streams)
		close_fd(&request->stream);
	if (request->stream < 0 ||
	    (getsockopt(request->stream, SOL_SOCKET, SO_TYPE, &type, &size) == 0 && type == SOCK_SEQPACKET))
		return 0;
	return error_set(error, ERROR_USAGE, "the descriptor for a command's stream must be a SOCK_SEQPACKET socket");
}

static Db *records_of(const Request *request)
{
	return request->sandbox ? request->sandbox->stack->db : registry_db(request->supervisor->registry);
}

/* While another call has its key, the request is passed on, to start over whenever a mutation ends. */
static int claim_key(Request *request, Json **earlier, Error *error)
{
	Supervisor *supervisor = request->supervisor;
	Db *db = records_of(request);

	if (!json_get_string(request->params, "idempotency_key"))
		return 0;
	request_wait(request, &(Wait){ .resume = dispatch_again, .topic = supervisor->ledger });
	int result = idempotency_claim(&request->key, db, request->operation, request->params, &request->operation_id,
				       earlier, error);
	if (result == KEY_IS_HELD)
		return REQUEST_PASSED_ON;
	request_wait(request, NULL);
	/* It is the way to free a full disk. Its key is recorded afterwards, once the session can write no more. */
	if (result < 0 && error->code == ERROR_NO_SPACE && request->operation->id == OPERATION_DISCARD)
		return 0;
	return result;
}

/* What must work on a full disk, and can be run again after it has failed. */
static bool make_room(const Request *request, const Error *error)
{
	static const struct {
		OperationId id;
		ReserveUse use;
	} entitled[] = {
		{ OPERATION_STATUS, RESERVE_TO_GO_ON },		  { OPERATION_DIFF, RESERVE_TO_GO_ON },
		{ OPERATION_EXPORT, RESERVE_TO_GO_ON },		  { OPERATION_KILL, RESERVE_TO_GET_OUT },
		{ OPERATION_DISCARD, RESERVE_TO_GET_OUT },	  { OPERATION_GC, RESERVE_TO_GET_OUT },
		{ OPERATION_SANDBOX_RM, RESERVE_TO_GET_OUT },	  { OPERATION_TOKEN_RM, RESERVE_TO_GET_OUT },
		{ OPERATION_SHARE_RM, RESERVE_TO_GET_OUT },	  { OPERATION_WEBHOOK_RM, RESERVE_TO_GET_OUT },
		{ OPERATION_MISSION_CANCEL, RESERVE_TO_GET_OUT }, { OPERATION_MISSION_RM, RESERVE_TO_GET_OUT },
	};

	for (size_t i = 0; i < ARRAY_SIZE(entitled); i++)
		if (entitled[i].id == request->operation->id)
			return db_make_room(records_of(request), entitled[i].use, error);
	return false;
}

static int handle(Request *request, const Route *route, Error *error)
{
	/* It is no longer ours once it has been passed on. */
	bool mutates = request->operation->mutates;
	int result;

	while ((result = route->handler(request, error)) < 0 && make_room(request, error)) {
		json_free(request->result);
		request->result = json_new(JSON_OBJECT);
	}
	/* After a shortage, what it found is not to be trusted, and nor is a refusal of any other kind. */
	bool doubtful = result < 0 ? error->errnum == 0 : result == 0 && !mutates;
	return doubtful && shortage_check(error) < 0 ? -1 : result;
}

static int perform(Request *request, Error *error)
{
	const Operation *operation = request->operation;
	const Route *route = route_of(operation);
	Json *earlier = NULL;

	if (operation->mutates && !request->trace)
		request->trace = trace_new(request->supervisor->ledger, operation, request->arrived_us);
	if ((!operation->global &&
	     IN_PHASE(&request->caller, "find sandbox", find_sandbox(request, route, error)) < 0) ||
	    confine_request(request, error) < 0 || guard_request(request, error) < 0)
		return -1;
	if (request->sandbox)
		unrecorded_catch_up(request->sandbox);
	int claimed;
	while ((claimed = claim_key(request, &earlier, error)) < 0 && make_room(request, error))
		idempotency_release(&request->key, false, NULL);
	if (claimed != 0)
		return claimed;
	if (!earlier && route->leaves_no_trace && request->key.unanswered) {
		idempotency_release(&request->key, false, NULL);
		error_set(error, ERROR_UNAVAILABLE,
			  "the first call with this idempotency key was cut short, and may have done its work");
		return error_hint(error, "look at what it was to change, and if need be call again with a new key");
	}
	if (!earlier) {
		FAULT_POINT("call.beginning");
		request_enter_trace(request);
		return handle(request, route, error);
	}
	/* The trace to keep is that of the call which did the work. */
	trace_unref(TAKE_POINTER(request->trace));
	json_free(request->result);
	request->result = earlier;
	return 0;
}

int dispatch_again(Request *request, Error *error)
{
	sandbox_unref(TAKE_POINTER(request->sandbox));
	settings_unref(TAKE_POINTER(request->settings));
	replace_string(&request->directory, NULL);
	strlist_clear(&request->environment);
	return perform(request, error);
}

static bool is_valid_id(const Json *id)
{
	return id->type == JSON_INTEGER || id->type == JSON_REAL || id->type == JSON_STRING || id->type == JSON_NULL;
}

static int read_cancel(Request *request, const Json *params, Error *error)
{
	const Json *id = json_get(params, "request");

	if (request->id || !id || (id->type != JSON_INTEGER && id->type != JSON_STRING)) {
		error_set(error, ERROR_USAGE, "cancel is a notification, whose 'request' is an integer or a string");
		return RPC_INVALID_REQUEST;
	}
	waiting_cancel(request, id);
	return 0;
}

/* Returns 0, or the JSON-RPC code for what is wrong with the message. A `cancel` is done here, and has no operation. */
static int read_message(Request *request, const Buffer *line, Error *error)
{
	_cleanup_json_ Json *message = json_parse(line->data, line->size, error);
	const Json *id = json_get(message, "id");
	const Json *method = json_get(message, "method");

	if (!message)
		return RPC_PARSE_ERROR;
	bool valid = text_equal(json_get_string(message, "jsonrpc"), "2.0") && method && method->type == JSON_STRING &&
		     (!id || is_valid_id(id));
	/* A well-formed message without an id is a notification, and gets no answer. */
	if (id ? is_valid_id(id) : valid) {
		json_free(request->id);
		request->id = json_detach(message, "id");
	}
	if (!valid) {
		error_set(error, ERROR_USAGE,
			  "a request is one object with \"jsonrpc\": \"2.0\", a string \"method\", and a number or "
			  "string \"id\"");
		return RPC_INVALID_REQUEST;
	}
	if (text_equal(method->string, NOTIFICATION_CANCEL))
		return read_cancel(request, json_get(message, "params"), error);
	request->operation = strlen(method->string) == method->length ? catalog_find(method->string) : NULL;
	if (request->operation && !request->operation->local && !route_of(request->operation)) {
		error_set(error, ERROR_UNSUPPORTED, "this ephrun was built without '%s'", request->operation->name);
		error_hint(error, "configure it without --disable-missions, --disable-http and --disable-fleet");
		return RPC_OPERATION_FAILED;
	}
	if (!route_of(request->operation)) {
		error_set(error, ERROR_USAGE, "there is no operation '%.100s'", method->string);
		error_hint(error,
			   "if ephrun was upgraded, run 'ephrun shutdown --hand-over' to start the new supervisor");
		return RPC_METHOD_NOT_FOUND;
	}
	request->params = json_detach(message, "params");
	if (request->params && request->params->type == JSON_NULL)
		json_free(TAKE_POINTER(request->params));
	return catalog_check(request->operation, request->params, error) < 0 || check_stream(request, error) < 0
		       ? RPC_INVALID_PARAMS
		       : 0;
}

typedef struct Arrival {
	Request *request;
	Buffer line;
} Arrival;

static void serve(void *argument)
{
	_cleanup_free_ Arrival *arrival = argument;
	Request *request = arrival->request;
	Error error;
	int code = read_message(request, &arrival->line, &error);

	buffer_clear(&arrival->line);
	waiting_identify(request);
	Session *inside = connection_inside(request->connection);
	if (!code && inside && request->operation && inside_confine(request, inside, &error) < 0)
		code = RPC_OPERATION_FAILED;
	if (!code && request->operation && guard_admit(request, route_of(request->operation), &error) < 0)
		code = RPC_OPERATION_FAILED;
	if (code)
		request_fail(request, code, &error);
	else if (request->operation)
		waiting_serve(request, perform);
	else
		request_free(request);
}

void dispatch_line(Supervisor *supervisor, Connection *connection, const char *line, size_t size, int fd)
{
	Request *request = request_new(supervisor, connection);
	Error error;

	request->id = json_new(JSON_NULL);
	request->stream = fd;
	if (!line) {
		error_set(&error, ERROR_LIMIT, "the request is larger than %s",
			  format_size(connection_request_max(connection)).text);
		request_fail(request, RPC_INVALID_REQUEST, &error);
		return;
	}
	Arrival *arrival = xcalloc(1, sizeof(Arrival));
	arrival->request = request;
	buffer_append(&arrival->line, line, size);
	waiting_add(request);
	jobs_add(supervisor->jobs, JOB_REQUEST, serve, arrival);
}
