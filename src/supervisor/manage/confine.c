#include "src/supervisor/manage/confine.h"

#include "src/base/path.h"

int confine_request(const Request *request, Error *error)
{
	const char *own = json_get_string(request->params, "confined_to");
	const Sandbox *sandbox = request->sandbox;

	if (!own || !sandbox || path_below(own, sandbox->path) || path_below(sandbox->path, own))
		return 0;
	return error_set(error, ERROR_USAGE, "the sandbox %s is of a project outside %s", sandbox->id, own);
}
