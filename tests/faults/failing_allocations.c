/*
 * Preloaded into ephrund. While the file in $FAILING_ALLOCATIONS is armed, the next allocation from a place that has
 * not failed yet fails, and disarms it. A place is the innermost frames of the call stack: see place_of_caller().
 */
#define _GNU_SOURCE
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <pwd.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define PLACES_MAX 65536
#define FRAMES_MAX 48
#define LIBRARY_FRAMES 6
#define PROGRAM_FRAMES 2

/* failing_allocations.py knows this layout. */
typedef struct Control {
	atomic_int armed;
	atomic_int to_pass; /* new places to let go by first */
	atomic_int place_count;
	int spare;
	_Atomic uint64_t places[PLACES_MAX];
} Control;

/* NOLINTBEGIN(bugprone-reserved-identifier): glibc's own names for its allocator */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *pointer, size_t size);
/* NOLINTEND(bugprone-reserved-identifier) */

static Control *control;
static uintptr_t program_start, program_end;
static _Thread_local bool looking __attribute__((tls_model("initial-exec")));

/* The program comes first. */
static int note_program(struct dl_phdr_info *object, size_t size, void *context)
{
	(void)size, (void)context;
	program_start = object->dlpi_addr;
	for (int i = 0; i < object->dlpi_phnum; i++)
		if (object->dlpi_phdr[i].p_type == PT_LOAD)
			program_end = object->dlpi_addr + object->dlpi_phdr[i].p_vaddr + object->dlpi_phdr[i].p_memsz;
	return 1;
}

__attribute__((constructor)) static void open_control(void)
{
	const char *path = getenv("FAILING_ALLOCATIONS");
	int fd = path && strcmp(program_invocation_short_name, "ephrund") == 0 ? open(path, O_RDWR | O_CLOEXEC) : -1;
	void *frame;

	if (fd < 0)
		return;
	/* glibc 2.36 follows a null pointer if it lacks the memory for its first look at nsswitch.conf. */
	getpwuid(geteuid());
	/* The first call loads the unwinder, which allocates. */
	backtrace(&frame, 1);
	dl_iterate_phdr(note_program, NULL);
	void *mapping = mmap(NULL, sizeof(Control), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
	control = mapping == MAP_FAILED ? NULL : mapping;
}

/* A digest of the innermost frames in libraries and the innermost ones in the program, the same in every run. */
__attribute__((always_inline)) static inline uint64_t place_of_caller(void)
{
	void *frames[FRAMES_MAX];
	int count = backtrace(frames, FRAMES_MAX);
	uint64_t digest = 1;

	for (int i = 1, in_program = 0; i < count && in_program < PROGRAM_FRAMES; i++) {
		uintptr_t address = (uintptr_t)frames[i];

		if (address >= program_start && address < program_end) {
			in_program++;
			digest = digest * 1000003 + address - program_start;
		} else if (i <= LIBRARY_FRAMES) {
			digest = digest * 1000003 + address % 4096;
		}
	}
	return digest ? digest : 1;
}

static bool is_new(uint64_t place)
{
	for (size_t i = place % PLACES_MAX;; i = (i + 1) % PLACES_MAX) {
		uint64_t found = 0;

		if (atomic_compare_exchange_strong(&control->places[i], &found, place))
			return ++control->place_count > 0;
		if (found == place)
			return false;
	}
}

__attribute__((always_inline)) static inline bool fails(void)
{
	if (!control || !control->armed || looking)
		return false;
	looking = true;
	bool chosen = is_new(place_of_caller()) && control->to_pass-- <= 0 && atomic_exchange(&control->armed, 0);
	looking = false;
	if (chosen)
		errno = ENOMEM;
	return chosen;
}

void *malloc(size_t size)
{
	return fails() ? NULL : __libc_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
	return fails() ? NULL : __libc_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
	return size > 0 && fails() ? NULL : __libc_realloc(ptr, size);
}
