/* `fork`, and what follows several: `compare` and `keep`. */
#include "overlay/events.h"
#include "overlay/fork/checkpoint.h"
#include "overlay/fork/lineage.h"
#include "overlay/fork/seal.h"
#include "overlay/merge/patch.h"
#include "overlay/merge/renames.h"
#include "overlay/overlap.h"
#include "src/base/clock.h"
#include "src/catalog/protocol.h"
#include "src/supervisor/enrolment.h"
#include "src/supervisor/fork/handlers.h"
#include "src/supervisor/fork/still.h"
#include "src/supervisor/image/root.h"
#include "src/supervisor/limits/lifetime.h"
#include "src/supervisor/render.h"
#include "src/supervisor/session_terms.h"
#include "src/supervisor/start.h"
#include "src/supervisor/tidy.h"

#define EVENT_FORKED "session.forked"

static int check_names(Sandbox *sandbox, const StringList *names, Error *error)
{
	if (names->count > FORKS_AT_ONCE_MAX)
		return error_set(error, ERROR_LIMIT, "one call makes at most %d forks", FORKS_AT_ONCE_MAX);
	ARRAY_FOREACH(name, names) {
		_cleanup_(session_unrefp) Session *rival = session_find(sandbox, *name);
		const StringList earlier = { .items = names->items, .count = (size_t)(name - names->items) };

		if (strlist_contains(&earlier, *name))
			return error_set(error, ERROR_USAGE, "the name %s is given twice", *name);
		if (rival) {
			error_set(error, ERROR_EXISTS, "a session named %s is open already", *name);
			return error_hint(error, "choose another name");
		}
	}
	return start_check_room(sandbox, error);
}

static int record_fork(const Request *request, const Session *source, const Workspace *fork, const Terms *terms,
		       Error *error)
{
	const Stack *stack = request->sandbox->stack;
	const Event event = {
		.name = EVENT_FORKED,
		.operation = request->caller.operation,
		.session = fork->name,
		.revision = fork->base_revision,
		.detail = source->name,
	};

	if (workspace_save(stack, fork, error) < 0 || still_copy_notes(stack, source->id, fork->id, error) < 0 ||
	    lineage_adopt(stack, source->id, fork->id, error) < 0 ||
	    (!terms_are_empty(terms) && session_terms_save(stack, fork->id, terms, error) < 0))
		return -1;
	return events_add(stack, &event, error);
}

static int add_forks(Request *request, Session *source, const Workspace *still, const StringList *names, Error *error)
{
	Stack *stack = request->sandbox->stack;
	HOLD_STACK(request);
	_cleanup_(workspace_list_clear) WorkspaceList forks = { 0 };
	_cleanup_(terms_clear) Terms terms = terms_copy(&source->terms);
	_cleanup_enrolment_ Enrolment enrolment = { .terms = &terms, .count = names->count };
	_cleanup_transaction_ Transaction transaction = { 0 };
	Workspace next = source->workspace;

	terms_drop_mission(&terms);
	lifetime_drop(&terms);
	if (check_names(request->sandbox, names, error) < 0 || enrolment_begin(request, &enrolment, error) < 0 ||
	    transaction_begin(&transaction, stack->db, COMMIT_ATOMIC, error) < 0 ||
	    lineage_add_point(stack, still, &next.fork_point, error) < 0 ||
	    checkpoint_note_fork(stack, still, next.fork_point, error) < 0 || workspace_save(stack, &next, error) < 0)
		return -1;
	ARRAY_FOREACH(name, names) {
		Workspace *fork = ARRAY_PUSH(&forks);

		*fork = *still;
		fork->id = ++stack->last_workspace;
		fork->created_ms = wall_ms();
		fork->fork_point = next.fork_point;
		workspace_set_name(fork, *name);
		workspace_set_closure(fork, CLOSED_NOT);
		/* With that it can be read like any stopped session, and gets a runtime when it first needs one. */
		if (seal_make_upper(stack, fork, &source->workspace, error) < 0 ||
		    record_fork(request, source, fork, &terms, error) < 0)
			return -1;
	}
	if (transaction_commit(&transaction, error) < 0)
		return -1;
	enrolment_end(&enrolment);
	tidy_flush_at_once(request->sandbox);
	source->workspace = next;
	ARRAY_FOREACH(fork, &forks)
		session_release(session_add(request->sandbox, fork, &terms));
	return 0;
}

static int fork_session(Request *request, const char *name, const StringList *names, Error *error)
{
	_cleanup_session_ Session *source =
		IN_PHASE(&request->caller, "lock session", session_acquire(request->sandbox, name, error));
	_cleanup_(pin_release) Pin pin = { 0 };
	Workspace still;

	if (!source)
		return -1;
	pin_take(&pin, request->sandbox->stack, NULL);
	if (check_names(request->sandbox, names, error) < 0 || still_take(request, source, false, &still, error) < 0 ||
	    add_forks(request, source, &still, names, error) < 0)
		return error_context(error, "cannot fork %s", name);
	if (terms_have_root(&source->terms))
		caller_warn(&request->caller,
			    "a fork has the project's files alone; what %s changed elsewhere in its root is not in it",
			    name);
	return 0;
}

