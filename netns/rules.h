/*
 * What a session may reach: rules as the user writes them, and the verdicts that follow. Nothing here touches the
 * network. docs/network-rules.md gives the forms.
 */
#pragma once

#include "netns/address.h"
#include "src/base/error.h"

#define HOST_NAME_LENGTH_MAX 253
#define RULES_MAX 4096

typedef struct HostName {
	char text[HOST_NAME_LENGTH_MAX + 1];
} HostName;

/* To lower case, without a final dot. False if @text is no host name; an address is none. */
bool host_name_parse(const char *text, HostName *name);

typedef enum RuleKind {
	RULE_NAME,
	RULE_DOMAIN, /* every name below it, and not itself */
	RULE_RANGE, /* also one address */
} RuleKind;

typedef struct Rule {
	RuleKind kind;
	char *name;
	AddressRange range;
	uint16_t first_port;
	uint16_t last_port;
} Rule;

/* Starts as { 0 }, which reaches nothing. */
typedef struct Rules {
	bool open; /* public addresses need no rule */
	Rule *items;
	size_t count;
	size_t capacity;
} Rules;

void rules_clear(Rules *rules);
/* Adds a rule, or those of a preset. A failure is ERROR_USAGE or ERROR_LIMIT, with a hint. */
int rules_add(Rules *rules, const char *text, Error *error);
/* The one spelling of a rule or a preset, allocated: what is stored and shown. NULL if rules_add() would refuse it. */
char *rule_normalize(const char *text, Error *error);

/* Whether the name, in any letter case, may be looked up outside: whether some port of it might be reached. */
bool rules_allow_lookup(const Rules *rules, const char *name);
/* The same for one port. Ask this before resolving; rules_judge() then decides on each address that was found. */
bool rules_allow_name(const Rules *rules, const char *name, uint16_t port);
/* Whether a rule for an address or a range covers it, whatever kind of address it is. */
bool rules_allow_address(const Rules *rules, const Address *address, uint16_t port);

typedef enum Verdict {
	VERDICT_ALLOWED,
	VERDICT_UNLISTED, /* no rule covers it */
	VERDICT_PRIVATE, /* a private address, which takes a rule for it or its range */
	VERDICT_LOCAL, /* this machine or its link, which takes a rule for that very address */
} Verdict;

typedef struct Destination {
	const char *name; /* what the session asked for; NULL if it gave an address */
	const Address *address; /* NULL if only an upstream proxy can resolve the name */
	uint16_t port;
} Destination;

/* What a proxy's client means by @host, which may point into *@address. No rule names localhost: it is an address. */
Destination destination_of_host(const char *host, uint16_t port, Address *address);

/* @own are the host's addresses, from address_list_own(). */
Verdict rules_judge(const Rules *rules, const Destination *destination, const AddressList *own);
/* For a refusal: "no rule allows it". */
const char *verdict_reason(Verdict verdict);
/* The narrowest rule that lifts the refusal, allocated. A port of 0, as for a lookup, is left out. */
char *verdict_cure(Verdict verdict, const Destination *destination);
