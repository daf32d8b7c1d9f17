/* `node ping`: tries the way to a node, as calls and layers take it. */
#pragma once

#include "src/fleet/link/link.h"
#include "src/supervisor/waiting.h"

extern const LinkMethod ping_methods[];

Handler op_node_ping;
