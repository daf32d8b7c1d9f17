#include "overlay/apply_finish.h"

#include "overlay/delivery.h"
#include "overlay/history.h"
#include "overlay/layer.h"
#include "overlay/stamp.h"
#include "overlay/unapplied.h"
#include "src/base/fault.h"
#include "src/base/path.h"

/* Each stamp says what we wrote. Should the user have been quicker, the next sync then sees their edit. */
static int store_stamps(const Stack *stack, Checkout *checkout, Tree *seen, const StringList *done, Error *error)
{
	_cleanup_(strlist_clear) StringList paths = { 0 };

	strlist_add_all(&paths, done);
	strlist_add_ancestors(&paths);
	ARRAY_FOREACH(path, &paths) {
		int kind = tree_kind(seen, *path, error);
		Error ignored;
		Stamp stamp;

		if (kind < 0)
			return -1;
		if (stamp_take(checkout->fd, *path, &stamp, &ignored) < 0 || (int)stamp.kind != kind)
			stamp = (Stamp){ .kind = (VersionKind)kind };
		stamp.trust = STAMP_RECENT;
		if (stamp_store(stack, *path, &stamp, error) < 0)
			return -1;
		strlist_add(&checkout->watcher.suspects.shallow, *path);
	}
	return 0;
}

static int record(Stack *stack, Checkout *checkout, const Caller *caller, const Delivered *delivered, Error *error)
{
	_cleanup_(unapplied_clear) Unapplied unapplied = { 0 };
	_cleanup_(changes_clear) ChangeSet missed = { 0 };
	_cleanup_transaction_ Transaction transaction = { 0 };
	StackState next = stack->state;
	LayerId layer;

	FAULT_POINT("apply.written");
	if (unapplied_find(stack, &stack->state, NULL, &unapplied, error) < 0)
		return -1;
	/* What was missed, or held back, goes on waiting. */
	ARRAY_FOREACH(change, &unapplied.changes)
		if (!strlist_has_path(&delivered->done, change->path))
			changes_take(&missed, change);
	next.seen = next.head;
	if (layer_write_reverse(stack, unapplied.head, &missed, &layer, error) < 0 ||
	    layers_push(&next.seen, layer, error) < 0)
		return -1;
	_cleanup_tree_ Tree *seen = stack_tree(stack, &next.seen, error);
	if (!seen || transaction_begin(&transaction, stack->db, COMMIT_DURABLE, error) < 0 ||
	    store_stamps(stack, checkout, seen, &delivered->done, error) < 0 ||
	    unapplied_replace(stack, &missed, &next, error) < 0 ||
	    delivery_forget(stack, DELIVERY_TO_CHECKOUT, error) < 0 ||
	    history_add_event(stack, "apply", caller->operation, NULL, next.revision, error) < 0)
		return -1;
	return stack_commit(stack, &transaction, &next, error);
}

int apply_finish(Stack *stack, Checkout *checkout, const Caller *caller, Error *miss, Error *error)
{
	_cleanup_(delivered_clear) Delivered delivered = { 0 };
	int open = delivery_finish(stack, DELIVERY_TO_CHECKOUT, checkout->fd, false, &delivered, error);

	if (open == 0)
		return 0;
	if (open < 0 || record(stack, checkout, caller, &delivered, error) < 0) {
		/* The next sync comes back here. */
		checkout->watcher.suspects.everything = true;
		return error_context(error, "the apply is not finished");
	}
	if (delivered.missed.count == 0)
		return 0;
	if (miss)
		*miss = delivered.first_miss;
	else
		caller_warn(caller, "an interrupted apply is finished but for %zu path%s: %s", delivered.missed.count,
			    plural(delivered.missed.count), delivered.first_miss.message);
	return 1;
}
