/* Projects, their tracks and their decisions, told to people. */
#include <inttypes.h>

#include "src/base/text.h"
#include "src/cli/cli.h"
#include "src/cli/report_mission.h"
#include "src/cli/report_parts.h"

#define CELL_MAX 72
#define OUTPUT_LINES_MAX 20

static Style style_of(const char *word)
{
	static const struct {
		const char *word;
		Style style;
	} styles[] = {
		{ "active", STYLE_GREEN },	     { "satisfied", STYLE_GREEN }, { "blocked", STYLE_RED },
		{ "awaiting_review", STYLE_YELLOW }, { "paused", STYLE_YELLOW },   { "open", STYLE_YELLOW },
		{ "attempted", STYLE_CYAN },
	};

	for (size_t i = 0; i < ARRAY_SIZE(styles); i++)
		if (text_equal(styles[i].word, word))
			return styles[i].style;
	return STYLE_PLAIN;
}

void report_labelled(Page *page, const char *label, const char *text)
{
	while (*text) {
		size_t length = strcspn(text, "\n");

		page_line(page, STYLE_PLAIN, REPORT_LABEL "%.*s", TAKE(label, ""), (int)length, text);
		text += length + (text[length] == '\n');
	}
}

static void add_first_line(Table *table, const char *text)
{
	size_t length = strcspn(text, "\n");

	length = utf8_cut_before(text, MIN(length, CELL_MAX));
	table_add(table, STYLE_PLAIN, "%.*s%s", (int)length, text, text[length] ? "..." : "");
}

static char *join(const Json *object, const char *key)
{
	_cleanup_(strlist_clear) StringList items = { 0 };

	json_get_strings(object, key, &items);
	return items.count > 0 ? strlist_join(&items, ", ") : xstrdup("-");
}

static void hint_at_more(Report *report, const Json *result)
{
	if (field_given(result, "next_after"))
		report_hint(report, "there are more; add --after %s", field_text(result, "next_after"));
}

static void tell_grant(Report *report, const Json *object)
{
	const Json *grant = json_get(object, "grant");
	const Json *usage = json_get(object, "usage");
	int64_t parallel = json_get_integer(grant, "parallel_missions");
	int64_t tokens = json_get_integer(grant, "budget_tokens");
	int64_t millis = json_get_integer(grant, "budget_usd_millis");
	_cleanup_free_ char *repositories = join(grant, "repositories");
	Page *page = &report->out;

	report_labelled(page, "authority", field_text(grant, "merge_authority"));
	if (parallel > 0)
		page_line(page, STYLE_PLAIN, REPORT_LABEL "%" PRId64, "parallel", parallel);
	else
		report_labelled(page, "parallel", "no limit");
	page_add(page, STYLE_PLAIN, REPORT_LABEL "%" PRId64 " spent", "tokens",
		 json_get_integer(usage, "input_tokens") + json_get_integer(usage, "output_tokens"));
	if (tokens > 0)
		page_add(page, STYLE_PLAIN, " of %" PRId64, tokens);
	page_end_line(page);
	page_line(page, STYLE_PLAIN, REPORT_LABEL "%s spent%s%s", "money",
		  report_dollars(json_get_integer(usage, "cost_usd_micros")).text, millis > 0 ? " of " : "",
		  millis > 0 ? report_dollars(millis * 1000).text : "");
	report_labelled(page, "repositories", repositories);
}

static void tell_status(Report *report, const Json *result)
{
	const Json *project = json_get(result, "project");
	const char *mode = field_text(project, "mode");

	page_add(&report->out, STYLE_BOLD, "%s ", field_text(project, "slug"));
	page_line(&report->out, style_of(mode), "%s", mode);
	report_labelled(&report->out, "objective", field_text(project, "objective"));
	report_labelled(&report->out, "blocker", field_text(project, "blocker"));
	report_labelled(&report->out, "next", field_text(project, "next_action"));
}

static void tell_created(Report *report, const Json *result)
{
	const Json *project = json_get(result, "project");

	tell_status(report, result);
	tell_grant(report, project);
	report_hint(report, "add a track with 'ephrun project plan %s KEY --accept CMD'", field_text(project, "slug"));
}

static char *word_receipt(const Report *report, const Json *receipt)
{
	_cleanup_free_ char *failure = xasprintf("exited with %" PRId64, json_get_integer(receipt, "exit_code"));

	return xasprintf("%s on revision %" PRId64 ", %s ago%s",
			 json_get_boolean(receipt, "passed")	  ? "passed"
			 : json_get_boolean(receipt, "timed_out") ? "timed out"
								  : failure,
			 json_get_integer(receipt, "revision"),
			 format_duration(MAX(report->now_ms - json_get_integer(receipt, "time_ms"), 0)).text,
			 json_get_boolean(receipt, "void") ? " (void)" : "");
}

