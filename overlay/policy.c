#include "overlay/policy.h"

#include <stdarg.h>
#include <stdio.h>

void caller_warn(const Caller *caller, const char *format, ...)
{
	char message[2048];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	if (caller->warn)
		caller->warn(caller->context, message);
}

void caller_progress(const Caller *caller, const char *message, uint64_t done, uint64_t total)
{
	if (caller->progress)
		caller->progress(caller->context, message, done, total);
}
