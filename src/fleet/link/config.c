#include "src/fleet/link/config.h"

#include <ctype.h>
#include <limits.h>

#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/text.h"
#include "src/fleet/link/advert.h"
#include "src/fleet/link/protocol.h"
#include "src/supervisor/settings.h"

#define URLS_MAX 16
#define LABELS_MAX 48
#define REPLICAS_MAX 5
#define SEPARATORS ", \t"

typedef struct Key Key;

typedef struct Reading {
	const Instance *instance;
	FleetConfig *config;
	const Key *key;
} Reading;

struct Key {
	const char *name;
	int (*take)(const Reading *reading, const char *value, Error *error);
	size_t offset; /* of a number in FleetConfig */
	bool (*parse)(const char *text, int64_t *number);
	const char *example;
};

void fleet_config_clear(FleetConfig *config)
{
	json_free(config->join);
	free(config->region);
	strlist_clear(&config->labels);
	*config = (FleetConfig){ 0 };
}

static int bad_value(const Reading *reading, const char *value, Error *error)
{
	error_set(error, ERROR_SETTINGS, "'%.100s' will not do for %s in [fleet]", value, reading->key->name);
	return error_hint(error, "write %s", reading->key->example);
}

static bool is_host_and_port(const char *text)
{
	size_t length = text[0] == '[' ? 1 + strspn(text + 1, "0123456789abcdef:.")
				       : strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789-_.");
	int64_t port;

	if (text[0] == '[' && text[length++] != ']')
		return false;
	return length > 0 && length < HOST_NAME_MAX * 4 &&
	       (!text[length] ||
		(text[length] == ':' && parse_integer(text + length + 1, &port) && port > 0 && port <= UINT16_MAX));
}

static int take_urls(const Reading *reading, const char *value, Error *error)
{
	_cleanup_free_ char *copy = xstrdup(value);
	Json *urls = json_get(reading->config->join, "urls");

	if (strchr(value, '@')) {
		error_set(error, ERROR_SETTINGS,
			  "url in [fleet] must not hold credentials, since it is shown and logged");
		return error_hint(error, "write user = NAME and password_file = PATH instead");
	}
	for (char *at = copy; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	for (char *state, *url = strtok_r(copy, SEPARATORS, &state); url; url = strtok_r(NULL, SEPARATORS, &state)) {
		if (text_ends_with(url, "/"))
			url[strlen(url) - 1] = '\0';
		const char *secure = text_after(url, "tls://");
		const char *host = secure ?: text_after(url, "nats://") ?: url;

		if (!is_host_and_port(host) || json_count(urls) >= URLS_MAX)
			return bad_value(reading, url, error);
		_cleanup_free_ char *whole = xasprintf("%s://%s", secure ? "tls" : "nats", host);
		json_append(urls, json_new_string(whole));
		if (secure)
			json_set_boolean(reading->config->join, "encrypted", true);
	}
	return 0;
}

static int take_name(const Reading *reading, const char *value, Error *error)
{
	if (!node_name_is_valid(value) || text_equal(value, NODE_AUTO))
		return bad_value(reading, value, error);
	json_set_string(reading->config->join, "name", value);
	return 0;
}

static int take_user(const Reading *reading, const char *value, Error *error)
{
	if (!advert_word_is_valid(value) || strpbrk(value, "\"\\"))
		return bad_value(reading, value, error);
	json_set_string(reading->config->join, "user", value);
	return 0;
}

static int take_worker(const Reading *reading, const char *value, Error *error)
{
	return parse_boolean(value, &reading->config->is_worker) ? 0 : bad_value(reading, value, error);
}

static int take_region(const Reading *reading, const char *value, Error *error)
{
	if (!advert_word_is_valid(value))
		return bad_value(reading, value, error);
	replace_string(&reading->config->region, xstrdup(value));
	return 0;
}

static int take_labels(const Reading *reading, const char *value, Error *error)
{
	_cleanup_free_ char *copy = xstrdup(value);

	for (char *state, *word = strtok_r(copy, SEPARATORS, &state); word; word = strtok_r(NULL, SEPARATORS, &state)) {
		if (word[0] == '=' || !strchr(word, '=') || !advert_word_is_valid(word) ||
		    reading->config->labels.count >= LABELS_MAX)
			return bad_value(reading, word, error);
		strlist_add_once(&reading->config->labels, word);
	}
	return 0;
}

static int take_amount(const Reading *reading, const char *value, Error *error)
{
	int64_t *amount = (int64_t *)((char *)reading->config + reading->key->offset);

	return reading->key->parse(value, amount) && *amount > 0 && *amount <= AMOUNT_MAX
		       ? 0
		       : bad_value(reading, value, error);
}

static int take_lease(const Reading *reading, const char *value, Error *error)
{
	int64_t lease_ms;

	if (!parse_duration(value, &lease_ms) || lease_ms < LEASE_MIN_MS || lease_ms > LEASE_MAX_MS)
		return bad_value(reading, value, error);
	json_set_integer(reading->config->join, "lease_ms", lease_ms);
	return 0;
}

static int take_replicas(const Reading *reading, const char *value, Error *error)
{
	int64_t replicas;

	if (!parse_integer(value, &replicas) || replicas < 1 || replicas > REPLICAS_MAX)
		return bad_value(reading, value, error);
	json_set_integer(reading->config->join, "replicas", replicas);
	return 0;
}

static int take_path(const Reading *reading, const char *value, Error *error)
{
	_cleanup_free_ char *directory = path_parent(reading->instance->settings_path);
	const char *home = getenv("HOME");
	const char *in_home = home && home[0] == '/' ? text_after(value, "~/") : NULL;

	if (!*value || strlen(value) >= PATH_MAX)
		return bad_value(reading, value, error);
	_cleanup_free_ char *path = path_absolute(in_home ? home : directory, in_home ?: value);
	json_set_string(reading->config->join, reading->key->name, path);
	if (text_after(reading->key->name, "tls_"))
		json_set_boolean(reading->config->join, "encrypted", true);
	return 0;
}

static bool lies_in(const char *path, const char *directory)
{
	_cleanup_free_ char *real = directory ? path_real(directory) : NULL;

	return real && !text_equal(real, "/") && path_below(path, real);
}

static int take_secret_path(const Reading *reading, const char *value, Error *error)
{
	static const char *const shown[] = { "/etc", "/opt", "/usr", "/nix", "/gnu", "/home/linuxbrew" };

	if (take_path(reading, value, error) < 0)
		return -1;
	_cleanup_free_ char *path = path_real(json_get_string(reading->config->join, reading->key->name));
	if (!path || lies_in(path, reading->instance->state_directory) || lies_in(path, getenv("HOME")))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(shown); i++) {
		if (lies_in(path, shown[i])) {
			error_set(error, ERROR_SETTINGS, "%s in [fleet] lies in %s, which every session can read",
				  reading->key->name, shown[i]);
			return error_hint(error, "move %s into your home, which is hidden from them", path);
		}
	}
	return 0;
}

