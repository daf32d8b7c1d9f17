#include "mcp/answer.h"

#include <inttypes.h>
#include <signal.h>

#include "mcp/hints.h"
#include "mcp/tally.h"
#include "src/base/text.h"

/* Kept free for the warning that states a cut. */
#define NOTE_SIZE 200
/* A member this small is not what makes an answer too large. */
#define CUT_SIZE_MIN 1000
/* Leaves room for a cursor of 255 escaped bytes. */
#define LISTING_SIZE (ANSWER_SIZE - 2000)

static void reword(const ToolSet *tools, const Tool *tool, Json *text)
{
	if (!text || text->type != JSON_STRING)
		return;
	replace_string(&text->string, hint_for_model(tools, tool, text->string));
	text->length = strlen(text->string);
}

/* Rewords the advice at any depth, and drops null members: to the schemas, what is optional is left out. */
static void adapt(const ToolSet *tools, const Tool *tool, Json *json)
{
	size_t kept = 0;

	if (json->type != JSON_OBJECT && json->type != JSON_ARRAY)
		return;
	for (size_t i = 0; i < json->count; i++) {
		Json *item = json->items[i];

		if (json->type == JSON_OBJECT && item->type == JSON_NULL) {
			json_free(item);
			continue;
		}
		if (text_equal(item->key, "hint") || text_equal(item->key, "note") || text_equal(json->key, "warnings"))
			reword(tools, tool, item);
		adapt(tools, tool, item);
		json->items[kept++] = item;
	}
	json->count = kept;
}

/* Says whether the operation ran and yet did not do what the model wanted; if so, @result gets the next step. */
static bool advise_on_setback(const Operation *operation, Json *result)
{
	int64_t exit_code = json_get_integer(result, "exit_code");
	_cleanup_free_ char *hint = NULL;

	if (json_get(result, "publish_error"))
		return true;
	if (operation->id == OPERATION_UPDATE && json_count(json_get(result, "conflicts")) > 0)
		hint = xasprintf(
			"the update is done and left conflicts: fix the marked lines with file_edit, or call %s "
			"with take and paths; then publish",
			operation->tool);
	else if (operation->group != GROUP_RUNTIME || exit_code == 0)
		return false;
	else if (json_get_boolean(result, "timed_out"))
		hint = xstrdup("the command ran out of time: run it again with a larger timeout_ms, or with none");
	else if (exit_code == 128 + SIGTERM || exit_code == 128 + SIGKILL || exit_code == 128 + SIGINT)
		hint = xasprintf("signal %" PRId64
				 " stopped the command: if you sent it, with kill_command or an interrupt, "
				 "nothing is wrong",
				 exit_code - 128);
	else
		hint = xasprintf("the command exited with %" PRId64
				 ": look for the cause in its output, and run it again "
				 "once that is fixed",
				 exit_code);
	if (!json_get(result, "note"))
		json_set_string(result, "hint", hint);
	return true;
}

typedef struct Bulk {
	Json *member;
	size_t size;
} Bulk;

/* Lists and patches can be cut. Other text is a file's or a command's, and its operation has bounded it. */
static void find_bulk(const Json *object, Bulk *bulk)
{
	for (size_t i = 0; i < object->count; i++) {
		Json *member = object->items[i];

		if (member->type == JSON_OBJECT) {
			find_bulk(member, bulk);
		} else if ((member->type == JSON_ARRAY && !text_equal(member->key, "warnings")) ||
			   (member->type == JSON_STRING && text_equal(member->key, "patch"))) {
			size_t size = json_written_size(member);

			if (size > bulk->size)
				*bulk = (Bulk){ member, size };
		}
	}
}

static void cut_list(Json *list, size_t room)
{
	size_t kept = 0;

	for (size_t size = 1; kept < list->count; kept++) {
		size += json_written_size(list->items[kept]) + 1;
		if (size > room)
			break;
	}
	while (list->count > kept)
		json_free(list->items[--list->count]);
}

/* After a whole line. */
static void cut_text(Json *text, size_t room)
{
	size_t kept = 0;

	for (size_t size = 0; kept < text->length;) {
		const char *end = memchr(text->string + kept, '\n', text->length - kept);
		size_t length = end ? (size_t)(end - text->string) + 1 - kept : text->length - kept;
		const Json line = { .type = JSON_STRING, .string = text->string + kept, .length = length };

		size += json_written_size(&line) - strlen("\"\"");
		if (size >= room)
			break;
		kept += length;
	}
	text->string[text->length = kept] = '\0';
}

static size_t extent(const Json *member)
{
	return member->type == JSON_STRING ? member->length : member->count;
}

static void add_warning(Json *object, const char *text)
{
	Json *warnings = json_get(object, "warnings");

	json_append(warnings ? warnings : json_set(object, "warnings", json_new(JSON_ARRAY)), json_new_string(text));
}

