#include "src/fleet/link/protocol.h"

#include <unistd.h>

#include "src/base/text.h"

bool node_name_is_valid(const char *name)
{
	size_t length = name ? strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_") : 0;

	return length > 0 && length <= NODE_NAME_MAX && name[length] == '\0' && name[0] != '-';
}

Json *control_new(const char *type)
{
	Json *message = json_new(JSON_OBJECT);

	json_set_string(message, "type", type);
	return message;
}

int control_send(int socket, const Json *message, const FdList *fds)
{
	_cleanup_(buffer_clear) Buffer packet = { 0 };

	json_write(&packet, message);
	if (packet.size > PACKET_MAX) {
		errno = EMSGSIZE;
		return -1;
	}
	return socket_send(socket, packet.data, packet.size, fds) < 0 ? -1 : 0;
}

Json *control_receive(int socket, FdList *fds)
{
	_cleanup_free_ char *packet = xmalloc(PACKET_MAX);
	ssize_t size = socket_receive(socket, packet, PACKET_MAX, fds);
	Error ignored;

	return size <= 0 ? NULL : json_parse(packet, (size_t)size, &ignored) ?: json_new(JSON_OBJECT);
}
