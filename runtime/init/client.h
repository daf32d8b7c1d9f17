/* One client of a command: init's end of a stream (src/base/stream.h), and the packets that wait for room in it. */
#pragma once

#include <sys/queue.h>

#include "runtime/runtime.h"
#include "src/base/buffer.h"
#include "src/base/stream.h"

#define CLIENT_PACKET_MAX (1 + STREAM_PAYLOAD_MAX)

typedef struct Client {
	LIST_ENTRY(Client) link;
	struct Command *command;
	int fd; /* -1 once it has left */
	bool is_starter; /* it sets the pace of the output, and its hanging up ends the command */
	bool is_relay; /* see STREAM_RELAYED */
	bool needs_redraw; /* it has attached to a terminal, and not yet said its size */
	bool awaits_taken;
	bool silent; /* it has shut its sending side */
	uint64_t skipped; /* output that it was too slow for, and has not been told of */
	Buffer queue; /* u32 size, packet */
} Client;

/* Takes over @fd. */
Client *client_new(struct Command *command, int fd, bool is_starter);
void client_free(Client *client);

/* None of these waits. */
void client_send(Client *client, StreamPacket type, const void *payload, size_t size);
void client_send_output(Client *client, bool is_error, const char *data, size_t size);
void client_flush(Client *client);
/* Whether all was handed over, and one more small packet is sure to fit. */
bool client_has_room(const Client *client);
/* 1: a packet, whose payload lies in @packet; 0: none now; -1: the client has hung up. */
int client_receive(Client *client, char packet[CLIENT_PACKET_MAX], StreamPacket *type, Reader *payload);
/* Sends STREAM_EXIT and hangs up. Input that is still on its way is added to @unread. */
void client_finish(Client *client, const CommandEnd *end, bool was_refused, size_t unread);