static char *word_evidence(const Report *report, const Json *task)
{
	if (json_get_boolean(task, "verifying"))
		return xstrdup("being verified");
	if (field_given(task, "receipt"))
		return word_receipt(report, json_get(task, "receipt"));
	return xstrdup(field_given(task, "acceptance_command") ? "-" : "no command");
}

static void note_problem(Report *report, const Json *task)
{
	if (field_given(task, "problem"))
		report_note(report, "cannot verify %s: %s", field_text(task, "task_key"), field_text(task, "problem"));
}

static void tell_table_of_tasks(Report *report, const Json *tasks)
{
	_cleanup_(table_clear) Table table = TABLE("TRACK", "STATE", "DEPENDS ON", "MISSION", "EVIDENCE", "TITLE");

	JSON_FOREACH(task, tasks) {
		_cleanup_free_ char *depends_on = join(task, "depends_on");
		_cleanup_free_ char *evidence = word_evidence(report, task);

		table_add(&table, STYLE_BOLD, "%s", field_text(task, "task_key"));
		table_add(&table, style_of(field_text(task, "state")), "%s", field_text(task, "state"));
		add_first_line(&table, depends_on);
		table_add(&table, STYLE_PLAIN, "%s", json_get_string(task, "mission_id") ?: "-");
		table_add(&table, STYLE_PLAIN, "%s", evidence);
		add_first_line(&table, field_text(task, "title"));
		note_problem(report, task);
	}
	page_table(&report->out, &table);
}

static const char *last_lines(const char *text)
{
	const char *start = text + strlen(text);

	for (int lines = 0; start > text; start--)
		if (start[-1] == '\n' && *start && ++lines == OUTPUT_LINES_MAX)
			break;
	return start;
}

static void tell_task(Report *report, const Json *task, const Json *receipts)
{
	_cleanup_free_ char *depends_on = join(task, "depends_on");
	const char *state = field_text(task, "state");
	Page *page = &report->out;

	page_add(page, STYLE_BOLD, "%s ", field_text(task, "task_key"));
	page_line(page, style_of(state), "%s%s", state, json_get_boolean(task, "verifying") ? ", being verified" : "");
	report_labelled(page, "title", field_text(task, "title"));
	report_labelled(page, "prompt", field_text(task, "prompt"));
	JSON_FOREACH(criterion, json_get(task, "acceptance_criteria"))
		report_labelled(page, "criterion", criterion->type == JSON_STRING ? criterion->string : "");
	report_labelled(page, "command", field_text(task, "acceptance_command"));
	report_labelled(page, "depends on", depends_on);
	if (field_given(task, "mission_id"))
		page_line(page, STYLE_PLAIN, REPORT_LABEL "%" PRId64 "; %s is %s", "attempts",
			  json_get_integer(task, "attempts"), field_text(task, "mission_id"),
			  field_text(task, "mission_status"));
	JSON_FOREACH(receipt, receipts) {
		_cleanup_free_ char *words = word_receipt(report, receipt);

		report_labelled(page, "receipt", words);
		if (receipt == json_at(receipts, 0))
			report_paragraphs(page, STYLE_PLAIN, "    ", last_lines(field_text(receipt, "output")));
	}
	note_problem(report, task);
}

static void tell_tasks(Report *report, const Json *result)
{
	const Json *tasks = json_get(result, "tasks");

	if (field_given(result, "receipts"))
		tell_task(report, json_at(tasks, 0), json_get(result, "receipts"));
	else if (json_count(tasks) > 0)
		tell_table_of_tasks(report, tasks);
	else if (!field_given(report->params, "remove"))
		report_note(report, "no tracks");
	JSON_FOREACH(key, json_get(report->params, "remove"))
		page_line(&report->out, STYLE_PLAIN, "Deleted the track %s.", key->string);
	hint_at_more(report, result);
}

static void tell_one_decision(Page *page, const Json *decision)
{
	page_add(page, STYLE_BOLD, "decision %s ", field_text(decision, "id"));
	page_line(page, style_of(field_text(decision, "status")), "%s", field_text(decision, "status"));
	report_labelled(page, "  question", field_text(decision, "question"));
	report_labelled(page, "  kind", field_text(decision, "kind"));
	report_labelled(page, "  rationale", field_text(decision, "rationale"));
	report_labelled(page, "  answer", field_text(decision, "answer"));
}

static void tell_decision(Report *report, const Json *result)
{
	tell_one_decision(&report->out, json_get(result, "decision"));
}

