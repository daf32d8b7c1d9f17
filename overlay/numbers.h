/* A set of the numbers that name layers or sessions. It is filled in any order, and sorted before it is asked. */
#pragma once

#include "overlay/stack.h"

/* Starts as { 0 }. */
typedef struct Numbers {
	int64_t *items;
	size_t count;
	size_t capacity;
} Numbers;

void numbers_clear(Numbers *numbers);
void numbers_add_layers(Numbers *numbers, const LayerList *layers);
/* Each of @texts is a number, or several with spaces between. Anything else adds nothing. */
void numbers_add_texts(Numbers *numbers, const StringList *texts);
/* Also drops repeats. */
void numbers_sort(Numbers *numbers);
bool numbers_have(const Numbers *sorted, int64_t number);
/* Sorts both. */
void numbers_subtract(Numbers *numbers, Numbers *others);
