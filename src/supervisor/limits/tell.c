/* The words for a limit that was hit. */
#include <inttypes.h>

#include "src/base/text.h"
#include "src/supervisor/limits/limits.h"
#include "src/supervisor/usage/meter.h"

static char *on_memory(Session *session)
{
	int64_t limit = session->terms.memory_bytes;

	if (limit == 0)
		return xasprintf(
			"out of memory: the machine has no more for the session %s, so the kernel killed a process",
			session->name);
	return xasprintf(
		"out of memory: the kernel killed a process in the session %s, whose limit is %s, with the files "
		"in /tmp; --memory gives more",
		session->name, format_size((uint64_t)limit).text);
}

static char *on_pids(Session *session)
{
	return xasprintf("the session %s reached its limit of %" PRId64
			 " processes and threads, so one could not start; "
			 "--pids allows more",
			 session->name, ceilings_for(&session->sandbox->supervisor->cgroups, &session->terms).pids);
}

static char *on_disk(Session *session)
{
	return xasprintf(
		"the session %s holds %s, past its disk limit of %s, so its processes were stopped; its files are "
		"kept: delete some with a command that writes nothing, or raise the limit with 'ephrun limit %s --disk "
		"SIZE'",
		session->name, format_size((uint64_t)meter_disk_bytes(session, false)).text,
		format_size((uint64_t)session->terms.disk_bytes).text, session->name);
}

static char *on_ttl(Session *session)
{
	if (session->terms.lapses)
		return xasprintf(
			"the session %s reached the end of its lifetime, and was stopped; its files can be restored",
			session->name);
	return xasprintf("the session %s reached the end of its time to live, and was stopped; its files are kept, and "
			 "'ephrun extend %s TIME' lets it go on",
			 session->name, session->name);
}

void limits_tell(Session *session, uint32_t limits_hit, Json *outcome)
{
	static char *(*const words[LIMIT_COUNT])(Session * session) = {
		[LIMIT_MEMORY] = on_memory,
		[LIMIT_PIDS] = on_pids,
		[LIMIT_DISK] = on_disk,
		[LIMIT_TTL] = on_ttl,
	};

	for (Limit limit = 0; limit < LIMIT_COUNT; limit++) {
		if (!(limits_hit & LIMIT_BIT(limit)))
			continue;
		_cleanup_free_ char *text = words[limit](session);
		Json *warnings = json_get(outcome, "warnings");
		json_append(warnings ? warnings : json_set(outcome, "warnings", json_new(JSON_ARRAY)),
			    json_new_string(text));
	}
}
