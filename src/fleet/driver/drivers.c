#include "src/fleet/driver/drivers.h"

#include <ctype.h>

#include "src/base/clock.h"
#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/text.h"
#include "src/fleet/driver/driver.h"
#include "src/fleet/driver/guests.h"
#include "src/supervisor/settings.h"

#define DRIVERS_MAX 16
#define OPTION_PREFIX "EPHRUN_DRIVER_"
/* The user may be mending one. */
#define FAULT_KEPT_MS (30 * SECOND_MS)

static const struct {
	const char *key;
	int64_t default_ms;
} timeouts[] = {
	{ "probe_timeout", 30 * SECOND_MS },
	{ "create_timeout", 2 * MINUTE_MS },
	{ "transfer_timeout", 5 * MINUTE_MS },
	{ "delete_timeout", MINUTE_MS },
};

static struct {
	pthread_mutex_t lock;
	Json *drivers;
	uint64_t digest;
	int64_t good_until_ms;
} cache = { .lock = PTHREAD_MUTEX_INITIALIZER };

static bool is_name(const char *text, const char *others)
{
	for (const char *at = text; *at; at++)
		if (!isalnum((unsigned char)*at) && !strchr(others, *at))
			return false;
	return *text && strlen(text) <= 64;
}

static Json *find_or_add(Json *drivers, const char *name)
{
	for (size_t i = 0; i < drivers->count; i++)
		if (text_equal(json_get_string(drivers->items[i], "name"), name))
			return drivers->items[i];
	_cleanup_free_ char *program = xasprintf("ephrun-driver-%s", name);
	Json *driver = json_append(drivers, json_new(JSON_OBJECT));
	Error ignored;
	_cleanup_free_ char *shipped = instance_find_program(program, &ignored);

	json_set_string(driver, "name", name);
	json_set_string(driver, "program", shipped);
	json_set(driver, "environment", json_new(JSON_ARRAY));
	for (size_t i = 0; i < ARRAY_SIZE(timeouts); i++)
		json_set_integer(driver, timeouts[i].key, timeouts[i].default_ms);
	return driver;
}

static int bad_value(const SettingLine *line, const char *example, Error *error)
{
	error_set(error, ERROR_SETTINGS, "'%.100s' is no value for %s", line->value, line->key);
	return error_hint(error, "write %s", example);
}

static int take_line(const Supervisor *supervisor, Json *drivers, const SettingLine *line, Error *error)
{
	const char *home = strlist_find_variable(&supervisor->environment, "HOME");
	_cleanup_free_ char *value =
		home && text_after(line->value, "~/") ? path_join(home, line->value + 2) : xstrdup(line->value);
	int64_t time;

	if (!is_name(line->name, "-_.") || !is_name(line->key, "_")) {
		error_set(error, ERROR_SETTINGS, "a driver needs a plain name, and so does each of its keys");
		return error_hint(error, "write [driver qemu], for example");
	}
	Json *driver = find_or_add(drivers, line->name);
	if (drivers->count > DRIVERS_MAX)
		return error_set(error, ERROR_SETTINGS, "there can be at most %d drivers", DRIVERS_MAX);
	if (text_equal(line->key, "program")) {
		json_set_string(driver, "program", value);
		return *value == '/' ? 0 : bad_value(line, "a path that starts with / or ~/", error);
	}
	for (size_t i = 0; i < ARRAY_SIZE(timeouts); i++) {
		if (!text_equal(line->key, timeouts[i].key))
			continue;
		if (!parse_duration(value, &time) || time <= 0 || time > DAY_MS)
			return bad_value(line, "a time of up to a day, such as 30s or 5m", error);
		json_set_integer(driver, line->key, time);
		return 0;
	}
	_cleanup_free_ char *variable = xasprintf(OPTION_PREFIX "%s=%s", line->key, value);
	for (char *at = variable; *at != '='; at++)
		*at = (char)toupper((unsigned char)*at);
	json_append(json_get(driver, "environment"), json_new_string(variable));
	return 0;
}

static Json *read_settings(const Supervisor *supervisor, const Settings *settings, Error *error)
{
	_cleanup_json_ Json *drivers = json_new(JSON_ARRAY);

	ARRAY_FOREACH(line, &settings->extension_lines) {
		if (text_equal(line->section, "driver") && take_line(supervisor, drivers, line, error) < 0) {
			error_context(error, "%s:%d", supervisor->instance.settings_path, line->number);
			return NULL;
		}
	}
	return TAKE_POINTER(drivers);
}

int drivers_check_settings(Supervisor *supervisor, const Settings *settings, Error *error)
{
	_cleanup_json_ Json *drivers = read_settings(supervisor, settings, error);

	return drivers ? 0 : -1;
}

