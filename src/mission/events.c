#include "src/mission/events.h"

#include <inttypes.h>

#include "src/base/file.h"
#include "src/mission/directory/directory.h"
#include "src/supervisor/journal/journal.h"
#include "src/supervisor/registry.h"

/* Each byte of each of an event's few texts may be written as six. */
#define EVENT_LINE_MAX (32 * EVENT_TEXT_MAX)
#define BLOCK_SIZE (64 * KIB)
/* A crash can cost one end its note, and a power cut a few. */
#define ENDS_CHECKED 16

static void cut_texts(Json *event, size_t limit)
{
	for (size_t i = 0; i < json_count(event); i++) {
		Json *member = json_at(event, i);

		if (member->type == JSON_STRING && member->length > limit) {
			replace_string(&member->string, text_cut(member->string, limit));
			member->length = strlen(member->string);
		}
	}
}

/* Takes over @event. Escapes can make a text six times as long, and a tool's name is the agent's word too. */
static Json *fit_event(Json *event, size_t size)
{
	if (json_written_size(event) <= size)
		return event;
	_cleanup_json_ Json *whole = event;
	for (size_t limit = size / 2;; limit /= 2) {
		_cleanup_json_ Json *part = json_copy(whole);

		cut_texts(part, limit);
		if (json_written_size(part) <= size || limit == 0)
			return TAKE_POINTER(part);
	}
}

static int open_events(const Missions *missions, const Mission *mission, int flags, Error *error)
{
	_cleanup_free_ char *path = directory_path(missions->supervisor, mission->id, MISSION_EVENTS);
	int fd = open(path, flags | O_CLOEXEC, 0600);

	return fd < 0 ? error_errno(error, "cannot open %s", path) : fd;
}

/* Past the limit, only the few events that end a turn are kept. */
static void write_event(const Mission *mission, const Json *given, Buffer *lines)
{
	uint64_t size = (uint64_t)mission->progress.events_size + lines->size;
	bool ends = text_equal(json_get_string(given, "type"), "result");
	_cleanup_json_ Json *event = json_new(JSON_OBJECT);

	if (size >= MISSION_EVENTS_MAX && !ends)
		return;
	json_set_integer(event, "time_ms", wall_ms());
	json_set_integer(event, "turn", mission->progress.turn);
	json_set_all(event, given);
	cut_texts(event, EVENT_TEXT_MAX);
	if (size < MISSION_EVENTS_MAX && size + json_written_size(event) + 1 >= MISSION_EVENTS_MAX)
		json_set_boolean(event, "last_kept", true);
	json_write(lines, event);
	buffer_append_char(lines, '\n');
}

int mission_events_add(const Missions *missions, Mission *mission, const Json *events, Error *error)
{
	_cleanup_(buffer_clear) Buffer lines = { 0 };
	int64_t *size = &mission->progress.events_size;
	struct stat status;

	JSON_FOREACH(event, events)
		write_event(mission, event, &lines);
	if (lines.size == 0)
		return 0;
	_cleanup_close_ int fd = open_events(missions, mission, O_WRONLY | O_CREAT, error);
	if (fd < 0)
		return -1;
	if (fstat(fd, &status) < 0 || (status.st_size != *size && ftruncate(fd, *size) < 0))
		return error_errno(error, "cannot write the events of %s", mission->id);
	/* A power cut has taken the end of the file, which now reads as one line that is passed over. */
	if (status.st_size < *size && pwrite(fd, "\n", 1, *size - 1) < 0)
		return error_errno(error, "cannot write the events of %s", mission->id);
	if (lseek(fd, *size, SEEK_SET) < 0 || write_all(fd, lines.data, lines.size) < 0)
		return error_errno(error, "cannot write the events of %s", mission->id);
	*size += (int64_t)lines.size;
	return 0;
}

int mission_event_add(const Missions *missions, Mission *mission, Json *event, Error *error)
{
	_cleanup_json_ Json *events = json_new(JSON_ARRAY);

	json_append(events, event);
	return mission_events_add(missions, mission, events, error);
}

static int read_part(int fd, int64_t from, size_t size, Buffer *text, Error *error)
{
	ssize_t got = pread(fd, buffer_reserve(text, size), size, from);

	if (got < 0)
		return error_errno(error, "cannot read a mission's events");
	buffer_commit(text, (size_t)got);
	return 0;
}

