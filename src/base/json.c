#include "src/base/json.h"

#include <string.h>

Json *json_new(JsonType type)
{
	Json *json = xcalloc(1, sizeof(Json));

	json->type = type;
	return json;
}

Json *json_new_integer(int64_t value)
{
	Json *json = json_new(JSON_INTEGER);

	json->integer = value;
	return json;
}

Json *json_new_bytes(const char *data, size_t size)
{
	Json *json = json_new(JSON_STRING);

	json->string = xmalloc(size + 1);
	if (size > 0)
		memcpy(json->string, data, size);
	json->string[size] = '\0';
	json->length = size;
	return json;
}

Json *json_new_string(const char *text)
{
	return text ? json_new_bytes(text, strlen(text)) : json_new(JSON_NULL);
}

Json *json_new_strings(const StringList *list)
{
	Json *array = json_new(JSON_ARRAY);

	ARRAY_FOREACH(item, list)
		json_append(array, json_new_string(*item));
	return array;
}

static bool is_container(const Json *json)
{
	return json && (json->type == JSON_ARRAY || json->type == JSON_OBJECT);
}

Json *json_copy(const Json *json)
{
	if (json->type == JSON_STRING)
		return json_new_bytes(json->string, json->length);
	Json *copy = json_new(json->type);
	if (!is_container(json)) {
		*copy = *json;
		copy->key = NULL;
		return copy;
	}
	for (size_t i = 0; i < json->count; i++)
		json_append(copy, json_copy(json->items[i]))->key = xstrdup_or_null(json->items[i]->key);
	return copy;
}

void json_free(Json *json)
{
	if (!json)
		return;
	if (is_container(json)) {
		for (size_t i = 0; i < json->count; i++)
			json_free(json->items[i]);
		free(json->items);
	} else if (json->type == JSON_STRING) {
		free(json->string);
	}
	free(json->key);
	free(json);
}

Json *json_append(Json *array, Json *value)
{
	*ARRAY_PUSH(array) = value;
	return value;
}

/* The last one, as most readers take it where a key is repeated. */
static Json **find_member(const Json *object, const char *key)
{
	if (!object || object->type != JSON_OBJECT)
		return NULL;
	for (size_t i = object->count; i > 0; i--)
		if (strcmp(object->items[i - 1]->key, key) == 0)
			return &object->items[i - 1];
	return NULL;
}

Json *json_set(Json *object, const char *key, Json *value)
{
	Json **slot = find_member(object, key);

	replace_string(&value->key, xstrdup(key));
	if (!slot)
		return json_append(object, value);
	json_free(*slot);
	*slot = value;
	return value;
}

void json_set_string(Json *object, const char *key, const char *text)
{
	json_set(object, key, json_new_string(text));
}

void json_set_integer(Json *object, const char *key, int64_t value)
{
	json_set(object, key, json_new_integer(value));
}

void json_set_boolean(Json *object, const char *key, bool value)
{
	json_set(object, key, json_new(JSON_BOOLEAN))->boolean = value;
}

void json_set_all(Json *object, const Json *other)
{
	JSON_FOREACH(member, other)
		json_set(object, member->key, json_copy(member));
}

Json *json_detach(Json *object, const char *key)
{
	Json **slot = find_member(object, key);

	if (!slot)
		return NULL;
	Json *value = *slot;
	object->count--;
	memmove(slot, slot + 1, (size_t)(object->items + object->count - slot) * sizeof(Json *));
	replace_string(&value->key, NULL);
	return value;
}

Json *json_get(const Json *object, const char *key)
{
	Json **slot = find_member(object, key);

	return slot ? *slot : NULL;
}

const char *json_get_string(const Json *object, const char *key)
{
	const Json *value = json_get(object, key);

	return value && value->type == JSON_STRING ? value->string : NULL;
}

int64_t json_get_integer(const Json *object, const char *key)
{
	const Json *value = json_get(object, key);

	return value && value->type == JSON_INTEGER ? value->integer : 0;
}

bool json_get_boolean(const Json *object, const char *key)
{
	const Json *value = json_get(object, key);

	return value && value->type == JSON_BOOLEAN && value->boolean;
}

void json_get_strings(const Json *object, const char *key, StringList *list)
{
	JSON_FOREACH(item, json_get(object, key))
		if (item->type == JSON_STRING)
			strlist_add(list, item->string);
}

size_t json_count(const Json *json)
{
	return is_container(json) ? json->count : 0;
}

Json *json_at(const Json *json, size_t index)
{
	return index < json_count(json) ? json->items[index] : NULL;
}

Json *json_from_error(const Error *error)
{
	Json *json = json_new(JSON_OBJECT);

	json_set_string(json, "code", error_code_name(error->code));
	json_set_string(json, "message", error->message);
	json_set_string(json, "hint", error->hint);
	return json;
}

int json_to_error(const Json *json, Error *error)
{
	const char *message = json_get_string(json, "message");
	const char *hint = json_get_string(json, "hint");

	error_set(error, error_code_from_name(json_get_string(json, "code")), "%s",
		  message ? message : "no cause given");
	return error_hint(error, "%s", hint ? hint : "");
}
