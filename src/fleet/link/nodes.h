/*
 * Who is in the fleet. Each node holds a lease on its name. Its epoch is a positive number that stays for as long as
 * the lease is renewed in time, also across a quick restart of the supervisor, and is another after each loss. Epochs
 * have no order: compare them for equality.
 */
#pragma once

#include "src/fleet/node.h"
#include "src/supervisor/supervisor.h"

/*
 * From a cache, by name, our own among them; none outside a fleet. Just after the supervisor's start it waits for the
 * first attempt to join. It fails only if [fleet] is faulty.
 */
int link_list_nodes(Supervisor *supervisor, NodeList *nodes, Error *error);

/* 0 unless we can trust our lease, which ends well before others may take it for lost. */
int64_t link_own_epoch(Supervisor *supervisor);
/* From the cache; 0 if @node is stale or unknown. */
int64_t link_known_epoch(Supervisor *supervisor, const char *node);
/* Gives @node a moment to join, if it is stale or unknown: it may have been started just now. */
void link_await_node(Supervisor *supervisor, const char *node);
/* For fencing: asks the server itself. *@epoch is 0 if @node has no lease. ERROR_UNAVAILABLE if it cannot be asked. */
int link_read_epoch(Supervisor *supervisor, const char *node, int64_t *epoch, Error *error);

/*
 * In a job, one at a time and in order, also for our own node. @epoch is 0 if @node is lost: the server says that its
 * lease is gone, or it is we and no longer trust ours. Else it has been seen for the first time, is back, or has
 * restarted, perhaps with the same epoch.
 */
void mirror_node_changed(Supervisor *supervisor, const char *node, int64_t epoch);

/*
 * In a job, before each renewal and after link_advertise(): adds to our own node, which has what the settings say, its
 * pressure and its images, and `strongest` as strict. Of each list, others get the first 256 items.
 */
void place_advertise(Supervisor *supervisor, Node *node); /* `reserved`, `anti_affinity_keys` and `strongest` */
void mirror_advertise(Supervisor *supervisor, Node *node); /* `warm` */

/* What they would add has changed, and others should hear of it soon. It never waits, and may be called under locks. */
void link_advertise(Supervisor *supervisor);
