/* `ephrun mcp`: what the command line decides for all of a server's calls. */
#include "mcp/mapped.h"
#include "mcp/stdio.h"
#include "src/base/path.h"
#include "src/base/text.h"
#include "src/catalog/git_login.h"
#include "src/cli/cli.h"
#include "src/cli/report.h"
#include "src/client/remote.h"

/* The server then works as if it had been started there. */
static int name_checkout(const char *given, Json *implied, Error *error)
{
	_cleanup_free_ char *real = path_real(given);

	if (!real) {
		error_errno(error, "cannot use the project %s", given);
		error->code = ERROR_USAGE;
		return -1;
	}
	json_set_string(implied, "directory", real);
	return 0;
}

static int find_choices(const Json *params, Json *implied, Error *error)
{
	static const char *const names[] = { "checkout", "templates", "share", "logins" };
	_cleanup_(strlist_clear) StringList settings = { 0 };
	Json *choices = json_set(implied, MAPPED_CHOICES, json_new(JSON_OBJECT));
	const char *set = json_get_string(params, "set");
	const char *checkout = json_get_string(params, "checkout");

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (!json_get(params, names[i]))
			continue;
		bool in_both = !text_equal(names[i], "logins");
		if (!text_equal(set, "e2b") && !(in_both && text_equal(set, "sandbox")))
			return error_set(error, ERROR_USAGE, "--%s is only for --set e2b%s",
					 catalog_find_argument(catalog_get(OPERATION_MCP), names[i])->flag,
					 in_both ? " or sandbox" : "");
		json_set(choices, names[i], json_copy(json_get(params, names[i])));
	}
	JSON_FOREACH(login, json_get(choices, "logins"))
		if (git_login_add(login->string, &settings, error) < 0)
			return -1;
	return checkout ? name_checkout(checkout, implied, error) : 0;
}

static int find_implied(const Json *params, Json *implied, Error *error)
{
	const Json *granted = json_get(params, "env");
	const char *sandbox = remote_is_chosen() ? getenv("EPHRUN_SANDBOX") : NULL;

	if (cli_add_place(implied, error) < 0 || find_choices(params, implied, error) < 0)
		return -1;
	json_set_string(implied, "confined_to", json_get_string(implied, "directory"));
	if (sandbox && *sandbox)
		json_set_string(implied, "sandbox_id", sandbox);
	if (granted)
		json_set(implied, "granted_env", json_copy(granted));
	if (json_get_boolean(params, "no_own_branch"))
		json_set_boolean(implied, "no_own_branch", true);
	Json *terms = json_set(implied, "granted_terms", json_new(JSON_OBJECT));
	for (const Argument *term = catalog_find_argument(catalog_get(OPERATION_EXEC), "granted_terms")->members;
	     term->name; term++)
		if (json_get(params, term->name))
			json_set(terms, term->name, json_copy(json_get(params, term->name)));
	return 0;
}

static int serve(Cli *cli)
{
	const Json *params = cli->invocation.params;
	const char *groups = json_get_string(params, "set");
	_cleanup_json_ Json *implied = json_new(JSON_OBJECT);
	const McpOptions options = { &cli->instance, groups ? groups : "runtime", implied };
	Error error;

	if (find_implied(params, implied, &error) == 0 && mcp_serve_stdio(&options, &error) == 0)
		return 0;
	/* Stdout is the protocol's alone. */
	cli->invocation.json = false;
	return cli_print_error(cli, &error);
}

const Reporter mcp_reporters[] = {
	{ OPERATION_MCP, .perform = serve },
	{ 0 },
};
