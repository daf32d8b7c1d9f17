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

void findings_add_failure(Findings *findings, const char *directory, const char *name, const Error *cause)
{
	findings_add(findings, FINDING_DAMAGE, directory, name, *cause->hint ? cause->hint : NULL, "%s",
		     cause->message);
}

void findings_add_records(Findings *findings, const char *directory, const char *name, const char *loss,
			  const Error *cause)
{
	_cleanup_free_ char *cure = xasprintf(
		"run 'ephrun shutdown', and restore it from a backup, or move it away with its -wal and -shm; %s",
		loss);

	if (cause->code == ERROR_FAILED)
		findings_add(findings, FINDING_DAMAGE, directory, name, cure, "%s", cause->message);
	else
		findings_add_failure(findings, directory, name, cause);
}