int op_fork(Request *request, Error *error)
{
	const char *name = json_get_string(request->params, "session");
	_cleanup_(strlist_clear) StringList names = { 0 };
	_cleanup_free_ char *earlier = NULL;

	json_get_strings(request->params, "forks", &names);
	if ((request->sandbox && fork_find_earlier(request, EVENT_FORKED, &earlier, error) < 0) ||
	    (!earlier && fork_session(request, name, &names, error) < 0))
		return -1;
	json_set_string(request->result, "session", name);
	json_set(request->result, "forks", json_new_strings(&names));
	return 0;
}

/* Each is locked in its turn, since nobody may wait for one session while holding another. */
static int take_footprint(Request *request, const char *argument, Footprint *footprint, Error *error)
{
	_cleanup_session_ Session *session =
		session_acquire(request->sandbox, json_get_string(request->params, argument), error);

	if (!session || session_mend(request, session, error) < 0)
		return -1;
	return footprint_take(request->sandbox->stack, session->id, request->caller.policy, footprint, error);
}

static int list_moved(const Stack *stack, Footprint *side, const Footprint *other, StringList *paths, Error *error)
{
	changes_list_paths(&side->capture.changes, paths);
	return workspace_list_base_paths(stack, &side->workspace, side->capture.base, other->workspace.base_revision,
					 paths, error);
}

int op_compare(Request *request, Error *error)
{
	_cleanup_(footprint_clear) Footprint from = { 0 };
	_cleanup_(footprint_clear) Footprint to = { 0 };
	_cleanup_(strlist_clear) StringList moved = { 0 };
	_cleanup_(strlist_clear) StringList chosen = { 0 };
	_cleanup_(changes_clear) ChangeSet changes = { 0 };
	_cleanup_(buffer_clear) Buffer patch = { 0 };

	if (take_footprint(request, "session", &from, error) <= 0 ||
	    take_footprint(request, "other", &to, error) <= 0 || request_paths(request, "paths", &chosen, error) < 0 ||
	    list_moved(request->sandbox->stack, &from, &to, &moved, error) < 0 ||
	    list_moved(request->sandbox->stack, &to, &from, &moved, error) < 0 ||
	    changes_between(from.capture.view, to.capture.view, &moved, &changes, error) < 0)
		return -1;
	ARRAY_FOREACH(change, &changes) {
		Footprint *holder = change->after.kind == VERSION_ABSENT ? &from : &to;
		ssize_t ignored = rules_ignore_change(&holder->capture.rules, change, error);

		if (ignored < 0)
			return -1;
		if (ignored > 0 || change->before.kind == VERSION_SPECIAL || change->after.kind == VERSION_SPECIAL)
			change_clear(change);
	}
	changes_sort(&changes);
	if (renames_detect(&changes, error) < 0 || patch_write(&changes, &chosen, PATCH_MAX, &patch, error) < 0)
		return -1;
	json_set(request->result, "patch", json_new_bytes(patch.data, patch.size));
	json_set(request->result, "changes", render_changes(&changes, &chosen));
	return 0;
}

/* The length of what the names of one `run -n` have in common, or 0 if @name is none of them. */
static size_t attempt_stem(const char *name)
{
	const char *tag = text_after(name, ATTEMPT_PREFIX);
	int64_t number;

	if (!tag || strspn(tag, "0123456789abcdef") != ATTEMPT_TAG_DIGITS || tag[ATTEMPT_TAG_DIGITS] != '-' ||
	    !parse_integer(tag + ATTEMPT_TAG_DIGITS + 1, &number))
		return 0;
	return strlen(ATTEMPT_PREFIX) + ATTEMPT_TAG_DIGITS + 1;
}

int op_keep(Request *request, Error *error)
{
	const char *name = json_get_string(request->params, "session");
	_cleanup_(session_list_clear) SessionList sessions = { 0 };
	Json *discarded = json_set(request->result, "discarded", json_new(JSON_ARRAY));
	Session *kept = session_acquire(request->sandbox, name, error);
	const size_t stem = attempt_stem(name);

	if (!kept)
		return -1;
	session_release(kept);
	if (stem == 0) {
		error_set(error, ERROR_USAGE, "%s is not one of the attempts of an 'ephrun run -n'", name);
		return error_hint(error, "'ephrun discard' closes any sessions that you name");
	}
	session_list(request->sandbox, &sessions);
	ARRAY_FOREACH(item, &sessions) {
		const char *other = (*item)->name;

		if (attempt_stem(other) == 0 || strncmp(other, name, stem) != 0 || text_equal(other, name))
			continue;
		_cleanup_session_ Session *session = session_acquire(request->sandbox, other, error);
		if (session && session_close(request, session, CLOSED_DISCARDED, error) < 0)
			return error_context(error, "cannot discard %s", other);
		json_append(discarded, json_new_string(other));
	}
	json_set_string(request->result, "session", name);
	return 0;
}
