/* What happens in a project: each thing is told in its conversation, and wakes its controller. */
#include <inttypes.h>

#include "src/mission/control/control.h"
#include "src/mission/control/controller.h"
#include "src/mission/control/conversation.h"

int control_note_end(Missions *missions, const Mission *mission, Error *error)
{
	_cleanup_(buffer_clear) Buffer text = { 0 };
	const char *said = mission->progress.said;

	/* A controller's own end is for its run to deliver. */
	if (!mission->project || mission_controller_run(mission))
		return 0;
	buffer_printf(&text, "%s (%s)%s%s: %s", mission_status_name(mission->status), mission->reason,
		      mission->track ? " on " : "", mission->track ?: "", mission->detail);
	/* One that was interrupted has not come to a result, and may not even have begun its turn. */
	if (said && mission->status != MISSION_INTERRUPTED)
		buffer_printf(&text, "\n\n%s", said);
	if (conversation_deliver(missions->db, mission->project,
				 &(Delivery){ SENDER_MISSION, text.data, .mission = mission->id }, NULL, error) < 0)
		return -1;
	return controller_wake(missions->db, mission->project, WAKE_MISSION, false, error);
}

int control_note_receipt(Db *db, const char *slug, const Track *track, const Receipt *receipt, const char *problem,
			 Error *error)
{
	if ((receipt ? conversation_note(db, slug, error, "the track %s %s on revision %" PRId64, track->key,
					 receipt_passed(receipt) ? "passed" : "failed", receipt->revision)
		     : conversation_note(db, slug, error, "cannot verify the track %s: %s", track->key, problem)) < 0)
		return -1;
	return controller_wake(db, slug, WAKE_RECEIPT, false, error);
}

int control_note_answer(Db *db, const char *slug, const Json *decision, Error *error)
{
	_cleanup_free_ char *key = xasprintf("decision %s", json_get_string(decision, "id"));
	_cleanup_free_ char *text = xasprintf("%s is answered: %s\n\n%s", key, json_get_string(decision, "question"),
					      json_get_string(decision, "answer"));
	Delivered delivered = { 0 };

	if (conversation_deliver(db, slug, &(Delivery){ SENDER_EPHRUN, text, NULL, key }, &delivered, error) < 0)
		return -1;
	return delivered.repeated ? 0 : controller_wake(db, slug, WAKE_DECISION, false, error);
}
