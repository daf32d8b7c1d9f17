/*
 * Every conversation pays for these, so they say nothing twice and nothing that is the protocol's default. They keep
 * to the keywords that all clients pass on: no oneOf, no $ref, and limits in words.
 */
#include "mcp/schema.h"

#include "src/base/text.h"

static const char *const type_names[] = {
	[VALUE_BOOLEAN] = "boolean",	 [VALUE_INTEGER] = "integer", [VALUE_STRING] = "string",
	[VALUE_DURATION] = "integer",	 [VALUE_NAME] = "string",     [VALUE_PATH] = "string",
	[VALUE_OBJECT] = "object",	 [VALUE_BYTES] = "string",    [VALUE_SIZE] = "integer",
	[VALUE_THOUSANDTHS] = "integer",
};

const char *schema_type_name(ValueType type)
{
	return type_names[type];
}

Json *schema_new(const char *type)
{
	Json *schema = json_new(JSON_OBJECT);

	json_set_string(schema, "type", type);
	return schema;
}

Json *schema_list_of(Json *item)
{
	Json *schema = schema_new("array");

	json_set(schema, "items", item);
	return schema;
}

static Json *describe_arguments(const Argument *arguments);

static Json *describe_argument(const Argument *argument)
{
	const char *help = argument->tool_help ? argument->tool_help : argument->help;
	Json *schema =
		argument->members ? describe_arguments(argument->members) : schema_new(type_names[argument->type]);

	if (argument->choices) {
		Json *choices = json_set(schema, "enum", json_new(JSON_ARRAY));

		for (const char *const *choice = argument->choices; *choice; choice++)
			json_append(choices, json_new_string(*choice));
	}
	if (argument->list)
		schema = schema_list_of(schema);
	if (help && *help)
		json_set_string(schema, "description", help);
	return schema;
}

static Json *describe_arguments(const Argument *arguments)
{
	Json *schema = schema_new("object");
	Json *properties = json_set(schema, "properties", json_new(JSON_OBJECT));
	_cleanup_json_ Json *required = json_new(JSON_ARRAY);

	for (const Argument *argument = arguments; argument && argument->name; argument++) {
		json_set(properties, argument->name, describe_argument(argument));
		if (argument->required)
			json_append(required, json_new_string(argument->name));
	}
	if (required->count > 0)
		json_set(schema, "required", TAKE_POINTER(required));
	return schema;
}

/*
 * Members that many results have, and that mean the same in all, are not declared again for each. Nor are those that
 * only `split_output` brings, which no tool takes.
 */
static bool is_common(const Field *field)
{
	static const char *const names[] = { "warnings",    "operation_id", "session", "overlaps", "note",
					     "no_checkout", "stdout",	    "stderr",  "dropped",  "pid" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (text_equal(field->name, names[i]))
			return true;
	return false;
}

static Json *describe_fields(const Field *fields, bool top, bool deep);

static Json *describe_field(const Field *field, bool deep)
{
	if (!deep)
		return schema_new(field->list ? "array" : type_names[field->type]);
	Json *schema =
		field->fields ? describe_fields(field->fields, false, true) : schema_new(type_names[field->type]);
	return field->list ? schema_list_of(schema) : schema;
}

/* Nothing is required at the @top: a failure is {"error": ...}, and clients hold that against this schema too. */
static Json *describe_fields(const Field *fields, bool top, bool deep)
{
	Json *schema = schema_new("object");
	Json *properties = json_set(schema, "properties", json_new(JSON_OBJECT));
	_cleanup_json_ Json *required = json_new(JSON_ARRAY);

	for (const Field *field = fields; field->name; field++) {
		if (!deep && is_common(field))
			continue;
		json_set(properties, field->name, describe_field(field, deep));
		if (!top && !field->optional)
			json_append(required, json_new_string(field->name));
	}
	if (required->count > 0)
		json_set(schema, "required", TAKE_POINTER(required));
	return schema;
}

static void annotate(Json *entry, bool read_only, bool destructive)
{
	Json *annotations = json_set(entry, "annotations", json_new(JSON_OBJECT));

	if (read_only)
		json_set_boolean(annotations, "readOnlyHint", true);
	else
		json_set_boolean(annotations, "destructiveHint", destructive);
}

static Json *describe_mapped(const MappedSet *set, const MappedTool *tool)
{
	Json *entry = json_new(JSON_OBJECT);

	json_set_string(entry, "name", tool->name);
	json_set_string(entry, "description", tool->description);
	const Json *properties =
		json_get(json_set(entry, "inputSchema", describe_arguments(tool->arguments)), "properties");
	for (size_t i = 0; i < properties->count; i++) {
		Json *schema = json_at(properties, i);
		const char *type = json_get_string(schema, "type");

		if (text_equal(type, "object") && !json_get(schema, "properties"))
			json_set(schema, "additionalProperties", schema_new("string"));
		else if (text_equal(type, "integer") && set->lenient)
			json_set_string(schema, "type", "number");
	}
	annotate(entry, tool->read_only, tool->destructive);
	return entry;
}

Json *schema_describe_tool(const ToolSet *tools, const Tool *tool)
{
	if (tool->mapped)
		return describe_mapped(tools->mapped, tool->mapped);
	const Operation *operation = tool->operation;
	Json *entry = json_new(JSON_OBJECT);

	json_set_string(entry, "name", operation->tool);
	json_set_string(entry, "description", operation->tool_help ? operation->tool_help : operation->summary);
	json_set(entry, "inputSchema", describe_arguments(tool->arguments));
	/* The runtime group has a budget, which leaves room for a result's own members but not for theirs. */
	json_set(entry, "outputSchema", describe_fields(operation->result, true, operation->group != GROUP_RUNTIME));
	annotate(entry, !operation->mutates, operation->destructive);
	return entry;
}
