/*
 * The rules of the directories down to the last path are kept, so that paths in order read each .gitignore once.
 * Those files come from sessions: their size and the time spent on their wildcards are bounded, and a rule beyond
 * either bound matches nothing, so that a file is published sooner than dropped.
 */
#include "overlay/git/ignore.h"

#include "overlay/git/glob.h"
#include "src/base/path.h"
#include "src/base/text.h"

#define RULE_BYTES_MAX (8 * MIB) /* in all the .gitignore files above one path */
#define WILDCARD_LENGTH_MAX 1024
#define STEPS_AT_FIRST INT64_C(200000000)
#define STEPS_PER_PATH INT64_C(20000)

typedef struct Rule {
	const char *pattern;
	uint32_t line; /* from 1; the last that matches decides */
	uint16_t tail; /* where the plain text at the end of a wildcard starts */
	uint16_t tail_length;
	bool negated;
	bool directory_only;
	bool anchored; /* it is for the whole path, not for the last part */
} Rule;

typedef struct RuleList {
	Rule *items;
	size_t count;
	size_t capacity;
} RuleList;

typedef struct Rules {
	char *text;
	RuleList plain; /* sorted by compare_rules(): generated files have thousands */
	RuleList wild; /* in the order of their lines */
} Rules;

typedef struct Repository {
	char *path;
	Rules exclude;
	Rules global; /* if it has text, in place of the user's */
	bool submodule;
} Repository;

/* One directory on the way to a path. */
typedef struct Level {
	size_t length; /* of its path */
	size_t ignored; /* as ignore_match() gives it */
	size_t bytes; /* of rules, here and above */
	const Repository *repository; /* that starts here */
	Rules rules;
} Level;

struct Ignore {
	Tree *tree;
	Rules global;
	struct {
		Repository *items;
		size_t count;
		size_t capacity;
	} repositories;
	struct {
		Level *items;
		size_t count;
		size_t capacity;
	} levels;
	char *last; /* the path that the levels lead to */
	int64_t allowance;
};

static void rules_clear(Rules *rules)
{
	free(rules->text);
	free(rules->plain.items);
	free(rules->wild.items);
	*rules = (Rules){ 0 };
}

static int compare_patterns(const Rule *a, const Rule *b)
{
	if (a->anchored != b->anchored)
		return a->anchored - b->anchored;
	if (a->directory_only != b->directory_only)
		return a->directory_only - b->directory_only;
	return strcmp(a->pattern, b->pattern);
}

/* Of equal patterns, the last line comes first. */
static int compare_rules(const void *left, const void *right)
{
	const Rule *a = left;
	const Rule *b = right;
	int order = compare_patterns(a, b);

	return order != 0 ? order : (a->line < b->line) - (a->line > b->line);
}

static void trim_spaces(char *line)
{
	char *end = line;

	for (char *at = line; *at; at++) {
		bool escape = *at == '\\' && at[1];

		at += escape;
		if (escape || *at != ' ')
			end = at + 1;
	}
	*end = '\0';
}

static void add_rule(Rules *rules, char *line, uint32_t number)
{
	Rule rule = { .line = number, .negated = *line == '!' };

	if (*line == '#')
		return;
	trim_spaces(line);
	line += rule.negated;
	size_t length = strlen(line);
	rule.directory_only = length > 0 && line[length - 1] == '/';
	if (rule.directory_only)
		line[length - 1] = '\0';
	rule.anchored = strchr(line, '/');
	rule.pattern = line + (*line == '/');
	length = strlen(rule.pattern);
	if (length > 0 && !strpbrk(rule.pattern, "*?[\\")) {
		*ARRAY_PUSH(&rules->plain) = rule;
	} else if (length > 0 && length <= WILDCARD_LENGTH_MAX) {
		rule.tail = (uint16_t)length;
		while (rule.tail > 0 && !strchr("*?[]\\/", rule.pattern[rule.tail - 1]))
			rule.tail--;
		rule.tail_length = (uint16_t)(length - rule.tail);
		*ARRAY_PUSH(&rules->wild) = rule;
	}
}

