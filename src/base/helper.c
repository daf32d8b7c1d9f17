#include "src/base/helper.h"

#include <spawn.h>
#include <sys/socket.h>

#include "src/base/file.h"
#include "src/base/instance.h"
#include "src/base/text.h"

void helper_pass_sanitizer_options(StringList *environment)
{
	for (char **variable = environ; *variable; variable++)
		if (text_after(*variable, "ASAN_OPTIONS=") || text_after(*variable, "UBSAN_OPTIONS="))
			strlist_add(environment, *variable);
}

void helper_pass_trust(StringList *environment, const StringList *variables)
{
	static const char *const names[] = { "SSL_CERT_FILE", "SSL_CERT_DIR" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const char *value = strlist_find_variable(variables, names[i]);

		if (value && *value == '/')
			strlist_take(environment, xasprintf("%s=%s", names[i], value));
	}
}

int helper_spawn(const char *program, char *const argv[], const StringList *environment, int input, pid_t *pid,
		 Error *error)
{
	posix_spawn_file_actions_t actions;
	int failure = posix_spawn_file_actions_init(&actions);

	if (!failure) {
		failure = posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO) ?:
			  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1) ?:
			  posix_spawn(pid, program, &actions, NULL, argv, environment->items ?: (char *[]){ NULL });
		posix_spawn_file_actions_destroy(&actions);
	}
	errno = failure;
	return failure ? error_errno(error, "cannot run %s", program) : 0;
}

int helper_start(const char *name, const StringList *environment, pid_t *pid, Error *error)
{
	_cleanup_free_ char *program = instance_find_program(name, error);
	int ends[2];

	if (!program)
		return -1;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return error_errno(error, "cannot make a socket for %s", name);
	_cleanup_close_ int ours = ends[0];
	_cleanup_close_ int theirs = ends[1];
	if (helper_spawn(program, (char *const[]){ (char *)name, NULL }, environment, theirs, pid, error) < 0)
		return -1;
	return TAKE_FD(ours);
}
