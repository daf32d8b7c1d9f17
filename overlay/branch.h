/* The guard `branch_changed`: work belongs to the git branch that it began on. */
#pragma once

#include "overlay/checkout.h"

/* Refuses if the checkout, at @now, has left the branch of work that began at @origin. @work names that work. */
int branch_check_checkout(const Checkout *checkout, const GitHead *origin, const GitHead *now, const char *work,
			  Error *error);
/* The refusal itself. @who has moved to @now. */
int branch_refuse(const char *who, const GitHead *origin, const GitHead *now, const char *work, Error *error);
