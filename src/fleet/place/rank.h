/* Chooses a node. It is a pure function of the nodes and the wish, and looks at each node once. */
#pragma once

#include "src/fleet/node.h"

/* All is borrowed. */
typedef struct Wish {
	Amounts demand;
	Isolation isolation;
	const char *node; /* the only one that will do; or NULL */
	bool only_here; /* it uses things of this machine */
	const StringList *labels;
	const StringList *anti_affinity_keys; /* as a Node has them */
	const char *region; /* these three may be NULL */
	const char *sandbox; /* as in a Node's `warm` */
	const char *image;
} Wish;

/* In the order in which they are looked for. */
typedef enum Refusal {
	REFUSED_NOT,
	REFUSED_NOT_CHOSEN,
	REFUSED_STALE,
	REFUSED_DRAINING,
	REFUSED_NO_WORKER,
	REFUSED_NOT_HERE,
	REFUSED_ISOLATION,
	REFUSED_LABEL,
	REFUSED_ANTI_AFFINITY,
	REFUSED_FULL,
	REFUSAL_COUNT,
} Refusal;

typedef enum Merit {
	MERIT_HEADROOM,
	MERIT_BALANCE,
	MERIT_CALM,
	MERIT_WARM_LAYERS,
	MERIT_WARM_IMAGE,
	MERIT_REGION,
	MERIT_COUNT,
} Merit;

typedef struct Verdict {
	const Node *node;
	Refusal refusal;
	const char *subject; /* of that: the label, the key or the resource; else NULL */
	int points[MERIT_COUNT];
	int rank; /* their sum, up to 1000 */
} Verdict;

/* @expected, which may be NULL, is on its way to @node. That lowers its rank, and cannot make it full. */
Verdict rank_judge(const Node *node, const Wish *wish, const Amounts *expected);
/* As for qsort(): the best first, then the refused ones; equals by name. */
int rank_compare(const void *a, const void *b);
/* @expected is NULL, or has an item for each node. The answer's `node` is NULL if none will do. */
Verdict rank_choose(const NodeList *nodes, const Wish *wish, const Amounts *expected);

const char *refusal_name(Refusal refusal);
const char *merit_name(Merit merit);
/* "lacks the label gpu=yes". Allocated. */
char *refusal_explain(const Verdict *verdict);
