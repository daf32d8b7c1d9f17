#include "src/cli/tunnel_ssh.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "src/base/clock.h"
#include "src/base/file.h"
#include "src/base/stream.h"
#include "src/base/text.h"

#define RELAY_PROGRAM "ephrun-relay"
#define RELAY_VERSION 1
#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
/* The socket's whole path must fit an address. */
#define DIRECTORY_MAX 80
#define TICKET_DIGITS 16
#define LINE_MAX_BYTES (4 * KIB)
#define FAREWELL_MS (3 * SECOND_MS)
#define EXIT_SSH_FAILED 255

/* All else is up to the user's own settings. A shared connection would keep the forward after we have gone. */
static const char *const options[] = {
	"ExitOnForwardFailure=yes", "ClearAllForwardings=no", "ControlPath=none", "RemoteCommand=none",
	"ForwardAgent=no",	    "ForwardX11=no",	      "LogLevel=ERROR",	  "ConnectTimeout=20",
	"ServerAliveInterval=15",   "ServerAliveCountMax=3",
};

static bool is_made_of(const char *text, const char *characters)
{
	return text[0] && !text[strspn(text, characters)];
}

int ssh_check_plan(const SshPlan *plan, Error *error)
{
	if (!is_made_of(plan->relay, ALPHANUMERIC "._-@:/[]") || plan->relay[0] == '-' || strstr(plan->relay, "@-") ||
	    strstr(plan->relay, "/-")) {
		error_set(error, ERROR_USAGE, "'%.200s' does not name a relay", plan->relay);
		return error_hint(error, "write USER@HOST, ssh://USER@HOST:PORT, or a Host of your ~/.ssh/config");
	}
	if (!is_made_of(plan->directory, ALPHANUMERIC "._-/") || strlen(plan->directory) > DIRECTORY_MAX) {
		error_set(error, ERROR_SETTINGS, "cannot use '%.200s' as relay_directory", plan->directory);
		return error_hint(error, "it may have %d letters, digits, '/', '.', '_' and '-'", DIRECTORY_MAX);
	}
	return 0;
}

static void build_argv(const SshPlan *plan, const char *ticket, StringList *argv)
{
	strlist_add(argv, "ssh");
	strlist_add(argv, "-T");
	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		strlist_take(argv, xasprintf("-o%s", options[i]));
	strlist_add(argv, "-R");
	strlist_take(argv, xasprintf("%s/incoming/%s:localhost:%u", plan->directory, ticket, plan->port));
	strlist_add(argv, "--");
	strlist_add(argv, plan->relay);
	strlist_add(argv, RELAY_PROGRAM);
}

/* It stays in our process group, since it may ask on the terminal about a key. */
static _Noreturn void become_ssh(char *const *argv, const int streams[3], pid_t parent)
{
	sigset_t none;

	sigemptyset(&none);
	for (int i = 0; i < 3; i++)
		if (dup2(streams[i], i) < 0)
			_exit(EXIT_SSH_FAILED);
	if (prctl(PR_SET_PDEATHSIG, (unsigned long)SIGKILL, 0UL, 0UL, 0UL) < 0 || getppid() != parent ||
	    sigprocmask(SIG_SETMASK, &none, NULL) < 0)
		_exit(EXIT_SSH_FAILED);
	execvp(argv[0], argv);
	_exit(EXIT_CANNOT_EXECUTE);
}

static int open_pipe(int *ours, int *theirs, bool we_write)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return -1;
	*ours = ends[we_write];
	*theirs = ends[!we_write];
	return fcntl(*ours, F_SETFL, O_NONBLOCK);
}

int ssh_start(Ssh *ssh, const SshPlan *plan, Error *error)
{
	_cleanup_(strlist_clear) StringList argv = { 0 };
	_cleanup_close_ int input = -1;
	_cleanup_close_ int output = -1;
	_cleanup_close_ int complaints = -1;
	const ShortText ticket = random_hex(TICKET_DIGITS);
	/* Not as arguments, which the machine's other users can read. */
	_cleanup_free_ char *request = xasprintf("%d %s %s\n", RELAY_VERSION, ticket.text, plan->name);
	pid_t parent = getpid();

	build_argv(plan, ticket.text, &argv);
	if (open_pipe(&ssh->input, &input, true) < 0 || open_pipe(&ssh->output, &output, false) < 0 ||
	    open_pipe(&ssh->complaints, &complaints, false) < 0 ||
	    write_all(ssh->input, request, strlen(request)) < 0 || (ssh->pid = fork()) < 0)
		return error_errno(error, "cannot start ssh");
	if (ssh->pid == 0)
		become_ssh(argv.items, (int[]){ input, output, complaints }, parent);
	return 0;
}

static bool is_plain_url(const char *url)
{
	const char *host = text_after(url, "https://") ?: text_after(url, "http://");

	return host && is_made_of(host, ALPHANUMERIC ".-_:");
}

/* A login script may print other lines. */
static void take_said(Ssh *ssh, const char *line)
{
	const char *url = text_after(line, RELAY_PROGRAM ": ready ");
	const char *refusal = text_after(line, RELAY_PROGRAM ": refused ");

	if (url && !ssh->url && is_plain_url(url))
		ssh->url = xstrdup(url);
	if (refusal)
		replace_string(&ssh->refusal, xstrdup(refusal));
}

