#include "src/catalog/declare.h"

#include <ctype.h>
#include <inttypes.h>

#include "src/base/text.h"
#include "src/catalog/access.h"

#define LIST_ITEMS_MAX 100000

static const Argument place_arguments[] = {
	{ "directory", VALUE_STRING, .form = FORM_IMPLIED,
	  .help = "The caller's directory, absolute. It chooses the sandbox, and relative paths start there." },
	{ "sandbox_id", VALUE_STRING, .flag = "sandbox", .placeholder = "ID",
	  .help = "Act on this sandbox, not on that of the directory.", .tool_help = "" },
	{ "environment", VALUE_STRING, .list = true, .form = FORM_IMPLIED,
	  .help = "The caller's environment, as NAME=VALUE. Only an allowlist of it reaches a session." },
};

static const Argument key_argument = {
	"idempotency_key",
	VALUE_STRING,
	.flag = "idempotency-key",
	.placeholder = "KEY",
	.help = "Makes a retry safe: a call with a key that has succeeded before gives that result again.",
	.not_in_tool = true,
};

static const Argument tool_key_argument = {
	"idempotency_key",
	VALUE_STRING,
	.flag = "idempotency-key",
	.placeholder = "KEY",
	.help = "Makes a retry safe: a call with a key that has succeeded before gives that result again.",
};

static const Argument confined_argument = {
	"confined_to",
	VALUE_STRING,
	.form = FORM_IMPLIED,
	.help = "An MCP server's own directory. The call may reach only that project, and those that the settings "
		"allow.",
};

static const Argument access_members[] = {
	{ "token", VALUE_STRING, .help = "Its id." },
	{ "groups", VALUE_STRING, .list = true, .required = true, .choices = CHOICES(ACCESS_GROUPS),
	  .help = "The groups of operations that it may call." },
	{ "tenant", VALUE_STRING, .help = "The one tenant whose sandboxes it reaches." },
	END,
};

static const Argument access_argument = {
	ACCESS_ARGUMENT,
	VALUE_OBJECT,
	.form = FORM_IMPLIED,
	.members = access_members,
	.help = "The token of a call that came over HTTP. The call may do only what that token may.",
};

const Operation *catalog_get(OperationId id)
{
	const Operation *operation;

	for (size_t i = 0; (operation = catalog_at(i)) && operation->id != id; i++)
		continue;
	return operation;
}

const Operation *catalog_find(const char *name)
{
	const Operation *operation;

	for (size_t i = 0; (operation = catalog_at(i)) && !text_equal(operation->name, name); i++)
		continue;
	return operation;
}

const Argument *catalog_argument(const Operation *operation, size_t index)
{
	for (const Argument *argument = operation->arguments; argument && argument->name; argument++)
		if (index-- == 0)
			return argument;
	if (operation->local && operation->global)
		return NULL;
	if (index-- == 0)
		return &confined_argument;
	if (index-- == 0)
		return &access_argument;
	if (!operation->global) {
		if (index < ARRAY_SIZE(place_arguments))
			return &place_arguments[index];
		index -= ARRAY_SIZE(place_arguments);
	}
	if (!operation->mutates || index > 0)
		return NULL;
	return operation->key_in_tool ? &tool_key_argument : &key_argument;
}

const Argument *catalog_find_argument(const Operation *operation, const char *name)
{
	const Argument *argument;

	for (size_t i = 0; (argument = catalog_argument(operation, i)); i++)
		if (text_equal(argument->name, name))
			break;
	return argument;
}

int catalog_check_name(const char *name, Error *error)
{
	_cleanup_(buffer_clear) Buffer shown = { 0 };
	size_t length = strspn(name, SESSION_NAME_CHARACTERS);

	if (!name[length] && length <= SESSION_NAME_MAX && isalnum((unsigned char)name[0]) && !strstr(name, ".."))
		return 0;
	text_append_escaped(&shown, name);
	error_set(error, ERROR_USAGE, "'%.100s' is not a valid session name", buffer_text(&shown));
	return error_hint(error,
			  "use 1 to %d letters, digits, '.', '_' or '-', with a letter or digit first and no '..'",
			  SESSION_NAME_MAX);
}

static int check_choice(const Argument *argument, const char *text, Error *error)
{
	_cleanup_(strlist_clear) StringList choices = { 0 };

	for (const char *const *choice = argument->choices; *choice; choice++)
		strlist_add(&choices, *choice);
	if (strlist_contains(&choices, text))
		return 0;
	_cleanup_free_ char *joined = strlist_join(&choices, ", ");
	return error_set(error, ERROR_USAGE, "'%s' must be one of %s, not '%.100s'", argument->name, joined, text);
}

static int check_member(const Argument *argument, const Json *value, Error *error);

