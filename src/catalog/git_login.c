#include "src/catalog/git_login.h"

#include <ctype.h>

#include "src/base/text.h"

#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

const char *const git_usual_logins[] = {
	"https://github.com=GH_TOKEN",
	"https://github.com=GITHUB_TOKEN",
	"https://gitlab.com=GITLAB_TOKEN",
	"https://codeberg.org=CODEBERG_TOKEN",
	NULL,
};

int git_login_add(const char *login, StringList *settings, Error *error)
{
	int length = (int)strspn(login, LETTERS_AND_DIGITS "-._:/[]");
	const char *server = text_after(login, "https://") ?: text_after(login, "http://");
	const char *variable = login[length] == '=' ? login + length + 1 : "";

	if (!server || strchr("=/:", *server) || !*variable || isdigit((unsigned char)*variable) ||
	    variable[strspn(variable, LETTERS_AND_DIGITS "_")]) {
		error_set(error, ERROR_USAGE, "a login must be a server's URL, '=' and the name of a variable");
		return error_hint(error, "as in https://git.example.com=WORK_TOKEN");
	}
	/* The empty one drops the helpers before it, which might store the token. printf is the shell's own. */
	strlist_take(settings, xasprintf("credential.%.*s.helper=", length, login));
	strlist_take(settings, xasprintf("credential.%.*s.helper=!f() { test \"$1\" = get && test -n \"$%s\" && "
					 "printf 'username=x-access-token\\npassword=%%s\\n' \"$%s\"; :; }; f",
					 length, login, variable, variable));
	return 0;
}
