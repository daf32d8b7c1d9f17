#include "src/mission/broker/models.h"

#include "src/base/text.h"
#include "src/mission/broker/protocol.h"
#include "src/mission/broker/url.h"
#include "src/mission/secrets/secrets.h"

#define PRICE_MAX INT64_C(100000000)
#define BLANKS " \t"

typedef struct Key Key;
struct Key {
	const char *section;
	const char *name;
	const char *member;
	bool (*take)(Json *item, const char *member, char *value);
	const char *example;
};

static bool take_protocols(Json *item, const char *member, char *value)
{
	static const char *const names[] = { "chat", "responses", "anthropic", "gemini" };
	Json *list = json_get(item, member) ?: json_set(item, member, json_new(JSON_ARRAY));
	char *rest;

	for (const char *word = strtok_r(value, BLANKS ",", &rest); word; word = strtok_r(NULL, BLANKS ",", &rest)) {
		size_t i = 0;

		while (i < ARRAY_SIZE(names) && !text_equal(names[i], word))
			i++;
		if (i == ARRAY_SIZE(names))
			return false;
		json_append(list, json_new_string(word));
	}
	return list->count > 0;
}

static bool take_url(Json *item, const char *member, char *value)
{
	Url url;

	if (!url_parse(value, &url) || strpbrk(value, "?#"))
		return false;
	while (text_ends_with(value, "/"))
		value[strlen(value) - 1] = '\0';
	json_set_string(item, member, value);
	return true;
}

static bool is_word(const char *text)
{
	return *text && is_printable(text) && !strchr(text, ' ');
}

/* A key that was written here by mistake nearly always has a '-', and must not be repeated in any message. */
static bool take_secret(Json *item, const char *member, char *value)
{
	json_set_string(item, member, value);
	return is_word(value) && !strchr(value, '-');
}

static bool take_auth(Json *item, const char *member, char *value)
{
	json_set_boolean(item, member, text_equal(value, "bearer"));
	return text_equal(value, "bearer") || text_equal(value, "key");
}

static bool take_link(Json *item, const char *member, char *value)
{
	char *rest;
	const char *provider = strtok_r(value, BLANKS, &rest);
	const char *model = provider ? strtok_r(NULL, BLANKS, &rest) : NULL;
	Json *link = json_append(json_get(item, member), json_new(JSON_OBJECT));

	json_set_string(link, "provider", provider);
	if (model)
		json_set_string(link, "model", model);
	return provider && (!model || (is_word(model) && !strtok_r(NULL, BLANKS, &rest)));
}

static bool take_price(Json *item, const char *member, char *value)
{
	int64_t price;

	if (!parse_thousandths(value, &price) || price < 0 || price > PRICE_MAX)
		return false;
	json_set_integer(item, member, price);
	return true;
}

static bool take_boolean(Json *item, const char *member, char *value)
{
	bool truth;

	if (!parse_boolean(value, &truth))
		return false;
	json_set_boolean(item, member, truth);
	return true;
}

#define PRICE_EXAMPLE "US dollars for a million tokens, such as 2.5"

static const Key keys[] = {
	{ "provider", "protocol", "protocols", take_protocols, "chat, responses, anthropic or gemini, or several" },
	{ "provider", "url", "url", take_url,
	  "a base URL without a user or a query, such as https://api.openai.com/v1" },
	{ "provider", "secret", "secret", take_secret, "the name that you gave to 'ephrun secret set'" },
	{ "provider", "auth", "bearer", take_auth, "key or bearer" },
	{ "model", "provider", "chain", take_link, "a provider's name, and perhaps what the model is called there" },
	{ "model", "input_price", "input_usd_millis", take_price, PRICE_EXAMPLE },
	{ "model", "output_price", "output_usd_millis", take_price, PRICE_EXAMPLE },
	{ "model", "cache_read_price", "cache_read_usd_millis", take_price, PRICE_EXAMPLE },
	{ "model", "cache_write_price", "cache_write_usd_millis", take_price, PRICE_EXAMPLE },
	{ "model", "defer", "defer", take_boolean, "yes or no" },
};

static Json *find_item(const Json *list, const char *name)
{
	for (size_t i = 0; i < list->count; i++)
		if (text_equal(json_get_string(list->items[i], "name"), name))
			return list->items[i];
	return NULL;
}

static Json *add_item(Json *list, const char *name, bool is_model)
{
	Json *item = json_append(list, json_new(JSON_OBJECT));

	json_set_string(item, "name", name);
	if (is_model) {
		json_set(item, "chain", json_new(JSON_ARRAY));
		json_set_boolean(item, "defer", false);
	}
	return item;
}

static int read_line(const Supervisor *supervisor, const SettingLine *line, Json *order, Error *error)
{
	bool is_model = text_equal(line->section, "model");
	Json *list = json_get(order, is_model ? "models" : "providers");
	_cleanup_free_ char *value = xstrdup(line->value);

	if (!is_word(line->name) || *line->name == *OWN_PROVIDER)
		return missions_bad_setting(supervisor, line, "one word for the section's name", error);
	Json *item = find_item(list, line->name) ?: add_item(list, line->name, is_model);
	for (const Key *key = keys; key < keys + ARRAY_SIZE(keys); key++)
		if (text_equal(key->section, line->section) && text_equal(key->name, line->key))
			return key->take(item, key->member, value)
				       ? 0
				       : missions_bad_setting(supervisor, line, key->example, error);
	return missions_bad_setting(
		supervisor, line,
		is_model ? "provider, defer, input_price, output_price, cache_read_price or cache_write_price"
			 : "protocol, url, secret or auth",
		error);
}

