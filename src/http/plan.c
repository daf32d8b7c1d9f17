#include "src/http/plan.h"

#include <arpa/inet.h>

#include "src/base/clock.h"
#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/text.h"
#include "src/catalog/catalog.h"
#include "src/http/protocol.h"
#include "src/http/share/config.h"

#define PEM_FILE_MAX (64 * KIB)
#define NAMES_MAX 64
#define USUAL_CONNECTIONS 4096
#define USUAL_TIMEOUT_MS (30 * SECOND_MS)
#define BOM "\xef\xbb\xbf"

static const struct {
	const char *argument;
	const char *key;
} keys[] = {
	{ "address", "address" },
	{ "port", "port" },
	{ "certificate", "certificate" },
	{ "key", "key" },
	{ "url", "url" },
	{ "behind_proxy", "behind_proxy" },
	{ "hosts", "host" },
	{ "origins", "origin" },
	{ "max_connections", "max_connections" },
	{ "timeout_ms", "timeout" },
};

void serve_plan_clear(ServePlan *plan)
{
	json_free(plan->order);
	*plan = (ServePlan){ 0 };
}

bool serve_plan_takes(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (text_equal(keys[i].argument, name))
			return true;
	return false;
}

static const Argument *find_key(const char *key, Error *error)
{
	_cleanup_(buffer_clear) Buffer all = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		if (text_equal(keys[i].key, key))
			return catalog_find_argument(catalog_get(OPERATION_SERVE), keys[i].argument);
		buffer_printf(&all, "%s%s", i > 0 ? ", " : "", keys[i].key);
	}
	error_set(error, ERROR_SETTINGS, "[http] has no key '%.100s'", key);
	error_hint(error, "its keys are %s", all.data);
	return NULL;
}

/* A relative path starts beside the settings. */
static char *settle_path(const Instance *instance, const char *path)
{
	_cleanup_free_ char *directory = path_parent(instance->settings_path);
	const char *in_home = text_after(path, "~/");
	const char *home = getenv("HOME");

	return in_home && home ? path_join(home, in_home) : path_absolute(directory, path);
}

static int take_line(const Instance *instance, const SettingLine *line, Json *options, Error *error)
{
	const Argument *argument = find_key(line->key, error);
	int64_t number = 0;
	bool truth = false;

	if (!argument)
		return -1;
	if (*line->name)
		return error_set(error, ERROR_SETTINGS, "[http] takes no name");
	if (argument->list) {
		Json *list =
			json_get(options, argument->name) ?: json_set(options, argument->name, json_new(JSON_ARRAY));
		_cleanup_free_ char *words = xstrdup(line->value);

		for (char *rest = words, *word; (word = strsep(&rest, ", \t"));)
			if (*word)
				json_append(list, json_new_string(word));
	} else if (argument->type == VALUE_BOOLEAN) {
		if (!parse_boolean(line->value, &truth))
			return error_set(error, ERROR_SETTINGS, "'%s' must be yes or no", line->key);
		json_set_boolean(options, argument->name, truth);
	} else if (argument->type == VALUE_INTEGER || argument->type == VALUE_DURATION) {
		bool is_time = argument->type == VALUE_DURATION;

		if (!(is_time ? parse_duration : parse_integer)(line->value, &number))
			return error_set(error, ERROR_SETTINGS, "'%s' must be %s, not '%.100s'", line->key,
					 is_time ? "a time such as 30s" : "a whole number", line->value);
		json_set_integer(options, argument->name, number);
	} else {
		_cleanup_free_ char *path = argument->type == VALUE_PATH ? settle_path(instance, line->value) : NULL;

		json_set_string(options, argument->name, path ?: line->value);
	}
	return catalog_check(catalog_get(OPERATION_SERVE), options, error);
}

static int take_lines(const Instance *instance, const Settings *settings, Json *options, Error *error)
{
	ARRAY_FOREACH(line, &settings->extension_lines) {
		if (text_equal(line->section, "http") && take_line(instance, line, options, error) < 0) {
			error->code = ERROR_SETTINGS;
			return error_context(error, "%s:%d", instance->settings_path, line->number);
		}
	}
	return 0;
}

