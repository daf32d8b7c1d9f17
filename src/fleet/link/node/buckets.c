#include "src/fleet/link/node/buckets.h"

#include <inttypes.h>

#include "src/base/text.h"
#include "src/fleet/link/node/server.h"
#include "src/fleet/link/protocol.h"

#define MILLISECOND_NS INT64_C(1000000)
#define QUOTED_(number) #number
#define QUOTED(number) QUOTED_(number)
#define DESCRIPTION "ephrun fleet, protocol " QUOTED(FLEET_PROTOCOL)
#define PARCELS_STREAM "ephrun-parcels"
#define PARCELS_BYTES (256 * MIB)
#define PARCELS_AGE_MS MINUTE_MS
#define ROUTE_IDLE_MS HOUR_MS

#define BUCKET(word, value_max)                                            \
	{                                                                  \
		word, "KV_ephrun-" word, "$KV.ephrun-" word ".", value_max \
	}

static const struct {
	const char *word;
	const char *stream;
	const char *prefix;
	int32_t value_max;
} buckets[BUCKET_COUNT] = {
	[BUCKET_NODES] = BUCKET("nodes", 64 * KIB),
	/* A client can have the server's answers sent to any subject. None is short enough to be stored here. */
	[BUCKET_DRAINS] = BUCKET("drains", sizeof(DRAIN_ON)),
	[BUCKET_LEASES] = BUCKET("leases", 64 * KIB),
};

void entry_clear(Entry *entry)
{
	buffer_clear(&entry->value);
	entry->revision = 0;
}

Json *entry_parse(const Entry *entry)
{
	Error ignored;
	_cleanup_json_ Json *value = json_parse(buffer_text(&entry->value), entry->value.size, &ignored);

	return json_get_integer(value, "version") > 0 ? TAKE_POINTER(value) : NULL;
}

const char *bucket_word(Bucket bucket)
{
	return buckets[bucket].word;
}

static int check_version(const jsStreamInfo *info, Error *error)
{
	if (text_equal(info->Config->Description, DESCRIPTION))
		return 0;
	error_set(error, ERROR_UNSUPPORTED, "the server's stream %s is for '%.100s', and this is protocol %d",
		  info->Config->Name, info->Config->Description ?: "", FLEET_PROTOCOL);
	return error_hint(error, "run versions of ephrun with one protocol on all nodes, or use another server");
}

static int prepare_stream(jsStreamConfig *config, bool sets_age, Error *error)
{
	_cleanup_line_ Line line = line_take();
	_cleanup_(jsStreamInfo_Destroyp) jsStreamInfo *info = NULL;
	bool may_manage = server_role() >= ROLE_OPERATOR;
	jsErrCode code = 0;
	natsStatus status = js_GetStreamInfo(&info, line.jetstream, config->Name, NULL, &code);

	if (code == JSStreamNotFoundErr && !may_manage) {
		error_set(error, ERROR_UNAVAILABLE, "no operator has joined this fleet yet");
		return error_hint(error, "run 'ephrun node ls' on an operator's machine, which makes the streams");
	}
	if (code == JSStreamNotFoundErr) {
		code = 0;
		status = js_AddStream(&info, line.jetstream, config, NULL, &code);
	}
	if (status != NATS_OK)
		return server_failure(&line, status, code, error);
	if (check_version(info, error) < 0)
		return -1;
	if (!may_manage || !sets_age || info->Config->MaxAge == config->MaxAge)
		return 0;
	config->Replicas = info->Config->Replicas;
	status = js_UpdateStream(NULL, line.jetstream, config, NULL, &code);
	return status == NATS_OK ? 0 : server_failure(&line, status, code, error);
}

static jsStreamConfig stream_config(const char *name, const char **subject, int64_t replicas)
{
	jsStreamConfig config;

	jsStreamConfig_Init(&config);
	config.Name = name;
	config.Description = DESCRIPTION;
	config.Subjects = subject;
	config.SubjectsLen = 1;
	config.Storage = js_FileStorage;
	/* Without an account of its own, a worker can have the server take its own answer for a request to do so. */
	config.DenyDelete = config.DenyPurge = true;
	config.Replicas = MAX(replicas, 1);
	return config;
}

/* Not by js_CreateKeyValue(), whose buckets allow roll-ups: with those, a write to one key can wipe all the others. */
static int prepare_bucket(Bucket bucket, int64_t lease_ms, int64_t replicas, Error *error)
{
	_cleanup_free_ char *keys = xasprintf("%s>", buckets[bucket].prefix);
	_cleanup_free_ char *news = xasprintf(NEWS_SUBJECT "%s.>", buckets[bucket].word);
	const char *subject = keys;
	jsStreamConfig config = stream_config(buckets[bucket].stream, &subject, replicas);
	jsRePublish republish = { .Source = keys, .Destination = news };

	config.MaxMsgsPerSubject = 1;
	config.MaxMsgSize = buckets[bucket].value_max;
	config.Discard = js_DiscardNew;
	config.RePublish = &republish;
	if (bucket == BUCKET_LEASES)
		config.MaxAge = (lease_ms ?: LEASE_DEFAULT_MS) * MILLISECOND_NS;
	return prepare_stream(&config, lease_ms > 0, error);
}

