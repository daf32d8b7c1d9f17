#include "src/supervisor/image/tree.h"

#include <linux/openat2.h>
#include <sys/syscall.h>

#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/text.h"

#define PASSWD_MAX (16 * MIB)

enum {
	PASSWD_NAME,
	PASSWD_USER = 2,
	PASSWD_GROUP,
	PASSWD_HOME = 5,
	PASSWD_SHELL,
	PASSWD_FIELDS
};

const char *const tree_bash_places[] = { "/bin/bash", "/usr/bin/bash", "/usr/local/bin/bash", NULL };

void account_clear(Account *account)
{
	free(account->name);
	free(account->home);
	free(account->shell);
	*account = (Account){ 0 };
}

static int find_within(int tree, const char *path, struct stat *status)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
	_cleanup_close_ int fd = -1;

	do
		fd = (int)syscall(SYS_openat2, tree, path, &how, sizeof(how));
	while (fd < 0 && errno == EAGAIN);
	return fd < 0 || fstat(fd, status) < 0 ? -1 : TAKE_FD(fd);
}

static bool has(int tree, const char *path, mode_t type)
{
	struct stat status;
	_cleanup_close_ int fd = find_within(tree, path, &status);

	return fd >= 0 && (status.st_mode & S_IFMT) == type;
}

static int check_apart(const char *tree, const char *other, const char *what, Error *error)
{
	_cleanup_free_ char *real = path_real(other);

	if (real && path_below(real, tree)) {
		error_set(error, ERROR_USAGE, "the tree %s holds %s, %s", tree, what, real);
		return error_hint(error, "give -D a directory that holds an operating system and nothing else");
	}
	if (real && path_below(tree, real)) {
		error_set(error, ERROR_USAGE, "the tree %s lies in %s, where it could change under the session", tree,
			  what);
		return error_hint(error, "move it elsewhere, or make an image of it with 'ephrun image import'");
	}
	return 0;
}

/* Overlayfs cannot copy up a file whose owner or group has no id in the session. */
static int check_owner(int fd, const char *tree, Error *error)
{
	static const char *const samples[] = { "", "etc", "usr", "bin", "var" };
	_cleanup_(buffer_clear) Buffer word = { 0 };
	struct stat status;

	for (size_t i = 0; i < ARRAY_SIZE(samples); i++) {
		if (fstatat(fd, samples[i], &status, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW) < 0 ||
		    (status.st_uid == geteuid() && status.st_gid == getegid()))
			continue;
		_cleanup_free_ char *path = path_join(tree, samples[i]);
		text_append_shell_word(&word, tree);
		error_set(error, ERROR_UNSUPPORTED, "%s belongs to another %s, so a session could change nothing in it",
			  path, status.st_uid == geteuid() ? "group than yours" : "user");
		return error_hint(error,
				  "take the tree over with 'sudo chown -hR %u:%u %s', or pack it with 'sudo tar' and "
				  "give that to 'ephrun image import'",
				  geteuid(), getegid(), buffer_text(&word));
	}
	return 0;
}

int tree_check(const Request *request, const char *tree, Error *error)
{
	_cleanup_close_ int fd = open(tree, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0 && errno == ENOTDIR) {
		error_set(error, ERROR_USAGE, "%s is no directory", tree);
		return error_hint(error, "give an archive to 'ephrun image import', and run it with --image");
	}
	if (fd < 0)
		return error_errno(error, "cannot open the tree %s", tree);
	if (!tree[1]) {
		error_set(error, ERROR_USAGE, "the host's own root cannot be a session's tree");
		return error_hint(error, "leave out -D: a session has the host's programs anyway");
	}
	if ((request->sandbox->has_checkout && check_apart(tree, request->sandbox->path, "the project", error) < 0) ||
	    check_apart(tree, request->supervisor->instance.state_directory, "ephrun's state directory", error) < 0 ||
	    check_owner(fd, tree, error) < 0)
		return -1;
	if (has(fd, "bin", S_IFDIR) || has(fd, "sbin", S_IFDIR) || has(fd, "usr", S_IFDIR))
		return 0;
	error_set(error, ERROR_USAGE, "%s is no OS tree: it has no bin, sbin or usr", tree);
	return error_hint(error, "give -D the top of a root file system; an OCI layout is for 'ephrun image import'");
}

static void read_passwd(int tree, Buffer *content)
{
	struct stat status;
	_cleanup_close_ int fd = find_within(tree, "etc/passwd", &status);
	_cleanup_free_ char *again = xasprintf("/proc/self/fd/%d", fd);

	if (fd >= 0 && S_ISREG(status.st_mode) && read_file(AT_FDCWD, again, PASSWD_MAX, content) < 0)
		buffer_clear(content);
}

static bool parse_id(const char *text, uint32_t *id)
{
	int64_t number;

	if (!text || !parse_integer(text, &number) || number < 0 || number >= UINT32_MAX)
		return false;
	*id = (uint32_t)number;
	return true;
}

static bool take_entry(int tree, char *line, const char *user, Account *account)
{
	const char *fields[PASSWD_FIELDS];

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		fields[i] = strsep(&line, ":\r");
	if (!fields[PASSWD_SHELL] ||
	    (!text_equal(fields[PASSWD_NAME], user) && !text_equal(fields[PASSWD_USER], user)) ||
	    !parse_id(fields[PASSWD_USER], &account->user) || !parse_id(fields[PASSWD_GROUP], &account->group))
		return false;
	const char *shell = fields[PASSWD_SHELL];
	account->name = xstrdup(fields[PASSWD_NAME]);
	account->home = path_absolute("/", fields[PASSWD_HOME]);
	if (*shell == '/' && text_ends_with(shell, "sh") && has(tree, shell, S_IFREG))
		account->shell = xstrdup(shell);
	return true;
}

int tree_find_account(const char *tree, const char *user, Account *account, Error *error)
{
	_cleanup_close_ int fd = open(tree, O_PATH | O_DIRECTORY | O_CLOEXEC);
	_cleanup_(buffer_clear) Buffer passwd = { 0 };
	bool is_root = !user || text_equal(user, "root") || text_equal(user, "0");

	if (fd < 0)
		return error_errno(error, "cannot open the tree %s", tree);
	read_passwd(fd, &passwd);
	char *rest = passwd.data;
	for (char *line; !account->name && (line = strsep(&rest, "\n"));)
		take_entry(fd, line, is_root ? "0" : user, account);
	if (!account->name && !is_root) {
		error_set(error, ERROR_SETTINGS, "the /etc/passwd of the session's root has no user '%.100s'", user);
		return error_hint(error, "add that user to the tree, or change User= in its .nspawn file");
	}
	if (!account->name)
		*account = (Account){ .name = xstrdup("root"), .home = xstrdup("/root") };
	if (!account->shell)
		account->shell = xstrdup(has(fd, "/bin/bash", S_IFREG) ? "/bin/bash" : "/bin/sh");
	return 0;
}
