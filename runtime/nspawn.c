#include "runtime/nspawn.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <strings.h>

#include "runtime/nspawn_syntax.h"
#include "src/base/clock.h"
#include "src/base/path.h"
#include "src/base/text.h"

#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
/* RLIMIT_NICE counts down from here. */
#define NICE_ORIGIN 20

typedef enum Kind {
	KIND_ANSWER,
	KIND_NAME,
	KIND_HOSTNAME,
	KIND_PATH,
	KIND_WORDS,
	KIND_VARIABLES,
	KIND_PATHS,
	KIND_TMPFS,
	KIND_PORT,
	KIND_BIND,
	KIND_FIXED, /* a session is always as one of its two values says */
	/* Limits. */
	KIND_COUNT,
	KIND_BYTES,
	KIND_SECONDS,
	KIND_MICROSECONDS,
	KIND_NICENESS,
} Kind;

typedef enum Outcome {
	OUTCOME_TAKEN,
	OUTCOME_INVALID,
	OUTCOME_UNSUPPORTED,
} Outcome;

typedef struct Key {
	const char *section;
	const char *name;
	Kind kind;
	size_t slot; /* an offset in Nspawn, a resource, or the fixed value */
	bool privileged;
} Key;

#define AT(member) offsetof(Nspawn, member)

/* LimitLOCKS is missing, since that limit marks which command a process descends from. */
static const Key keys[] = {
	{ "Exec", "Parameters", KIND_WORDS, .slot = AT(parameters) },
	{ "Exec", "Environment", KIND_VARIABLES, .slot = AT(environment) },
	{ "Exec", "User", KIND_NAME, .slot = AT(user) },
	{ "Exec", "WorkingDirectory", KIND_PATH, .slot = AT(working_directory) },
	{ "Exec", "Hostname", KIND_HOSTNAME, .slot = AT(hostname) },
	{ "Exec", "Ephemeral", KIND_ANSWER, .slot = AT(ephemeral) },
	{ "Exec", "Boot", KIND_FIXED, .slot = false },
	{ "Exec", "ProcessTwo", KIND_FIXED, .slot = true },
	{ "Exec", "NoNewPrivileges", KIND_FIXED, .slot = true },
	{ "Exec", "NotifyReady", KIND_FIXED, .slot = false },
	{ "Exec", "LimitCPU", KIND_SECONDS, .slot = RLIMIT_CPU },
	{ "Exec", "LimitFSIZE", KIND_BYTES, .slot = RLIMIT_FSIZE },
	{ "Exec", "LimitDATA", KIND_BYTES, .slot = RLIMIT_DATA },
	{ "Exec", "LimitSTACK", KIND_BYTES, .slot = RLIMIT_STACK },
	{ "Exec", "LimitCORE", KIND_BYTES, .slot = RLIMIT_CORE },
	{ "Exec", "LimitRSS", KIND_BYTES, .slot = RLIMIT_RSS },
	{ "Exec", "LimitNOFILE", KIND_COUNT, .slot = RLIMIT_NOFILE },
	{ "Exec", "LimitAS", KIND_BYTES, .slot = RLIMIT_AS },
	{ "Exec", "LimitNPROC", KIND_COUNT, .slot = RLIMIT_NPROC },
	{ "Exec", "LimitMEMLOCK", KIND_BYTES, .slot = RLIMIT_MEMLOCK },
	{ "Exec", "LimitSIGPENDING", KIND_COUNT, .slot = RLIMIT_SIGPENDING },
	{ "Exec", "LimitMSGQUEUE", KIND_BYTES, .slot = RLIMIT_MSGQUEUE },
	{ "Exec", "LimitNICE", KIND_NICENESS, .slot = RLIMIT_NICE },
	{ "Exec", "LimitRTPRIO", KIND_COUNT, .slot = RLIMIT_RTPRIO },
	{ "Exec", "LimitRTTIME", KIND_MICROSECONDS, .slot = RLIMIT_RTTIME },
	{ "Files", "ReadOnly", KIND_ANSWER, .slot = AT(read_only) },
	{ "Files", "Volatile", KIND_FIXED, .slot = false },
	{ "Files", "TemporaryFileSystem", KIND_TMPFS, AT(temporary), .privileged = true },
	{ "Files", "Inaccessible", KIND_PATHS, AT(inaccessible), .privileged = true },
	{ "Files", "Bind", KIND_BIND, AT(binds), .privileged = true },
	{ "Files", "BindReadOnly", KIND_BIND, AT(read_only_binds), .privileged = true },
	{ "Network", "Private", KIND_ANSWER, .slot = AT(private_network) },
	{ "Network", "VirtualEthernet", KIND_ANSWER, .slot = AT(virtual_ethernet) },
	{ "Network", "Port", KIND_PORT, AT(ports), .privileged = true },
};