int mission_events_read(const Missions *missions, const Mission *mission, int64_t *cursor, size_t size, Json *events,
			Json *cursors, Error *error)
{
	_cleanup_(buffer_clear) Buffer text = { 0 };
	int64_t left = mission->progress.events_size - *cursor;
	size_t used = 0;
	Error ignored;

	if (left < 0) {
		error_set(error, ERROR_USAGE, "%" PRId64 " is no cursor of %s", *cursor, mission->id);
		return error_hint(error, "use one that an earlier answer gave, or 0");
	}
	if (left == 0)
		return 0;
	_cleanup_close_ int fd = open_events(missions, mission, O_RDONLY, error);
	if (fd < 0 || read_part(fd, *cursor, MIN((size_t)left, size), &text, error) < 0)
		return -1;
	if (!memchr(text.data, '\n', text.size)) {
		buffer_truncate(&text, 0);
		if (read_part(fd, *cursor, MIN((size_t)left, EVENT_LINE_MAX), &text, error) < 0)
			return -1;
	}
	for (const char *end; used < size && (end = memchr(text.data + used, '\n', text.size - used));) {
		size_t length = (size_t)(end - text.data) - used;
		Json *event =
			used == 0 || used + length <= size ? json_parse(text.data + used, length, &ignored) : NULL;

		if (used > 0 && used + length > size)
			break;
		if (event)
			json_append(events, fit_event(event, size));
		used += length + 1;
		if (event && cursors)
			json_append(cursors, json_new_integer(*cursor + (int64_t)used));
	}
	/* With no line at all, the file is damaged here. */
	*cursor += used > 0 ? (int64_t)used : MIN(left, (int64_t)EVENT_LINE_MAX);
	return 0;
}

int mission_events_find_tail(const Missions *missions, const Mission *mission, int64_t count, int64_t *cursor,
			     Error *error)
{
	*cursor = mission->progress.events_size;
	if (*cursor == 0)
		return 0;
	_cleanup_close_ int fd = open_events(missions, mission, O_RDONLY, error);
	while (*cursor > 0) {
		_cleanup_(buffer_clear) Buffer block = { 0 };
		size_t size = MIN((size_t)*cursor, BLOCK_SIZE);

		*cursor -= (int64_t)size;
		if (fd < 0 || read_part(fd, *cursor, size, &block, error) < 0)
			return -1;
		for (size_t at = block.size; at > 0; at--) {
			if (block.data[at - 1] == '\n' && count-- == 0) {
				*cursor += (int64_t)at;
				return 0;
			}
		}
	}
	return 0;
}

void mission_note(const Missions *missions, const Mission *mission, const char *what)
{
	_cleanup_free_ char *name = xasprintf("mission.%s", what);
	_cleanup_free_ char *detail =
		xasprintf("%s%s%s", mission->id, mission->detail ? ": " : "", mission->detail ?: "");
	Error ignored;
	_cleanup_(sandbox_unrefp) Sandbox *sandbox =
		registry_find_id(missions->supervisor->registry, mission->sandbox_id, &ignored);

	if (sandbox && sandbox->loaded)
		journal_note(sandbox, &(Event){ .name = name, .session = mission->progress.session, .detail = detail });
}

typedef struct NoteSearch {
	const Mission *mission;
	bool outdated; /* its last note tells of another status than it has */
} NoteSearch;

static bool find_last_note(void *context, const Event *event)
{
	NoteSearch *search = context;

	if (!event->detail || !text_after(event->detail, search->mission->id))
		return true;
	search->outdated =
		!text_equal(text_after(event->name, "mission."), mission_status_name(search->mission->status));
	return false;
}

static int recover_note(const Missions *missions, const char *id, Error *error)
{
	const EventFilter notes = { .last = INT64_MAX, .name = "mission.*", .newest_first = true };
	_cleanup_mission_ Mission mission = { 0 };
	NoteSearch search = { .mission = &mission };

	if (mission_load(missions->db, id, &mission, error) < 0)
		return -1;
	_cleanup_(sandbox_unrefp) Sandbox *sandbox =
		registry_find_id(missions->supervisor->registry, mission.sandbox_id, error);
	if (sandbox && sandbox->loaded && events_list(sandbox->stack, &notes, find_last_note, &search, error) < 0)
		return -1;
	if (search.outdated)
		mission_note(missions, &mission, mission_status_name(mission.status));
	return 0;
}

void mission_notes_recover(Missions *missions)
{
	_cleanup_(strlist_clear) StringList ids = { 0 };
	HOLD(&missions->lock);
	Error error;

	if (mission_list_last_ended(missions->db, ENDS_CHECKED, &ids, &error) < 0)
		supervisor_log("cannot list the missions that have ended: %s", error.message);
	ARRAY_FOREACH(id, &ids)
		if (recover_note(missions, *id, &error) < 0)
			supervisor_log("cannot look for the end of %s among the events: %s", *id, error.message);
}
