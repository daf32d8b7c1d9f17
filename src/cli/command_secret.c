/* Secrets on the command line. A value comes from standard input alone, since anyone can read a command's arguments. */
#include <poll.h>
#include <signal.h>
#include <termios.h>

#include "src/base/core_dump.h"
#include "src/base/file.h"
#include "src/base/text.h"
#include "src/cli/cli.h"
#include "src/cli/report_parts.h"
#include "src/cli/standard.h"

/* The supervisor has the exact limit. */
#define INPUT_MAX (256 * KIB)
/* A terminal drops what is typed past this in one line. */
#define TERMINAL_LINE_MAX 4095

static const int interruptions[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP };
static volatile sig_atomic_t interruption;

static void note_interruption(int number)
{
	interruption = number;
}

/* One line, which is not shown. A signal takes effect once the terminal is as it was. */
static ssize_t ask_once(const char *prompt, char *line, size_t size, bool *more)
{
	struct sigaction former[ARRAY_SIZE(interruptions)];
	struct termios saved;

	if (tcgetattr(STDIN_FILENO, &saved) < 0)
		return -1;
	struct termios modes = saved;
	modes.c_lflag = (modes.c_lflag | ICANON) & ~(tcflag_t)(ECHO | ECHONL);
	interruption = 0;
	for (size_t i = 0; i < ARRAY_SIZE(interruptions); i++)
		sigaction(interruptions[i], &(struct sigaction){ .sa_handler = note_interruption }, &former[i]);
	ssize_t got = tcsetattr(STDIN_FILENO, TCSAFLUSH, &modes);
	if (got == 0) {
		standard_write_all(STDERR_FILENO, prompt, strlen(prompt));
		do
			got = standard_read_briefly(line, size);
		while (got < 0 && errno == EAGAIN && !interruption);
	}
	int errnum = errno;
	*more = poll(&(struct pollfd){ .fd = STDIN_FILENO, .events = POLLIN }, 1, 0) > 0;
	/* Flushed, or the rest of a paste would go to the shell. */
	tcsetattr(STDIN_FILENO, TCSAFLUSH, &saved);
	standard_write_all(STDERR_FILENO, "\n", 1);
	for (size_t i = 0; i < ARRAY_SIZE(interruptions); i++)
		sigaction(interruptions[i], &former[i], NULL);
	if (interruption)
		raise(interruption);
	errno = errnum;
	return got;
}

static int ask(Buffer *value, Error *error)
{
	char *line = buffer_reserve(value, TERMINAL_LINE_MAX + 1);
	bool more = false;
	ssize_t got;

	do
		got = ask_once("Value (not shown): ", line, TERMINAL_LINE_MAX + 1, &more);
	while (got < 0 && interruption);
	if (got < 0)
		return error_errno(error, "cannot read the value from the terminal");
	buffer_commit(value, (size_t)got);
	if (!more && got <= TERMINAL_LINE_MAX)
		return 0;
	error_set(error, ERROR_USAGE, "a terminal takes a value of one line, shorter than %d bytes", TERMINAL_LINE_MAX);
	return error_hint(error, "give it from a file: ephrun secret set NAME <FILE");
}

static int read_value(Buffer *value, Error *error)
{
	static const char byte_order_mark[] = "\xef\xbb\xbf";

	if (isatty(STDIN_FILENO)) {
		if (ask(value, error) < 0)
			return -1;
	} else if (read_all(STDIN_FILENO, INPUT_MAX, value) < 0) {
		return error_errno(error, "cannot read the value from standard input");
	}
	if (strlen(buffer_text(value)) != value->size) {
		error_set(error, ERROR_USAGE, "the value holds a NUL byte, which no variable can");
		return error_hint(error, "save it as UTF-8, or encode it with base64");
	}
	if (text_after(buffer_text(value), byte_order_mark))
		buffer_consume(value, strlen(byte_order_mark));
	if (text_ends_with(buffer_text(value), "\n"))
		buffer_truncate(value, value->size - (text_ends_with(value->data, "\r\n") ? 2 : 1));
	return 0;
}

static int set(Cli *cli)
{
	_cleanup_(buffer_clear) Buffer value = { 0 };
	Error error;

	if (strchr(json_get_string(cli->invocation.params, "name"), '=')) {
		error_set(&error, ERROR_USAGE, "a secret's value cannot be an argument, where others could read it");
		error_hint(&error, "run 'ephrun secret set NAME', and type the value or give it on standard input");
		return cli_print_error(cli, &error);
	}
	core_dump_forbid();
	if (read_value(&value, &error) < 0)
		return cli_print_error(cli, &error);
	json_set_string(cli->invocation.params, "value", buffer_text(&value));
	return cli_call(cli);
}

/* "" if it is bound to none. */
static char *list_hosts(const Json *secret)
{
	_cleanup_(strlist_clear) StringList hosts = { 0 };

	json_get_strings(secret, "hosts", &hosts);
	return strlist_join(&hosts, ", ");
}

static void tell_set(Report *report, const Json *result)
{
	const char *verb = json_get_boolean(result, "replaced") ? "Replaced" : "Stored";
	const char *name = field_text(result, "name");
	_cleanup_free_ char *hosts = list_hosts(result);

	if (*hosts)
		page_line(&report->out, STYLE_PLAIN, "%s %s. It stays outside sessions, and goes only to %s.", verb,
			  name, hosts);
	else
		page_line(&report->out, STYLE_PLAIN, "%s %s. '--secret %s' hands it to a command.", verb, name, name);
}

static void tell_secrets(Report *report, const Json *result)
{
	_cleanup_(table_clear) Table table = TABLE("NAME", "AGE", "HOSTS");

	JSON_FOREACH(secret, json_get(result, "secrets")) {
		_cleanup_free_ char *hosts = list_hosts(secret);

		table_add(&table, STYLE_PLAIN, "%s", field_text(secret, "name"));
		table_add(&table, STYLE_PLAIN, "%s",
			  format_duration(MAX(report->now_ms - json_get_integer(secret, "set_ms"), 0)).text);
		table_add(&table, STYLE_PLAIN, "%s", *hosts ? hosts : "-");
	}
	if (table.count > table.columns) {
		page_table(&report->out, &table);
		return;
	}
	report_note(report, "no secrets");
	report_hint(report, "add one with 'ephrun secret set NAME'");
}

static void tell_removed(Report *report, const Json *result)
{
	JSON_FOREACH(name, json_get(result, "names"))
		page_line(&report->out, STYLE_PLAIN, "Removed %s.", name->string);
}

const Reporter secret_reporters[] = {
	{ OPERATION_SECRET_SET, .tell = tell_set, .perform = set },
	{ OPERATION_SECRET_LS, .tell = tell_secrets },
	{ OPERATION_SECRET_RM, .tell = tell_removed },
	{ 0 },
};
