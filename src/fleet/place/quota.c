#include "src/fleet/place/quota.h"

#include <inttypes.h>
#include <stdio.h>

#include "src/base/text.h"
#include "src/fleet/place/census.h"
#include "src/fleet/place/policy.h"
#include "src/supervisor/access/guard.h"
#include "src/supervisor/registry.h"

/* What a change of limits has been allowed, and has yet to record. */
typedef struct Claim {
	const Enrolment *enrolment;
	const char *tenant; /* its sandbox's */
	Amounts more;
} Claim;

static pthread_mutex_t claims_lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
	Claim *items;
	size_t count;
	size_t capacity;
} claims;

static void drop_claim(const Enrolment *enrolment)
{
	HOLD(&claims_lock);

	for (size_t i = 0; i < claims.count; i++)
		if (claims.items[i].enrolment == enrolment)
			claims.items[i] = claims.items[--claims.count];
	if (claims.count > 0)
		return;
	free(TAKE_POINTER(claims.items));
	claims.capacity = 0;
}

static void add_claim(const char *tenant, const Amounts *more, Enrolment *enrolment)
{
	HOLD(&claims_lock);

	*ARRAY_PUSH(&claims) = (Claim){ enrolment, tenant, *more };
	enrolment->ended = drop_claim;
}

static Amounts claimed_by(const char *tenant)
{
	HOLD(&claims_lock);
	Amounts total = { 0 };

	ARRAY_FOREACH(claim, &claims)
		if (text_equal(claim->tenant, tenant))
			amounts_add(&total, &claim->more);
	return total;
}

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

static Amounts limits_of(const Terms *terms)
{
	return (Amounts){ terms->cpu_millis, terms->memory_bytes, terms->disk_bytes, 1 };
}

/* A session without a limit could take any amount, whatever it was counted for. One from before a quota may go on. */
static int check_limited(const char *tenant, const Amounts *quota, const Enrolment *enrolment, Error *error)
{
	const Amounts limits = limits_of(enrolment->terms);
	const Amounts former = enrolment->former ? limits_of(enrolment->former) : *quota;

	for (Resource resource = 0; resource < RESOURCE_COUNT; resource++) {
		const char *name = resource_name(resource);

		if (!amount_of(quota, resource) || amount_of(&limits, resource) || !amount_of(&former, resource))
			continue;
		error_set(error, ERROR_LIMIT, "the tenant %s has a quota of %s, so the session needs a limit on that",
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

static Amounts growth_of(const Enrolment *enrolment)
{
	const Amounts each = demand_of(enrolment->terms);
	const Amounts former = enrolment->former ? demand_of(enrolment->former) : (Amounts){ 0 };
	Amounts more = { 0 };

	for (size_t i = 0; i < enrolment->count; i++)
		amounts_add(&more, &each);
	for (Resource resource = 0; resource < RESOURCE_COUNT; resource++)
		*amount_at(&more, resource) = MAX(amount_of(&more, resource) - amount_of(&former, resource), 0);
	return more;
}

static int check_room(const char *tenant, const Amounts *quota, const Amounts *used, const Amounts *growth,
		      Error *error)
{
	for (Resource resource = 0; resource < RESOURCE_COUNT; resource++) {
		int64_t most = amount_of(quota, resource);
		int64_t more = amount_of(growth, resource);

		if (!most || !more || amount_of(used, resource) + more <= most)
			continue;
		error_set(error, ERROR_LIMIT,
			  "the tenant %s has %s of its quota of %s in %s taken, and this needs %s more", tenant,
			  format_amount(resource, amount_of(used, resource)).text, format_amount(resource, most).text,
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
	/* Work from before a quota can still be restored. */
	if (request->operation != catalog_get(OPERATION_RESTORE) && check_limited(tenant, &quota, enrolment, error) < 0)
		return -1;
	/* It locks only sandboxes that it finds unloaded, and ours is loaded, so two of us cannot wait for each other.
	 */
	census_prepare(request->supervisor);
	enrolment_hold(enrolment);
	/* Before the census, so that a change that is recorded in between counts twice and is not missed. */
	Amounts used = claimed_by(tenant);
	if (census_take(request->supervisor, tenant, &census, error) < 0)
		return -1;
	const Amounts recorded = total_of(&census, tenant);
	const Amounts growth = growth_of(enrolment);
	amounts_add(&used, &recorded);
	if (check_room(tenant, &quota, &used, &growth, error) < 0 || check_apart(tenant, &census, enrolment, error) < 0)
		return -1;
	if (enrolment->former)
		add_claim(tenant, &growth, enrolment);
	return 0;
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
