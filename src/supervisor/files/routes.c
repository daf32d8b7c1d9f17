/* The file operations: from arguments to a FileCall, and from its answer to the result. */
#include <inttypes.h>

#include "src/base/base64.h"
#include "src/supervisor/files/perform.h"
#include "src/supervisor/operations.h"

/* Some MCP clients cut a result at 20,000 bytes. */
#define READ_BYTES_DEFAULT 16000

static FileCall new_call(const Request *request, FileAction action)
{
	const char *path = json_get_string(request->params, "path");
	const Json *mode = json_get(request->params, "mode");

	return (FileCall){
		.action = action,
		.flags = mode && mode->type == JSON_INTEGER ? FILE_SET_MODE : 0,
		.path = path ? path : ".",
		.other = "",
		.mode = (mode_t)json_get_integer(request->params, "mode"),
		.content = { "", 0 },
	};
}

/* The argument, where 0 and none mean @fallback. */
static int64_t amount(const Request *request, const char *name, int64_t fallback)
{
	int64_t value = json_get_integer(request->params, name);

	return value ? value : fallback;
}

static uint32_t limit_up_to(const Request *request, int64_t most)
{
	return (uint32_t)MIN(amount(request, "limit", most), most);
}

static Bytes get_bytes(const Json *object, const char *key)
{
	const Json *value = json_get(object, key);

	return (Bytes){ value->string, value->length };
}

static bool wants_base64(const Request *request)
{
	return text_equal(json_get_string(request->params, "encoding"), "base64");
}

/* Line numbers are known only where they were counted from the file's start. */
static void tell_of_cut(const FileCall *call, const FileAnswer *answer, Json *result)
{
	const Buffer *content = &answer->content;
	uint64_t end = answer->start + content->size;
	bool by_lines = !answer->binary && call->first_byte == 0;
	bool within_line = content->size > 0 && content->data[content->size - 1] != '\n';
	uint64_t next_line = answer->count + 1 + within_line;
	_cleanup_(buffer_clear) Buffer note = { 0 };

	if (by_lines && (!within_line || end < answer->file.size))
		json_set_integer(result, "next_offset", (int64_t)next_line);
	json_set_integer(result, "next_byte_offset", (int64_t)end);
	if (file_call_counts_holes(call) && answer->count > 0)
		json_set_integer(result, "hole_bytes", (int64_t)MIN(answer->count, INT64_MAX));
	if (!by_lines)
		buffer_printf(&note, "cut after %zu bytes; go on with byte_offset %" PRIu64, content->size, end);
	else if (within_line)
		buffer_printf(&note, "line %" PRIu64 " is cut after %zu bytes; go on with byte_offset %" PRIu64,
			      next_line - 1, content->size, end);
	else
		buffer_printf(&note, "cut after line %" PRIu64 "; go on with offset %" PRIu64, next_line - 1,
			      next_line);
	json_set_string(result, "note", buffer_text(&note));
}

static int op_file_read(Request *request, Error *error)
{
	_cleanup_(file_answer_clear) FileAnswer answer = { 0 };
	_cleanup_(buffer_clear) Buffer encoded = { 0 };
	FileCall call = new_call(request, FILE_READ);
	Json *result = request->result;

	call.flags = wants_base64(request) ? FILE_AS_BINARY : 0;
	call.first_byte = (uint64_t)amount(request, "byte_offset", 0);
	call.first_line = (uint64_t)amount(request, "offset", 1);
	call.limit = limit_up_to(request, FILE_LINES_MAX);
	call.byte_limit = (uint32_t)amount(request, "max_bytes", READ_BYTES_DEFAULT);
	if (call.first_byte > 0 && call.first_line > 1)
		return error_set(error, ERROR_USAGE, "'offset' and 'byte_offset' cannot be used together");
	if (files_perform(request, &call, &answer, error) < 0)
		return -1;
	json_set_integer(result, "size", (int64_t)answer.file.size);
	json_set_string(result, "encoding", answer.binary ? "base64" : "utf8");
	if (answer.more) {
		tell_of_cut(&call, &answer, result);
	} else if (answer.content.size == 0 && call.first_line > 1) {
		_cleanup_free_ char *note =
			xasprintf("the file has only %" PRIu64 " line%s", answer.count, plural(answer.count));
		json_set_string(result, "note", note);
	}
	if (answer.binary)
		base64_encode(&encoded, answer.content.data, answer.content.size);
	const Buffer *content = answer.binary ? &encoded : &answer.content;
	json_set(result, "content", json_new_bytes(buffer_text(content), content->size));
	return 0;
}

static int op_file_write(Request *request, Error *error)
{
	_cleanup_(file_answer_clear) FileAnswer answer = { 0 };
	_cleanup_(buffer_clear) Buffer decoded = { 0 };
	FileCall call = new_call(request, FILE_WRITE);
	const char *as = json_get_string(request->params, "as");

	call.flags |= (text_equal(as, "appendix") ? FILE_AS_APPENDIX : 0) |
		      (text_equal(as, "new_file") ? FILE_AS_NEW : 0) | (text_equal(as, "link") ? FILE_AS_LINK : 0);
	call.content = get_bytes(request->params, "content");
	if (wants_base64(request)) {
		if (!base64_decode(&decoded, call.content.data, call.content.size))
			return error_set(error, ERROR_USAGE, "'content' is not valid base64");
		call.content = (Bytes){ buffer_text(&decoded), decoded.size };
	}
	if (files_perform(request, &call, &answer, error) < 0)
		return -1;
	json_set_integer(request->result, "size", (int64_t)answer.file.size);
	return 0;
}

