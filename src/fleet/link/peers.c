#include "src/fleet/link/peers.h"

#include "src/base/text.h"
#include "src/fleet/link/advert.h"
#include "src/fleet/link/link.h"
#include "src/fleet/link/member.h"
#include "src/fleet/link/nodes.h"
#include "src/fleet/link/protocol.h"

#define ARRIVAL_PATIENCE_MS (2 * SECOND_MS)

typedef struct Peer {
	Node node;
	int64_t epoch;
	int64_t run;
	int64_t protocol;
} Peer;

typedef struct Change {
	char *name;
	int64_t epoch;
} Change;

typedef struct ChangeList {
	Change *items;
	size_t count;
	size_t capacity;
} ChangeList;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t replaced = PTHREAD_COND_INITIALIZER;
static struct {
	Peer *items; /* by name */
	size_t count;
	size_t capacity;
} peers;
static ChangeList unheard;
static bool announcing;

/* Where @name is, or would be. */
static size_t position_of(const char *name)
{
	size_t low = 0;

	for (size_t high = peers.count; low < high;) {
		size_t middle = (low + high) / 2;

		if (strcmp(peers.items[middle].node.name, name) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static Peer *find(const char *name)
{
	size_t at = position_of(name);

	return at < peers.count && text_equal(peers.items[at].node.name, name) ? &peers.items[at] : NULL;
}

static ChangeList take_unheard(void)
{
	HOLD(&lock);

	announcing = unheard.count > 0;
	return TAKE_STRUCT(unheard);
}

static void announce_unheard(void *supervisor)
{
	for (ChangeList changes; (changes = take_unheard()).count > 0; free(changes.items)) {
		ARRAY_FOREACH(change, &changes) {
			mirror_node_changed(supervisor, change->name, change->epoch);
			free(change->name);
		}
	}
}

void peers_announce(Supervisor *supervisor, const char *name, int64_t epoch)
{
	HOLD(&lock);
	size_t waiting = 0;
	Change *last = NULL;

	/* A node that changes faster than the job can follow has only its first and its last news heard. */
	ARRAY_FOREACH(change, &unheard) {
		if (text_equal(change->name, name)) {
			waiting++;
			last = change;
		}
	}
	if (waiting > 1)
		last->epoch = epoch;
	else
		*ARRAY_PUSH(&unheard) = (Change){ xstrdup(name), epoch };
	if (!TAKE(announcing, true))
		jobs_add(supervisor->jobs, JOB_INTERNAL, announce_unheard, supervisor);
}

/* Takes over @peer, which has no name if it is gone. Gives what was there. */
static Peer replace(const char *name, const Peer *peer)
{
	HOLD(&lock);
	size_t at = position_of(name);
	Peer former = { 0 };

	if (find(name)) {
		former = peers.items[at];
	} else {
		(void)ARRAY_PUSH(&peers);
		memmove(&peers.items[at + 1], &peers.items[at], (peers.count - 1 - at) * sizeof(Peer));
	}
	peers.items[at] = *peer;
	if (!peer->node.name)
		memmove(&peers.items[at], &peers.items[at + 1], (--peers.count - at) * sizeof(Peer));
	pthread_cond_broadcast(&replaced);
	return former;
}

void peers_take(Supervisor *supervisor, const Json *message, const char *own_name)
{
	const char *name = json_get_string(message, "name");
	Peer peer = { 0 };

	if (!node_name_is_valid(name))
		return;
	if (!json_get_boolean(message, "removed")) {
		peer.epoch = json_get_integer(message, "epoch");
		peer.run = json_get_integer(message, "run");
		peer.protocol = json_get_integer(message, "protocol");
		peer.node.name = xstrdup(name);
		peer.node.draining = json_get_boolean(message, "draining");
		advert_read(json_get(message, "advert"), &peer.node);
	}
	Peer former = replace(name, &peer);
	node_clear(&former.node);
	if (!text_equal(name, own_name) && (peer.epoch != former.epoch || (peer.epoch > 0 && peer.run != former.run)))
		peers_announce(supervisor, name, peer.epoch);
}

void peers_forget(void)
{
	HOLD(&lock);

	ARRAY_FOREACH(peer, &peers)
		node_clear(&peer->node);
	free(TAKE_POINTER(peers.items));
	peers.count = peers.capacity = 0;
}

int64_t peers_protocol(const char *name)
{
	HOLD(&lock);
	const Peer *peer = find(name);

	return peer ? peer->protocol : 0;
}

static Node copy_node(const Node *node)
{
	Node copy = *node;

	copy.name = xstrdup(node->name);
	copy.region = xstrdup_or_null(node->region);
	copy.labels = copy.warm = copy.images = copy.anti_affinity_keys = (StringList){ 0 };
	strlist_add_all(&copy.labels, &node->labels);
	strlist_add_all(&copy.warm, &node->warm);
	strlist_add_all(&copy.images, &node->images);
	strlist_add_all(&copy.anti_affinity_keys, &node->anti_affinity_keys);
	return copy;
}

int link_list_nodes(Supervisor *supervisor, NodeList *nodes, Error *error)
{
	if (member_refresh(supervisor, error) < 0)
		return -1;
	_cleanup_(standing_clear) Standing standing = member_standing(supervisor, JOIN_PATIENCE_MS);
	Node own = { .stale = standing.epoch == 0 };
	if (!standing.name)
		return 0;
	member_describe(&own);
	HOLD(&lock);
	const Peer *recorded = find(own.name);
	size_t own_position = position_of(own.name);
	own.draining = recorded && recorded->node.draining;
	for (size_t i = 0; i <= peers.count; i++) {
		if (i == own_position)
			*ARRAY_PUSH(nodes) = own;
		if (i == peers.count || &peers.items[i] == recorded)
			continue;
		Node *node = ARRAY_PUSH(nodes);
		*node = copy_node(&peers.items[i].node);
		/* Without a lease of our own we have heard nothing for too long. */
		node->stale = own.stale || peers.items[i].epoch == 0;
	}
	return 0;
}

int64_t link_own_epoch(Supervisor *supervisor)
{
	_cleanup_(standing_clear) Standing standing = member_standing(supervisor, 0);

	return standing.epoch;
}

int64_t link_known_epoch(Supervisor *supervisor, const char *node)
{
	_cleanup_(standing_clear) Standing standing = member_standing(supervisor, JOIN_PATIENCE_MS);

	if (standing.epoch == 0 || text_equal(node, standing.name))
		return standing.epoch;
	HOLD(&lock);
	const Peer *peer = find(node);
	return peer ? peer->epoch : 0;
}

void link_await_node(Supervisor *supervisor, const char *node)
{
	if (link_known_epoch(supervisor, node) != 0 || link_own_epoch(supervisor) == 0)
		return;
	int64_t end_ms = monotonic_ms() + ARRIVAL_PATIENCE_MS;
	jobs_step_aside(supervisor->jobs);
	pthread_mutex_lock(&lock);
	while ((!find(node) || find(node)->epoch == 0) && monotonic_ms() < end_ms)
		lock_wait_ms(&replaced, &lock, end_ms - monotonic_ms());
	pthread_mutex_unlock(&lock);
	jobs_step_in(supervisor->jobs);
}

int link_read_epoch(Supervisor *supervisor, const char *node, int64_t *epoch, Error *error)
{
	return member_query(supervisor, "epoch", node, false, epoch, error);
}

char *link_own_name(Supervisor *supervisor)
{
	_cleanup_(standing_clear) Standing standing = member_standing(supervisor, 0);

	return TAKE_POINTER(standing.name);
}
