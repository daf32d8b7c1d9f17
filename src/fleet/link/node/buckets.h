/* What the fleet keeps in JetStream: three key-value buckets, whose keys are nodes' names, and the stream of parcels.
 */
#pragma once

#include "src/base/json.h"

typedef enum Bucket {
	BUCKET_NODES, /* {"version", "advert"}: each node that has joined, until `node rm` */
	BUCKET_DRAINS, /* DRAIN_ON or DRAIN_OFF */
	BUCKET_LEASES, /* {"version", "epoch", "holder", "run", "role", "lease_ms", "advert"}; the server expires them
			*/
	BUCKET_COUNT,
} Bucket;

/* The digit is the version. */
#define DRAIN_ON "1 drain"
#define DRAIN_OFF "1 serve"
#define NEWS_SUBJECT "ephrun.news."
#define ANY_REVISION UINT64_MAX
#define BUCKET_MOVED_ON 1

/* Starts as { 0 }. A key that is not there has the revision 0. */
typedef struct Entry {
	Buffer value;
	uint64_t revision;
} Entry;

void entry_clear(Entry *entry);
/* The value as an object with a version; else NULL. */
Json *entry_parse(const Entry *entry);

/* Its word in the subject of news. */
const char *bucket_word(Bucket bucket);
/* An operator makes what is missing, and sets the time of leases unless @lease_ms is 0. */
int buckets_prepare(int64_t lease_ms, int64_t replicas, Error *error);
int buckets_read_lease_time(int64_t *lease_ms, Error *error);
int bucket_list(Bucket bucket, StringList *keys, Error *error);
int bucket_get(Bucket bucket, const char *key, Entry *entry, Error *error);
/* Unless *@revision is ANY_REVISION, it must be the key's: else BUCKET_MOVED_ON. It becomes the new one. */
int bucket_put(Bucket bucket, const char *key, const char *value, uint64_t *revision, Error *error);

/* For an operator: has the server pass parcels on to @node. It does not wait, and may be repeated. */
void parcels_route(const char *own_name, const char *node);
