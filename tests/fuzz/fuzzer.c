/* What libFuzzer calls. FUZZ_TARGET names the target. */
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static FuzzFunction *find_target(void)
{
	for (size_t i = 0; i < fuzz_target_count; i++)
		if (text_equal(fuzz_targets[i].name, getenv("FUZZ_TARGET")))
			return fuzz_targets[i].run;
	fuzz_fail("FUZZ_TARGET names a target", __FILE__, __LINE__);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static FuzzFunction *run;
	/* With no room to spare, so that a read past the end is seen. */
	_cleanup_(buffer_clear) Buffer input = { .data = xcalloc(1, size + 1), .size = size, .capacity = size + 1 };

	if (!run)
		run = find_target();
	memcpy(input.data, data, size);
	run(&input);
	return 0;
}
