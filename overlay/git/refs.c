#include "overlay/git/refs.h"

#include "overlay/git/command.h"
#include "overlay/git/location.h"
#include "src/base/file.h"
#include "src/base/text.h"

#define PACKED_REFS_MAX (64 * MIB)
#define SYMBOLIC_DEPTH_MAX 5 /* as in git */

int refs_ask_host(const void *context, const char *const *arguments, Buffer *output, Error *error)
{
	return git_command_status(context, arguments, -1, output, error);
}

bool refs_take_commit(const char *text, char commit[65])
{
	size_t length = strspn(text, "0123456789abcdef");

	if (length != 40 && length != 64)
		return false;
	*(char *)mempcpy(commit, text, length) = '\0';
	return true;
}

/* A name that is too long keeps its start, which is all that tells branches apart in practice. */
static void set_branch(GitHead *head, const char *line)
{
	*(char *)mempcpy(head->branch, line, MIN(strcspn(line, "\r\n"), sizeof(head->branch) - 1)) = '\0';
}

/* 1, 0 if there is no such file, or -1 if there is something that we leave to git. */
static int read_ref_file(Tree *tree, const char *path, size_t limit, Buffer *text)
{
	_cleanup_(version_clear) Version version = { 0 };
	Error unread;

	buffer_truncate(text, 0);
	if (tree_find(tree, path, &version, &unread) < 0)
		return -1;
	if (version.kind == VERSION_ABSENT || version.kind == VERSION_DIRECTORY)
		return 0;
	return version.kind == VERSION_FILE && version_read(&version, limit, text, &unread) == 0 ? 1 : -1;
}

static bool find_packed(Tree *common, const char *name, GitHead *head)
{
	_cleanup_free_ char *ending = xasprintf(" %s\n", name);
	_cleanup_(buffer_clear) Buffer text = { 0 };

	if (read_ref_file(common, "packed-refs", PACKED_REFS_MAX, &text) < 0)
		return false;
	const char *start = buffer_text(&text);
	const char *found = strstr(start, ending);
	if (!found)
		return true; /* the branch has no commit yet */
	const char *newline = memrchr(start, '\n', (size_t)(found - start));
	return refs_take_commit(newline ? newline + 1 : start, head->commit);
}

bool refs_read_head(Tree *own, Tree *common, GitHead *head)
{
	_cleanup_(buffer_clear) Buffer text = { 0 };
	Error unread;

	*head = (GitHead){ 0 };
	if (tree_kind(common, "reftable", &unread) != VERSION_ABSENT ||
	    tree_kind(common, "refs", &unread) != VERSION_DIRECTORY || read_ref_file(own, "HEAD", 4 * KIB, &text) <= 0)
		return false;
	for (unsigned depth = 0; depth < SYMBOLIC_DEPTH_MAX; depth++) {
		const char *target = text_after(buffer_text(&text), "ref: ");

		if (!target)
			return refs_take_commit(buffer_text(&text), head->commit);
		if (!text_after(target, "refs/"))
			return false;
		set_branch(head, target);
		_cleanup_free_ char *name = xstrndup(target, strcspn(target, "\r\n"));
		int found = read_ref_file(common, name, 4 * KIB, &text);
		if (found <= 0)
			return found == 0 && find_packed(common, name, head);
	}
	return false;
}

bool refs_read_head_at(const char *own, const char *common, GitHead *head)
{
	_cleanup_tree_ Tree *own_tree = tree_new();
	_cleanup_tree_ Tree *common_tree = tree_new();
	Error unread;

	return tree_add(own_tree, AT_FDCWD, own, TREE_PLAIN, &unread) == 0 &&
	       tree_add(common_tree, AT_FDCWD, common, TREE_PLAIN, &unread) == 0 &&
	       refs_read_head(own_tree, common_tree, head);
}

/* With --quiet, both commands exit with 1 for "there is none", and with 128 for a failure. */
int refs_ask_head(const GitAsker *asker, GitHead *head, Error *error)
{
	_cleanup_(buffer_clear) Buffer branch = { 0 };
	_cleanup_(buffer_clear) Buffer commit = { 0 };

	*head = (GitHead){ 0 };
	int code = asker->ask(asker->context, GIT_ARGUMENTS("symbolic-ref", "--quiet", "HEAD"), &branch, error);
	if (code == 0 || code == 1)
		code = asker->ask(asker->context, GIT_ARGUMENTS("rev-parse", "--quiet", "--verify", "HEAD"), &commit,
				  error);
	if (code != 0 && code != 1)
		return -1;
	set_branch(head, buffer_text(&branch));
	if (code == 0 && !refs_take_commit(buffer_text(&commit), head->commit))
		return error_set(error, ERROR_FAILED, "git gave no object name for HEAD");
	return 0;
}

int refs_list(const GitAsker *asker, const char *prefix, StringList *refs, Error *error)
{
	_cleanup_(buffer_clear) Buffer output = { 0 };

	if (asker->ask(asker->context, GIT_ARGUMENTS("for-each-ref", "--format=%(refname) %(objectname)", prefix),
		       &output, error) != 0)
		return -1;
	char *rest = output.data;
	for (const char *line; (line = strsep(&rest, "\n"));)
		if (text_after(line, prefix) && strchr(line, ' '))
			strlist_add(refs, line);
	strlist_sort_paths(refs);
	return 0;
}

int refs_left_branch(const GitAsker *asker, const GitHead *origin, const GitHead *now, Error *error)
{
	if (!*origin->commit || text_equal(origin->commit, now->commit) ||
	    (*now->branch && text_equal(origin->branch, now->branch)))
		return 0;
	if (!*now->commit)
		return *now->branch != '\0'; /* an orphan branch; or no repository any more, and so no other branch */
	int code = asker->ask(asker->context, GIT_ARGUMENTS("merge-base", "--is-ancestor", origin->commit, now->commit),
			      NULL, error);
	if (code <= 1)
		return code;
	/* Nothing descends from a commit that has been pruned. */
	Error ignored;
	return asker->ask(asker->context, GIT_ARGUMENTS("cat-file", "-e", origin->commit), NULL, &ignored) == 1 ? 1
														: -1;
}

int git_checkout_read_head(const char *checkout, GitHead *head, Error *error)
{
	_cleanup_(git_location_clear) GitLocation location = { 0 };
	Error unreadable;

	*head = (GitHead){ 0 };
	/* A .git that leads nowhere is left out of the layer, with a warning; so here too it is no repository. */
	if (git_locate(checkout, &location, &unreadable) <= 0 || refs_read_head_at(location.own, location.common, head))
		return 0;
	GitHost host = { .git_directory = location.own, .shown = checkout };
	return refs_ask_head(&(GitAsker){ refs_ask_host, &host }, head, error);
}

int git_checkout_left_branch(const char *checkout, const GitHead *origin, const GitHead *now, Error *error)
{
	_cleanup_(git_location_clear) GitLocation location = { 0 };

	if (!*now->branch && !*now->commit)
		return 0;
	int found = git_locate(checkout, &location, error);
	if (found <= 0)
		return found;
	GitHost host = { .git_directory = location.own, .shown = checkout };
	return refs_left_branch(&(GitAsker){ refs_ask_host, &host }, origin, now, error);
}

char *git_head_describe(const GitHead *head)
{
	const char *name = text_after(head->branch, "refs/heads/");

	if (*head->branch)
		return xstrdup(name ? name : head->branch);
	return *head->commit ? xasprintf("commit %.7s", head->commit) : xstrdup("no branch");
}