static const char *const examples[] = {
	[KIND_ANSWER] = "yes or no",
	[KIND_NAME] = "a user's name or number",
	[KIND_HOSTNAME] = "up to 64 letters, digits, dots and hyphens",
	[KIND_PATH] = "an absolute path",
	[KIND_WORDS] = "words, with each quote closed",
	[KIND_VARIABLES] = "NAME=VALUE, in quotes if it holds a space",
	[KIND_PATHS] = "an absolute path below /",
	[KIND_TMPFS] = "PATH[:OPTIONS], with an absolute path below /",
	[KIND_PORT] = "[tcp:]HOST_PORT[:PORT], with ports from 1 to 65535",
	[KIND_BIND] = "SOURCE[:TARGET[:OPTIONS]], with absolute paths",
	[KIND_COUNT] = "a number, 'infinity' or SOFT:HARD",
	[KIND_BYTES] = "a size such as 8M, 'infinity' or SOFT:HARD",
	[KIND_SECONDS] = "a time such as 90s, 'infinity' or SOFT:HARD",
	[KIND_MICROSECONDS] = "a time such as 200ms, 'infinity' or SOFT:HARD",
	[KIND_NICENESS] = "a niceness with its sign, or a number up to 40",
};

#define EACH_KEY(key) for (const Key *key = keys; key < keys + ARRAY_SIZE(keys); key++)
#define SLOT(type, settings, key) ((type *)((char *)(settings) + (key)->slot))

static bool is_text(const Key *key)
{
	return key->kind >= KIND_NAME && key->kind <= KIND_PATH;
}

static bool is_list(const Key *key)
{
	return key->kind >= KIND_WORDS && key->kind <= KIND_BIND;
}

static bool is_limit(const Key *key)
{
	return key->kind >= KIND_COUNT;
}

void nspawn_clear(Nspawn *settings)
{
	EACH_KEY(key)
	{
		if (is_text(key))
			free(*SLOT(char *, settings, key));
		else if (is_list(key))
			strlist_clear(SLOT(StringList, settings, key));
	}
	strlist_clear(&settings->unsupported);
	strlist_clear(&settings->withheld);
	*settings = (Nspawn){ 0 };
}

const char *nspawn_limit_key(int resource)
{
	EACH_KEY(key)
	if (is_limit(key) && key->slot == (size_t)resource)
		return key->name;
	return NULL;
}

bool nspawn_is_hostname(const char *text)
{
	size_t length = strspn(text, LETTERS_AND_DIGITS ".-");

	return length > 0 && length <= HOST_NAME_MAX && !text[length] && !strchr(".-", *text);
}

static bool parse_amount(Kind kind, const char *text, rlim_t *amount)
{
	int64_t number = -1;

	if (strcasecmp(text, "infinity") == 0) {
		*amount = RLIM_INFINITY;
		return true;
	}
	if (kind == KIND_NICENESS && (*text == '+' || *text == '-')) {
		if (!parse_integer(text + (*text == '+'), &number) || number < -NICE_ORIGIN || number >= NICE_ORIGIN)
			return false;
		number = NICE_ORIGIN - number;
	} else if (!parse_integer(text, &number)) {
		_cleanup_free_ char *time = xstrndup(text, strlen(text) - (text_ends_with(text, "min") ? 2 : 0));

		if (kind == KIND_COUNT || kind == KIND_NICENESS ||
		    !(kind == KIND_BYTES ? parse_size(text, &number) : parse_duration(time, &number)))
			return false;
		if (kind == KIND_SECONDS)
			number = number / SECOND_MS + (number % SECOND_MS != 0);
		if (kind == KIND_MICROSECONDS)
			number = MIN(number, INT64_MAX / 1000) * 1000;
	}
	*amount = (rlim_t)number;
	return number >= 0;
}

static bool take_limit(const Key *key, const char *value, RuntimeLimits *limits)
{
	_cleanup_(strlist_clear) StringList fields = { 0 };
	struct rlimit *limit = &limits->values[key->slot];

	limits->given[key->slot] = *value;
	syntax_split_fields(value, 2, &fields);
	return !*value || (parse_amount(key->kind, fields.items[0], &limit->rlim_cur) &&
			   parse_amount(key->kind, fields.items[fields.count - 1], &limit->rlim_max) &&
			   limit->rlim_cur <= limit->rlim_max);
}