int buckets_prepare(int64_t lease_ms, int64_t replicas, Error *error)
{
	const char *subject = "ephrun.parcel.*.*";
	jsStreamConfig parcels = stream_config(PARCELS_STREAM, &subject, replicas);

	/* What is pushed out before it was read is sent again by its channel. */
	parcels.Discard = js_DiscardOld;
	parcels.MaxBytes = PARCELS_BYTES;
	parcels.MaxAge = PARCELS_AGE_MS * MILLISECOND_NS;
	parcels.MaxMsgSize = 2 * PACKET_MAX;
	if (server_role() >= ROLE_OPERATOR && prepare_stream(&parcels, false, error) < 0)
		return -1;
	for (Bucket bucket = 0; bucket < BUCKET_COUNT; bucket++)
		if (prepare_bucket(bucket, lease_ms, replicas, error) < 0)
			return -1;
	return 0;
}

static jsStreamInfo *read_info(Bucket bucket, const char *filter, Error *error)
{
	_cleanup_line_ Line line = line_take();
	jsOptions options = { .Stream.Info.SubjectsFilter = filter };
	jsStreamInfo *info = NULL;
	jsErrCode code = 0;
	natsStatus status = js_GetStreamInfo(&info, line.jetstream, buckets[bucket].stream, &options, &code);

	if (status != NATS_OK)
		server_failure(&line, status, code, error);
	return info;
}

int buckets_read_lease_time(int64_t *lease_ms, Error *error)
{
	_cleanup_(jsStreamInfo_Destroyp) jsStreamInfo *info = read_info(BUCKET_LEASES, NULL, error);

	if (!info)
		return -1;
	int64_t found_ms = info->Config->MaxAge / MILLISECOND_NS;
	if (found_ms < LEASE_MIN_MS || found_ms > LEASE_MAX_MS) {
		error_set(error, ERROR_UNSUPPORTED, "the server's leases do not last between a second and ten minutes");
		return error_hint(error, "set lease in an operator's [fleet]");
	}
	*lease_ms = found_ms;
	return 0;
}

int bucket_list(Bucket bucket, StringList *keys, Error *error)
{
	_cleanup_(jsStreamInfo_Destroyp) jsStreamInfo *info = read_info(bucket, ">", error);

	if (!info)
		return -1;
	for (int i = 0; info->State.Subjects && i < info->State.Subjects->Count; i++) {
		const char *key = text_after(info->State.Subjects->List[i].Subject, buckets[bucket].prefix);

		if (node_name_is_valid(key))
			strlist_add(keys, key);
	}
	return 0;
}

/* The stream's leader answers this, so it is never behind a write that has been acknowledged. */
int bucket_get(Bucket bucket, const char *key, Entry *entry, Error *error)
{
	_cleanup_free_ char *subject = xasprintf("%s%s", buckets[bucket].prefix, key);
	_cleanup_line_ Line line = line_take();
	_cleanup_(natsMsg_Destroyp) natsMsg *message = NULL;
	jsErrCode code = 0;
	natsStatus status = js_GetLastMsg(&message, line.jetstream, buckets[bucket].stream, subject, NULL, &code);

	entry_clear(entry);
	if (code == JSNoMessageFoundErr)
		return 0;
	if (status != NATS_OK)
		return server_failure(&line, status, code, error);
	entry->revision = natsMsg_GetSequence(message);
	if (natsMsg_GetDataLength(message) > 0)
		buffer_append(&entry->value, natsMsg_GetData(message), (size_t)natsMsg_GetDataLength(message));
	return 0;
}

int bucket_put(Bucket bucket, const char *key, const char *value, uint64_t *revision, Error *error)
{
	_cleanup_free_ char *subject = xasprintf("%s%s", buckets[bucket].prefix, key);
	_cleanup_line_ Line line = line_take();
	jsPubOptions options = {
		.ExpectLastSubjectSeq = *revision == ANY_REVISION ? 0 : *revision,
		.ExpectNoMessage = *revision == 0,
	};
	jsPubAck *ack = NULL;
	jsErrCode code = 0;
	natsStatus status = js_Publish(&ack, line.jetstream, subject, value, (int)strlen(value), &options, &code);

	if (code == JSStreamWrongLastSequenceErr)
		return BUCKET_MOVED_ON;
	if (status != NATS_OK)
		return server_failure(&line, status, code, error);
	*revision = ack->Sequence;
	jsPubAck_Destroy(ack);
	return 0;
}

/*
 * Whoever may make a consumer, pull from one or acknowledge to one can have bytes of its own choice sent to any
 * subject. So a worker does none of that: its consumer pushes, wants no acknowledgement, and is made by an operator.
 */
void parcels_route(const char *own_name, const char *node)
{
	_cleanup_free_ char *subject = xasprintf("$JS.API.CONSUMER.DURABLE.CREATE." PARCELS_STREAM ".%s", node);
	_cleanup_free_ char *reply = xasprintf("ephrun.inbox.%s.unread", own_name);
	_cleanup_free_ char *request =
		xasprintf("{\"stream_name\":\"" PARCELS_STREAM "\",\"config\":{\"durable_name\":\"%s\","
			  "\"deliver_subject\":\"ephrun.inbox.%s.parcels\",\"filter_subject\":\"ephrun.parcel.%s.*\","
			  "\"deliver_policy\":\"all\",\"ack_policy\":\"none\",\"inactive_threshold\":%" PRId64 "}}",
			  node, node, node, ROUTE_IDLE_MS * MILLISECOND_NS);

	server_publish(subject, reply, request, strlen(request));
}
