#include "overlay/checkout.h"

#include "src/base/file.h"

Checkout *checkout_new(const char *path, const char *state_directory)
{
	Checkout *checkout = xcalloc(1, sizeof(Checkout));

	checkout->path = xstrdup_or_null(path);
	checkout->fd = -1;
	checkout->watcher = WATCHER_NONE;
	if (stat(state_directory, &checkout->store) < 0)
		checkout->store = (struct stat){ 0 };
	return checkout;
}

void checkout_free(Checkout *checkout)
{
	if (!checkout)
		return;
	watcher_clear(&checkout->watcher);
	strlist_clear(&checkout->repositories);
	strlist_clear(&checkout->git_directories);
	strlist_clear(&checkout->held);
	conflict_list_clear(&checkout->collisions);
	close_fd(&checkout->fd);
	free(checkout->path);
	free(checkout);
}

static int missing(const Checkout *checkout, Error *error)
{
	bool gone = errno == ENOENT || errno == ENOTDIR;

	error_errno(error, "cannot open the checkout %s", checkout->path);
	if (!gone)
		return -1;
	error->code = ERROR_NOT_FOUND;
	return error_hint(error, "put the directory back, or delete its sandbox: see 'ephrun sandbox ls'");
}

int checkout_poll(Checkout *checkout, const Policy *policy, Error *error)
{
	uint64_t digest = strlist_hash(HASH_START, &policy->exclude);
	struct stat status;

	if (stat(checkout->path, &status) < 0)
		return missing(checkout, error);
	if (checkout->fd < 0 || !same_file(&status, &checkout->status)) {
		close_fd(&checkout->fd);
		checkout->fd = open(checkout->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		if (checkout->fd < 0)
			return missing(checkout, error);
		watcher_restart(&checkout->watcher, checkout->fd);
	}
	checkout->status = status;
	watcher_poll(&checkout->watcher, checkout->fd);
	checkout->watcher.suspects.everything |= digest != checkout->exclude_digest;
	checkout->exclude_digest = digest;
	return 0;
}

Tree *checkout_tree(const Checkout *checkout, Error *error)
{
	_cleanup_tree_ Tree *tree = tree_new();

	return tree_add(tree, checkout->fd, ".", TREE_PLAIN, error) < 0 ? NULL : TAKE_POINTER(tree);
}

void checkout_note_publish(Checkout *checkout, const ChangeSet *changes)
{
	strlist_add_all(&checkout->watcher.suspects.deep, &checkout->held);
	/* The git layer holds just the repositories whose directories head has. */
	ARRAY_FOREACH(change, changes)
		checkout->watcher.suspects.git |= strlist_has_path(&checkout->repositories, change->path);
}
