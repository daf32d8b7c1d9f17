#include "src/http/server/api.h"

#include "src/base/text.h"
#include "src/catalog/access.h"
#include "src/http/server/server.h"
#include "src/http/server/target.h"

#define BOM "\xef\xbb\xbf"

bool api_has(const Operation *operation)
{
#if !WITH_MISSIONS
	if (operation->group == GROUP_MISSIONS)
		return false;
#endif
	return !operation->local;
}

bool api_takes(const Argument *argument)
{
	return !text_equal(argument->name, ACCESS_ARGUMENT) && !text_equal(argument->name, "confined_to");
}

static const Argument *find_argument(const Operation *operation, const char *name, Error *error)
{
	const Argument *argument = catalog_find_argument(operation, name);

	if (argument && api_takes(argument))
		return argument;
	error_set(error, ERROR_USAGE, "%s has no argument '%.100s'", operation->name, name);
	error_hint(error, "/api/openapi.json lists those that it has");
	return NULL;
}

Json *api_read_body(const Exchange *exchange, const Operation *operation, Error *error)
{
	const char *start = buffer_text(&exchange->body);
	const char *text = text_after(start, BOM) ?: start;
	size_t size = exchange->body.size - (size_t)(text - start);
	_cleanup_json_ Json *params = size == 0 ? json_new(JSON_OBJECT) : json_parse(text, size, error);

	if (!params || params->type != JSON_OBJECT) {
		if (params)
			error_set(error, ERROR_USAGE, "it is not an object");
		error_context(error, "cannot read the request's body");
		error_hint(error, "send the arguments as one JSON object");
		return NULL;
	}
	JSON_FOREACH(member, params)
		if (!find_argument(operation, member->key, error))
			return NULL;
	return TAKE_POINTER(params);
}

static int add_query(const Exchange *exchange, const Operation *operation, Json *params, Error *error)
{
	ARRAY_FOREACH(parameter, exchange_query_list(exchange)) {
		_cleanup_free_ char *name = xstrndup(*parameter, strcspn(*parameter, "="));
		const Argument *argument = find_argument(operation, name, error);

		if (!argument || target_set_typed(params, argument, *parameter + strlen(name) + 1, error) < 0)
			return -1;
	}
	return 0;
}

const char *api_path_parameter(const Endpoint *endpoint, const Argument *argument)
{
	const Resource *resource = endpoint->data;
	_cleanup_free_ char *placeholder = xasprintf("{%s}", argument->name);

	if (!resource || text_equal(argument->name, resource->parameter))
		return NULL;
	if (text_equal(argument->name, resource->argument))
		return resource->parameter;
	return strstr(endpoint->path, placeholder) ? argument->name : NULL;
}

static int add_path(const Exchange *exchange, const Operation *operation, Json *params, Error *error)
{
	const Argument *argument;

	for (size_t i = 0; (argument = catalog_argument(operation, i)); i++) {
		const char *parameter = api_path_parameter(exchange->endpoint, argument);
		const char *text = parameter ? exchange_parameter(exchange, parameter) : NULL;

		if (!text || text_equal(text, json_get_string(params, argument->name)))
			continue;
		if (json_get(params, argument->name))
			return error_set(error, ERROR_USAGE, "'%s' is given by the path", argument->name);
		if (target_set_typed(params, argument, text, error) < 0)
			return -1;
	}
	return 0;
}

/* The header's standard has the key between quotes, and most clients leave them out. */
static int add_key(const Exchange *exchange, const Operation *operation, Json *params, Error *error)
{
	const Argument *argument = catalog_find_argument(operation, "idempotency_key");
	const char *given = exchange_header(exchange, "Idempotency-Key");

	if (!given || !argument)
		return 0;
	bool quoted = strlen(given) >= 2 && given[0] == '"' && text_ends_with(given, "\"");
	_cleanup_free_ char *key = quoted ? xstrndup(given + 1, strlen(given) - 2) : xstrdup(given);
	return text_equal(key, json_get_string(params, argument->name))
		       ? 0
		       : target_set_typed(params, argument, key, error);
}

static void pass_on(void *exchange, Json *result, Json *failure)
{
	if (result)
		exchange_reply_json(exchange, 200, result);
	else
		exchange_reply_failure(exchange, 0, failure);
}

static void perform(Exchange *exchange, const Operation *operation)
{
	Error error;
	_cleanup_json_ Json *params = api_read_body(exchange, operation, &error);

	buffer_clear(&exchange->body);
	if (!params || add_query(exchange, operation, params, &error) < 0 ||
	    add_path(exchange, operation, params, &error) < 0 || add_key(exchange, operation, params, &error) < 0) {
		exchange_reply_error(exchange, 0, &error);
		return;
	}
	exchange_ask(exchange, &(Question){ operation->id, params, .done = pass_on, .context = exchange });
}

void api_serve_resource(Exchange *exchange)
{
	perform(exchange, catalog_get(((const Resource *)exchange->endpoint->data)->operation));
}

static void serve_operation(Exchange *exchange)
{
	const char *name = exchange_parameter(exchange, "operation");
	const Operation *operation = catalog_find(name);
	Error error;

	if (!operation || !api_has(operation)) {
		error_set(&error, ERROR_NOT_FOUND, "there is no operation '%.100s'%s", name,
			  operation ? " over HTTP" : "");
		error_hint(&error, "/api/openapi.json lists them; one of two words has a dot, as in sandbox.ls");
		exchange_reply_error(exchange, 0, &error);
	} else if (operation->mutates && !text_equal(exchange->method, "POST")) {
		exchange_set_header(exchange, "Allow", "POST");
		exchange_refuse(exchange, 405, ERROR_USAGE, "%s changes things, so it takes POST", name);
	} else {
		perform(exchange, operation);
	}
}

const Service api_service = {
	.name = "the operations",
	.endpoints =
		(const Endpoint[]){
			{ "POST", API_PREFIX "{operation...}", serve_operation, .body_max = API_BODY_MAX },
			{ "GET", API_PREFIX "{operation...}", .serve = serve_operation },
			{ 0 },
		},
};
