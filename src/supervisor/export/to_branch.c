/* `export --branch`. Git reads a session's repository only inside a session, which hands over a pack. */
#include "overlay/export/series.h"
#include "overlay/export/target.h"
#include "overlay/fork/seal.h"
#include "overlay/git/refs.h"
#include "overlay/git/state_internal.h"
#include "overlay/git/traces.h"
#include "overlay/pin.h"
#include "src/base/file.h"
#include "src/supervisor/export/export.h"
#include "src/supervisor/session_terms.h"
#include "src/supervisor/start.h"

#define FILTER_INPUT ".ephrun-filter-input"

typedef struct BranchExport {
	Export *export;
	Request *request;
	Forge forge;
	Cleaner cleaner;
	Series series;
	TargetBranch branch;
	char *author;
	char *committer;
	Session *stand_in; /* for a closed session */
	Session *filtering; /* on head, with the checkout's own settings */
} BranchExport;

static void drop_hidden(Session *session)
{
	if (!session)
		return;
	session_delete(session);
	sandbox_want_tidy(session->sandbox, TIDY_COLLECT);
	session_release(session);
}

static void branch_export_clear(BranchExport *job)
{
	drop_hidden(job->stand_in);
	drop_hidden(job->filtering);
	strlist_clear(&job->series.conflicts);
	target_branch_clear(&job->branch);
	cleaner_clear(&job->cleaner);
	forge_clear(&job->forge);
	free(job->author);
	free(job->committer);
}

/* With no @model, it is on head. */
static Session *add_hidden(const BranchExport *job, const Workspace *model, Error *error)
{
	Request *request = job->request;
	_cleanup_(terms_clear) Terms former = { 0 };
	HOLD_STACK(request);
	Workspace workspace = model ? *model : workspace_on_head(request->sandbox->stack, &(GitHead){ 0 });

	/* Git obeys a session's repository, and a filter may be a script that it published. So both have its level. */
	if (session_terms_load(request->sandbox->stack, job->export->workspace.id, &former, error) < 0)
		return NULL;
	/* A filter's input is written from here, so it cannot run on a node. */
	if (!model && former.node && former.isolation == ISOLATION_MICROVM)
		replace_string(&former.node, NULL);
	workspace_set_closure(&workspace, CLOSED_NOT);
	return start_add_hidden(request, &workspace, SESSION_HIDDEN "export",
				&(Terms){ .network = NETWORK_DENY,
					  .isolation = former.isolation,
					  .node = former.isolation == ISOLATION_MICROVM ? former.node : NULL },
				error);
}

static int run_script(BranchExport *job, Session *session, const char *script, Buffer *output, Error *error)
{
	_cleanup_(strlist_clear) StringList argv = { 0 };
	SessionRunner storage;
	const GitRunner *runner = session_runner(&storage, job->request, session);

	strlist_add(&argv, "sh");
	strlist_add(&argv, "-c");
	strlist_add(&argv, script);
	return runner->run(runner->context, "", &argv, GIT_OUTPUT_MAX, output, error);
}

static int run_filter(void *context, const char *command, const char *path, Buffer *content, Error *error)
{
	_cleanup_(buffer_clear) Buffer script = { 0 };
	BranchExport *job = context;

	if ((!job->filtering && !(job->filtering = add_hidden(job, NULL, error))) ||
	    session_start(job->request, job->filtering, error) < 0)
		return -1;
	_cleanup_close_ int project = runtime_open_project(job->filtering->runtime, error);
	if (project < 0)
		return -1;
	unlinkat(project, FILTER_INPUT, 0);
	_cleanup_close_ int input = open_beneath(project, FILTER_INPUT, O_WRONLY | O_CREAT | O_EXCL, 0600);
	if (input < 0 || write_all(input, buffer_text(content), content->size) < 0)
		return error_errno(error, "cannot write its input");
	buffer_append_text(&script, "exec <" FILTER_INPUT "\n");
	for (const char *next = command; *next; next++) {
		if (text_after(next, "%f"))
			text_append_shell_word(&script, path);
		else
			buffer_append_char(&script, *next);
		next += text_after(next, "%f") || text_after(next, "%%");
	}
	buffer_truncate(content, 0);
	int code = run_script(job, job->filtering, script.data, content, error);
	return code <= 0 ? code : error_set(error, ERROR_FAILED, "it ended with status %d", code);
}

static const char *identity_part(const BranchExport *job, const char *variable, const char *role, const char *part)
{
	_cleanup_free_ char *own_key = xasprintf("%s.%s", role, part);
	_cleanup_free_ char *user_key = xasprintf("user.%s", part);
	const char *const values[] = {
		strlist_find_variable(&job->request->environment, variable),
		config_get(&job->forge.config, own_key),
		config_get(&job->forge.config, user_key),
		text_equal(part, "email") ? strlist_find_variable(&job->request->environment, "EMAIL") : NULL,
	};

	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		if (values[i] && *values[i] && !strpbrk(values[i], "<>\n"))
			return values[i];
	return NULL;
}