/* Changes with their settings and their programs. */
static uint64_t digest_of(const Json *drivers)
{
	_cleanup_(buffer_clear) Buffer text = { 0 };

	json_write(&text, drivers);
	JSON_FOREACH(driver, drivers) {
		struct stat status;

		if (stat(json_get_string(driver, "program") ?: "", &status) == 0)
			buffer_append(&text, &status.st_ctim, sizeof(status.st_ctim));
	}
	return hash_bytes(HASH_START, text.data, text.size);
}

static bool has_word(const Json *driver, const char *key, const char *word)
{
	JSON_FOREACH(item, json_get(json_get(driver, "facts"), key))
		if (text_equal(item->string, word))
			return true;
	return false;
}

bool driver_has_action(const Json *driver, const char *action)
{
	return has_word(driver, "actions", action);
}

static bool driver_takes_images(const Json *driver)
{
	return has_word(driver, "features", "image");
}

static int examine(Supervisor *supervisor, Json *driver, Error *error)
{
	const char *name = json_get_string(driver, "name");

	if (!json_get_string(driver, "program")) {
		error_set(error, ERROR_SETTINGS, "the driver %s has no program, and ephrun ships none of that name",
			  name);
		return error_hint(error, "add 'program = PATH' to its section");
	}
	Json *facts = guests_probe(supervisor, driver, error);
	if (!facts)
		return -1;
	json_set(driver, "facts", facts);
	if (!has_word(driver, "tiers", "microvm")) {
		error_set(error, ERROR_UNSUPPORTED, "the driver %s does not offer the tier microvm", name);
		return error_hint(error, "use one that does");
	}
	if (driver_has_action(driver, "import") &&
	    (driver_has_action(driver, "export") || driver_has_action(driver, "attach")))
		return 0;
	error_set(error, ERROR_UNSUPPORTED, "the driver %s cannot move files", name);
	return error_hint(error,
			  "it needs the actions 'import' and 'export', and its probe must list them in 'actions'; "
			  "see drivers.md in ephrun's manual");
}

Json *drivers_list(Supervisor *supervisor, bool afresh, Error *error)
{
	_cleanup_settings_ Settings *settings = settings_load(supervisor->instance.settings_path, NULL, error);
	_cleanup_json_ Json *drivers = settings ? read_settings(supervisor, settings, error) : NULL;

	if (!drivers || drivers->count == 0)
		return TAKE_POINTER(drivers);
	const uint64_t digest = digest_of(drivers);
	bool faulty = false;
	HOLD(&cache.lock);

	if (!afresh && cache.drivers && cache.digest == digest && monotonic_ms() < cache.good_until_ms)
		return json_copy(cache.drivers);
	for (size_t i = 0; i < drivers->count; i++) {
		Error fault;

		if (examine(supervisor, drivers->items[i], &fault) == 0)
			continue;
		json_set(drivers->items[i], "fault", json_from_error(&fault));
		faulty = true;
	}
	json_free(cache.drivers);
	cache.drivers = json_copy(drivers);
	cache.digest = digest;
	cache.good_until_ms = faulty ? monotonic_ms() + FAULT_KEPT_MS : INT64_MAX;
	return TAKE_POINTER(drivers);
}

Json *drivers_choose(Supervisor *supervisor, bool for_image, Error *error)
{
	_cleanup_json_ Json *drivers = drivers_list(supervisor, false, error);
	const char *usable = NULL;

	JSON_FOREACH(driver, drivers) {
		if (json_get(driver, "fault"))
			continue;
		if (!for_image || driver_takes_images(driver))
			return json_copy(driver);
		usable = usable ?: json_get_string(driver, "name");
	}
	if (usable) {
		error_set(error, ERROR_UNSUPPORTED, "the driver %s cannot make a guest from an image", usable);
		error_hint(error, "leave out --image, or use a driver whose probe lists 'image' in 'features'");
	} else if (json_count(drivers) > 0) {
		json_to_error(json_get(json_at(drivers, 0), "fault"), error);
	} else if (drivers) {
		error_set(error, ERROR_UNSUPPORTED, "no driver is set up for the microvm level");
		error_hint(error, "add a [driver NAME] to your settings; see drivers.md in ephrun's manual");
	}
	return NULL;
}

int driver_probe_microvm(Supervisor *supervisor, Error *error)
{
	_cleanup_json_ Json *driver = drivers_choose(supervisor, false, error);

	return driver ? 0 : -1;
}

void drivers_forget(void)
{
	json_free(TAKE_POINTER(cache.drivers));
}
