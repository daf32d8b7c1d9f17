/*
 * A command's log: a ring of files in the session's directory, which init writes and anyone may read meanwhile. A
 * file starts with the count of bytes that came before it; records of one stream each follow.
 */
#pragma once

#include "src/base/buffer.h"

typedef struct LogWriter {
	int directory; /* borrowed */
	uint32_t number;
	int fd; /* -1 until there is output */
	unsigned files; /* begun so far */
	uint64_t file_size;
	uint64_t total;
} LogWriter;

/* Output that the disk has no room for is left out: a full disk must not stop the command. */
void log_append(LogWriter *log, bool is_error, const char *data, size_t size);
void log_close(LogWriter *log);

typedef struct LogRecord {
	bool is_error;
	const char *data;
	size_t size;
} LogRecord;

/* Appends the records that are kept, oldest first, and counts the output before them. Fails with errno. */
int log_load(int directory, uint32_t number, Buffer *records, uint64_t *dropped);
bool log_next_record(Reader *reader, LogRecord *record);
