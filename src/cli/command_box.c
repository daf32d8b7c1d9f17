/* `ephrun box`, for people. */
#include <inttypes.h>

#include "src/base/stream.h"
#include "src/base/text.h"
#include "src/cli/cli.h"
#include "src/cli/report_parts.h"
#include "src/client/call.h"

static bool has_ended(const Json *operation)
{
	return text_equal(field_text(operation, "state"), "succeeded") ||
	       text_equal(field_text(operation, "state"), "failed");
}

static void add_stream(Page *page, const Json *output, const char *name)
{
	const Json *text = json_get(output, name);

	for (size_t at = 0; text && text->type == JSON_STRING && at < text->length;) {
		const char *end = memchr(text->string + at, '\n', text->length - at);
		size_t length = end ? (size_t)(end - text->string) - at : text->length - at;

		page_content(page, STYLE_PLAIN, text->string + at, length);
		if (end)
			page_end_line(page);
		at += length + 1;
	}
}

static void add_tunnel(Page *page, const Json *tunnel)
{
	page_line(page, STYLE_PLAIN, "tunnel     %s  port %" PRId64 ", %s, %s  %s", field_text(tunnel, "id"),
		  json_get_integer(tunnel, "container_port"), json_get_boolean(tunnel, "public") ? "public" : "local",
		  field_text(tunnel, "state"), field_text(tunnel, "url"));
}

static void tell_box(Report *report, const Json *result)
{
	const Json *box = json_get(result, "sandbox");
	const Json *spec = json_get(box, "spec");
	Page *out = &report->out;

	page_line(out, STYLE_PLAIN, "box        %s", field_text(box, "id"));
	page_line(out, STYLE_PLAIN, "state      %s%s%s", field_text(box, "state"),
		  field_given(box, "failure") ? ": " : "", field_text(box, "failure"));
	page_line(out, STYLE_PLAIN, "isolation  %s, at a risk of %" PRId64, field_text(box, "isolation_level"),
		  json_get_integer(box, "risk_score"));
	page_line(out, STYLE_PLAIN, "node       %s", field_text(box, "node_id"));
	page_line(out, STYLE_PLAIN, "tenant     %s", field_text(spec, "tenant"));
	page_line(out, STYLE_PLAIN, "project    %s", field_text(box, "project"));
	page_line(out, STYLE_PLAIN, "image      %s", field_text(spec, "image"));
	page_line(out, STYLE_PLAIN, "expires    %s", field_text(box, "expires_at"));
	JSON_FOREACH(label, json_get(spec, "labels"))
		page_line(out, STYLE_PLAIN, "label      %s=%s", label->key,
			  field_text(json_get(spec, "labels"), label->key));
	JSON_FOREACH(tunnel, json_get(box, "tunnels"))
		add_tunnel(out, tunnel);
	if (field_given(box, "mission_id"))
		page_line(out, STYLE_PLAIN, "mission    %s", field_text(box, "mission_id"));
	if (field_given(box, "command_operation_id"))
		page_line(out, STYLE_PLAIN, "command    %s", field_text(box, "command_operation_id"));
}

/* Once a command has ended, stdout has its output and nothing else. */
static void tell_progress(Report *report, const Json *result)
{
	const Json *operation = json_get(result, "operation");
	const Json *output = json_get(operation, "output");

	if (output) {
		add_stream(&report->out, output, "stdout");
		report->notes.terminal |= report->out.terminal;
		add_stream(&report->notes, output, "stderr");
		report_blocked(report, operation);
	} else {
		if (text_equal(field_text(operation, "kind"), "create") ||
		    text_equal(field_text(operation, "kind"), "agent"))
			tell_box(report, result);
		else if (field_given(result, "tunnel"))
			add_tunnel(&report->out, json_get(result, "tunnel"));
		page_line(&report->out, STYLE_PLAIN, "operation  %s  %s, %s", field_text(operation, "id"),
			  field_text(operation, "kind"), field_text(operation, "state"));
	}
	JSON_FOREACH(warning, json_get(operation, "warnings"))
		report_note(report, "%s", warning->type == JSON_STRING ? warning->string : "");
	if (field_given(operation, "failure"))
		report_failure(report, json_get(operation, "failure"));
	else if (field_given(operation, "mission"))
		report_note(report, "%s", json_get_string(operation, "error") ?: "the mission has completed");
	if (field_given(operation, "mission"))
		report_hint(report, "to review its work:  ephrun --sandbox %s diff %s",
			    field_text(json_get(result, "sandbox"), "project"), field_text(operation, "sandbox_id"));
	if (!has_ended(operation))
		report_hint(report, "to wait for it:  ephrun box wait %s", field_text(operation, "id"));
}

static void tell_list(Report *report, const Json *result)
{
	_cleanup_(table_clear) Table table = TABLE("BOX", "TENANT", "STATE", "ISOLATION", "NODE", "IMAGE", "EXPIRES");

	JSON_FOREACH(box, json_get(result, "sandboxes")) {
		table_add(&table, STYLE_PLAIN, "%s", field_text(box, "id"));
		table_add(&table, STYLE_PLAIN, "%s", field_text(json_get(box, "spec"), "tenant"));
		table_add(&table, text_equal(field_text(box, "state"), "running") ? STYLE_GREEN : STYLE_PLAIN, "%s",
			  field_text(box, "state"));
		table_add(&table, STYLE_PLAIN, "%s", field_text(box, "isolation_level"));
		table_add(&table, STYLE_PLAIN, "%s", field_text(box, "node_id"));
		table_add(&table, STYLE_PLAIN, "%s", field_text(json_get(box, "spec"), "image"));
		table_add(&table, STYLE_PLAIN, "%s", field_text(box, "expires_at"));
	}
	if (json_count(json_get(result, "sandboxes")) > 0)
		page_table(&report->out, &table);
	else
		report_note(report, "there are no boxes");
}

