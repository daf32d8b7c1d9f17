/*
 * A command's log: files in the session's directory, which init writes and anyone may read meanwhile. The first half
 * of them stay, and the rest are a ring. A file starts with its LogPosition; records of one stream each follow.
 */
#pragma once

#include "src/base/buffer.h"

#define LOG_FILES 32

/* How many bytes, and how many newlines, came before a point in the output. */
typedef struct LogPosition {
	uint64_t byte;
	uint64_t line;
} LogPosition;

/* The position that follows @data, which is at @position. */
LogPosition log_advance(LogPosition position, const char *data, size_t size);

typedef struct LogWriter {
	int directory; /* borrowed */
	uint32_t number;
	int fd; /* -1 until there is output */
	unsigned files; /* begun so far */
	uint64_t file_size;
	LogPosition end;
} LogWriter;

/* Output that the disk has no room for is left out: a full disk must not stop the command. */
void log_append(LogWriter *log, bool is_error, const char *data, size_t size);
void log_close(LogWriter *log);

typedef struct LogRecord {
	bool is_error;
	const char *data;
	size_t size;
} LogRecord;

/* Appends the records of at least the last @size bytes, if so many are kept, and counts the output before them. */
int log_load(int directory, uint32_t number, uint64_t size, Buffer *records, uint64_t *dropped);
/* Appends the records of the one file that holds byte @from, or else of the next, and gives where it starts. */
int log_load_at(int directory, uint32_t number, uint64_t from, Buffer *records, LogPosition *start);
bool log_next_record(Reader *reader, LogRecord *record);

typedef struct LogFile {
	int fd;
	LogPosition start;
} LogFile;

/* The log as it was when it was opened, with both streams as one. Starts as { 0 }. All calls fail with errno. */
typedef struct LogReader {
	LogFile files[LOG_FILES]; /* oldest first */
	size_t count;
	LogPosition end;
	const LogFile *loaded;
	Buffer text; /* of that file */
} LogReader;

int log_reader_open(LogReader *log, const char *directory, uint32_t number);
void log_reader_close(LogReader *log);
/* Appends up to @size bytes from the first that is kept at or after @from, which is at *@start. Stops at a gap. */
int log_read(LogReader *log, uint64_t from, size_t size, Buffer *text, LogPosition *start);
/* Where a line, counted from 0, begins; if that is not kept, the next byte that is, or the end. */
int log_find_line(LogReader *log, uint64_t line, uint64_t *byte);
