/* The score of a session's risk, and the choice of its node. */
#include "src/base/clock.h"
#include "src/base/text.h"
#include "src/fleet/place/rank.h"
#include "src/fleet/place/risk.h"
#include "tests/unit/unit.h"

#define LIST(...)                                                                                               \
	{                                                                                                       \
		.items = (char *[]){ __VA_ARGS__ }, .count = sizeof((char *[]){ __VA_ARGS__ }) / sizeof(char *) \
	}

static const struct {
	const char *terms;
	int score;
	const char *alone;
	const char *in_fleet;
} risks[] = {
	{ "{}", 0, "standard", "standard" },
	{ "{'sensitivity': 'public', 'network': 'deny', 'ttl_ms': 86400000}", 0, "standard", "standard" },
	{ "{'sensitivity': 'internal'}", 10, "standard", "standard" },
	{ "{'sensitivity': 'confidential'}", 25, "strict", "strict" },
	{ "{'sensitivity': 'restricted'}", 45, "strict", "strict" },
	{ "{'network': 'restricted'}", 10, "standard", "standard" },
	{ "{'allow': ['npm']}", 10, "standard", "standard" },
	{ "{'network': 'open', 'allow': ['npm']}", 25, "standard", "standard" },
	{ "{'network': 'host'}", 25, "standard", "standard" },
	{ "{'untrusted_repo': true}", 20, "strict", "strict" },
	{ "{'generated_code': true}", 20, "strict", "strict" },
	{ "{'secrets': ['A', 'B'], 'ssh_agent': true}", 15, "standard", "standard" },
	{ "{'needs_secrets': true}", 15, "standard", "standard" },
	{ "{'read_only_binds': ['/a']}", 25, "standard", "standard" },
	{ "{'exposed': true}", 15, "standard", "standard" },
	{ "{'ttl_ms': 86400001}", 10, "standard", "standard" },
	{ "{'untrusted_repo': true, 'generated_code': true, 'network': 'restricted'}", 50, "strict", "strict" },
	{ "{'untrusted_repo': true, 'generated_code': true, 'exposed': true}", 55, "strict", "microvm" },
	{ "{'network': 'open', 'binds': ['/a'], 'secrets': ['A']}", 65, "standard", "microvm" },
	{ "{'sensitivity': 'restricted', 'generated_code': true}", 65, "microvm", "microvm" },
	{ "{'sensitivity': 'restricted', 'untrusted_repo': true, 'generated_code': true, 'network': 'open',"
	  " 'binds': ['/a'], 'needs_secrets': true, 'exposed': true, 'ttl_ms': 99999999}",
	  100, "microvm", "microvm" },
};

START_TEST(each_signal_has_its_points)
{
	for (size_t i = 0; i < ARRAY_SIZE(risks); i++) {
		_cleanup_free_ char *text = xstrdup(risks[i].terms);
		_cleanup_(terms_clear) Terms terms = { 0 };
		const RiskPolicy alone = risk_usual_policy(false);
		const RiskPolicy in_fleet = risk_usual_policy(true);
		const RiskPolicy never = { .strict = { .score = RISK_NEVER }, .microvm = { .score = RISK_NEVER } };
		Error error;

		for (char *quote = text; (quote = strchr(quote, '\''));)
			*quote = '"';
		_cleanup_json_ Json *json = json_parse(text, strlen(text), &error);
		ck_assert_ptr_nonnull(json);
		terms_from_json(json, &terms);
		const Risk risk = risk_assess(&terms);
		ck_assert_msg(risk.score == risks[i].score, "%s scores %d", text, risk.score);
		ck_assert_str_eq(isolation_name(risk_level(&risk, &alone)), risks[i].alone);
		ck_assert_str_eq(isolation_name(risk_level(&risk, &in_fleet)), risks[i].in_fleet);
		ck_assert_int_eq(risk_level(&risk, &never), ISOLATION_STANDARD);
	}
}
END_TEST

static const StringList none = { 0 };

static Node plain(char *name)
{
	return (Node){
		.name = name, .is_worker = true, .strongest = ISOLATION_STRICT, .capacity = { 4000, 4000, 0, 100 }
	};
}

static Wish usual(void)
{
	return (Wish){ .demand = { 1000, 1000, 1, 1 }, .labels = &none, .anti_affinity_keys = &none };
}

