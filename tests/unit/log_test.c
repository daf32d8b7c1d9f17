#include "runtime/log.h"

#include <sys/wait.h>

#include "runtime/runtime.h"
#include "tests/unit/unit.h"

#define LINE "1234567\n"
#define LINE_SIZE (sizeof(LINE) - 1)

static void write_log(uint64_t size)
{
	LogWriter log = { .directory = AT_FDCWD, .number = 1, .fd = -1 };
	char lines[4 * KIB];

	for (size_t at = 0; at < sizeof(lines); at += LINE_SIZE)
		memcpy(lines + at, LINE, LINE_SIZE);
	while (log.end.byte < size)
		log_append(&log, false, lines, sizeof(lines));
	log_close(&log);
}

static LogPosition find_file_at(uint64_t byte)
{
	_cleanup_(buffer_clear) Buffer records = { 0 };
	LogPosition start;

	ck_assert_int_eq(log_load_at(AT_FDCWD, 1, byte, &records, &start), 0);
	ck_assert_uint_gt(records.size, 0);
	return start;
}

START_TEST(the_file_after_a_gap_comes_with_its_line)
{
	write_log(3 * RUNTIME_LOG_MAX);
	LogPosition start = find_file_at(RUNTIME_LOG_MAX + MIB);
	ck_assert_uint_ge(start.byte, 2 * RUNTIME_LOG_MAX - MIB);
	ck_assert_uint_eq(start.line, start.byte / LINE_SIZE);
}
END_TEST

/* A FIFO holds the reader at the second file, which it finds empty, and which is written before it goes on. */
START_TEST(a_writer_that_overtakes_a_reader_makes_no_gap)
{
	const uint64_t in_second_file = 3 * MIB / 4;
	int status;

	write_log(2 * MIB);
	const LogPosition second = find_file_at(in_second_file);
	unit_shell("mv log-1.1 written && mkfifo log-1.1");
	pid_t writer = fork();
	if (writer == 0)
		_exit(open("log-1.1", O_WRONLY | O_CLOEXEC) < 0 || rename("written", "log-1.1") < 0);
	ck_assert_uint_eq(find_file_at(in_second_file).byte, second.byte);
	ck_assert_int_eq(waitpid(writer, &status, 0), writer);
	ck_assert_int_eq(status, 0);
}
END_TEST

UNIT_MAIN("log", the_file_after_a_gap_comes_with_its_line, a_writer_that_overtakes_a_reader_makes_no_gap)
