#include "overlay/resnap.h"

#include <stdio.h>

#include "overlay/durable.h"
#include "overlay/events.h"
#include "overlay/intake.h"
#include "overlay/layer.h"
#include "overlay/provisional.h"
#include "src/base/file.h"
#include "src/base/path.h"

static EditFate fate_of(int root, const char *path, const Stamp *stored)
{
	Error unreadable;
	Stamp now;

	if (stored->kind == VERSION_DIRECTORY)
		return EDIT_COPY;
	if (stamp_take(root, path, &now, &unreadable) < 0 || !stamp_matches(stored, &now))
		return EDIT_DROPPED;
	return stored->trust == STAMP_LINKED ? EDIT_LINK : EDIT_COPY;
}

static int list_stamped(const Stack *stack, int root, const char *directory, EditList *edits, Error *error)
{
	_cleanup_(stamp_list_clear) StampList stamps = { 0 };

	if (stamp_load_directory(stack, directory, &stamps, error) < 0)
		return -1;
	ARRAY_FOREACH(item, &stamps) {
		char *path = path_join(directory, item->path);

		*ARRAY_PUSH(edits) =
			(Edit){ .path = path, .stamp = item->stamp, .fate = fate_of(root, path, &item->stamp) };
		if (item->stamp.kind == VERSION_DIRECTORY && list_stamped(stack, root, path, edits, error) < 0)
			return -1;
	}
	return 0;
}

static int forget_dropped(const Stack *stack, const EditList *edits, Error *error)
{
	_cleanup_transaction_ Transaction transaction = { 0 };
	size_t count = 0;

	if (transaction_begin(&transaction, stack->db, COMMIT_DURABLE, error) < 0)
		return -1;
	ARRAY_FOREACH(edit, edits) {
		if (edit->fate == EDIT_DROPPED && stamp_store(stack, edit->path, &(Stamp){ 0 }, error) < 0)
			return -1;
		count += edit->fate == EDIT_DROPPED;
	}
	_cleanup_free_ char *detail =
		count == 0 ? NULL
			   : xasprintf("its sessions lack %zu changed file%s until their update", count, plural(count));
	if (events_add(stack, &(Event){ .name = "snapshot.repeated", .revision = 1, .detail = detail }, error) < 0)
		return -1;
	return transaction_commit(&transaction, error);
}

/* The new layer takes the number of the old, which the sessions' records name. */
static int replace_layer(const Stack *stack, LayerId torn, LayerId whole, Error *error)
{
	_cleanup_(strlist_clear) StringList parents = { 0 };

	strlist_add(&parents, "layers");
	if (renameat(stack->fd, layer_path(whole).text, stack->fd, layer_path(torn).text) < 0 ||
	    durable_wait(stack->fd, &parents) < 0)
		return error_errno(error, "cannot write a layer to %s", stack->layer_directory);
	return layer_delete(stack, whole, error);
}

static int take_again(Stack *stack, const char *path, Error *error)
{
	_cleanup_(edit_list_clear) EditList edits = { 0 };
	/* If the checkout is not there, all of its files are left out. */
	_cleanup_close_ int root = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	Checkout checkout = { .fd = root };
	const LayerId torn = stack->state.head.items[0];
	LayerId whole;

	if (remove_tree(stack->fd, layer_path(torn).text) < 0)
		return error_errno(error, "cannot remove a layer from %s", stack->layer_directory);
	if (list_stamped(stack, root, "", &edits, error) < 0)
		return -1;
	/* With the old mark in place, this layer cannot become provisional in its turn. */
	int result = intake_write(stack, &checkout, NULL, &(Caller){ 0 }, &edits, &whole, error);
	suspects_clear(&checkout.watcher.suspects);
	if (result < 0 || forget_dropped(stack, &edits, error) < 0)
		return -1;
	return replace_layer(stack, torn, whole, error);
}

int resnap_if_cut(Stack *stack, const Checkout *checkout, Error *error)
{
	int cut = provisional_was_cut(stack, error);

	if (cut <= 0)
		return cut;
	/* Before that the snapshot is debris, and whatever came after it has waited for the disk. */
	if (stack->state.revision == 1 && stack->state.head.count == 1 && take_again(stack, checkout->path, error) < 0)
		return error_context(error, "cannot take the snapshot of %s again after a power cut", checkout->path);
	return provisional_unmark(stack, error);
}
