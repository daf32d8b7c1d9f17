#include "src/mission/broker/order.h"

#include "src/base/base64.h"
#include "src/mission/broker/forge.h"
#include "src/mission/broker/models.h"
#include "src/mission/secrets/secrets.h"

static void set_budget(Json *ticket, const char *key, const Budget *budget)
{
	Json *json = json_set(ticket, key, json_new(JSON_OBJECT));

	json_set_integer(json, "tokens", budget->tokens);
	json_set_integer(json, "usd_millis", budget->usd_millis);
}

void ticket_set_charter(Json *ticket, const Charter *charter)
{
	Json *own = json_set(ticket, "own_provider", json_new(JSON_OBJECT));

	json_set_string(own, "protocols", charter->fallback.protocols);
	json_set_string(own, "url", charter->fallback.url);
	json_set_string(own, "key", charter->fallback.key);
	json_set_string(own, "key_name", charter->fallback.key_name);
	json_set_string(ticket, "mission", charter->mission);
	json_set_string(ticket, "project", charter->project);
	set_budget(ticket, "mission_budget", &charter->mission_budget);
	set_budget(ticket, "project_budget", &charter->project_budget);
	json_set(ticket, "repositories", json_new_strings(&charter->repositories));
}

char *ticket_seal(Supervisor *supervisor, const Json *ticket, Error *error)
{
	_cleanup_(buffer_clear) Buffer plain = { 0 };
	_cleanup_(buffer_clear) Buffer sealed = { 0 };
	Buffer text = { 0 };

	json_write(&plain, ticket);
	if (secrets_seal(supervisor, &plain, &sealed, error) < 0)
		return NULL;
	base64_encode(&text, sealed.data, sealed.size);
	return buffer_take(&text);
}

Json *ticket_unseal(Supervisor *supervisor, const char *sealed, Error *error)
{
	_cleanup_(buffer_clear) Buffer bytes = { 0 };
	_cleanup_(buffer_clear) Buffer plain = { 0 };

	if (!base64_decode(&bytes, sealed, strlen(sealed))) {
		error_format(error, ERROR_FAILED, "the record of a pass for the gateway is damaged");
		return NULL;
	}
	if (secrets_unseal(supervisor, &bytes, &plain, error) < 0)
		return NULL;
	return json_parse(buffer_text(&plain), plain.size, error);
}

static void copy_member(Json *to, const Json *from, const char *key)
{
	if (json_get(from, key))
		json_set(to, key, json_copy(json_get(from, key)));
}

/* A slip in an edit of the settings should not end the missions that are running. */
static int add_models(Supervisor *supervisor, const Settings *settings, const Json *ticket, const Json *former,
		      Json *order, Error *error)
{
	if (models_read(supervisor, settings, order, error) == 0)
		return models_add_own(supervisor, json_get(ticket, "own_provider"), order, error);
	if (!json_get(former, "models"))
		return -1;
	copy_member(order, former, "models");
	copy_member(order, former, "providers");
	return 0;
}

/* The same in each session of the mission, since its deferred requests outlive those. */
static int add_queue_key(Supervisor *supervisor, const char *mission, Json *order, Error *error)
{
	_cleanup_free_ char *purpose = xasprintf("deferred requests of %s", mission);
	_cleanup_free_ char *key = secrets_derive_key(supervisor, purpose, error);

	if (!key)
		return -1;
	json_set_string(order, "queue_key", key);
	return 0;
}

Json *order_draw_up(Supervisor *supervisor, const Json *ticket, const StringList *secrets, const Json *former,
		    Error *error)
{
	static const char *const kept[] = { "token",   "upstream",	 "mission",
					    "project", "mission_budget", "project_budget" };
	_cleanup_settings_ Settings *settings = missions_settings(supervisor, error);
	_cleanup_(strlist_clear) StringList repositories = { 0 };
	_cleanup_json_ Json *order = json_new(JSON_OBJECT);
	const char *mission = json_get_string(ticket, "mission");

	for (size_t i = 0; i < ARRAY_SIZE(kept); i++)
		copy_member(order, ticket, kept[i]);
	json_get_strings(ticket, "repositories", &repositories);
	if (!settings ||
	    (mission && (add_models(supervisor, settings, ticket, former, order, error) < 0 ||
			 add_queue_key(supervisor, mission, order, error) < 0)) ||
	    forge_add_to_order(supervisor, settings, &repositories, secrets, order, error) < 0)
		return NULL;
	return TAKE_POINTER(order);
}

bool order_gives_anything(const Json *order)
{
	return json_count(json_get(order, "providers")) > 0 || json_get(order, "forge");
}
