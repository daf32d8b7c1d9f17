#include "src/fleet/link/ping.h"

#include "src/base/file.h"
#include "src/base/text.h"
#include "src/fleet/link/member.h"
#include "src/fleet/link/parcel.h"
#include "src/fleet/link/peers.h"
#include "src/supervisor/request.h"

#define BLOCK_BYTES (128 * KIB)

static int serve_ping(LinkRequest *request, _unused_ Error *error)
{
	json_set_string(request->result, "version", PACKAGE_VERSION);
	return 0;
}

static int serve_sink(LinkRequest *request, Error *error)
{
	_cleanup_close_ int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
	ParcelDigest digest;

	if (parcel_receive(request->stream, nowhere, UINT64_MAX, &digest, error) < 0)
		return -1;
	json_set_string(request->result, "digest", digest.text);
	return 0;
}

const LinkMethod ping_methods[] = {
	{ "link.ping", serve_ping, .from_anyone = true },
	{ "link.sink", serve_sink, .from_anyone = false },
	{ 0 },
};

static bool is_abandoned(void *request)
{
	return waiting_is_abandoned(request);
}

/* Each block differs, so that the digest would show one that came twice or out of turn. */
static int send_blocks(Request *request, Parcel *parcel, uint64_t size, Error *error)
{
	_cleanup_free_ char *block = xmalloc(BLOCK_BYTES);

	randombytes_buf(block, BLOCK_BYTES);
	while (parcel->size < size && !is_abandoned(request)) {
		memcpy(block, &parcel->size, sizeof(parcel->size));
		if (parcel_write(parcel, block, MIN(size - parcel->size, BLOCK_BYTES), error) < 0)
			return -1;
	}
	return parcel_end(parcel, error);
}

static int transfer(Request *request, LinkCall call, uint64_t size, Error *error)
{
	int64_t start_us = monotonic_us();
	Parcel parcel;

	call.method = "link.sink";
	call.stream = LINK_BULK;
	_cleanup_(link_pending_freep) LinkPending *pending = link_begin(request->supervisor, &call, error);
	if (!pending)
		return -1;
	_cleanup_close_ int stream = link_take_stream(pending);
	parcel_begin(&parcel, stream, 0);
	if (send_blocks(request, &parcel, size, error) < 0)
		close_fd(&stream);
	_cleanup_json_ Json *result = link_finish(pending, NULL, error);
	if (!result)
		return -1;
	if (!text_equal(json_get_string(result, "digest"), parcel.digest.text))
		return error_set(error, ERROR_FAILED, "node %s has got other bytes than were sent", call.node);
	json_set_integer(request->result, "sent_bytes", (int64_t)parcel.size);
	json_set_integer(request->result, "transfer_us", monotonic_us() - start_us);
	return 0;
}

int op_node_ping(Request *request, Error *error)
{
	_cleanup_(standing_clear) Standing standing = member_standing(request->supervisor, JOIN_PATIENCE_MS);
	const LinkCall call = {
		.node = json_get_string(request->params, "name"),
		.method = "link.ping",
		.is_abandoned = is_abandoned,
		.context = request,
	};
	int64_t size = json_get_integer(request->params, "size_bytes");
	int64_t start_us = monotonic_us();

	if (standing.connected && !text_equal(call.node, standing.name) && peers_protocol(call.node) == 0) {
		error_set(error, ERROR_NOT_FOUND, "the fleet has no node %.100s", call.node);
		return error_hint(error, "'ephrun node ls' lists them");
	}
	_cleanup_json_ Json *result = link_call(request->supervisor, &call, NULL, error);
	if (!result)
		return -1;
	json_set_string(request->result, "name", call.node);
	json_set_string(request->result, "version", json_get_string(result, "version") ?: "");
	json_set_integer(request->result, "round_trip_us", monotonic_us() - start_us);
	return size > 0 ? transfer(request, call, (uint64_t)size, error) : 0;
}
