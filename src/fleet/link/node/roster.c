#include "src/fleet/link/node/roster.h"

#include <search.h>

#include "src/base/text.h"
#include "src/fleet/link/node/keeper.h"
#include "src/fleet/link/node/self.h"
#include "src/fleet/link/node/server.h"
#include "src/fleet/link/node/switchboard.h"

typedef struct Member {
	char name[NODE_NAME_MAX + 1];
	uint64_t news[BUCKET_COUNT]; /* how often there has been any */
	bool unread[BUCKET_COUNT];
	bool recorded;
	bool draining;
	bool confined;
	int64_t protocol;
	int64_t epoch;
	int64_t run;
	int64_t due_ms; /* by monotonic_ms(): when its lease is worth asking about */
	Json *advert;
} Member;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *by_name;
static struct {
	Member **items;
	size_t count;
	size_t capacity;
} members;

/* A member begins with its name. */
static int compare_names(const void *a, const void *b)
{
	return strcmp(a, b);
}

static Member *find(const char *name)
{
	Member **slot = tfind(name, &by_name, compare_names);

	return slot ? *slot : NULL;
}

static Member *obtain(const char *name)
{
	Member *member = find(name);

	if (member || members.count >= NODES_MAX)
		return member;
	member = xcalloc(1, sizeof(Member));
	memcpy(member->name, name, strlen(name));
	if (!tsearch(member, &by_name, compare_names))
		out_of_memory();
	*ARRAY_PUSH(&members) = member;
	return member;
}

static void member_free(void *member)
{
	json_free(((Member *)member)->advert);
	free(member);
}

static bool is_listed(const Member *member)
{
	return member->recorded || member->epoch > 0;
}

static void tell(const Member *member)
{
	_cleanup_json_ Json *message = control_new("node");

	json_set_string(message, "name", member->name);
	json_set_boolean(message, "removed", !is_listed(member));
	json_set_integer(message, "epoch", member->epoch);
	json_set_integer(message, "run", member->run);
	json_set_integer(message, "protocol", member->protocol);
	json_set_boolean(message, "draining", member->draining);
	if (member->advert)
		json_set(message, "advert", json_copy(member->advert));
	/* Written anew, a hostile advertisement may be too long; the rest must still get there. */
	if (control_send(CONTROL, message, NULL) < 0 && errno == EMSGSIZE) {
		json_set(message, "advert", json_new(JSON_NULL));
		control_send(CONTROL, message, NULL);
	}
}

static void take_advert(Member *member, Json *value)
{
	member->protocol = json_get_integer(value, "version");
	if (!json_get(value, "advert"))
		return;
	json_free(member->advert);
	member->advert = json_detach(value, "advert");
}

static int64_t epoch_of(const Json *lease)
{
	return json_get_integer(lease, "version") == FLEET_PROTOCOL ? MAX(json_get_integer(lease, "epoch"), 0) : 0;
}

/* An operator may have changed it, which a renewal finds out. A node that lies gets one for each lease at most. */
static void check_lease_time(void)
{
	static int64_t checked_ms;

	if (checked_ms > 0 && monotonic_ms() - checked_ms < self.lease_ms)
		return;
	checked_ms = monotonic_ms();
	keeper_hurry();
}

static void apply(Member *member, Bucket bucket, const Entry *entry)
{
	_cleanup_json_ Json *value = entry_parse(entry);

	/* Not a node's writing. */
	if (bucket != BUCKET_DRAINS && entry->revision > 0 && !value)
		return;
	if (bucket == BUCKET_DRAINS) {
		member->draining = text_equal(buffer_text(&entry->value), DRAIN_ON);
	} else if (bucket == BUCKET_NODES) {
		member->recorded = json_get(value, "advert") != NULL;
		if (member->recorded && member->epoch == 0)
			take_advert(member, value);
	} else {
		member->epoch = epoch_of(value);
		if (member->run != json_get_integer(value, "run"))
			switchboard_probe_soon();
		member->run = json_get_integer(value, "run");
		member->confined = text_equal(json_get_string(value, "role"), role_name(ROLE_WORKER));
		if (value)
			take_advert(member, value);
		if (member->epoch > 0 && json_get_integer(value, "lease_ms") != self.lease_ms)
			check_lease_time();
	}
	tell(member);
}

