#include "src/fleet/place/risk.h"

#include "src/base/clock.h"
#include "src/base/text.h"

#define USUAL_STRICT 20
#define USUAL_MICROVM 55

RiskPolicy risk_usual_policy(bool in_fleet)
{
	return (RiskPolicy){ .strict = { USUAL_STRICT, true }, .microvm = { USUAL_MICROVM, !in_fleet } };
}

Risk risk_assess(const Terms *terms)
{
	bool open = terms->network >= NETWORK_OPEN;
	bool restricted = terms->network == NETWORK_RESTRICTED || terms->allow.count > 0 || terms->host_ports.count > 0;
	bool secrets = terms->needs_secrets || terms->secrets.count > 0 || terms->repositories.count > 0 ||
		       terms->ssh_agent || (terms->agent && !terms->mission);
	/* clang-format off */
	const struct {
		bool holds;
		bool declared;
		RiskSignal signal;
	} table[] = {
		{ text_equal(terms->sensitivity, "internal"), true, { "sensitivity", "internal data", 10 } },
		{ text_equal(terms->sensitivity, "confidential"), true, { "sensitivity", "confidential data", 25 } },
		{ text_equal(terms->sensitivity, "restricted"), true, { "sensitivity", "restricted data", 45 } },
		{ restricted && !open, false, { "network", "a restricted network", 10 } },
		{ open, false, { "network", "an open network", 25 } },
		{ terms->untrusted_repo, true, { "untrusted_repo", "an untrusted repository", 20 } },
		{ terms->generated_code, true, { "generated_code", "generated code", 20 } },
		{ secrets, false, { "secrets", "secrets", 15 } },
		{ terms->binds.count + terms->read_only_binds.count > 0, false, { "host_mounts", "host mounts", 25 } },
		{ terms->exposed, false, { "public_exposure", "public exposure", 15 } },
		{ terms->ttl_ms > DAY_MS, false, { "long_life", "a life over a day", 10 } },
	};
	/* clang-format on */
	Risk risk = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(table); i++) {
		if (!table[i].holds)
			continue;
		risk.signals[risk.count++] = table[i].signal;
		risk.score = MIN(risk.score + table[i].signal.points, RISK_MAX);
		risk.declared_score += table[i].declared ? table[i].signal.points : 0;
	}
	return risk;
}

static bool reaches(const Risk *risk, Threshold threshold)
{
	return (threshold.declared_only ? risk->declared_score : risk->score) >= threshold.score;
}

Isolation risk_level(const Risk *risk, const RiskPolicy *policy)
{
	if (reaches(risk, policy->microvm))
		return ISOLATION_MICROVM;
	return reaches(risk, policy->strict) ? ISOLATION_STRICT : ISOLATION_STANDARD;
}

char *risk_explain(const Risk *risk, const RiskPolicy *policy, Isolation level)
{
	Threshold threshold = level == ISOLATION_MICROVM ? policy->microvm : policy->strict;
	Buffer text = { 0 };

	buffer_printf(&text, "its risk score is %d", risk->score);
	for (size_t i = 0; i < risk->count; i++)
		buffer_printf(&text, "%s%s %d%s", i == 0 ? " (" : ", ", risk->signals[i].meaning,
			      risk->signals[i].points, i + 1 == risk->count ? ")" : "");
	if (reaches(risk, threshold))
		buffer_printf(&text, ", and %s is needed from %d", isolation_name(level), threshold.score);
	else
		buffer_printf(&text, ", and %s was asked for", isolation_name(level));
	return buffer_take(&text);
}
