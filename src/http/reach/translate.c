#include "src/http/reach/translate.h"

#include "src/base/path.h"
#include "src/base/text.h"
#include "src/http/reach/server.h"

#define SANDBOXES_TOLD_MAX 8

/* The user means a thing of this machine, and the server would take one of its own. */
static const char *const of_this_machine[] = {
	"binds", "read_only_binds", "rootfs", "nspawn_file", "ssh_agent", "output", "with",
	"dest",	 "certificate",	    "key",
};
/* These can only mean a directory of the server's. */
static const char *const of_the_server[] = { "workspace_root", "checkout" };

static bool is_among(const char *name, const char *const *names, size_t count)
{
	while (count > 0 && !text_equal(names[count - 1], name))
		count--;
	return count > 0;
}

static int check_paths(const Operation *operation, const Json *params, Error *error)
{
	JSON_FOREACH(member, params) {
		const Argument *argument = catalog_find_argument(operation, member->key);
		bool is_path =
			!argument || argument->type == VALUE_PATH || argument->type == VALUE_BOOLEAN || argument->list;

		if (text_equal(member->key, "granted_terms") && check_paths(operation, member, error) < 0)
			return -1;
		if (is_path && (is_among(member->key, of_this_machine, ARRAY_SIZE(of_this_machine)) ||
				text_equal(member->key, "source"))) {
			error_set(error, ERROR_UNSUPPORTED,
				  "'%s' names something of this machine, which EPHRUN_URL's server cannot reach",
				  argument && argument->flag ? argument->flag : member->key);
			return error_hint(
				error,
				"run this on the server; from here, 'ephrun diff' and 'ephrun cp' move work and files");
		}
		if (is_among(member->key, of_the_server, ARRAY_SIZE(of_the_server)) && member->type == JSON_STRING &&
		    member->string[0] != '/') {
			error_set(error, ERROR_USAGE,
				  "'%.300s' is relative, and the server does not know where you are", member->string);
			return error_hint(error, "give the whole path of a directory on the server");
		}
	}
	return 0;
}

/* A name alone would pass in the server's variable, and the user means their own. */
static void fill_in_variables(Json *params, const char *key)
{
	_cleanup_(strlist_clear) StringList filled = { 0 };
	const Json *given = json_get(params, key);

	if (!given || given->type != JSON_ARRAY)
		return;
	JSON_FOREACH(item, given) {
		if (strchr(item->string, '='))
			strlist_add(&filled, item->string);
		else if (getenv(item->string))
			strlist_take(&filled, xasprintf("%s=%s", item->string, getenv(item->string)));
	}
	json_set(params, key, json_new_strings(&filled));
}

/* The oldest of those whose checkout encloses @directory most closely; or else the only one. */
static const char *pick_sandbox(const Json *sandboxes, const char *directory)
{
	const Json *best = NULL;

	JSON_FOREACH(sandbox, sandboxes) {
		const char *checkout = json_get_string(sandbox, "checkout");

		if (directory && checkout && *checkout == '/' && path_below(directory, checkout) &&
		    (!best || strlen(checkout) > strlen(json_get_string(best, "checkout"))))
			best = sandbox;
	}
	return json_get_string(best ?: json_count(sandboxes) == 1 ? json_at(sandboxes, 0) : NULL, "id");
}

static Json *refuse_to_guess(const Json *sandboxes)
{
	_cleanup_(buffer_clear) Buffer known = { 0 };
	Error error;

	for (size_t i = 0; i < MIN(json_count(sandboxes), SANDBOXES_TOLD_MAX); i++)
		buffer_printf(&known, "%s%.40s", i > 0 ? ", " : "",
			      json_get_string(json_at(sandboxes, i), "id") ?: "?");
	if (json_count(sandboxes) == 0) {
		error_set(&error, ERROR_NOT_FOUND, "this token reaches no sandbox on the server");
		error_hint(&error,
			   "make one with 'ephrun sandbox create --empty', or run 'ephrun sync' in a project there");
	} else {
		error_set(&error, ERROR_USAGE, "the server has %zu sandboxes, and none is named",
			  json_count(sandboxes));
		error_hint(&error, "give --sandbox ID or set EPHRUN_SANDBOX; 'ephrun sandbox ls' lists them: %s",
			   known.data);
	}
	return json_from_error(&error);
}

static Json *name_sandbox(Json *params, const char *directory)
{
	_cleanup_(post_clear) Post post = { .path = "/api/v1/sandbox.ls", .body = &(Buffer){ 0 } };
	const char *id = getenv("EPHRUN_SANDBOX");
	Json *failure = NULL;
	Error error;

	if (id && *id) {
		json_set_string(params, "sandbox_id", id);
		return NULL;
	}
	if (server_post(&post, &error) < 0)
		return json_from_error(&error);
	_cleanup_json_ Json *result = server_read_answer(&post, &failure);
	const Json *sandboxes = json_get(result, "sandboxes");
	if (!sandboxes)
		return failure ?: server_describe_nonsense();
	if (!(id = pick_sandbox(sandboxes, directory)))
		return refuse_to_guess(sandboxes);
	json_set_string(params, "sandbox_id", id);
	return NULL;
}

Json *translate_call(const Operation *operation, Json *params)
{
	_cleanup_json_ Json *directory = json_detach(params, "directory");
	_cleanup_(buffer_clear) Buffer text = { 0 };
	Error error;

	json_free(json_detach(params, "environment"));
	json_free(json_detach(params, "confined_to"));
	fill_in_variables(params, "env");
	fill_in_variables(params, "granted_env");
	if (check_paths(operation, params, &error) < 0)
		return json_from_error(&error);
	json_write(&text, params);
	if (server_is_given_away(buffer_text(&text))) {
		error_set(&error, ERROR_FORBIDDEN, "this call holds EPHRUN_TOKEN, which is for no session");
		error_hint(&error, "if a program there needs a token, make it one of its own");
		return json_from_error(&error);
	}
	if (operation->global || json_get_string(params, "sandbox_id"))
		return NULL;
	return name_sandbox(params, directory && directory->type == JSON_STRING ? directory->string : NULL);
}
