#include "mcp/mapped.h"

#include <stdarg.h>
#include <stdio.h>

#include "mcp/tools.h"
#include "src/base/text.h"

/* Past this, a number is refused as too large in any case. */
#define ROUNDED_MAX 9e15
#define IGNORED_TOLD_MAX 8

static bool declares(const MappedTool *tool, const char *name, bool *required)
{
	for (const Argument *argument = tool->arguments; argument && argument->name; argument++) {
		if (text_equal(argument->name, name)) {
			*required = argument->required;
			return true;
		}
	}
	return false;
}

static Json *take_argument(const MappedSet *set, const Json *given)
{
	if (given->type != JSON_REAL || given->real < 0 || given->real > ROUNDED_MAX)
		return json_copy(given);
	int64_t whole = (int64_t)given->real;
	if ((double)whole == given->real)
		return json_new_integer(whole);
	/* Upward, since 0 often means "no limit". */
	return set->lenient ? json_new_integer(whole + 1) : json_copy(given);
}

static int check_strings(const Json *object, Error *error)
{
	JSON_FOREACH(member, object)
		if (member->type != JSON_STRING)
			return error_set(error, ERROR_USAGE, "%.100s in '%s' must be a string", member->key,
					 object->key);
	return 0;
}

static int read_arguments(Errand *errand, const Json *arguments, Error *error)
{
	static const Argument none[] = { { 0 } };
	const MappedTool *tool = errand->tool;

	JSON_FOREACH(given, arguments) {
		bool required = false;
		bool known = declares(tool, given->key, &required);

		if (!known && errand->set->lenient) {
			if (errand->warnings.count < IGNORED_TOLD_MAX)
				errand_warn(errand, "%s has no argument '%.100s', so that was ignored", tool->name,
					    given->key);
		} else if (!known) {
			return error_set(error, ERROR_USAGE, "%s has no argument '%.100s'", tool->name, given->key);
		} else if (given->type != JSON_NULL && (required || given->type != JSON_STRING || given->length > 0)) {
			json_set(errand->arguments, given->key, take_argument(errand->set, given));
		}
	}
	if (tool_check_arguments(tool->name, tool->arguments ? tool->arguments : none, errand->arguments, error) < 0)
		return -1;
	/* An object whose members are not declared is a map of strings. */
	for (const Argument *argument = tool->arguments; argument && argument->name; argument++)
		if (argument->type == VALUE_OBJECT && !argument->members && !argument->list &&
		    check_strings(json_get(errand->arguments, argument->name), error) < 0)
			return -1;
	return 0;
}

static void add_common_params(Errand *errand)
{
	const Operation *operation = catalog_get(errand->operation);
	const Argument *declared;

	for (size_t i = 0; errand->params && (declared = catalog_argument(operation, i)); i++)
		if (json_get(errand->common, declared->name) && !json_get(errand->params, declared->name))
			json_set(errand->params, declared->name, json_copy(json_get(errand->common, declared->name)));
}

Errand *errand_start(const MappedSet *set, const MappedTool *tool, const Json *arguments, const Json *implied)
{
	Errand *errand = xmalloc(sizeof(Errand));
	Error error;

	*errand = (Errand){ .set = set,
			    .tool = tool,
			    .arguments = json_new(JSON_OBJECT),
			    .common = json_new(JSON_OBJECT),
			    .memo = json_new(JSON_OBJECT) };
	json_set_all(errand->common, implied);
	if (read_arguments(errand, arguments, &error) < 0)
		errand_fail(errand, &error);
	else if (tool->prepare)
		tool->prepare(errand, NULL);
	else
		errand_perform(errand);
	add_common_params(errand);
	return errand;
}

void errand_continue(Errand *errand, Json *result, Json *failure)
{
	Json *outcome = result ? result : failure;
	Step *step = result ? errand->then : errand->otherwise ? errand->otherwise : errand_pass_failure;

	if (errand->set->review)
		errand->set->review(errand, outcome);
	_cleanup_json_ Json *warnings = json_detach(outcome, "warnings");
	JSON_FOREACH(warning, warnings)
		if (warning->type == JSON_STRING)
			strlist_add_once(&errand->warnings, warning->string);
	step(errand, outcome);
	add_common_params(errand);
}

