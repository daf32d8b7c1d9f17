#include "src/mission/control/conversation.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

#include "src/mission/control/controller.h"
#include "src/mission/control/trailer.h"
#include "src/mission/events.h"
#include "src/mission/projects/project.h"
#include "src/mission/projects/room.h"

_Static_assert(TRAILER_TEXT_MAX <= PROJECT_NOTE_MAX, "no trailer may fail the delivery that has it");

extern const char conversation_schema[];
const char conversation_schema[] =
	"CREATE TABLE project_deliveries (project TEXT NOT NULL REFERENCES projects ON DELETE CASCADE,"
	" number INTEGER NOT NULL, time INTEGER NOT NULL, sender INTEGER NOT NULL, mission TEXT, key TEXT,"
	" text TEXT NOT NULL, PRIMARY KEY (project, number), UNIQUE (project, key));";

static const char *const sender_names[SENDER_COUNT] = {
	[SENDER_USER] = "user",	      [SENDER_COORDINATOR] = "coordinator", [SENDER_CONTROLLER] = "controller",
	[SENDER_MISSION] = "mission", [SENDER_EPHRUN] = "ephrun",
};

int conversation_last(Db *db, const char *slug, int64_t *number, Error *error)
{
	return db_get_int(db, "SELECT max(number) FROM project_deliveries WHERE project = ?", DB_VALUES(DB_TEXT(slug)),
			  number, error);
}

/* The newest is never among those that go, so no number is used twice. */
static int append(Db *db, const char *slug, const Delivery *delivery, int64_t *number, Error *error)
{
	_cleanup_free_ char *text = text_abridge(delivery->text, DELIVERY_TEXT_MAX);

	if (conversation_last(db, slug, number, error) < 0)
		return -1;
	++*number;
	if (db_run(db, "INSERT INTO project_deliveries VALUES (?, ?, ?, ?, ?, ?, ?)",
		   DB_VALUES(DB_TEXT(slug), DB_INT(*number), DB_INT(wall_ms()), DB_INT(delivery->sender),
			     DB_TEXT(delivery->mission), DB_TEXT(delivery->key), DB_TEXT(text)),
		   error) < 0)
		return -1;
	return db_run(db, "DELETE FROM project_deliveries WHERE project = ? AND number <= ?",
		      DB_VALUES(DB_TEXT(slug), DB_INT(*number - DELIVERIES_KEPT)), error);
}

int conversation_note(Db *db, const char *slug, Error *error, const char *format, ...)
{
	_cleanup_free_ char *text = NULL;
	va_list arguments;
	int64_t number;

	va_start(arguments, format);
	int length = vasprintf(&text, format, arguments);
	va_end(arguments);
	if (length < 0)
		out_of_memory();
	return append(db, slug, &(Delivery){ SENDER_EPHRUN, .text = text }, &number, error);
}

static int check_allowed(const Project *project, Sender sender, const Trailer *trailer, Error *why)
{
	bool is_from_session = sender == SENDER_CONTROLLER || sender == SENDER_MISSION;

	if (strcasecmp(trailer->slug, project->slug) != 0)
		return error_set(why, ERROR_FORBIDDEN, "it names '%.100s', and this project is %s", trailer->slug,
				 project->slug);
	return is_from_session ? project_check_open_to_sessions(project, why) : 0;
}

static int follow_trailer(Db *db, const char *slug, const Delivery *delivery, Delivered *delivered, Error *error)
{
	_cleanup_(trailer_clear) Trailer trailer = { 0 };
	_cleanup_project_ Project project = { 0 };
	Error *why = &delivered->ignored;
	int found = trailer_parse(delivery->text, &trailer, why);

	if (found == 0)
		return 0;
	if (project_load(db, slug, &project, error) < 0)
		return -1;
	if (found < 0 || check_allowed(&project, delivery->sender, &trailer, why) < 0) {
		error_context(why, "the trailer of delivery %" PRId64 " changed nothing", delivered->number);
		return conversation_note(db, slug, error, "%s", why->message);
	}
	const ProjectStatus status = { trailer.mode, trailer.cause, trailer.next_action, NULL };
	delivered->steered = true;
	if (project_set_status(db, slug, &status, error) < 0)
		return -1;
	return controller_wait_until(db, slug, trailer.wait_ms ? wall_ms() + trailer.wait_ms : 0, error);
}

int conversation_deliver(Db *db, const char *slug, const Delivery *delivery, Delivered *delivered, Error *error)
{
	Delivered unwanted = { 0 };

	delivered = delivered ?: &unwanted;
	if (db_get_int(db, "SELECT number FROM project_deliveries WHERE project = ? AND key = ?",
		       DB_VALUES(DB_TEXT(slug), DB_TEXT(delivery->key)), &delivered->number, error) < 0)
		return -1;
	delivered->repeated = delivered->number > 0;
	if (delivered->repeated)
		return 0;
	if (append(db, slug, delivery, &delivered->number, error) < 0)
		return -1;
	/* What ephrun says may end in another's words. */
	return delivery->sender == SENDER_EPHRUN ? 0 : follow_trailer(db, slug, delivery, delivered, error);
}

int conversation_read(Db *db, const char *slug, int64_t after, size_t room, Json *list, Error *error)
{
	_cleanup_query_ Query query = db_query(db,
					       "SELECT number, time, sender, mission, text FROM project_deliveries"
					       " WHERE project = ? AND number > ? ORDER BY number",
					       DB_VALUES(DB_TEXT(slug), DB_INT(after)));

	while (query_next(&query)) {
		Json *item = json_new(JSON_OBJECT);

		json_set_integer(item, "id", query_int(&query, 0));
		json_set_integer(item, "time_ms", query_int(&query, 1));
		json_set_string(item, "from", sender_names[MIN((uint64_t)query_int(&query, 2), SENDER_EPHRUN)]);
		if (!query_is_null(&query, 3))
			json_set_string(item, "mission_id", query_text(&query, 3));
		json_set_string(item, "text", query_text(&query, 4));
		if (!room_append(&room, list, item))
			return 1;
	}
	return query_check(&query, error);
}