static int read_settings(const Instance *instance, Json *options, Error *error)
{
	_cleanup_settings_ Settings *settings = settings_load(instance->settings_path, NULL, error);

	return settings ? take_lines(instance, settings, options, error) : -1;
}

int serve_plan_check_settings(Supervisor *supervisor, const Settings *settings, Error *error)
{
	_cleanup_json_ Json *options = json_new(JSON_OBJECT);

	return take_lines(&supervisor->instance, settings, options, error);
}

/* Also sets the origin to that at which this machine reaches the address. */
static int plan_address(ServePlan *plan, const char *given, bool secure, Error *error)
{
	bool bracketed = given[0] == '[' && text_ends_with(given, "]");
	_cleanup_free_ char *text = bracketed ? xstrndup(given + 1, strlen(given) - 2) : xstrdup(given);
	SocketAddress *address = &plan->address;
	bool everywhere;

	if (inet_pton(AF_INET, strcasecmp(text, "localhost") == 0 ? "127.0.0.1" : text, &address->in.sin_addr) == 1) {
		address->in.sin_family = AF_INET;
		inet_ntop(AF_INET, &address->in.sin_addr, plan->address_text, sizeof(plan->address_text));
		everywhere = address->in.sin_addr.s_addr == INADDR_ANY;
	} else if (inet_pton(AF_INET6, text, &address->in6.sin6_addr) == 1) {
		address->in6.sin6_family = AF_INET6;
		inet_ntop(AF_INET6, &address->in6.sin6_addr, plan->address_text, sizeof(plan->address_text));
		everywhere = IN6_IS_ADDR_UNSPECIFIED(&address->in6.sin6_addr);
	} else {
		error_set(error, ERROR_USAGE, "'%.100s' is not an IP address", given);
		return error_hint(error, "give one of this machine's, or 0.0.0.0 for all; the port has its own flag");
	}
	_cleanup_free_ char *host = xasprintf(address->any.sa_family == AF_INET ? "%s" : "[%s]", plan->address_text);
	origin_parse_authority(host, secure, &plan->origin);
	plan->public = !origin_is_loopback(&plan->origin);

	char name[HOST_NAME_LENGTH_MAX + 1] = "";
	if (everywhere &&
	    (gethostname(name, sizeof(name) - 1) < 0 || !origin_parse_authority(name, secure, &plan->origin)))
		origin_parse_authority("localhost", secure, &plan->origin);
	plan->origin.port = 0;
	return 0;
}

static int parse_url(const char *url, Origin *origin, Error *error)
{
	if (origin_parse(url, origin))
		return 0;
	error_set(error, ERROR_USAGE, "'%.200s' is not of the form https://HOST[:PORT]", url);
	return error_hint(error, "give the scheme, and no path or wildcard");
}

static int plan_url(ServePlan *plan, const Json *options, bool secure, Error *error)
{
	const char *url = json_get_string(options, "url");
	bool proxied = json_get_boolean(options, "behind_proxy");

	if (plan->public && !secure && !proxied) {
		error_set(error, ERROR_USAGE, "%s is beyond loopback, and tokens would cross the network unencrypted",
			  plan->address_text);
		return error_hint(error,
				  "give --certificate and --key, or --behind-proxy and --url if a proxy provides TLS");
	}
	if (url && parse_url(url, &plan->origin, error) < 0)
		return -1;
	if (proxied && !(url && plan->origin.secure)) {
		error_set(error, ERROR_USAGE, "behind a proxy, it has to know the proxy's https URL");
		return error_hint(error, "add --url https://HOST");
	}
	if (origin_is_loopback(&plan->origin))
		return 0;
	plan->public = true;
	if (plan->origin.secure)
		return 0;
	error_set(error, ERROR_USAGE, "tokens would cross the network unencrypted on their way to %s",
		  plan->origin.host);
	return error_hint(error, "give an https URL");
}

