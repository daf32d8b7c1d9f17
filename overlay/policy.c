#include "overlay/policy.h"

#include <errno.h>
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

Phase phase_begin(const Caller *caller, const char *name)
{
	return (Phase){ caller, caller->begin_phase ? caller->begin_phase(caller->context, name) : 0 };
}

void phase_end(const Phase *phase)
{
	int saved = errno;

	if (phase->caller->end_phase)
		phase->caller->end_phase(phase->caller->context, phase->number);
	errno = saved;
}
