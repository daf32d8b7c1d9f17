/* The operations on tokens. They have no Permit, so only the user and `admin` call them. */
#include "src/supervisor/extension.h"

#include "src/http/access/tokens.h"

static int check_name(const char *what, const char *name, Error *error)
{
	if (!name || catalog_check_name(name, error) == 0)
		return 0;
	/* The hint stays. */
	Error cause = *error;
	error_set(error, ERROR_USAGE, "'%.100s' is not a valid name for a %s", name, what);
	return error_hint(error, "%s", cause.hint);
}

/* Once each, and in the catalog's order. */
static void choose_groups(const Request *request, StringList *groups)
{
	static const char *const known[] = { ACCESS_GROUPS };
	_cleanup_(strlist_clear) StringList asked = { 0 };

	json_get_strings(request->params, "groups", &asked);
	if (asked.count == 0) {
		strlist_add(&asked, access_group_name(GROUP_RUNTIME));
		strlist_add(&asked, access_group_name(GROUP_OBSERVABILITY));
	}
	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (strlist_contains(&asked, known[i]))
			strlist_add(groups, known[i]);
}

static int op_token_create(Request *request, Error *error)
{
	_cleanup_(strlist_clear) StringList groups = { 0 };
	_cleanup_free_ char *secret = NULL;

	choose_groups(request, &groups);
	const TokenOrder order = {
		.name = json_get_string(request->params, "name"),
		.groups = (const char *const *)groups.items,
		.tenant = json_get_string(request->params, "tenant"),
		.ttl_ms = json_get_integer(request->params, "ttl_ms"),
	};
	if (check_name("token", order.name, error) < 0 || check_name("tenant", order.tenant, error) < 0)
		return -1;
	if (order.tenant && strlist_contains(&groups, ACCESS_ADMIN)) {
		error_set(error, ERROR_USAGE,
			  "a token with the group admin can do all that you can, so no tenant holds it");
		return error_hint(error, "leave out --tenant, or name the other groups that it needs");
	}
	_cleanup_json_ Json *token =
		tokens_create(request->supervisor->instance.state_directory, &order, &secret, error);
	if (!token)
		return -1;
	json_set_all(request->result, token);
	request_tell_once(request, "token", secret);
	return 0;
}

static int answer_with(Request *request, Json *tokens)
{
	if (!tokens)
		return -1;
	json_set(request->result, "tokens", tokens);
	return 0;
}

static int op_token_ls(Request *request, Error *error)
{
	return answer_with(request, tokens_list(request->supervisor->instance.state_directory, error));
}

static int op_token_rm(Request *request, Error *error)
{
	_cleanup_(strlist_clear) StringList names = { 0 };

	json_get_strings(request->params, "names", &names);
	return answer_with(request, tokens_revoke(request->supervisor->instance.state_directory, &names, error));
}

static void examine(Supervisor *supervisor, Findings *findings)
{
	const char *state = supervisor->instance.state_directory;
	Error error;
	_cleanup_json_ Json *tokens = tokens_list(state, &error);

	if (!tokens)
		findings_add_failure(findings, state, TOKENS_FILE, &error);
}

static const Route routes[OPERATION_COUNT] = {
	[OPERATION_TOKEN_CREATE] = { op_token_create },
	[OPERATION_TOKEN_LS] = { op_token_ls },
	[OPERATION_TOKEN_RM] = { op_token_rm },
};

const Extension access_extension = { .routes = (const Route *const[]){ routes, NULL }, .examine = examine };
