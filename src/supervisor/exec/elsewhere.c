#include "src/supervisor/exec/elsewhere.h"

static int refuse_fetch(_unused_ Request *request, Session *session, Error *error)
{
	error_set(error, ERROR_UNSUPPORTED, "%s is on the node %s, and this ephrun was built without the fleet",
		  session->name, session->terms.node);
	return error_hint(error, "use one that was configured without --disable-fleet");
}

static Runtime *refuse_launch(Request *request, Session *session, Error *error)
{
	refuse_fetch(request, session, error);
	return NULL;
}

static Runtime *find_nothing(_unused_ Sandbox *sandbox, const Workspace *workspace, _unused_ const Terms *terms,
			     Error *error)
{
	error_format(error, ERROR_NOT_FOUND, "%s does not run here", workspace->name);
	return NULL;
}

static bool is_nowhere(_unused_ Supervisor *supervisor, _unused_ const char *node)
{
	return false;
}

/* The other steps need a runtime. */
const Elsewhere *elsewhere = &(const Elsewhere){
	.launch = refuse_launch, .reconnect = find_nothing, .fetch = refuse_fetch, .is_here = is_nowhere
};
