/* Chooses how each operation's result is told, and tells failures and the results that take one line. */
#include "src/cli/report.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "src/base/text.h"
#include "src/cli/report_parts.h"

void report_clear(Report *report)
{
	page_clear(&report->out);
	page_clear(&report->notes);
}

const char *field_text(const Json *object, const char *key)
{
	const char *text = json_get_string(object, key);

	return text ? text : "";
}

bool field_given(const Json *object, const char *key)
{
	const Json *value = json_get(object, key);

	return value && value->type != JSON_NULL;
}

static _printf_(4, 0) void add_note(Report *report, Style style, const char *label, const char *format,
				    va_list arguments)
{
	char *text;

	if (vasprintf(&text, format, arguments) < 0)
		out_of_memory();
	page_line(&report->notes, style, "%s: %s", label, text);
	free(text);
}

void report_note(Report *report, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	add_note(report, STYLE_PLAIN, "ephrun", format, arguments);
	va_end(arguments);
}

void report_hint(Report *report, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	add_note(report, STYLE_YELLOW, "hint", format, arguments);
	va_end(arguments);
}

void report_failure(Report *report, const Json *failure)
{
	const char *message = field_text(failure, "message");
	const Json *conflicts = json_get(failure, "conflicts");

	report_note(report, "%s", message);
	JSON_FOREACH(conflict, conflicts)
		if (json_count(conflicts) > 1 || !strstr(message, field_text(conflict, "message")))
			page_line(&report->notes, STYLE_RED, "    %s", field_text(conflict, "message"));
	JSON_FOREACH(path, json_get(failure, "paths")) {
		if (path->type != JSON_STRING)
			continue;
		page_add(&report->notes, STYLE_PLAIN, "    ");
		page_path(&report->notes, STYLE_RED, path->string);
		page_end_line(&report->notes);
	}
	report_check_output(&report->notes, json_get(failure, "check"));
	if (*field_text(failure, "hint"))
		report_hint(report, "%s", field_text(failure, "hint"));
}

static void report_discard(Report *report, const Json *result)
{
	_cleanup_(strlist_clear) StringList names = { 0 };

	json_get_strings(result, "discarded", &names);
	if (names.count == 0)
		page_line(&report->out, STYLE_PLAIN, "No session to discard.");
	ARRAY_FOREACH(name, &names)
		page_line(&report->out, STYLE_PLAIN, "Discarded %s ('%s restore %s' brings it back).", *name,
			  report->program, *name);
}

static void report_restore(Report *report, const Json *result)
{
	page_line(&report->out, STYLE_PLAIN, "Restored %s.", field_text(result, "session"));
}

static void report_kill(Report *report, const Json *result)
{
	int number = (int)json_get_integer(result, "signal");
	const char *name = sigabbrev_np(number);
	const char *target = field_text(report->params, "command");

	if (name)
		page_line(&report->out, STYLE_PLAIN, "Sent SIG%s to %s.", name, target);
	else
		page_line(&report->out, STYLE_PLAIN, "Sent signal %d to %s.", number, target);
}

static void report_gc(Report *report, const Json *result)
{
	size_t sessions = json_count(json_get(result, "sessions"));
	uint64_t layers = (uint64_t)json_get_integer(result, "layers");

	if (sessions == 0 && layers == 0)
		page_line(&report->out, STYLE_PLAIN, "Nothing to delete.");
	else
		page_line(&report->out, STYLE_PLAIN, "Deleted %zu closed session%s and %" PRIu64 " layer%s.", sessions,
			  plural(sessions), layers, plural(layers));
}

static void report_sandbox_rm(Report *report, const Json *result)
{
	page_line(&report->out, STYLE_PLAIN, "Deleted sandbox %s.", field_text(result, "id"));
}

static void report_shutdown(Report *report, const Json *result)
{
	uint64_t stopped = (uint64_t)json_get_integer(result, "stopped");

	if (json_get_boolean(result, "handed_over"))
		page_line(&report->out, STYLE_PLAIN, "A new supervisor has taken over; sessions go on.");
	if (stopped > 0)
		page_line(&report->out, STYLE_PLAIN, "Stopped %" PRIu64 " session%s%s.", stopped, plural(stopped),
			  json_count(json_get(result, "warnings")) > 0 ? "" : "; no files were lost");
}

static const Reporter reporters[] = {
	{ OPERATION_RUN, .tell = report_outcome },
	{ OPERATION_LS, .tell = report_ls },
	{ OPERATION_STATUS, .tell = report_status },
	{ OPERATION_PUBLISH, .tell = report_publish },
	{ OPERATION_CHECK, .tell = report_check },
	{ OPERATION_UPDATE, .tell = report_update },
	{ OPERATION_APPLY, .tell = report_apply },
	{ OPERATION_SYNC, .tell = report_sync },
	{ OPERATION_DISCARD, .tell = report_discard },
	{ OPERATION_RESTORE, .tell = report_restore },
	{ OPERATION_HISTORY, .tell = report_history, .paged = true },
	{ OPERATION_PS, .tell = report_ps },
	{ OPERATION_LOGS, .tell = report_logs, .paged = true },
	{ OPERATION_ATTACH, .tell = report_outcome },
	{ OPERATION_WAIT, .tell = report_outcome },
	{ OPERATION_KILL, .tell = report_kill },
	{ OPERATION_GC, .tell = report_gc },
	{ OPERATION_SANDBOX_LS, .tell = report_sandboxes },
	{ OPERATION_SANDBOX_RM, .tell = report_sandbox_rm },
	{ OPERATION_DOCTOR, .tell = report_doctor },
	{ OPERATION_SHUTDOWN, .tell = report_shutdown },
	{ 0 },
};

const Reporter *reporter_of(const Operation *operation)
{
	static const Reporter *const tables[] = {
		conflicts_reporters,  files_reporters,	 journal_reporters, usage_reporters,   manage_reporters,
		network_reporters,    ports_reporters,	 limits_reporters,  image_reporters,   agent_reporters,
		provenance_reporters, fork_reporters,	 export_reporters,  mission_reporters, directory_reporters,
		project_reporters,    control_reporters, secret_reporters,  model_reporters,   library_reporters,
		git_reporters,	      serve_reporters,	 token_reporters,   webhook_reporters, transfer_reporters,
		share_reporters,      node_reporters,	 place_reporters,   mirror_reporters,  driver_reporters,
		box_reporters,	      mcp_reporters,	 setup_reporters,   reporters
	};
	static const Reporter silent;

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		for (const Reporter *reporter = tables[i]; reporter->tell || reporter->perform; reporter++)
			if (reporter->operation == operation->id)
				return reporter;
	return &silent;
}

void report_result(Report *report, const Operation *operation, const Json *result)
{
	if (reporter_of(operation)->tell)
		reporter_of(operation)->tell(report, result);
}

bool report_is_paged(const Operation *operation)
{
	return reporter_of(operation)->paged;
}
