#include "src/fleet/link/process.h"

#include <poll.h>
#include <signal.h>
#include <sodium.h>
#include <sys/wait.h>

#include "src/base/file.h"
#include "src/base/helper.h"
#include "src/base/text.h"
#include "src/fleet/link/protocol.h"

#define SEND_PATIENCE_SECONDS 30
#define EXIT_PATIENCE_MS (5 * SECOND_MS)

/* Of all our variables, it gets only a sanitizer's and those that say whom TLS trusts. */
static int spawn(const char *program, int control, pid_t *pid, Error *error)
{
	_cleanup_(strlist_clear) StringList environment = { 0 };

	helper_pass_sanitizer_options(&environment);
	for (char **variable = environ; *variable; variable++)
		if (text_after(*variable, "SSL_CERT_"))
			strlist_add(&environment, *variable);
	return helper_spawn(program, (char *const[]){ NODE_PROGRAM, NULL }, &environment, control, pid, error);
}

/* The same for each supervisor of this store until the machine restarts, and another for a copy of the store. */
static void name_holder(const Instance *instance, Json *join)
{
	_cleanup_(buffer_clear) Buffer facts = { 0 };
	unsigned char digest[crypto_generichash_BYTES_MIN];
	char text[2 * sizeof(digest) + 1];
	struct stat status;

	if (read_file(AT_FDCWD, "/proc/sys/kernel/random/boot_id", KIB, &facts) < 0 ||
	    stat(instance->state_directory, &status) < 0) {
		json_set_string(join, "holder", random_hex(sizeof(digest)).text);
		return;
	}
	buffer_put_u64(&facts, status.st_dev);
	buffer_put_u64(&facts, status.st_ino);
	buffer_put_string(&facts, instance->state_directory);
	crypto_generichash(digest, sizeof(digest), (const unsigned char *)facts.data, facts.size, NULL, 0);
	json_set_string(join, "holder", sodium_bin2hex(text, sizeof(text), digest, sizeof(digest)));
}

int node_process_start(NodeProcess *process, const Instance *instance, const Json *join, int counters, Error *error)
{
	_cleanup_free_ char *program = instance_find_program(NODE_PROGRAM, error);
	_cleanup_json_ Json *message = json_copy(join);
	const struct timeval patience = { .tv_sec = SEND_PATIENCE_SECONDS };
	pid_t pid = 0;
	int ends[2];

	if (!program)
		return -1;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return error_errno(error, "cannot make a socket for %s", NODE_PROGRAM);
	_cleanup_close_ int ours = ends[0];
	_cleanup_close_ int theirs = ends[1];
	name_holder(instance, message);
	if (setsockopt(ours, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) < 0 ||
	    control_send(ours, message, &(FdList){ { counters }, 1 }) < 0)
		return error_errno(error, "cannot run %s", program);
	if (spawn(program, theirs, &pid, error) < 0)
		return -1;
	*process = (NodeProcess){ pid, TAKE_FD(ours) };
	return 0;
}

/* What it still says is dropped, so that it never waits for us. */
static bool await_end(int control)
{
	int64_t deadline_ms = monotonic_ms() + EXIT_PATIENCE_MS;
	char byte;

	for (int64_t left_ms; (left_ms = deadline_ms - monotonic_ms()) > 0;)
		if (poll(&(struct pollfd){ .fd = control, .events = POLLIN }, 1, (int)left_ms) > 0 &&
		    socket_receive(control, &byte, 1, NULL) <= 0)
			return true;
	return false;
}

void node_process_stop(NodeProcess *process, bool leaves)
{
	static const char leave[] = "{\"type\":\"leave\"}";

	if (process->pid == 0)
		return;
	if (leaves)
		(void)send(process->control, leave, strlen(leave), MSG_DONTWAIT | MSG_NOSIGNAL);
	shutdown(process->control, SHUT_WR);
	if (!await_end(process->control))
		kill(process->pid, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(process->pid, NULL, 0));
	process->pid = 0;
	close_fd(&process->control);
}
