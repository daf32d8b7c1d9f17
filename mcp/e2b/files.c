/* A sandbox's files. */
#include <inttypes.h>

#include "mcp/e2b/tools.h"
#include "src/base/base64.h"
#include "src/base/path.h"
#include "src/base/text.h"

#define READ_MAX 200000
#define LIST_MAX 1000
/* Each page of a listing reads the whole directory again. */
#define COUNTED_MAX 20000
#define CONTINUATION_BYTES_MAX 3

static void read_file(Errand *errand, _unused_ const Json *outcome)
{
	/* It counts base64. One byte more shows whether the cut falls within a character. */
	json_set_integer(errand_call_as_mapped(errand), "max_bytes", (READ_MAX / 3 + 2) * INT64_C(4));
}

static void tell_content(Errand *errand, const Json *result)
{
	_cleanup_(buffer_clear) Buffer bytes = { 0 };
	_cleanup_(buffer_clear) Buffer text = { 0 };
	const Json *encoded = json_get(result, "content");
	Json *answer = json_new(JSON_OBJECT);

	base64_decode(&bytes, encoded->string, encoded->length);
	bool cut = bytes.size > READ_MAX;
	size_t size = MIN(bytes.size, READ_MAX);
	while (cut && size > READ_MAX - CONTINUATION_BYTES_MAX && utf8_is_continuation(bytes.data[size]))
		size--;
	if (e2b_append_text(&text, bytes.data, size))
		errand_warn(errand,
			    "bytes that are not UTF-8 were replaced; sandbox_download_url gives the file as it is");
	if (cut) {
		buffer_printf(&text, "\n\n[Output truncated at %" PRIu64 "KB]", READ_MAX / KIB);
		errand_warn(errand,
			    "the file has %" PRId64 " bytes; read on with sandbox_exec, or use sandbox_download_url",
			    json_get_integer(result, "size"));
	}
	e2b_copy(answer, "path", errand->arguments, "path");
	json_set(answer, "content", json_new_bytes(buffer_text(&text), text.size));
	errand_answer_text(errand, answer, &text);
}

static void tell_written(Errand *errand, const Json *result)
{
	errand_say(errand, "File written: %s (%" PRId64 " bytes)", errand_string(errand, "path"),
		   json_get_integer(result, "size"));
}

static void fail_with_hint(Errand *errand, const Json *failure, const char *hint)
{
	_cleanup_json_ Json *changed = json_copy(failure);

	if (hint)
		json_set_string(changed, "hint", hint);
	errand_pass_failure(errand, changed);
}

static bool has_code(const Json *failure, ErrorCode code)
{
	return error_code_from_name(json_get_string(failure, "code")) == code;
}

static void excuse_write(Errand *errand, const Json *failure)
{
	bool too_large = text_after(json_get_string(failure, "message"), "the request takes ");

	fail_with_hint(errand, failure, too_large ? "send a file of this size through sandbox_upload_url" : NULL);
}

/* A FIFO, a socket or a device has none in E2B. */
static void add_type(Json *object, const Json *entry)
{
	static const char *const types[][2] = { { "file", "file" }, { "directory", "dir" }, { "link", "symlink" } };

	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (text_equal(json_get_string(entry, "type"), types[i][0]))
			json_set_string(object, "type", types[i][1]);
}

static void answer_listing(Errand *errand, bool counted_all)
{
	_cleanup_(buffer_clear) Buffer text = { 0 };
	int64_t more = json_get_integer(errand->memo, "more");
	Json *answer = json_new(JSON_OBJECT);

	JSON_FOREACH(entry, json_set(answer, "entries", json_detach(errand->memo, "entries"))) {
		buffer_printf(&text, "%s%s ", text.size > 0 ? "\n" : "",
			      text_equal(json_get_string(entry, "type"), "dir") ? "[DIR]" : "[FILE]");
		/* A name with a line break must not pass for two entries. */
		text_append_quoted(&text, json_get_string(entry, "name"));
	}
	if (more > 0) {
		buffer_printf(&text, "\n\n... and %s%" PRId64 " more entries", counted_all ? "" : "over ", more);
		json_set_integer(answer, counted_all ? "moreEntries" : "moreEntriesAtLeast", more);
	}
	errand_answer_text(errand, answer, &text);
}

