#include "src/http/share/serving.h"

#include <poll.h>

#include "src/base/file.h"
#include "src/http/share/process.h"
#include "src/supervisor/command.h"
#include "src/supervisor/exec/elsewhere.h"
#include "src/supervisor/network/gateway.h"
#include "src/supervisor/recovery.h"
#include "src/supervisor/registry.h"

/* After this many, the next try waits for the session's next command. */
#define FAILURES_MAX 3

static const Instance *instance_of(const Session *session)
{
	return &session->sandbox->supervisor->instance;
}

static int open_inlet(Session *session, const Share *share, Error *error)
{
	_cleanup_(gateway_call_clear) GatewayCall call = { .request = GATEWAY_OPEN_INLET };
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) < 0)
		return error_errno(error, "cannot make a socket");
	_cleanup_close_ int inlet = ends[0];
	_cleanup_close_ int gateways_end = ends[1];

	buffer_put_u32(&call.arguments, (uint32_t)share->port);
	call.fds = (FdList){ { gateways_end }, 1 };
	if ((session->terms.node && elsewhere->lead_port(session, (uint16_t)share->port, error) < 0) ||
	    network_call(session, &call, error) < 0)
		return -1;
	/* So the gateway is not retired. */
	session->has_forwards = true;
	return TAKE_FD(inlet);
}

int serving_offer(Session *session, const Share *share, Error *error)
{
	_cleanup_close_ int inlet = open_inlet(session, share, error);
	int offer = inlet < 0 ? -1 : router_offer(instance_of(session), share, inlet, error);

	if (offer >= 0)
		commands_watch_fd(session, offer);
	if (!records_note_offer(share->id, offer))
		return router_withdraw(instance_of(session), share, error);
	return offer < 0 ? -1 : 0;
}

/* In this order, no crash leaves a router with a share that is not on record. */
int serving_revoke(const Instance *instance, const Share *share, Error *error)
{
	records_mark_revoked(share->id);
	return router_withdraw(instance, share, error) < 0 ? -1 : records_remove(share->id, error);
}

static void revoke_or_log(const Instance *instance, const Share *share)
{
	Error error;

	if (serving_revoke(instance, share, &error) < 0)
		supervisor_log("cannot revoke the share %s: %s", share->id, error.message);
}

int serving_find_session(Supervisor *supervisor, const Share *share, Session **session, Error *error)
{
	_cleanup_(sandbox_unrefp) Sandbox *sandbox = registry_find_id(supervisor->registry, share->sandbox_id, error);

	if (!sandbox || recovery_load(sandbox, error) < 0)
		return error->code == ERROR_NOT_FOUND ? 0 : -1;
	*session = session_find_id(sandbox, share->session_id);
	return *session != NULL;
}

void serving_recover(Supervisor *supervisor)
{
	_cleanup_(share_list_clear) ShareList shares = { 0 };
	Error error;

	if (records_list(NULL, 0, &shares, &error) < 0)
		supervisor_log("%s", error.message);
	ARRAY_FOREACH(share, &shares) {
		_cleanup_(session_unrefp) Session *session = NULL;

		if (serving_find_session(supervisor, share, &session, &error) == 0)
			revoke_or_log(&supervisor->instance, share);
	}
}

/* Records that cannot be read were told of at the start, and must not keep a session from running. */
static ShareList shares_of(const Session *session)
{
	ShareList shares = { 0 };
	Error ignored;

	records_list(session->sandbox->id, session->id, &shares, &ignored);
	return shares;
}

static void offer_unserved(Session *session, unsigned failures_max)
{
	_cleanup_(share_list_clear) ShareList shares = shares_of(session);
	Error error;

	ARRAY_FOREACH(share, &shares) {
		/* A gateway also ends when init does. */
		if (share->served || share->revoked || share->failures >= failures_max ||
		    poll(&(struct pollfd){ .fd = runtime_pidfd(session->runtime), .events = POLLIN }, 1, 0) > 0)
			continue;
		if (share->session_created_ms != session->workspace.created_ms)
			revoke_or_log(instance_of(session), share);
		else if (serving_offer(session, share, &error) < 0)
			supervisor_log("cannot serve the share %s of %s: %s", share->id, session->name, error.message);
	}
}

static int attach(Session *session, _unused_ bool found, _unused_ Error *error)
{
	offer_unserved(session, UINT32_MAX);
	return 0;
}

static int admit(_unused_ Request *request, Session *session, _unused_ StringList *variables, _unused_ Error *error)
{
	if (session->runtime)
		offer_unserved(session, UINT32_MAX);
	return 0;
}

/* The router has died, or has lost a share because the gateway has. */
static void wake(Session *session)
{
	offer_unserved(session, FAILURES_MAX);
}

static void detach(Session *session, bool ends)
{
	_cleanup_(share_list_clear) ShareList shares = shares_of(session);
	Error error;

	ARRAY_FOREACH(share, &shares)
		if (ends && router_withdraw(instance_of(session), share, &error) < 0)
			supervisor_log("cannot withdraw the share %s: %s", share->id, error.message);
}

static void closed(Session *session)
{
	_cleanup_(share_list_clear) ShareList shares = shares_of(session);

	ARRAY_FOREACH(share, &shares)
		revoke_or_log(instance_of(session), share);
}

const Facility share_facility = { .attach = attach, .detach = detach, .admit = admit, .wake = wake, .closed = closed };
