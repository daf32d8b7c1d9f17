#include "runtime/log.h"

#include <stdio.h>
#include <sys/uio.h>

#include "runtime/runtime.h"
#include "src/base/file.h"
#include "src/base/text.h"

#define FIRST_FILES (LOG_FILES / 2)
#define RING_FILES (LOG_FILES - FIRST_FILES)
#define LOG_FILE_SIZE (RUNTIME_LOG_MAX / RING_FILES)
#define EACH_BYTE(value) (UINT64_C(0x0101010101010101) * (value))

/* A word at a time, since all output passes through here, and memchr() is slow on short lines. */
LogPosition log_advance(LogPosition position, const char *data, size_t size)
{
	size_t at = 0;

	for (uint64_t word; at + sizeof(word) <= size; at += sizeof(word)) {
		memcpy(&word, data + at, sizeof(word));
		word ^= EACH_BYTE('\n');
		uint64_t zeros = ~(((word & EACH_BYTE(0x7f)) + EACH_BYTE(0x7f)) | word) >> 7 & EACH_BYTE(1);
		position.line += zeros * EACH_BYTE(1) >> 56;
	}
	for (; at < size; at++)
		position.line += data[at] == '\n';
	position.byte += size;
	return position;
}

static ShortText file_name(uint32_t number, unsigned index)
{
	ShortText name;

	snprintf(name.text, sizeof(name.text), "log-%u.%u", number,
		 index < FIRST_FILES ? index : FIRST_FILES + (index - FIRST_FILES) % RING_FILES);
	return name;
}

