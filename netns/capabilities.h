/* For the helpers that face a network. */
#pragma once

#include <sys/capability.h>

static inline int drop_capabilities(void)
{
	cap_t none = cap_init();
	int result = none ? cap_set_proc(none) : -1;

	cap_free(none);
	return result;
}
