#include "src/fleet/link/message.h"

#include "src/base/text.h"
#include "src/fleet/link/protocol.h"

#define PART_BYTES (64 * KIB)

int departure_begin(Departure *departure, const Json *message, size_t limit, Error *error)
{
	json_write(&departure->text, message);
	if (departure->text.size <= limit)
		return 0;
	departure_clear(departure);
	error_set(error, ERROR_LIMIT, "this is more than the %s that go between nodes at once",
		  format_size(limit).text);
	return error_hint(error, "ask for less at a time");
}

void departure_clear(Departure *departure)
{
	buffer_clear(&departure->text);
	departure->sent = 0;
}

bool departure_send(Departure *departure, int socket)
{
	while (departure->sent < departure->text.size) {
		size_t left = departure->text.size - departure->sent;
		char kind = left > PART_BYTES ? CALL_PART : CALL_LAST;
		struct iovec parts[] = { { &kind, 1 },
					 { departure->text.data + departure->sent, MIN(left, PART_BYTES) } };

		if (sendmsg(socket, &(struct msghdr){ .msg_iov = parts, .msg_iovlen = ARRAY_SIZE(parts) },
			    MSG_DONTWAIT | MSG_NOSIGNAL) >= 0)
			departure->sent += parts[1].iov_len;
		else if (errno == EAGAIN || errno == EINTR)
			return false;
		else
			break;
	}
	departure_clear(departure);
	return true;
}

static int garbled(const char *node, Error *error)
{
	error_set(error, ERROR_UNAVAILABLE, "node %s has sent what is no message, or one that is too long", node);
	return error_hint(error, "run the same version of ephrun on both nodes");
}

int arrival_read(Buffer *text, int socket, size_t limit, const char *node, Json **message, Error *error)
{
	char kind = 0;
	struct iovec parts[] = { { &kind, 1 }, { buffer_reserve(text, PACKET_MAX), PACKET_MAX } };
	ssize_t size =
		recvmsg(socket, &(struct msghdr){ .msg_iov = parts, .msg_iovlen = ARRAY_SIZE(parts) }, MSG_DONTWAIT);

	if (size < 0 && (errno == EAGAIN || errno == EINTR || errno == ECONNRESET))
		return 0;
	if (size <= 0) {
		error_set(error, ERROR_UNAVAILABLE, "the link to node %s has ended in the middle of a call", node);
		return error_hint(error, "'ephrun node ls' shows its state");
	}
	if (kind == CALL_BROKEN) {
		_cleanup_json_ Json *failure = json_parse(parts[1].iov_base, (size_t)size - 1, error);

		return failure ? json_to_error(failure, error) : garbled(node, error);
	}
	buffer_commit(text, (size_t)size - 1);
	if (text->size > limit || size == 1 || (kind != CALL_PART && kind != CALL_LAST))
		return garbled(node, error);
	if (kind == CALL_PART)
		return 0;
	_cleanup_json_ Json *whole = json_parse(text->data, text->size, error);
	buffer_clear(text);
	if (!whole || whole->type != JSON_OBJECT)
		return garbled(node, error);
	*message = TAKE_POINTER(whole);
	return 0;
}
