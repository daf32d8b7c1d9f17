#include "src/base/path.h"

#include <errno.h>
#include <string.h>

#include "src/base/buffer.h"
#include "src/base/memory.h"

static int rank(char character)
{
	if (character == '\0')
		return 0;
	return character == '/' ? 1 : (unsigned char)character + 1;
}

int path_compare(const char *a, const char *b)
{
	while (*a && *a == *b) {
		a++;
		b++;
	}
	return rank(*a) - rank(*b);
}

char *path_join(const char *directory, const char *name)
{
	size_t length = strlen(directory);
	char *joined = xmalloc(length + strlen(name) + 2);
	char *end = stpcpy(joined, directory);

	if (length > 0 && *name && directory[length - 1] != '/')
		*end++ = '/';
	stpcpy(end, name);
	return joined;
}

const char *path_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

char *path_parent(const char *path)
{
	const char *slash = strrchr(path, '/');

	if (slash == path)
		return xstrdup("/");
	return xstrndup(path, slash ? (size_t)(slash - path) : 0);
}

bool path_strip_last(char *path)
{
	if (!*path)
		return false;
	char *slash = strrchr(path, '/');
	*(slash ? slash : path) = '\0';
	return true;
}

const char *path_below(const char *path, const char *directory)
{
	size_t length = strlen(directory);

	if (strncmp(path, directory, length) != 0)
		return NULL;
	if (length == 0 || directory[length - 1] == '/' || path[length] == '\0')
		return path + length;
	return path[length] == '/' ? path + length + 1 : NULL;
}

char *path_absolute(const char *directory, const char *path)
{
	_cleanup_free_ char *joined = path_join(path[0] == '/' ? "" : directory, path);
	Buffer result = { 0 };
	char *rest = joined;

	for (const char *part; (part = strsep(&rest, "/"));) {
		if (strcmp(part, "..") == 0) {
			const char *slash = strrchr(buffer_text(&result), '/');
			buffer_truncate(&result, slash ? (size_t)(slash - result.data) : 0);
		} else if (*part && strcmp(part, ".") != 0) {
			buffer_append_char(&result, '/');
			buffer_append_text(&result, part);
		}
	}
	if (result.size == 0)
		buffer_append_char(&result, '/');
	return buffer_take(&result);
}

char *path_real(const char *path)
{
	char *real = realpath(path, NULL);

	if (!real && errno == ENOMEM)
		out_of_memory();
	return real;
}

bool path_has_part(const char *path, const char *part)
{
	size_t length = strlen(part);

	for (const char *at = path; (at = strstr(at, part)); at++)
		if ((at == path || at[-1] == '/') && (at[length] == '\0' || at[length] == '/'))
			return true;
	return false;
}

char *path_escape_colons(const char *path)
{
	char *escaped = xmalloc(2 * strlen(path) + 1);
	char *end = escaped;

	for (; *path; *end++ = *path++)
		if (*path == ':' || *path == '\\')
			*end++ = '\\';
	*end = '\0';
	return escaped;
}
