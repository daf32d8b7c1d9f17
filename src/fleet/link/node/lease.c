#include "src/fleet/link/node/lease.h"

#include "src/base/text.h"
#include "src/fleet/link/node/buckets.h"
#include "src/fleet/link/node/self.h"
#include "src/fleet/link/node/server.h"

#define ATTEMPTS_MAX 4

static int put(Bucket bucket, Json *value, uint64_t *revision, Error *error)
{
	_cleanup_(buffer_clear) Buffer text = { 0 };

	json_set_integer(value, "version", FLEET_PROTOCOL);
	json_write(&text, value);
	return bucket_put(bucket, self.name, text.data, revision, error);
}

static int name_is_taken(NodeLease *lease, Error *error)
{
	lease->trusted_until_ms = 0;
	error_set(error, ERROR_EXISTS, "another node of the fleet has the name %s", self.name);
	return error_hint(error, "set another name in [fleet]; if that node is gone, the name is free within %s",
			  format_duration(self.lease_ms).text);
}

/* Reads what the server has, and settles the epoch under which we may write over it. */
static int catch_up(NodeLease *lease, Error *error)
{
	_cleanup_(entry_clear) Entry entry = { 0 };

	if (bucket_get(BUCKET_LEASES, self.name, &entry, error) < 0)
		return -1;
	_cleanup_json_ Json *value = entry_parse(&entry);
	int64_t epoch = json_get_integer(value, "epoch");
	/* The supervisor before us, on this store and since this boot, has left it to us. */
	bool inherited = !lease->was_held &&
			 text_equal(json_get_string(value, "holder"), json_get_string(self.settings, "holder"));
	/* What is no lease was written by no node, and has taken nothing from us. */
	bool defaced = entry.revision > 0 && !value && boot_ms() < lease->trusted_until_ms;

	if (epoch > 0 && json_get_integer(value, "run") != self.run && !inherited)
		return name_is_taken(lease, error);
	if (epoch <= 0 && !defaced) {
		lease->trusted_until_ms = 0;
		epoch = random_number();
	}
	if (!defaced)
		lease->epoch = epoch;
	lease->revision = entry.revision;
	return 0;
}

static int record_node(const Json *advert, Error *error)
{
	_cleanup_json_ Json *value = json_new(JSON_OBJECT);

	json_set(value, "advert", json_copy(advert));
	return put(BUCKET_NODES, value, &(uint64_t){ ANY_REVISION }, error);
}

int lease_renew(NodeLease *lease, const Json *advert, Error *error)
{
	_cleanup_json_ Json *value = json_new(JSON_OBJECT);
	int64_t lease_ms;

	if (buckets_read_lease_time(&lease_ms, error) < 0)
		return -1;
	self.lease_ms = lease_ms;
	json_set_string(value, "holder", json_get_string(self.settings, "holder"));
	json_set_integer(value, "run", self.run);
	json_set_string(value, "role", role_name(server_role()));
	json_set_integer(value, "lease_ms", lease_ms);
	json_set(value, "advert", json_copy(advert));
	for (int i = 0; i < ATTEMPTS_MAX; i++) {
		bool anew = lease->revision == 0;

		if (anew && catch_up(lease, error) < 0)
			return -1;
		int64_t asked_ms = boot_ms();
		json_set_integer(value, "epoch", lease->epoch);
		int result = put(BUCKET_LEASES, value, &lease->revision, error);
		if (result == 0) {
			lease->was_held = true;
			lease->trusted_until_ms = asked_ms + lease_ms * 3 / 4;
			return anew ? record_node(advert, error) : 0;
		}
		lease->revision = 0;
		if (result < 0)
			return -1;
	}
	return name_is_taken(lease, error);
}

void lease_release(NodeLease *lease)
{
	_cleanup_json_ Json *value = json_new(JSON_OBJECT);
	Error ignored;

	json_set_integer(value, "epoch", 0);
	if (lease->revision > 0)
		put(BUCKET_LEASES, value, &lease->revision, &ignored);
	*lease = (NodeLease){ 0 };
}