/* NULL unless @text is absolute, and below the root. */
static char *clean_target(const char *text)
{
	_cleanup_free_ char *path = *text == '/' ? path_absolute("/", text) : NULL;

	return path && path[1] ? TAKE_POINTER(path) : NULL;
}

/* Every bind is recursive, and maps no ids. */
static bool are_usual_options(const char *options)
{
	static const char *const usual[] = { "", "rbind", "noidmap", "rbind,noidmap", "noidmap,rbind" };

	for (size_t i = 0; i < ARRAY_SIZE(usual); i++)
		if (text_equal(options, usual[i]))
			return true;
	return false;
}

static Outcome take_bind(const char *value, StringList *binds)
{
	_cleanup_(strlist_clear) StringList fields = { 0 };

	syntax_split_fields(value, 3, &fields);
	const char *source = fields.items[0];
	_cleanup_free_ char *target = clean_target(fields.count > 1 && *fields.items[1] ? fields.items[1] : source);
	/* These two ask for a temporary directory, and for a path of the tree, which is never written. */
	if (!*source || *source == '+')
		return OUTCOME_UNSUPPORTED;
	if (*source != '/' || !target)
		return OUTCOME_INVALID;
	if (strchr(source, ':') || strchr(target, ':') || (fields.count > 2 && !are_usual_options(fields.items[2])))
		return OUTCOME_UNSUPPORTED;
	strlist_take(binds, xasprintf("%s:%s", source, target));
	return OUTCOME_TAKEN;
}

static Outcome take_tmpfs(const char *value, StringList *mounts)
{
	_cleanup_(strlist_clear) StringList fields = { 0 };

	syntax_split_fields(value, 2, &fields);
	_cleanup_free_ char *path = clean_target(fields.items[0]);
	const char *options = fields.count > 1 && *fields.items[1] ? fields.items[1] : "mode=0755";
	if (!path)
		return OUTCOME_INVALID;
	if (strchr(path, ':') || strchr(path, '\\') || strchr(options, '\\'))
		return OUTCOME_UNSUPPORTED;
	strlist_take(mounts, xasprintf("%s:%s", path, options));
	return OUTCOME_TAKEN;
}

static Outcome take_port(const char *value, StringList *ports)
{
	_cleanup_(strlist_clear) StringList fields = { 0 };
	int64_t numbers[2];

	if (strncasecmp(value, "udp:", strlen("udp:")) == 0)
		return OUTCOME_UNSUPPORTED;
	syntax_split_fields(strncasecmp(value, "tcp:", strlen("tcp:")) == 0 ? value + strlen("tcp:") : value, 2,
			    &fields);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		if (!parse_integer(fields.items[MIN(i, fields.count - 1)], &numbers[i]) || numbers[i] < 1 ||
		    numbers[i] > UINT16_MAX)
			return OUTCOME_INVALID;
	strlist_take(ports, xasprintf("%" PRId64 ":%" PRId64, numbers[0], numbers[1]));
	return OUTCOME_TAKEN;
}

static bool take_words(const Key *key, const char *value, StringList *list)
{
	size_t first = list->count;

	if (!syntax_split_words(value, list))
		return false;
	for (size_t i = first; key->kind == KIND_VARIABLES && i < list->count; i++)
		if (*list->items[i] == '=' || !strchr(list->items[i], '='))
			return false;
	return true;
}

static Outcome valid_if(bool valid)
{
	return valid ? OUTCOME_TAKEN : OUTCOME_INVALID;
}

static Outcome take_item(const Key *key, const char *value, StringList *list)
{
	if (!*value) {
		strlist_clear(list);
		return OUTCOME_TAKEN;
	}
	if (key->kind == KIND_BIND)
		return take_bind(value, list);
	if (key->kind == KIND_PORT)
		return take_port(value, list);
	if (key->kind == KIND_TMPFS)
		return take_tmpfs(value, list);
	if (key->kind != KIND_PATHS)
		return valid_if(take_words(key, value, list));
	char *path = clean_target(value);
	if (path)
		strlist_take(list, path);
	return valid_if(path);
}

static Outcome take(const Key *key, const char *value, Nspawn *settings)
{
	bool yes = false;

	if (is_limit(key))
		return valid_if(take_limit(key, value, &settings->limits));
	if (is_list(key))
		return take_item(key, value, SLOT(StringList, settings, key));
	if (is_text(key)) {
		replace_string(SLOT(char *, settings, key), *value ? xstrdup(value) : NULL);
		return valid_if(!*value || key->kind == KIND_NAME ||
				(key->kind == KIND_PATH ? *value == '/' : nspawn_is_hostname(value)));
	}
	bool valid = !*value || syntax_parse_boolean(value, &yes);
	if (key->kind == KIND_FIXED)
		return !*value || (valid && yes == key->slot) ? OUTCOME_TAKEN : OUTCOME_UNSUPPORTED;
	*SLOT(Answer, settings, key) = *value ? ANSWER_NO + yes : ANSWER_UNSAID;
	return valid_if(valid);
}

