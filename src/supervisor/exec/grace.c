#include "src/supervisor/exec/grace.h"

#include "src/base/clock.h"
#include "src/supervisor/command.h"

static bool runs_commands(Sandbox *sandbox, const char *name, int signal)
{
	_cleanup_(session_unrefp) Session *session = session_find(sandbox, name);
	Error ignored;

	if (!session || commands_running(session, NULL) == 0)
		return false;
	if (signal) {
		HOLD(&session->lock);
		if (session->runtime)
			runtime_signal(session->runtime, 0, signal, &ignored);
	}
	return true;
}

bool grace_continues(Request *request, const StringList *names, int signal, Handler *again)
{
	int64_t now = monotonic_ms();
	int64_t earlier = request->waiter.wait.deadline_ms;
	int64_t deadline_ms = earlier ? earlier : now + json_get_integer(request->params, "grace_s") * SECOND_MS;
	bool running = false;

	if (!request->sandbox || now >= deadline_ms)
		return false;
	request_wait(request,
		     &(Wait){ .resume = again, .deadline_ms = deadline_ms, .topic = settled_topic(request->sandbox) });
	ARRAY_FOREACH(name, names)
		running |= runs_commands(request->sandbox, *name, earlier ? 0 : signal);
	return running;
}
