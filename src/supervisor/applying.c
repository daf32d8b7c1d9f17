#include "src/supervisor/applying.h"

#include "overlay/merge/renames.h"
#include "overlay/unapplied.h"
#include "overlay/units/takeover.h"
#include "src/supervisor/render.h"
#include "src/supervisor/reviewed.h"

static void explain_collisions(Request *request, const ApplyResult *applied, Error *error)
{
	const Sandbox *sandbox = request->sandbox;
	const ConflictList *collisions = &sandbox->checkout->collisions;
	Json *conflicts = json_new(JSON_ARRAY);

	render_conflicts(conflicts, sandbox->stack, collisions, RIVAL_UNAPPLIED, NULL);
	render_conflicts(conflicts, sandbox->stack, &applied->obstacles, RIVAL_OBSTACLE, NULL);
	render_refusal(request, conflicts, error);
	if (collisions->count == 0) {
		error_hint(error, "move it away or make it readable, and apply again");
		return;
	}
	_cleanup_free_ char *path = render_path_word(request, collisions->items[0].path);
	error_hint(error, "%s, or take one side whole: ephrun apply --take head|checkout %s",
		   collisions->items[0].marked ? "fix the marked lines"
					       : "have conflict markers written with 'ephrun apply --markers'",
		   path);
}

/* The `reviewed` of a publish that goes on to apply is about its session. */
static int check_reviewed(const Request *request, Error *error)
{
	_cleanup_(unapplied_clear) Unapplied unapplied = { 0 };
	const char *digest = json_get_string(request->params, "reviewed");
	Stack *stack = request->sandbox->stack;

	if (!digest || request->operation->id != OPERATION_APPLY)
		return 0;
	if (unapplied_find(stack, &stack->state, NULL, &unapplied, error) < 0 ||
	    renames_detect(&unapplied.changes, error) < 0)
		return -1;
	return reviewed_verify(&unapplied.changes, digest, error);
}

int applying_run(Request *request, const ApplyOptions *options, Json *result, Error *error)
{
	_cleanup_(apply_result_clear) ApplyResult applied = { 0 };
	Sandbox *sandbox = request->sandbox;

	if (!sandbox->has_checkout) {
		error_set(error, ERROR_USAGE, "cannot apply: the sandbox %s has no checkout", sandbox->id);
		return error_hint(error, "take its files out with 'ephrun export --sandbox %s --format dir DEST'",
				  sandbox->id);
	}
	HOLD_STACK(request);
	if (check_reviewed(request, error) < 0)
		return error_context(error, "cannot apply");
	sandbox_want_tidy(sandbox, TIDY_FLUSH | TIDY_COLLECT);
	int done = apply_head(sandbox->stack, sandbox->checkout, options, &request->caller, &applied, error);
	if (done < 0 && applied.saved)
		caller_warn(&request->caller, "the checkout's versions that head is to replace are saved in %s",
			    applied.saved);
	if (done < 0 && error->code == ERROR_CONFLICT && (!options->resolution || applied.obstacles.count > 0) &&
	    sandbox->checkout->collisions.count + applied.obstacles.count > 0)
		explain_collisions(request, &applied, error);
	if (done < 0)
		return error_context(error, "cannot apply");
	if (!options->dry_run)
		takeover_advise(sandbox->stack, &applied.written.changes, &request->caller);
	json_set_integer(result, "revision", sandbox->stack->state.revision);
	json_set(result, "changes", render_changes(&applied.written.changes, NULL));
	json_set_boolean(result, "dry_run", options->dry_run);
	render_conflicts(json_set(result, "conflicts", json_new(JSON_ARRAY)), sandbox->stack,
			 &sandbox->checkout->collisions, RIVAL_UNAPPLIED, NULL);
	if (applied.held.count > 0 && !options->resolution)
		json_set(result, "held", render_changes(&applied.held, NULL));
	if (applied.saved)
		json_set_string(result, "saved", applied.saved);
	return 0;
}
