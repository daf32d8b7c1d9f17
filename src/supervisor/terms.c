#include "src/supervisor/terms.h"

#include <inttypes.h>
#include <strings.h>

#include "src/base/text.h"

#define PORT_MAX 65535

typedef enum TermType {
	TERM_NETWORK,
	TERM_ISOLATION,
	TERM_SWITCH,
	TERM_COUNT,
	TERM_SIZE,
	TERM_THOUSANDTHS,
	TERM_DURATION,
	TERM_TEXT,
	TERM_LIST,
	TERM_PORTS,
} TermType;

struct Term {
	const char *member; /* in JSON, which is stored */
	const char *key;
	size_t offset;
	TermType type;
};

static const Term table[] = {
	{ "network", "net", offsetof(Terms, network), TERM_NETWORK },
	{ "allow", "allow", offsetof(Terms, allow), TERM_LIST },
	{ "host_ports", "host_port", offsetof(Terms, host_ports), TERM_PORTS },
	{ "memory_bytes", "memory", offsetof(Terms, memory_bytes), TERM_SIZE },
	{ "cpu_millis", "cpus", offsetof(Terms, cpu_millis), TERM_THOUSANDTHS },
	{ "pids", "pids", offsetof(Terms, pids), TERM_COUNT },
	{ "disk_limit_bytes", "disk", offsetof(Terms, disk_bytes), TERM_SIZE },
	{ "ttl_ms", "ttl", offsetof(Terms, ttl_ms), TERM_DURATION },
	{ "given_ttl_ms", NULL, offsetof(Terms, given_ttl_ms), TERM_DURATION },
	{ "lapses", NULL, offsetof(Terms, lapses), TERM_SWITCH },
	{ "suspended", NULL, offsetof(Terms, suspended), TERM_SWITCH },
	{ "longest_ttl_ms", NULL, offsetof(Terms, longest_ttl_ms), TERM_DURATION },
	{ "labels", NULL, offsetof(Terms, labels), TERM_TEXT },
	{ "isolation", "isolation", offsetof(Terms, isolation), TERM_ISOLATION },
	{ "binds", "bind", offsetof(Terms, binds), TERM_LIST },
	{ "read_only_binds", "bind_ro", offsetof(Terms, read_only_binds), TERM_LIST },
	{ "image", "image", offsetof(Terms, image), TERM_TEXT },
	{ "rootfs", NULL, offsetof(Terms, rootfs), TERM_TEXT },
	{ "nspawn_file", NULL, offsetof(Terms, nspawn_file), TERM_TEXT },
	{ "root_settings", NULL, offsetof(Terms, root_settings), TERM_TEXT },
	{ "may_publish", "may_publish", offsetof(Terms, may_publish), TERM_SWITCH },
	{ "home_user", NULL, offsetof(Terms, home_user), TERM_SWITCH },
	{ "agent", NULL, offsetof(Terms, agent), TERM_TEXT },
	{ "agent_grants", NULL, offsetof(Terms, agent_grants), TERM_LIST },
	{ "secrets", NULL, offsetof(Terms, secrets), TERM_LIST },
	{ "repositories", NULL, offsetof(Terms, repositories), TERM_LIST },
	{ "ssh_agent", NULL, offsetof(Terms, ssh_agent), TERM_SWITCH },
	{ "mission", NULL, offsetof(Terms, mission), TERM_TEXT },
	{ "sensitivity", NULL, offsetof(Terms, sensitivity), TERM_TEXT },
	{ "untrusted_repo", NULL, offsetof(Terms, untrusted_repo), TERM_SWITCH },
	{ "generated_code", NULL, offsetof(Terms, generated_code), TERM_SWITCH },
	{ "needs_secrets", NULL, offsetof(Terms, needs_secrets), TERM_SWITCH },
	{ "exposed", NULL, offsetof(Terms, exposed), TERM_SWITCH },
	{ "node", "node", offsetof(Terms, node), TERM_TEXT },
	{ "required_labels", "require", offsetof(Terms, required_labels), TERM_LIST },
	{ "preferred_region", "region", offsetof(Terms, preferred_region), TERM_TEXT },
	{ "anti_affinity_keys", NULL, offsetof(Terms, anti_affinity_keys), TERM_LIST },
};

