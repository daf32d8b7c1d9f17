/*
 * What the supervisor says to ephrun-post, which makes requests one at a time and knows no secret. Its standard input
 * is a SOCK_SEQPACKET socket, with one JSON object in each packet, and it exits when that closes.
 *
 *   order   {"url", "headers": ["NAME: VALUE"], "body", "timeout_ms"}
 *   answer  {"status", "retry_after_ms"}, or {"fault"} if no status came
 */
#pragma once

#include "src/base/macro.h"

#define POST_PROGRAM "ephrun-post"
#define POST_PACKET_MAX (32 * KIB)
