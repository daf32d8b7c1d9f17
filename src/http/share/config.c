#include "src/http/share/config.h"

#include "netns/proxy_http.h"
#include "src/base/clock.h"
#include "src/base/text.h"
#include "src/catalog/catalog.h"
#include "src/supervisor/settings.h"

#define USUAL_LISTEN "127.0.0.1:7412"
#define USUAL_TTL_MS DAY_MS

static bool take_domain(ShareConfig *config, const char *value)
{
	HostName name;

	if (!host_name_parse(text_after(value, "*.") ?: value, &name) ||
	    strlen(name.text) >= HOST_NAME_LENGTH_MAX - SHARE_NAME_MAX)
		return false;
	replace_string(&config->domain, xstrdup(name.text));
	return true;
}

static bool take_scheme(ShareConfig *config, const char *value)
{
	config->encrypted = strcasecmp(value, "https") == 0;
	return config->encrypted || strcasecmp(value, "http") == 0;
}

static bool take_port(ShareConfig *config, const char *value)
{
	return port_parse(value, &config->port);
}

static bool take_listen(ShareConfig *config, const char *value)
{
	Authority place;
	Address address;

	if (value[0] == '/') {
		replace_string(&config->listen, xstrdup(value));
		return strlen(value) <= SHARE_LISTEN_MAX;
	}
	if (!authority_parse(value, 0, &place) ||
	    !address_parse(text_equal(place.host.text, "localhost") ? "127.0.0.1" : place.host.text, &address))
		return false;
	replace_string(&config->listen, xstrdup(address_format_with_port(&address, place.port).text));
	return true;
}

static bool take_ttl(ShareConfig *config, const char *value)
{
	return parse_duration(value, &config->ttl_ms) &&
	       config->ttl_ms <= catalog_find_argument(catalog_get(OPERATION_SHARE_CREATE), "ttl_ms")->maximum;
}

/* `ephrun http` checks these two, as it must its flags. */
static bool take_relay(ShareConfig *config, const char *value)
{
	replace_string(&config->relay, xstrdup(value));
	return *value;
}

static bool take_relay_directory(ShareConfig *config, const char *value)
{
	replace_string(&config->relay_directory, xstrdup(value));
	return *value == '/';
}

static const struct {
	const char *key;
	bool (*take)(ShareConfig *config, const char *value);
	const char *example;
} keys[] = {
	{ "domain", take_domain, "'domain = share.example.com', without a scheme or a port" },
	{ "scheme", take_scheme, "'scheme = https' or 'scheme = http'" },
	{ "port", take_port, "'port = 8443'" },
	{ "listen", take_listen, "'listen = " USUAL_LISTEN "', or the absolute path of a socket in 107 bytes at most" },
	{ "ttl", take_ttl, "'ttl = 8h', or 0 for as long as the session" },
	{ "relay", take_relay, "'relay = ephrun-relay@relay.example.com'" },
	{ "relay_directory", take_relay_directory, "'relay_directory = /run/ephrun-relay'" },
};

static int take_line(const SettingLine *line, ShareConfig *config, Error *error)
{
	for (size_t i = 0; i < ARRAY_SIZE(keys) && !*line->name; i++) {
		if (!text_equal(keys[i].key, line->key))
			continue;
		if (keys[i].take(config, line->value))
			return 0;
		error_set(error, ERROR_SETTINGS, "cannot use '%s = %.200s' in [share]", line->key, line->value);
		return error_hint(error, "write %s", keys[i].example);
	}
	error_set(error, ERROR_SETTINGS, "cannot use '%.100s' in [share%s%.100s]", line->key, *line->name ? " " : "",
		  line->name);
	return error_hint(error, "[share] has domain, scheme, port, listen, ttl, relay and relay_directory");
}

void share_config_clear(ShareConfig *config)
{
	free(config->domain);
	free(config->listen);
	free(config->relay);
	free(config->relay_directory);
	*config = (ShareConfig){ 0 };
}

static int take_lines(const Instance *instance, const Settings *settings, ShareConfig *config, Error *error)
{
	*config = (ShareConfig){ .encrypted = true, .listen = xstrdup(USUAL_LISTEN), .ttl_ms = USUAL_TTL_MS };
	ARRAY_FOREACH(line, &settings->extension_lines)
		if (text_equal(line->section, "share") && take_line(line, config, error) < 0)
			return error_context(error, "%s:%d", instance->settings_path, line->number);
	return 0;
}

int share_config_load(const Instance *instance, ShareConfig *config, Error *error)
{
	_cleanup_settings_ Settings *settings = settings_load(instance->settings_path, NULL, error);

	return settings ? take_lines(instance, settings, config, error) : -1;
}

int share_config_check_console(const ShareConfig *config, const char *place, Error *error)
{
	const char *start = strstr(place, "://") ? strstr(place, "://") + strlen("://") : place;
	_cleanup_free_ char *text = xstrndup(start, strcspn(start, ":/"));
	HostName host;

	if (!config->domain || !host_name_parse(text, &host))
		return 0;
	_cleanup_free_ char *suffix = xasprintf(".%s", config->domain);
	if (!text_equal(host.text, config->domain) && !text_ends_with(host.text, suffix))
		return 0;
	error_set(error, ERROR_SETTINGS,
		  "%s, a host of the console, lies in %s, where any shared session's pages are served", host.text,
		  config->domain);
	return error_hint(error, "give 'domain' under [share] a domain that serves nothing else");
}

static int check_http_line(const ShareConfig *config, const SettingLine *line, Error *error)
{
	_cleanup_free_ char *words = xstrdup(line->value);

	if (!text_equal(line->key, "url") && !text_equal(line->key, "host") && !text_equal(line->key, "origin"))
		return 0;
	for (char *rest = words, *word; (word = strsep(&rest, ", \t"));)
		if (share_config_check_console(config, word, error) < 0)
			return -1;
	return 0;
}

int share_config_require(const Instance *instance, ShareConfig *config, Error *error)
{
	_cleanup_settings_ Settings *settings = settings_load(instance->settings_path, NULL, error);

	if (!settings || take_lines(instance, settings, config, error) < 0)
		return -1;
	if (!config->domain) {
		error_set(error, ERROR_UNSUPPORTED, "sharing is not set up: the settings name no domain for it");
		return error_hint(error,
				  "write 'domain = share.example.com' under [share] in %s, and put an edge proxy in "
				  "front; 'ephrun port' gives a URL for this machine alone",
				  instance->settings_path);
	}
	ARRAY_FOREACH(line, &settings->extension_lines)
		if (text_equal(line->section, "http") && check_http_line(config, line, error) < 0)
			return error_context(error, "%s:%d", instance->settings_path, line->number);
	return 0;
}

int share_check_console(const Instance *instance, const char *place, Error *error)
{
	_cleanup_(share_config_clear) ShareConfig config = { 0 };

	return share_config_load(instance, &config, error) < 0 ? 0 : share_config_check_console(&config, place, error);
}

char *share_config_url(const ShareConfig *config, const char *name)
{
	Buffer url = { 0 };

	buffer_printf(&url, "%s://%s.%s", config->encrypted ? "https" : "http", name, config->domain);
	if (config->port && config->port != (config->encrypted ? HTTPS_PORT : HTTP_PORT))
		buffer_printf(&url, ":%u", config->port);
	return buffer_take(&url);
}
