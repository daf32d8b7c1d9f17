#include "src/mission/broker/server/forge_push.h"

#include "src/base/text.h"

#define HEX_DIGITS "0123456789abcdef"
#define LENGTH_SIZE 4
#define PACKET_MAX 65520
#define FLUSH "0000"
#define REF_LENGTH_MAX 1024
#define BRANCHES "refs/heads/"

void push_clear(Push *push)
{
	ARRAY_FOREACH(command, &push->commands)
		free(command->ref);
	free(push->commands.items);
	*push = (Push){ 0 };
}

/* What follows an id of SHA-1 or SHA-256; or NULL. */
static const char *after_id(const char *text)
{
	size_t length = strspn(text, HEX_DIGITS);

	return length == 40 || length == 64 ? text + length : NULL;
}

/* A forge checks the rest of git's rules. These keep the name from leading out of its directory. */
static bool is_ref(const char *ref)
{
	for (const char *byte = ref; *byte; byte++)
		if ((unsigned char)*byte <= ' ' || strchr("\\\x7f", *byte))
			return false;
	return *ref && strlen(ref) <= REF_LENGTH_MAX && !strstr(ref, "..") && !strstr(ref, "//") &&
	       !strstr(ref, "/.") && !text_ends_with(ref, "/");
}

static bool read_command(Push *push, const char *line)
{
	const char *gap = after_id(line);
	const char *end = gap && *gap == ' ' ? after_id(gap + 1) : NULL;

	if (!end || *end != ' ' || end - (gap + 1) != gap - line || !is_ref(end + 1))
		return false;
	*ARRAY_PUSH(&push->commands) =
		(PushCommand){ .ref = xstrdup(end + 1), .deletes = gap + 1 + strspn(gap + 1, "0") == end };
	return true;
}

static bool read_line(Push *push, const char *data, size_t size)
{
	size -= size > 0 && data[size - 1] == '\n';
	_cleanup_free_ char *line = xstrndup(data, size);
	const char *shallow = text_after(line, "shallow ");
	size_t length = strlen(line);

	if (shallow)
		return length == size && text_equal(after_id(shallow), "");
	if (length < size) {
		_cleanup_free_ char *capabilities = xstrndup(data + length + 1, size - length - 1);

		if (push->commands.count > 0 || length + 1 + strlen(capabilities) < size)
			return false;
		push->has_options = strstr(capabilities, "push-options");
		push->has_sideband = strstr(capabilities, "side-band-64k");
		push->wants_report = strstr(capabilities, "report-status");
	}
	return read_command(push, line);
}

PushState push_read(Push *push, const Buffer *body)
{
	while (push->state == PUSH_INCOMPLETE && body->size - push->offset >= LENGTH_SIZE) {
		const char *packet = body->data + push->offset;
		char digits[LENGTH_SIZE + 1] = { 0 };

		memcpy(digits, packet, LENGTH_SIZE);
		size_t size = strtoul(digits, NULL, 16);
		bool sound = strspn(digits, HEX_DIGITS) == LENGTH_SIZE && size > LENGTH_SIZE && size <= PACKET_MAX &&
			     push->offset + size + LENGTH_SIZE <= PUSH_COMMANDS_MAX;

		if (sound && body->size - push->offset < size)
			break;
		if (sound && read_line(push, packet + LENGTH_SIZE, size - LENGTH_SIZE))
			push->offset += size;
		else
			push->state = text_equal(digits, FLUSH) ? PUSH_COMPLETE : PUSH_MALFORMED;
	}
	return push->state;
}

/* Allocated; NULL if there is nothing against it. */
static char *object_to(const Push *push, const PushCommand *command, const char *prefix)
{
	const char *branch = text_after(command->ref, BRANCHES);

	/* With these, GitLab merges and Gitea changes settings. */
	if (push->has_options)
		return xstrdup("push options are not passed on");
	if (command->deletes)
		return xstrdup("a session cannot delete a ref");
	if (!branch)
		return xstrdup("a session can push only branches");
	if (!text_after(branch, prefix))
		return xasprintf("a session can push only to branches that start with %s", prefix);
	return NULL;
}

bool push_is_allowed(const Push *push, const char *prefix)
{
	ARRAY_FOREACH(command, &push->commands) {
		_cleanup_free_ char *objection = object_to(push, command, prefix);

		if (objection)
			return false;
	}
	return push->state == PUSH_COMPLETE;
}

static void write_packet(Buffer *out, const char *band, const char *text)
{
	buffer_printf(out, "%04zx%s%s", LENGTH_SIZE + strlen(band) + strlen(text), band, text);
}

/* In a side band, each line of the report is a packet within a packet. NULL ends the report. */
static void report(const Push *push, const char *line, Buffer *answer)
{
	_cleanup_(buffer_clear) Buffer packet = { 0 };

	if (line)
		write_packet(&packet, "", line);
	else
		buffer_append_text(&packet, FLUSH);
	if (push->has_sideband)
		write_packet(answer, "\1", packet.data);
	else
		buffer_append_text(answer, packet.data);
}

void push_write_refusal(const Push *push, const char *prefix, Buffer *answer)
{
	report(push, "unpack ok\n", answer);
	ARRAY_FOREACH(command, &push->commands) {
		_cleanup_free_ char *objection = object_to(push, command, prefix);
		_cleanup_free_ char *line = xasprintf("ng %s ephrun: %s\n", command->ref,
						      objection ?: "another ref of this push was refused");

		report(push, line, answer);
	}
	report(push, NULL, answer);
	if (push->has_sideband)
		buffer_append_text(answer, FLUSH);
}
