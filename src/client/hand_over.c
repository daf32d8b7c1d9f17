#include "src/client/hand_over.h"

#include <signal.h>
#include <sys/socket.h>

#include "src/base/file.h"
#include "src/base/text.h"

/* A supervisor of format 2 does not know the argument, and hands over on SIGTERM. */
static int signal_supervisor(const Call *call, Error *error)
{
	_cleanup_(buffer_clear) Buffer name = { 0 };
	struct ucred peer = { 0 };
	socklen_t size = sizeof(peer);

	getsockopt(call->client.fd, SOL_SOCKET, SO_PEERCRED, &peer, &size);
	_cleanup_free_ char *path = xasprintf("/proc/%d/comm", peer.pid);
	/* A socket that a service manager has made is known by that manager's process. */
	if (read_file(AT_FDCWD, path, KIB, &name) == 0 && text_equal(buffer_text(&name), "ephrund\n") &&
	    kill(peer.pid, SIGTERM) == 0)
		return 0;
	error_set(error, ERROR_UNSUPPORTED, "the running supervisor is too old to hand over on request");
	return error_hint(error, "send it SIGTERM, as 'systemctl --user restart ephrun' does; sessions go on");
}

void hand_over_finish(Call *call)
{
	const char *refusal = json_get_string(call->failure, "message");
	Error error;

	if (call->client.fd < 0 || (refusal && !strstr(refusal, "has no argument 'hand_over'")))
		return;
	if (refusal) {
		if (signal_supervisor(call, &error) < 0) {
			call_fail(call, &error);
			return;
		}
		json_free(TAKE_POINTER(call->failure));
		call->result = json_new(JSON_OBJECT);
		json_set_integer(call->result, "stopped", 0);
		json_set_boolean(call->result, "handed_over", true);
		json_set_string(call->result, "operation_id", "");
	}
	while (client_read(&call->client, &error) == 0)
		continue;
	client_close(&call->client);
	if (client_connect(&call->client, call->instance, &error) < 0)
		call_fail(call, &error);
}
