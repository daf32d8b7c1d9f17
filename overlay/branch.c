#include "overlay/branch.h"

int branch_refuse(const char *who, const GitHead *origin, const GitHead *now, const char *work, Error *error)
{
	_cleanup_free_ char *from = git_head_describe(origin);
	_cleanup_free_ char *to = git_head_describe(now);

	error_set(error, ERROR_BRANCH_CHANGED, "%s began on %s, but %s is now on %s, which does not descend from it",
		  work, from, who, to);
	return error_hint(error, "switch %s back to %s, or pass --any-branch to carry the work over", who, from);
}

int branch_check_checkout(const Checkout *checkout, const GitHead *origin, const GitHead *now, const char *work,
			  Error *error)
{
	bool no_repository = !now->branch[0] && !now->commit[0];

	if (!origin->commit[0] || no_repository)
		return 0;
	int left = git_checkout_left_branch(checkout->path, origin, now, error);
	return left <= 0 ? left : branch_refuse("the checkout", origin, now, work, error);
}
