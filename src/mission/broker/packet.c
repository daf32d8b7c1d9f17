#include "src/mission/broker/packet.h"

#include "src/base/text.h"
#include "src/mission/broker/protocol.h"

int packet_send(int socket, const Json *packet, const FdList *fds, Error *error)
{
	_cleanup_(buffer_clear) Buffer text = { 0 };

	json_write(&text, packet);
	if (text.size > BROKER_PACKET_MAX) {
		error_set(error, ERROR_LIMIT, "what a session has of the gateway takes more than %s",
			  format_size(BROKER_PACKET_MAX).text);
		return error_hint(error, "name fewer models, providers or repositories");
	}
	if (socket_send(socket, text.data, text.size, fds) < 0)
		return error_set(error, ERROR_UNAVAILABLE, "cannot reach %s: %s", BROKER_PROGRAM,
				 strerrordesc_np(errno));
	return 0;
}

Json *packet_receive(int socket, FdList *fds, Error *error)
{
	_cleanup_free_ char *text = xmalloc(BROKER_PACKET_MAX);
	ssize_t size = socket_receive(socket, text, BROKER_PACKET_MAX, fds);

	if (size > 0)
		return json_parse(text, (size_t)size, error);
	error_format(error, ERROR_UNAVAILABLE, "%s has hung up", BROKER_PROGRAM);
	error_format_hint(error, "supervisor.log, in ephrun's state directory, may have the reason");
	return NULL;
}
