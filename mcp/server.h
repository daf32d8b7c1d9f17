/*
 * An MCP server, but for its transport. The transport hands in each message, sends what comes out, and lends its event
 * loop: mcp_server_watch(), poll(), mcp_server_step(). A request's revision is read from that request alone, so the
 * server keeps no state besides the calls in flight. It touches nothing until a tool is called.
 */
#pragma once

#include <poll.h>

#include "src/base/instance.h"
#include "src/base/json.h"

#define MCP_CALLS_MAX 256
/* Above what the supervisor takes, so that a call which is merely too large is still read and answered by its id. */
#define MCP_MESSAGE_MAX (8 * MIB)

/* All is borrowed. */
typedef struct McpOptions {
	const Instance *instance;
	const char *groups; /* as "runtime,management", or "e2b" */
	const Json *implied; /* the implied arguments of every call, by name; perhaps `sandbox_id` too */
} McpOptions;

typedef void McpSend(void *context, const Json *message);
typedef struct McpServer McpServer;

/* Whether that revision is served, and if so, whether it does without `initialize`. */
bool mcp_revision_is_known(const char *name, bool *stateless);
/* Their names, newest first. */
Json *mcp_list_revisions(void);

McpServer *mcp_server_new(const McpOptions *options, McpSend *send, void *context, Error *error);
/* Calls in flight are left to the supervisor, which finishes them. */
void mcp_server_free(McpServer *server);
DEFINE_CLEANUP(McpServer *, mcp_server_free)

void mcp_server_receive(McpServer *server, const char *text, size_t size);
/* In place of a message over MCP_MESSAGE_MAX. */
void mcp_server_receive_too_much(McpServer *server);

/* Fills in up to MCP_CALLS_MAX of @fds and gives their number. @timeout_ms is for poll(). */
size_t mcp_server_watch(const McpServer *server, struct pollfd *fds, int *timeout_ms);
/* Takes @fds back from poll(). No message may be received in between. */
void mcp_server_step(McpServer *server, const struct pollfd *fds);
bool mcp_server_owes_answers(const McpServer *server);
