#include "src/fleet/remote/errand.h"

#include "src/base/file.h"
#include "src/base/path.h"
#include "src/fleet/mirror/mirror.h"

/* In the twin's directory: the name of its run, and its init's pid. */
#define RUN RUNTIME_FOREIGN_PREFIX "run"
#define RUN_LENGTH_MAX 32

void errand_end(Errand *errand)
{
	if (errand->twin)
		session_release(errand->twin);
	if (errand->request)
		request_free(errand->request);
}

char *twin_path(const Session *twin, const char *name)
{
	_cleanup_free_ char *directory = launch_directory(twin->sandbox, twin->id);

	return path_join(directory, name);
}

static char *run_text(const Errand *errand)
{
	return xasprintf("%s %d", errand->run, (int)runtime_pid(errand->twin->runtime));
}

int errand_note_run(const Errand *errand, Error *error)
{
	_cleanup_free_ char *path = twin_path(errand->twin, RUN);
	_cleanup_free_ char *text = run_text(errand);

	return write_file(AT_FDCWD, path, text, strlen(text), 0600) < 0 ? error_errno(error, "cannot write %s", path)
									: 0;
}

bool errand_run_lives(const Errand *errand)
{
	_cleanup_free_ char *path = twin_path(errand->twin, RUN);
	_cleanup_(buffer_clear) Buffer noted = { 0 };

	session_reap(errand->twin);
	if (!errand->twin->runtime || read_file(AT_FDCWD, path, KIB, &noted) < 0)
		return false;
	_cleanup_free_ char *text = run_text(errand);
	return text_equal(text, buffer_text(&noted));
}

int errand_find_twin(LinkRequest *call, Errand *errand, Error *error)
{
	*errand = (Errand){ .call = call, .run = json_get_string(call->params, "run") };
	if (!errand->run || strlen(errand->run) > RUN_LENGTH_MAX)
		return error_set(error, ERROR_USAGE, "the call names no run");
	errand->twin = mirror_find_twin(call->supervisor, call->node, call->params, error);
	if (!errand->twin)
		return -1;
	lock_take(&errand->twin->lock);
	return errand->twin->closed ? error_set(error, ERROR_UNAVAILABLE, "the session has just been closed") : 0;
}

int errand_find_run(LinkRequest *call, Errand *errand, Error *error)
{
	if (errand_find_twin(call, errand, error) < 0)
		return -1;
	if (errand_run_lives(errand))
		return 0;
	call->details = json_new(JSON_OBJECT);
	json_set_boolean(call->details, "stopped", true);
	return error_set(error, ERROR_UNAVAILABLE, "the session has stopped");
}

int errand_make_request(Errand *errand, Error *error)
{
	errand->request = request_new_internal(errand->twin->sandbox, NULL, NULL);
	return request_load_settings(errand->request, error);
}

int errand_check_stream(const LinkRequest *call, LinkStream kind, Error *error)
{
	return call->stream_kind == kind ? 0 : error_set(error, ERROR_USAGE, "the call has the wrong kind of stream");
}