static int op_file_edit(Request *request, Error *error)
{
	_cleanup_(file_answer_clear) FileAnswer answer = { 0 };
	_cleanup_(file_call_clear) FileCall call = new_call(request, FILE_EDIT);
	const Json *edits = json_get(request->params, "edits");

	if (json_count(edits) > FILE_EDITS_MAX)
		return error_set(error, ERROR_LIMIT, "one call makes at most %d edits", FILE_EDITS_MAX);
	JSON_FOREACH(edit, edits)
		*ARRAY_PUSH(&call.edits) = (FileEdit){ get_bytes(edit, "old_string"), get_bytes(edit, "new_string"),
						       json_get_boolean(edit, "replace_all") };
	if (files_perform(request, &call, &answer, error) < 0)
		return -1;
	json_set_integer(request->result, "replacements", (int64_t)answer.count);
	return 0;
}

static void describe_entry(const FileEntry *entry, Json *object)
{
	static const char *const types[] = { [VERSION_FILE] = "file",
					     [VERSION_LINK] = "link",
					     [VERSION_DIRECTORY] = "directory",
					     [VERSION_SPECIAL] = "special" };

	json_set_string(object, "type", types[version_kind_of(entry->mode)]);
	json_set_integer(object, "size", S_ISDIR(entry->mode) ? 0 : (int64_t)entry->size);
}

static int op_file_list(Request *request, Error *error)
{
	_cleanup_(file_answer_clear) FileAnswer answer = { 0 };
	FileCall call = new_call(request, FILE_LIST);
	const char *after = json_get_string(request->params, "after");

	call.other = after ? after : "";
	call.limit = limit_up_to(request, FILE_ENTRIES_MAX);
	if (files_perform(request, &call, &answer, error) < 0)
		return -1;
	if (answer.more && answer.entries.count > 0)
		json_set_string(request->result, "next_after", answer.entries.items[answer.entries.count - 1].name);
	Json *entries = json_set(request->result, "entries", json_new(JSON_ARRAY));
	ARRAY_FOREACH(entry, &answer.entries) {
		Json *object = json_append(entries, json_new(JSON_OBJECT));

		json_set_string(object, "name", entry->name);
		describe_entry(entry, object);
	}
	return 0;
}

static int op_file_stat(Request *request, Error *error)
{
	_cleanup_(file_answer_clear) FileAnswer answer = { 0 };
	FileCall call = new_call(request, FILE_STAT);

	if (files_perform(request, &call, &answer, error) < 0)
		return -1;
	_cleanup_free_ char *mode = xasprintf("%04o", answer.file.mode & ALLPERMS);
	describe_entry(&answer.file, request->result);
	json_set_string(request->result, "mode", mode);
	json_set_integer(request->result, "modified_ms", answer.file.modified_ms);
	/* An init from before an upgrade gives none. */
	if (answer.places.count == 2) {
		json_set_string(request->result, "owner", answer.places.items[0]);
		json_set_string(request->result, "group", answer.places.items[1]);
	}
	if (S_ISLNK(answer.file.mode))
		json_set_string(request->result, "target", buffer_text(&answer.content));
	return 0;
}

static int op_file_mkdir(Request *request, Error *error)
{
	_cleanup_(file_answer_clear) FileAnswer answer = { 0 };
	FileCall call = new_call(request, FILE_MKDIR);

	return files_perform(request, &call, &answer, error);
}

static int op_file_remove(Request *request, Error *error)
{
	_cleanup_(file_answer_clear) FileAnswer answer = { 0 };
	FileCall call = new_call(request, FILE_REMOVE);

	call.flags = json_get_boolean(request->params, "recursive") ? FILE_RECURSIVE : 0;
	return files_perform(request, &call, &answer, error);
}

static int op_file_rename(Request *request, Error *error)
{
	_cleanup_(file_answer_clear) FileAnswer answer = { 0 };
	FileCall call = new_call(request, FILE_RENAME);

	call.other = json_get_string(request->params, "new_path");
	call.flags = json_get_boolean(request->params, "overwrite") ? FILE_OVERWRITE : 0;
	return files_perform(request, &call, &answer, error);
}

const Route files_routes[OPERATION_COUNT] = {
	[OPERATION_FILE_READ] = { op_file_read, .creates = true },
	[OPERATION_FILE_WRITE] = { op_file_write, .leaves_no_trace = true, .creates = true },
	[OPERATION_FILE_EDIT] = { op_file_edit, .leaves_no_trace = true, .creates = true },
	[OPERATION_FILE_LIST] = { op_file_list, .creates = true },
	[OPERATION_FILE_MKDIR] = { op_file_mkdir, .creates = true },
	[OPERATION_FILE_REMOVE] = { op_file_remove, .leaves_no_trace = true, .creates = true },
	[OPERATION_FILE_RENAME] = { op_file_rename, .leaves_no_trace = true, .creates = true },
	[OPERATION_FILE_STAT] = { op_file_stat, .creates = true },
};
