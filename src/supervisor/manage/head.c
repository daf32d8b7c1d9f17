#include "src/supervisor/manage/head.h"

#include "overlay/merge/renames.h"
#include "overlay/unapplied.h"
#include "src/supervisor/render.h"

static void set_counts(Json *result, const StackState *state, size_t unapplied)
{
	json_set_integer(result, "revision", state->revision);
	json_set_integer(result, "layers", (int64_t)state->head.count);
	json_set_integer(result, "unapplied", (int64_t)unapplied);
}

int head_describe(Request *request, Error *error)
{
	_cleanup_(unapplied_clear) Unapplied unapplied = { 0 };
	Sandbox *sandbox = request->sandbox;

	if (!sandbox) {
		set_counts(request->result, &(StackState){ 0 }, 0);
		return 0;
	}
	json_set_string(request->result, "sandbox_id", sandbox->id);
	json_set_string(request->result, "workspace_root", sandbox->path);
	HOLD(&sandbox->stack_lock);
	request_try_sync(request);
	if (unapplied_find(sandbox->stack, &sandbox->stack->state, NULL, &unapplied, error) < 0 ||
	    renames_detect(&unapplied.changes, error) < 0)
		return -1;
	set_counts(request->result, &sandbox->stack->state, render_count_changes(&unapplied.changes));
	return 0;
}
