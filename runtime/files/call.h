/*
 * An operation on a session's files, and its answer. The supervisor follows none of a session's paths and reads none
 * of its files for these: a process in the session does (runtime/init/file_agent.h), and gives an answer of bounded
 * size.
 */
#pragma once

#include <sys/stat.h>

#include "runtime/runtime.h"

#define FILE_LINES_MAX 2000
#define FILE_ENTRIES_MAX 1000
#define FILE_EDITS_MAX 1000
/* Of a file that is edited, before and after. */
#define FILE_EDITED_MAX (64 * MIB)
/* How far into a file lines are counted. */
#define FILE_SCAN_MAX (256 * MIB)

/* These numbers go over the wire. */
typedef enum FileAction {
	FILE_READ,
	FILE_LIST,
	FILE_STAT,
	FILE_WRITE,
	FILE_EDIT,
	FILE_MKDIR,
	FILE_REMOVE,
	FILE_RENAME,
	FILE_DOWNLOAD,
	FILE_UPLOAD,
	FILE_ACTION_COUNT,
} FileAction;

enum {
	FILE_AS_BINARY = 1 << 0, /* read: whatever the content is */
	FILE_AS_APPENDIX = 1 << 1, /* write */
	FILE_AS_NEW = 1 << 2, /* write: remove what has the name first */
	FILE_AS_LINK = 1 << 3, /* write: the same, and make a link to the content */
	FILE_SET_MODE = 1 << 4, /* write, mkdir */
	FILE_RECURSIVE = 1 << 5, /* remove */
	FILE_OVERWRITE = 1 << 6, /* rename */
	FILE_LOCATE = 1 << 7, /* fill in the answer's `places` */
};

typedef struct Bytes {
	const char *data;
	size_t size;
} Bytes;

typedef struct FileEdit {
	Bytes before;
	Bytes after;
	bool everywhere;
} FileEdit;

typedef struct FileEditList {
	FileEdit *items;
	size_t count;
	size_t capacity;
} FileEditList;

/* It owns the array of edits, and borrows all bytes. */
typedef struct FileCall {
	FileAction action;
	uint32_t flags;
	const char *path;
	const char *other; /* rename: the new path. list: the name to go on after. Else "" */
	mode_t mode;
	uint64_t first_byte; /* read: where line 1 starts */
	uint64_t first_line;
	uint32_t limit; /* of lines or entries */
	uint32_t byte_limit; /* of the content that is read, counting binary as base64 */
	Bytes content;
	FileEditList edits;
	int stream; /* see file_call_has_stream() */
} FileCall;

typedef struct FileEntry {
	char *name;
	mode_t mode; /* with the type */
	uint64_t size;
	int64_t modified_ms;
} FileEntry;

typedef struct FileEntryList {
	FileEntry *items;
	size_t count;
	size_t capacity;
} FileEntryList;

/* Starts as { 0 }. */
typedef struct FileAnswer {
	FileEntry file; /* has no name */
	Buffer content; /* or a link's target */
	uint64_t start; /* of the content, within the file */
	uint64_t count; /* replacements; whole lines, up to the content's end; or see file_call_counts_holes() */
	bool binary;
	bool more; /* bytes or entries follow */
	FileEntryList entries;
	StringList places; /* what was changed: absolute, and through no link. For a stat, the owner and group */
} FileAnswer;

/* Whether the answer to this read has in `count` the bytes of the hole that follows its content. */
static inline bool file_call_counts_holes(const FileCall *call)
{
	return call->flags & FILE_AS_BINARY && call->first_line <= 1;
}

/* Whether the content goes over `stream`, after the answer; see src/base/file_stream.h. */
static inline bool file_call_has_stream(const FileCall *call)
{
	return call->action == FILE_DOWNLOAD || call->action == FILE_UPLOAD;
}

void file_call_clear(FileCall *call);
void file_answer_clear(FileAnswer *answer);
FileEntry file_entry_from_stat(const struct stat *status);

void wire_put_file_call(Buffer *out, const FileCall *call);
/* The call points into what @reader reads. */
bool wire_get_file_call(Reader *reader, FileCall *call);
void wire_put_file_answer(Buffer *out, const FileAnswer *answer);
bool wire_get_file_answer(Reader *reader, FileAnswer *answer);

/* "cannot read PATH: CAUSE", with the code and the hint that suit @errnum. Gives -1. */
int file_call_failure(const FileCall *call, int errnum, Error *error);
/* The same for a file that had to be a regular one, and has this @mode. */
int file_call_wrong_type(const FileCall *call, mode_t mode, Error *error);

/* Has the session carry out @call. One at a time for each Runtime, and not while it is frozen. */
int runtime_file_call(Runtime *runtime, const FileCall *call, FileAnswer *answer, Error *error);
