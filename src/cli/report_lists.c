/* Tells the results that are tables: sessions, revisions, commands, sandboxes and the doctor's checks. */
#include <inttypes.h>

#include "src/base/clock.h"
#include "src/base/text.h"
#include "src/cli/report_parts.h"

static void add_text(Table *table, const Json *row, const char *key)
{
	table_add(table, STYLE_PLAIN, "%s", field_given(row, key) ? field_text(row, key) : "-");
}

static void add_number(Table *table, const Json *row, const char *key)
{
	if (field_given(row, key))
		table_add(table, STYLE_PLAIN, "%" PRId64, json_get_integer(row, key));
	else
		table_add(table, STYLE_PLAIN, "-");
}

static ShortText time_between(int64_t from_ms, int64_t to_ms)
{
	return to_ms - from_ms < SECOND_MS ? (ShortText){ "0s" } : format_duration(to_ms - from_ms);
}

static ShortText age_of(const Report *report, const Json *row, const char *key)
{
	return time_between(json_get_integer(row, key), report->now_ms);
}

static void add_disk(Table *table, const Json *session)
{
	table_add(table, STYLE_PLAIN, "%s", format_size((uint64_t)json_get_integer(session, "disk_bytes")).text);
}

static void list_closed_sessions(Report *report, const Json *sessions)
{
	_cleanup_(table_clear) Table table = TABLE("NAME", "CLOSED AS", "CLOSED", "EXPIRES", "DISK");

	JSON_FOREACH(session, sessions) {
		add_text(&table, session, "name");
		add_text(&table, session, "closed_as");
		table_add(&table, STYLE_PLAIN, "%s ago", age_of(report, session, "closed_ms").text);
		if (field_given(session, "expires_ms"))
			table_add(&table, STYLE_PLAIN, "in %s",
				  time_between(report->now_ms, json_get_integer(session, "expires_ms")).text);
		else
			table_add(&table, STYLE_PLAIN, "-");
		add_disk(&table, session);
	}
	page_table(&report->out, &table);
}

static void add_node(Table *table, const Json *session)
{
	if (json_get_boolean(session, "unreachable"))
		table_add(table, STYLE_RED, "%s (unreachable)", field_text(session, "node"));
	else
		table_add(table, STYLE_PLAIN, "%s", field_given(session, "node") ? field_text(session, "node") : "-");
}

static void list_open_sessions(Report *report, const Json *sessions)
{
	bool has_nodes = false;

	JSON_FOREACH(session, sessions)
		has_nodes |= field_given(session, "node");
	_cleanup_(table_clear) Table table = TABLE("NAME", "STATE", "AGE", "REVISION", "CHANGES", "DISK", "OVERLAPS",
						   "PORTS", has_nodes ? "NODE" : NULL);

	JSON_FOREACH(session, sessions) {
		const char *state = field_text(session, "state");

		add_text(&table, session, "name");
		table_add(&table, text_equal(state, "running") ? STYLE_GREEN : STYLE_PLAIN, "%s", state);
		table_add(&table, STYLE_PLAIN, "%s", age_of(report, session, "created_ms").text);
		add_number(&table, session, "base_revision");
		add_number(&table, session, "changes");
		add_disk(&table, session);
		report_add_overlaps(&table, json_get(session, "overlaps"));
		report_add_ports(&table, json_get(session, "ports"));
		if (has_nodes)
			add_node(&table, session);
	}
	page_table(&report->out, &table);
}

void report_ls(Report *report, const Json *result)
{
	const Json *sessions = json_get(result, "sessions");
	bool closed = json_get_boolean(report->params, "closed");

	if (json_count(sessions) == 0)
		report_note(report, "no %s sessions", closed ? "closed" : "open");
	else if (closed)
		list_closed_sessions(report, sessions);
	else
		list_open_sessions(report, sessions);
}

