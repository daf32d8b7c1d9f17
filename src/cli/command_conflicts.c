/* `ephrun diff --tool`, `conflicts`, `resolve` and `mergetool`. */
#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/text.h"
#include "src/cli/cli.h"
#include "src/cli/git_tool.h"
#include "src/cli/report_parts.h"
#include "src/client/call.h"

/* What was typed, but for what the client does itself. */
static Json *own_params(const Cli *cli)
{
	Json *params = json_copy(cli->invocation.params);

	json_free(json_detach(params, "tool"));
	return params;
}

static Json *call_for(Cli *cli, OperationId operation, const Json *params, Error *error)
{
	_cleanup_(call_clear) Call call =
		CALL_INIT(.instance = &cli->instance, .operation = catalog_get(operation), .params = params);

	call_begin(&call, -1);
	call_finish(&call);
	if (!call.result)
		json_to_error(call.failure, error);
	else if (!cli->invocation.json)
		console_warnings(&cli->console, call.result);
	return TAKE_POINTER(call.result);
}

static Json *fetch_copies(Cli *cli, OperationId operation, Scratch *scratch, Error *error)
{
	_cleanup_json_ Json *params = own_params(cli);

	if (scratch_make(scratch, error) < 0)
		return NULL;
	json_set_string(params, "output", scratch->path);
	return call_for(cli, operation, params, error);
}

static const char *copy_of(const Json *item, const char *side)
{
	return json_get_string(json_get(item, side), "file");
}

static int show_in_tool(Cli *cli, Error *error)
{
	_cleanup_(scratch_clear) Scratch scratch = { 0 };
	_cleanup_json_ Json *result = fetch_copies(cli, OPERATION_DIFF, &scratch, error);
	const GitTool tool = { "diff", json_get_string(cli->invocation.params, "tool"),
			       json_get_string(result, "checkout") };
	_cleanup_json_ Json *note = json_new(JSON_OBJECT);

	if (!result)
		return -1;
	json_append(json_set(note, "warnings", json_new(JSON_ARRAY)),
		    json_new_string("the tool gets copies, and edits to them are lost"));
	if (json_count(json_get(result, "changes")) > 0)
		console_warnings(&cli->console, note);
	JSON_FOREACH(change, json_get(result, "changes")) {
		const char *before = copy_of(change, "before");
		const char *after = copy_of(change, "after");
		const char *either = after ? after : before;
		const ToolFiles files = { field_text(change, "path"),  either, before ? before : "/dev/null",
					  after ? after : "/dev/null", either, false };

		if (either && git_tool_run(&tool, &files, error) < 0)
			return -1;
	}
	return 0;
}

static int perform_diff(Cli *cli)
{
	Error error;

	if (!json_get(cli->invocation.params, "tool"))
		return cli_call(cli);
	if (cli->invocation.json)
		error_set(&error, ERROR_USAGE, "--tool and --json cannot be used together");
	else if (show_in_tool(cli, &error) == 0)
		return EXIT_SUCCESS;
	return cli_print_error(cli, &error);
}

typedef struct Merging {
	Cli *cli;
	Scratch scratch;
	GitTool tool;
	Json *result;
} Merging;

static void merging_clear(Merging *merging)
{
	scratch_clear(&merging->scratch);
	json_free(merging->result);
}

static const char *file_of(const Json *conflict, const char *side)
{
	return text_equal(json_get_string(json_get(conflict, side), "type"), "file") ? copy_of(conflict, side) : NULL;
}

static int write_back(Merging *merging, const ToolFiles *files, Error *error)
{
	_cleanup_json_ Json *params = own_params(merging->cli);
	_cleanup_free_ char *path = path_join(merging->tool.checkout ?: "", files->shown);

	json_append(json_set(params, "paths", json_new(JSON_ARRAY)), json_new_string(path));
	json_set_string(params, "with", files->merged);
	_cleanup_json_ Json *answer = call_for(merging->cli, OPERATION_RESOLVE, params, error);
	if (!answer) {
		merging->scratch.keep = true;
		return error_hint(error, "what the tool made is kept as %s", files->merged);
	}
	Json *written = json_append(json_get(merging->result, "written"), json_new(JSON_OBJECT));
	json_set_string(written, "path", files->shown);
	if (field_given(answer, "saved"))
		json_set_string(written, "saved", field_text(answer, "saved"));
	return 0;
}

