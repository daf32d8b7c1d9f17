#include "overlay/verify/findings.h"

#include <stdarg.h>
#include <stdio.h>

#include "src/base/path.h"

void findings_clear(Findings *findings)
{
	ARRAY_FOREACH(finding, findings) {
		free(finding->path);
		free(finding->message);
		free(finding->hint);
	}
	free(findings->items);
	*findings = (Findings){ 0 };
}

Finding *findings_add(Findings *findings, FindingKind kind, const char *directory, const char *name, const char *hint,
		      const char *format, ...)
{
	Finding *finding = ARRAY_PUSH(findings);
	va_list arguments;

	*finding = (Finding){ .kind = kind, .path = path_join(directory, name), .hint = xstrdup_or_null(hint) };
	va_start(arguments, format);
	if (vasprintf(&finding->message, format, arguments) < 0)
		out_of_memory();
	va_end(arguments);
	return finding;
}
