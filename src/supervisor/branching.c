#include "src/supervisor/branching.h"

#include "overlay/git/own_branch.h"
#include "overlay/layer.h"
#include "src/base/file.h"

void branching_read(Start *start, Branching otherwise)
{
	const Json *params = start->request->params;

	start->from = json_get_string(params, "from");
	if (start->from || json_get_boolean(params, "own_branch"))
		start->branching = BRANCH_DEMANDED;
	else
		start->branching = json_get_boolean(params, "no_own_branch") ? BRANCH_NONE : otherwise;
}

static GitState *open_git(const Session *session)
{
	return stack_git_state(session->sandbox->stack, session->workspace.git_layer);
}

static bool began_from(GitState *git, const OwnStart *own, const char *ref)
{
	GitHead found;
	Error unknown;

	return own->from && (text_equal(own->from, ref) || (own_branch_resolve(git, ref, &found, &unknown) == 0 &&
							    text_equal(found.commit, own_start_base(own, ""))));
}

int branching_check(const Start *start, const Session *session, Error *error)
{
	if (start->branching != BRANCH_DEMANDED)
		return 0;
	_cleanup_(git_state_freep) GitState *git = open_git(session);
	const OwnStart *own = git ? git_state_own_start(git) : NULL;
	if (own && (!start->from || began_from(git, own, start->from)))
		return 0;
	if (own && own->from)
		error_set(error, ERROR_EXISTS, "the session %s exists, and began from %s", session->name, own->from);
	else
		error_set(error, ERROR_EXISTS, "the session %s exists, and was made without %s", session->name,
			  start->from ? "--from" : "--own-branch");
	return error_hint(error, "leave the option out to go on in it, or choose another name");
}

static bool has_root_repository(const Stack *stack, LayerId git_layer)
{
	_cleanup_(git_state_freep) GitState *git = stack_git_state(stack, git_layer);

	return git && strlist_has_path(git_state_repositories(git), "");
}

/* Covers all that the prepared layers depend on. */
static uint64_t key_of(const Request *request, const Workspace *workspace, const char *from)
{
	const Settings *settings = request->settings;
	const char *const texts[] = { from, settings->git_settings, settings->git_ignores, settings->git_attributes };
	const int64_t numbers[] = { workspace->mounted_revision, workspace->git_layer, from != NULL };
	uint64_t key = hash_bytes(HASH_START, numbers, sizeof(numbers));

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		key = hash_text(key, texts[i] ? texts[i] : "");
	if (workspace->base_overrides > 0)
		key = hash_bytes(key, workspace->mounted.items, workspace->mounted.count * sizeof(LayerId));
	return key;
}

static bool layer_exists(const Stack *stack, LayerId id)
{
	return id == 0 || faccessat(stack->fd, layer_path(id).text, F_OK, 0) == 0;
}

/* Layers that no session or spare uses are collected like any other. */
static const PreparedBranch *find_prepared(const Sandbox *sandbox, uint64_t key)
{
	for (size_t i = 0; i < ARRAY_SIZE(sandbox->branches.recent); i++) {
		const PreparedBranch *prepared = &sandbox->branches.recent[i];

		if (prepared->key == key && prepared->git_layer && layer_exists(sandbox->stack, prepared->git_layer) &&
		    layer_exists(sandbox->stack, prepared->files))
			return prepared;
	}
	return NULL;
}

/* The files keep the time at which git wrote them, which is later than that of any output in head. */
static int write_files(Stack *stack, const Workspace *workspace, Tree *head, LayerId *id, Error *error)
{
	_cleanup_(strlist_clear) StringList paths = { 0 };
	_cleanup_(strlist_clear) StringList opaque = { 0 };
	_cleanup_tree_ Tree *view = workspace_view(stack, workspace, error);
	_cleanup_(changes_clear) ChangeSet changes = { 0 };

	if (!view || tree_list_top(view, 1 + workspace->sealed.count, &paths, &opaque, error) < 0)
		return -1;
	ARRAY_FOREACH(path, &opaque)
		if (tree_list_beneath(head, *path, &paths, error) < 0)
			return -1;
	if (changes_between(head, view, &paths, &changes, error) < 0)
		return -1;
	return layer_write(stack, head, &changes, TIME_KEPT, id, error);
}