void errand_free(Errand *errand)
{
	json_free(errand->arguments);
	json_free(errand->common);
	json_free(errand->memo);
	strlist_clear(&errand->warnings);
	json_free(errand->answer);
	json_free(errand->params);
	free(errand);
}

Json *errand_call(Errand *errand, OperationId operation, Step *then, Step *otherwise)
{
	errand->operation = operation;
	errand->then = then;
	errand->otherwise = otherwise;
	return errand->params = json_new(JSON_OBJECT);
}

Json *errand_call_as_mapped(Errand *errand)
{
	const MappedTool *tool = errand->tool;
	Json *params = errand_call(errand, tool->operation, tool->tell, tool->excuse);
	Error ignored;
	_cleanup_json_ Json *defaults =
		tool->defaults ? json_parse(tool->defaults, strlen(tool->defaults), &ignored) : NULL;

	json_set_all(params, defaults);
	for (const Passing *passing = tool->passings; passing && passing->argument; passing++)
		if (json_get(errand->arguments, passing->argument))
			json_set(params, passing->param, json_copy(json_get(errand->arguments, passing->argument)));
	return params;
}

void errand_perform(Errand *errand)
{
	if (errand->tool->perform)
		errand->tool->perform(errand, NULL);
	else
		errand_call_as_mapped(errand);
}

_printf_(1, 0) static char *format_text(const char *format, va_list arguments)
{
	char *text;

	if (vasprintf(&text, format, arguments) < 0)
		out_of_memory();
	return text;
}

void errand_warn(Errand *errand, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	_cleanup_free_ char *text = format_text(format, arguments);
	va_end(arguments);
	strlist_add_once(&errand->warnings, text);
}

static void add_block(Json *content, const Buffer *text)
{
	Json *block = json_append(content, json_new(JSON_OBJECT));

	json_set_string(block, "type", "text");
	json_set(block, "text", json_new_bytes(buffer_text(text), text->size));
}

/* Programs read the first block, so where that is not the object, nothing is added to it. */
static void conclude(Errand *errand, Json *object, const Buffer *text, bool is_error)
{
	_cleanup_(buffer_clear) Buffer own = { 0 };
	Json *content = json_new(JSON_ARRAY);

	if (errand->warnings.count > 0)
		json_set(object, "warnings", json_new_strings(&errand->warnings));
	if (text) {
		add_block(content, text);
		ARRAY_FOREACH(warning, &errand->warnings)
			buffer_printf(&own, "%swarning: %s", own.size > 0 ? "\n" : "", *warning);
	} else {
		json_write(&own, object);
	}
	if (own.size > 0)
		add_block(content, &own);
	errand->answer = json_new(JSON_OBJECT);
	json_set(errand->answer, "content", content);
	json_set(errand->answer, "structuredContent", object);
	json_set_boolean(errand->answer, "isError", is_error);
}

void errand_answer(Errand *errand, Json *object, bool is_error)
{
	conclude(errand, object, NULL, is_error);
}

void errand_answer_text(Errand *errand, Json *object, const Buffer *text)
{
	conclude(errand, object, text, false);
}

void errand_say(Errand *errand, const char *format, ...)
{
	_cleanup_(buffer_clear) Buffer text = { 0 };
	Json *object = json_new(JSON_OBJECT);
	va_list arguments;

	va_start(arguments, format);
	_cleanup_free_ char *sentence = format_text(format, arguments);
	va_end(arguments);
	buffer_append_text(&text, sentence);
	json_set_string(object, "message", sentence);
	conclude(errand, object, &text, false);
}

void errand_pass_failure(Errand *errand, const Json *failure)
{
	_cleanup_(buffer_clear) Buffer text = { 0 };
	const char *hint = json_get_string(failure, "hint");
	Json *object = json_new(JSON_OBJECT);

	buffer_printf(&text, "Error: %s", json_get_string(failure, "message"));
	if (hint && *hint)
		buffer_printf(&text, "\nhint: %s", hint);
	JSON_FOREACH(member, failure) {
		if (member->type != JSON_ARRAY && member->type != JSON_OBJECT)
			continue;
		buffer_printf(&text, "\n%s: ", member->key);
		json_write(&text, member);
	}
	json_set(object, "error", json_copy(failure));
	conclude(errand, object, &text, true);
}

void errand_fail(Errand *errand, const Error *error)
{
	_cleanup_json_ Json *failure = json_from_error(error);

	errand_pass_failure(errand, failure);
}
