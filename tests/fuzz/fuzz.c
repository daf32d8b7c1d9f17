#include "tests/fuzz/fuzz.h"

#include <stdio.h>
#include <sys/mman.h>

const FuzzTarget fuzz_targets[] = {
	{ "dns", fuzz_dns },	       { "forges", fuzz_forges },
	{ "formats", fuzz_formats },   { "git", fuzz_git },
	{ "http", fuzz_http },	       { "mcp", fuzz_mcp },
	{ "models", fuzz_models },     { "nspawn", fuzz_nspawn },
	{ "rules", fuzz_rules },       { "screen", fuzz_screen },
	{ "settings", fuzz_settings }, { "socket", fuzz_socket },
	{ "streams", fuzz_streams },   { "porcelain", fuzz_porcelain },
	{ "share", fuzz_share },       { "transfers", fuzz_transfers },
	{ "target", fuzz_target },     { "line", fuzz_line },
	{ "link", fuzz_link },	       { "changes", fuzz_changes },
	{ "guest", fuzz_guest },       { "reach", fuzz_reach },
	{ "trailer", fuzz_trailer },
};
const size_t fuzz_target_count = ARRAY_SIZE(fuzz_targets);

void fuzz_fail(const char *condition, const char *file, int line)
{
	fprintf(stderr, "%s:%d: it does not hold that %s\n", file, line, condition);
	abort();
}

uint8_t fuzz_choice(Buffer *input)
{
	uint8_t choice = (uint8_t)*buffer_text(input);

	buffer_consume(input, MIN(input->size, 1));
	return choice;
}

void fuzz_lines(const Buffer *input, StringList *lines)
{
	_cleanup_free_ char *copy = xstrdup(buffer_text(input));

	for (char *rest = copy; rest;)
		strlist_add(lines, strsep(&rest, "\n"));
}

const char *fuzz_file(const Buffer *content)
{
	static char path[32];
	static int fd = -1;

	if (fd < 0) {
		fd = memfd_create("fuzz", MFD_CLOEXEC);
		snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	}
	REQUIRE(ftruncate(fd, 0) == 0 && pwrite(fd, buffer_text(content), content->size, 0) == (ssize_t)content->size);
	return path;
}
