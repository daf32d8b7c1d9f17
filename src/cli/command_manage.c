/* The commands on sandboxes and their layers. */
#include <inttypes.h>

#include "src/base/text.h"
#include "src/cli/cli.h"
#include "src/cli/report_parts.h"

/* The operation acts on no one sandbox, and yet its path may be relative. */
static int create(Cli *cli)
{
	Error error;

	return cli_add_place(cli->invocation.params, &error) < 0 ? cli_print_error(cli, &error) : cli_call(cli);
}

static void tell_created(Report *report, const Json *result)
{
	JSON_FOREACH(sandbox, json_get(result, "sandboxes")) {
		page_line(&report->out, STYLE_PLAIN, "%s", field_text(sandbox, "sandbox_id"));
		if (!json_get_boolean(sandbox, "created") && !json_get_boolean(report->params, "empty"))
			report_note(report, "%s has this sandbox already; --count 1 makes another",
				    field_text(result, "workspace_root"));
	}
}

static void tell_sandbox(Report *report, const Json *result)
{
	static const char *const counts[][2] = {
		{ "Revision:", "revision" }, { "Layers:", "layers" },	       { "Unapplied:", "unapplied" },
		{ "Sessions:", "sessions" }, { "Closed:", "closed_sessions" },
	};

	if (!json_get_boolean(result, "exists")) {
		report_note(report, "this directory has no sandbox yet");
		return;
	}
	page_line(&report->out, STYLE_PLAIN, "%-11s%s%s", "Sandbox:", field_text(result, "sandbox_id"),
		  json_get_boolean(result, "default") ? " (the default)" : "");
	page_line(&report->out, STYLE_PLAIN, "%-11s%s",
		  "Checkout:", json_get_boolean(result, "empty") ? "none" : field_text(result, "workspace_root"));
	if (field_given(result, "name"))
		page_line(&report->out, STYLE_PLAIN, "%-11s%s", "Name:", field_text(result, "name"));
	page_line(&report->out, STYLE_PLAIN, "%-11s%s", "Tenant:", field_text(result, "tenant"));
	if (field_given(result, "image"))
		page_line(&report->out, STYLE_PLAIN, "%-11s%s", "Image:", field_text(result, "image"));
	for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
		page_line(&report->out, STYLE_PLAIN, "%-11s%" PRId64, counts[i][0],
			  json_get_integer(result, counts[i][1]));
}

static void tell_squash(Report *report, const Json *result)
{
	int64_t before = json_get_integer(result, "layers_before");
	int64_t after = json_get_integer(result, "layers_after");

	if (before <= 1)
		page_line(&report->out, STYLE_PLAIN, "Nothing to squash.");
	else
		page_line(&report->out, STYLE_PLAIN, "Squashed head's %" PRId64 " layers into %" PRId64 ".", before,
			  after);
}

static void add_words(Table *table, const Json *layer, const char *key, int64_t total)
{
	_cleanup_(strlist_clear) StringList words = { 0 };

	json_get_strings(layer, key, &words);
	if (total > (int64_t)words.count)
		strlist_take(&words, xasprintf("and %" PRId64 " more", total - (int64_t)words.count));
	_cleanup_free_ char *text = strlist_join(&words, ", ");
	table_add(table, STYLE_PLAIN, "%s", *text ? text : "-");
}

static void tell_layers(Report *report, const Json *result)
{
	_cleanup_(table_clear) Table table = TABLE("LAYER", "SIZE", "HELD BY", "SESSIONS");
	int64_t omitted = json_get_integer(result, "omitted");

	JSON_FOREACH(layer, json_get(result, "layers")) {
		table_add(&table, STYLE_YELLOW, "%" PRId64, json_get_integer(layer, "id"));
		table_add(&table, STYLE_PLAIN, "%s", format_size((uint64_t)json_get_integer(layer, "bytes")).text);
		add_words(&table, layer, "held_by", 0);
		add_words(&table, layer, "sessions", json_get_integer(layer, "session_count"));
	}
	if (table.count > table.columns)
		page_table(&report->out, &table);
	else
		report_note(report, "no layers");
	if (omitted > 0)
		report_note(report, "%" PRId64 " older layer%s left out", omitted, plural((uint64_t)omitted));
}

const Reporter manage_reporters[] = {
	{ OPERATION_SANDBOX_CREATE, .tell = tell_created, .perform = create },
	{ OPERATION_SANDBOX_INSPECT, .tell = tell_sandbox },
	{ OPERATION_SQUASH, .tell = tell_squash },
	{ OPERATION_LAYERS, .tell = tell_layers },
	{ 0 },
};
