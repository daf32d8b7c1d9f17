#include "src/fleet/link/node/switchboard.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "src/base/file.h"
#include "src/base/text.h"
#include "src/fleet/link/node/channel.h"
#include "src/fleet/link/node/roster.h"
#include "src/fleet/link/node/self.h"
#include "src/fleet/link/node/server.h"
#include "src/fleet/link/stream_kind.h"

#define TICK_MS 250
#define WINDOW_BYTES (512 * KIB)
#define BULK_WINDOW_BYTES (2 * MIB)
/* For a node without a lease, which may be just coming back. */
#define STALE_PATIENCE_MS (2 * SECOND_MS)
#define SILENT_LEASES 2
/* Of the channels that others have opened: in all, by one node's orders, and by one node's other calls. */
#define ACCEPTED_MAX 4096
#define ORDERED_MAX 2048
#define ASKED_MAX 128

typedef struct Circuit {
	Channel channel; /* first, so that its address is the circuit's */
	char peer[NODE_NAME_MAX + 1];
	bool is_call;
	bool is_order;
	bool is_bulk;
	bool accepted;
	bool dead;
	Buffer opening; /* of a call of ours: the payload of FRAME_OPEN */
	int64_t heard_ms;
	int64_t probed_ms;
} Circuit;

static struct {
	pthread_mutex_t lock;
	Circuit **items; /* only the main thread takes any away */
	size_t count;
	size_t capacity;
	uint64_t next_id;
	int64_t tick_ms;
	int wake;
	bool closed;
	atomic_bool in_doubt;
} board = { .lock = PTHREAD_MUTEX_INITIALIZER, .wake = -1 };

static void publish(const char *peer, const char *kind, const Frame *frame)
{
	_cleanup_free_ char *subject = kind ? xasprintf("ephrun.link.%s.%s.%s", peer, self.name, kind)
					    : xasprintf("ephrun.parcel.%s.%s", peer, self.name);
	_cleanup_(buffer_clear) Buffer data = { 0 };

	frame_write(&data, frame);
	self.traffic->sent_bytes += data.size;
	server_publish(subject, NULL, data.data, data.size);
}

static void send_frame(Channel *channel, const Frame *frame)
{
	const Circuit *circuit = (Circuit *)channel;
	bool stored = circuit->is_bulk && frame->type >= FRAME_DATA && frame->type <= FRAME_PROBE;

	publish(circuit->peer, stored ? NULL : "flow", frame);
}

static void send_reset(const char *peer, uint64_t id, bool is_opener, ResetCause cause)
{
	publish(peer, "flow",
		&(Frame){ .type = FRAME_RESET, .channel = id, .from_opener = is_opener, .sequence = cause });
}

static void send_opening(const Circuit *call)
{
	publish(call->peer, call->is_order ? "order" : "ask",
		&(Frame){ .type = FRAME_OPEN,
			  .channel = call->channel.id,
			  .from_opener = true,
			  .payload = call->opening.data,
			  .size = call->opening.size });
}

static Circuit *find(const char *peer, uint64_t id, bool is_opener)
{
	ARRAY_FOREACH(each, &board) {
		Circuit *circuit = *each;

		if (circuit->channel.id == id && circuit->channel.is_opener == is_opener && !circuit->dead &&
		    text_equal(circuit->peer, peer))
			return circuit;
	}
	return NULL;
}

/* The stream of a call, or the call of a stream. */
static Circuit *find_twin(const Circuit *circuit)
{
	return find(circuit->peer, circuit->channel.id ^ 1, circuit->channel.is_opener);
}

static void route_parcels(const Circuit *circuit)
{
	if (!circuit->is_bulk || server_role() < ROLE_OPERATOR)
		return;
	parcels_route(self.name, self.name);
	parcels_route(self.name, circuit->peer);
}

static Circuit *add(const char *peer, int socket, uint64_t id, bool is_opener, bool is_order, LinkStream kind)
{
	Circuit *circuit = xcalloc(1, sizeof(Circuit));

	channel_init(&circuit->channel, socket, id, is_opener, kind == LINK_BULK ? BULK_WINDOW_BYTES : WINDOW_BYTES,
		     send_frame);
	memcpy(circuit->peer, peer, strlen(peer));
	circuit->is_call = kind == LINK_NO_STREAM;
	circuit->is_order = is_order;
	circuit->is_bulk = kind == LINK_BULK;
	circuit->accepted = !is_opener;
	circuit->heard_ms = circuit->probed_ms = monotonic_ms();
	*ARRAY_PUSH(&board) = circuit;
	route_parcels(circuit);
	return circuit;
}

