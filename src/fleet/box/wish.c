#include "src/fleet/box/wish.h"

#include <inttypes.h>

#include "runtime/image/name.h"
#include "runtime/image/store.h"
#include "src/fleet/box/describe.h"
#include "src/fleet/box/records.h"
#include "src/supervisor/access/guard.h"
#include "src/supervisor/image/nspawn_file.h"
#include "src/supervisor/limits/limits.h"

#define TTL_DEFAULT_MS HOUR_MS
#define TUNNELS_MAX 32
#define PAIRS_MAX 256
#define PAIRS_SIZE_MAX (64 * KIB)

static const struct {
	const char *term;
	const char *name; /* in the tools */
	int64_t unit;
	const char *flag;
	size_t offset;
} limits[] = {
	{ "cpu_millis", "cpu_millis", 1, "cpus", offsetof(Terms, cpu_millis) },
	{ "memory_bytes", "memory_mib", MIB, "memory", offsetof(Terms, memory_bytes) },
	{ "disk_limit_bytes", "disk_mib", MIB, "disk", offsetof(Terms, disk_bytes) },
	{ "pids", "pids", 1, "pids", offsetof(Terms, pids) },
	{ "ttl_ms", "ttl_seconds", SECOND_MS, "ttl", offsetof(Terms, ttl_ms) },
};

static const char *const network_modes[] = {
	[NETWORK_DENY] = "deny", [NETWORK_RESTRICTED] = "restricted", [NETWORK_OPEN] = "open"
};

static bool is_bounded(const Request *request)
{
	return guard_holds(request) || json_get(request->params, "granted_terms");
}

static int64_t limit_in(const Terms *terms, size_t index)
{
	return *(const int64_t *)(const void *)((const char *)terms + limits[index].offset);
}

/* What a session of this caller's would get by itself. */
static void find_most(const Request *request, const Settings *settings, Terms *most)
{
	_cleanup_(terms_clear) Terms granted = { 0 };
	const char *ignored;

	terms_from_json(json_get(request->params, "granted_terms"), &granted);
	terms_overlay(most, &settings->terms);
	terms_overlay(most, &granted);
	terms_tighten(most, &settings->bounds, &ignored);
	most->network =
		MAX(most->network, most->allow.count + most->host_ports.count > 0 ? NETWORK_RESTRICTED : NETWORK_DENY);
	const CgroupLimits usual = ceilings_for(&request->supervisor->cgroups, most);
	most->memory_bytes = most->memory_bytes ?: usual.memory_bytes;
	most->pids = most->pids ?: usual.pids;
}

static int suggest_grant(const Request *request, const char *flag, Error *error)
{
	if (guard_holds(request))
		return error_hint(error, "ask for less; the user can allow more under [session] in their settings");
	return error_hint(error, "ask for less; the user can allow more by starting the MCP server with --%s", flag);
}

static void add_all(Json *terms, const Json *from, const char *key)
{
	JSON_FOREACH(item, json_get(from, key))
		json_append(json_get(terms, key) ?: json_set(terms, key, json_new(JSON_ARRAY)), json_copy(item));
}

static int choose_network(const Request *request, const Terms *most, Json *terms, Error *error)
{
	const char *asked = json_get_string(request->params, "network_mode");
	NetworkMode mode = NETWORK_OPEN;

	if (json_count(json_get(request->params, "allow")) > 0 && (is_bounded(request) || text_equal(asked, "deny")))
		return error_set(error, ERROR_USAGE,
				 "'allow' is for the user alone, and not for a network that is denied");
	add_all(terms, request->params, "allow");
	if (!asked)
		return 0;
	while (mode > NETWORK_DENY && !text_equal(network_modes[mode], asked))
		mode--;
	/* An agent's profile names the hosts that it needs. */
	bool is_profiles = mode == NETWORK_RESTRICTED && json_get_string(request->params, "task");
	if (is_bounded(request) && mode > most->network && !is_profiles) {
		error_set(error, ERROR_FORBIDDEN, "the network '%s' is more than this caller may have, which is '%s'",
			  asked, network_mode_name(most->network));
		return suggest_grant(request, mode == NETWORK_OPEN ? "net open" : "allow HOST", error);
	}
	if (mode == NETWORK_DENY) {
		json_free(json_detach(terms, "allow"));
		json_free(json_detach(terms, "host_ports"));
	}
	json_set_string(terms, "network", asked);
	return 0;
}

static int choose_limits(const Request *request, const Terms *most, Json *terms, Error *error)
{
	json_set_integer(terms, "ttl_ms", most->ttl_ms > 0 ? MIN(most->ttl_ms, TTL_DEFAULT_MS) : TTL_DEFAULT_MS);
	for (size_t i = 0; i < ARRAY_SIZE(limits); i++) {
		int64_t bound = is_bounded(request) ? limit_in(most, i) : 0;

		if (bound > 0 && json_get_integer(request->params, limits[i].term) > bound) {
			error_set(error, ERROR_FORBIDDEN, "this caller may have at most %" PRId64 " as %s",
				  bound / limits[i].unit, limits[i].name);
			return suggest_grant(request, limits[i].flag, error);
		}
		box_copy(terms, request->params, limits[i].term);
	}
	return 0;
}

