#include "overlay/sync_git.h"

#include "overlay/git/git_layer.h"
#include "overlay/layer.h"
#include "src/base/fault.h"
#include "src/base/path.h"

/* The git layer would bring back a directory that unapplied work has removed, so those repositories stay out. */
static int list_repositories(const Stack *stack, const Checkout *checkout, StringList *repositories, Error *error)
{
	_cleanup_tree_ Tree *seen = stack_tree(stack, &stack->state.seen, error);
	_cleanup_tree_ Tree *head = seen ? stack_tree(stack, &stack->state.head, error) : NULL;

	if (!head)
		return -1;
	ARRAY_FOREACH(path, &checkout->repositories) {
		int in_seen = tree_kind(seen, *path, error);
		int in_head = tree_kind(head, *path, error);

		if (in_seen < 0 || in_head < 0)
			return -1;
		if (in_head == in_seen || in_head == VERSION_DIRECTORY)
			strlist_add(repositories, *path);
	}
	return 0;
}

static void watch_directory(void *checkout, const char *directory)
{
	watcher_add_git(&((Checkout *)checkout)->watcher, directory);
}

static int write_layer(Stack *stack, const Checkout *checkout, const GitSource *source, const Caller *caller,
		       LayerId *id, Error *error)
{
	_cleanup_(strlist_clear) StringList warnings = { 0 };
	_cleanup_layer_ LayerWriter writer = { 0 };
	_cleanup_tree_ Tree *tree = checkout_tree(checkout, error);
	_cleanup_free_ char *directory = tree ? layer_begin_raw(&writer, stack, error) : NULL;
	_cleanup_free_ char *previous = NULL;

	if (stack->state.git_layer)
		previous = path_join(stack->directory, layer_path(stack->state.git_layer).text);
	if (!directory || git_layer_write(source, tree, previous, directory, &warnings, error) < 0)
		return -1;
	FAULT_POINT("sync.git_copied");
	ARRAY_FOREACH(warning, &warnings)
		caller_warn(caller, "%s", *warning);
	return layer_commit(&writer, id, error);
}

static int read_head(const Stack *stack, Checkout *checkout, Error *error)
{
	_cleanup_(git_state_freep) GitState *git = stack_git_state(stack, stack->state.git_layer);

	checkout->git_head = (GitHead){ 0 };
	if (!git || !strlist_has_path(git_state_repositories(git), ""))
		return 0;
	return git_state_head(git, "", &checkout->git_head, error);
}

int sync_git(Stack *stack, Checkout *checkout, const Caller *caller, Error *error)
{
	_cleanup_(strlist_clear) StringList repositories = { 0 };
	const GitSource source = { checkout->path, &repositories, stack->pool };
	StackState state = stack->state;

	if (list_repositories(stack, checkout, &repositories, error) < 0)
		return -1;
	state.git_digest = strlist_hash(git_layer_digest(&source, watch_directory, checkout), &repositories);
	if (state.git_digest != stack->state.git_digest) {
		_cleanup_transaction_ Transaction transaction = { 0 };

		state.git_layer = 0;
		if (repositories.count > 0 &&
		    write_layer(stack, checkout, &source, caller, &state.git_layer, error) < 0)
			return -1;
		if (transaction_begin(&transaction, stack->db, COMMIT_ATOMIC, error) < 0 ||
		    stack_commit(stack, &transaction, &state, error) < 0)
			return -1;
	}
	return read_head(stack, checkout, error);
}

int sync_git_prune(const Stack *stack, const Checkout *checkout, Error *error)
{
	const GitSource source = { checkout->path, &checkout->repositories, stack->pool };

	return checkout->path ? git_pool_prune(&source, error) : 0;
}
