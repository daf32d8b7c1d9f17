#include "src/supervisor/exec/shell.h"

#include <unistd.h>

#include "src/base/text.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+."
#define WORD_CHARACTERS NAME_CHARACTERS "/=,:@"

/* Bash's keywords and builtins between spaces, but for true and false, whose programs do the same. */
static const char own_words[] =
	" . alias bg bind break builtin caller case cd command compgen complete compopt continue coproc declare dirs"
	" disown do done echo elif else enable esac eval exec exit export fc fg fi for function getopts hash help "
	"history"
	" if in jobs kill let local logout mapfile popd printf pushd pwd read readarray readonly return select set "
	"shift"
	" shopt source suspend test then time times trap type typeset ulimit umask unalias unset until wait while ";

static bool needs_shell(const char *line, const StringList *granted)
{
	size_t length = strspn(line, NAME_CHARACTERS);

	if (length == 0 || (line[length] && line[length] != ' ') || line[strspn(line, WORD_CHARACTERS " ")])
		return true;
	/* BASH_ENV and exported functions can give any name another meaning. */
	ARRAY_FOREACH(item, granted)
		if (text_after(*item, "BASH_"))
			return true;
	_cleanup_free_ char *word = xasprintf(" %.*s ", (int)length, line);
	return strstr(own_words, word) != NULL;
}

/* A session has the host's system directories. */
static const char *find_shell(void)
{
	static const char *const places[] = { "/bin/bash", "/usr/bin/bash", "/usr/local/bin/bash" };

	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		if (access(places[i], X_OK) == 0)
			return places[i];
	return "/bin/sh";
}

void shell_argv(const char *line, const StringList *granted, StringList *argv)
{
	if (needs_shell(line, granted)) {
		strlist_add(argv, find_shell());
		strlist_add(argv, "-c");
		/* Else it would be taken for an option. */
		if (*line == '-' || *line == '+')
			strlist_add(argv, "--");
		strlist_add(argv, line);
		return;
	}
	for (size_t length; *line; line += length + strspn(line + length, " ")) {
		length = strcspn(line, " ");
		strlist_take(argv, xstrndup(line, length));
	}
}
