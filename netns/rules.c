#include "netns/rules.h"

#include <ctype.h>

#include "netns/presets.h"
#include "src/base/memory.h"
#include "src/base/text.h"

#define LABEL_LENGTH_MAX 63
#define RULE_LENGTH_MAX 2048
#define RULE_FORMS                                                                                            \
	"a rule is a name, *.DOMAIN, an address or a range such as 10.0.0.0/8, with :PORT or :FIRST-LAST if " \
	"wanted, or one of 'ephrun presets'"

/* The resolver would read "2130706433" and "0x7f.1" as addresses. */
static bool is_number(const char *label)
{
	const char *hex = text_after(label, "0x");

	return hex ? !hex[strspn(hex, "0123456789abcdef")] : !label[strspn(label, "0123456789")];
}

bool host_name_parse(const char *text, HostName *name)
{
	size_t length = strnlen(text, sizeof(name->text) + 1);
	size_t label = 0;

	if (length > 0 && text[length - 1] == '.')
		length--;
	if (length > HOST_NAME_LENGTH_MAX)
		return false;
	for (size_t i = 0; i < length; i++) {
		int character = (unsigned char)text[i];

		if (character == '.' && i > label)
			label = i + 1;
		else if (!isascii(character) || !(isalnum(character) || character == '_' || character == '-') ||
			 i - label >= LABEL_LENGTH_MAX)
			return false;
		name->text[i] = (char)tolower(character);
	}
	name->text[length] = '\0';
	return name->text[0] != '-' && !is_number(name->text + label);
}

static bool is_below(const char *name, const char *domain)
{
	size_t length = strlen(name);
	size_t domain_length = strlen(domain);

	return length > domain_length && name[length - domain_length - 1] == '.' && text_ends_with(name, domain);
}

static bool is_localhost(const char *name)
{
	return text_equal(name, "localhost") || is_below(name, "localhost");
}

static void rule_clear(Rule *rule)
{
	free(rule->name);
}

/* Cuts @text, in place, into its host without brackets, and its ports or NULL. */
static bool split_ports(char *text, char **host, char **ports)
{
	char *colon = strrchr(text, ':');
	char *end = strchr(text, ']');
	char *slash = strchr(text, '/');

	*host = text;
	*ports = NULL;
	if (text[0] == '[') {
		if (!end || !memchr(text, ':', (size_t)(end - text)) || (end[1] && end[1] != ':' && end[1] != '/'))
			return false;
		if (colon > end) {
			*colon = '\0';
			*ports = colon + 1;
		}
		memmove(end, end + 1, strlen(end));
		(*host)++;
	} else if (colon && (colon == strchr(text, ':') || (slash && colon > slash))) {
		*colon = '\0';
		*ports = colon + 1;
	}
	return true;
}

static int parse_ports(char *text, Rule *rule, Error *error)
{
	char *dash = text ? strchr(text, '-') : NULL;

	rule->first_port = 1;
	rule->last_port = UINT16_MAX;
	if (!text || text_equal(text, "*"))
		return 0;
	if (dash)
		*dash = '\0';
	if (!port_parse(text, &rule->first_port) || !port_parse(dash ? dash + 1 : text, &rule->last_port) ||
	    rule->first_port > rule->last_port)
		return error_set(error, ERROR_USAGE, "a port is from 1 to 65535, and a range of them is FIRST-LAST");
	return 0;
}

static int parse_host(const char *text, Rule *rule, Error *error)
{
	const char *domain = text_after(text, "*.");
	HostName name;

	if (address_range_parse(text, &rule->range)) {
		rule->kind = RULE_RANGE;
		return 0;
	}
	if (text_equal(text, "*")) {
		error_format(error, ERROR_USAGE, "it would allow everything");
		return error_hint(error, "use --net open to reach every public address");
	}
	if (!host_name_parse(domain ?: text, &name))
		return error_set(error, ERROR_USAGE, "it is no host name, address or range");
	if (is_localhost(name.text)) {
		error_format(error, ERROR_USAGE, "in a session, localhost is the session itself");
		return error_hint(error, "use --host-port PORT to bring a service of the host there");
	}
	rule->kind = domain ? RULE_DOMAIN : RULE_NAME;
	rule->name = xstrdup(name.text);
	return 0;
}

