/* How the e2b set says things, and the supervisor's advice as it holds for someone who has only these tools. */
#include <stdio.h>

#include "mcp/e2b/tools.h"
#include "src/base/clock.h"

#define PROGRAM "ephrun "
#define WORD_LETTERS "abcdefghijklmnopqrstuvwxyz"
#define REPLACEMENT "\xef\xbf\xbd"
/* From here on, code points stand for stray bytes in JSON text; see src/base/json.h. */
#define STRAY_BYTES_START 0x10fe00

/* Whether the command at the start of @words acts on one project. */
static bool needs_place(const char *words)
{
	int first = (int)strspn(words, WORD_LETTERS);
	const char *next = words + first + (words[first] == ' ');
	_cleanup_free_ char *pair = xasprintf("%.*s.%.*s", first, words, (int)strspn(next, WORD_LETTERS), next);
	const Operation *operation = catalog_find(pair);

	pair[first] = '\0';
	operation = operation ? operation : catalog_find(pair);
	return operation && !operation->global;
}

/* A git command is a tool. Any other is the user's, whose shell is not in the project: that may have no directory. */
static void reword(const Errand *errand, Json *text)
{
	_cleanup_(buffer_clear) Buffer out = { 0 };
	_cleanup_free_ char *place = e2b_place_flag(errand);

	if (!text || text->type != JSON_STRING)
		return;
	const char *rest = text->string;
	/* The runtime group's file tools are here under longer names. */
	if (text_after(rest, "file_"))
		buffer_append_text(&out, "sandbox_");
	for (const char *found; (found = strstr(rest, "'" PROGRAM)); rest = found) {
		const char *git = text_after(found, "'" PROGRAM "git ");
		int length = git ? (int)strspn(git, WORD_LETTERS) : 0;

		buffer_append(&out, rest, (size_t)(found - rest));
		if (git && git[length] == '\'') {
			buffer_printf(&out, "sandbox_git_%.*s", length, git);
			found = git + length + 1;
			continue;
		}
		found += strlen("'" PROGRAM);
		buffer_append_text(&out, "'" PROGRAM);
		if (needs_place(found))
			buffer_printf(&out, "%s ", place);
	}
	buffer_append_text(&out, rest);
	text->length = out.size;
	replace_string(&text->string, buffer_take(&out));
}

static void warn_of_block(Errand *errand, const Json *blocked)
{
	_cleanup_(buffer_clear) Buffer rule = { 0 };
	_cleanup_free_ char *place = e2b_place_flag(errand);
	const char *known = json_get_string(blocked, "rule");

	text_append_shell_word(&rule, known ? known : "HOST");
	_cleanup_free_ char *for_new =
		xasprintf(", or for new ones by adding '--allow %s' to this server's command line ('--net open' allows "
			  "every public address)",
			  rule.data);
	errand_warn(
		errand,
		"the network refused %s. Only the user can allow it: for this sandbox with 'ephrun %s allow %s %s'%s",
		json_get_string(blocked, "message"), place, errand_string(errand, "sandboxId"), rule.data,
		e2b_has_flags(errand) ? for_new : "");
}

void e2b_review(Errand *errand, Json *outcome)
{
	_cleanup_json_ Json *blocked = json_detach(outcome, "blocked");

	/* These are for someone who would use that project by its id. */
	if (errand->operation == OPERATION_SANDBOX_CREATE)
		json_free(json_detach(outcome, "warnings"));
	const Json *warnings = json_get(outcome, "warnings");
	JSON_FOREACH(item, blocked)
		warn_of_block(errand, item);
	reword(errand, json_get(outcome, "hint"));
	for (size_t i = 0; i < json_count(warnings); i++)
		reword(errand, json_at(warnings, i));
}

void e2b_set_time(Json *object, const char *key, int64_t time_ms)
{
	int64_t fraction = (time_ms % SECOND_MS + SECOND_MS) % SECOND_MS;
	const time_t seconds = (time_ms - fraction) / SECOND_MS;
	struct tm parts;
	char text[64];

	if (!gmtime_r(&seconds, &parts))
		return;
	size_t length = strftime(text, sizeof(text), "%Y-%m-%dT%H:%M:%S", &parts);
	snprintf(text + length, sizeof(text) - length, ".%03dZ", (int)fraction);
	json_set_string(object, key, text);
}

bool e2b_append_text(Buffer *out, const char *data, size_t size)
{
	bool replaced = false;

	for (size_t at = 0, length; at < size; at += MAX(length, 1)) {
		uint32_t code = 0;

		length = utf8_decode(data + at, size - at, &code);
		if (length > 0 && code < STRAY_BYTES_START) {
			buffer_append(out, data + at, length);
		} else {
			buffer_append_text(out, REPLACEMENT);
			replaced = true;
		}
	}
	return replaced;
}

void e2b_copy(Json *object, const char *key, const Json *from, const char *from_key)
{
	const Json *value = json_get(from, from_key);

	if (value && value->type != JSON_NULL)
		json_set(object, key, json_copy(value));
}

Json *e2b_message(const char *message)
{
	Json *object = json_new(JSON_OBJECT);

	json_set_string(object, "message", message);
	return object;
}

void e2b_answer_list(Errand *errand, const char *key, Json *list, const char *none)
{
	_cleanup_(buffer_clear) Buffer text = { 0 };
	Json *object = json_new(JSON_OBJECT);

	if (list->count > 0)
		json_write(&text, list);
	else
		buffer_append_text(&text, none);
	json_set(object, key, list);
	errand_answer_text(errand, object, &text);
}