static size_t rank_sensitivity(const char *name)
{
	static const char *const names[] = { "public", "internal", "confidential", "restricted" };
	size_t rank = ARRAY_SIZE(names) - 1;

	while (rank > 0 && !text_equal(names[rank], name))
		rank--;
	return rank;
}

/* Each of these can only add to the risk, or narrow the choice of nodes. */
static int choose_site(Request *request, const Terms *most, Json *terms, Error *error)
{
	static const char *const signals[] = { "untrusted_repo", "generated_code", "needs_secrets", "exposed" };
	const Json *params = request->params;
	const char *tier = json_get_string(params, "tier");
	const char *sensitivity = json_get_string(params, "sensitivity") ?: "internal";
	const char *node = json_get_string(params, "node");
	Isolation level = text_equal(tier, "microvm")  ? ISOLATION_MICROVM
			  : text_equal(tier, "strict") ? ISOLATION_STRICT
						       : ISOLATION_UNSAID;

	if (level > most->isolation)
		json_set_string(terms, "isolation", isolation_name(level));
	if (rank_sensitivity(sensitivity) >= rank_sensitivity(most->sensitivity))
		json_set_string(terms, "sensitivity", sensitivity);
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		if (json_get_boolean(params, signals[i]))
			json_set_boolean(terms, signals[i], true);
	if (json_count(json_get(params, "exposures")) > 0)
		json_set_boolean(terms, "exposed", true);
	add_all(terms, params, "required_labels");
	add_all(terms, params, "anti_affinity_keys");
	box_copy(terms, params, "preferred_region");
	if (node && json_get_string(terms, "node") && !text_equal(node, json_get_string(terms, "node")))
		return error_set(error, ERROR_FORBIDDEN, "this server's sessions have their node chosen by the user");
	box_copy(terms, params, "node");
	return 0;
}

/* As ID=IMAGE. Images are the user's, so a tenant's token has none to choose from. */
static void list_offered(Request *request, StringList *offered)
{
	_cleanup_(image_list_clear) ImageList images = { 0 };
	_cleanup_(strlist_clear) StringList faults = { 0 };
	const Json *templates = json_get(request->params, "templates");
	Error ignored;

	JSON_FOREACH(item, templates)
		strlist_take(offered, strchr(item->string, '=') ? xstrdup(item->string)
								: xasprintf("%s=%s", item->string, item->string));
	if (json_count(templates) > 0 || access_tenant(request_access(request)) ||
	    image_list(request->supervisor->instance.state_directory, &images, &faults, &ignored) < 0)
		return;
	ARRAY_FOREACH(listed, &images) {
		const StringList *names = &listed->image.names;

		/* The user's .nspawn file for an image can bring mounts and network. */
		if (names->count > 0 && !(is_bounded(request) && nspawn_file_exists(request, names->items[0])))
			ARRAY_FOREACH(name, names)
				strlist_take(offered, xasprintf("%s=%s", *name, *name));
	}
}

static void name_offered(const StringList *offered, StringList *names)
{
	strlist_add(names, BOX_DEFAULT_IMAGE);
	ARRAY_FOREACH(item, offered) {
		_cleanup_free_ char *name = xstrndup(*item, strcspn(*item, "="));

		strlist_add_once(names, name);
	}
}

/* In any spelling that `run --image` takes for the name, such as with ":latest". */
static const char *find_offered(const StringList *offered, const char *asked)
{
	_cleanup_free_ char *normal = image_name_normalize(asked);
	const char *exact = strlist_find_variable(offered, asked);

	ARRAY_FOREACH(item, offered) {
		_cleanup_free_ char *name = xstrndup(*item, strcspn(*item, "="));
		_cleanup_free_ char *its = image_name_normalize(name);

		if (!exact && text_equal(its, normal))
			return *item + strlen(name) + 1;
	}
	return exact;
}

static int choose_image(Request *request, const Terms *most, Json *terms, Error *error)
{
	_cleanup_(strlist_clear) StringList offered = { 0 };
	_cleanup_(strlist_clear) StringList names = { 0 };
	_cleanup_(image_clear) Image found = { 0 };
	const char *asked = json_get_string(request->params, "image_name") ?: BOX_DEFAULT_IMAGE;
	bool is_default = text_equal(asked, BOX_DEFAULT_IMAGE) || text_equal(asked, most->image);

	if (!is_default || json_get(request->params, "templates"))
		list_offered(request, &offered);
	const char *image = find_offered(&offered, asked);
	if (!image && is_default)
		return 0;
	if (!image && is_bounded(request)) {
		name_offered(&offered, &names);
		_cleanup_free_ char *choices = strlist_join(&names, ", ");
		error_set(error, ERROR_NOT_FOUND, "there is no image '%.100s' on offer, and none is pulled on request",
			  asked);
		return error_hint(error, "choose from %.500s; the user can add one with 'ephrun image pull'%s", choices,
				  guard_holds(request) ? "" : ", and offer it with '--template ID=IMAGE'");
	}
	if (image_find(request->supervisor->instance.state_directory, image ?: asked, &found, error) < 0)
		return -1;
	json_free(json_detach(terms, "rootfs"));
	json_free(json_detach(terms, "nspawn_file"));
	json_set_string(terms, "image", image ?: asked);
	return 0;
}

