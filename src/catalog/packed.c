/* Stands in for tables.c, in a program that has one thread. */
#include "src/catalog/packed.h"

#include "src/catalog/catalog.h"

const Operation *catalog_at(size_t index)
{
	static size_t relocated;

	if (index >= packed_operation_count)
		return NULL;
	for (; relocated < packed_starts[index + 1]; relocated++) {
		PackedWord *word = &packed_words[relocated];

		if (packed_word_kinds[relocated] == PACKED_TEXT)
			*word = (uintptr_t)&packed_text[*word];
		else if (packed_word_kinds[relocated] == PACKED_LIST)
			*word = (uintptr_t)&packed_words[*word];
	}
	return (const Operation *)&packed_words[packed_starts[index]];
}