static void note_key(StringList *list, const char *name)
{
	_cleanup_(buffer_clear) Buffer shown = { 0 };
	_cleanup_free_ char *start = xstrndup(name, 64);

	text_append_escaped(&shown, start);
	buffer_append_char(&shown, '=');
	if (list->count < 64 && !strlist_contains(list, shown.data))
		strlist_add(list, shown.data);
}

typedef struct Reading {
	Nspawn *settings;
	bool trusted;
} Reading;

static int assign(void *context, const Assignment *assignment, Error *error)
{
	const Reading *reading = context;
	Nspawn *settings = reading->settings;

	EACH_KEY(key)
	{
		if (strcasecmp(key->section, assignment->section) != 0 || strcasecmp(key->name, assignment->key) != 0)
			continue;
		if (key->privileged && !reading->trusted) {
			note_key(&settings->withheld, key->name);
			return 0;
		}
		Outcome outcome = take(key, assignment->value, settings);
		if (outcome == OUTCOME_INVALID)
			return error_set(error, ERROR_SETTINGS, "%s= takes %s", key->name, examples[key->kind]);
		if (outcome == OUTCOME_TAKEN)
			return 0;
	}
	note_key(&settings->unsupported, assignment->key);
	return 0;
}

int nspawn_read(const char *name, const Buffer *text, bool trusted, Nspawn *settings, Error *error)
{
	if (syntax_read(name, text, assign, &(Reading){ settings, trusted }, error) < 0)
		return -1;
	if (!trusted && settings->private_network == ANSWER_NO) {
		settings->private_network = ANSWER_UNSAID;
		note_key(&settings->withheld, "Private");
	}
	if (!trusted && settings->virtual_ethernet == ANSWER_YES) {
		settings->virtual_ethernet = ANSWER_UNSAID;
		note_key(&settings->withheld, "VirtualEthernet");
	}
	return 0;
}

static void format_amount(Buffer *out, rlim_t amount)
{
	if (amount == RLIM_INFINITY)
		buffer_append_text(out, "infinity");
	else
		buffer_printf(out, "%" PRIu64, (uint64_t)amount);
}

/* A space ends each bare value, so that a backslash there continues no line. A slash keeps a path's own. */
static void format_list(Buffer *out, const Key *key, const StringList *list)
{
	ARRAY_FOREACH(item, list) {
		if (strchr(*item, '\n'))
			continue;
		buffer_printf(out, "%s=", key->name);
		if (key->kind <= KIND_VARIABLES)
			syntax_append_word(out, *item);
		else if (key->kind == KIND_PATHS && isspace((unsigned char)(*item)[strlen(*item) - 1]))
			buffer_printf(out, "%s/", *item);
		else
			buffer_printf(out, "%s ", *item);
		buffer_append_char(out, '\n');
	}
}

static void format_key(Buffer *out, const Key *key, const Nspawn *settings)
{
	if (is_limit(key) && settings->limits.given[key->slot]) {
		buffer_printf(out, "%s=", key->name);
		format_amount(out, settings->limits.values[key->slot].rlim_cur);
		buffer_append_char(out, ':');
		format_amount(out, settings->limits.values[key->slot].rlim_max);
		buffer_append_char(out, '\n');
	} else if (is_list(key) && key->kind != KIND_BIND) {
		format_list(out, key, SLOT(const StringList, settings, key));
	} else if (is_text(key) && *SLOT(char *const, settings, key)) {
		buffer_printf(out, "%s=%s \n", key->name, *SLOT(char *const, settings, key));
	} else if (key->kind == KIND_ANSWER && *SLOT(const Answer, settings, key) == ANSWER_YES) {
		buffer_printf(out, "%s=yes\n", key->name);
	}
}

char *nspawn_format(const Nspawn *settings)
{
	const char *section = NULL;
	Buffer out = { 0 };

	EACH_KEY(key)
	{
		if (text_equal(key->section, "Network") && key->kind != KIND_PORT)
			continue;
		if (!text_equal(key->section, section))
			buffer_printf(&out, "[%s]\n", section = key->section);
		format_key(&out, key, settings);
	}
	return buffer_take(&out);
}