static char *find_identity(const BranchExport *job, const char *role, const char *name_variable,
			   const char *email_variable)
{
	const char *name = identity_part(job, name_variable, role, "name");
	const char *email = identity_part(job, email_variable, role, "email");

	return name && email ? xasprintf("%s <%s>", name, email) : NULL;
}

static int start_stand_in(BranchExport *job, Error *error)
{
	_cleanup_(pin_release) Pin pin = { 0 };
	Stack *stack = job->request->sandbox->stack;
	Workspace model = job->export->workspace;

	pin_take(&pin, stack, NULL);
	if (seal_by_copy(stack, &job->export->workspace, &model.sealed, error) < 0)
		return -1;
	job->stand_in = add_hidden(job, &model, error);
	return job->stand_in ? 0 : -1;
}

static char *git_line(const char *const *arguments)
{
	_cleanup_(strlist_clear) StringList words = { 0 };
	Buffer line = { 0 };

	git_command_line(".git", arguments, &words);
	ARRAY_FOREACH(word, &words) {
		buffer_append_char(&line, ' ');
		text_append_shell_word(&line, *word);
	}
	return buffer_take(&line);
}

/* Leaves @head empty if the session's branch has no commit. */
static int fetch_commits(BranchExport *job, const char *had, ObjectName *head, Error *error)
{
	_cleanup_free_ char *ask = git_line(GIT_ARGUMENTS("rev-parse", "--quiet", "--verify", "HEAD"));
	_cleanup_free_ char *pack = git_line(GIT_ARGUMENTS("pack-objects", "--quiet", "--revs", "--local", "--stdout"));
	_cleanup_(buffer_clear) Buffer output = { 0 };

	if (!job->export->session && start_stand_in(job, error) < 0)
		return -1;
	Session *session = job->stand_in ? job->stand_in : job->export->session;
	int code = run_script(job, session, ask, &output, error);
	if (code == 1)
		return 0;
	if (code == 0 && refs_take_commit(buffer_text(&output), head->text)) {
		_cleanup_free_ char *script =
			xasprintf("printf '%%s\\n' %s %s%s |%s", head->text, *had ? "^" : "", had, pack);

		buffer_truncate(&output, 0);
		code = run_script(job, session, script, &output, error);
	}
	if (code < 0)
		return -1;
	if (code == 0 && *head->text && forge_take_pack(&job->forge, &output, error) == 0)
		return 0;
	if (code > 0 || !*head->text)
		error_set(error, ERROR_FAILED, "git cannot read its repository (status %d)", code);
	return error_hint(error, "mend its commits ('git fsck --strict' there says how), or use --format patch");
}

/*
 * The commits that are not the session's: those that the checkout had when it began, and those of its own branch since.
 * Any other ref of today may come from an earlier export.
 */
static int list_known(const BranchExport *job, const GitHost *start, StringList *known, Error *error)
{
	const GitHead *origin = &job->export->workspace.origin;
	_cleanup_(buffer_clear) Buffer output = { 0 };
	ObjectName tip;

	if (git_command(start, GIT_ARGUMENTS("rev-parse", "--all"), &output, error) < 0 ||
	    forge_resolve(&job->forge.user, origin->branch, &tip, error) < 0)
		return -1;
	buffer_printf(&output, "%s\n%s\n", origin->commit, tip.text);
	for (char *rest = output.data, *line; (line = strsep(&rest, "\n"));)
		if (*line)
			strlist_add(known, line);
	return 0;
}

static int write_session(BranchExport *job, Error *error)
{
	_cleanup_(strlist_clear) StringList known = { 0 };
	const Capture *capture = &job->export->work.capture;
	GitState *git = capture->rules.git;
	const Manifest *manifest = git ? git_state_manifest(git, error) : NULL;
	const GitRepository *root = manifest ? manifest_find(manifest, "") : NULL;
	ObjectName head = { 0 };
	GitHead start;

	if (git && !manifest)
		return -1;
	if (!root) {
		error_set(error, ERROR_USAGE, "it began before the project had a repository");
		return error_hint(error, "use --format patch");
	}
	const GitHost *host = git_state_host(git, root);
	const Traces traces = traces_read(&capture->written, git_state_mounted_directory(git), root);
	if (forge_borrow(&job->forge, host->objects, error) < 0 || git_state_head(git, "", &start, error) < 0)
		return -1;
	if ((traces.refs || traces.replaced) && !traces.removed &&
	    (fetch_commits(job, start.commit, &head, error) < 0 || list_known(job, host, &known, error) < 0))
		return -1;
	if (*start.commit)
		strlist_add(&known, start.commit);
	job->cleaner.attributes = capture->view;
	return series_of_session(&job->series, &head, &known);
}