static int merge_one(Merging *merging, const Json *conflict, Error *error)
{
	bool in_session = field_given(merging->cli->invocation.params, "session");
	const ToolFiles files = {
		.shown = field_text(conflict, "path"),
		.base = file_of(conflict, "base"),
		.local = file_of(conflict, in_session ? "session" : "checkout"),
		.remote = file_of(conflict, "head"),
		.merged = file_of(conflict, "present"),
		.premerge = !in_session,
	};

	/* The rest are choices between sides, which --take makes. */
	if (!files.local || !files.remote || !files.merged ||
	    (!in_session && json_count(json_get(conflict, "paths")) > 1))
		return 0;
	int merged = git_tool_run(&merging->tool, &files, error);
	return merged > 0 ? write_back(merging, &files, error) : merged;
}

static int merge_all(Merging *merging, Error *error)
{
	const Json *params = merging->cli->invocation.params;
	_cleanup_json_ Json *listed = fetch_copies(merging->cli, OPERATION_CONFLICTS, &merging->scratch, error);

	if (!listed)
		return -1;
	merging->tool = (GitTool){ "merge", json_get_string(params, "tool"), json_get_string(listed, "checkout") };
	if (field_given(params, "session"))
		json_set_string(merging->result, "session", field_text(params, "session"));
	json_set(merging->result, "written", json_new(JSON_ARRAY));
	JSON_FOREACH(conflict, json_get(listed, "conflicts"))
		if (merge_one(merging, conflict, error) < 0)
			return -1;
	_cleanup_json_ Json *everywhere = own_params(merging->cli);
	json_free(json_detach(everywhere, "paths"));
	_cleanup_json_ Json *left = call_for(merging->cli, OPERATION_CONFLICTS, everywhere, error);
	if (!left)
		return -1;
	json_set(merging->result, "conflicts", json_detach(left, "conflicts"));
	return 0;
}

static int perform_mergetool(Cli *cli)
{
	_cleanup_(merging_clear) Merging merging = { .cli = cli, .result = json_new(JSON_OBJECT) };
	Error error;

	return merge_all(&merging, &error) < 0 ? cli_print_error(cli, &error) : cli_print_result(cli, merging.result);
}

static void tell_written(Report *report, const char *path, const Json *written)
{
	page_add(&report->out, STYLE_PLAIN, "Wrote ");
	page_path(&report->out, STYLE_PLAIN, path);
	if (field_given(written, "saved"))
		page_add(&report->out, STYLE_PLAIN, "; what was there is saved in %s", field_text(written, "saved"));
	page_end_line(&report->out);
}

static void tell_left(Report *report, const Json *result)
{
	if (!report_open_conflicts(report, result))
		page_line(&report->out, STYLE_PLAIN, "No conflict is open.");
}

static void tell_mergetool(Report *report, const Json *result)
{
	JSON_FOREACH(written, json_get(result, "written"))
		tell_written(report, field_text(written, "path"), written);
	tell_left(report, result);
}

static void tell_resolve(Report *report, const Json *result)
{
	JSON_FOREACH(change, json_get(result, "changes"))
		tell_written(report, field_text(change, "path"), result);
	tell_left(report, result);
}

static void tell_conflicts(Report *report, const Json *result)
{
	const char *const sides[] = { "base", field_given(result, "session") ? "session" : "checkout", "head",
				      "present" };
	Page *out = &report->out;

	if (json_count(json_get(result, "conflicts")) == 0)
		page_line(out, STYLE_PLAIN, "No conflict is open.");
	JSON_FOREACH(conflict, json_get(result, "conflicts")) {
		page_line(out, STYLE_RED, "%s", field_text(conflict, "message"));
		for (size_t i = 0; i < ARRAY_SIZE(sides); i++) {
			const Json *side = json_get(conflict, sides[i]);

			page_add(out, STYLE_PLAIN, "    %-10s", sides[i]);
			page_path(out, STYLE_PLAIN,
				  side ? field_text(side, field_given(side, "file") ? "file" : "path") : "(none)");
			page_end_line(out);
		}
	}
}

const Reporter conflicts_reporters[] = {
	{ OPERATION_DIFF, .tell = report_diff, .paged = true, .perform = perform_diff },
	{ OPERATION_CONFLICTS, .tell = tell_conflicts },
	{ OPERATION_RESOLVE, .tell = tell_resolve },
	{ OPERATION_MERGETOOL, .tell = tell_mergetool, .perform = perform_mergetool },
	{ 0 },
};
