/* /api/openapi.json, made from the catalog and the services' endpoints when it is first asked for. */
#include "src/base/text.h"
#include "src/catalog/access.h"
#include "src/http/server/api.h"
#include "src/http/server/describe.h"
#include "src/http/server/server.h"

#define JSON_TYPE "application/json"

/* What does not depend on the catalog. */
static const char frame[] =
	"{\"openapi\":\"3.1.0\","
	"\"info\":{\"title\":\"ephrun\",\"version\":\"" PACKAGE_VERSION "\","
	"\"description\":\"Private sandboxed copies of a project for coding agents, and the merging of their work.\"},"
	"\"servers\":[{\"url\":\"/\"}],\"security\":[{\"token\":[]}],\"paths\":{},"
	"\"components\":{\"schemas\":{},"
	"\"securitySchemes\":{\"token\":{\"type\":\"http\",\"scheme\":\"bearer\","
	"\"description\":\"From 'ephrun token create'.\"}},"
	"\"parameters\":{\"IdempotencyKey\":{\"name\":\"Idempotency-Key\",\"in\":\"header\","
	"\"schema\":{\"type\":\"string\"},\"description\":\"The same as the argument idempotency_key.\"}},"
	"\"responses\":{\"Failure\":{\"description\":\"It was refused, or it failed.\",\"content\":{\"" JSON_TYPE "\":"
	"{\"schema\":{\"type\":\"object\",\"required\":[\"error\"],"
	"\"properties\":{\"error\":{\"$ref\":\"#/components/schemas/Error\"}}}}}}}}}";

static Buffer document;

static Json *member_of(Json *object, const char *key, JsonType type)
{
	return json_get(object, key) ?: json_set(object, key, json_new(type));
}

/* Takes over @schema, which may be NULL. */
static void set_content(Json *holder, const char *type, Json *schema)
{
	Json *media = member_of(member_of(holder, "content", JSON_OBJECT), type, JSON_OBJECT);

	if (schema)
		json_set(media, "schema", schema);
}

static Json *add_item(Json *paths, const char *method, const char *pattern, const char *id, const char *tag)
{
	_cleanup_(buffer_clear) Buffer path = { 0 };
	_cleanup_free_ char *verb = xstrdup(method);

	for (char *letter = verb; *letter; letter++)
		*letter = (char)(*letter - 'A' + 'a');
	for (; *pattern; pattern++)
		buffer_append_char(&path, *(pattern = text_after(pattern, "...") ?: pattern));
	Json *item = member_of(member_of(paths, path.data, JSON_OBJECT), verb, JSON_OBJECT);
	if (id)
		json_set_string(item, "operationId", id);
	json_append(member_of(item, "tags", JSON_ARRAY), json_new_string(tag));
	return item;
}

static void set_words(Json *item, const char *summary, const char *help)
{
	json_set_string(item, "summary", summary);
	if (help)
		json_set_string(item, "description", help);
}

static Json *add_responses(Json *item, const char *status)
{
	Json *responses = member_of(item, "responses", JSON_OBJECT);
	Json *success = member_of(responses, status, JSON_OBJECT);

	json_set_string(success, "description", "It was done.");
	json_set(responses, "default", describe_reference("responses", "Failure"));
	return success;
}

/* With @in_path, it is that parameter of the path, and else one of the query. */
static void add_parameter(Json *item, const Argument *argument, const char *in_path)
{
	Json *parameter = json_append(member_of(item, "parameters", JSON_ARRAY), json_new(JSON_OBJECT));
	Argument shown = *argument;

	shown.list &= !in_path;
	Json *schema = describe_argument(&shown);
	json_set_string(parameter, "name", in_path ?: argument->name);
	json_set_string(parameter, "in", in_path ? "path" : "query");
	if (in_path || (argument->required && !argument->waived_by))
		json_set_boolean(parameter, "required", true);
	if (json_get(schema, "description"))
		json_set(parameter, "description", json_detach(schema, "description"));
	if (argument->type == VALUE_OBJECT)
		set_content(parameter, JSON_TYPE, schema);
	else
		json_set(parameter, "schema", schema);
}