static const char *const network_names[] = { "", "deny", "restricted", "open", "host" };
static const char *const isolation_names[] = { "auto", "standard", "strict", "microvm" };

#define EACH_TERM(term) for (const Term *term = table; term < table + ARRAY_SIZE(table); term++)
#define FIELD(type, terms, term) (*(type *)((char *)(terms) + (term)->offset))

static bool is_number(const Term *term)
{
	return term->type >= TERM_SWITCH && term->type <= TERM_DURATION;
}

static bool is_list(const Term *term)
{
	return term->type == TERM_LIST || term->type == TERM_PORTS;
}

const char *network_mode_name(NetworkMode mode)
{
	return network_names[mode ? mode : NETWORK_DENY];
}

const char *isolation_name(Isolation isolation)
{
	return isolation_names[isolation ? isolation : ISOLATION_STANDARD];
}

/* -1 if it is none of them. */
static int find_name(const char *const *names, size_t count, const char *text)
{
	for (size_t i = 0; text && *text && i < count; i++)
		if (strcasecmp(names[i], text) == 0)
			return (int)i;
	return -1;
}

static void remove_all(StringList *list, const StringList *unwanted)
{
	_cleanup_(strlist_clear) StringList former = TAKE_STRUCT(*list);

	ARRAY_FOREACH(item, &former)
		if (!strlist_contains(unwanted, *item))
			strlist_add(list, *item);
}

void terms_clear(Terms *terms)
{
	EACH_TERM(term) {
		if (is_list(term))
			strlist_clear(&FIELD(StringList, terms, term));
		else if (term->type == TERM_TEXT)
			free(FIELD(char *, terms, term));
	}
	*terms = (Terms){ 0 };
}

void terms_overlay(Terms *terms, const Terms *over)
{
	if (over->network == NETWORK_DENY) {
		strlist_clear(&terms->allow);
		strlist_clear(&terms->host_ports);
	}
	remove_all(&terms->agent_grants, &over->allow);
	remove_all(&terms->agent_grants, &over->host_ports);
	/* A session has one root. */
	if (over->image || over->rootfs) {
		replace_string(&terms->image, NULL);
		replace_string(&terms->rootfs, NULL);
	}
	terms->network = over->network ? over->network : terms->network;
	terms->isolation = over->isolation ? over->isolation : terms->isolation;
	EACH_TERM(term) {
		if (is_number(term) && FIELD(const int64_t, over, term))
			FIELD(int64_t, terms, term) = FIELD(const int64_t, over, term);
		if (term->type == TERM_TEXT && FIELD(char *const, over, term))
			replace_string(&FIELD(char *, terms, term), xstrdup(FIELD(char *const, over, term)));
		if (is_list(term))
			ARRAY_FOREACH(item, &FIELD(const StringList, over, term))
				strlist_add_once(&FIELD(StringList, terms, term), *item);
	}
}

void terms_keep_sensitivity(Terms *terms, const Terms *former)
{
	static const char *const names[] = { "public", "internal", "confidential", "restricted" };

	if (find_name(names, ARRAY_SIZE(names), former->sensitivity) >
	    find_name(names, ARRAY_SIZE(names), terms->sensitivity))
		replace_string(&terms->sensitivity, xstrdup(former->sensitivity));
}

void terms_drop_agent(Terms *terms)
{
	remove_all(&terms->allow, &terms->agent_grants);
	remove_all(&terms->host_ports, &terms->agent_grants);
	strlist_clear(&terms->agent_grants);
	replace_string(&terms->agent, NULL);
	strlist_clear(&terms->secrets);
	strlist_clear(&terms->repositories);
	terms->ssh_agent = 0;
	replace_string(&terms->mission, NULL);
}

