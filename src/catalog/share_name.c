#include "src/catalog/share_name.h"

#include <ctype.h>

#include "src/base/memory.h"
#include "src/base/text.h"

#define LABEL_MAX 63
#define HALF_DIGITS 16

char *share_name_choose(const char *chosen, Error *error)
{
	if (!chosen)
		return xasprintf("%s%s", random_hex(HALF_DIGITS).text, random_hex(HALF_DIGITS).text);
	_cleanup_free_ char *name = xstrdup(chosen);
	size_t length = strlen(name);

	for (size_t i = 0; i < length; i++)
		name[i] = (char)tolower((unsigned char)name[i]);
	if (length > 0 && length <= LABEL_MAX && strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-") == length &&
	    name[0] != '-' && name[length - 1] != '-')
		return TAKE_POINTER(name);
	error_set(error, ERROR_USAGE, "'%.100s' cannot be part of a host name", chosen);
	error_hint(error, "use 1 to %d letters, digits or '-', with no '-' first or last", LABEL_MAX);
	return NULL;
}