static void take_complaint(Ssh *ssh, const char *line)
{
	if (text_after(line, "connect_to ")) {
		ssh->port_closed = true;
		return;
	}
	ssh->forward_refused |= strstr(line, "remote port forwarding failed") != NULL;
	ssh->key_refused |= strstr(line, "Permission denied (") != NULL;
	if (*line)
		replace_string(&ssh->last_complaint, xstrdup(line));
}

static void read_lines(Ssh *ssh, int *fd, Buffer *text, void (*take)(Ssh *ssh, const char *line))
{
	if (*fd < 0)
		return;
	ssize_t size = read(*fd, buffer_reserve(text, LINE_MAX_BYTES), LINE_MAX_BYTES);
	buffer_commit(text, (size_t)MAX(size, 0));
	if (size == 0 || (size < 0 && errno != EAGAIN))
		close_fd(fd);
	for (char *end; (end = memchr(text->data, '\n', text->size));) {
		_cleanup_free_ char *line = xstrndup(text->data, strcspn(text->data, "\r\n"));

		take(ssh, line);
		buffer_consume(text, (size_t)(end + 1 - text->data));
	}
	if (text->size > LINE_MAX_BYTES)
		buffer_truncate(text, 0);
}

bool ssh_hear(Ssh *ssh)
{
	read_lines(ssh, &ssh->output, &ssh->said, take_said);
	read_lines(ssh, &ssh->complaints, &ssh->complained, take_complaint);
	return ssh->output >= 0;
}

/* Gives its wait status. It lingers for as long as visitors' connections do, so that is not waited for. */
static int finish(Ssh *ssh, bool hears_all)
{
	int64_t deadline_ms = monotonic_ms() + FAREWELL_MS;
	int status = 0;

	close_fd(&ssh->input);
	while ((ssh->output >= 0 || (hears_all && ssh->complaints >= 0)) && monotonic_ms() < deadline_ms) {
		struct pollfd watched[] = { { ssh->output, POLLIN, 0 }, { ssh->complaints, POLLIN, 0 } };

		poll(watched, ARRAY_SIZE(watched), (int)MAX(deadline_ms - monotonic_ms(), 0));
		ssh_hear(ssh);
	}
	if (ssh->pid > 0 && kill(ssh->pid, SIGKILL) == 0)
		TEMP_FAILURE_RETRY(waitpid(ssh->pid, &status, 0));
	ssh->pid = 0;
	return status;
}

static int explain_refusal(const Ssh *ssh, const SshPlan *plan, Error *error)
{
	if (text_equal(ssh->refusal, "taken")) {
		error_set(error, ERROR_EXISTS, "the name %s is taken on %s", plan->name, plan->relay);
		return error_hint(error, "choose another; a name whose connection broke is free again within a minute");
	}
	error_set(error, ERROR_FAILED, "the relay %s refused: %.300s", plan->relay, ssh->refusal);
	return error_hint(error, "its directory must be %s, which is 'relay_directory' under [share]", plan->directory);
}

int ssh_explain(Ssh *ssh, const SshPlan *plan, Error *error)
{
	int status = finish(ssh, true);
	const char *complaint = ssh->last_complaint ?: "the connection has ended";

	if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_CANNOT_EXECUTE && !ssh->last_complaint) {
		error_set(error, ERROR_NOT_FOUND, "cannot run ssh");
		return error_hint(error, "install OpenSSH's client");
	}
	if (ssh->forward_refused) {
		error_set(error, ERROR_FAILED, "%s would not forward a socket in %s", plan->relay, plan->directory);
		return error_hint(error, "the account must be able to write in incoming/ there, and have "
					 "'AllowStreamLocalForwarding remote'; see sharing.md in ephrun's manual");
	}
	if (ssh->refusal)
		return explain_refusal(ssh, plan, error);
	if (ssh->key_refused) {
		error_set(error, ERROR_FORBIDDEN, "%s refused your key: %.300s", plan->relay, complaint);
		return error_hint(error, "add your public key to that account's authorized keys");
	}
	if (!ssh->url && WIFEXITED(status) && WEXITSTATUS(status) != EXIT_SSH_FAILED) {
		error_set(error, ERROR_FAILED, "%s did not run " RELAY_PROGRAM ": %.300s", plan->relay, complaint);
		return error_hint(error, "set the relay up as sharing.md in ephrun's manual says");
	}
	error_set(error, ERROR_UNAVAILABLE, "%s %s: %.300s", ssh->url ? "lost the relay" : "cannot reach the relay",
		  plan->relay, complaint);
	return error_hint(error, "see what 'ssh -v %s' says", plan->relay);
}

void ssh_clear(Ssh *ssh)
{
	if (!ssh->url)
		close_fd(&ssh->output);
	finish(ssh, false);
	close_fd(&ssh->output);
	close_fd(&ssh->complaints);
	buffer_clear(&ssh->said);
	buffer_clear(&ssh->complained);
	free(ssh->url);
	free(ssh->refusal);
	free(ssh->last_complaint);
	*ssh = SSH_NONE;
}