static void tell_caller(const Circuit *circuit, const Error *error)
{
	_cleanup_json_ Json *failure = json_from_error(error);
	_cleanup_(buffer_clear) Buffer packet = { 0 };

	buffer_append_char(&packet, CALL_BROKEN);
	json_write(&packet, failure);
	(void)send(circuit->channel.socket, packet.data, packet.size, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void fail(Circuit *circuit, const Error *error)
{
	Circuit *twin = circuit->accepted ? NULL : find_twin(circuit);

	if (circuit->is_call && circuit->channel.is_opener && error)
		tell_caller(circuit, error);
	circuit->dead = true;
	if (twin)
		twin->dead = true;
}

static void break_off(Circuit *circuit, const Error *error)
{
	send_reset(circuit->peer, circuit->channel.id, circuit->channel.is_opener, RESET_BROKEN);
	fail(circuit, error);
}

static void break_rules(Circuit *circuit)
{
	Error error;

	error_set(&error, ERROR_UNAVAILABLE, "node %s has broken the protocol", circuit->peer);
	break_off(circuit, &error);
}

void switchboard_call(const Json *call, FdList *fds)
{
	const char *peer = json_get_string(call, "node");
	LinkStream kind = (LinkStream)json_get_integer(call, "stream");
	bool is_order = json_get_boolean(call, "order");
	LOCKED(&board.lock);
	uint64_t id = board.next_id += 2;
	Error error;

	if (fds->count != (kind == LINK_NO_STREAM ? 1 : 2))
		return;
	Circuit *circuit = add(peer, fds->items[0], id, true, is_order, LINK_NO_STREAM);
	if (kind != LINK_NO_STREAM)
		add(peer, fds->items[1], id + 1, true, is_order, kind);
	fds->count = 0;
	buffer_append_char(&circuit->opening, (char)kind);
	buffer_append_text(&circuit->opening, json_get_string(call, "method"));
	/* The server would drop it: nothing passes from one worker's account to another's. */
	bool unreachable = !text_equal(peer, self.name) && roster_is_confined(peer);
	if (server_role() != ROLE_WORKER || (!is_order && !unreachable)) {
		send_opening(circuit);
		return;
	}
	error_set(&error, ERROR_FORBIDDEN, "%s has a worker's credentials, which cannot %s node %s", self.name,
		  is_order ? "give orders to" : "reach", peer);
	error_hint(&error, "run this on an operator's machine");
	fail(circuit, &error);
}

static bool has_room_for(const char *peer, bool is_order)
{
	size_t all = 0;
	size_t alike = 0;

	ARRAY_FOREACH(each, &board) {
		const Circuit *circuit = *each;

		all += !circuit->channel.is_opener;
		alike +=
			!circuit->channel.is_opener && circuit->is_order == is_order && text_equal(circuit->peer, peer);
	}
	return all < ACCEPTED_MAX && alike < (is_order ? ORDERED_MAX : ASKED_MAX);
}

static bool add_pair(int type, FdList *ours, FdList *theirs)
{
	int ends[2];

	if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends) < 0)
		return false;
	ours->items[ours->count++] = ends[0];
	theirs->items[theirs->count++] = ends[1];
	return true;
}

static void accept_call(const char *peer, bool is_order, const Frame *frame)
{
	_cleanup_(fdlist_close) FdList ours = { 0 };
	_cleanup_(fdlist_close) FdList theirs = { 0 };
	_cleanup_json_ Json *call = control_new("call");
	LinkStream kind = (unsigned char)frame->payload[0];

	if (kind > LINK_BULK || frame->size > 1 + METHOD_NAME_MAX || frame->channel % 2 != 0 || !frame->from_opener ||
	    find(peer, frame->channel + 1, false)) {
		send_reset(peer, frame->channel, false, RESET_BROKEN);
		return;
	}
	_cleanup_free_ char *method = xstrndup(frame->payload + 1, frame->size - 1);
	json_set_string(call, "node", peer);
	json_set_string(call, "method", method);
	json_set_boolean(call, "order", is_order);
	json_set_integer(call, "stream", kind);
	if (!has_room_for(peer, is_order) || !add_pair(SOCK_SEQPACKET, &ours, &theirs) ||
	    (kind != LINK_NO_STREAM && !add_pair(link_socket_type(kind), &ours, &theirs)) ||
	    control_send(CONTROL, call, &theirs) < 0) {
		send_reset(peer, frame->channel, false, RESET_FULL);
		return;
	}
	if (kind != LINK_NO_STREAM)
		add(peer, ours.items[1], frame->channel + 1, false, is_order, kind);
	channel_acknowledge(&add(peer, ours.items[0], frame->channel, false, is_order, LINK_NO_STREAM)->channel);
	ours.count = 0;
}

