/* The wire form of file calls and their answers, and the words for their failures. */
#include "runtime/files/call.h"

#include <string.h>

#include "src/base/clock.h"

static const char *const verbs[FILE_ACTION_COUNT] = {
	[FILE_READ] = "read",	  [FILE_LIST] = "list",	   [FILE_STAT] = "look at",  [FILE_WRITE] = "write",
	[FILE_EDIT] = "edit",	  [FILE_MKDIR] = "make",   [FILE_REMOVE] = "remove", [FILE_RENAME] = "rename",
	[FILE_DOWNLOAD] = "read", [FILE_UPLOAD] = "write",
};

static const struct {
	int errnum;
	ErrorCode code;
	const char *hint;
} causes[] = {
	{ ENOENT, ERROR_NOT_FOUND, "a relative path starts at the project's root" },
	{ ENOTDIR, ERROR_NOT_FOUND, "" },
	{ EEXIST, ERROR_EXISTS, "" },
	{ EISDIR, ERROR_USAGE, "file_list shows what a directory holds" },
	{ ELOOP, ERROR_FAILED, "links may not form a loop, nor lead through those of /proc/PID" },
	{ EROFS, ERROR_FAILED, "a session can write in the project, its home and /tmp" },
	{ EXDEV, ERROR_FAILED, "run 'mv' in the session, which copies where it cannot rename" },
	{ ETXTBSY, ERROR_BUSY, "the program is running: end it, or remove the file first" },
};

void file_call_clear(FileCall *call)
{
	free(call->edits.items);
	call->edits = (FileEditList){ 0 };
}

void file_answer_clear(FileAnswer *answer)
{
	buffer_clear(&answer->content);
	ARRAY_FOREACH(entry, &answer->entries)
		free(entry->name);
	free(answer->entries.items);
	strlist_clear(&answer->places);
	*answer = (FileAnswer){ 0 };
}

FileEntry file_entry_from_stat(const struct stat *status)
{
	/* A file's owner chooses its time. */
	int64_t seconds = MAX(MIN((int64_t)status->st_mtim.tv_sec, INT64_C(1) << 42), -(INT64_C(1) << 42));

	return (FileEntry){ .mode = status->st_mode,
			    .size = (uint64_t)status->st_size,
			    .modified_ms = seconds * SECOND_MS + status->st_mtim.tv_nsec / 1000000 };
}

static void put_bytes(Buffer *out, Bytes bytes)
{
	buffer_put_u32(out, (uint32_t)bytes.size);
	buffer_append(out, bytes.data, bytes.size);
}

static Bytes get_bytes(Reader *reader)
{
	uint32_t size = reader_u32(reader);
	const char *data = reader_bytes(reader, size);

	return data ? (Bytes){ data, size } : (Bytes){ "", 0 };
}

void wire_put_file_call(Buffer *out, const FileCall *call)
{
	buffer_put_u32(out, call->action);
	buffer_put_u32(out, call->flags);
	buffer_put_string(out, call->path);
	buffer_put_string(out, call->other);
	buffer_put_u32(out, call->mode);
	buffer_put_u64(out, call->first_byte);
	buffer_put_u64(out, call->first_line);
	buffer_put_u32(out, call->limit);
	buffer_put_u32(out, call->byte_limit);
	put_bytes(out, call->content);
	ARRAY_FOREACH(edit, &call->edits) {
		put_bytes(out, edit->before);
		put_bytes(out, edit->after);
		buffer_put_u32(out, edit->everywhere);
	}
}

bool wire_get_file_call(Reader *reader, FileCall *call)
{
	uint32_t action = reader_u32(reader);

	call->action = (FileAction)action;
	call->flags = reader_u32(reader);
	call->path = reader_string(reader);
	call->other = reader_string(reader);
	call->mode = reader_u32(reader);
	call->first_byte = reader_u64(reader);
	call->first_line = reader_u64(reader);
	call->limit = reader_u32(reader);
	call->byte_limit = reader_u32(reader);
	call->content = get_bytes(reader);
	while (reader->size > 0 && !reader->failed) {
		FileEdit *edit = ARRAY_PUSH(&call->edits);
		edit->before = get_bytes(reader);
		edit->after = get_bytes(reader);
		edit->everywhere = reader_u32(reader);
	}
	return !reader->failed && action < FILE_ACTION_COUNT;
}

static void put_entry(Buffer *out, const FileEntry *entry)
{
	buffer_put_u32(out, entry->mode);
	buffer_put_u64(out, entry->size);
	buffer_put_u64(out, (uint64_t)entry->modified_ms);
}

static void get_entry(Reader *reader, FileEntry *entry)
{
	entry->mode = reader_u32(reader);
	entry->size = reader_u64(reader);
	entry->modified_ms = (int64_t)reader_u64(reader);
}

void wire_put_file_answer(Buffer *out, const FileAnswer *answer)
{
	put_entry(out, &answer->file);
	put_bytes(out, (Bytes){ buffer_text(&answer->content), answer->content.size });
	buffer_put_u64(out, answer->start);
	buffer_put_u64(out, answer->count);
	buffer_put_u32(out, answer->binary);
	buffer_put_u32(out, answer->more);
	buffer_put_u32(out, (uint32_t)answer->places.count);
	ARRAY_FOREACH(place, &answer->places)
		buffer_put_string(out, *place);
	ARRAY_FOREACH(entry, &answer->entries) {
		buffer_put_string(out, entry->name);
		put_entry(out, entry);
	}
}

bool wire_get_file_answer(Reader *reader, FileAnswer *answer)
{
	get_entry(reader, &answer->file);
	Bytes content = get_bytes(reader);
	buffer_append(&answer->content, content.data, content.size);
	answer->start = reader_u64(reader);
	answer->count = reader_u64(reader);
	answer->binary = reader_u32(reader);
	answer->more = reader_u32(reader);
	for (uint32_t count = reader_u32(reader); count > 0 && !reader->failed; count--)
		strlist_add(&answer->places, reader_string(reader));
	while (reader->size > 0 && !reader->failed && answer->entries.count < FILE_ENTRIES_MAX) {
		FileEntry *entry = ARRAY_PUSH(&answer->entries);
		entry->name = xstrdup(reader_string(reader));
		get_entry(reader, entry);
	}
	return !reader->failed && reader->size == 0;
}

int file_call_failure(const FileCall *call, int errnum, Error *error)
{
	if (call->action == FILE_RENAME)
		error_format_errno(error, errnum, "cannot rename %.400s to %.400s", call->path, call->other);
	else
		error_format_errno(error, errnum, "cannot %s %.800s", verbs[call->action], call->path);
	for (size_t i = 0; i < ARRAY_SIZE(causes); i++) {
		if (causes[i].errnum == errnum) {
			error->code = causes[i].code;
			error_format_hint(error, "%s", causes[i].hint);
		}
	}
	return -1;
}

int file_call_wrong_type(const FileCall *call, mode_t mode, Error *error)
{
	if (S_ISDIR(mode))
		return file_call_failure(call, EISDIR, error);
	error_format(error, ERROR_USAGE, "cannot %s %.800s: it is a FIFO, a socket or a device", verbs[call->action],
		     call->path);
	return error_hint(error, "use a command for what is not a regular file");
}