static void add_list(Page *page, const char *title, const Json *object, const char *key)
{
	_cleanup_(strlist_clear) StringList items = { 0 };

	json_get_strings(object, key, &items);
	_cleanup_free_ char *text = strlist_join(&items, ", ");
	if (items.count > 0)
		page_line(page, STYLE_PLAIN, "%-10s %s", title, text);
}

static void tell_info(Report *report, const Json *result)
{
	const Json *capabilities = json_get(result, "capabilities");

	page_line(&report->out, STYLE_PLAIN, "health     %s, at version %s",
		  field_text(json_get(result, "health"), "status"), field_text(json_get(result, "health"), "version"));
	add_list(&report->out, "problems", json_get(result, "health"), "problems");
	add_list(&report->out, "images", capabilities, "images");
	add_list(&report->out, "networks", capabilities, "network_modes");
	page_line(&report->out, STYLE_PLAIN, "microvm    %s",
		  json_get_boolean(capabilities, "microvm_here") ? "yes" : "not on the supervisor's machine");
	JSON_FOREACH(bound, json_get(capabilities, "most"))
		page_line(&report->out, STYLE_PLAIN, "at most    %" PRId64 " as %s",
			  json_get_integer(json_get(capabilities, "most"), bound->key), bound->key);
}

static int status_after_waiting(const Json *operation)
{
	int64_t code = json_get_integer(json_get(operation, "output"), "exit_code");

	if (!has_ended(operation))
		return EXIT_TIMED_OUT;
	if (text_equal(field_text(operation, "state"), "succeeded"))
		return EXIT_SUCCESS;
	return code > 0 && code <= UINT8_MAX ? (int)code : EXIT_FAILURE;
}

static void call_once(Cli *cli, Call *call, const Operation *operation, const Json *params)
{
	*call = CALL_INIT(.instance = &cli->instance, .operation = operation, .params = params,
			  .notify = console_notify, .context = &cli->console, .repeatable = !operation->mutates);
	call_begin(call, -1);
	call_finish(call);
	console_end_progress(&cli->console);
}

/* The wait is a call of its own, which is made again if the supervisor is replaced. */
static int perform(Cli *cli)
{
	const Operation *operation = cli->invocation.operation;
	Json *params = cli->invocation.params;
	_cleanup_json_ Json *waits = json_detach(params, "wait");
	_cleanup_json_ Json *question = json_new(JSON_OBJECT);
	_cleanup_(call_clear) Call first = CALL_INIT();
	_cleanup_(call_clear) Call second = CALL_INIT();
	Error error;

	if (catalog_find_argument(operation, "environment") && cli_add_place(params, &error) < 0)
		return cli_print_error(cli, &error);
	if (!json_get(params, "checkout"))
		json_free(json_detach(params, "directory"));
	call_once(cli, &first, operation, params);
	if (!first.result)
		return cli_print_failure(cli, first.failure);
	if (waits) {
		json_set_string(question, "operation", field_text(json_get(first.result, "operation"), "id"));
		call_once(cli, &second, catalog_get(OPERATION_BOX_WAIT), question);
		if (!second.result)
			return cli_print_failure(cli, second.failure);
		json_set_all(first.result, second.result);
	}
	if (waits && json_get(first.result, "create_operation")) {
		json_set_string(question, "operation", field_text(json_get(first.result, "create_operation"), "id"));
		call_clear(&second);
		call_once(cli, &second, catalog_get(OPERATION_BOX_OPERATION), question);
		if (json_get(second.result, "operation"))
			json_set(first.result, "create_operation", json_detach(second.result, "operation"));
	}
	int status = cli_print_result(cli, first.result);
	if (status != EXIT_SUCCESS || (!waits && operation->id != OPERATION_BOX_WAIT))
		return status;
	return status_after_waiting(json_get(first.result, "operation"));
}

const Reporter box_reporters[] = {
	{ OPERATION_BOX_CREATE, .tell = tell_progress, .perform = perform },
	{ OPERATION_BOX_EXEC, .tell = tell_progress, .perform = perform },
	{ OPERATION_BOX_LS, .tell = tell_list },
	{ OPERATION_BOX_INSPECT, .tell = tell_box },
	{ OPERATION_BOX_RM, .tell = tell_progress, .perform = perform },
	{ OPERATION_BOX_EXPOSE, .tell = tell_progress, .perform = perform },
	{ OPERATION_BOX_UNEXPOSE, .tell = tell_progress, .perform = perform },
	{ OPERATION_BOX_OPERATION, .tell = tell_progress },
	{ OPERATION_BOX_WAIT, .tell = tell_progress, .perform = perform },
	{ OPERATION_BOX_AGENT, .tell = tell_progress, .perform = perform },
	{ OPERATION_BOX_INFO, .tell = tell_info },
	{ 0 },
};
