#include "src/fleet/place/quota.h"

#include <inttypes.h>
#include <stdio.h>

#include "src/base/text.h"
#include "src/fleet/place/census.h"
#include "src/fleet/place/policy.h"
#include "src/supervisor/access/guard.h"
#include "src/supervisor/registry.h"

/* From a count to the record that it allows. */
static bool is_bounded(const Amounts *quota)
{
	return memcmp(quota, &(Amounts){ 0 }, sizeof(Amounts)) != 0;
}

static int read_quota(Request *request, const char *tenant, Amounts *quota, Error *error)
{
	_cleanup_settings_ Settings *settings =
		request->settings ? settings_ref(request->settings)
				  : settings_load(request->supervisor->instance.settings_path, NULL, error);

	return settings ? policy_read_quota(request->supervisor, settings, tenant, quota, error) : -1;
}

static ShortText format_amount(Resource resource, int64_t amount)
{
	ShortText text;

	if (resource == RESOURCE_MEMORY || resource == RESOURCE_DISK)
		return format_size((uint64_t)amount);
	snprintf(text.text, sizeof(text.text), "%.10g", (double)amount / (resource == RESOURCE_CPU ? 1000 : 1));
	return text;
}

/* A session without a limit could take any amount, whatever it was counted for. */
static int check_limited(const char *tenant, const Amounts *quota, const Terms *terms, Error *error)
{
	const Amounts limits = { terms->cpu_millis, terms->memory_bytes, terms->disk_bytes, 1 };

	for (Resource resource = 0; resource < RESOURCE_COUNT; resource++) {
		const char *name = resource_name(resource);

		if (!amount_of(quota, resource) || amount_of(&limits, resource))
			continue;
		error_set(error, ERROR_LIMIT, "the tenant %s has a quota of %s, and the session has no limit on that",
			  tenant, name);
		return error_hint(error, "give it --%s, or set '%s' under [session] in the settings", name, name);
	}
	return 0;
}

static Amounts total_of(const Census *census, const char *tenant)
{
	Amounts total = { 0 };

	ARRAY_FOREACH(resident, census)
		if (text_equal(resident->tenant, tenant))
			amounts_add(&total, &resident->demand);
	return total;
}

static int check_room(const char *tenant, const Amounts *quota, const Census *census, const Enrolment *enrolment,
		      Error *error)
{
	const Amounts used = total_of(census, tenant);
	const Amounts each = demand_of(enrolment->terms);
	const Amounts former = enrolment->former ? demand_of(enrolment->former) : (Amounts){ 0 };
	Amounts wanted = { 0 };

	for (size_t i = 0; i < enrolment->count; i++)
		amounts_add(&wanted, &each);
	for (Resource resource = 0; resource < RESOURCE_COUNT; resource++) {
		int64_t most = amount_of(quota, resource);
		int64_t more = amount_of(&wanted, resource) - amount_of(&former, resource);

		if (!most || more <= 0 || amount_of(&used, resource) + more <= most)
			continue;
		error_set(error, ERROR_LIMIT,
			  "the tenant %s has %s of its quota of %s in %s taken, and this needs %s more", tenant,
			  format_amount(resource, amount_of(&used, resource)).text, format_amount(resource, most).text,
			  resource_name(resource), format_amount(resource, more).text);
		return error_hint(error,
				  "publish or discard a session, or raise '%s' under [tenant %s] in the settings",
				  resource_name(resource), tenant);
	}
	return 0;
}

/* Placement has looked already, but another call may have chosen the same node since. A fork is not placed at all. */
static int check_apart(const char *tenant, const Census *census, const Enrolment *enrolment, Error *error)
{
	const Terms *terms = enrolment->terms;

	ARRAY_FOREACH(key, &terms->anti_affinity_keys) {
		_cleanup_free_ char *qualified = xasprintf("%s/%s", tenant, *key);
		bool taken = false;

		if (enrolment->former && strlist_contains(&enrolment->former->anti_affinity_keys, *key))
			continue;
		ARRAY_FOREACH(resident, census)
			taken |= text_equal(resident->node, terms->node) &&
				 strlist_contains(&resident->anti_affinity_keys, qualified);
		if (!taken)
			continue;
		error_set(error, ERROR_NO_CAPACITY, "%s has a session with the key %.100s already",
			  terms->node ?: "this machine", *key);
		return error_hint(error, "start a new session, which may be placed on another node");
	}
	return 0;
}