static int write_series(BranchExport *job, Error *error)
{
	Export *export = job->export;
	const Json *params = job->request->params;
	const char *onto = json_get_string(params, "onto");
	const char *message = json_get_string(params, "message");
	_cleanup_free_ char *plain = xasprintf("Add the work of %s", export->name ? export->name : "");
	int found = onto ? forge_resolve(&job->forge.user, onto, &job->series.onto, error) : 1;

	if (found <= 0)
		return found < 0 ? -1 : error_set(error, ERROR_NOT_FOUND, "--onto: '%.200s' names no commit", onto);
	job->series.author = job->author = find_identity(job, "author", "GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL");
	job->series.committer = job->committer =
		find_identity(job, "committer", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL");
	job->series.message = message && *message ? message : plain;
	refs_take_commit(export->workspace.origin.commit, job->series.base.text);
	if (export->name)
		return write_session(job, error);
	if (work_load_published(&export->work, export->workspace.git_layer, job->request->caller.policy, error) < 0)
		return -1;
	return series_of_publishes(&job->series);
}

static int describe(const BranchExport *job, Error *error)
{
	const Series *series = &job->series;
	_cleanup_free_ char *range =
		xasprintf("%s%s%s", series->base.text, *series->base.text ? ".." : "", series->tip.text);
	_cleanup_(buffer_clear) Buffer output = { 0 };
	Json *result = job->request->result;

	if (git_command(&job->forge.own,
			GIT_ARGUMENTS("log", "--reverse", "--topo-order", "--format=%H %s", range, "--"), &output,
			error) < 0)
		return -1;
	json_set_string(result, "branch", job->branch.name);
	json_set_string(result, "commit", series->tip.text);
	json_set_string(result, "base", *series->base.text ? series->base.text : NULL);
	json_set_string(result, "former", *job->branch.former.text ? job->branch.former.text : NULL);
	Json *commits = json_set(result, "commits", json_new(JSON_ARRAY));
	for (char *rest = output.data, *line; (line = strsep(&rest, "\n")) && *line;) {
		Json *item = json_append(commits, json_new(JSON_OBJECT));

		json_set_string(item, "commit", strsep(&line, " "));
		json_set_string(item, "subject", line ? line : "");
	}
	return 0;
}

int export_to_branch(Export *export, Error *error)
{
	Request *request = export->request;
	const ForgeSource source = {
		.checkout = request->sandbox->path,
		.home = launch_home(request),
		.global_settings = request->settings->git_settings,
		.global_attributes = request->settings->git_attributes,
	};
	_cleanup_(branch_export_clear) BranchExport job = {
		.export = export,
		.request = request,
		.cleaner = { .forge = &job.forge,
			     .caller = &request->caller,
			     .attributes = export->work.past.head,
			     .written = &export->work.capture.written,
			     .filter = { run_filter, &job } },
		.series = { .work = &export->work, .cleaner = &job.cleaner, .error = error },
	};
	_cleanup_(buffer_clear) Buffer pack = { 0 };
	const ObjectName *tip = &job.series.tip;

	if (!request->sandbox->has_checkout) {
		error_set(error, ERROR_USAGE, "the sandbox has no checkout to make a branch in");
		return error_hint(error, "export with --format, or push from the session with 'ephrun git push'");
	}
	if (json_get_string(request->params, "confined_to"))
		return error_set(error, ERROR_FORBIDDEN, "this caller may not make branches in the checkout");
	if (forge_open(&job.forge, &source, export->scratch, error) < 0 ||
	    target_branch_find(&job.branch, &job.forge, json_get_string(request->params, "branch"), export->name,
			       error) < 0)
		return -1;
	if (write_series(&job, error) < 0)
		return error->code == ERROR_CONFLICT ? export_refuse(export, &job.series.conflicts, error) : -1;
	if (text_equal(tip->text, job.series.base.text))
		return error_set(error, ERROR_NOT_FOUND, "it has nothing that %s lacks, so no branch was made",
				 *tip->text ? "the commit that it would stand on" : "an empty branch");
	if (target_branch_check(&job.branch, &job.forge, tip, json_get_boolean(request->params, "force"), error) < 0 ||
	    forge_pack(&job.forge, tip, &pack, error) < 0 || describe(&job, error) < 0 ||
	    cleaner_deliver(&job.cleaner, error) < 0 || forge_deliver(&job.forge, &pack, error) < 0)
		return -1;
	return target_branch_move(&job.branch, &job.forge, tip, error);
}