/* @hidden is left frozen: what a filter has left running must not write to the files that the layers now share. */
static int write_layers(Request *request, Session *hidden, const char *from, PreparedBranch *prepared, Error *error)
{
	Stack *stack = request->sandbox->stack;
	const Workspace *workspace = &hidden->workspace;
	_cleanup_(own_start_clear) OwnStart start = { .from = xstrdup_or_null(from) };
	_cleanup_tree_ Tree *head = stack_tree(stack, &workspace->mounted, error);
	_cleanup_rules_ IgnoreRules rules = { 0 };
	_cleanup_layer_ LayerWriter writer = { 0 };
	SessionRunner runner;
	GitHead commit;

	if (!head)
		return -1;
	rules_open(&rules, stack, workspace->git_layer, head, request->caller.policy);
	if ((from && own_branch_resolve(rules.git, from, &commit, error) < 0) ||
	    own_branch_prepare(rules.git, rules.ignore, session_runner(&runner, request, hidden), from ? &commit : NULL,
			       &start, error) < 0 ||
	    runtime_freeze(hidden->runtime, error) < 0 ||
	    (from && write_files(stack, workspace, head, &prepared->files, error) < 0))
		return -1;
	_cleanup_(written_clear) Written written = { 0 };
	if (workspace_open_written(stack, workspace, &written, error) < 0)
		return -1;
	_cleanup_free_ char *directory = layer_begin_raw(&writer, stack, error);
	/* What it wrote on another node has come home as its one sealed layer. */
	if (!directory ||
	    own_layer_write(rules.git, written.items[workspace->sealed.count], &start, directory, error) < 0)
		return -1;
	prepared->origin = start.origin;
	return layer_commit(&writer, &prepared->git_layer, error);
}

/* Under the stack's lock, which it lets go of while git works. */
static int prepare(Request *request, const Workspace *workspace, const Terms *terms, const char *from,
		   PreparedBranch *prepared, Pin *pin, Error *error)
{
	Sandbox *sandbox = request->sandbox;
	Branches *branches = &sandbox->branches;
	/* We may have no driver. What a node has prepared is for its own sessions alone. */
	char *node = terms->isolation == ISOLATION_MICROVM ? terms->node : NULL;
	uint64_t key = node ? hash_text(key_of(request, workspace, from), node) : key_of(request, workspace, from);
	const PreparedBranch *known = find_prepared(sandbox, key);
	LayerList held = workspace->mounted;
	/* A filter may be a script that a session published, so it is held as tightly as the session that asks. */
	const Terms confined = {
		.network = NETWORK_DENY,
		.isolation = terms->isolation,
		.node = node,
		.memory_bytes = terms->memory_bytes,
		.cpu_millis = terms->cpu_millis,
		.pids = terms->pids,
	};

	if (known) {
		*prepared = *known;
		pin_take(pin, sandbox->stack, &(LayerList){ { known->git_layer, workspace->git_layer }, 2 });
		return 0;
	}
	PHASE(&request->caller, "prepare branch");
	if (layers_push(&held, workspace->git_layer, error) < 0)
		return -1;
	pin_take(pin, sandbox->stack, &held);
	_cleanup_session_ Session *hidden =
		start_add_hidden(request, workspace, SESSION_HIDDEN "branch", &confined, error);
	if (!hidden)
		return -1;
	*prepared = (PreparedBranch){ .key = key };
	branches->underway = key;
	pthread_mutex_unlock(&sandbox->stack_lock);
	int result = write_layers(request, hidden, from, prepared, error);
	lock_take(&sandbox->stack_lock);
	session_delete(hidden);
	if (result == 0)
		branches->recent[branches->count++ % ARRAY_SIZE(branches->recent)] = *prepared;
	if (branches->underway == key)
		branches->underway = 0;
	pthread_cond_broadcast(&branches->prepared);
	sandbox_want_tidy(sandbox, TIDY_COLLECT);
	return result;
}

static Workspace on_head(const Start *start)
{
	const Sandbox *sandbox = start->request->sandbox;
	Workspace workspace = workspace_on_head(sandbox->stack, &sandbox->checkout->git_head);

	workspace.ephemeral = start->ephemeral;
	return workspace;
}

