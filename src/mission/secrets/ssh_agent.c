#include "src/mission/secrets/ssh_agent.h"

#include <inttypes.h>
#include <limits.h>
#include <pwd.h>

#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/socket.h"
#include "src/supervisor/session_terms.h"

#define SOCKET_INSIDE "/run/ephrun/ssh-agent"
/* Which agent the runtime has, as identify() gives it. */
#define RECORD_NAME RUNTIME_FOREIGN_PREFIX "ssh-agent"
#define ACCOUNT_SIZE_MAX (64 * KIB)

/* "DEVICE:INODE PATH", or NULL if nothing listens there. A new agent at the same path is another. */
static char *identify(const char *path)
{
	struct stat status;

	if (!path || *path != '/' || stat(path, &status) < 0 || !S_ISSOCK(status.st_mode))
		return NULL;
	_cleanup_close_ int probe = socket_connect(path, SOCK_STREAM | SOCK_NONBLOCK);
	if (probe < 0 && errno != EAGAIN)
		return NULL;
	return xasprintf("%ju:%ju %s", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino, path);
}

static char *identify_callers(const Request *request)
{
	return identify(strlist_find_variable(&request->environment, "SSH_AUTH_SOCK"));
}

/* NULL if it was lent none, or that one is gone. */
static char *identify_lent(const Session *session)
{
	_cleanup_free_ char *directory = launch_directory(session->sandbox, session->id);
	_cleanup_free_ char *path = path_join(directory, RECORD_NAME);
	_cleanup_(buffer_clear) Buffer record = { 0 };

	read_file(AT_FDCWD, path, 2 * (size_t)PATH_MAX, &record);
	_cleanup_free_ char *now = identify(strchr(buffer_text(&record), '/'));
	return text_equal(now, buffer_text(&record)) ? TAKE_POINTER(now) : NULL;
}

int ssh_agent_check(const Request *request, Error *error)
{
	const char *path = strlist_find_variable(&request->environment, "SSH_AUTH_SOCK");
	_cleanup_free_ char *agent = identify(path);

	if (agent)
		return 0;
	if (path && *path)
		error_set(error, ERROR_NOT_FOUND, "there is no ssh agent to lend: none answers at %s", path);
	else
		error_set(error, ERROR_NOT_FOUND, "there is no ssh agent to lend: SSH_AUTH_SOCK is not set");
	return error_hint(error, "start one with 'eval \"$(ssh-agent)\"', and give it a key with 'ssh-add'");
}

/* ssh goes by the account's home, whatever HOME says. */
static char *account_home(void)
{
	_cleanup_free_ char *space = xmalloc(ACCOUNT_SIZE_MAX);
	struct passwd storage;
	struct passwd *user = NULL;

	getpwuid_r(geteuid(), &storage, space, ACCOUNT_SIZE_MAX, &user);
	return user && *user->pw_dir == '/' ? xstrdup(user->pw_dir) : NULL;
}

/* Under the second name that ssh reads, so that the session can still keep a list of its own. */
static void add_known_hosts(const Launch *launch, Blueprint *blueprint)
{
	_cleanup_free_ char *account = account_home();
	_cleanup_free_ char *source = path_join(launch->home, ".ssh/known_hosts");
	_cleanup_free_ char *target = path_join(account ?: launch->home, ".ssh/known_hosts2");
	struct stat status;

	if (stat(source, &status) == 0 && S_ISREG(status.st_mode))
		blueprint_bind(blueprint, source, blueprint->spec.root.tree ? "/etc/ssh/ssh_known_hosts2" : target,
			       true);
}

/* Without an agent it starts all the same, since its work must stay in reach. */
void ssh_agent_plan(const Site *site, Blueprint *blueprint)
{
	_cleanup_free_ char *agent = identify(site->launch->ssh_agent);

	if (agent)
		blueprint_bind(blueprint, site->launch->ssh_agent, SOCKET_INSIDE, true);
	if (!blueprint->spec.strict)
		add_known_hosts(site->launch, blueprint);
}

int ssh_agent_equip(const Site *site, Error *error)
{
	_cleanup_free_ char *agent = identify(site->launch->ssh_agent);
	_cleanup_free_ char *path = path_join(site->directory, RECORD_NAME);

	if (write_file(AT_FDCWD, path, agent ?: "", agent ? strlen(agent) : 0, 0600) < 0)
		return error_errno(error, "cannot write %s", path);
	return 0;
}

int ssh_agent_admit(Request *request, Session *session, bool asked, StringList *variables, Error *error)
{
	_cleanup_free_ char *lent = identify_lent(session);
	/* A mission's turn has been made ready in the runtime that there is. */
	_cleanup_free_ char *offered = asked && !session->terms.mission ? identify_callers(request) : NULL;

	if (offered && !text_equal(offered, lent)) {
		if (session_stop_if_idle(session, error) < 0) {
			caller_warn(&request->caller, "%s does not get your present ssh agent: %s", session->name,
				    error->message);
		} else {
			if (session_start(request, session, error) < 0)
				return -1;
			replace_string(&lent, identify_lent(session));
		}
	}
	if (lent)
		strlist_add(variables, "SSH_AUTH_SOCK=" SOCKET_INSIDE);
	else
		caller_warn(
			&request->caller,
			"%s has no ssh agent: whoever started it had none, or that one is gone; start one, and pass "
			"--ssh-agent again",
			session->name);
	return 0;
}
