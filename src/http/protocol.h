/*
 * Between the supervisor and ephrun-httpd. The server's standard input is a SOCK_SEQPACKET socket, on which it gets one
 * packet: its order, a JSON object, with the listening socket and a lock to hold. It answers {} once it serves, or
 * {"error"}. It exits when that socket ends.
 *
 * The order has `version`, `state_directory`, `settings_path`, `socket_path`, `url`, `hosts`, `origins`,
 * `max_connections` and `timeout_ms`; for TLS also `certificate` and `key`, as PEM text.
 */
#pragma once

#include "src/base/macro.h"

#define HTTPD_PROGRAM "ephrun-httpd"
#define HTTPD_VERSION 1
#define HTTPD_PACKET_MAX (192 * KIB)

/* In the state directory. Whoever first needs it makes it, with mode 0700. */
#define HTTP_DIRECTORY "http"