static void take_page(Errand *errand, const Json *result)
{
	Json *entries = json_get(errand->memo, "entries") ?: json_set(errand->memo, "entries", json_new(JSON_ARRAY));
	int64_t more = json_get_integer(errand->memo, "more");
	const char *after = json_get_string(result, "next_after");

	JSON_FOREACH(entry, json_get(result, "entries")) {
		if (entries->count == LIST_MAX) {
			more++;
			continue;
		}
		Json *item = json_append(entries, json_new(JSON_OBJECT));
		e2b_copy(item, "name", entry, "name");
		add_type(item, entry);
	}
	json_set_integer(errand->memo, "more", more);
	if (after && more < COUNTED_MAX)
		json_set_string(errand_call_as_mapped(errand), "after", after);
	else
		answer_listing(errand, !after);
}

static void tell_made(Errand *errand, _unused_ const Json *result)
{
	errand_say(errand, "Directory created: %s", errand_string(errand, "path"));
}

static void tell_removed(Errand *errand, _unused_ const Json *result)
{
	errand_say(errand, "Removed: %s", errand_string(errand, "path"));
}

static void tell_info(Errand *errand, const Json *result)
{
	_cleanup_free_ char *path = path_absolute(E2B_HOME, errand_string(errand, "path"));
	const char *type = json_get_string(result, "type");
	long mode = strtol(json_get_string(result, "mode"), NULL, 8);
	char permissions[] = "-rwxrwxrwx";
	Json *answer = json_new(JSON_OBJECT);

	if (text_equal(type, "directory"))
		permissions[0] = 'd';
	else if (text_equal(type, "link"))
		permissions[0] = 'L';
	for (size_t i = 1; permissions[i]; i++)
		if (!(mode & 01000 >> i))
			permissions[i] = '-';
	json_set_string(answer, "name", path_name(path));
	add_type(answer, result);
	json_set_string(answer, "path", path);
	e2b_copy(answer, "size", result, "size");
	json_set_integer(answer, "mode", mode);
	json_set_string(answer, "permissions", permissions);
	e2b_copy(answer, "owner", result, "owner");
	e2b_copy(answer, "group", result, "group");
	e2b_set_time(answer, "modifiedTime", json_get_integer(result, "modified_ms"));
	e2b_copy(answer, "symlinkTarget", result, "target");
	errand_answer(errand, answer, false);
}

static void answer_existence(Errand *errand, bool exists)
{
	Json *answer = json_new(JSON_OBJECT);

	e2b_copy(answer, "path", errand->arguments, "path");
	json_set_boolean(answer, "exists", exists);
	errand_answer(errand, answer, false);
}

static void tell_exists(Errand *errand, _unused_ const Json *result)
{
	answer_existence(errand, true);
}

static void tell_missing(Errand *errand, const Json *failure)
{
	if (has_code(failure, ERROR_NOT_FOUND) ||
	    text_ends_with(json_get_string(failure, "message"), strerrordesc_np(ENOTDIR)))
		answer_existence(errand, false);
	else
		errand_pass_failure(errand, failure);
}

static void tell_renamed(Errand *errand, _unused_ const Json *result)
{
	Json *answer = e2b_message("Renamed successfully");

	e2b_copy(answer, "from", errand->arguments, "oldPath");
	e2b_copy(answer, "to", errand->arguments, "newPath");
	add_type(answer, errand->memo);
	errand_answer(errand, answer, false);
}

static void tell_moved(Errand *errand, const Json *result)
{
	Error error;

	if (json_get_integer(result, "exit_code") == 0) {
		tell_renamed(errand, result);
		return;
	}
	error_format(&error, ERROR_FAILED, "cannot move it to another file system: %.600s",
		     json_get_string(result, "output") ?: "");
	errand_fail(errand, &error);
}

/* In E2B, /tmp and /home/user are on one file system. The rename has taken back the parents that it made. */
static void move_by_copy(Errand *errand, _unused_ const Json *failure)
{
	_cleanup_free_ char *from = path_absolute(E2B_HOME, errand_string(errand, "oldPath"));
	_cleanup_free_ char *to = path_absolute(E2B_HOME, errand_string(errand, "newPath"));
	const char *const words[] = { "sh", "-c", "mkdir -p \"${2%/*}/\" && exec mv \"$1\" \"$2\"", "sh", from, to };
	Json *params = errand_call(errand, OPERATION_EXEC, tell_moved, NULL);
	Json *argv = json_set(params, "argv", json_new(JSON_ARRAY));

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		json_append(argv, json_new_string(words[i]));
	json_set_string(params, "stdin", "");
	json_set_boolean(params, "wait", true);
}

