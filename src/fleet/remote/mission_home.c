#include "src/fleet/remote/mission_home.h"

#include "src/base/file.h"
#include "src/base/path.h"
#include "src/fleet/link/nodes.h"
#include "src/fleet/mirror/mirror.h"
#include "src/fleet/remote/protocol.h"
#include "src/fleet/remote/satchel.h"
#include "src/fleet/remote/tether.h"

/* In either side's session directory, once the twin has had the home. The owner's was written when they last agreed. */
#define AGREED RUNTIME_FOREIGN_PREFIX "home-agreed"
#define SILENCE_MAX_MS (5 * MINUTE_MS)

/* Both sides hold a session's lock while they use the stream. */
static void limit_silence(int stream)
{
	const struct timeval patience = { .tv_sec = SILENCE_MAX_MS / SECOND_MS };

	setsockopt(stream, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	setsockopt(stream, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
}

static int exchange(Session *session, const char *mark, bool pull, Error *error)
{
	_cleanup_close_ int home = open(session->kept_home, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	_cleanup_json_ Json *params = json_new(JSON_OBJECT);
	const LinkCall call = { .node = session->terms.node,
				.method = METHOD_HOME,
				.params = params,
				.timeout_ms = LONG_CALL_TIMEOUT_MS,
				.stream = LINK_BYTES };
	struct stat agreed = { 0 };
	Error failure;

	if (home < 0)
		return error_errno(error, "cannot open %s", session->kept_home);
	if (link_known_epoch(session->sandbox->supervisor, session->terms.node) == 0)
		return node_is_away(session->terms.node, error);
	mirror_address(session, params);
	json_set_string(params, "run", "");
	json_set_boolean(params, "pull", pull);
	_cleanup_(link_pending_freep) LinkPending *pending = link_begin(session->sandbox->supervisor, &call, error);
	if (!pending)
		return -1;
	_cleanup_close_ int stream = link_take_stream(pending);
	stat(mark, &agreed);
	limit_silence(stream);
	jobs_step_aside(session->sandbox->supervisor->jobs);
	int result =
		pull ? satchel_receive(stream, home, false, error) : satchel_send(stream, home, &agreed.st_mtim, error);
	jobs_step_in(session->sandbox->supervisor->jobs);
	if (result < 0 && error->code != ERROR_UNAVAILABLE)
		return -1;
	if (result < 0)
		close_fd(&stream);
	_cleanup_json_ Json *answer = link_finish(pending, NULL, &failure);
	if (!answer)
		*error = failure;
	if (!answer || result < 0)
		return -1;
	return write_file(AT_FDCWD, mark, "\n", 1, 0600) < 0 ? error_errno(error, "cannot write %s", mark) : 0;
}

static char *mark_of(const Session *session)
{
	_cleanup_free_ char *directory = launch_directory(session->sandbox, session->id);

	return path_join(directory, AGREED);
}

int mission_home_send(Session *session, Error *error)
{
	_cleanup_free_ char *mark = session->kept_home ? mark_of(session) : NULL;

	if (mark && exchange(session, mark, false, error) < 0)
		return error_context(error, "cannot send the mission's home to the node %s", session->terms.node);
	return 0;
}

int mission_home_fetch(Session *session, Error *error)
{
	_cleanup_free_ char *mark = session->kept_home ? mark_of(session) : NULL;

	if (mark && access(mark, F_OK) == 0 && exchange(session, mark, true, error) < 0)
		return error_context(error, "the mission's home has not come back from the node %s",
				     session->terms.node);
	return 0;
}

int mission_home_serve(LinkRequest *call, Session *twin, Error *error)
{
	_cleanup_free_ char *path = launch_directory(twin->sandbox, twin->id);
	_cleanup_close_ int directory = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	_cleanup_close_ int home =
		directory < 0 ? -1 : open_beneath(directory, RUNTIME_HOME, O_RDONLY | O_DIRECTORY, 0);

	if (home < 0)
		return error_errno(error, "cannot open the session's home");
	limit_silence(call->stream);
	bool filled = faccessat(directory, AGREED, F_OK, 0) == 0;
	/* An empty one would take the place of the owner's. */
	if (json_get_boolean(call->params, "pull"))
		return filled ? satchel_send(call->stream, home, NULL, error)
			      : error_set(error, ERROR_NOT_FOUND, "the session there never had it");
	if (satchel_receive(call->stream, home, !filled, error) < 0)
		return -1;
	return write_file(directory, AGREED, "\n", 1, 0600) < 0 ? error_errno(error, "cannot write in %s", path) : 0;
}
