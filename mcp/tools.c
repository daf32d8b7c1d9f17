#include "mcp/tools.h"

#include "mcp/e2b/e2b.h"
#include "mcp/sandbox/sandbox.h"
#include "src/base/text.h"

/* Beyond this a double no longer holds every whole number. */
#define EXACT_REAL_MAX 9e15

static const char *const group_names[] = {
	[GROUP_RUNTIME] = "runtime",
	[GROUP_MANAGEMENT] = "management",
	[GROUP_OBSERVABILITY] = "observability",
	[GROUP_MISSIONS] = "missions",
};

static const MappedSet *const mapped_sets[] = { &e2b_set, &sandbox_set };

/* NULL past the end. */
static const MappedTool *mapped_tool_at(const MappedSet *set, size_t index)
{
	for (const MappedTool *const *table = set->tables; *table; table++)
		for (const MappedTool *tool = *table; tool->name; tool++)
			if (index-- == 0)
				return tool;
	return NULL;
}

static const MappedSet *find_mapped_set(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(mapped_sets); i++)
		if (text_equal(mapped_sets[i]->name, name))
			return mapped_sets[i];
	return NULL;
}

const char *tool_find_set(const char *name)
{
	const Operation *operation;
	const MappedTool *tool;

	for (size_t i = 0; (operation = catalog_at(i)); i++)
		if (text_equal(operation->tool, name))
			return group_names[operation->group];
	for (size_t set = 0; set < ARRAY_SIZE(mapped_sets); set++)
		for (size_t i = 0; (tool = mapped_tool_at(mapped_sets[set], i)); i++)
			if (text_equal(tool->name, name))
				return mapped_sets[set]->name;
	return NULL;
}

/* The name under which a tool takes an operation's @argument; NULL if no model may give it. */
static const char *tool_argument_name(const Argument *argument)
{
	if (argument->form == FORM_IMPLIED || argument->not_in_tool)
		return NULL;
	return argument->tool_name ? argument->tool_name : argument->name;
}

static const char *rename_reference(const Operation *operation, const char *name)
{
	const Argument *argument = name ? catalog_find_argument(operation, name) : NULL;

	return argument ? tool_argument_name(argument) : NULL;
}

static Argument *list_arguments(const Operation *operation)
{
	struct {
		Argument *items;
		size_t count;
		size_t capacity;
	} list = { 0 };
	const Argument *declared;

	for (size_t i = 0; (declared = catalog_argument(operation, i)); i++) {
		if (!tool_argument_name(declared))
			continue;
		Argument *argument = ARRAY_PUSH(&list);
		*argument = *declared;
		argument->name = tool_argument_name(declared);
		argument->list = declared->list && !declared->tool_takes_one;
		argument->needs = rename_reference(operation, declared->needs);
		argument->excludes = rename_reference(operation, declared->excludes);
	}
	*ARRAY_PUSH(&list) = (Argument){ 0 };
	return list.items;
}

static int parse_groups(const char *text, unsigned *groups, Error *error)
{
	_cleanup_free_ char *copy = xstrdup(text);
	char *rest = copy;

	for (const char *name; (name = strsep(&rest, ","));) {
		size_t group = 0;

		while (group < ARRAY_SIZE(group_names) && !text_equal(group_names[group], name))
			group++;
		if (find_mapped_set(name)) {
			error_set(error, ERROR_USAGE, "the set %s is served alone", name);
			return error_hint(error, "start a second server for the other tools");
		}
		if (group == ARRAY_SIZE(group_names)) {
			error_set(error, ERROR_USAGE, "there is no group of tools '%.100s'", name);
			return error_hint(error, "choose from runtime, management, observability and missions, with "
						 "commas between; or e2b or sandbox alone");
		}
		*groups |= 1U << group;
	}
	return 0;
}

int toolset_init(ToolSet *tools, const char *groups, Error *error)
{
	const Operation *operation;
	const MappedTool *mapped;

	*tools = (ToolSet){ .mapped = find_mapped_set(groups) };
	if (tools->mapped) {
		for (size_t i = 0; (mapped = mapped_tool_at(tools->mapped, i)); i++)
			*ARRAY_PUSH(tools) = (Tool){ .name = mapped->name, .mapped = mapped };
		return 0;
	}
	if (parse_groups(groups, &tools->groups, error) < 0)
		return -1;
	for (size_t i = 0; (operation = catalog_at(i)); i++)
		if (operation->tool && toolset_has_group(tools, operation->group))
			*ARRAY_PUSH(tools) = (Tool){ operation->tool, operation, list_arguments(operation), NULL };
	return 0;
}

void toolset_clear(ToolSet *tools)
{
	ARRAY_FOREACH(tool, tools)
		free(tool->arguments);
	free(tools->items);
	*tools = (ToolSet){ 0 };
}

const Tool *toolset_find(const ToolSet *tools, const char *name)
{
	ARRAY_FOREACH(tool, tools)
		if (text_equal(tool->name, name))
			return tool;
	return NULL;
}

const Tool *toolset_get(const ToolSet *tools, const Operation *operation)
{
	return operation && operation->tool ? toolset_find(tools, operation->tool) : NULL;
}

/* To JSON Schema 5.0 is an integer, and some models' APIs know no other kind of number. */
static void make_whole_numbers_integers(const Json *arguments)
{
	for (size_t i = 0; i < json_count(arguments); i++) {
		Json *value = json_at(arguments, i);

		if (value->type != JSON_REAL || value->real < 0 || value->real > EXACT_REAL_MAX)
			continue;
		int64_t whole = (int64_t)value->real;
		if ((double)whole == value->real) {
			value->type = JSON_INTEGER;
			value->integer = whole;
		}
	}
}

int tool_check_arguments(const char *name, const Argument *declared, const Json *given, Error *error)
{
	/* The catalog adds no shared arguments to an operation that is local and global. */
	const Operation as_tool = {
		.name = name,
		.arguments = declared,
		.local = true,
		.global = true,
	};
	_cleanup_(buffer_clear) Buffer names = { 0 };

	if (catalog_check(&as_tool, given, error) == 0)
		return 0;
	if (error->hint[0])
		return -1;
	for (const Argument *argument = declared; argument->name; argument++)
		buffer_printf(&names, "%s%s%s", names.size ? ", " : "", argument->name, argument->required ? "" : "?");
	return error_hint(error, "call it again as %s(%s)", as_tool.name, buffer_text(&names));
}

Json *tool_make_params(const Tool *tool, Json *arguments, const Json *implied, Error *error)
{
	const Argument *declared;

	make_whole_numbers_integers(arguments);
	if (tool_check_arguments(tool->name, tool->arguments, arguments, error) < 0)
		return NULL;
	Json *params = json_new(JSON_OBJECT);
	for (size_t i = 0; (declared = catalog_argument(tool->operation, i)); i++) {
		const char *name = tool_argument_name(declared);
		const Json *given = name ? json_get(arguments, name) : NULL;

		if ((declared->form == FORM_IMPLIED || text_equal(declared->name, "sandbox_id")) &&
		    json_get(implied, declared->name))
			json_set(params, declared->name, json_copy(json_get(implied, declared->name)));
		if (!given || given->type == JSON_NULL)
			continue;
		if (declared->tool_takes_one)
			json_append(json_set(params, declared->name, json_new(JSON_ARRAY)),
				    json_detach(arguments, name));
		else
			json_set(params, declared->name, json_detach(arguments, name));
	}
	return params;
}
