#include "src/supervisor/git/porcelain.h"

#include <limits.h>

#include "src/base/text.h"

#define STATUS_LETTERS ".MTADRCU"

typedef struct Tally {
	int64_t files;
	int64_t staged;
	int64_t unstaged;
	int64_t untracked;
	int64_t conflicted;
} Tally;

/* NULL if no whole record of a fit length is left. The longest has a path, and three ids before it. */
static const char *next_record(Reader *reader)
{
	const char *end = reader->size > 0 ? memchr(reader->data, '\0', MIN(reader->size, PATH_MAX + KIB)) : NULL;

	return end ? reader_bytes(reader, (size_t)(end - reader->data) + 1) : NULL;
}

static bool read_commit(const char *text, Json *status)
{
	size_t length = strspn(text, "0123456789abcdef");

	if (text[length] || (length != 40 && length != 64))
		return text_equal(text, "(initial)");
	json_set_string(status, "commit", text);
	return true;
}

/* "+1 -2" */
static bool read_distance(const char *text, Json *status)
{
	const char *minus = strstr(text, " -");
	int64_t ahead;
	int64_t behind;

	if (*text != '+' || !minus)
		return false;
	_cleanup_free_ char *first = xstrndup(text + 1, (size_t)(minus - text) - 1);
	if (!parse_integer(first, &ahead) || !parse_integer(minus + 2, &behind) || ahead < 0 || behind < 0)
		return false;
	json_set_integer(status, "ahead", ahead);
	json_set_integer(status, "behind", behind);
	return true;
}

/* Later versions of git may add others. */
static bool read_header(const char *record, Json *status)
{
	const char *value;

	if ((value = text_after(record, "# branch.oid ")))
		return read_commit(value, status);
	if ((value = text_after(record, "# branch.ab ")))
		return read_distance(value, status);
	if ((value = text_after(record, "# branch.head ")) && !text_equal(value, "(detached)"))
		json_set_string(status, "branch", value);
	if ((value = text_after(record, "# branch.upstream ")))
		json_set_string(status, "upstream", value);
	return true;
}

/* NULL if it has none. */
static const char *path_in(const char *record)
{
	static const char types[] = "12u?";
	static const unsigned words_before[] = { 8, 9, 10, 1 };
	const char *type = *record && record[1] == ' ' ? strchr(types, *record) : NULL;

	if (!type)
		return NULL;
	for (unsigned i = 0; i < words_before[type - types]; i++) {
		if (!(record = strchr(record, ' ')))
			return NULL;
		record++;
	}
	return *record ? record : NULL;
}

static const char *kind_of(char type, const char *letters)
{
	/* The first that either letter is. */
	static const char *const kinds[][2] = {
		{ "?", "untracked" }, { "D", "deleted" }, { "R", "renamed" },
		{ "C", "copied" },    { "A", "added" },	  { "T", "type_changed" },
	};

	if (type == 'u')
		return "conflicted";
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (memchr(letters, *kinds[i][0], 2))
			return kinds[i][1];
	return "modified";
}

static bool read_entry(const char *record, Reader *reader, Json *files, Tally *tally)
{
	const char *path = path_in(record);
	char type = *record;

	if (!path || (type != '?' && (strspn(record + 2, STATUS_LETTERS) != 2 || record[4] != ' ')))
		return false;
	const char *from = type == '2' ? next_record(reader) : NULL;
	if (type == '2' && (!from || !*from))
		return false;
	const char *letters = type == '?' ? "??" : record + 2;
	bool merged = type == '1' || type == '2';
	bool staged = merged && letters[0] != '.';

	tally->staged += staged;
	tally->unstaged += merged && letters[1] != '.';
	tally->untracked += type == '?';
	tally->conflicted += type == 'u';
	if (tally->files++ >= GIT_LISTED_MAX)
		return true;
	Json *item = json_append(files, json_new(JSON_OBJECT));
	json_set_string(item, "path", path);
	json_set_string(item, "kind", kind_of(type, letters));
	json_set(item, "index", json_new_bytes(letters, 1));
	json_set(item, "worktree", json_new_bytes(letters + 1, 1));
	json_set_boolean(item, "staged", staged);
	if (from)
		json_set_string(item, "from", from);
	return true;
}

Json *porcelain_status(const Buffer *text)
{
	_cleanup_json_ Json *status = json_new(JSON_OBJECT);
	_cleanup_json_ Json *files = json_new(JSON_ARRAY);
	Reader reader = { .data = buffer_text(text), .size = text->size };
	Tally tally = { 0 };

	/* So that silence does not pass for a clean tree. */
	if (!text_after(reader.data, "# branch.oid "))
		return NULL;
	json_set_integer(status, "ahead", 0);
	json_set_integer(status, "behind", 0);
	while (reader.size > 0) {
		const char *record = next_record(&reader);

		if (!record ||
		    !(*record == '#' ? read_header(record, status) : read_entry(record, &reader, files, &tally)))
			return NULL;
	}
	json_set_boolean(status, "clean", tally.files == 0);
	json_set_integer(status, "staged", tally.staged);
	json_set_integer(status, "unstaged", tally.unstaged);
	json_set_integer(status, "untracked", tally.untracked);
	json_set_integer(status, "conflicted", tally.conflicted);
	json_set_integer(status, "omitted", tally.files - (int64_t)json_count(files));
	json_set(status, "files", TAKE_POINTER(files));
	return TAKE_POINTER(status);
}

void porcelain_branches(const Buffer *text, Json *result)
{
	_cleanup_free_ char *copy = xstrdup(buffer_text(text));
	Json *branches = json_set(result, "branches", json_new(JSON_ARRAY));
	int64_t omitted = 0;

	for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
		const char *name = text_after(line, "refs/heads/");

		if (name && json_count(branches) < GIT_LISTED_MAX && strlen(name) < PATH_MAX)
			json_append(branches, json_new_string(name));
		else
			omitted += name != NULL;
	}
	json_set_integer(result, "omitted", omitted);
}

char porcelain_push_flag(const Buffer *text, const char *branch)
{
	_cleanup_free_ char *copy = xstrdup(buffer_text(text));
	_cleanup_free_ char *refs = xasprintf("\trefs/heads/%s:refs/heads/%s\t", branch, branch);
	char flag = '\0';

	/* A hook's output comes first. */
	for (char *rest = copy, *line; (line = strsep(&rest, "\n"));)
		if (*line && text_after(line + 1, refs))
			flag = *line;
	return flag;
}
