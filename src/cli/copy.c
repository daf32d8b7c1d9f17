#include "src/cli/copy.h"

#include "src/base/path.h"
#include "src/base/text.h"
#include "src/client/call.h"

void copy_clear(Copy *copy)
{
	free(copy->session);
	strlist_clear(&copy->warnings);
}

Json *copy_params(const Copy *copy, const char *path)
{
	Json *params = json_copy(copy->cli->invocation.params);

	json_free(json_detach(params, "source"));
	json_free(json_detach(params, "destination"));
	json_set_string(params, "workspace_session_id", copy->session);
	json_set_string(params, "path", path);
	return params;
}

Json *copy_call(Copy *copy, OperationId operation, Json *params, Error *error)
{
	_cleanup_(call_clear) Call call =
		CALL_INIT(.instance = &copy->cli->instance, .operation = catalog_get(operation), .params = params);

	call_begin(&call, -1);
	call_finish(&call);
	json_free(params);
	if (!call.result)
		json_to_error(call.failure, error);
	return TAKE_POINTER(call.result);
}

char *copy_name(const char *source)
{
	_cleanup_free_ char *trimmed = xstrdup(source);

	for (size_t length = strlen(trimmed); length > 0 && trimmed[length - 1] == '/';)
		trimmed[--length] = '\0';
	const char *name = path_name(trimmed);
	return xstrdup(text_equal(name, ".") || text_equal(name, "..") ? "" : name);
}

int copy_skip(Copy *copy, const char *path)
{
	strlist_take(&copy->warnings, xasprintf("%s is a socket, a FIFO or a device, and was not copied", path));
	return 0;
}

int copy_check_depth(const char *path, unsigned depth, Error *error)
{
	if (depth < COPY_DEPTH_MAX)
		return 0;
	return error_set(error, ERROR_LIMIT, "cannot copy %.600s: it is more than %d directories deep", path,
			 COPY_DEPTH_MAX);
}
