#include "mcp/e2b/e2b.h"

#include "mcp/e2b/tools.h"

const MappedSet e2b_set = {
	.name = "e2b",
	.instructions =
		"A sandbox is an isolated Linux environment on the user's own machine. Call sandbox_create, and pass "
		"its sandboxId to every other tool. Work under /home/user. A sandbox expires after 5 minutes unless "
		"you give timeoutMs, call sandbox_keep_alive or pause it; sandbox_resume brings an expired one's "
		"files back. They stay on the user's disk, so call sandbox_kill when you are done. It has only the "
		"network that the user gave this server. When a connection is refused, a warning names the flag "
		"that allows it: tell the user, since no tool can.",
	.tables = (const MappedTool *const[]){ e2b_lifecycle_tools, e2b_url_tools, e2b_command_tools, e2b_file_tools,
					       e2b_git_tools, NULL },
	.lenient = true,
	.review = e2b_review,
};
