/*
 * RLIMIT_CORE and coredump_filter would pass to every session, and a process that is not dumpable cannot write the id
 * maps of a new user namespace. So the process stops being dumpable only as it dies.
 */
#include "src/base/core_dump.h"

#include <signal.h>
#include <sys/prctl.h>

#include "src/base/macro.h"

static void die_without_dump(int number)
{
	prctl(PR_SET_DUMPABLE, 0UL, 0UL, 0UL, 0UL);
	signal(number, SIG_DFL);
	raise(number);
}

void core_dump_forbid(void)
{
	static const int dumping[] = { SIGABRT, SIGBUS, SIGFPE,	 SIGILL,  SIGQUIT,
				       SIGSEGV, SIGSYS, SIGTRAP, SIGXCPU, SIGXFSZ };

	for (size_t i = 0; i < ARRAY_SIZE(dumping); i++) {
		struct sigaction former;

		if (sigaction(dumping[i], NULL, &former) == 0 && former.sa_handler == SIG_DFL)
			sigaction(dumping[i], &(struct sigaction){ .sa_handler = die_without_dump }, NULL);
	}
}
