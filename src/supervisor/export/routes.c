/* Finds the work that `export` is asked for. */
#include "overlay/unresolved.h"
#include "src/base/file.h"
#include "src/base/path.h"
#include "src/supervisor/export/export.h"
#include "src/supervisor/operations.h"
#include "src/supervisor/queue/queue.h"
#include "src/supervisor/tidy.h"

#define CONFLICTS_NAMED_MAX 5

static void export_clear(Export *export)
{
	work_clear(&export->work);
	session_releasep(&export->session);
	if (export->scratch)
		remove_tree(AT_FDCWD, export->scratch);
	free(export->scratch);
}

/* The last revision that changed @path and is no part of the work. */
static Author find_rival(const Export *export, const char *path)
{
	Revision last = export->name ? export->workspace.base_revision : export->work.past.revision;
	Author author = { 0 };
	Error ignored;

	while (history_find_author(export->work.past.stack, path, 0, last, false, &author, &ignored) >= 0 &&
	       author.revision && (export->name ? text_equal(author.session, export->name) : *author.session)) {
		last = author.revision - 1;
		author = (Author){ 0 };
	}
	return author;
}

int export_refuse(const Export *export, const StringList *paths, Error *error)
{
	_cleanup_(buffer_clear) Buffer named = { 0 };
	Request *request = export->request;

	if (!request->details)
		request->details = json_new(JSON_OBJECT);
	Json *conflicts = json_set(request->details, "conflicts", json_new(JSON_ARRAY));
	ARRAY_FOREACH(path, paths) {
		const Author rival = find_rival(export, *path);
		const char *author = *rival.session ? rival.session : "checkout";
		_cleanup_free_ char *message =
			xasprintf("%s: its change does not fit the base; the last other change there is %s%s's", *path,
				  *rival.session ? "" : "the ", author);
		Json *item = json_append(conflicts, json_new(JSON_OBJECT));

		json_set_string(item, "path", *path);
		json_set_string(item, "kind", "content");
		json_set(item, "hunks", json_new(JSON_ARRAY));
		json_set_string(item, "author", author);
		json_set_string(item, "message", message);
		if (json_count(conflicts) <= CONFLICTS_NAMED_MAX)
			buffer_printf(&named, "%s%.150s", named.size ? ", " : "", *path);
	}
	error_set(error, ERROR_CONFLICT, "its changes to %s%s cannot be had without other work", buffer_text(&named),
		  paths->count > CONFLICTS_NAMED_MAX ? " and more" : "");
	return error_hint(error, "commit that work, and export with --branch and --onto a commit that has it");
}

static int complete_closed(Export *export, Error *error)
{
	Sandbox *sandbox = export->request->sandbox;
	const int64_t id = export->workspace.id;
	_cleanup_free_ char *directory = launch_directory(sandbox, id);

	if (tidy_gather(sandbox, id, error) < 0 || workspace_load(sandbox->stack, id, &export->workspace, error) < 0)
		return -1;
	if (!runtime_needs_recovery(directory))
		return 0;
	error_set(error, ERROR_BUSY, "%s was closed in the middle of a directory rename", export->name);
	return error_hint(error, "run 'ephrun restore %s', and export it then", export->name);
}

static int find_session(Export *export, Error *error)
{
	Sandbox *sandbox = export->request->sandbox;

	if (catalog_check_name(export->name, error) < 0)
		return -1;
	export->session = session_acquire(sandbox, export->name, error);
	if (!export->session)
		return error->code == ERROR_NOT_FOUND && workspace_load_closed(sandbox->stack, export->name,
									       &export->workspace, error) > 0
			       ? complete_closed(export, error)
			       : -1;
	/* While its publish waits, no later files come home from a node. */
	if ((export->session->terms.node && queue_check_absent(export->session, error) < 0) ||
	    session_mend(export->request, export->session, error) < 0)
		return -1;
	export->workspace = export->session->workspace;
	return 0;
}

static int open_work(Export *export, Error *error)
{
	Request *request = export->request;
	Stack *stack = request->sandbox->stack;
	HOLD_STACK(request);

	if (request->sandbox->ready)
		request_try_sync(request);
	else if (request_sync(request, &(SyncOptions){ 0 }, NULL, error) < 0)
		return -1;
	if (!export->name)
		export->workspace = workspace_on_head(stack, &request->sandbox->checkout->git_head);
	export->scratch = path_join(stack->directory, workspace_path(++stack->last_workspace).text);
	if (make_directories(AT_FDCWD, export->scratch, 0700) < 0)
		return error_errno(error, "cannot make %s", export->scratch);
	return work_open(&export->work, stack, error);
}

/* Markers are no work of its own, and have the other side's lines between them. */
static int check_resolved(const Export *export, Error *error)
{
	_cleanup_(conflict_list_clear) ConflictList open = { 0 };

	if (unresolved_load(export->work.past.stack, &export->workspace, export->work.capture.view, &open, error) < 0)
		return -1;
	if (open.count == 0)
		return 0;
	error_set(error, ERROR_CONFLICT, "its last update left a conflict in %s", open.items[0].path);
	return error_hint(error, "resolve it, or run 'ephrun update %s --abort'", export->name);
}

static int perform(Export *export, Error *error)
{
	Request *request = export->request;
	SessionRunner runner;

	if ((export->name && find_session(export, error) < 0) || open_work(export, error) < 0)
		return -1;
	if (export->name &&
	    (work_load_session(&export->work, &export->workspace,
			       export->session ? session_runner(&runner, request, export->session) : NULL,
			       &request->caller, error) < 0 ||
	     check_resolved(export, error) < 0))
		return -1;
	json_set_string(request->result, "session", export->name);
	json_set_integer(request->result, "revision", export->work.past.revision);
	return json_get_string(request->params, "branch") ? export_to_branch(export, error)
							  : export_to_path(export, error);
}

static int op_export(Request *request, Error *error)
{
	HOLD(&request->sandbox->tidy_lock);
	_cleanup_(export_clear)
		Export export = { .request = request, .name = json_get_string(request->params, "session") };

	if (!json_get_string(request->params, "branch") && !json_get_string(request->params, "dest")) {
		error_set(error, ERROR_USAGE, "export needs a branch or a destination");
		return error_hint(error,
				  "ephrun export [NAME] --branch B, or ephrun export [NAME] --format FORMAT DEST");
	}
	if (perform(&export, error) < 0)
		return error_context(error, "cannot export %.64s", export.name ? export.name : "the published work");
	return 0;
}

const Route export_routes[OPERATION_COUNT] = {
	[OPERATION_EXPORT] = { op_export, .creates = true, .leaves_no_trace = true },
};