static int check_model(const Json *model, const Json *providers, Error *error)
{
	const char *name = json_get_string(model, "name");

	if (!json_get(model, "input_usd_millis") != !json_get(model, "output_usd_millis"))
		return error_set(error, ERROR_SETTINGS, "[model %s] needs both input_price and output_price", name);
	JSON_FOREACH(link, json_get(model, "chain"))
		if (!find_item(providers, json_get_string(link, "provider")))
			return error_set(error, ERROR_SETTINGS, "[model %s] names %s, and there is no [provider %s]",
					 name, json_get_string(link, "provider"), json_get_string(link, "provider"));
	return 0;
}

static int check_whole(const Json *order, Error *error)
{
	JSON_FOREACH(provider, json_get(order, "providers"))
		if (!json_get(provider, "url") || !json_get(provider, "protocols"))
			return error_set(error, ERROR_SETTINGS, "[provider %s] needs a url and a protocol",
					 json_get_string(provider, "name"));
	JSON_FOREACH(model, json_get(order, "models"))
		if (check_model(model, json_get(order, "providers"), error) < 0)
			return -1;
	return 0;
}

static bool may_go_to(const Secret *secret, const Authority *server)
{
	return secret->hosts.count == 0 || hosts_include(&secret->hosts, server);
}

static int set_key(Json *provider, const char *name, const char *key, Error *error)
{
	if (!is_word(key))
		return error_set(error, ERROR_USAGE, "%s is no key: it must be one word of ASCII", name);
	json_set_string(provider, "key", key);
	return 0;
}

static int load_key(Supervisor *supervisor, Json *provider, const char *name, Error *error)
{
	_cleanup_(secret_clear) Secret secret = { 0 };
	Url url = { 0 };

	if (secret_load(supervisor, name, &secret, error) < 0)
		return -1;
	if (!url_parse(json_get_string(provider, "url"), &url) || !may_go_to(&secret, &url.authority))
		return error_set(error, ERROR_FORBIDDEN, "the secret %s is bound to other hosts than %s", name,
				 url.authority.host.text);
	return set_key(provider, name, secret.value, error);
}

static int read_lines(Supervisor *supervisor, const Settings *settings, Json *order, Error *error)
{
	json_set(order, "providers", json_new(JSON_ARRAY));
	json_set(order, "models", json_new(JSON_ARRAY));
	ARRAY_FOREACH(line, &settings->extension_lines)
		if ((text_equal(line->section, "model") || text_equal(line->section, "provider")) &&
		    read_line(supervisor, line, order, error) < 0)
			return -1;
	if (check_whole(order, error) < 0)
		return error_context(error, "%s", supervisor->instance.settings_path);
	return 0;
}

int models_check_settings(Supervisor *supervisor, const Settings *settings, Error *error)
{
	_cleanup_json_ Json *order = json_new(JSON_OBJECT);

	return read_lines(supervisor, settings, order, error);
}

int models_read(Supervisor *supervisor, const Settings *settings, Json *order, Error *error)
{
	if (read_lines(supervisor, settings, order, error) < 0)
		return -1;
	const Json *providers = json_get(order, "providers");
	for (size_t i = 0; i < providers->count; i++) {
		const char *secret = json_get_string(providers->items[i], "secret");
		Error fault;

		if (secret && load_key(supervisor, providers->items[i], secret, &fault) < 0)
			json_set_string(providers->items[i], "fault", fault.message);
	}
	return 0;
}

int models_add_own(Supervisor *supervisor, const Json *own, Json *order, Error *error)
{
	_cleanup_json_ Json *provider = json_new(JSON_OBJECT);
	_cleanup_free_ char *protocols = xstrdup_or_null(json_get_string(own, "protocols"));
	_cleanup_free_ char *url = xstrdup_or_null(json_get_string(own, "url"));
	const char *name = json_get_string(own, "key_name");
	const char *key = json_get_string(own, "key");
	Error fault;

	if (!protocols || !url)
		return 0;
	if (!take_protocols(provider, "protocols", protocols) || !take_url(provider, "url", url)) {
		error_set(error, ERROR_USAGE,
			  "cannot use the provider that the agent's profile and your variables name");
		return error_hint(error, "give its base URL with http:// or https://, and without a user or a query");
	}
	json_set_string(provider, "name", OWN_PROVIDER);
	json_set_boolean(provider, "bearer", name && text_ends_with(name, "_TOKEN"));
	if ((key    ? set_key(provider, name ?: "what was given", key, &fault)
	     : name ? load_key(supervisor, provider, name, &fault)
		    : 0) < 0) {
		if (fault.code != ERROR_NOT_FOUND)
			json_set_string(provider, "fault", fault.message);
		else if (text_after(url, "https://"))
			return 0;
	}
	json_append(json_get(order, "providers"), TAKE_POINTER(provider));
	return 0;
}