static void on_news(_unused_ natsConnection *connection, _unused_ natsSubscription *subscription, natsMsg *given,
		    _unused_ void *context)
{
	_cleanup_(natsMsg_Destroyp) natsMsg *message = given;
	_cleanup_(entry_clear) Entry entry = { 0 };
	const char *rest = text_after(natsMsg_GetSubject(message), NEWS_SUBJECT);
	const char *sequence = NULL;

	/* An answer that a client has had the server send here lacks the header. */
	if (!rest || natsMsgHeader_Get(message, "Nats-Sequence", &sequence) != NATS_OK ||
	    natsMsg_GetDataLength(message) <= 0)
		return;
	entry.revision = ANY_REVISION;
	buffer_append(&entry.value, natsMsg_GetData(message), (size_t)natsMsg_GetDataLength(message));
	LOCKED(&lock);
	for (Bucket bucket = 0; bucket < BUCKET_COUNT; bucket++) {
		const char *dot = text_after(rest, bucket_word(bucket));
		Member *member = dot && dot[0] == '.' && node_name_is_valid(dot + 1) ? obtain(dot + 1) : NULL;

		if (!member)
			continue;
		member->news[bucket]++;
		member->unread[bucket] = false;
		if (bucket == BUCKET_LEASES)
			member->due_ms = monotonic_ms() + self.lease_ms;
		apply(member, bucket, &entry);
	}
}

static uint64_t count_news(Bucket bucket, const char *name)
{
	LOCKED(&lock);
	const Member *member = find(name);

	return member ? member->news[bucket] : 0;
}

int roster_read(Bucket bucket, const char *name, int64_t *epoch, Error *error)
{
	_cleanup_(entry_clear) Entry entry = { 0 };
	uint64_t news = count_news(bucket, name);

	if (bucket_get(bucket, name, &entry, error) < 0)
		return -1;
	_cleanup_json_ Json *value = entry_parse(&entry);
	if (epoch && entry.revision > 0 && !value)
		return error_set(error, ERROR_UNAVAILABLE, "the lease of node %s cannot be read", name);
	if (epoch)
		*epoch = epoch_of(value);
	LOCKED(&lock);
	Member *member = entry.revision > 0 ? obtain(name) : find(name);
	/* Else what we have read may be the older. */
	if (member && member->news[bucket] == news)
		apply(member, bucket, &entry);
	return 0;
}

int roster_begin(Error *error)
{
	if (server_subscribe(NEWS_SUBJECT ">", on_news, error) < 0)
		return -1;
	for (Bucket bucket = 0; bucket < BUCKET_COUNT; bucket++) {
		_cleanup_(strlist_clear) StringList keys = { 0 };

		if (bucket_list(bucket, &keys, error) < 0)
			return -1;
		LOCKED(&lock);
		/* What we remember may have gone meanwhile. */
		ARRAY_FOREACH(known, &members)
			(*known)->unread[bucket] = bucket == BUCKET_NODES    ? (*known)->recorded
						   : bucket == BUCKET_DRAINS ? (*known)->draining
									     : (*known)->epoch > 0;
		ARRAY_FOREACH(key, &keys) {
			Member *member = obtain(*key);

			if (member)
				member->unread[bucket] = true;
		}
	}
	return 0;
}

/* Members stay until the end, so the name does. */
static const char *next_to_read(Bucket *bucket, int64_t *due_ms)
{
	/* A drain comes before the lease, lest a node look ready, and the lease before the record, lest it look lost.
	 */
	static const Bucket order[] = { BUCKET_DRAINS, BUCKET_LEASES, BUCKET_NODES };
	LOCKED(&lock);
	int64_t now_ms = monotonic_ms();

	*due_ms = INT64_MAX;
	ARRAY_FOREACH(each, &members) {
		Member *member = *each;

		member->unread[BUCKET_LEASES] |= member->epoch > 0 && member->due_ms <= now_ms;
		for (size_t i = 0; i < ARRAY_SIZE(order); i++) {
			*bucket = order[i];
			if (!TAKE(member->unread[*bucket], false))
				continue;
			if (*bucket == BUCKET_LEASES)
				member->due_ms = now_ms + self.lease_ms / 2;
			return member->name;
		}
		if (member->epoch > 0)
			*due_ms = MIN(*due_ms, member->due_ms + self.lease_ms / 20);
	}
	return NULL;
}

int roster_step(int64_t *due_ms, Error *error)
{
	Bucket bucket;
	const char *name = next_to_read(&bucket, due_ms);

	if (!name)
		return 0;
	return roster_read(bucket, name, NULL, error) < 0 ? -1 : 1;
}

bool roster_is_alive(const char *name)
{
	LOCKED(&lock);
	const Member *member = find(name);

	return member && member->epoch > 0;
}

bool roster_is_confined(const char *name)
{
	LOCKED(&lock);
	const Member *member = find(name);

	return member && member->confined;
}

bool roster_has(const char *name)
{
	LOCKED(&lock);
	const Member *member = find(name);

	return member && is_listed(member);
}

void roster_clear(void)
{
	LOCKED(&lock);

	tdestroy(TAKE_POINTER(by_name), member_free);
	free(TAKE_POINTER(members.items));
	members.count = members.capacity = 0;
}