static void refuse_overwrite(Errand *errand, _unused_ const Json *outcome)
{
	Error error;

	error_format(&error, ERROR_EXISTS, "%.600s exists", errand_string(errand, "newPath"));
	error_format_hint(&error, "give the whole new path, or remove what is there first");
	errand_fail(errand, &error);
}

static void excuse_rename(Errand *errand, const Json *failure)
{
	if (has_code(failure, ERROR_EXISTS))
		refuse_overwrite(errand, NULL);
	else if (text_ends_with(json_get_string(failure, "message"), strerrordesc_np(EXDEV)))
		e2b_copy(errand_call(errand, OPERATION_FILE_STAT, refuse_overwrite, move_by_copy), "path",
			 errand->arguments, "newPath");
	else
		errand_pass_failure(errand, failure);
}

static void move(Errand *errand, const Json *result)
{
	e2b_copy(errand->memo, "type", result, "type");
	errand_call_as_mapped(errand);
}

static void rename_file(Errand *errand, _unused_ const Json *outcome)
{
	e2b_copy(errand_call(errand, OPERATION_FILE_STAT, move, NULL), "path", errand->arguments, "oldPath");
}

/* clang-format off */

#define PATH(name) { name, VALUE_STRING, .required = true, .help = "Absolute, or from " E2B_HOME "." }
#define ON_PATH(id) .prepare = e2b_find_running, .operation = (id), .passings = PASSINGS({ "path", "path" })

const MappedTool e2b_file_tools[] = {
	{
		"sandbox_file_read", "Read a text file, up to 200,000 bytes of it.",
		ARGUMENTS(SANDBOX_ID, PATH("path")),
		.read_only = true, ON_PATH(OPERATION_FILE_READ), .defaults = "{\"encoding\":\"base64\"}", .perform = read_file,
		.tell = tell_content,
	},
	{
		"sandbox_file_write", "Create or overwrite a file, making its parents.",
		ARGUMENTS(SANDBOX_ID, PATH("path"), { "content", VALUE_BYTES, .required = true, .help = "All of it; about 3 MB at most." }),
		.destructive = true, .prepare = e2b_find_running, .operation = OPERATION_FILE_WRITE,
		.passings = PASSINGS({ "path", "path" }, { "content", "content" }), .tell = tell_written, .excuse = excuse_write,
	},
	{
		"sandbox_file_list", "List a directory: its first 1000 entries, by name.",
		ARGUMENTS(SANDBOX_ID, { "path", VALUE_STRING, .help = "Default " E2B_HOME "." }),
		.read_only = true, ON_PATH(OPERATION_FILE_LIST), .defaults = "{\"path\":\"" E2B_HOME "\"}", .tell = take_page,
	},
	{
		"sandbox_file_mkdir", "Make a directory and its parents. One that is there is no failure.",
		ARGUMENTS(SANDBOX_ID, PATH("path")),
		ON_PATH(OPERATION_FILE_MKDIR), .tell = tell_made,
	},
	{
		"sandbox_file_remove", "Remove a file, or a directory with all that it holds.",
		ARGUMENTS(SANDBOX_ID, PATH("path")),
		.destructive = true, ON_PATH(OPERATION_FILE_REMOVE), .defaults = "{\"recursive\":true}", .tell = tell_removed,
	},
	{
		"sandbox_file_info", "A path's type, size, permissions, owner and time. A link is not followed.",
		ARGUMENTS(SANDBOX_ID, PATH("path")),
		.read_only = true, ON_PATH(OPERATION_FILE_STAT), .tell = tell_info,
	},
	{
		"sandbox_file_exists", "Tell whether a path exists.",
		ARGUMENTS(SANDBOX_ID, PATH("path")),
		.read_only = true, ON_PATH(OPERATION_FILE_STAT), .tell = tell_exists, .excuse = tell_missing,
	},
	{
		"sandbox_file_rename", "Move a file or a directory, making the new path's parents. It overwrites nothing.",
		ARGUMENTS(SANDBOX_ID, PATH("oldPath"), PATH("newPath")),
		.prepare = e2b_find_running, .perform = rename_file, .operation = OPERATION_FILE_RENAME,
		.passings = PASSINGS({ "oldPath", "path" }, { "newPath", "new_path" }), .tell = tell_renamed, .excuse = excuse_rename,
	},
	END,
};