static Rules rules_parse(const char *text, size_t size)
{
	Rules rules = { .text = xcalloc(size + 1, 1) };
	char *end = mempcpy(rules.text, text, size);
	char *line = rules.text + (text_after(rules.text, "\xef\xbb\xbf") ? 3 : 0);

	for (uint32_t number = 1; line < end; number++) {
		char *stop = memchr(line, '\n', (size_t)(end - line));

		stop = stop ? stop : end;
		*stop = '\0';
		if (stop > line && stop[-1] == '\r')
			stop[-1] = '\0';
		add_rule(&rules, line, number);
		line = stop + 1;
	}
	array_sort(rules.plain.items, rules.plain.count, sizeof(Rule), compare_rules);
	return rules;
}

static Rules rules_from_text(const char *text)
{
	return text ? rules_parse(text, strlen(text)) : (Rules){ 0 };
}

/* The later of @best and the last rule with the pattern of @wanted. */
static const Rule *later_plain(const RuleList *list, const Rule *wanted, const Rule *best)
{
	size_t low = 0;

	for (size_t high = list->count; low < high;) {
		size_t middle = low + (high - low) / 2;
		if (compare_patterns(&list->items[middle], wanted) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == list->count || compare_patterns(&list->items[low], wanted) != 0)
		return best;
	return best && best->line > list->items[low].line ? best : &list->items[low];
}

/* The rule that decides on @path, which is relative to where the rules stand; or NULL. */
static const Rule *rules_find(const Rules *rules, const char *path, bool directory, int64_t *allowance)
{
	if (rules->plain.count + rules->wild.count == 0)
		return NULL;
	const char *name = path_name(path);
	size_t name_length = strlen(name);
	const Rule *best = NULL;

	for (int only = 0; only <= (int)directory; only++) {
		best = later_plain(&rules->plain, &(Rule){ .pattern = name, .directory_only = only }, best);
		best = later_plain(&rules->plain, &(Rule){ .pattern = path, .directory_only = only, .anchored = true },
				   best);
	}
	for (size_t i = rules->wild.count; i > 0 && *allowance > 0; i--) {
		const Rule *rule = &rules->wild.items[i - 1];

		(*allowance)--;
		if (best && best->line > rule->line)
			break;
		if ((rule->directory_only && !directory) || rule->tail_length > name_length ||
		    memcmp(name + name_length - rule->tail_length, rule->pattern + rule->tail, rule->tail_length) != 0)
			continue;
		if (glob_match(rule->pattern, rule->anchored ? path : name, allowance))
			return rule;
	}
	return best;
}

Ignore *ignore_new(Tree *tree, const char *global)
{
	Ignore *ignore = xcalloc(1, sizeof(Ignore));

	ignore->tree = tree;
	ignore->global = rules_from_text(global);
	ignore->allowance = STEPS_AT_FIRST;
	return ignore;
}

static void keep_levels(Ignore *ignore, size_t count)
{
	while (ignore->levels.count > count)
		rules_clear(&ignore->levels.items[--ignore->levels.count].rules);
}

void ignore_free(Ignore *ignore)
{
	if (!ignore)
		return;
	keep_levels(ignore, 0);
	ARRAY_FOREACH(repository, &ignore->repositories) {
		free(repository->path);
		rules_clear(&repository->exclude);
		rules_clear(&repository->global);
	}
	rules_clear(&ignore->global);
	free(ignore->repositories.items);
	free(ignore->levels.items);
	free(ignore->last);
	free(ignore);
}

static Repository *find_repository(const Ignore *ignore, const char *path)
{
	ARRAY_FOREACH(repository, &ignore->repositories)
		if (strcmp(repository->path, path) == 0)
			return repository;
	return NULL;
}

void ignore_add_repository(Ignore *ignore, const char *path, const char *exclude)
{
	Repository *repository = find_repository(ignore, path);

	keep_levels(ignore, 0);
	if (!repository) {
		repository = ARRAY_PUSH(&ignore->repositories);
		repository->path = xstrdup(path);
	}
	rules_clear(&repository->exclude);
	repository->exclude = rules_from_text(exclude);
}

/* As with git, a file that is a link or cannot be read has no rules. *@bytes counts up to the bound. */
static Rules read_rules(Ignore *ignore, const char *path, size_t *bytes)
{
	_cleanup_(version_clear) Version version = { 0 };
	_cleanup_(buffer_clear) Buffer text = { 0 };
	Error unread;

	if (tree_find(ignore->tree, path, &version, &unread) < 0 || version.kind != VERSION_FILE ||
	    version_read(&version, RULE_BYTES_MAX - *bytes, &text, &unread) < 0)
		return (Rules){ 0 };
	*bytes += text.size;
	return rules_parse(buffer_text(&text), text.size);
}

void ignore_replace_global(Ignore *ignore, const char *path, const char *file)
{
	Repository *repository = find_repository(ignore, path);
	size_t bytes = 0;

	keep_levels(ignore, 0);
	if (!repository)
		return;
	rules_clear(&repository->global);
	repository->global = read_rules(ignore, file, &bytes);
}

void ignore_mark_submodule(Ignore *ignore, const char *path)
{
	Repository *repository = find_repository(ignore, path);

	keep_levels(ignore, 0);
	if (repository)
		repository->submodule = true;
}

/* For a @path in the deepest level. Deeper files come first, then info/exclude, then the global file. */
static size_t decide(Ignore *ignore, const char *path, bool directory)
{
	const Level *level = &ignore->levels.items[ignore->levels.count - 1];
	const Rule *rule = NULL;
	const char *rest = path;

	if (level->ignored)
		return level->ignored;
	for (;; level--) {
		rest = path + level->length + (level->length > 0);
		rule = rules_find(&level->rules, rest, directory, &ignore->allowance);
		if (rule || level->repository || level == ignore->levels.items)
			break;
	}
	if (!rule && level->repository)
		rule = rules_find(&level->repository->exclude, rest, directory, &ignore->allowance);
	bool replaced = level->repository && level->repository->global.text;
	if (!rule)
		rule = rules_find(replaced ? &level->repository->global : &ignore->global, rest, directory,
				  &ignore->allowance);
	return rule && !rule->negated ? strlen(path) : 0;
}

static void push_level(Ignore *ignore, const char *directory)
{
	Level level = { .length = strlen(directory), .repository = find_repository(ignore, directory) };

	if (ignore->levels.count > 0) {
		level.bytes = ignore->levels.items[ignore->levels.count - 1].bytes;
		if (!level.repository || !level.repository->submodule)
			level.ignored = decide(ignore, directory, true);
	}
	if (!level.ignored) {
		_cleanup_free_ char *file = path_join(directory, ".gitignore");
		level.rules = read_rules(ignore, file, &level.bytes);
	}
	*ARRAY_PUSH(&ignore->levels) = level;
}

size_t ignore_match(Ignore *ignore, const char *path, bool directory)
{
	size_t shared = 0;

	if (!*path)
		return 0;
	ignore->allowance += STEPS_PER_PATH;
	while (ignore->last && path[shared] && path[shared] == ignore->last[shared])
		shared++;
	while (ignore->levels.count > 1 && ignore->levels.items[ignore->levels.count - 1].length >= shared)
		keep_levels(ignore, ignore->levels.count - 1);
	if (ignore->levels.count == 0)
		push_level(ignore, "");
	replace_string(&ignore->last, xstrdup(path));

	char *slash = ignore->last + ignore->levels.items[ignore->levels.count - 1].length;
	while ((slash = strchr(slash + 1, '/'))) {
		*slash = '\0';
		push_level(ignore, ignore->last);
		*slash = '/';
	}
	const Repository *repository = directory ? find_repository(ignore, path) : NULL;
	return repository && repository->submodule ? 0 : decide(ignore, path, directory);
}

size_t ignore_match_patterns(const StringList *patterns, const char *path, bool directory)
{
	if (patterns->count == 0 || !*path)
		return 0;
	_cleanup_free_ char *text = strlist_join(patterns, "\n");
	_cleanup_(rules_clear) Rules rules = rules_from_text(text);
	_cleanup_free_ char *prefix = xstrdup(path);
	int64_t allowance = STEPS_PER_PATH * 100;

	for (char *end = prefix;; *end = '/') {
		end = strchrnul(end + 1, '/');
		bool last = !*end;
		*end = '\0';
		const Rule *rule = rules_find(&rules, prefix, directory || !last, &allowance);
		if (rule && !rule->negated)
			return (size_t)(end - prefix);
		if (last)
			return 0;
	}
}
