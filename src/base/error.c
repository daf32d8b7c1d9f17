#include "src/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "src/base/shortage.h"

static const char *const code_names[ERROR_CODE_COUNT] = {
	[ERROR_FAILED] = "failed",
	[ERROR_USAGE] = "usage",
	[ERROR_NOT_FOUND] = "not_found",
	[ERROR_EXISTS] = "exists",
	[ERROR_BUSY] = "busy",
	[ERROR_LIMIT] = "limit",
	[ERROR_NO_SPACE] = "no_space",
	[ERROR_UNSUPPORTED] = "unsupported",
	[ERROR_UNAVAILABLE] = "unavailable",
	[ERROR_SETTINGS] = "settings",
	[ERROR_CONFLICT] = "conflict",
	[ERROR_WOULD_REVERT] = "would_revert",
	[ERROR_BRANCH_CHANGED] = "branch_changed",
	[ERROR_FORBIDDEN] = "forbidden",
	[ERROR_CANCELLED] = "cancelled",
	[ERROR_CHECK_FAILED] = "check_failed",
	[ERROR_NO_CAPACITY] = "no_capacity",
};

/* For failures that are the machine's, whatever was being done. */
static const struct {
	int errnum;
	const char *hint;
} cures[] = {
	{ ENOSPC, "free some disk space or inodes ('ephrun gc' deletes closed sessions) and try again" },
	{ EDQUOT, "free some disk space or inodes ('ephrun gc' deletes closed sessions) and try again" },
	{ EIO, "the disk may be failing: see the kernel's log, and try again once it is sound" },
	{ EMFILE, "close some sessions, or raise the limit ('ulimit -Hn') and restart the supervisor; then try again" },
	{ ENFILE, "end some programs, or raise the sysctl fs.file-max, and try again" },
	{ EAGAIN, "end some processes, or raise their limit ('ulimit -u', or TasksMax in systemd), and try again" },
	{ ENOMEM, "free some memory and try again" },
};

/* The cause comes last and matters most, so a long @head gives way to @cause. */
static void join_message(Error *error, const char *head, const char *cause)
{
	char joined[sizeof(error->message)];
	size_t cause_length = MIN(strlen(cause), sizeof(joined) - 200);
	size_t head_length = strnlen(head, sizeof(joined) - cause_length - 3);

	char *end = mempcpy(joined, head, head_length);
	end = mempcpy(end, ": ", 2);
	end = mempcpy(end, cause + strlen(cause) - cause_length, cause_length);
	*end = '\0';
	memcpy(error->message, joined, (size_t)(end - joined) + 1);
}

void error_format(Error *error, ErrorCode code, const char *format, ...)
{
	char message[sizeof(error->message)];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	*error = (Error){ .code = code };
	memcpy(error->message, message, strlen(message) + 1);
}

void error_format_errno(Error *error, int errnum, const char *format, ...)
{
	char action[sizeof(error->message)];
	char cause[128];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(action, sizeof(action), format, arguments);
	va_end(arguments);
	*error = (Error){ .code = ERROR_FAILED, .errnum = errnum };
	join_message(error, action, strerror_r(errnum, cause, sizeof(cause)));
	if (errnum == ENOSPC || errnum == EDQUOT)
		error->code = ERROR_NO_SPACE;
	for (size_t i = 0; i < ARRAY_SIZE(cures); i++)
		if (cures[i].errnum == errnum)
			error_format_hint(error, "%s", cures[i].hint);
	errno = errnum;
	shortage_note(-1);
}

void error_format_context(Error *error, const char *format, ...)
{
	char context[sizeof(error->message)];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(context, sizeof(context), format, arguments);
	va_end(arguments);
	join_message(error, context, error->message);
}

void error_format_hint(Error *error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(error->hint, sizeof(error->hint), format, arguments);
	va_end(arguments);
}

const char *error_code_name(ErrorCode code)
{
	return code_names[code < ERROR_CODE_COUNT ? code : ERROR_FAILED];
}

ErrorCode error_code_from_name(const char *name)
{
	for (ErrorCode code = 0; name && code < ERROR_CODE_COUNT; code++)
		if (strcmp(code_names[code], name) == 0)
			return code;
	return ERROR_FAILED;
}

bool error_code_is_refusal(ErrorCode code)
{
	return code == ERROR_CONFLICT || code == ERROR_WOULD_REVERT || code == ERROR_BRANCH_CHANGED ||
	       code == ERROR_CHECK_FAILED;
}
