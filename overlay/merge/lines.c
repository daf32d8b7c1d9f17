#include "overlay/merge/lines.h"

#include <git2.h>
#include <string.h>

#include "src/base/memory.h"

bool line_next(const Buffer *text, Line *line)
{
	const char *start = line->data ? line->data + line->size : buffer_text(text);
	size_t left = text->size - (size_t)(start - buffer_text(text));

	if (left == 0)
		return false;
	const char *newline = memchr(start, '\n', left);
	*line = (Line){ start, newline ? (size_t)(newline - start) + 1 : left, line->number + 1 };
	return true;
}

size_t lines_count(const Buffer *text)
{
	Line line = { 0 };

	while (line_next(text, &line))
		continue;
	return line.number;
}

void differences_clear(Differences *differences)
{
	free(differences->items);
	*differences = (Differences){ 0 };
}

/* A hunk counts from 1, but an empty side of it names the line before. */
static int add_difference(_unused_ const git_diff_delta *delta, const git_diff_hunk *hunk, void *context)
{
	Differences *differences = context;

	*ARRAY_PUSH(differences) = (Difference){
		.old_start = (size_t)hunk->old_start - (hunk->old_lines > 0),
		.old_count = (size_t)hunk->old_lines,
		.new_start = (size_t)hunk->new_start - (hunk->new_lines > 0),
		.new_count = (size_t)hunk->new_lines,
	};
	return 0;
}

int lines_compare(const char *before, size_t before_size, const char *after, size_t after_size,
		  Differences *differences, Error *error)
{
	git_diff_options options = { .version = GIT_DIFF_OPTIONS_VERSION, .flags = GIT_DIFF_FORCE_TEXT };

	if (git_diff_buffers(before, before_size, NULL, after, after_size, NULL, &options, NULL, NULL, add_difference,
			     NULL, differences) < 0)
		return libgit2_error("compare the lines", error);
	return 0;
}

int libgit2_error(const char *action, Error *error)
{
	const git_error *last = git_error_last();

	/* Its diff does not say so when it runs out of memory. */
	if (errno == ENOMEM)
		return error_errno(error, "cannot %s", action);
	return error_set(error, ERROR_FAILED, "cannot %s: %s", action, last ? last->message : "libgit2 failed");
}
