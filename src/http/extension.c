/* Joins the HTTP server to the supervisor, with the operations `serve` and `console`. */
#include "src/supervisor/extension.h"

#include <stdio.h>

#include "src/base/path.h"
#include "src/base/text.h"
#include "src/http/access/tokens.h"
#include "src/http/plan.h"
#include "src/http/serve.h"
#include "src/supervisor/launch.h"
#include "src/supervisor/registry.h"

#define CONSOLE_TTL_MS DAY_MS

static Json *take_flags(const Request *request, Error *error)
{
	_cleanup_json_ Json *flags = json_new(JSON_OBJECT);
	const char *directory = json_get_string(request->params, "directory") ?: "";

	JSON_FOREACH(member, request->params) {
		if (!serve_plan_takes(member->key) || member->type == JSON_NULL)
			continue;
		if (catalog_find_argument(request->operation, member->key)->type != VALUE_PATH) {
			json_set(flags, member->key, json_copy(member));
			continue;
		}
		if (member->string[0] != '/' && directory[0] != '/') {
			error_set(error, ERROR_USAGE, "'%s' must be an absolute path", member->key);
			return NULL;
		}
		_cleanup_free_ char *path = path_absolute(directory, member->string);
		json_set_string(flags, member->key, path);
	}
	return TAKE_POINTER(flags);
}

static int op_serve(Request *request, Error *error)
{
	_cleanup_json_ Json *flags = take_flags(request, error);
	bool status = json_get_boolean(request->params, "status");
	bool stop = json_get_boolean(request->params, "stop");

	if (!flags)
		return -1;
	if ((status || stop) && json_count(flags) > 0)
		return error_set(error, ERROR_USAGE, "'%s' and '%s' cannot be used together", stop ? "stop" : "status",
				 json_at(flags, 0)->key);
	if (stop ? serve_stop(request->supervisor, error) < 0
		 : !status && serve_change(request->supervisor, flags, error) < 0)
		return -1;
	serve_describe(request->supervisor, request->result);
	return 0;
}

/* The console is of use from any directory, so one that can have no sandbox is no fault. */
static Sandbox *find_sandbox_here(const Request *request)
{
	const char *given = json_get_string(request->params, "directory");
	_cleanup_free_ char *directory = given && given[0] == '/' ? path_real(given) : NULL;
	Sandbox *sandbox = NULL;
	Error ignored;

	if (directory)
		registry_resolve(request->supervisor->registry, directory, launch_home(request), REACH_ANY, false,
				 &sandbox, &ignored);
	return sandbox;
}

static int op_console(Request *request, Error *error)
{
	const TokenOrder order = {
		.name = "console",
		.groups = (const char *const[]){ ACCESS_ADMIN, NULL },
		.ttl_ms = json_get_integer(request->params, "ttl_ms") ?: CONSOLE_TTL_MS,
		.passing = true,
	};
	_cleanup_free_ char *base = serve_ensure(request->supervisor, error);
	_cleanup_free_ char *secret = NULL;
	_cleanup_json_ Json *token =
		base ? tokens_create(request->supervisor->instance.state_directory, &order, &secret, error) : NULL;

	if (!token)
		return -1;
	_cleanup_(sandbox_unrefp) Sandbox *sandbox = find_sandbox_here(request);
	/* A browser sends no fragment, so no log on the way has the token. */
	_cleanup_free_ char *url = xasprintf("%s/#token=%s&id=%s%s%s", base, secret, json_get_string(token, "id"),
					     sandbox ? "&sandbox=" : "", sandbox ? sandbox->id : "");
	request_tell_once(request, "url", url);
	json_set_string(request->result, "token_id", json_get_string(token, "id"));
	json_set_integer(request->result, "expires_ms", json_get_integer(token, "expires_ms"));
	if (sandbox)
		json_set_string(request->result, "sandbox_id", sandbox->id);
	json_set_boolean(request->result, "encrypted", text_after(base, "https:") != NULL);
	json_set_boolean(request->result, "public", serve_is_public());
	return 0;
}

static void probe(Supervisor *supervisor, ProbeList *probes)
{
	_cleanup_json_ Json *state = json_new(JSON_OBJECT);

	serve_describe(supervisor, state);
	const char *problem = json_get_string(state, "problem");
	if (!problem && !json_get_boolean(state, "serving"))
		return;
	Probe *check = ARRAY_PUSH(probes);
	*check = (Probe){ .name = "http", .ok = !problem };
	if (problem) {
		snprintf(check->detail, sizeof(check->detail), "not serving: %s", problem);
		snprintf(check->hint, sizeof(check->hint),
			 "mend that and run 'ephrun serve', or 'ephrun serve --stop'");
	} else {
		snprintf(check->detail, sizeof(check->detail), "serving at %s, for %s", json_get_string(state, "url"),
			 json_get_boolean(state, "public") ? "other machines too" : "this machine alone");
	}
}

/* Unlike the sessions, it does not come back with the next command. */
static void shut_down(Request *request)
{
	bool was_wanted = serve_is_wanted(request->supervisor);
	Error error;

	if (serve_stop(request->supervisor, &error) < 0)
		caller_warn(&request->caller, "the next supervisor will serve HTTP again: %s", error.message);
	else if (was_wanted)
		caller_warn(&request->caller,
			    "HTTP is now off, and its flags are forgotten; 'ephrun serve' turns it on");
}

static const Route routes[OPERATION_COUNT] = {
	[OPERATION_SERVE] = { op_serve },
	[OPERATION_CONSOLE] = { op_console },
};

const Extension serve_extension = {
	.routes = (const Route *const[]){ routes, NULL },
	.recover = serve_recover,
	.check_settings = serve_plan_check_settings,
	.probe = probe,
	.shut_down = shut_down,
	.close = serve_close,
};
