#include "src/cli/git_tool.h"

#include <spawn.h>
#include <sys/wait.h>

#include "src/base/file.h"
#include "src/base/stream.h"
#include "src/base/text.h"

/*
 * git-mergetool--lib(1) knows the settings and how to start each tool. The script ends with 0 or 1 for how the tool
 * did, and with more where it could not be run, or the user wants no more.
 */
static const char script[] =
	"TOOL_MODE=$1 merge_tool=$2 shown=$4 BASE=$5 LOCAL=$6 REMOTE=$7 MERGED=$8 BACKUP=$8.started premerge=$9\n"
	"cd \"${3:-.}\" && library=$(git --exec-path) || exit 127\n"
	"PATH=$library:$PATH\n"
	"test -f \"$library/git-mergetool--lib\" || exit 127\n"
	". \"$library/git-mergetool--lib\"\n"
	"test -n \"$merge_tool\" || merge_tool=$(get_merge_tool)\n"
	"test -n \"$merge_tool\" && (get_merge_tool_path \"$merge_tool\" >/dev/null) &&\n"
	"	setup_tool \"$merge_tool\" || exit 127\n"
	"ask=$(git config --bool \"${TOOL_MODE}tool.prompt\" || git config --bool mergetool.prompt)\n"
	"if test -t 0 && test \"${ask:-$TOOL_MODE}\" != false && test \"${ask:-$TOOL_MODE}\" != merge; then\n"
	"	printf 'Open %s in %s [Y/n]? ' \"$shown\" \"$merge_tool\" >&2\n"
	"	read -r answer || exit 2\n"
	"	case $answer in [nN]*) exit 1 ;; esac\n"
	"fi\n"
	"has_base=true\n"
	"test -n \"$BASE\" || { has_base=false BASE=$MERGED.empty; : >\"$BASE\"; }\n"
	"test -n \"$premerge\" && cmp -s \"$LOCAL\" \"$MERGED\" &&\n"
	"	git merge-file -q -L checkout -L base -L head \"$MERGED\" \"$BASE\" \"$REMOTE\"\n"
	"touch -t 200001010000 \"$MERGED\"\n"
	"(run_merge_tool \"$merge_tool\" $has_base)\n"
	"status=$?\n"
	"test $status = 0 && exit 0\n"
	"test $status -ge 126 && exit $status\n"
	"test $TOOL_MODE = diff && test \"$(git config --bool difftool.trustExitCode)\" = true && exit 2\n"
	"exit 1\n";

int scratch_make(Scratch *scratch, Error *error)
{
	static const int endings[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE };
	const char *parent = getenv("TMPDIR");
	_cleanup_free_ char *path = xasprintf("%s/ephrun-XXXXXX", parent && *parent == '/' ? parent : "/tmp");
	sigset_t signals;

	if (!mkdtemp(path))
		return error_errno(error, "cannot make %s", path);
	scratch->path = TAKE_POINTER(path);
	sigemptyset(&signals);
	for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
		sigaddset(&signals, endings[i]);
	sigprocmask(SIG_BLOCK, &signals, &scratch->former_mask);
	return 0;
}

void scratch_clear(Scratch *scratch)
{
	if (!scratch->path)
		return;
	if (!scratch->keep)
		remove_tree(AT_FDCWD, scratch->path);
	replace_string(&scratch->path, NULL);
	sigprocmask(SIG_SETMASK, &scratch->former_mask, NULL);
}

static int run_script(char *const *argv, int *status, Error *error)
{
	_cleanup_(posix_spawnattr_destroy) posix_spawnattr_t attributes;
	sigset_t signals;
	pid_t pid;

	posix_spawnattr_init(&attributes);
	if (sigpending(&signals) == 0 && !sigisemptyset(&signals))
		return error_set(error, ERROR_CANCELLED, "interrupted");
	sigemptyset(&signals);
	posix_spawnattr_setsigmask(&attributes, &signals);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	errno = posix_spawn(&pid, argv[0], NULL, &attributes, argv, environ);
	if (errno != 0 || TEMP_FAILURE_RETRY(waitpid(pid, status, 0)) < 0)
		return error_errno(error, "cannot run %s", argv[0]);
	return 0;
}

int git_tool_run(const GitTool *tool, const ToolFiles *files, Error *error)
{
	_cleanup_(strlist_clear) StringList argv = { 0 };
	_cleanup_(buffer_clear) Buffer shown = { 0 };
	int status;

	text_append_quoted(&shown, files->shown);
	const char *const words[] = { "/bin/sh",
				      "-c",
				      script,
				      "ephrun",
				      tool->mode,
				      tool->name,
				      tool->checkout,
				      buffer_text(&shown),
				      files->base,
				      files->local,
				      files->remote,
				      files->merged,
				      files->premerge ? "yes" : NULL };
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		strlist_add(&argv, words[i] ? words[i] : "");
	if (run_script(argv.items, &status, error) < 0)
		return -1;
	int code = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
	if (code == 0 || code == 1)
		return code == 0;
	if (code != EXIT_NOT_FOUND && code != EXIT_CANNOT_EXECUTE)
		return error_set(error, ERROR_CANCELLED, "the %s tool stopped at %s", tool->mode, buffer_text(&shown));
	error_set(error, ERROR_NOT_FOUND, "cannot run git's %s tool", tool->mode);
	return error_hint(
		error, "'git %stool --tool-help' lists the tools, and 'git config --global %s.tool NAME' chooses one",
		tool->mode, tool->mode);
}
