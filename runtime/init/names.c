/*
 * Leads every resolver in a session to its name server: glibc's, musl's, c-ares, Go's and Java's all go by these three
 * files. One that is right as it is stays, since each cover is a mount.
 */
#include <ctype.h>
#include <sys/utsname.h>

#include "runtime/init/root.h"
#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/shortage.h"

#define FILE_MAX (64 * MIB)
#define RESOLVER_SETTINGS "/etc/resolv.conf"
#define HOSTS "/etc/hosts"
#define NAME_SWITCH "/etc/nsswitch.conf"
#define BLANKS " \t\r"

/* Gives what stands in place of @line: itself, another, or NULL for none. */
typedef const char *LineEdit(const char *line);

static bool read_inside(const Stage *stage, const char *path, Buffer *content)
{
	_cleanup_close_ int fd = stage_find(stage, path, O_RDONLY | O_NONBLOCK);

	return fd >= 0 && read_all(fd, FILE_MAX, content) == 0;
}

static int edit_lines(Stage *stage, const char *path, LineEdit *edit)
{
	_cleanup_(buffer_clear) Buffer content = { 0 };
	_cleanup_(buffer_clear) Buffer edited = { 0 };
	bool changed = false;

	if (!read_inside(stage, path, &content))
		return 0;
	for (char *rest = content.data, *line; (line = strsep(&rest, "\n"));) {
		const char *start = line + strspn(line, BLANKS);
		const char *result = edit(start);

		changed |= result != start;
		if (result && *result) {
			buffer_append_text(&edited, result);
			buffer_append_char(&edited, '\n');
		}
	}
	return changed ? stage_cover_file(stage, path, &edited, 0644) : 0;
}

/* With a name's real address a program would connect by address, which no rule for the name covers. */
static const char *keep_local_hosts(const char *line)
{
	static const char *const local[] = { "127.", "0.0.0.0", "::1 ", "::1\t", ":: ", "fe00:", "ff0" };

	for (size_t i = 0; i < ARRAY_SIZE(local); i++)
		if (text_after(line, local[i]))
			return line;
	return isxdigit((unsigned char)*line) || *line == ':' ? NULL : line;
}

/* Other sources speak to services of the host, and may end the search before it comes to DNS. */
static const char *keep_plain_sources(const char *line)
{
	const char *rest = text_after(line, "hosts:");

	if (!rest)
		return line;
	rest = text_after(rest + strspn(rest, BLANKS), "files");
	return rest && text_after(rest + strspn(rest, BLANKS), "dns") ? line : "hosts: files dns";
}

static int cover_resolver_settings(Stage *stage, const Buffer *content)
{
	_cleanup_(buffer_clear) Buffer former = { 0 };

	if (read_inside(stage, RESOLVER_SETTINGS, &former) && text_equal(buffer_text(&former), buffer_text(content)))
		return 0;
	if (stage_cover_file(stage, RESOLVER_SETTINGS, content, 0644) == 0)
		return 0;
	/* The host has no such file, and its /etc takes none. */
	if (errno == EROFS)
		return 0;
	if (errno_is_passing(errno))
		return -1;
	/* It is a link that dangles, as one into /run does. */
	_cleanup_close_ int etc = stage_find(stage, "/etc", O_PATH | O_DIRECTORY);
	_cleanup_free_ char *link = read_link(etc, path_name(RESOLVER_SETTINGS));
	if (!link)
		return -1;
	_cleanup_free_ char *target = path_absolute("/etc", link);
	return stage_cover_file(stage, target, content, 0644) < 0 && errno != EROFS ? -1 : 0;
}

static int lead_to(Stage *stage, const char *name_server)
{
	_cleanup_(buffer_clear) Buffer settings = { 0 };
	struct utsname system;

	buffer_printf(&settings, "nameserver %s\n", name_server);
	/* Or a refused name is tried again in the machine's domain. With ndots:0, musl too takes that line well. */
	if (uname(&system) == 0 && strchr(system.nodename, '.'))
		buffer_append_text(&settings, "search .\noptions ndots:0\n");
	if (cover_resolver_settings(stage, &settings) < 0 || edit_lines(stage, HOSTS, keep_local_hosts) < 0)
		return -1;
	return edit_lines(stage, NAME_SWITCH, keep_plain_sources);
}

/* An image has settings of its own, which mean nothing on the host's network. */
static int lead_to_host(Stage *stage)
{
	_cleanup_(buffer_clear) Buffer settings = { 0 };

	if (read_file(AT_FDCWD, RESOLVER_SETTINGS, FILE_MAX, &settings) < 0)
		return 0;
	return cover_resolver_settings(stage, &settings);
}

int names_adapt(Stage *stage, Error *error)
{
	const RuntimeSpec *spec = &stage->plan->spec;

	if ((spec->host_network && lead_to_host(stage) < 0) ||
	    (*spec->name_server && lead_to(stage, spec->name_server) < 0))
		return error_errno(error, "cannot give the session its settings for looking names up");
	return 0;
}