Json *wish_terms(Request *request, const Settings *settings, Error *error)
{
	_cleanup_json_ Json *terms = json_new(JSON_OBJECT);
	_cleanup_(terms_clear) Terms most = { 0 };

	json_set_all(terms, json_get(request->params, "granted_terms"));
	find_most(request, settings, &most);
	if (choose_network(request, &most, terms, error) < 0 || choose_limits(request, &most, terms, error) < 0 ||
	    choose_site(request, &most, terms, error) < 0 || choose_image(request, &most, terms, error) < 0)
		return NULL;
	return TAKE_POINTER(terms);
}

void wish_describe_bounds(Request *request, const Settings *settings, Json *capabilities)
{
	_cleanup_(terms_clear) Terms most = { 0 };
	_cleanup_(strlist_clear) StringList offered = { 0 };
	_cleanup_(strlist_clear) StringList names = { 0 };

	find_most(request, settings, &most);
	list_offered(request, &offered);
	name_offered(&offered, &names);
	json_set(capabilities, "images", json_new_strings(&names));
	Json *modes = json_set(capabilities, "network_modes", json_new(JSON_ARRAY));
	for (NetworkMode mode = NETWORK_DENY; mode <= NETWORK_OPEN; mode++)
		if (!is_bounded(request) || mode <= most.network)
			json_append(modes, json_new_string(network_modes[mode]));
	Json *bounds = json_set(capabilities, "most", json_new(JSON_OBJECT));
	for (size_t i = 0; i < ARRAY_SIZE(limits) && is_bounded(request); i++)
		if (limit_in(&most, i) > 0)
			json_set_integer(bounds, limits[i].name, limit_in(&most, i) / limits[i].unit);
}

Json *wish_read_pairs(const Request *request, const char *name, Error *error)
{
	_cleanup_json_ Json *pairs = json_new(JSON_OBJECT);
	const Json *given = json_get(request->params, name);

	if (json_count(given) > PAIRS_MAX || (given && json_written_size(given) > PAIRS_SIZE_MAX)) {
		error_set(error, ERROR_LIMIT, "'%s' has at most %d items and %s", name, PAIRS_MAX,
			  format_size(PAIRS_SIZE_MAX).text);
		return NULL;
	}
	JSON_FOREACH(item, given) {
		_cleanup_free_ char *key = xstrndup(item->string, strcspn(item->string, "="));

		if (!*key || !item->string[strlen(key)]) {
			error_set(error, ERROR_USAGE, "'%.100s' in '%s' is not NAME=VALUE", item->string, name);
			return NULL;
		}
		json_set_string(pairs, key, item->string + strlen(key) + 1);
	}
	return TAKE_POINTER(pairs);
}

static int check_tunnel(const Json *tunnels, int64_t port, Error *error)
{
	if (port < 1 || port > UINT16_MAX)
		return error_set(error, ERROR_USAGE, "a port is a number from 1 to 65535");
	if (json_count(tunnels) >= TUNNELS_MAX)
		return error_set(error, ERROR_LIMIT, "a box has at most %d tunnels", TUNNELS_MAX);
	JSON_FOREACH(other, tunnels) {
		if (json_get_integer(other, "container_port") != port)
			continue;
		error_set(error, ERROR_EXISTS, "port %" PRId64 " has the tunnel %s already", port,
			  json_get_string(other, "id"));
		return error_hint(error, "use that one, or delete it first");
	}
	return 0;
}

Json *wish_add_tunnel(Request *request, Json *box, int64_t port, const char *subdomain, Error *error)
{
	_cleanup_free_ char *id = box_new_id();
	bool is_public = json_get_boolean(request->params, "share");

	if (is_public && !BOX_CAN_SHARE) {
		error_set(error, ERROR_UNSUPPORTED, "this ephrun was built without shared URLs");
		error_hint(error, "configure it without --disable-http, or leave out --share");
		return NULL;
	}
	if (check_tunnel(json_get(box, "tunnels"), port, error) < 0)
		return NULL;
	Json *tunnel = json_append(json_get(box, "tunnels"), json_new(JSON_OBJECT));
	json_set_string(tunnel, "id", id);
	json_set_integer(tunnel, "container_port", port);
	if (subdomain && is_public)
		json_set_string(tunnel, "subdomain", subdomain);
	json_set_string(tunnel, "state", "pending");
	json_set_boolean(tunnel, "public", is_public);
	if (!is_public)
		caller_warn(&request->caller,
			    "port %" PRId64 " gets a local URL, which works only on the supervisor's machine%s; public "
			    "ones need the user's --share",
			    port, subdomain ? " and has no subdomain" : "");
	return tunnel;
}