static int parse_plain(const char *text, Rule *rule, Error *error)
{
	_cleanup_free_ char *copy = xstrdup(text);
	char *host;
	char *ports;

	if (!split_ports(copy, &host, &ports))
		return error_set(error, ERROR_USAGE, "brackets go around an IPv6 address");
	if (parse_ports(ports, rule, error) < 0)
		return -1;
	return parse_host(host, rule, error);
}

static char *rule_format(const Rule *rule)
{
	bool has_ports = rule->first_port > 1 || rule->last_port < UINT16_MAX;
	Buffer text = { 0 };

	if (rule->kind == RULE_RANGE)
		buffer_printf(&text, has_ports && !address_is_ipv4(&rule->range.first) ? "[%s]" : "%s",
			      address_range_format(&rule->range).text);
	else
		buffer_printf(&text, "%s%s", rule->kind == RULE_DOMAIN ? "*." : "", rule->name);
	/* The dot tells a host from the preset of the same name. */
	if (!has_ports && preset_find(text.data))
		buffer_append_char(&text, '.');
	if (has_ports)
		buffer_printf(&text, ":%u", rule->first_port);
	if (has_ports && rule->last_port != rule->first_port)
		buffer_printf(&text, "-%u", rule->last_port);
	return buffer_take(&text);
}

/* The rule that was probably meant by a URL, by git's USER@HOST:PATH or by ".domain"; else NULL. */
static char *guess_rule(const char *text)
{
	const char *scheme_end = strstr(text, "://");
	const char *start = scheme_end ? scheme_end + 3 : text;
	_cleanup_free_ char *authority = xstrndup(start, strcspn(start, "/?#"));
	_cleanup_free_ char *guess = NULL;
	_cleanup_(rule_clear) Rule rule = { 0 };
	char *at = strrchr(authority, '@');
	Error ignored;

	if (at && !scheme_end)
		at[strcspn(at, ":")] = '\0';
	guess = xasprintf("%s%s", authority[0] == '.' ? "*" : "", at ? at + 1 : authority);
	if (parse_plain(guess, &rule, &ignored) < 0 || (rule.kind == RULE_RANGE && !scheme_end && !at))
		return NULL;
	return rule_format(&rule);
}

static int rule_parse(const char *text, Rule *rule, Error *error)
{
	_cleanup_(buffer_clear) Buffer shown = { 0 };
	_cleanup_free_ char *guess = NULL;

	if (parse_plain(text, rule, error) == 0)
		return 0;
	guess = guess_rule(text);
	if (guess) {
		/* A URL may hold a password, so it is not repeated. */
		error_format(error, ERROR_USAGE, "a rule names a host, and no scheme, user, path or leading dot");
		return error_hint(error, "write '%s'", guess);
	}
	if (!error->hint[0])
		error_format_hint(error, RULE_FORMS);
	text_append_escaped(&shown, strrchr(text, '@') ?: text);
	return error_context(error, "cannot allow '%.300s'", buffer_text(&shown));
}

/* Gives a preset, or else fills in @rule. */
static int read_text(const char *text, const Preset **preset, Rule *rule, Error *error)
{
	_cleanup_free_ char *trimmed = NULL;
	size_t length;

	text += strspn(text, " \t");
	length = strnlen(text, RULE_LENGTH_MAX + 1);
	if (length > RULE_LENGTH_MAX)
		return error_set(error, ERROR_USAGE, "a rule is longer than %d bytes", RULE_LENGTH_MAX);
	while (length > 0 && strchr(" \t\r\n", text[length - 1]))
		length--;
	trimmed = xstrndup(text, length);
	*preset = preset_find(trimmed);
	return *preset ? 0 : rule_parse(trimmed, rule, error);
}

char *rule_normalize(const char *text, Error *error)
{
	_cleanup_(rule_clear) Rule rule = { 0 };
	const Preset *preset;

	if (read_text(text, &preset, &rule, error) < 0)
		return NULL;
	return preset ? xstrdup(preset->name) : rule_format(&rule);
}

int rules_add(Rules *rules, const char *text, Error *error)
{
	_cleanup_(rule_clear) Rule rule = { 0 };
	const Preset *preset;

	if (read_text(text, &preset, &rule, error) < 0)
		return -1;
	if (preset) {
		for (const char *const *member = preset->members; *member; member++)
			if (rules_add(rules, *member, error) < 0)
				return -1;
		return 0;
	}
	if (rules->count >= RULES_MAX) {
		error_format(error, ERROR_LIMIT, "a session takes at most %d network rules", RULES_MAX);
		return error_hint(error, "cover several hosts with *.DOMAIN or a range");
	}
	*ARRAY_PUSH(rules) = TAKE_STRUCT(rule);
	return 0;
}

