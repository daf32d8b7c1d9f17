#include "src/base/rest.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include "src/base/macro.h"

/* The kernel maps nothing else so close below the main thread's stack, and madvise() passes over what is not mapped. */
#define STACK_REACH (512 * KIB)
/* For this function's own frame, and that of madvise(). */
#define STACK_MARGIN (2 * KIB)

void rest_give_back_memory(void)
{
	char *in_use = (char *)__builtin_frame_address(0) - STACK_MARGIN;
	char *unused_end = in_use - (uintptr_t)in_use % (uintptr_t)sysconf(_SC_PAGESIZE);

	malloc_trim(0);
	madvise(unused_end - STACK_REACH, STACK_REACH, MADV_DONTNEED);
}