static void add_operation(Json *paths, const Endpoint *endpoint, const Operation *operation, const char *tag)
{
	bool has_body = !text_equal(endpoint->method, "GET") && !text_equal(endpoint->method, "DELETE");
	Json *item = add_item(paths, endpoint->method, endpoint->path, endpoint->id, tag);
	_cleanup_json_ Json *body = describe_no_arguments();
	const Argument *argument;

	set_words(item, operation->summary, operation->help);
	json_set_string(item, "x-ephrun-operation", operation->name);
	for (size_t i = 0; (argument = catalog_argument(operation, i)); i++) {
		const char *in_path = api_path_parameter(endpoint, argument);

		if (!api_takes(argument))
			continue;
		if (in_path || text_equal(endpoint->method, "GET"))
			add_parameter(item, argument, in_path);
		else
			describe_add_argument(body, argument);
	}
	if (catalog_find_argument(operation, "idempotency_key"))
		json_append(member_of(item, "parameters", JSON_ARRAY),
			    describe_reference("parameters", "IdempotencyKey"));
	if (has_body) {
		Json *request = member_of(item, "requestBody", JSON_OBJECT);

		json_set_boolean(request, "required", json_get(body, "required") != NULL);
		set_content(request, JSON_TYPE, TAKE_POINTER(body));
	}
	_cleanup_free_ char *result = xasprintf("%s.result", operation->name);
	set_content(add_responses(item, "200"), JSON_TYPE, describe_reference("schemas", result));
}

static void add_catalog(Json *paths, Json *schemas)
{
	const Operation *operation;

	for (size_t i = 0; (operation = catalog_at(i)); i++) {
		_cleanup_free_ char *path = xasprintf(API_PREFIX "%s", operation->name);
		_cleanup_free_ char *result = xasprintf("%s.result", operation->name);
		_cleanup_free_ char *get_id = xasprintf("%s.get", operation->name);
		const char *group = access_group_name(operation->group);

		if (!api_has(operation))
			continue;
		json_set(schemas, result, describe_fields(operation->result));
		add_operation(paths, &(Endpoint){ "POST", path, .id = operation->name }, operation, group);
		if (!operation->mutates)
			add_operation(paths, &(Endpoint){ "GET", path, .id = get_id }, operation, group);
	}
}

static void add_endpoint(Json *paths, const Endpoint *endpoint, const char *tag)
{
	Json *item = add_item(paths, endpoint->method, endpoint->path, endpoint->id, tag);

	set_words(item, endpoint->summary, endpoint->help);
	if (endpoint->anonymous)
		member_of(item, "security", JSON_ARRAY);
	for (const char *brace = endpoint->path; (brace = strchr(brace, '{')); brace++) {
		_cleanup_free_ char *name = xstrndup(brace + 1, strcspn(brace + 1, ".}"));

		add_parameter(item, &(Argument){ name, .type = VALUE_STRING }, name);
	}
	for (const Argument *argument = endpoint->query; argument && argument->name; argument++)
		add_parameter(item, argument, NULL);
	if (endpoint->consumes)
		set_content(member_of(item, "requestBody", JSON_OBJECT), endpoint->consumes, NULL);
	Json *success = add_responses(item, endpoint->no_content ? "204" : "200");
	if (endpoint->produces)
		set_content(success, endpoint->produces, NULL);
}

static int make_document(Error *error)
{
	_cleanup_json_ Json *root = json_parse(frame, strlen(frame), error);

	if (!root)
		return -1;
	Json *paths = json_get(root, "paths");
	Json *schemas = json_get(json_get(root, "components"), "schemas");
	describe_shared(schemas);
	add_catalog(paths, schemas);
	SERVICES_FOREACH(service) {
		ENDPOINTS_FOREACH(endpoint, service) {
			if (endpoint->serve == api_serve_resource)
				add_operation(paths, endpoint,
					      catalog_get(((const Resource *)endpoint->data)->operation),
					      service->name);
			else if (endpoint->summary)
				add_endpoint(paths, endpoint, service->name);
		}
	}
	json_write(&document, root);
	buffer_append_char(&document, '\n');
	return 0;
}

static void serve(Exchange *exchange)
{
	Error error;

	if (document.size == 0 && make_document(&error) < 0)
		exchange_reply_error(exchange, 500, &error);
	else
		exchange_reply_static(exchange, 200, JSON_TYPE, document.data, document.size);
}

static void forget_document(void)
{
	buffer_clear(&document);
}

static const Endpoint endpoints[] = {
	{ "GET", "/api/openapi.json", serve, .id = "openapi", .summary = "This document", .produces = JSON_TYPE },
	{ 0 },
};

const Service openapi_service = { .name = "openapi", .endpoints = endpoints, .close = forget_document };
