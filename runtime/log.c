#include "runtime/log.h"

#include <stdio.h>
#include <sys/uio.h>

#include "runtime/runtime.h"
#include "src/base/file.h"
#include "src/base/text.h"

#define LOG_FILES 4
#define LOG_FILE_SIZE (RUNTIME_LOG_MAX / LOG_FILES)

typedef struct LogFile {
	Buffer content;
	uint64_t start; /* in the command's output */
	uint64_t end;
	size_t whole_size; /* of the records, less one that is still being written */
} LogFile;

static ShortText file_name(uint32_t number, unsigned index)
{
	ShortText name;

	snprintf(name.text, sizeof(name.text), "log-%u.%u", number, index % LOG_FILES);
	return name;
}

static int begin_file(LogWriter *log)
{
	ShortText name = file_name(log->number, log->files);

	/* Not truncated, since a reader may be in the middle of it. */
	if (log->files >= LOG_FILES)
		unlinkat(log->directory, name.text, 0);
	_cleanup_close_ int fd = openat(log->directory, name.text, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	if (fd < 0 || write_all(fd, &log->total, sizeof(log->total)) < 0)
		return -1;
	close_fd(&log->fd);
	log->fd = TAKE_FD(fd);
	log->file_size = sizeof(log->total);
	log->files++;
	return 0;
}

void log_append(LogWriter *log, bool is_error, const char *data, size_t size)
{
	uint32_t header = (uint32_t)size << 1 | is_error;
	struct iovec parts[] = { { &header, sizeof(header) }, { (void *)data, size } };

	if ((log->fd < 0 || log->file_size >= LOG_FILE_SIZE) && begin_file(log) < 0)
		return;
	if (pwritev(log->fd, parts, ARRAY_SIZE(parts), (off_t)log->file_size) == (ssize_t)(sizeof(header) + size)) {
		log->file_size += sizeof(header) + size;
		log->total += size;
	} else if (ftruncate(log->fd, (off_t)log->file_size) < 0) {
		log_close(log);
	}
}

void log_close(LogWriter *log)
{
	close_fd(&log->fd);
}

bool log_next_record(Reader *reader, LogRecord *record)
{
	uint32_t header = reader_u32(reader);

	record->is_error = header & 1;
	record->size = header >> 1;
	record->data = reader_bytes(reader, record->size);
	return record->data != NULL;
}

static int load_file(int directory, const char *name, LogFile *file)
{
	if (read_file(directory, name, 2 * LOG_FILE_SIZE, &file->content) < 0)
		return errno == ENOENT ? 0 : -1;
	Reader reader = { .data = file->content.data, .size = file->content.size };
	file->start = file->end = reader_u64(&reader);
	for (LogRecord record; log_next_record(&reader, &record);) {
		file->end += record.size;
		file->whole_size += sizeof(uint32_t) + record.size;
	}
	return 0;
}

static int compare_files(const void *left, const void *right)
{
	const LogFile *a = left;
	const LogFile *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

int log_load(int directory, uint32_t number, Buffer *records, uint64_t *dropped)
{
	LogFile files[LOG_FILES] = { 0 };
	uint64_t end = 0;
	int result = 0;

	*dropped = 0;
	for (unsigned i = 0; i < LOG_FILES && result == 0; i++)
		result = load_file(directory, file_name(number, i).text, &files[i]);
	array_sort(files, LOG_FILES, sizeof(*files), compare_files);
	for (LogFile *file = files; file < files + LOG_FILES; file++) {
		if (file->whole_size > 0) {
			/* The ring may have turned while we read it: only what follows the last gap counts. */
			if (file->start != end) {
				buffer_truncate(records, 0);
				*dropped = file->start;
			}
			buffer_append(records, file->content.data + sizeof(file->start), file->whole_size);
			end = file->end;
		}
		buffer_clear(&file->content);
	}
	return result;
}

void command_log_clear(CommandLog *log)
{
	buffer_clear(&log->output);
	buffer_clear(&log->standard_output);
	buffer_clear(&log->standard_error);
	log->dropped = 0;
}

int runtime_read_log(const char *directory, uint32_t number, CommandLog *log, Error *error)
{
	_cleanup_close_ int fd = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
	_cleanup_(buffer_clear) Buffer records = { 0 };

	if (fd < 0 && errno == ENOENT)
		return 0;
	if (fd < 0 || log_load(fd, number, &records, &log->dropped) < 0)
		return error_errno(error, "cannot read the log of command %u in %s", number, directory);
	Reader reader = { .data = records.data, .size = records.size };
	for (LogRecord record; log_next_record(&reader, &record);) {
		buffer_append(&log->output, record.data, record.size);
		buffer_append(record.is_error ? &log->standard_error : &log->standard_output, record.data, record.size);
	}
	return 0;
}

void runtime_remove_log(const char *directory, uint32_t number)
{
	_cleanup_close_ int fd = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);

	for (unsigned i = 0; fd >= 0 && i < LOG_FILES; i++)
		unlinkat(fd, file_name(number, i).text, 0);
}
