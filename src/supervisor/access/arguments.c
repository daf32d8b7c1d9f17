#include "src/supervisor/access/arguments.h"

#include "src/supervisor/access/guard.h"

/* What any operation may be given. The guard replaces `confined_to`, and checks the place. */
static const char *const common[] = {
	ACCESS_ARGUMENT, "confined_to", "directory", "sandbox_id", "idempotency_key", NULL,
};

typedef int ValueCheck(const Request *request, const Json *value, Error *error);

static int needs_management(const Request *request, const Json *value, Error *error)
{
	if (access_has_group(request_access(request), GROUP_MANAGEMENT))
		return 0;
	return guard_refuse(error, access_group_name(GROUP_MANAGEMENT), "'%s'", value->key);
}

/* A name alone would pass in a variable of the supervisor's. */
static int sets_values(_unused_ const Request *request, const Json *value, Error *error)
{
	JSON_FOREACH(item, value->type == JSON_ARRAY ? value : NULL) {
		if (strchr(item->string, '='))
			continue;
		guard_refuse(error, ACCESS_ADMIN, "passing in the user's variable %.100s", item->string);
		return error_hint(error, "give it a value, as NAME=VALUE");
	}
	return 0;
}

static int only_tightens(_unused_ const Request *request, const Json *value, Error *error)
{
	if (text_equal(value->string, "deny") || text_equal(value->string, "strict") ||
	    text_equal(value->string, "microvm") || text_equal(value->string, "auto"))
		return 0;
	return guard_refuse(error, ACCESS_ADMIN, "'%s' as %s", value->key, value->string);
}

/* Images and the library are the user's, and belong to no tenant. */
static int not_for_tenants(const Request *request, const Json *value, Error *error)
{
	if (!access_tenant(request_access(request)))
		return 0;
	error_set(error, ERROR_FORBIDDEN, "'%s' names something of the user's, which a tenant's token cannot choose",
		  value->key);
	return error_hint(error, "leave it out");
}

/* For an argument of this name, in whichever operation permits it. */
static const struct {
	const char *name;
	ValueCheck *check;
} value_checks[] = {
	{ "apply", needs_management },	     { "env", sets_values },
	{ "network", only_tightens },	     { "isolation", only_tightens },
	{ "image", not_for_tenants },	     { "skills", not_for_tenants },
	{ "instructions", not_for_tenants }, { "mcp_servers", not_for_tenants },
};

static bool is_among(const char *const *names, const char *name)
{
	while (*names && !text_equal(*names, name))
		names++;
	return *names;
}

static bool asks_for_nothing(const Json *value)
{
	if (value->type == JSON_ARRAY || value->type == JSON_OBJECT)
		return value->count == 0;
	return value->type == JSON_NULL || (value->type == JSON_BOOLEAN && !value->boolean);
}

static int check_argument(const Request *request, bool permitted, const Json *value, Error *error)
{
	if (!permitted)
		return guard_refuse(error, ACCESS_ADMIN, "the argument '%s' of %s", value->key,
				    request->operation->name);
	for (size_t i = 0; i < ARRAY_SIZE(value_checks); i++)
		if (text_equal(value_checks[i].name, value->key))
			return value_checks[i].check(request, value, error);
	return 0;
}

int arguments_check(Request *request, const Permit *permit, Error *error)
{
	_cleanup_(strlist_clear) StringList dropped = { 0 };

	JSON_FOREACH(value, request->params) {
		bool permitted = is_among(common, value->key) || is_among(permit->arguments, value->key);

		/* Else one could be checked, and the other used. */
		if (json_get(request->params, value->key) != value)
			return error_set(error, ERROR_USAGE, "'%s' is given twice", value->key);
		if (!asks_for_nothing(value) && check_argument(request, permitted, value, error) < 0)
			return -1;
		if (!permitted)
			strlist_add(&dropped, value->key);
	}
	ARRAY_FOREACH(name, &dropped)
		json_free(json_detach(request->params, *name));
	return 0;
}
