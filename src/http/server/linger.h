/*
 * Closing a socket that has unread bytes resets the connection, and a client that is still sending would then lose our
 * refusal. So a few such sockets are kept for a moment, and what comes on them is thrown away.
 */
#pragma once

/* The caller still closes @fd. */
void linger_on(int fd);
void lingering_end(void);