void rules_clear(Rules *rules)
{
	ARRAY_FOREACH(rule, rules)
		rule_clear(rule);
	free(rules->items);
	*rules = (Rules){ 0 };
}

static bool covers_port(const Rule *rule, uint16_t port)
{
	return port >= rule->first_port && port <= rule->last_port;
}

static bool covers_name(const Rule *rule, const HostName *name)
{
	return rule->kind == RULE_DOMAIN ? is_below(name->text, rule->name) : text_equal(name->text, rule->name);
}

/* @port is NULL for any. */
static bool allow_name(const Rules *rules, const char *text, const uint16_t *port)
{
	HostName name;

	if (!host_name_parse(text, &name) || is_localhost(name.text))
		return false;
	if (rules->open)
		return true;
	ARRAY_FOREACH(rule, rules)
		if (covers_name(rule, &name) && (!port || covers_port(rule, *port)))
			return true;
	return false;
}

bool rules_allow_lookup(const Rules *rules, const char *name)
{
	return allow_name(rules, name, NULL);
}

bool rules_allow_name(const Rules *rules, const char *name, uint16_t port)
{
	return allow_name(rules, name, &port);
}

static bool allow_address(const Rules *rules, const Address *address, uint16_t port, bool by_itself)
{
	ARRAY_FOREACH(rule, rules)
		if (rule->kind == RULE_RANGE && (!by_itself || rule->range.bits == 128) && covers_port(rule, port) &&
		    address_range_contains(&rule->range, address))
			return true;
	return false;
}

bool rules_allow_address(const Rules *rules, const Address *address, uint16_t port)
{
	return allow_address(rules, address, port, false);
}

Destination destination_of_host(const char *host, uint16_t port, Address *address)
{
	HostName name;
	bool local = host_name_parse(host, &name) && is_localhost(name.text);

	if (address_parse(local ? "127.0.0.1" : host, address))
		return (Destination){ .address = address, .port = port };
	return (Destination){ .name = host, .port = port };
}

Verdict rules_judge(const Rules *rules, const Destination *destination, const AddressList *own)
{
	const Address *address = destination->address;
	uint16_t port = destination->port;
	AddressScope scope;
	Address inner;

	if (destination->name && !rules_allow_name(rules, destination->name, port))
		return VERDICT_UNLISTED;
	if (!address)
		return destination->name ? VERDICT_ALLOWED : VERDICT_UNLISTED;

	inner = address_unwrap(address);
	scope = address_scope(address);
	if (scope == SCOPE_LOCAL || address_list_contains(own, address) || address_list_contains(own, &inner))
		return allow_address(rules, address, port, true) ? VERDICT_ALLOWED : VERDICT_LOCAL;
	if (rules_allow_address(rules, address, port))
		return VERDICT_ALLOWED;
	if (rules->open)
		return scope == SCOPE_PUBLIC ? VERDICT_ALLOWED : VERDICT_PRIVATE;
	return destination->name ? VERDICT_ALLOWED : VERDICT_UNLISTED;
}

const char *verdict_reason(Verdict verdict)
{
	static const char *const reasons[] = {
		[VERDICT_ALLOWED] = "it is allowed",
		[VERDICT_UNLISTED] = "no rule allows it",
		[VERDICT_PRIVATE] = "its address is private",
		[VERDICT_LOCAL] = "its address belongs to this machine or its link",
	};

	return reasons[verdict];
}

char *verdict_cure(Verdict verdict, const Destination *destination)
{
	Rule rule = { .first_port = destination->port ?: 1, .last_port = destination->port ?: UINT16_MAX };
	HostName name = { "" };

	if (destination->address && (!destination->name || verdict != VERDICT_UNLISTED)) {
		rule.kind = RULE_RANGE;
		rule.range = (AddressRange){ *destination->address, 128 };
	} else if (!destination->name || !host_name_parse(destination->name, &name)) {
		name.text[0] = '\0';
	}
	rule.name = name.text;
	return rule_format(&rule);
}
