#include "src/mission/broker/forge_kind.h"

#include "src/base/text.h"

/* clang-format off */

static const ForgeRoute github_routes[] = {
	{ "GET", "", NULL },
	{ "GET", "/branches", NULL },
	{ "GET", "/labels", NULL },
	{ "GET", "/issues", NULL },
	{ "GET", "/issues/#", NULL },
	{ "GET", "/issues/#/comments", NULL },
	{ "GET", "/pulls", NULL },
	{ "GET", "/pulls/#", NULL },
	{ "GET", "/pulls/#/comments", NULL },
	{ "GET", "/pulls/#/commits", NULL },
	{ "GET", "/pulls/#/files", NULL },
	{ "GET", "/pulls/#/reviews", NULL },
	{ "GET", "/pulls/#/reviews/#/comments", NULL },
	{ "GET", "/commits/@/status", NULL },
	{ "GET", "/commits/@/check-runs", NULL },
	{ "GET", "/check-runs/#", NULL },
	{ "GET", "/check-runs/#/annotations", NULL },
	{ "GET", "/actions/runs", NULL },
	{ "GET", "/actions/runs/#", NULL },
	{ "GET", "/actions/runs/#/jobs", NULL },
	{ "POST", "/issues/#/comments", "body" },
	{ "POST", "/pulls", "title body head base draft" },
	{ "POST", "/pulls/#/comments/#/replies", "body" },
	{ "PATCH", "/pulls/#", "title body" },
	{ 0 },
};

static const ForgeRoute gitlab_routes[] = {
	{ "GET", "", NULL },
	{ "GET", "/repository/branches", NULL },
	{ "GET", "/labels", NULL },
	{ "GET", "/issues", NULL },
	{ "GET", "/issues/#", NULL },
	{ "GET", "/issues/#/notes", NULL },
	{ "GET", "/merge_requests", NULL },
	{ "GET", "/merge_requests/#", NULL },
	{ "GET", "/merge_requests/#/commits", NULL },
	{ "GET", "/merge_requests/#/diffs", NULL },
	{ "GET", "/merge_requests/#/discussions", NULL },
	{ "GET", "/merge_requests/#/notes", NULL },
	{ "GET", "/merge_requests/#/pipelines", NULL },
	{ "GET", "/repository/commits/@/statuses", NULL },
	{ "GET", "/pipelines", NULL },
	{ "GET", "/pipelines/#", NULL },
	{ "GET", "/pipelines/#/jobs", NULL },
	{ "POST", "/issues/#/notes", "body" },
	{ "POST", "/merge_requests", "title description source_branch target_branch" },
	{ "POST", "/merge_requests/#/notes", "body" },
	{ "PUT", "/merge_requests/#", "title description" },
	{ 0 },
};

static const ForgeRoute gitea_routes[] = {
	{ "GET", "", NULL },
	{ "GET", "/branches", NULL },
	{ "GET", "/labels", NULL },
	{ "GET", "/issues", NULL },
	{ "GET", "/issues/#", NULL },
	{ "GET", "/issues/#/comments", NULL },
	{ "GET", "/pulls", NULL },
	{ "GET", "/pulls/#", NULL },
	{ "GET", "/pulls/#/commits", NULL },
	{ "GET", "/pulls/#/files", NULL },
	{ "GET", "/pulls/#/reviews", NULL },
	{ "GET", "/pulls/#/reviews/#/comments", NULL },
	{ "GET", "/commits/@/status", NULL },
	{ "POST", "/issues/#/comments", "body" },
	{ "POST", "/pulls", "title body head base" },
	{ "PATCH", "/pulls/#", "title body" },
	{ 0 },
};

#define PULL "{\"title\": \"...\", \"body\": \"...\", \"head\": \"BRANCH\", \"base\": \"main\"}"
#define MERGE_REQUEST \
	"{\"title\": \"...\", \"description\": \"...\", \"source_branch\": \"BRANCH\", \"target_branch\": \"main\"}"

static const ForgeKind kinds[] = {
	{ "github", "x-access-token", "Bearer", "/api/v3", "repos", false, github_routes, "comments", "pulls", PULL },
	{ "gitlab", "oauth2", "Bearer", "/api/v4", "projects", true, gitlab_routes, "notes", "merge_requests", MERGE_REQUEST },
	{ "gitea", "oauth2", "token", "/api/v1", "repos", false, gitea_routes, "comments", "pulls", PULL },
	{ "forgejo", "oauth2", "token", "/api/v1", "repos", false, gitea_routes, "comments", "pulls", PULL },
};

/* clang-format on */

const ForgeKind *forge_kind_find(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (text_equal(kinds[i].name, name))
			return &kinds[i];
	return NULL;
}
