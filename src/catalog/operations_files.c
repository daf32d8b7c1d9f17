/* A session's files. Paths are plain strings here, since only the session can tell what they mean. */
#include "src/catalog/declare.h"

/* clang-format off */

#define FILE_PATH { "path", VALUE_STRING, .required = true, .help = "From the project's root, or absolute.", \
	.tool_help = "In the project, or absolute." }
#define SESSION_OR(text) { "workspace_session_id", VALUE_NAME, .help = (text) }
#define SESSION_OR_HEAD SESSION_OR("Default: head.")
#define SESSION_OR_PUBLISH SESSION_OR("Default: publish at once."), GRANTED_TERMS
#define MODE { "mode", VALUE_INTEGER, .maximum = 0777, .not_in_tool = true, .help = "Set these permission bits." }

#define TYPE { "type", VALUE_STRING, .help = "file, directory, link or special." }
#define SIZE { "size", VALUE_INTEGER, .help = "Of the whole file, in bytes." }
#define CHANGED { "revision", VALUE_INTEGER, .optional = true, .help = "Without a session: head, after the publish." }, \
	OVERLAPS, MUTATED

const Operation files_operations[] = {
	{
		OPERATION_FILE_READ, "file.read", GROUP_RUNTIME, .no_command = true,
		.tool = "file_read", .tool_help = "Read a file's lines; binary as base64.",
		.summary = "Read part of a file",
		.help = "Gives whole lines, as far as they fit. A part that is not UTF-8 text comes as base64.",
		.arguments = ARGUMENTS(
			FILE_PATH,
			{ "offset", VALUE_INTEGER, .help = "First line, from 1." },
			{ "limit", VALUE_INTEGER, .help = "Lines; 2000 at most." },
			{ "byte_offset", VALUE_INTEGER, .help = "In place of offset." },
			{ "max_bytes", VALUE_INTEGER, .maximum = MIB, .help = "Default 16000." },
			{ "encoding", VALUE_STRING, .choices = CHOICES("base64"), .not_in_tool = true,
			  .help = "Give base64 even for text." },
			SESSION_OR_HEAD),
		.result = FIELDS(
			SIZE,
			{ "encoding", VALUE_STRING, .help = "utf8 or base64." },
			{ "next_offset", VALUE_INTEGER, .optional = true, .help = "The next line, if there is more." },
			{ "next_byte_offset", VALUE_INTEGER, .optional = true, .help = "The next byte, if there is more." },
			{ "hole_bytes", VALUE_INTEGER, .optional = true, .help = "Zeros that follow, in a sparse file." },
			{ "note", VALUE_STRING, .optional = true, .help = "What was cut, and how to go on." },
			{ "content", VALUE_BYTES, .help = "With its line endings as they are." },
			WARNINGS),
	},
	{
		OPERATION_FILE_WRITE, "file.write", GROUP_RUNTIME, .mutates = true, .destructive = true, .no_command = true,
		.tool = "file_write", .tool_help = "Write a whole file, making its parents.",
		.summary = "Write a file",
		.help = "Makes missing parents. A file that is there keeps its mode and its links.",
		.arguments = ARGUMENTS(
			FILE_PATH,
			{ "content", VALUE_BYTES, .required = true, .help = "About 3 MB at most." },
			{ "encoding", VALUE_STRING, .choices = CHOICES("utf8", "base64"), .help = "Default utf8.", .tool_help = "" },
			{ "as", VALUE_STRING, .choices = CHOICES("appendix", "new_file", "link"), .not_in_tool = true,
			  .help = "Add to the file's end; or take the place of whatever has that name, as a new file or as a "
				  "link to the content." },
			MODE,
			SESSION_OR_PUBLISH),
		.result = FIELDS(SIZE, CHANGED),
	},
	{
		OPERATION_FILE_EDIT, "file.edit", GROUP_RUNTIME, .mutates = true, .destructive = true, .no_command = true,
		.tool = "file_edit", .tool_help = "Replace exact strings, in order, all or none.",
		.summary = "Replace strings in a file",
		.help = "Each edit sees the result of those before it. If one fails, the file stays as it was.",
		.arguments = ARGUMENTS(
			FILE_PATH,
			{ "edits", VALUE_OBJECT, .list = true, .required = true, .help = "1000 at most.", .members = ARGUMENTS(
				{ "old_string", VALUE_BYTES, .required = true, .help = "Must occur once." },
				{ "new_string", VALUE_BYTES, .required = true, .help = "Replaces it.", .tool_help = "" },
				{ "replace_all", VALUE_BOOLEAN, .help = "Allow many." }) },
			SESSION_OR_PUBLISH),
		.result = FIELDS({ "replacements", VALUE_INTEGER, .help = "How many were made." }, CHANGED),
	},
	{
		OPERATION_FILE_LIST, "file.list", GROUP_RUNTIME, .no_command = true,
		.tool = "file_list", .tool_help = "List a directory.",
		.summary = "List a directory",
		.help = "In the byte order of the names, so that paging misses no entry that stays.",
		.arguments = ARGUMENTS(
			{ "path", VALUE_STRING, .help = "Default: the project's root." },
			{ "after", VALUE_STRING, .help = "The last page's next_after." },
			{ "limit", VALUE_INTEGER, .help = "1000 at most." },
			SESSION_OR_HEAD),
		.result = FIELDS(
			{ "next_after", VALUE_STRING, .optional = true, .help = "The last name, if there are more." },
			OBJECTS("entries", FIELDS({ "name", VALUE_STRING, .help = "Within the directory." }, TYPE, SIZE),
				"Links are not followed."),
			WARNINGS),
	},
	{
		OPERATION_FILE_MKDIR, "file.mkdir", GROUP_RUNTIME, .mutates = true, .no_command = true,
		.tool = "file_mkdir", .tool_help = "Make a directory and its parents.",
		.summary = "Make a directory",
		.help = "Makes missing parents. A directory that is there is no failure.",
		.arguments = ARGUMENTS(FILE_PATH, MODE, SESSION_OR_PUBLISH),
		.result = FIELDS(CHANGED),
	},
	{
		OPERATION_FILE_REMOVE, "file.remove", GROUP_RUNTIME, .mutates = true, .destructive = true, .no_command = true,
		.tool = "file_remove", .tool_help = "Remove a file, link or directory.",
		.summary = "Remove a file or a directory",
		.help = "A link is removed, not what it points to.",
		.arguments = ARGUMENTS(
			FILE_PATH,
			{ "recursive", VALUE_BOOLEAN, .help = "With its contents." },
			SESSION_OR_PUBLISH),
		.result = FIELDS(CHANGED),
	},
	{
		OPERATION_FILE_RENAME, "file.rename", GROUP_RUNTIME, .mutates = true, .destructive = true, .no_command = true,
		.tool = "file_rename", .tool_help = "Move a file or directory.",
		.summary = "Move a file or a directory",
		.help = "Makes the new path's missing parents. Both paths must be on one file system.",
		.arguments = ARGUMENTS(
			FILE_PATH,
			{ "new_path", VALUE_STRING, .required = true, .help = "Its new name.", .tool_help = "" },
			{ "overwrite", VALUE_BOOLEAN, .help = "Even if that exists." },
			SESSION_OR_PUBLISH),
		.result = FIELDS(CHANGED),
	},
	{
		OPERATION_FILE_STAT, "file.stat", GROUP_RUNTIME, .no_command = true,
		.tool = "file_stat", .tool_help = "Describe a path.",
		.summary = "Describe a file",
		.help = "A link at the end of the path is described, not followed.",
		.arguments = ARGUMENTS(FILE_PATH, SESSION_OR_HEAD),
		.result = FIELDS(
			TYPE,
			SIZE,
			{ "mode", VALUE_STRING, .help = "In octal, such as 0644." },
			{ "modified_ms", VALUE_INTEGER, .help = "In milliseconds since 1970." },
			{ "owner", VALUE_STRING, .optional = true, .help = "As the session names that user." },
			{ "group", VALUE_STRING, .optional = true, .help = "As the session names it." },
			{ "target", VALUE_STRING, .optional = true, .help = "Of a link." },
			WARNINGS),
	},
	{
		OPERATION_CP, "cp", GROUP_RUNTIME, .local = true,
		.summary = "Copy files into or out of a session",
		.help = "One side is NAME:PATH, where a relative PATH starts at the project's root. Directories are copied "
			"whole, links as links, and modes are kept. If DEST is a directory, the copy goes into it. Nothing "
			"that comes out of a session is written through a link, and .git is left out, with a warning.",
		.arguments = ARGUMENTS(
			{ "source", VALUE_STRING, .required = true, .form = FORM_WORD, .placeholder = "SOURCE",
			  .help = "What to copy." },
			{ "destination", VALUE_STRING, .required = true, .form = FORM_WORD, .placeholder = "DEST",
			  .help = "Where to put it." }),
		.result = FIELDS(
			{ "files", VALUE_INTEGER, .help = "How many files and links were copied." },
			{ "bytes", VALUE_INTEGER, .help = "What the files hold." },
			WARNINGS),
	},
	END,
};
