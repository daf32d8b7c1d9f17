#include "src/http/transfer/range.h"

#include <string.h>
#include <strings.h>

#define UNIT "bytes="

/* False if there is no digit. A number that is too large reads as the largest. */
static bool read_number(const char **text, uint64_t *number)
{
	const char *start = *text;

	for (*number = 0; **text >= '0' && **text <= '9'; (*text)++)
		*number = *number >= UINT64_MAX / 10 ? UINT64_MAX : *number * 10 + (uint64_t)(**text - '0');
	return *text != start;
}

Range range_parse(const char *header, uint64_t size)
{
	const Range whole = { RANGE_WHOLE, 0, size };
	const Range none = { RANGE_UNSATISFIABLE, 0, 0 };
	uint64_t first;
	uint64_t last;

	if (!header || strncasecmp(header, UNIT, strlen(UNIT)) != 0)
		return whole;
	header += strlen(UNIT);
	bool has_first = read_number(&header, &first);
	if (*header++ != '-')
		return whole;
	bool has_last = read_number(&header, &last);
	if (header[strspn(header, " \t")] || (!has_first && !has_last) || (has_last && last < first))
		return whole;
	if (has_first && first < size)
		return (Range){ RANGE_PART, first, (has_last && last < size ? last + 1 : size) - first };
	if (has_first || last == 0)
		return none;
	return size == 0 ? whole : (Range){ RANGE_PART, size - MIN(last, size), MIN(last, size) };
}
