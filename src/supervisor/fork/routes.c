#include "src/supervisor/fork/handlers.h"
#include "src/supervisor/retry.h"

int fork_find_earlier(const Request *request, const char *event, char **detail, Error *error)
{
	Deed deed = { 0 };
	int found = retry_find_deed(request, event, &deed, error);

	*detail = deed.detail;
	return MIN(found, 0);
}

const Route fork_routes[OPERATION_COUNT] = {
	[OPERATION_FORK] = { op_fork },		[OPERATION_CHECKPOINT] = { op_checkpoint },
	[OPERATION_ROLLBACK] = { op_rollback }, [OPERATION_COMPARE] = { op_compare },
	[OPERATION_KEEP] = { op_keep },
};
