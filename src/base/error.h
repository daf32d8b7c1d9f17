/*
 * Errors. A function that can fail returns -1 (or NULL) and fills in the caller's Error: a code for programs, a
 * message that names the thing and the cause, and where there is one, a hint that gives the way out.
 */
#pragma once

#include <errno.h>

#include "src/base/macro.h"

typedef enum ErrorCode {
	ERROR_FAILED,
	ERROR_USAGE,
	ERROR_NOT_FOUND,
	ERROR_EXISTS,
	ERROR_BUSY,
	ERROR_LIMIT,
	ERROR_NO_SPACE,
	ERROR_UNSUPPORTED, /* the kernel or the file system lacks something */
	ERROR_UNAVAILABLE, /* the supervisor or an init cannot be reached */
	ERROR_SETTINGS,
	ERROR_CONFLICT,
	ERROR_WOULD_REVERT,
	ERROR_BRANCH_CHANGED,
	ERROR_FORBIDDEN, /* beyond what the caller was given */
	ERROR_CANCELLED, /* the caller no longer waits */
	ERROR_CHECK_FAILED,
	ERROR_NO_CAPACITY, /* there is nowhere to run it */
	ERROR_CODE_COUNT,
} ErrorCode;

typedef struct Error {
	ErrorCode code;
	int errnum;
	char message[1024];
	char hint[768];
} Error;

_printf_(3, 4) void error_format(Error *error, ErrorCode code, const char *format, ...);
_printf_(3, 4) void error_format_errno(Error *error, int errnum, const char *format, ...);
_printf_(2, 3) void error_format_context(Error *error, const char *format, ...);
_printf_(2, 3) void error_format_hint(Error *error, const char *format, ...);

static inline int error_failure(void)
{
	return -1;
}

/* Each of these gives -1. They are macros so that static analysis can see that. */
#define error_set(error, code, ...) (error_format(error, code, __VA_ARGS__), error_failure())
/* "cannot open x" becomes "cannot open x: Permission denied". */
#define error_errno(error, ...) (error_format_errno(error, errno, __VA_ARGS__), error_failure())
/* Puts "TEXT: " before the message. */
#define error_context(error, ...) (error_format_context(error, __VA_ARGS__), error_failure())
#define error_hint(error, ...) (error_format_hint(error, __VA_ARGS__), error_failure())

/* The name in JSON, such as "would_revert". An unknown name reads as ERROR_FAILED. */
const char *error_code_name(ErrorCode code);
ErrorCode error_code_from_name(const char *name);
/* Whether the code means "refused, with nothing changed". */
bool error_code_is_refusal(ErrorCode code);