static int check_object(const Argument *argument, const Json *value, Error *error)
{
	if (value->type != JSON_OBJECT)
		return error_set(error, ERROR_USAGE, "'%s' must hold objects", argument->name);
	JSON_FOREACH(member, argument->members ? value : NULL) {
		const Argument *declared = argument->members;

		while (declared->name && !text_equal(declared->name, member->key))
			declared++;
		if (!declared->name)
			return error_set(error, ERROR_USAGE, "'%s' has no member '%.100s'", argument->name,
					 member->key);
		if (member->type != JSON_NULL && check_member(declared, member, error) < 0)
			return -1;
	}
	for (const Argument *declared = argument->members; declared && declared->name; declared++) {
		const Json *member = json_get(value, declared->name);

		if (declared->required && (!member || member->type == JSON_NULL))
			return error_set(error, ERROR_USAGE, "each of '%s' needs '%s'", argument->name, declared->name);
	}
	return 0;
}

static int check_value(const Argument *argument, const Json *value, Error *error)
{
	int64_t maximum = argument->maximum ? argument->maximum : INT64_C(1000000000000000);

	switch (argument->type) {
	case VALUE_BOOLEAN:
		if (value->type == JSON_BOOLEAN)
			return 0;
		return error_set(error, ERROR_USAGE, "'%s' must be true or false", argument->name);
	case VALUE_INTEGER:
	case VALUE_DURATION:
	case VALUE_SIZE:
	case VALUE_THOUSANDTHS:
		if (value->type == JSON_INTEGER && value->integer == 0 && argument->positive)
			return error_set(error, ERROR_USAGE, "'%s' must be more than 0", argument->name);
		if (value->type == JSON_INTEGER && value->integer >= 0 && value->integer <= maximum)
			return 0;
		if (argument->type == VALUE_DURATION && argument->maximum && value->type == JSON_INTEGER &&
		    value->integer > maximum)
			return error_set(error, ERROR_USAGE, "'%s' is at most %s (%" PRId64 " milliseconds)",
					 argument->name, format_duration(maximum).text, maximum);
		if (argument->type == VALUE_THOUSANDTHS && value->type == JSON_INTEGER && value->integer > maximum)
			return error_set(error, ERROR_USAGE, "'%s' is at most %" PRId64 " (%" PRId64 " thousandths)",
					 argument->name, maximum / 1000, maximum);
		return error_set(error, ERROR_USAGE, "'%s' must be a whole number from %d to %" PRId64, argument->name,
				 argument->positive, maximum);
	case VALUE_OBJECT:
		return check_object(argument, value, error);
	case VALUE_BYTES:
		return value->type == JSON_STRING
			       ? 0
			       : error_set(error, ERROR_USAGE, "'%s' must be a string", argument->name);
	default:
		if (value->type != JSON_STRING || strlen(value->string) != value->length)
			return error_set(error, ERROR_USAGE, "'%s' must be a string with no NUL in it", argument->name);
		if (argument->type == VALUE_NAME)
			return catalog_check_name(value->string, error);
		return argument->choices ? check_choice(argument, value->string, error) : 0;
	}
}

static int check_member(const Argument *argument, const Json *value, Error *error)
{
	if (!argument->list)
		return check_value(argument, value, error);
	if (value->type != JSON_ARRAY || value->count > LIST_ITEMS_MAX)
		return error_set(error, ERROR_USAGE, "'%s' must be a list of at most %d items", argument->name,
				 LIST_ITEMS_MAX);
	JSON_FOREACH(item, value)
		if (check_value(argument, item, error) < 0)
			return -1;
	return 0;
}

static bool is_given(const Json *params, const char *name)
{
	const Json *value = json_get(params, name);

	if (!value || value->type == JSON_NULL)
		return false;
	if (value->type == JSON_BOOLEAN)
		return value->boolean;
	return value->type != JSON_ARRAY || value->count > 0;
}

static bool is_waived(const Json *params, const Argument *argument)
{
	for (const char *const *name = argument->waived_by; name && *name; name++)
		if (is_given(params, *name))
			return true;
	return false;
}

int catalog_check(const Operation *operation, const Json *params, Error *error)
{
	const Argument *argument;

	if (params && params->type != JSON_OBJECT)
		return error_set(error, ERROR_USAGE, "the arguments of %s must be an object", operation->name);
	JSON_FOREACH(member, params) {
		argument = catalog_find_argument(operation, member->key);
		if (!argument)
			return error_set(error, ERROR_USAGE, "%s has no argument '%.100s'", operation->name,
					 member->key);
		if (member->type != JSON_NULL && check_member(argument, member, error) < 0)
			return -1;
	}
	for (size_t i = 0; (argument = catalog_argument(operation, i)); i++) {
		if (!is_given(params, argument->name)) {
			if (argument->required && !is_waived(params, argument))
				return error_set(error, ERROR_USAGE, "%s needs '%s'", operation->name, argument->name);
		} else if (argument->excludes && is_given(params, argument->excludes)) {
			return error_set(error, ERROR_USAGE, "'%s' and '%s' cannot be used together", argument->name,
					 argument->excludes);
		} else if (argument->needs && !is_given(params, argument->needs)) {
			return error_set(error, ERROR_USAGE, "'%s' needs '%s'", argument->name, argument->needs);
		}
	}
	return 0;
}