static void tell_decisions(Report *report, const Json *result)
{
	JSON_FOREACH(decision, json_get(result, "decisions"))
		tell_one_decision(&report->out, decision);
	if (json_count(json_get(result, "decisions")) == 0)
		report_note(report, "no decisions");
	hint_at_more(report, result);
}

static void tell_project(Report *report, const Json *result)
{
	const Json *project = json_get(result, "project");
	const Json *counts = json_get(project, "counts");
	Page *page = &report->out;

	tell_status(report, result);
	page_line(page, STYLE_PLAIN, REPORT_LABEL "%s, of %s", "sandbox", field_text(project, "sandbox_id"),
		  field_text(project, "checkout"));
	report_labelled(page, "route", field_text(project, "route"));
	if (field_given(result, "controller"))
		report_controller_state(report, json_get(result, "controller"));
	tell_grant(report, project);
	page_line(page, STYLE_PLAIN,
		  REPORT_LABEL "%" PRId64 " active, %" PRId64 " pending, %" PRId64 " waiting for you", "missions",
		  json_get_integer(counts, "active"), json_get_integer(counts, "pending"),
		  json_get_integer(counts, "needs_you"));
	if (json_count(json_get(result, "tasks")) > 0) {
		page_end_line(page);
		tell_table_of_tasks(report, json_get(result, "tasks"));
	}
	if (json_count(json_get(result, "decisions")) > 0) {
		page_end_line(page);
		tell_decisions(report, result);
	}
	if (field_given(result, "hint"))
		report_hint(report, "%s", field_text(result, "hint"));
}

static void tell_projects(Report *report, const Json *result)
{
	_cleanup_(table_clear) Table table = TABLE("SLUG", "MODE", "SATISFIED", "ACTIVE", "FOR YOU", "OBJECTIVE");

	JSON_FOREACH(project, json_get(result, "projects")) {
		const Json *counts = json_get(project, "counts");

		table_add(&table, STYLE_BOLD, "%s", field_text(project, "slug"));
		table_add(&table, style_of(field_text(project, "mode")), "%s", field_text(project, "mode"));
		table_add(&table, STYLE_PLAIN, "%" PRId64 "/%" PRId64, json_get_integer(counts, "satisfied"),
			  json_get_integer(counts, "tasks"));
		table_add(&table, STYLE_PLAIN, "%" PRId64, json_get_integer(counts, "active"));
		table_add(&table, STYLE_PLAIN, "%" PRId64,
			  json_get_integer(counts, "needs_you") + json_get_integer(counts, "awaiting_review") +
				  json_get_integer(counts, "open_decisions"));
		add_first_line(&table, field_text(project, "objective"));
	}
	if (table.count > table.columns)
		page_table(&report->out, &table);
	else
		report_note(report, "no projects");
	hint_at_more(report, result);
}

static void tell_linked(Report *report, const Json *result)
{
	const Json *mission = json_get(result, "mission");

	page_line(&report->out, STYLE_PLAIN, "%s belongs to %s%s%s.", field_text(mission, "id"),
		  field_text(mission, "slug"), field_given(mission, "track") ? ", as an attempt on " : "",
		  field_text(mission, "track"));
}

static void tell_removed(Report *report, const Json *result)
{
	page_line(&report->out, STYLE_PLAIN, "Deleted the project %s.", field_text(result, "slug"));
}

/* It needs no sandbox of the directory, but relative paths in its terms start there. */
static int plan(Cli *cli)
{
	Error error;

	if (cli_add_place(cli->invocation.params, &error) < 0)
		return cli_print_error(cli, &error);
	json_free(json_detach(cli->invocation.params, "environment"));
	return cli_call(cli);
}

const Reporter project_reporters[] = {
	{ OPERATION_PROJECT_CREATE, .tell = tell_created },
	{ OPERATION_PROJECT_LS, .tell = tell_projects },
	{ OPERATION_PROJECT_SHOW, .tell = tell_project, .paged = true },
	{ OPERATION_PROJECT_STATUS, .tell = tell_status },
	{ OPERATION_PROJECT_GRANT, .tell = tell_grant },
	{ OPERATION_PROJECT_PLAN, .tell = tell_tasks, .perform = plan },
	{ OPERATION_PROJECT_TASKS, .tell = tell_tasks },
	{ OPERATION_PROJECT_VERIFY, .tell = tell_tasks },
	{ OPERATION_PROJECT_DECIDE, .tell = tell_decision },
	{ OPERATION_PROJECT_ANSWER, .tell = tell_decision },
	{ OPERATION_PROJECT_DECISIONS, .tell = tell_decisions, .paged = true },
	{ OPERATION_PROJECT_LINK, .tell = tell_linked },
	{ OPERATION_PROJECT_RM, .tell = tell_removed },
	{ 0 },
};