/* Cuts the largest members of @object down until it fits, and says so in its warnings. */
static void fit(Json *object)
{
	for (size_t size; (size = json_written_size(object)) > ANSWER_SIZE;) {
		Bulk bulk = { .size = CUT_SIZE_MIN };

		find_bulk(object, &bulk);
		if (!bulk.member)
			return;
		size_t rest = size - bulk.size + NOTE_SIZE;
		size_t before = extent(bulk.member);
		/* Where another member is too large as well, they share the room. */
		size_t room = rest < ANSWER_SIZE * 3 / 4 ? ANSWER_SIZE - rest : MIN(ANSWER_SIZE / 4, bulk.size / 2);
		bool is_text = bulk.member->type == JSON_STRING;

		(is_text ? cut_text : cut_list)(bulk.member, room);
		_cleanup_free_ char *note =
			xasprintf("'%s' was cut to its first %zu of %zu %s", bulk.member->key, extent(bulk.member),
				  before, is_text ? "bytes: ask for fewer paths, or use file_read" : "items");
		add_warning(object, note);
	}
}

/* Gives the list of changes what the rest leaves, but at least @least, and says where to look for those that are cut.
 */
static void shorten_changes(Json *result, size_t least)
{
	Json *changes = json_get(result, "changes");
	size_t size = json_written_size(result);

	if (!changes || size <= ANSWER_SIZE)
		return;
	_cleanup_free_ char *tally = tally_by_directory(changes);
	_cleanup_json_ Json *escaped = json_new_string(tally);
	size_t rest = size - json_written_size(changes) + json_written_size(escaped) + NOTE_SIZE;
	size_t before = changes->count;

	cut_list(changes, rest + least < ANSWER_SIZE ? ANSWER_SIZE - rest : least);
	if (changes->count == before)
		return;
	_cleanup_free_ char *note =
		xasprintf("'changes' was cut to its first %zu of %zu items (%s): ask for a part with paths",
			  changes->count, before, tally);
	add_warning(result, note);
}

/* A listing's cursor is its last name, so its page can end anywhere and lose nothing. */
static void shorten_listing(Json *result)
{
	Json *entries = json_get(result, "entries");

	if (!entries || json_written_size(entries) <= LISTING_SIZE)
		return;
	cut_list(entries, LISTING_SIZE);
	json_set_string(result, "next_after", json_get_string(json_at(entries, entries->count - 1), "name"));
}

/* A call that says how much it wants gets that, and a cut page would make its cursor skip what was cut. */
static bool sets_own_size(const Json *params, const Json *result)
{
	JSON_FOREACH(member, result)
		if (text_after(member->key, "next_") || text_equal(member->key, "cursor"))
			return true;
	return json_get(params, "limit") || json_get(params, "last_n");
}

/* Escapes can make JSON several times the size of the output in it. Then its longest string follows it, as it is. */
static void write_text(Buffer *text, const Json *body)
{
	const Json *longest = NULL;

	json_write(text, body);
	if (text->size <= ANSWER_SIZE)
		return;
	JSON_FOREACH(member, body)
		if (member->type == JSON_STRING && member->length > (longest ? longest->length : CUT_SIZE_MIN))
			longest = member;
	if (!longest)
		return;
	_cleanup_json_ Json *rest = json_new(JSON_OBJECT);
	JSON_FOREACH(member, body)
		if (member != longest)
			json_set(rest, member->key, json_copy(member));
	buffer_truncate(text, 0);
	json_write(text, rest);
	buffer_printf(text, "\n%s:\n", longest->key);
	buffer_append(text, longest->string, longest->length);
}

static Json *wrap(Json *body, bool is_error)
{
	_cleanup_(buffer_clear) Buffer text = { 0 };
	Json *answer = json_new(JSON_OBJECT);
	Json *block = json_append(json_set(answer, "content", json_new(JSON_ARRAY)), json_new(JSON_OBJECT));

	write_text(&text, body);
	json_set_string(block, "type", "text");
	json_set(block, "text", json_new_bytes(text.data, text.size));
	json_set(answer, "structuredContent", body);
	json_set_boolean(answer, "isError", is_error);
	return answer;
}

Json *answer_result(const ToolSet *tools, const Tool *tool, const Json *params, Json *result)
{
	adapt(tools, tool, result);
	bool is_error = advise_on_setback(tool->operation, result);
	if (tool->operation->id == OPERATION_FILE_LIST && !json_get(params, "limit"))
		shorten_listing(result);
	if (tool->operation->id == OPERATION_STATUS)
		shorten_changes(result, ANSWER_SIZE / 4);
	/* The patch names its files itself. */
	if (tool->operation->id == OPERATION_DIFF)
		shorten_changes(result, CUT_SIZE_MIN);
	if (!sets_own_size(params, result))
		fit(result);
	return wrap(result, is_error);
}

/* For failures that are worded where it is not known which tool was called. */
static void advise_on_failure(const Operation *operation, Json *failure)
{
	const char *message = json_get_string(failure, "message");

	if (text_after(message, "the request takes "))
		json_set_string(failure, "hint",
				operation->id == OPERATION_FILE_WRITE ? "write the content as several smaller files in "
									"a session, and join them with exec_command"
								      : "send less in one call");
	else if (text_after(message, "'edits' has no member "))
		json_set_string(failure, "hint", "an edit has old_string and new_string, and may have replace_all");
}

Json *answer_failure(const ToolSet *tools, const Tool *tool, Json *failure)
{
	Json *body = json_new(JSON_OBJECT);

	json_set(body, "error", failure);
	if (tool->operation) {
		advise_on_failure(tool->operation, failure);
		adapt(tools, tool, body);
	}
	fit(body);
	return wrap(body, true);
}
