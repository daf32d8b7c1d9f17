#include "src/mission/broker/server/exchange.h"

const Endpoint forge_endpoints[] = { { 0 } };
