#include "overlay/numbers.h"

void numbers_clear(Numbers *numbers)
{
	free(numbers->items);
	*numbers = (Numbers){ 0 };
}

void numbers_add_layers(Numbers *numbers, const LayerList *layers)
{
	for (size_t i = 0; i < layers->count; i++)
		*ARRAY_PUSH(numbers) = layers->items[i];
}

void numbers_add_texts(Numbers *numbers, const StringList *texts)
{
	ARRAY_FOREACH(text, texts) {
		char *end = *text;

		for (int64_t number; (number = strtoll(end, &end, 10)) > 0 && (*end == ' ' || !*end);)
			*ARRAY_PUSH(numbers) = number;
	}
}

static int compare_numbers(const void *a, const void *b)
{
	return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

void numbers_sort(Numbers *numbers)
{
	size_t kept = 0;

	array_sort(numbers->items, numbers->count, sizeof(int64_t), compare_numbers);
	ARRAY_FOREACH(number, numbers)
		if (kept == 0 || *number != numbers->items[kept - 1])
			numbers->items[kept++] = *number;
	numbers->count = kept;
}

bool numbers_have(const Numbers *sorted, int64_t number)
{
	return sorted->count > 0 && bsearch(&number, sorted->items, sorted->count, sizeof(int64_t), compare_numbers);
}

void numbers_subtract(Numbers *numbers, Numbers *others)
{
	_cleanup_(numbers_clear) Numbers all = TAKE_STRUCT(*numbers);

	numbers_sort(&all);
	numbers_sort(others);
	ARRAY_FOREACH(number, &all)
		if (!numbers_have(others, *number))
			*ARRAY_PUSH(numbers) = *number;
}
