#include "src/supervisor/store/label.h"

#include <stdio.h>

#include "src/base/file.h"
#include "src/base/path.h"

/* Its fields each end with a NUL, since a path may hold any other byte. */
#define LABEL_FILE "label"
#define LABEL_MAX (64 * KIB)

enum {
	FIELD_CHECKOUT, /* empty for none */
	FIELD_TENANT,
	FIELD_CREATED,
	FIELD_READY,
	FIELD_IMAGE,
	/* Only those of a sandbox with no checkout go on. */
	FIELD_NAME,
	FIELD_MAKER,
	/* And only a mirror's. */
	FIELD_ORIGIN,
	FIELD_PLACE,
	FIELD_COUNT,
};

int label_write(Sandbox *sandbox, Error *error)
{
	_cleanup_(buffer_clear) Buffer label = { 0 };
	_cleanup_(buffer_clear) Buffer former = { 0 };
	_cleanup_free_ char *image = sandbox_image(sandbox);
	const Stack *stack = sandbox->stack;

	buffer_printf(&label, "%s%c%s%c%lld%c%d%c%s%c", sandbox_checkout(sandbox) ?: "", 0, sandbox->tenant, 0,
		      (long long)sandbox->created_ms, 0, (int)sandbox->ready, 0, image ? image : "", 0);
	if (!sandbox->has_checkout)
		buffer_printf(&label, "%s%c%s%c", sandbox->name ?: "", 0, sandbox->maker ?: "", 0);
	if (sandbox->origin)
		buffer_printf(&label, "%s%c%s%c", sandbox->origin, 0, sandbox->path, 0);
	if (read_file(stack->fd, LABEL_FILE, LABEL_MAX, &former) == 0 && former.size == label.size &&
	    memcmp(former.data, label.data, label.size) == 0)
		return 0;
	if (write_file(stack->fd, LABEL_FILE ".new", label.data, label.size, 0600) < 0 ||
	    renameat(stack->fd, LABEL_FILE ".new", stack->fd, LABEL_FILE) < 0)
		return error_errno(error, "cannot write %s/" LABEL_FILE, stack->directory);
	return 0;
}

static char *copy_field(const char *field)
{
	return field && *field ? xstrdup(field) : NULL;
}

Sandbox *label_read(Supervisor *supervisor, const char *id)
{
	_cleanup_free_ char *path = xasprintf("%s/sandboxes/%s/" LABEL_FILE, supervisor->instance.state_directory, id);
	_cleanup_(buffer_clear) Buffer label = { 0 };
	const char *fields[FIELD_COUNT] = { 0 };
	size_t offset = 0;
	int64_t created_ms;

	if (read_file(AT_FDCWD, path, LABEL_MAX, &label) < 0)
		return NULL;
	for (size_t i = 0; i < FIELD_COUNT && (i < FIELD_NAME || !*fields[FIELD_CHECKOUT]); i++) {
		if (i == FIELD_ORIGIN && offset == label.size)
			break;
		if (offset >= label.size || !memchr(label.data + offset, 0, label.size - offset))
			return NULL;
		fields[i] = label.data + offset;
		offset += strlen(fields[i]) + 1;
	}
	const char *checkout = *fields[FIELD_CHECKOUT] ? fields[FIELD_CHECKOUT] : NULL;
	if ((checkout && *checkout != '/') || !parse_integer(fields[FIELD_CREATED], &created_ms))
		return NULL;
	Sandbox *sandbox = sandbox_new(supervisor, id, checkout, fields[FIELD_TENANT], created_ms);
	sandbox->ready = text_equal(fields[FIELD_READY], "1");
	sandbox->image = copy_field(fields[FIELD_IMAGE]);
	sandbox->name = copy_field(fields[FIELD_NAME]);
	sandbox->maker = copy_field(fields[FIELD_MAKER]);
	sandbox_set_origin(sandbox, fields[FIELD_ORIGIN], fields[FIELD_PLACE]);
	return sandbox;
}
