#include "src/supervisor/image/commit.h"

#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/text.h"
#include "src/supervisor/image/root.h"

#define ADDITIONS_MAX (64 * MIB)

/* Logins and histories. What a session has written there stays out; the base's own version stays in, unless deleted. */
static const char *const private_in_home[] = {
	".ssh",
	".gnupg",
	".aws",
	".azure",
	".kube",
	".netrc",
	".npmrc",
	".pypirc",
	".gitconfig",
	".git-credentials",
	".docker/config.json",
	".cargo/credentials",
	".cargo/credentials.toml",
	".config/git",
	".config/gh",
	".config/gcloud",
	".ash_history",
	".bash_history",
	".zsh_history",
	".python_history",
	".claude",
	".claude.json",
	".codex",
	".gemini",
	".grok",
	".pi",
	".config/goose",
	".local/share/opencode",
};

static bool holds_only(int upper, const char *path, const StringList *left_out)
{
	_cleanup_close_ int fd = open_beneath(upper, path, O_RDONLY | O_DIRECTORY, 0);
	_cleanup_(strlist_clear) StringList names = { 0 };

	if (fd < 0 || list_directory(fd, &names) < 0)
		return false;
	ARRAY_FOREACH(name, &names) {
		_cleanup_free_ char *child = path_join(path, *name);
		if (!strlist_contains(left_out, child))
			return false;
	}
	return true;
}

/* Adds what init made. A directory of its making stays if the session has put something there. */
static int leave_out_additions(const char *directory, int upper, StringList *left_out, Error *error)
{
	_cleanup_free_ char *path = path_join(directory, RUNTIME_ROOT_ADDITIONS);
	_cleanup_(strlist_clear) StringList additions = { 0 };
	_cleanup_(buffer_clear) Buffer content = { 0 };
	struct stat status;

	if (read_file(AT_FDCWD, path, ADDITIONS_MAX, &content) < 0 && errno != ENOENT)
		return error_errno(error, "cannot read %s", path);
	for (size_t at = 0; at < content.size; at += strlen(content.data + at) + 1)
		strlist_add(&additions, content.data + at);
	strlist_sort_paths(&additions);
	for (size_t i = additions.count; i-- > 0;) {
		const char *added = additions.items[i];
		if (stat_beneath(upper, added, &status) == 0 &&
		    (!S_ISDIR(status.st_mode) || holds_only(upper, added, left_out)))
			strlist_add(left_out, added);
	}
	return 0;
}

static void leave_out_private_parts(const char *home, StringList *left_out)
{
	for (size_t i = 0; i < ARRAY_SIZE(private_in_home); i++)
		strlist_take(left_out, path_join(home + 1, private_in_home[i]));
}

int commit_root(Request *request, Session *session, ImageCommit wanted, Image *image, Error *error)
{
	_cleanup_(session_thaw) Session *frozen = NULL;
	_cleanup_(strlist_clear) StringList left_out = { 0 };
	_cleanup_(strlist_clear) StringList withheld = { 0 };
	_cleanup_free_ char *directory = launch_directory(session->sandbox, session->id);
	_cleanup_free_ char *upper_path = path_join(directory, RUNTIME_ROOT_UPPER);
	_cleanup_free_ char *source = xasprintf("session %s", session->name);
	_cleanup_free_ char *home = root_home(&session->terms);

	if (!terms_have_root(&session->terms)) {
		error_set(error, ERROR_USAGE, "it runs on the host's programs, which make no image");
		return error_hint(error, "prepare a session that was started with --image or -D");
	}
	if (session->terms.isolation == ISOLATION_MICROVM) {
		error_set(error, ERROR_UNSUPPORTED,
			  "its root is in a guest, and what changes there does not come back");
		return error_hint(error, "prepare the image in a session that is no microvm");
	}
	if (session_mend(request, session, error) < 0 || session_freeze(&frozen, session, error) < 0)
		return -1;
	_cleanup_close_ int upper = open(upper_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (upper < 0)
		return error_errno(error, "cannot open %s", upper_path);
	leave_out_private_parts(home, &withheld);
	strlist_add_all(&left_out, &withheld);
	if (leave_out_additions(directory, upper, &left_out, error) < 0)
		return -1;
	wanted.source = source;
	wanted.base_id = session->terms.image;
	wanted.base_tree = session->terms.rootfs;
	wanted.upper = upper_path;
	wanted.left_out = &left_out;
	wanted.withheld = &withheld;
	return image_commit(request->supervisor->instance.state_directory, &wanted, image, error);
}