void report_history(Report *report, const Json *result)
{
	_cleanup_(table_clear) Table table = TABLE("REVISION", "AGE", "KIND", "SESSION", "FILES", "APPLIED", "MESSAGE");

	JSON_FOREACH(revision, json_get(result, "revisions")) {
		const char *message = field_text(revision, "message");
		bool applied = json_get_boolean(revision, "applied");

		table_add(&table, STYLE_YELLOW, "%" PRId64, json_get_integer(revision, "revision"));
		table_add(&table, STYLE_PLAIN, "%s", age_of(report, revision, "time_ms").text);
		add_text(&table, revision, "kind");
		add_text(&table, revision, "session");
		add_number(&table, revision, "files");
		table_add(&table, applied ? STYLE_PLAIN : STYLE_CYAN, "%s", applied ? "yes" : "no");
		table_add(&table, STYLE_PLAIN, "%.*s", (int)strcspn(message, "\n"), message);
	}
	if (table.count > table.columns)
		page_table(&report->out, &table);
	else
		report_note(report, "no revisions");
}

static void add_limit_hit(Table *table, int64_t code, const Json *limit)
{
	const char *name = limit->type == JSON_STRING ? limit->string : "";

	if (text_equal(name, "memory"))
		table_add(table, STYLE_RED, "exit %" PRId64 ", out of memory", code);
	else
		table_add(table, STYLE_RED, "exit %" PRId64 ", %s limit", code, name);
}

static void add_command_state(Table *table, const Json *command)
{
	int64_t code = json_get_integer(command, "exit_code");

	if (text_equal(field_text(command, "state"), "running"))
		table_add(table, STYLE_GREEN, "running");
	else if (json_get_boolean(command, "timed_out"))
		table_add(table, STYLE_RED, "timed out");
	else if (code != 0 && json_count(json_get(command, "limits_hit")) > 0)
		add_limit_hit(table, code, json_at(json_get(command, "limits_hit"), 0));
	else if (field_given(command, "exit_code"))
		table_add(table, code == 0 ? STYLE_PLAIN : STYLE_RED, "exit %" PRId64, code);
	else
		add_text(table, command, "state");
}

static void list_commands(Report *report, const Json *commands)
{
	_cleanup_(table_clear) Table table = TABLE("ID", "STATE", "AGE", "COMMAND");

	JSON_FOREACH(command, commands) {
		_cleanup_(strlist_clear) StringList argv = { 0 };
		_cleanup_(buffer_clear) Buffer line = { 0 };

		json_get_strings(command, "argv", &argv);
		ARRAY_FOREACH(word, &argv) {
			buffer_append_text(&line, line.size > 0 ? " " : "");
			text_append_shell_word(&line, *word);
		}
		add_text(&table, command, "id");
		add_command_state(&table, command);
		table_add(&table, STYLE_PLAIN, "%s", age_of(report, command, "started_ms").text);
		table_add(&table, STYLE_PLAIN, "%s", buffer_text(&line));
	}
	page_table(&report->out, &table);
}

static void list_processes(Report *report, const Json *processes)
{
	_cleanup_(table_clear) Table table = TABLE("SESSION", "PID", "PARENT", "STATE", "FROM", "PROCESS");

	JSON_FOREACH(process, processes) {
		add_text(&table, process, "session");
		add_number(&table, process, "pid");
		add_number(&table, process, "parent");
		add_text(&table, process, "state");
		add_text(&table, process, "command");
		add_text(&table, process, "command_line");
	}
	page_table(&report->out, &table);
}

void report_ps(Report *report, const Json *result)
{
	const Json *commands = json_get(result, "commands");
	const Json *processes = json_get(result, "processes");

	if (json_count(commands) > 0)
		list_commands(report, commands);
	if (json_count(commands) > 0 && json_count(processes) > 0)
		page_end_line(&report->out);
	if (json_count(processes) > 0)
		list_processes(report, processes);
	if (json_count(commands) == 0 && json_count(processes) == 0)
		report_note(report, "nothing is running");
}

