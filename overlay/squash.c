#include "overlay/squash.h"

#include "overlay/events.h"
#include "overlay/layer.h"
#include "src/base/fault.h"

#define DEPTH_WANTED 8
/* Each layer that is left weighs this many times those above it, so that a few hold any number of files. */
#define WEIGHT_RATIO 4
#define DEPTH_URGENT 48
/* Below this weight, about 16 MiB, dead files are not worth a squash. */
#define WEIGHT_WORTH_FREEING 256

static LayerList layers_below(const LayerList *layers, size_t count)
{
	LayerList rest = { .count = layers->count - count };

	memcpy(rest.items, layers->items + count, rest.count * sizeof(LayerId));
	return rest;
}

int squash_plan(const Stack *stack, const LayerList *layers, size_t *count, Error *error)
{
	size_t least = layers->count > DEPTH_WANTED ? layers->count - DEPTH_WANTED + 1 : 0;
	int64_t above = 0;

	*count = least;
	for (size_t i = 0; i < layers->count; i++) {
		int64_t weight;

		if (layer_weight(stack, layers->items[i], &weight, error) < 0)
			return -1;
		bool mostly_dead = above >= weight && (least > 0 || weight >= WEIGHT_WORTH_FREEING);
		bool alike = least > 0 && i + 1 < layers->count && above * WEIGHT_RATIO >= weight;
		if (i > 0 && (mostly_dead || alike))
			*count = MAX(*count, i + 1);
		above += weight;
	}
	return 0;
}

static int add_weight(Tree *tree, const char *path, int64_t *weight, Error *error)
{
	_cleanup_(version_clear) Version version = { 0 };

	if (tree_find(tree, path, &version, error) < 0)
		return -1;
	if (version_has_content(&version))
		*weight += 1 + (int64_t)(version.size / LAYER_WEIGHT_BYTES);
	return 0;
}

/* Adds the weight of the files in the lower @layers that the topmost replaces or deletes. */
static int weigh_hidden(const Stack *stack, const LayerList *layers, int64_t *weight, Error *error)
{
	_cleanup_(strlist_clear) StringList paths = { 0 };
	_cleanup_(strlist_clear) StringList covers = { 0 };
	const LayerList rest = layers_below(layers, 1);
	_cleanup_tree_ Tree *whole = stack_tree(stack, layers, error);
	_cleanup_tree_ Tree *below = whole ? stack_tree(stack, &rest, error) : NULL;

	if (!below || tree_list_top(whole, 1, &paths, &covers, error) < 0)
		return -1;
	ARRAY_FOREACH(path, &paths)
		if (tree_kind(whole, *path, error) != VERSION_DIRECTORY)
			strlist_add(&covers, *path);
	ARRAY_FOREACH(path, &covers)
		if (tree_list_beneath(below, *path, &paths, error) < 0)
			return -1;
	strlist_sort_paths(&paths);
	ARRAY_FOREACH(path, &paths)
		if (add_weight(below, *path, weight, error) < 0)
			return -1;
	return 0;
}

int squash_would_free(const Stack *stack, const LayerList *layers, bool eager, Error *error)
{
	int64_t hidden = 0;
	int64_t total = 0;

	for (size_t i = 0; i < layers->count; i++) {
		const LayerList lower = layers_below(layers, i);
		int64_t weight;

		if (layer_weight(stack, layers->items[i], &weight, error) < 0 ||
		    (lower.count > 1 && weigh_hidden(stack, &lower, &hidden, error) < 0))
			return -1;
		total += weight;
	}
	return hidden >= WEIGHT_WORTH_FREEING && (eager || hidden * WEIGHT_RATIO >= total);
}

int squash_write(Stack *stack, const LayerList *layers, size_t count, LayerId *id, Error *error)
{
	_cleanup_(strlist_clear) StringList paths = { 0 };
	_cleanup_(strlist_clear) StringList opaque = { 0 };
	const LayerList rest = layers_below(layers, count);
	_cleanup_tree_ Tree *whole = stack_tree(stack, layers, error);
	_cleanup_tree_ Tree *below = whole ? stack_tree(stack, &rest, error) : NULL;
	_cleanup_layer_ LayerWriter writer = { 0 };
	if (!below || tree_list_top(whole, count, &paths, &opaque, error) < 0)
		return -1;
	/* A directory that was removed and made again must still hide each thing that the old one held. */
	ARRAY_FOREACH(path, &opaque)
		if (tree_list_beneath(below, *path, &paths, error) < 0)
			return -1;
	strlist_sort_paths(&paths);
	if (layer_begin(&writer, stack, rest.count > 0 ? below : NULL, error) < 0)
		return -1;
	ARRAY_FOREACH(path, &paths) {
		_cleanup_(version_clear) Version version = { 0 };

		if (tree_find(whole, *path, &version, error) < 0)
			return -1;
		int covered = version.kind == VERSION_ABSENT ? tree_kind(below, *path, error) : VERSION_FILE;
		if (covered < 0 ||
		    (covered != VERSION_ABSENT && layer_put(&writer, *path, &version, TIME_KEPT, error) < 0))
			return -1;
	}
	return layer_commit(&writer, id, error);
}

void squash_replace(LayerList *target, const LayerList *squashed, size_t count, LayerId id)
{
	/* The new layer is right only over the same lower ones, so all of @squashed must be the end of @target. */
	if (target->count < squashed->count)
		return;
	LayerId *start = target->items + target->count - squashed->count;
	if (memcmp(start, squashed->items, squashed->count * sizeof(LayerId)) != 0)
		return;
	if (id != 0)
		*start++ = id;
	memcpy(start, squashed->items + count, (squashed->count - count) * sizeof(LayerId));
	target->count -= count - (id != 0);
}

int squash_commit(Stack *stack, const LayerList *squashed, size_t count, LayerId id, Error *error)
{
	_cleanup_transaction_ Transaction transaction = { 0 };
	_cleanup_free_ char *detail = xasprintf("joined %zu layers", count);
	StackState next = stack->state;

	FAULT_POINT("squash.written");
	squash_replace(&next.head, squashed, count, id);
	squash_replace(&next.seen, squashed, count, id);
	if (transaction_begin(&transaction, stack->db, COMMIT_ATOMIC, error) < 0 ||
	    events_add(stack, &(Event){ .name = "squash", .revision = next.revision, .detail = detail }, error) < 0)
		return -1;
	return stack_commit(stack, &transaction, &next, error);
}

int squash_if_deep(Stack *stack, Error *error)
{
	const LayerList *const lists[] = { &stack->state.head, &stack->state.seen };

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		if (lists[i]->count < DEPTH_URGENT)
			continue;
		const LayerList layers = *lists[i];
		size_t count;
		LayerId id;
		if (squash_plan(stack, &layers, &count, error) < 0 ||
		    squash_write(stack, &layers, count, &id, error) < 0 ||
		    squash_commit(stack, &layers, count, id, error) < 0)
			return -1;
	}
	return 0;
}
