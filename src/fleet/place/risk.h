/* Scores a session's terms from 0 to 100, and finds the least isolation that the score calls for. */
#pragma once

#include "src/supervisor/terms.h"

#define RISK_MAX 100
#define RISK_NEVER (RISK_MAX + 1)
#define RISK_SIGNALS_MAX 8

typedef struct Threshold {
	int score;
	bool declared_only; /* it is held against what the caller said of the risk, and not against the rest */
} Threshold;

typedef struct RiskPolicy {
	Threshold strict;
	Threshold microvm;
} RiskPolicy;

typedef struct RiskSignal {
	const char *name;
	const char *meaning;
	int points;
} RiskSignal;

typedef struct Risk {
	RiskSignal signals[RISK_SIGNALS_MAX];
	size_t count;
	int score;
	int declared_score;
} Risk;

/* What holds where the settings give no threshold. */
RiskPolicy risk_usual_policy(bool in_fleet);
Risk risk_assess(const Terms *terms);
Isolation risk_level(const Risk *risk, const RiskPolicy *policy);
/* "its risk is 65 (restricted data 45, generated code 20), and microvm is needed from 55". @level is not standard. */
char *risk_explain(const Risk *risk, const RiskPolicy *policy, Isolation level);
