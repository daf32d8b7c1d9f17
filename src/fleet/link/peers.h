/* The supervisor's cache of the fleet's nodes, and the news of them that other parts hear. */
#pragma once

#include "src/fleet/node.h"
#include "src/supervisor/supervisor.h"

/* ephrun-node's message `node`. */
void peers_take(Supervisor *supervisor, const Json *message, const char *own_name);
/* Has mirror_node_changed() called. */
void peers_announce(Supervisor *supervisor, const char *name, int64_t epoch);
void peers_forget(void);
/* The protocol that @name last spoke; 0 if it is unknown. */
int64_t peers_protocol(const char *name);
