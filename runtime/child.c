#include "runtime/child.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>

#include "src/base/macro.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

pid_t child_start(int (*function)(void *), void *argument, int flags, int *pidfd)
{
	_Alignas(16) char stack[32 * KIB];
	sigset_t all;
	sigset_t former;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &former);
	pid_t pid = clone(function, stack + sizeof(stack), CLONE_VM | CLONE_VFORK | SIGCHLD | flags, argument, pidfd);
	int saved = errno;
#ifdef __SANITIZE_ADDRESS__
	/* The frames that exec never returned from left their guards behind. */
	ASAN_UNPOISON_MEMORY_REGION(stack, sizeof(stack));
#endif
	pthread_sigmask(SIG_SETMASK, &former, NULL);
	errno = saved;
	return pid;
}
