/* The library on the command line. The supervisor says where it is and what it holds; changes are made here. */
#include "src/base/file.h"
#include "src/base/text.h"
#include "src/cli/cli.h"
#include "src/cli/library_files.h"
#include "src/cli/library_git.h"
#include "src/cli/report_parts.h"
#include "src/client/call.h"

/* @listing is the answer of library.ls. It may add to @result. */
typedef int Edit(const Json *params, const Json *listing, Json *result, Error *error);

static void list(const Cli *cli, Call *call)
{
	static const Json nothing = { .type = JSON_OBJECT };

	call_clear(call);
	*call = CALL_INIT(.instance = &cli->instance, .operation = catalog_get(OPERATION_LIBRARY_LS),
			  .params = &nothing);
	call_begin(call, -1);
	call_finish(call);
}

static int perform(Cli *cli, Edit *edit)
{
	_cleanup_(call_clear) Call call = CALL_INIT();
	_cleanup_json_ Json *result = json_new(JSON_OBJECT);
	Error error;

	list(cli, &call);
	if (call.result && edit(cli->invocation.params, call.result, result, &error) < 0)
		return cli_print_error(cli, &error);
	if (call.result)
		list(cli, &call);
	if (!call.result)
		return cli_print_failure(cli, call.failure);
	json_set_string(result, "path", json_get_string(call.result, "path"));
	json_set_string(result, "commit", json_get_string(call.result, "commit"));
	return cli_print_result(cli, result);
}

static LibraryKind kind_of(const Json *params)
{
	LibraryKind kind = 0;

	while (kind + 1 < LIBRARY_KIND_COUNT && !text_equal(library_words[kind].word, json_get_string(params, "kind")))
		kind++;
	return kind;
}

static bool has(const Json *listing, LibraryKind kind, const char *name)
{
	JSON_FOREACH(item, json_get(listing, library_words[kind].member))
		if (text_equal(json_get_string(item, "name"), name))
			return true;
	return false;
}

static int commit(const Json *listing, const char *verb, LibraryKind kind, const char *name, Error *error)
{
	_cleanup_free_ char *path = library_item_path(kind, name);
	_cleanup_free_ char *message = xasprintf("%s the %s %s", verb, library_words[kind].word, name);

	return library_git_commit(field_text(listing, "path"), path, message, error);
}

static int edit_init(const Json *params, const Json *listing, _unused_ Json *result, Error *error)
{
	return library_git_create(field_text(listing, "path"), json_get_string(params, "url"), error);
}

static int edit_add(const Json *params, const Json *listing, Json *result, Error *error)
{
	LibraryKind kind = kind_of(params);
	const char *source = json_get_string(params, "source");
	_cleanup_free_ char *suggested = library_files_suggest_name(kind, source);
	const char *name = json_get_string(params, "name") ?: suggested;

	if (library_check_name(name, error) < 0)
		return -1;
	_cleanup_close_ int library = library_git_lock(field_text(listing, "path"), error);
	if (library < 0 || library_files_put(library, kind, name, source, error) < 0)
		return error_context(error, "cannot add %s", source);
	json_set_string(result, "name", name);
	return commit(listing, has(listing, kind, name) ? "Update" : "Add", kind, name, error);
}

static int edit_rm(const Json *params, const Json *listing, Json *result, Error *error)
{
	LibraryKind kind = kind_of(params);
	const char *name = json_get_string(params, "name");

	if (library_check_name(name, error) < 0)
		return -1;
	if (!has(listing, kind, name)) {
		error_set(error, ERROR_NOT_FOUND, "the library has no %s '%s'", library_words[kind].word, name);
		return error_hint(error, "'ephrun library ls' lists what it has");
	}
	_cleanup_close_ int library = library_git_lock(field_text(listing, "path"), error);
	if (library < 0 || library_files_remove(library, kind, name, error) < 0)
		return -1;
	json_set_string(result, "name", name);
	return commit(listing, "Remove", kind, name, error);
}

static int edit_sync(const Json *params, const Json *listing, _unused_ Json *result, Error *error)
{
	const char *path = field_text(listing, "path");
	_cleanup_close_ int library = library_git_lock(path, error);

	return library < 0 ? -1 : library_git_sync(path, !json_get_boolean(params, "no_push"), error);
}

static int perform_edit(Cli *cli)
{
	static Edit *const edits[OPERATION_COUNT] = {
		[OPERATION_LIBRARY_INIT] = edit_init,
		[OPERATION_LIBRARY_ADD] = edit_add,
		[OPERATION_LIBRARY_RM] = edit_rm,
		[OPERATION_LIBRARY_SYNC] = edit_sync,
	};

	return perform(cli, edits[cli->invocation.operation->id]);
}

static void report_state(Report *report, const Json *result)
{
	if (field_given(result, "commit"))
		page_line(&report->out, STYLE_PLAIN, "the library in %s is at %.12s", field_text(result, "path"),
			  field_text(result, "commit"));
	else
		page_line(&report->out, STYLE_PLAIN, "the library in %s is empty", field_text(result, "path"));
}

static void report_added(Report *report, const Json *result)
{
	report_state(report, result);
	report_hint(report, "to use it:  %s mission start --%s %s ...", report->program,
		    field_text(report->params, "kind"), field_text(result, "name"));
}

static void report_listing(Report *report, const Json *result)
{
	_cleanup_(table_clear) Table table = TABLE("KIND", "NAME", "DEFAULT", "DESCRIPTION");

	for (LibraryKind kind = 0; kind < LIBRARY_KIND_COUNT; kind++) {
		JSON_FOREACH(item, json_get(result, library_words[kind].member)) {
			const char *problem = json_get_string(item, "problem");

			table_add(&table, STYLE_PLAIN, "%s", library_words[kind].word);
			table_add(&table, STYLE_PLAIN, "%s", field_text(item, "name"));
			table_add(&table, STYLE_PLAIN, "%s", json_get_boolean(item, "by_default") ? "yes" : "no");
			table_add(&table, problem ? STYLE_RED : STYLE_PLAIN, "%s%s", problem ? "unusable: " : "",
				  problem ?: field_text(item, "description"));
		}
	}
	if (table.count > table.columns) {
		page_table(&report->out, &table);
		return;
	}
	report_note(report, "the library in %s holds nothing", field_text(result, "path"));
	report_hint(report, "to begin:  %s library %s", report->program,
		    field_given(result, "commit") ? "add KIND PATH" : "init [URL]");
}

const Reporter library_reporters[] = {
	{ OPERATION_LIBRARY_INIT, .tell = report_state, .perform = perform_edit },
	{ OPERATION_LIBRARY_LS, .tell = report_listing },
	{ OPERATION_LIBRARY_ADD, .tell = report_added, .perform = perform_edit },
	{ OPERATION_LIBRARY_RM, .tell = report_state, .perform = perform_edit },
	{ OPERATION_LIBRARY_SYNC, .tell = report_state, .perform = perform_edit },
	{ 0 },
};
