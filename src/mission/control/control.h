/* A project's controller and its control conversation, as the rest of src/mission meets them. */
#pragma once

#include "src/mission/projects/track.h"
#include "src/mission/record.h"
#include "src/supervisor/session.h"

/* Before a slug, this is the address of that project's conversation. */
#define ROUTE_PREFIX "project:"
/* Before the id of its run, this is the name of the session in which a controller's command runs. */
#define CONTROL_SESSION SESSION_HIDDEN "control-"

/* The id of the controller's run that @mission is; or NULL. No call can put that in an order. */
static inline const char *mission_controller_run(const Mission *mission)
{
	return json_get_string(mission->order, "controller_run");
}

/* Each is within the transaction that records the news: it delivers that, and notes the wake that is due. */
int control_note_end(Missions *missions, const Mission *mission, Error *error);
/* With no @receipt, there was a @problem. */
int control_note_receipt(Db *db, const char *slug, const Track *track, const Receipt *receipt, const char *problem,
			 Error *error);
/* @decision has the catalog's decision_fields. The same one again does nothing. */
int control_note_answer(Db *db, const char *slug, const Json *decision, Error *error);
/* With no lock: has jobs do what is due. */
void control_proceed(Missions *missions);

/* The project's active missions, newest first, but for its controller's: those that count against its grant. */
int control_list_workers(Db *db, const char *slug, StringList *ids, Error *error);
/* Sets `controller` in @json if the project has one, with at most @text_max bytes of its command or prompt. */
int control_describe(Db *db, const char *slug, size_t text_max, Json *json, Error *error);

/* For a call whose words the controller would act on: as charter_check_server(). */
int control_check_server(const Request *request, Db *db, const char *slug, Error *error);

/* As an Extension's steps of these names. The database may not be open. */
int control_confine(Request *request, Session *session, Error *error);
void control_stop(Missions *missions);
