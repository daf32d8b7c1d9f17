#include "src/fleet/link/machine.h"

#include <sched.h>
#include <sys/statvfs.h>

#include "runtime/image/store.h"
#include "src/base/file.h"
#include "src/base/text.h"
#include "src/fleet/link/advert.h"

static int64_t count_processors(void)
{
	cpu_set_t allowed;

	return sched_getaffinity(0, sizeof(allowed), &allowed) == 0 ? CPU_COUNT(&allowed)
								    : MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);
}

/* The number after @prefix at the start of the file, in thousandths; -1 if there is none. */
static int64_t read_first_number(const char *path, const char *prefix)
{
	_cleanup_(buffer_clear) Buffer content = { 0 };
	const char *start =
		read_file(AT_FDCWD, path, KIB, &content) < 0 ? NULL : text_after(buffer_text(&content), prefix);
	_cleanup_free_ char *word = start ? xstrndup(start, strcspn(start, " ")) : NULL;
	int64_t thousandths;

	return word && parse_thousandths(word, &thousandths) ? thousandths : -1;
}

static int64_t read_pressure(int64_t processors)
{
	static const char *const files[] = { "/proc/pressure/cpu", "/proc/pressure/memory", "/proc/pressure/io" };
	int64_t worst = -1;

	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		int64_t percent = read_first_number(files[i], "some avg10=");

		worst = MAX(worst, percent);
	}
	if (worst >= 0)
		return MIN(worst / 100, PRESSURE_MAX);
	/* The share of the load that has no processor. */
	int64_t load = read_first_number("/proc/loadavg", "");
	return load > processors * 1000 ? (load - processors * 1000) * PRESSURE_MAX / load : 0;
}

void machine_advertise(const char *state_directory, Node *node)
{
	_cleanup_(image_list_clear) ImageList images = { 0 };
	_cleanup_(strlist_clear) StringList faults = { 0 };
	Amounts *capacity = &node->capacity;
	int64_t processors = count_processors();
	struct statvfs disk;
	Error ignored;

	if (capacity->cpu_millis == 0)
		capacity->cpu_millis = processors * 1000;
	if (capacity->memory_bytes == 0)
		capacity->memory_bytes = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
	if (capacity->disk_bytes == 0 && statvfs(state_directory, &disk) == 0)
		capacity->disk_bytes = (int64_t)MIN((uint64_t)disk.f_blocks * disk.f_frsize, (uint64_t)AMOUNT_MAX);
	node->pressure = read_pressure(processors);
	if (image_list(state_directory, &images, &faults, &ignored) == 0)
		ARRAY_FOREACH(listed, &images)
			strlist_add_all(&node->images, &listed->image.names);
}
