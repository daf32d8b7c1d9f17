/* A program's output to its terminal. Where the reads fall must not matter, and leaving must undo every mode. */
#include "src/base/screen.h"

#include "tests/fuzz/fuzz.h"

static bool is_same(const Buffer *a, const Buffer *b)
{
	return a->size == b->size && memcmp(buffer_text(a), buffer_text(b), a->size) == 0;
}

void fuzz_screen(Buffer *input)
{
	_cleanup_(buffer_clear) Buffer drawn = { 0 };
	_cleanup_(buffer_clear) Buffer drawn_in_steps = { 0 };
	_cleanup_(buffer_clear) Buffer entry = { 0 };
	_cleanup_(buffer_clear) Buffer entry_in_steps = { 0 };
	_cleanup_(buffer_clear) Buffer leaving = { 0 };
	_cleanup_(buffer_clear) Buffer left = { 0 };
	size_t step = fuzz_choice(input) % 8 + 1;
	Screen whole = { 0 };
	Screen in_steps = { 0 };
	Screen fresh = { 0 };

	screen_scan(&whole, input->data, input->size, &drawn);
	for (size_t at = 0; at < input->size; at += step)
		screen_scan(&in_steps, input->data + at, MIN(step, input->size - at), &drawn_in_steps);
	screen_enter(&whole, &entry);
	screen_enter(&in_steps, &entry_in_steps);
	REQUIRE(is_same(&drawn, &drawn_in_steps) && is_same(&entry, &entry_in_steps));

	screen_scan(&fresh, entry.data, entry.size, NULL);
	screen_leave(&fresh, &leaving);
	screen_scan(&fresh, leaving.data, leaving.size, NULL);
	screen_enter(&fresh, &left);
	REQUIRE(left.size == 0);
}