static int begin_file(LogWriter *log)
{
	ShortText name = file_name(log->number, log->files);

	/* Not truncated, since a reader may be in the middle of it. */
	if (log->files >= LOG_FILES)
		unlinkat(log->directory, name.text, 0);
	_cleanup_close_ int fd = openat(log->directory, name.text, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	if (fd < 0 || write_all(fd, &log->end, sizeof(log->end)) < 0)
		return -1;
	close_fd(&log->fd);
	log->fd = TAKE_FD(fd);
	log->file_size = sizeof(log->end);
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
		log->end = log_advance(log->end, data, size);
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

static int compare_files(const void *left, const void *right)
{
	const LogFile *a = left;
	const LogFile *b = right;

	return (a->start.byte > b->start.byte) - (a->start.byte < b->start.byte);
}

/* Opens each file that starts before byte *@limit in place of what its slot held, and lowers that to the last start. */
static int open_slots(LogFile *slots, int directory, uint32_t number, uint64_t *limit)
{
	uint64_t last = 0;

	for (unsigned i = 0; i < LOG_FILES; i++) {
		_cleanup_close_ int fd = openat(directory, file_name(number, i).text, O_RDONLY | O_CLOEXEC);
		LogPosition start;

		if (fd < 0 && errno != ENOENT)
			return -1;
		if (fd < 0 && i < FIRST_FILES)
			break;
		if (fd < 0 || read(fd, &start, sizeof(start)) != sizeof(start) || start.byte >= *limit)
			continue;
		close_fd(&slots[i].fd);
		slots[i] = (LogFile){ TAKE_FD(fd), start };
		last = MAX(last, start.byte);
	}
	*limit = last;
	return 0;
}

/* All are held open, so that the ring may turn while they are read. */
static int open_files(LogReader *log, int directory, uint32_t number)
{
	LogFile slots[LOG_FILES];
	uint64_t limit = UINT64_MAX;

	for (unsigned i = 0; i < LOG_FILES; i++)
		slots[i].fd = -1;
	int result = open_slots(slots, directory, number, &limit);
	/* The writer may have overtaken the first pass, which would take the files that it missed for a gap. */
	if (result == 0 && limit > 0)
		result = open_slots(slots, directory, number, &limit);
	for (unsigned i = 0; i < LOG_FILES; i++)
		if (slots[i].fd >= 0)
			log->files[log->count++] = slots[i];
	array_sort(log->files, log->count, sizeof(*log->files), compare_files);
	return result;
}

static int read_records(const LogFile *file, Buffer *records)
{
	if (lseek(file->fd, sizeof(file->start), SEEK_SET) < 0)
		return -1;
	return read_all(file->fd, 2 * LOG_FILE_SIZE, records);
}

int log_load(int directory, uint32_t number, uint64_t size, Buffer *records, uint64_t *dropped)
{
	_cleanup_(log_reader_close) LogReader log = { 0 };
	uint64_t end = 0;

	*dropped = 0;
	if (open_files(&log, directory, number) < 0)
		return -1;
	for (size_t i = 0; i < log.count; i++) {
		_cleanup_(buffer_clear) Buffer content = { 0 };
		const LogFile *file = &log.files[i];

		if (i + 1 < log.count && log.files[log.count - 1].start.byte - file[1].start.byte >= size)
			continue;
		if (read_records(file, &content) < 0)
			return -1;
		/* Only what follows the last gap counts. */
		if (file->start.byte != end) {
			buffer_truncate(records, 0);
			*dropped = end = file->start.byte;
		}
		Reader reader = { .data = content.data, .size = content.size };
		size_t whole_size = 0; /* less a record that is still being written */
		for (LogRecord record; log_next_record(&reader, &record); end += record.size)
			whole_size += sizeof(uint32_t) + record.size;
		buffer_append(records, buffer_text(&content), whole_size);
	}
	return 0;
}

int log_load_at(int directory, uint32_t number, uint64_t from, Buffer *records, LogPosition *start)
{
	_cleanup_(log_reader_close) LogReader log = { 0 };

	*start = (LogPosition){ .byte = from };
	if (open_files(&log, directory, number) < 0)
		return -1;
	for (size_t i = 0; i < log.count; i++) {
		if (i + 1 < log.count && log.files[i + 1].start.byte <= from)
			continue;
		uint64_t end = log.files[i].start.byte;
		if (read_records(&log.files[i], records) < 0)
			return -1;
		Reader reader = { .data = records->data, .size = records->size };
		for (LogRecord record; log_next_record(&reader, &record);)
			end += record.size;
		if (end > from) {
			*start = log.files[i].start;
			return 0;
		}
		buffer_truncate(records, 0);
	}
	return 0;
}

static int load_text(LogReader *log, const LogFile *file)
{
	_cleanup_(buffer_clear) Buffer records = { 0 };

	if (log->loaded == file)
		return 0;
	if (read_records(file, &records) < 0)
		return -1;
	Reader reader = { .data = records.data, .size = records.size };
	buffer_truncate(&log->text, 0);
	for (LogRecord record; log_next_record(&reader, &record);)
		buffer_append(&log->text, record.data, record.size);
	log->loaded = file;
	return 0;
}

int log_reader_open(LogReader *log, const char *directory, uint32_t number)
{
	_cleanup_close_ int fd = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0)
		return errno == ENOENT ? 0 : -1;
	if (open_files(log, fd, number) < 0 || (log->count > 0 && load_text(log, &log->files[log->count - 1]) < 0))
		return -1;
	if (log->loaded)
		log->end = log_advance(log->loaded->start, log->text.data, log->text.size);
	return 0;
}

void log_reader_close(LogReader *log)
{
	while (log->count > 0)
		close_fd(&log->files[--log->count].fd);
	buffer_clear(&log->text);
}

int log_read(LogReader *log, uint64_t from, size_t size, Buffer *text, LogPosition *start)
{
	bool begun = false;

	*start = log->end;
	for (size_t i = 0; i < log->count && from < log->end.byte && (size > 0 || !begun); i++) {
		const LogFile *file = &log->files[i];

		if (i + 1 < log->count && file[1].start.byte <= from)
			continue;
		if (begun && file->start.byte != from)
			break;
		if (load_text(log, file) < 0)
			return -1;
		from = MAX(from, file->start.byte);
		uint64_t end = MIN(file->start.byte + log->text.size, log->end.byte);
		if (from >= end)
			continue;
		size_t offset = from - file->start.byte;
		size_t count = MIN(size, end - from);
		if (!TAKE(begun, true))
			*start = log_advance(file->start, log->text.data, offset);
		buffer_append(text, log->text.data + offset, count);
		from += count;
		size -= count;
	}
	return 0;
}

int log_find_line(LogReader *log, uint64_t line, uint64_t *byte)
{
	size_t next = 0;

	while (next < log->count && log->files[next].start.line < line)
		next++;
	*byte = next < log->count ? log->files[next].start.byte : log->end.byte;
	if (next == 0 || line > log->end.line)
		return 0;
	/* The newline before it is in this file, or in the gap that follows. */
	const LogFile *file = &log->files[next - 1];
	if (load_text(log, file) < 0)
		return -1;
	const char *text = buffer_text(&log->text);
	const char *at = text;
	for (uint64_t passed = file->start.line; passed < line; passed++, at++) {
		at = memchr(at, '\n', log->text.size - (size_t)(at - text));
		if (!at)
			return 0;
	}
	*byte = file->start.byte + (uint64_t)(at - text);
	return 0;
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
	if (fd < 0 || log_load(fd, number, RUNTIME_LOG_MAX, &records, &log->dropped) < 0)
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
		if (unlinkat(fd, file_name(number, i).text, 0) < 0 && i < FIRST_FILES)
			break;
}
