#include "overlay/verify/verify.h"

#include <inttypes.h>

#include "overlay/git/manifest.h"
#include "overlay/last_update.h"
#include "overlay/marked.h"
#include "overlay/units/ledger.h"
#include "overlay/workspace.h"
#include "src/base/file.h"
#include "src/base/path.h"

#define CURE_SESSION \
	"put it back from a backup; or copy what you need from the session's upper directory, and discard the session"

/* Who needs something, and what to do if it is lost. */
typedef struct Holder {
	const char *name;
	const char *cure;
} Holder;

static bool check_directory(Verification *verification, const char *path, const Holder *holder)
{
	const Stack *stack = verification->stack;
	_cleanup_close_ int fd = open_beneath(stack->fd, path, O_RDONLY | O_DIRECTORY, 0);

	if (fd < 0)
		findings_add(verification->findings, FINDING_DAMAGE, stack->directory, path, holder->cure,
			     "%s needs this directory: %m", holder->name);
	return fd >= 0;
}

static bool check_layer(Verification *verification, LayerId id, const Holder *holder)
{
	return id == 0 || check_directory(verification, layer_tree_path(id).text, holder);
}

static bool check_layers(Verification *verification, const LayerList *layers, const Holder *holder)
{
	bool whole = true;

	for (size_t i = 0; i < layers->count; i++)
		whole &= check_layer(verification, layers->items[i], holder);
	return whole;
}

static void check_git_layer(Verification *verification, LayerId id, const Holder *holder)
{
	_cleanup_(manifest_clear) Manifest manifest = { 0 };
	const Stack *stack = verification->stack;
	const LayerId source = stack_git_source(stack, id);
	_cleanup_free_ char *directory = path_join(stack->directory, layer_path(source).text);
	Error error;

	if (id == 0 || !check_layer(verification, id, holder) ||
	    (source != id && !check_layer(verification, source, holder)))
		return;
	if (manifest_read(&manifest, directory, &error) < 0)
		findings_add(verification->findings, FINDING_DAMAGE, directory, MANIFEST_FILE, holder->cure,
			     "%s needs this list of repositories: %s", holder->name, error.message);
	ARRAY_FOREACH(repository, &manifest) {
		_cleanup_free_ char *objects = xasprintf("objects/%s/objects", repository->store);

		check_directory(verification, objects, holder);
	}
}

static void check_workspace(Verification *verification, const Workspace *workspace)
{
	static const char *const kinds[] = { "the session", "the closed session", "a checkpoint or fork of" };
	const Stack *stack = verification->stack;
	const bool is_still = workspace->closure == CLOSED_STILL;
	_cleanup_free_ char *name =
		xasprintf("%s %s", kinds[is_still ? 2 : workspace->closure != CLOSED_NOT], workspace->name);
	_cleanup_free_ char *upper = path_join(workspace_path(workspace->id).text, WORKSPACE_UPPER);
	const Holder holder = { name, workspace->closure == CLOSED_NOT || is_still
					      ? CURE_SESSION
					      : "put it back from a backup, or give the session up with 'ephrun gc'" };
	Error ignored;

	check_layers(verification, &workspace->sealed, &holder);
	if (check_layers(verification, &workspace->mounted, &holder))
		check_layers(verification, &workspace->base, &holder);
	check_layer(verification, workspace->conflict_layer, &holder);
	check_git_layer(verification, workspace->git_layer, &holder);
	/* A session is deleted without the stack's lock, and its record goes first. */
	if (!is_still && faccessat(stack->fd, upper, F_OK, AT_SYMLINK_NOFOLLOW) < 0 &&
	    verification->has_run(stack, workspace->id) &&
	    workspace_load(stack, workspace->id, &(Workspace){ 0 }, &ignored) > 0)
		check_directory(verification, upper, &holder);
}

static int check_workspaces(Verification *verification, Error *error)
{
	_cleanup_(strlist_clear) StringList ids = { 0 };

	if (db_get_strings(verification->stack->db, "SELECT id FROM workspaces", NULL, &ids, error) < 0)
		return -1;
	ARRAY_FOREACH(id, &ids) {
		Workspace workspace;
		int found = workspace_load(verification->stack, strtoll(*id, NULL, 10), &workspace, error);

		if (found < 0)
			return -1;
		if (found && !workspace.ephemeral && workspace.closure != CLOSED_SPENT)
			check_workspace(verification, &workspace);
	}
	return 0;
}

static int check_saved_versions(Verification *verification, Error *error)
{
	static const struct {
		int (*list)(const Stack *stack, StringList *lists, Error *error);
		Holder holder;
	} keepers[] = {
		{ last_update_list_layers,
		  { "'ephrun update --abort'", "put it back from a backup, or update again" } },
		{ marked_list_layers, { "a conflict that is marked in the checkout", CURE_BACKUP } },
		{ ledger_list_layers, { "the undo of a publish of dependencies", "put it back from a backup" } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(keepers); i++) {
		_cleanup_(strlist_clear) StringList lists = { 0 };

		if (keepers[i].list(verification->stack, &lists, error) < 0)
			return -1;
		ARRAY_FOREACH(list, &lists) {
			const LayerList layers = layers_parse(*list);

			check_layers(verification, &layers, &keepers[i].holder);
		}
	}
	return 0;
}

static int check_all(Verification *verification, Error *error)
{
	const StackState *state = verification->state;

	if (db_verify(verification->stack->db, error) < 0)
		return -1;
	bool whole = check_layers(verification, &state->head, &(Holder){ "head", CURE_BACKUP });
	if (!layers_equal(&state->head, &state->seen))
		whole &=
			check_layers(verification, &state->seen, &(Holder){ "the checkout's merge base", CURE_BACKUP });
	check_git_layer(verification, state->git_layer, &(Holder){ "each new session", CURE_BACKUP });
	if (check_workspaces(verification, error) < 0 || check_saved_versions(verification, error) < 0)
		return -1;
	return whole && state->revision > 0 ? verify_content(verification, error) : 0;
}

void verify_stack(Verification *verification)
{
	Error error;

	if (check_all(verification, &error) < 0)
		findings_add(verification->findings, FINDING_DAMAGE, verification->stack->directory, "records.db",
			     CURE_BACKUP, "%s", error.message);
}