static void take_reset(Circuit *circuit, uint64_t cause)
{
	Error error;

	if (cause == RESET_FULL) {
		error_set(&error, ERROR_BUSY, "node %s has too many calls under way", circuit->peer);
		error_hint(&error, "try again when some have ended");
	} else {
		error_set(&error, ERROR_UNAVAILABLE, "node %s has restarted, or has given up the call", circuit->peer);
		error_hint(&error, "'ephrun node ls' shows whether it is back");
	}
	fail(circuit, &error);
}

static void take_frame(const char *peer, const char *kind, const Frame *frame)
{
	Circuit *circuit = find(peer, frame->channel, !frame->from_opener);
	bool is_order = text_equal(kind, "order");

	if ((frame->type == FRAME_OPEN) != (is_order || text_equal(kind, "ask")))
		return;
	if (!circuit) {
		if (frame->type == FRAME_OPEN)
			accept_call(peer, is_order, frame);
		else if (frame->type == FRAME_PROBE)
			send_reset(peer, frame->channel, !frame->from_opener, RESET_UNKNOWN);
		return;
	}
	circuit->heard_ms = monotonic_ms();
	if (frame->type == FRAME_RESET) {
		take_reset(circuit, frame->sequence);
		return;
	}
	Circuit *twin = circuit->accepted ? NULL : find_twin(circuit);
	circuit->accepted = true;
	if (twin) {
		twin->accepted = true;
		twin->heard_ms = circuit->heard_ms;
	}
	if (frame->type == FRAME_OPEN)
		channel_acknowledge(&circuit->channel);
	else if (!channel_receive(&circuit->channel, frame))
		break_rules(circuit);
	circuit->dead |= circuit->channel.finished;
}

/* The sender is what the subject says, which is what the server's permissions hold it to. */
static void on_message(_unused_ natsConnection *connection, _unused_ natsSubscription *subscription, natsMsg *given,
		       _unused_ void *context)
{
	_cleanup_(natsMsg_Destroyp) natsMsg *message = given;
	_cleanup_free_ char *subject = xstrdup(natsMsg_GetSubject(message));
	size_t size = (size_t)natsMsg_GetDataLength(message);
	char *rest = subject;
	const char *words[5];
	Frame frame;

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		words[i] = strsep(&rest, ".");
	if (!text_equal(words[1], words[4] ? "link" : "parcel") || !text_equal(words[2], self.name) ||
	    !node_name_is_valid(words[3]) || size == 0 || !frame_parse(natsMsg_GetData(message), size, &frame))
		return;
	LOCKED(&board.lock);
	if (board.closed)
		return;
	self.traffic->received_bytes += size;
	take_frame(words[3], words[4], &frame);
	eventfd_write(board.wake, 1);
}

int switchboard_listen(Error *error)
{
	_cleanup_free_ char *frames = xasprintf("ephrun.link.%s.*.*", self.name);
	_cleanup_free_ char *parcels = xasprintf("ephrun.inbox.%s.parcels", self.name);

	if (server_subscribe(frames, on_message, error) < 0 || server_subscribe(parcels, on_message, error) < 0)
		return -1;
	switchboard_probe_soon();
	return 0;
}

void switchboard_probe_soon(void)
{
	board.in_doubt = true;
}

static void give_up(Circuit *circuit, int64_t silent_ms)
{
	Error error;

	if (server_is_connected()) {
		error_set(&error, ERROR_UNAVAILABLE, "node %s has not answered for %s", circuit->peer,
			  format_duration(silent_ms).text);
		error_hint(&error, "'ephrun node ls' shows its state, and 'ephrun doctor' there the cause");
	} else {
		error_set(&error, ERROR_UNAVAILABLE, "cannot reach node %s: the fleet's server is away", circuit->peer);
		error_hint(&error, "'ephrun doctor' says more");
	}
	break_off(circuit, &error);
}