static void assert_refused(const Node *node, const Wish *wish, const char *words)
{
	const Verdict verdict = rank_judge(node, wish, NULL);

	ck_assert_msg(verdict.refusal, "not refused: %s", words);
	_cleanup_free_ char *reason = refusal_explain(&verdict);
	ck_assert_str_eq(reason, words);
}

#define REFUSES(words, ...)                          \
	do {                                         \
		Node node = plain("a");              \
		Wish wish = usual();                 \
		__VA_ARGS__;                         \
		assert_refused(&node, &wish, words); \
	} while (0)

START_TEST(unfit_nodes_are_dropped)
{
	const StringList labels = LIST("arch=arm64", "gpu=yes");
	const StringList keys = LIST("acme/db");
	Node exact = plain("a");
	Wish asked = usual();

	REFUSES("is stale", node.stale = true);
	REFUSES("is draining", node.draining = true, wish.node = "a");
	REFUSES("is no worker", node.is_worker = false, wish.node = "a");
	REFUSES("was not asked for", wish.node = "b");
	REFUSES("lacks this machine's paths, network and logins", wish.only_here = true);
	REFUSES("lacks the isolation level microvm", wish.isolation = ISOLATION_MICROVM);
	REFUSES("lacks the label gpu=yes", wish.labels = &labels, node.labels = labels, node.labels.count = 1);
	REFUSES("has a session with the key db", wish.anti_affinity_keys = &keys, node.anti_affinity_keys = keys);
	REFUSES("has no room in memory", node.reserved.memory_bytes = 3001);
	REFUSES("has no room in sessions", node.reserved.sessions = 100);
	REFUSES("has no room in cpus", node.reserved.cpu_millis = INT64_MAX, wish.demand.cpu_millis = INT64_MAX);

	exact.reserved = (Amounts){ 3000, 3000, INT64_MAX, 99 };
	ck_assert_int_eq(rank_judge(&exact, &asked, &exact.capacity).refusal, REFUSED_NOT);
}
END_TEST

/* In either order. With nothing between them, the first name wins, so b must earn it. */
static void assert_b_wins(const Node *a, const Node *b, const Wish *wish)
{
	const NodeList forward = { .items = (Node[]){ *a, *b }, .count = 2 };
	const NodeList backward = { .items = (Node[]){ *b, *a }, .count = 2 };

	ck_assert_str_eq(rank_choose(&forward, wish, NULL).node->name, "b");
	ck_assert_str_eq(rank_choose(&backward, wish, NULL).node->name, "b");
}

#define B_WINS(...)                           \
	do {                                  \
		Node a = plain("a");          \
		Node b = plain("b");          \
		Wish wish = usual();          \
		__VA_ARGS__;                  \
		assert_b_wins(&a, &b, &wish); \
	} while (0)

START_TEST(each_merit_decides_between_equals)
{
	const StringList sandboxes = LIST("home/1");
	const StringList images = LIST("debian:12");

	B_WINS(a.name = "c");
	B_WINS(a.stale = true, b.pressure = 1000);
	/* The scarcest resource counts, not the sum. */
	B_WINS(a.reserved = (Amounts){ 2500, 0, 0, 0 }, b.reserved = (Amounts){ 1500, 1500, 0, 0 });
	B_WINS(a.reserved = (Amounts){ 1000, 0, 0, 0 }, b.reserved = (Amounts){ 1000, 1000, 0, 49 });
	B_WINS(a.pressure = 200, b.pressure = 100);
	B_WINS(wish.sandbox = "home/1", b.warm = sandboxes);
	B_WINS(wish.image = "debian:12", b.images = images);
	B_WINS(wish.region = "north", a.region = "south", b.region = "north");
	/* Nor can a node win by claiming less than nothing. */
	B_WINS(a.name = "c", a.pressure = INT64_MIN, a.reserved.cpu_millis = INT64_MIN);

	const NodeList twins = { .items = (Node[]){ plain("a"), plain("b") }, .count = 2 };
	const Wish asked = usual();
	ck_assert_str_eq(rank_choose(&twins, &asked, (Amounts[2]){ asked.demand }).node->name, "b");
}
END_TEST

UNIT_MAIN("place", each_signal_has_its_points, unfit_nodes_are_dropped, each_merit_decides_between_equals)