void report_sandboxes(Report *report, const Json *result)
{
	_cleanup_(table_clear) Table table = TABLE("ID", "AGE", "REVISION", "LAYERS", "SESSIONS", "TENANT", "CHECKOUT");

	JSON_FOREACH(sandbox, json_get(result, "sandboxes")) {
		add_text(&table, sandbox, "id");
		table_add(&table, STYLE_PLAIN, "%s", age_of(report, sandbox, "created_ms").text);
		add_number(&table, sandbox, "revision");
		add_number(&table, sandbox, "layers");
		add_number(&table, sandbox, "sessions");
		add_text(&table, sandbox, "tenant");
		if (field_given(sandbox, "checkout"))
			add_text(&table, sandbox, "checkout");
		else if (field_given(sandbox, "name"))
			table_add(&table, STYLE_PLAIN, "none (%s)", field_text(sandbox, "name"));
		else
			table_add(&table, STYLE_PLAIN, "none");
	}
	if (table.count > table.columns)
		page_table(&report->out, &table);
	else
		report_note(report, "no sandboxes");
}

static void tell_check(Page *out, const Json *check)
{
	const char *detail = field_text(check, "detail");
	bool ok = json_get_boolean(check, "ok");

	if (ok)
		page_add(out, STYLE_GREEN, "ok       ");
	else if (json_get_boolean(check, "required"))
		page_add(out, STYLE_RED, "FAILED   ");
	else
		page_add(out, STYLE_YELLOW, "warning  ");
	page_line(out, STYLE_PLAIN, "%s%s%s", field_text(check, "name"), *detail ? ": " : "", detail);
	if (!ok && *field_text(check, "hint"))
		page_line(out, STYLE_YELLOW, "         hint: %s", field_text(check, "hint"));
}

static void tell_findings(Page *out, const Json *findings, Style style, const char *label)
{
	JSON_FOREACH(finding, findings) {
		page_add(out, style, "%-9s", label);
		page_line(out, STYLE_PLAIN, "%s: %s", field_text(finding, "path"), field_text(finding, "message"));
		if (*field_text(finding, "sandbox_id"))
			page_line(out, STYLE_PLAIN, "         in the sandbox %s, of %s",
				  field_text(finding, "sandbox_id"),
				  json_get_string(finding, "checkout") ?: "no checkout");
		if (*field_text(finding, "hint"))
			page_line(out, STYLE_YELLOW, "         hint: %s", field_text(finding, "hint"));
	}
}

static void tell_store(Page *out, const Json *store)
{
	int64_t sandboxes = json_get_integer(store, "sandboxes");
	size_t cleared = json_count(json_get(store, "cleared"));
	size_t damage = json_count(json_get(store, "damage"));

	tell_findings(out, json_get(store, "damage"), STYLE_RED, "DAMAGED");
	tell_findings(out, json_get(store, "kept"), STYLE_YELLOW, "kept");
	if (cleared > 0)
		page_line(out, STYLE_PLAIN, "Cleared %zu piece%s of debris, %s.", cleared, plural(cleared),
			  format_size((uint64_t)json_get_integer(store, "cleared_bytes")).text);
	if (damage > 0)
		page_line(out, STYLE_BOLD, "The store is damaged in %zu place%s.", damage, plural(damage));
	else
		page_line(out, STYLE_PLAIN, "The store is sound: %" PRId64 " sandbox%s verified.", sandboxes,
			  sandboxes == 1 ? "" : "es");
}

void report_doctor(Report *report, const Json *result)
{
	const Json *supervisor = json_get(result, "supervisor");
	Page *out = &report->out;

	page_line(out, STYLE_PLAIN, "Supervisor: version %s, pid %" PRId64, field_text(supervisor, "version"),
		  json_get_integer(supervisor, "pid"));
	page_line(out, STYLE_PLAIN, "Socket:     %s", field_text(supervisor, "socket"));
	page_line(out, STYLE_PLAIN, "State:      %s", field_text(supervisor, "state_directory"));
	page_end_line(out);
	if (json_get(result, "store")) {
		tell_store(out, json_get(result, "store"));
		return;
	}
	JSON_FOREACH(check, json_get(result, "checks"))
		tell_check(out, check);
	page_end_line(out);
	if (json_get_boolean(result, "ok"))
		page_line(out, STYLE_PLAIN, "This machine can run sessions.");
	else
		page_line(out, STYLE_BOLD, "This machine cannot run sessions until the failed checks pass.");
}
