#include "src/fleet/link/advert.h"

#include "src/base/text.h"

#define LIST_BYTES_MAX (14 * KIB)

typedef struct Member {
	const char *key;
	size_t offset;
} Member;

static const Member amounts[] = {
	{ "cpu_millis", offsetof(Amounts, cpu_millis) },
	{ "memory_bytes", offsetof(Amounts, memory_bytes) },
	{ "disk_bytes", offsetof(Amounts, disk_bytes) },
	{ "sessions", offsetof(Amounts, sessions) },
};

static const Member lists[] = {
	{ "labels", offsetof(Node, labels) },
	{ "warm", offsetof(Node, warm) },
	{ "images", offsetof(Node, images) },
	{ "anti_affinity_keys", offsetof(Node, anti_affinity_keys) },
};

/* The names are on the wire. */
static const char *const levels[] = {
	[ISOLATION_STANDARD] = "standard",
	[ISOLATION_STRICT] = "strict",
	[ISOLATION_MICROVM] = "microvm",
};

bool advert_word_is_valid(const char *text)
{
	size_t length = 0;

	while (text && (unsigned char)text[length] > ' ' && text[length] != '\x7f')
		length++;
	return length > 0 && length <= ADVERT_WORD_MAX && !text[length];
}

static Json *write_amounts(const Amounts *from)
{
	Json *json = json_new(JSON_OBJECT);

	for (size_t i = 0; i < ARRAY_SIZE(amounts); i++)
		json_set_integer(json, amounts[i].key, *(const int64_t *)((const char *)from + amounts[i].offset));
	return json;
}

static Json *write_list(const StringList *list)
{
	Json *json = json_new(JSON_ARRAY);
	size_t size = 0;

	ARRAY_FOREACH(text, list) {
		_cleanup_json_ Json *item = json_new_string(*text);

		size += json_written_size(item) + 1;
		if (size > LIST_BYTES_MAX || json->count == ADVERT_ITEMS_MAX)
			break;
		json_append(json, TAKE_POINTER(item));
	}
	return json;
}

Json *advert_write(const Node *node)
{
	Json *advert = json_new(JSON_OBJECT);

	json_set_boolean(advert, "worker", node->is_worker);
	json_set_string(advert, "region", node->region);
	json_set_string(advert, "isolation", levels[MAX(node->strongest, ISOLATION_STANDARD)]);
	json_set(advert, "capacity", write_amounts(&node->capacity));
	json_set(advert, "reserved", write_amounts(&node->reserved));
	json_set_integer(advert, "pressure", node->pressure);
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		json_set(advert, lists[i].key, write_list((const StringList *)((const char *)node + lists[i].offset)));
	return advert;
}

static int64_t read_number(const Json *object, const char *key, int64_t most)
{
	int64_t number = json_get_integer(object, key);

	return number < 0 ? 0 : MIN(number, most);
}

static void read_amounts(const Json *json, Amounts *to)
{
	for (size_t i = 0; i < ARRAY_SIZE(amounts); i++)
		*(int64_t *)((char *)to + amounts[i].offset) = read_number(json, amounts[i].key, AMOUNT_MAX);
}

static void read_list(const Json *json, StringList *list)
{
	JSON_FOREACH(item, json)
		if (item->type == JSON_STRING && item->length <= 2 * (size_t)ADVERT_WORD_MAX &&
		    list->count < ADVERT_ITEMS_MAX)
			strlist_add(list, item->string);
}

void advert_read(const Json *advert, Node *node)
{
	const char *region = json_get_string(advert, "region");

	node->is_worker = json_get_boolean(advert, "worker");
	node->region = advert_word_is_valid(region) ? xstrdup(region) : NULL;
	node->strongest = ISOLATION_STANDARD;
	for (Isolation level = ISOLATION_STANDARD; level < ARRAY_SIZE(levels); level++)
		if (text_equal(json_get_string(advert, "isolation"), levels[level]))
			node->strongest = level;
	read_amounts(json_get(advert, "capacity"), &node->capacity);
	read_amounts(json_get(advert, "reserved"), &node->reserved);
	node->pressure = read_number(advert, "pressure", PRESSURE_MAX);
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		read_list(json_get(advert, lists[i].key), (StringList *)((char *)node + lists[i].offset));
}
