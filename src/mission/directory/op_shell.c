/* mission.shell: `run`, where a mission's agent works. */
#include "src/mission/directory/stay.h"
#include "src/supervisor/op_run.h"

/* Only the session can tell which shells it has. */
static const char find_shell[] = "exec \"$(command -v \"${SHELL:-bash}\" || command -v bash || echo /bin/sh)\"";

int op_mission_shell(Request *request, Error *error)
{
	_cleanup_(strlist_clear) StringList argv = { 0 };
	_cleanup_(strlist_clear) StringList granted = { 0 };
	_cleanup_(stay_clear) Stay stay = { 0 };
	bool repeated = false;
	int result = request->sandbox ? run_check(request, &repeated, error) : 0;

	if (result < 0 || repeated)
		return result;
	if (stay_begin(&stay, request, error) < 0)
		return -1;
	json_get_strings(request->params, "argv", &argv);
	if (argv.count == 0) {
		strlist_add(&argv, "/bin/sh");
		strlist_add(&argv, "-c");
		strlist_add(&argv, find_shell);
	}
	json_set_boolean(request->params, "remove", stay.start.created);
	if (stay.start.created)
		caller_warn(&request->caller,
			    "%s has no open session, so this one is on head; only changes in its home are kept",
			    stay.mission.id);
	strlist_take(&granted, xasprintf("EPHRUN_MISSION=%s", stay.mission.id));
	strlist_add_all(&granted, &stay.variables.granted);
	return run_start(&stay.start, stay.session, &argv, &granted, error);
}