static int refuse_without_repository(const Start *start, Error *error)
{
	error_set(error, ERROR_USAGE, "%s needs a git repository at the root of the project, and %s has none",
		  start->from ? "--from" : "--own-branch", start->request->sandbox->path);
	return error_hint(error, "leave the option out%s",
			  start->request->sandbox->has_checkout ? ", or run 'git init' there" : "");
}

static void wait_for_preparation(Sandbox *sandbox)
{
	jobs_step_aside(sandbox->supervisor->jobs);
	pthread_cond_wait(&sandbox->branches.prepared, &sandbox->stack_lock);
	jobs_step_in(sandbox->supervisor->jobs);
}

int branching_workspace(const Start *start, const Terms *terms, Workspace *workspace, Pin *pin, Error *error)
{
	Request *request = start->request;
	Sandbox *sandbox = request->sandbox;
	PreparedBranch prepared;

	*workspace = on_head(start);
	if (start->branching == BRANCH_NONE)
		return 0;
	for (uint64_t key = key_of(request, workspace, start->from); sandbox->branches.underway == key;)
		wait_for_preparation(sandbox);
	*workspace = on_head(start);
	if (!has_root_repository(sandbox->stack, workspace->git_layer))
		return start->branching == BRANCH_DEMANDED ? refuse_without_repository(start, error) : 0;
	if (prepare(request, workspace, terms, start->from, &prepared, pin, error) < 0) {
		if (start->branching == BRANCH_DEMANDED)
			return error_context(error, "cannot start a session on a branch of its own");
		caller_warn(&request->caller,
			    "the session is not on a branch of its own, so git there shows others' "
			    "uncommitted work: %s",
			    error->message);
		return 0;
	}
	workspace->git_layer = prepared.git_layer;
	workspace->origin = prepared.origin;
	/*
	 * The commit's files lie over head as if the session had written and published them. So the commit is the merge
	 * base, also for forks, and a publish offers the session's own changes alone.
	 */
	if (layers_push(&workspace->sealed, prepared.files, error) < 0 ||
	    layers_push(&workspace->base, prepared.files, error) < 0)
		return -1;
	workspace->base_overrides = prepared.files != 0;
	return 0;
}

int branching_begin(Request *request, Session *session, Error *error)
{
	_cleanup_(git_state_freep) GitState *git = open_git(session);
	SessionRunner runner;

	if (!git || !git_state_own_start(git))
		return 0;
	_cleanup_close_ int project = runtime_open_project(session->runtime, error);
	if (project < 0 ||
	    own_branch_name(git, session->name, project, session_runner(&runner, request, session), error) < 0)
		return error_context(error, "cannot put %s on a branch of its own", session->name);
	return 0;
}

/* Leaves `git_layer` 0 if the checkout has no repository any more. */
static int prepare_base(Request *request, const Session *session, PreparedBranch *prepared, Pin *pin, Error *error)
{
	HOLD_STACK(request);
	Workspace base = workspace_on_head(request->sandbox->stack, &session->workspace.origin);

	base.mounted = base.base = session->workspace.base;
	base.mounted_revision = base.base_revision = session->workspace.base_revision;
	base.base_overrides = session->workspace.base_overrides;
	if (!has_root_repository(request->sandbox->stack, base.git_layer))
		return 0;
	return prepare(request, &base, &session->terms, NULL, prepared, pin, error);
}

void branching_follow(Request *request, Session *session, int project)
{
	_cleanup_(git_state_freep) GitState *git = open_git(session);
	_cleanup_(pin_release) Pin pin = { 0 };
	PreparedBranch prepared = { 0 };
	SessionRunner runner;
	Error error;

	if (!git || !git_state_own_start(git))
		return;
	PHASE(&request->caller, "follow branch");
	const GitRunner *inside = session_runner(&runner, request, session);
	if (json_get_boolean(request->params, "abort") && own_branch_step_back(git, inside))
		return;
	int result = prepare_base(request, session, &prepared, &pin, &error);
	_cleanup_(git_state_freep) GitState *latest = stack_git_state(request->sandbox->stack, prepared.git_layer);
	if (result == 0 && latest)
		result = own_branch_follow(git, latest, project, inside, &error);
	if (result < 0)
		caller_warn(&request->caller,
			    "the files of %s are updated, but its git shows what came from head as uncommitted: %s; "
			    "do not discard those changes, and update again once that is settled",
			    session->name, error.message);
}