int quota_prepare(Request *request, const Terms *terms, Error *error)
{
	Amounts quota;

	if (read_quota(request, request->sandbox->tenant, &quota, error) < 0)
		return -1;
	if (request->asked && (is_bounded(&quota) || terms->anti_affinity_keys.count > 0))
		census_prepare(request->supervisor);
	return 0;
}

int quota_enrol(Request *request, Enrolment *enrolment, Error *error)
{
	const char *tenant = request->sandbox->tenant;
	_cleanup_census_ Census census = { 0 };
	Amounts quota;

	/* `restore` works whatever is wrong with the settings, but not for a tenant that they may bound. */
	if (read_quota(request, tenant, &quota, error) < 0)
		return request->settings || !text_equal(tenant, DEFAULT_TENANT) ? -1 : 0;
	if (!is_bounded(&quota) && enrolment->terms->anti_affinity_keys.count == 0)
		return 0;
	enrolment_hold(enrolment);
	/* Work from before a quota can still be restored and changed. */
	if ((!enrolment->former && request->operation != catalog_get(OPERATION_RESTORE) &&
	     check_limited(tenant, &quota, enrolment->terms, error) < 0) ||
	    census_take(request->supervisor, tenant, &census, error) < 0)
		return -1;
	return check_room(tenant, &quota, &census, enrolment, error) < 0
		       ? -1
		       : check_apart(tenant, &census, enrolment, error);
}

static void set_amounts(Json *object, const char *key, const Amounts *amounts, bool zero_is_none)
{
	static const char *const members[RESOURCE_COUNT] = { "cpu_millis", "memory_bytes", "disk_bytes", "sessions" };
	Json *json = json_set(object, key, json_new(JSON_OBJECT));

	for (Resource resource = 0; resource < RESOURCE_COUNT; resource++)
		if (!zero_is_none || amount_of(amounts, resource))
			json_set_integer(json, members[resource], amount_of(amounts, resource));
}

static void list_tenants(const Request *request, const Census *census, StringList *tenants)
{
	const char *own = access_tenant(request_access(request));

	strlist_add(tenants, own ?: DEFAULT_TENANT);
	if (own)
		return;
	ARRAY_FOREACH(resident, census)
		strlist_add_once(tenants, resident->tenant);
	ARRAY_FOREACH(line, &request->settings->extension_lines)
		if (text_equal(line->section, "tenant") && *line->name && !text_equal(line->name, ANY_TENANT))
			strlist_add_once(tenants, line->name);
	strlist_sort_paths(tenants);
}

int op_quota(Request *request, Error *error)
{
	_cleanup_(strlist_clear) StringList tenants = { 0 };
	_cleanup_census_ Census census = { 0 };
	Json *list = json_set(request->result, "tenants", json_new(JSON_ARRAY));

	census_prepare(request->supervisor);
	if (!(request->settings = settings_load(request->supervisor->instance.settings_path, NULL, error)) ||
	    census_take(request->supervisor, NULL, &census, error) < 0)
		return -1;
	list_tenants(request, &census, &tenants);
	ARRAY_FOREACH(tenant, &tenants) {
		const Amounts used = total_of(&census, *tenant);
		Json *item = json_append(list, json_new(JSON_OBJECT));
		Amounts quota;

		if (read_quota(request, *tenant, &quota, error) < 0)
			return -1;
		json_set_string(item, "name", *tenant);
		set_amounts(item, "reserved", &used, false);
		set_amounts(item, "quota", &quota, true);
	}
	return 0;
}
