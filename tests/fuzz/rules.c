/*
 * Network rules and proxy variables, one a line; each line is also tried as a destination. A rule must mean what its
 * stored spelling means, and the cure that a refusal names must lift it.
 */
#include "netns/upstream.h"
#include "tests/fuzz/fuzz.h"

#define LINES_MAX 16

static bool is_same_rule(const Rule *a, const Rule *b)
{
	return a->kind == b->kind && a->first_port == b->first_port && a->last_port == b->last_port &&
	       (a->kind == RULE_RANGE ? memcmp(&a->range, &b->range, sizeof(a->range)) == 0
				      : text_equal(a->name, b->name));
}

static void check_spelling(const char *line)
{
	_cleanup_(rules_clear) Rules written = { 0 };
	_cleanup_(rules_clear) Rules stored = { 0 };
	Error error;
	_cleanup_free_ char *spelling = rule_normalize(line, &error);

	REQUIRE((rules_add(&written, line, &error) == 0) == (spelling != NULL));
	if (!spelling)
		return;
	_cleanup_free_ char *again = rule_normalize(spelling, &error);
	REQUIRE(text_equal(again, spelling));
	REQUIRE(rules_add(&stored, spelling, &error) == 0 && stored.count == written.count);
	for (size_t i = 0; i < stored.count; i++)
		REQUIRE(is_same_rule(&stored.items[i], &written.items[i]));
}

static void check_destination(const Rules *rules, const Destination *destination)
{
	_cleanup_(rules_clear) Rules cured = { 0 };
	const AddressList own = { 0 };
	Error error;

	REQUIRE(rules_judge(&cured, destination, &own) != VERDICT_ALLOWED);
	Verdict verdict = rules_judge(rules, destination, &own);
	if (verdict == VERDICT_ALLOWED)
		return;
	_cleanup_free_ char *cure = verdict_cure(verdict, destination);
	REQUIRE(rules_add(&cured, cure, &error) == 0 && rules_judge(&cured, destination, &own) == VERDICT_ALLOWED);
}

static void check_line(const Rules *rules, const Upstream *upstream, const char *line)
{
	Authority authority;
	Address address;

	if (!authority_parse(line, HTTPS_PORT, &authority))
		return;
	const Destination destination = destination_of_host(authority.host.text, authority.port, &address);
	check_destination(rules, &destination);

	const UpstreamProxy *proxy = upstream_choose(upstream, &destination);
	_cleanup_free_ char *fields = proxy ? upstream_http_fields(proxy) : NULL;
	REQUIRE(!fields || !*fields || strcspn(fields, "\r\n") == strlen(fields) - strlen("\r\n"));
}

void fuzz_rules(Buffer *input)
{
	_cleanup_(rules_clear) Rules rules = { .open = fuzz_choice(input) & 1 };
	_cleanup_(upstream_clear) Upstream upstream = { 0 };
	_cleanup_(strlist_clear) StringList lines = { 0 };
	Error error;

	fuzz_lines(input, &lines);
	if (lines.count > LINES_MAX)
		return;
	if (upstream_parse(&lines, &upstream, &error) < 0)
		upstream_clear(&upstream);
	ARRAY_FOREACH(line, &lines) {
		check_line(&rules, &upstream, *line);
		check_spelling(*line);
		rules_add(&rules, *line, &error);
	}
}