static void tend(Circuit *circuit, int64_t now_ms, bool in_doubt)
{
	int64_t lease_ms = self.lease_ms;
	int64_t silent_ms = now_ms - circuit->heard_ms;

	if (!circuit->accepted && !circuit->is_call)
		return;
	if (silent_ms > SILENT_LEASES * lease_ms ||
	    (!circuit->accepted && silent_ms > STALE_PATIENCE_MS && !roster_is_alive(circuit->peer))) {
		give_up(circuit, silent_ms);
	} else if (!circuit->accepted) {
		send_opening(circuit);
	} else if (in_doubt || channel_awaits_ack(&circuit->channel) || now_ms - circuit->probed_ms >= lease_ms / 4) {
		/* The server may have lost its consumers. */
		if (in_doubt || silent_ms > lease_ms / 2)
			route_parcels(circuit);
		circuit->probed_ms = now_ms;
		channel_probe(&circuit->channel);
	}
}

static void sweep(void)
{
	size_t kept = 0;

	ARRAY_FOREACH(each, &board) {
		Circuit *circuit = *each;

		if (!circuit->dead) {
			board.items[kept++] = circuit;
			continue;
		}
		channel_clear(&circuit->channel);
		buffer_clear(&circuit->opening);
		free(circuit);
	}
	board.count = kept;
}

typedef struct PollList {
	struct pollfd *items;
	size_t count;
	size_t capacity;
} PollList;

/* One for each circuit, then the waker and the supervisor. Gives the time to wait. */
static int prepare_poll(PollList *polls)
{
	LOCKED(&board.lock);
	int64_t now_ms = monotonic_ms();

	if (now_ms >= board.tick_ms) {
		bool in_doubt = atomic_exchange(&board.in_doubt, false);

		board.tick_ms = now_ms + TICK_MS;
		ARRAY_FOREACH(circuit, &board)
			if (!(*circuit)->dead)
				tend(*circuit, now_ms, in_doubt);
	}
	sweep();
	polls->count = 0;
	ARRAY_FOREACH(each, &board) {
		const Circuit *circuit = *each;
		int events = circuit->accepted ? channel_events(&circuit->channel) : circuit->is_call ? 0 : -1;

		*ARRAY_PUSH(polls) =
			(struct pollfd){ .fd = events < 0 ? -1 : circuit->channel.socket, .events = (short)events };
	}
	*ARRAY_PUSH(polls) = (struct pollfd){ .fd = board.wake, .events = POLLIN };
	*ARRAY_PUSH(polls) = (struct pollfd){ .fd = CONTROL, .events = POLLIN };
	return board.count > 0 ? (int)(board.tick_ms - now_ms) : -1;
}

static void serve_sockets(const struct pollfd *polls, size_t count)
{
	LOCKED(&board.lock);
	eventfd_t ignored;

	if (polls[count].revents)
		eventfd_read(board.wake, &ignored);
	for (size_t i = 0; i < count; i++) {
		Circuit *circuit = board.items[i];

		if (circuit->dead || !polls[i].revents)
			continue;
		/* A call that is given up before it was accepted must not run later. */
		if (!circuit->accepted || !channel_pump(&circuit->channel, polls[i].revents))
			break_off(circuit, NULL);
		circuit->dead |= circuit->channel.finished;
	}
}

void switchboard_run(void)
{
	PollList polls = { 0 };

	do {
		int timeout_ms = prepare_poll(&polls);

		if (poll(polls.items, polls.count, timeout_ms) > 0)
			serve_sockets(polls.items, polls.count - 2);
	} while (!polls.items[polls.count - 1].revents);
	free(polls.items);
}

int switchboard_open(Error *error)
{
	board.next_id = 2 * (uint64_t)random_number();
	board.wake = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
	return board.wake < 0 ? error_errno(error, "cannot make an eventfd") : 0;
}

void switchboard_close(void)
{
	LOCKED(&board.lock);

	board.closed = true;
	ARRAY_FOREACH(circuit, &board)
		if (!(*circuit)->dead)
			break_off(*circuit, NULL);
	sweep();
	free(TAKE_POINTER(board.items));
	close_fd(&board.wake);
}