bool terms_drop_mission(Terms *terms)
{
	if (!terms->mission)
		return false;
	/* These names grant nothing, and its files may hold the values, which must still be hidden and warned of. */
	StringList secrets = TAKE_STRUCT(terms->secrets);
	terms_drop_agent(terms);
	terms->secrets = secrets;
	return true;
}

Terms terms_copy(const Terms *terms)
{
	Terms copy = { 0 };

	terms_overlay(&copy, terms);
	return copy;
}

bool terms_equal(const Terms *a, const Terms *b)
{
	bool equal = a->network == b->network && a->isolation == b->isolation;

	EACH_TERM(term) {
		if (is_number(term))
			equal &= FIELD(const int64_t, a, term) == FIELD(const int64_t, b, term);
		else if (term->type == TERM_TEXT)
			equal &= text_equal(FIELD(char *const, a, term), FIELD(char *const, b, term));
		else if (is_list(term))
			equal &= strlist_equal(&FIELD(const StringList, a, term), &FIELD(const StringList, b, term));
	}
	return equal;
}

bool terms_are_empty(const Terms *terms)
{
	return terms_equal(terms, &(Terms){ 0 });
}

bool terms_tighten(Terms *terms, const Terms *bounds, const char **key)
{
	bool reaches_out = terms->allow.count > 0 || terms->host_ports.count > 0;

	*key = NULL;
	if (bounds->network && (terms->network > bounds->network || (bounds->network == NETWORK_DENY && reaches_out))) {
		terms_overlay(terms, &(Terms){ .network = bounds->network });
		*key = "net";
	}
	if (bounds->isolation > MAX(terms->isolation, ISOLATION_STANDARD)) {
		*key = terms->isolation ? "isolation" : *key;
		terms->isolation = bounds->isolation;
	}
	EACH_TERM(term) {
		int64_t bound = is_number(term) ? FIELD(const int64_t, bounds, term) : 0;

		if (bound && FIELD(int64_t, terms, term) > bound)
			*key = term->key;
		if (bound && (!FIELD(int64_t, terms, term) || FIELD(int64_t, terms, term) > bound))
			FIELD(int64_t, terms, term) = bound;
	}
	return !*key;
}

static void list_from_json(const Json *array, StringList *list)
{
	JSON_FOREACH(item, array) {
		_cleanup_free_ char *number = item->type == JSON_INTEGER ? xasprintf("%" PRId64, item->integer) : NULL;

		if (number || item->type == JSON_STRING)
			strlist_add_once(list, number ? number : item->string);
	}
}

void terms_from_json(const Json *json, Terms *terms)
{
	EACH_TERM(term) {
		const Json *member = json_get(json, term->member);
		const char *text = json_get_string(json, term->member);

		if (!member || member->type == JSON_NULL)
			continue;
		if (term->type == TERM_NETWORK)
			terms->network = (NetworkMode)MAX(find_name(network_names, ARRAY_SIZE(network_names), text), 0);
		else if (term->type == TERM_ISOLATION)
			terms->isolation =
				(Isolation)MAX(find_name(isolation_names, ARRAY_SIZE(isolation_names), text), 0);
		else if (term->type == TERM_SWITCH)
			FIELD(int64_t, terms, term) = json_get_boolean(json, term->member);
		else if (is_number(term))
			FIELD(int64_t, terms, term) = json_get_integer(json, term->member);
		else if (is_list(term))
			list_from_json(member, &FIELD(StringList, terms, term));
		else if (text)
			replace_string(&FIELD(char *, terms, term), xstrdup(text));
	}
}

static Json *list_to_json(const Term *term, const StringList *list)
{
	Json *array = json_new(JSON_ARRAY);

	ARRAY_FOREACH(item, list)
		json_append(array, term->type == TERM_PORTS ? json_new_integer(strtol(*item, NULL, 10))
							    : json_new_string(*item));
	return array;
}

