/* The user's settings, or a project's, which a session can publish and which must grant nothing. */
#include "src/supervisor/settings.h"

#include "tests/fuzz/fuzz.h"

static void check_grants_nothing(const Settings *settings)
{
	const Terms *bounds = &settings->bounds;

	REQUIRE(terms_are_empty(&settings->terms) && !settings->apply && !settings->cgroup);
	REQUIRE(settings->env.count + settings->upstream.count + settings->mcp_allow.count == 0);
	REQUIRE(settings->profiles.count + settings->apply_in.count + settings->policy.link.count == 0);
	REQUIRE(bounds->allow.count + bounds->host_ports.count + bounds->binds.count + bounds->read_only_binds.count ==
		0);
	REQUIRE(!bounds->image && !bounds->rootfs && !bounds->may_publish);
}

/* Terms are stored with a session as JSON. */
static void check_stored(const Terms *terms)
{
	_cleanup_json_ Json *json = json_new(JSON_OBJECT);
	_cleanup_(terms_clear) Terms again = { 0 };

	terms_to_json(terms, json);
	terms_from_json(json, &again);
	REQUIRE(terms_equal(terms, &again));
}

void fuzz_settings(Buffer *input)
{
	_cleanup_(profile_list_clear) ProfileList profiles = { 0 };
	bool of_project = fuzz_choice(input) & 1;
	Error error;

	settings_library_init();
	_cleanup_settings_ Settings *settings =
		of_project ? settings_parse_project(input, &error) : settings_load(fuzz_file(input), NULL, &error);
	if (!settings) {
		REQUIRE(error.code == ERROR_SETTINGS && error.message[0]);
		return;
	}
	if (of_project)
		check_grants_nothing(settings);
	check_stored(of_project ? &settings->bounds : &settings->terms);
	if (settings->profiles.count > 0)
		profile_load_all(&settings->profiles, &profiles);
}
