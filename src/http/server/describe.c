#include "src/http/server/describe.h"

#include "mcp/schema.h"
#include "src/catalog/declare.h"

static const struct {
	const char *name;
	const Field *fields;
} shared[] = {
	{ "Change", change_fields },   { "Conflict", conflict_fields }, { "Mission", mission_fields },
	{ "Overlap", overlap_fields }, { "Project", project_fields },	{ "Usage", spend_fields },
};

/* The help is worded for the command line, which has units. */
static const char *const units[VALUE_BYTES + 1] = {
	[VALUE_DURATION] = " In milliseconds.",
	[VALUE_SIZE] = " In bytes.",
	[VALUE_THOUSANDTHS] = " In thousandths.",
};

static void require(Json *schema, const char *name)
{
	json_append(json_get(schema, "required") ?: json_set(schema, "required", json_new(JSON_ARRAY)),
		    json_new_string(name));
}

Json *describe_reference(const char *kind, const char *name)
{
	_cleanup_free_ char *target = xasprintf("#/components/%s/%s", kind, name);
	Json *reference = json_new(JSON_OBJECT);

	json_set_string(reference, "$ref", target);
	return reference;
}

Json *describe_no_arguments(void)
{
	Json *schema = schema_new("object");

	json_set(schema, "properties", json_new(JSON_OBJECT));
	json_set_boolean(schema, "additionalProperties", false);
	return schema;
}

void describe_add_argument(Json *schema, const Argument *argument)
{
	json_set(json_get(schema, "properties"), argument->name, describe_argument(argument));
	if (argument->required && !argument->waived_by)
		require(schema, argument->name);
}

Json *describe_argument(const Argument *argument)
{
	Json *schema = argument->members ? describe_no_arguments() : schema_new(schema_type_name(argument->type));

	for (const Argument *member = argument->members; member && member->name; member++)
		describe_add_argument(schema, member);
	if (argument->choices) {
		Json *choices = json_set(schema, "enum", json_new(JSON_ARRAY));

		for (const char *const *choice = argument->choices; *choice; choice++)
			json_append(choices, json_new_string(*choice));
	}
	if (argument->type == VALUE_INTEGER || units[argument->type])
		json_set_integer(schema, "minimum", argument->positive);
	if (argument->maximum)
		json_set_integer(schema, "maximum", argument->maximum);
	if (argument->type == VALUE_NAME)
		json_set_integer(schema, "maxLength", SESSION_NAME_MAX);
	if (argument->list)
		schema = schema_list_of(schema);
	_cleanup_free_ char *help = xasprintf("%s%s", argument->help ?: "", units[argument->type] ?: "");
	if (*help)
		json_set_string(schema, "description", help);
	return schema;
}

static Json *or_null(Json *schema)
{
	Json *choices = json_new(JSON_ARRAY);

	if (json_get(schema, "type")) {
		json_append(choices, json_new_string(json_get_string(schema, "type")));
		json_append(choices, json_new_string("null"));
		json_set(schema, "type", choices);
		return schema;
	}
	json_append(choices, schema);
	json_append(choices, schema_new("null"));
	schema = json_new(JSON_OBJECT);
	json_set(schema, "anyOf", choices);
	return schema;
}

static Json *describe_value(const Field *field)
{
	for (size_t i = 0; i < ARRAY_SIZE(shared); i++)
		if (field->fields == shared[i].fields)
			return describe_reference("schemas", shared[i].name);
	return field->fields ? describe_fields(field->fields) : schema_new(schema_type_name(field->type));
}

static void add_fields(Json *schema, const Field *fields)
{
	for (const Field *field = fields; field && field->name; field++) {
		Json *member = field->list ? schema_list_of(describe_value(field)) : describe_value(field);

		if (field->optional)
			member = or_null(member);
		else
			require(schema, field->name);
		if (field->help)
			json_set_string(member, "description", field->help);
		json_set(json_get(schema, "properties"), field->name, member);
	}
}

/* A later version may add members, so others are not forbidden. */
Json *describe_fields(const Field *fields)
{
	Json *schema = schema_new("object");

	json_set(schema, "properties", json_new(JSON_OBJECT));
	add_fields(schema, fields);
	return schema;
}

void describe_shared(Json *schemas)
{
	const Field *const usual = FIELDS({ "code", VALUE_STRING, .help = "What went wrong, for programs." },
					  { "message", VALUE_STRING, .help = "The thing and the cause." },
					  { "hint", VALUE_STRING, .optional = true, .help = "The way out." });
	Json *failure = json_set(schemas, "Error", describe_fields(usual));
	Json *codes = json_set(json_get(json_get(failure, "properties"), "code"), "enum", json_new(JSON_ARRAY));

	for (ErrorCode code = 0; code < ERROR_CODE_COUNT; code++)
		json_append(codes, json_new_string(error_code_name(code)));
	add_fields(failure, catalog_failure_fields);
	for (size_t i = 0; i < ARRAY_SIZE(shared); i++)
		json_set(schemas, shared[i].name, describe_fields(shared[i].fields));
}