void terms_to_json(const Terms *terms, Json *json)
{
	EACH_TERM(term) {
		if (term->type == TERM_NETWORK && terms->network)
			json_set_string(json, term->member, network_mode_name(terms->network));
		else if (term->type == TERM_ISOLATION && terms->isolation)
			json_set_string(json, term->member, isolation_name(terms->isolation));
		else if (term->type == TERM_SWITCH && FIELD(const int64_t, terms, term))
			json_set_boolean(json, term->member, true);
		else if (is_number(term) && FIELD(const int64_t, terms, term))
			json_set_integer(json, term->member, FIELD(const int64_t, terms, term));
		else if (term->type == TERM_TEXT && FIELD(char *const, terms, term))
			json_set_string(json, term->member, FIELD(char *const, terms, term));
		else if (is_list(term) && FIELD(const StringList, terms, term).count > 0)
			json_set(json, term->member, list_to_json(term, &FIELD(const StringList, terms, term)));
	}
}

const Term *term_at(size_t index)
{
	return index < ARRAY_SIZE(table) ? &table[index] : NULL;
}

const Term *term_find(const char *key)
{
	EACH_TERM(term)
		if (term->key && strcasecmp(term->key, key) == 0)
			return term;
	return NULL;
}

const char *term_key(const Term *term)
{
	return term->key;
}

bool term_tightens(const Term *term)
{
	return term->type != TERM_TEXT && term->type != TERM_SWITCH && !is_list(term);
}

static bool parse_number(const Term *term, const char *text, int64_t *value)
{
	static bool (*const parsers[])(const char *, int64_t *) = {
		[TERM_COUNT] = parse_integer,	  [TERM_SIZE] = parse_size,	[TERM_THOUSANDTHS] = parse_thousandths,
		[TERM_DURATION] = parse_duration, [TERM_PORTS] = parse_integer,
	};

	return parsers[term->type](text, value) && *value > 0;
}

bool term_parse(const Term *term, const char *text, Terms *terms, const char **example)
{
	static const char *const examples[] = {
		[TERM_NETWORK] = "deny, restricted, open or host",
		[TERM_ISOLATION] = "standard, strict or microvm",
		[TERM_SWITCH] = "yes or no",
		[TERM_COUNT] = "a number above 0",
		[TERM_SIZE] = "a size such as 512M or 2G",
		[TERM_THOUSANDTHS] = "a number such as 2 or 1.5",
		[TERM_DURATION] = "a time such as 30m or 12h",
		[TERM_TEXT] = "a name",
		[TERM_LIST] = "one value, and repeat the line for more",
		[TERM_PORTS] = "one port from 1 to 65535, and repeat the line for more",
	};
	int64_t number = 0;
	bool on;

	*example = examples[term->type];
	switch (term->type) {
	case TERM_NETWORK:
		number = find_name(network_names, ARRAY_SIZE(network_names), text);
		terms->network = (NetworkMode)MAX(number, 0);
		return number >= 0;
	case TERM_ISOLATION:
		number = find_name(isolation_names, ARRAY_SIZE(isolation_names), text);
		terms->isolation = (Isolation)MAX(number, 0);
		return number >= 0;
	case TERM_SWITCH:
		if (!parse_boolean(text, &on))
			return false;
		FIELD(int64_t, terms, term) = on;
		return true;
	case TERM_TEXT:
		replace_string(&FIELD(char *, terms, term), xstrdup(text));
		return *text;
	case TERM_LIST:
		strlist_add_once(&FIELD(StringList, terms, term), text);
		return *text;
	case TERM_PORTS:
		if (!parse_number(term, text, &number) || number > PORT_MAX)
			return false;
		strlist_add_once(&FIELD(StringList, terms, term), text + strspn(text, "0"));
		return true;
	default:
		return parse_number(term, text, &FIELD(int64_t, terms, term));
	}
}