static int plan_names(ServePlan *plan, const Json *options, Error *error)
{
	Json *hosts = json_set(plan->order, "hosts", json_new(JSON_ARRAY));
	Json *origins = json_set(plan->order, "origins", json_new(JSON_ARRAY));
	Origin origin;

	if (json_count(json_get(options, "hosts")) + json_count(json_get(options, "origins")) > NAMES_MAX)
		return error_set(error, ERROR_LIMIT, "there may be %d hosts and origins at most", NAMES_MAX);
	JSON_FOREACH(host, json_get(options, "hosts")) {
		if (!origin_parse_authority(host->string, false, &origin)) {
			error_set(error, ERROR_USAGE, "'%.200s' is not a host's name", host->string);
			return error_hint(error, "give it without a scheme or a wildcard");
		}
		json_append(hosts, json_new_string(origin.host));
	}
	JSON_FOREACH(given, json_get(options, "origins")) {
		if (parse_url(given->string, &origin, error) < 0)
			return -1;
		_cleanup_free_ char *text = origin_format(&origin);
		json_append(origins, json_new_string(text));
	}
	return 0;
}

/* A session's pages must never have the console's origin, or one that it trusts. */
static int check_apart_from_shares(const Instance *instance, const ServePlan *plan, Error *error)
{
	static const char *const lists[] = { "hosts", "origins" };

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		JSON_FOREACH(place, json_get(plan->order, lists[i]))
			if (share_check_console(instance, place->string, error) < 0)
				return -1;
	return share_check_console(instance, plan->origin.host, error);
}

static int plan_pem(ServePlan *plan, const Json *options, const char *name, Error *error)
{
	_cleanup_(buffer_clear) Buffer content = { 0 };
	const char *path = json_get_string(options, name);

	if (!path) {
		error_set(error, ERROR_USAGE, "TLS needs both a certificate and its key");
		return error_hint(error, "add --%s FILE", name);
	}
	/* A FIFO must not hold the supervisor up. */
	_cleanup_close_ int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd < 0 || read_all(fd, PEM_FILE_MAX, &content) < 0)
		return error_errno(error, "cannot read the %s %s", name, path);
	const char *text = text_after(buffer_text(&content), BOM) ?: buffer_text(&content);
	if (!strstr(text, text_equal(name, "key") ? "PRIVATE KEY-----" : "-----BEGIN CERTIFICATE-----")) {
		error_set(error, ERROR_USAGE, "%s holds no %s in PEM form", path, name);
		return error_hint(error, "such a file has a line that starts with -----BEGIN");
	}
	json_set_string(plan->order, name, text);
	return 0;
}

int serve_plan_make(const Instance *instance, const Json *flags, ServePlan *plan, Error *error)
{
	_cleanup_json_ Json *options = json_new(JSON_OBJECT);

	if (read_settings(instance, options, error) < 0)
		return -1;
	json_set_all(options, flags);
	bool secure = json_get(options, "certificate") || json_get(options, "key");

	plan->port = json_get(options, "port") ? (int)json_get_integer(options, "port") : SERVE_PORT_NOT_GIVEN;
	plan->order = json_new(JSON_OBJECT);
	json_set_integer(plan->order, "version", HTTPD_VERSION);
	json_set_string(plan->order, "state_directory", instance->state_directory);
	json_set_string(plan->order, "settings_path", instance->settings_path);
	json_set_string(plan->order, "socket_path", instance->socket_path);
	json_set_integer(plan->order, "max_connections",
			 json_get_integer(options, "max_connections") ?: USUAL_CONNECTIONS);
	json_set_integer(plan->order, "timeout_ms", json_get_integer(options, "timeout_ms") ?: USUAL_TIMEOUT_MS);
	if (plan_address(plan, json_get_string(options, "address") ?: "127.0.0.1", secure, error) < 0 ||
	    plan_url(plan, options, secure, error) < 0 || plan_names(plan, options, error) < 0 ||
	    check_apart_from_shares(instance, plan, error) < 0)
		return -1;
	if (secure && (plan_pem(plan, options, "certificate", error) < 0 || plan_pem(plan, options, "key", error) < 0))
		return -1;
	return 0;
}

char *serve_plan_url(const ServePlan *plan, int port)
{
	Origin origin = plan->origin;

	origin.port = origin.port ?: (unsigned)port;
	return origin_format(&origin);
}
