#include "src/fleet/driver/loss.h"

#include "src/base/file.h"
#include "src/base/path.h"
#include "src/fleet/driver/wire/places.h"
#include "src/supervisor/journal/journal.h"

/* In the session's directory. */
#define MARK RUNTIME_FOREIGN_PREFIX "guest-behind"
#define RECORD RUNTIME_FOREIGN_PREFIX "guest-lost"

static char *path_of(const Session *session, const char *name)
{
	_cleanup_free_ char *directory = launch_directory(session->sandbox, session->id);

	return path_join(directory, name);
}

int loss_plan(const Site *site, Blueprint *blueprint, Error *error)
{
	_cleanup_free_ char *path = path_join(site->directory, MARK);
	/* What an earlier runtime has left in it is still to be checked. */
	_cleanup_close_ int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	if (fd < 0)
		return error_errno(error, "cannot make %s", path);
	blueprint_bind(blueprint, path, HOME_BEHIND, false);
	return 0;
}

void loss_rule_out(const Session *session)
{
	_cleanup_free_ char *path = path_of(session, MARK);

	if (truncate(path, 0) < 0 && errno != ENOENT)
		supervisor_log("cannot empty %s: %s", path, strerror(errno));
}

void loss_check(const Session *session)
{
	_cleanup_free_ char *mark = path_of(session, MARK);
	_cleanup_free_ char *record = path_of(session, RECORD);
	struct stat status;

	if (stat(mark, &status) < 0 || status.st_size == 0)
		return;
	if (write_file(AT_FDCWD, record, "", 0, 0600) < 0) {
		supervisor_log("cannot record that the guest of %s has lost changes: %s", session->name,
			       strerror(errno));
		return;
	}
	if (!session->ephemeral)
		journal_note(session->sandbox, &(Event){ .name = "guest.lost", .session = session->name });
	loss_rule_out(session);
}

char *loss_describe(const Session *session)
{
	_cleanup_free_ char *path = path_of(session, RECORD);

	return access(path, F_OK) < 0
		       ? NULL
		       : xasprintf("the guest of the session %s ended too soon: " LOSS_TEXT, session->name);
}

void loss_forget(const Session *session)
{
	_cleanup_free_ char *path = path_of(session, RECORD);

	unlink(path);
}
