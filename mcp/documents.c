#include "mcp/documents.h"

#include "mcp/tools.h"
#include "src/base/text.h"

Json *documents_list_resources(const MappedSet *set)
{
	Json *list = json_new(JSON_ARRAY);

	for (const MappedResource *resource = set->resources; resource->uri; resource++) {
		Json *entry = json_append(list, json_new(JSON_OBJECT));

		json_set_string(entry, "uri", resource->uri);
		json_set_string(entry, "name", resource->name);
		json_set_string(entry, "description", resource->description);
		json_set_string(entry, "mimeType", resource->type);
	}
	return list;
}

Json *documents_list_prompts(const MappedSet *set)
{
	Json *list = json_new(JSON_ARRAY);

	for (const MappedPrompt *prompt = set->prompts; prompt->name; prompt++) {
		Json *entry = json_append(list, json_new(JSON_OBJECT));

		json_set_string(entry, "name", prompt->name);
		json_set_string(entry, "description", prompt->description);
		Json *arguments = json_set(entry, "arguments", json_new(JSON_ARRAY));
		for (const Argument *argument = prompt->arguments; argument->name; argument++) {
			Json *item = json_append(arguments, json_new(JSON_OBJECT));

			json_set_string(item, "name", argument->name);
			json_set_string(item, "description", argument->help);
			json_set_boolean(item, "required", argument->required);
		}
	}
	return list;
}

const MappedResource *documents_find_resource(const MappedSet *set, const char *uri)
{
	for (const MappedResource *resource = set->resources; resource->uri; resource++)
		if (text_equal(resource->uri, uri))
			return resource;
	return NULL;
}

Json *documents_read(const MappedResource *resource, const char *text)
{
	Json *result = json_new(JSON_OBJECT);
	Json *content = json_append(json_set(result, "contents", json_new(JSON_ARRAY)), json_new(JSON_OBJECT));

	json_set_string(content, "uri", resource->uri);
	json_set_string(content, "mimeType", resource->type);
	json_set_string(content, "text", text);
	return result;
}

Json *documents_get_prompt(const MappedSet *set, const char *name, const Json *arguments, Error *error)
{
	_cleanup_(buffer_clear) Buffer text = { 0 };
	_cleanup_json_ Json *given = json_new(JSON_OBJECT);
	const MappedPrompt *prompt = set->prompts;

	while (prompt->name && !text_equal(prompt->name, name))
		prompt++;
	if (!prompt->name) {
		error_set(error, ERROR_NOT_FOUND, "there is no prompt '%.100s'", name ?: "");
		return NULL;
	}
	/* A form sends "" for a field that was left empty. */
	JSON_FOREACH(member, arguments && arguments->type == JSON_OBJECT ? arguments : NULL)
		if (member->type != JSON_STRING || member->length > 0)
			json_set(given, member->key, json_copy(member));
	if (tool_check_arguments(prompt->name, prompt->arguments, given, error) < 0)
		return NULL;
	prompt->write(given, &text);

	Json *result = json_new(JSON_OBJECT);
	json_set_string(result, "description", prompt->description);
	Json *message = json_append(json_set(result, "messages", json_new(JSON_ARRAY)), json_new(JSON_OBJECT));
	json_set_string(message, "role", "user");
	Json *content = json_set(message, "content", json_new(JSON_OBJECT));
	json_set_string(content, "type", "text");
	json_set_string(content, "text", buffer_text(&text));
	return result;
}