#define AMOUNT(name, member, parse, example)                                     \
	{                                                                        \
		name, take_amount, offsetof(FleetConfig, member), parse, example \
	}

static const Key keys[] = {
	{ "url", take_urls, .example = "nats://HOST:PORT or tls://HOST:PORT, up to 16 of them" },
	{ "name", take_name, .example = "up to 63 letters, digits, '-' and '_', other than 'auto'" },
	{ "worker", take_worker, .example = "yes or no" },
	{ "region", take_region, .example = "one word, such as eu-west" },
	{ "labels", take_labels, .example = "up to 48 of KEY=VALUE, with spaces between them" },
	AMOUNT("cpus", capacity.cpu_millis, parse_thousandths, "a number, such as 8 or 1.5"),
	AMOUNT("memory", capacity.memory_bytes, parse_size, "a size, such as 32G"),
	AMOUNT("disk", capacity.disk_bytes, parse_size, "a size, such as 500G"),
	AMOUNT("sessions", capacity.sessions, parse_integer, "a number from 1 on"),
	AMOUNT("cache", cache_bytes, parse_size, "a size, such as 20G"),
	{ "lease", take_lease, .example = "a time from 1s to 10m" },
	{ "replicas", take_replicas, .example = "a number from 1 to 5" },
	{ "tls_ca", take_path, .example = "a file's path" },
	{ "tls_cert", take_path, .example = "a file's path" },
	{ "tls_key", take_secret_path, .example = "a file's path" },
	{ "user", take_user, .example = "one word" },
	{ "password_file", take_secret_path, .example = "a file's path" },
	{ "credentials", take_secret_path, .example = "a file's path" },
};

static int take_line(const Instance *instance, const SettingLine *line, FleetConfig *config, Error *error)
{
	_cleanup_(buffer_clear) Buffer all = { 0 };

	if (line->name[0]) {
		error_set(error, ERROR_SETTINGS, "[fleet] takes no name, as a supervisor is in one fleet");
		return error_hint(error, "write [fleet], and name = NAME beneath it");
	}
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		if (text_equal(keys[i].name, line->key))
			return keys[i].take(&(Reading){ instance, config, &keys[i] }, line->value, error);
		buffer_printf(&all, "%s%s", i > 0 ? ", " : "", keys[i].name);
	}
	error_set(error, ERROR_SETTINGS, "unknown key '%.100s' in [fleet]", line->key);
	return error_hint(error, "the keys are %s", buffer_text(&all));
}

static int check_whole(const Json *join, Error *error)
{
	static const char *const needs[][2] = { { "tls_cert", "tls_key" },
						{ "tls_key", "tls_cert" },
						{ "user", "password_file" } };

	if (json_count(json_get(join, "urls")) == 0 || !json_get(join, "name")) {
		error_set(error, ERROR_SETTINGS, "[fleet] lacks its %s", json_get(join, "name") ? "url" : "name");
		return error_hint(error, "write url = nats://HOST:4222 for the server, and name = NAME for this node");
	}
	for (size_t i = 0; i < ARRAY_SIZE(needs); i++) {
		if (json_get(join, needs[i][0]) && !json_get(join, needs[i][1])) {
			error_set(error, ERROR_SETTINGS, "[fleet] has %s without %s", needs[i][0], needs[i][1]);
			return error_hint(error, "write both, or neither");
		}
	}
	return 0;
}

int fleet_config_load(const Instance *instance, FleetConfig *config, bool *in_section, Error *error)
{
	_cleanup_settings_ Settings *settings = settings_load(instance->settings_path, NULL, error);

	*in_section = settings != NULL;
	if (!settings)
		return -1;
	ARRAY_FOREACH(line, &settings->extension_lines) {
		if (!text_equal(line->section, "fleet"))
			continue;
		if (!config->join) {
			*config = (FleetConfig){ .join = control_new("join"), .is_worker = true };
			json_set(config->join, "urls", json_new(JSON_ARRAY));
		}
		if (take_line(instance, line, config, error) < 0)
			return error_context(error, "%s:%d", instance->settings_path, line->number);
	}
	if (config->join && check_whole(config->join, error) < 0)
		return error_context(error, "%s", instance->settings_path);
	return 0;
}
