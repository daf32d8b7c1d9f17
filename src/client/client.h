/*
 * One connection to the supervisor, on which any number of requests may be in flight. To drive it from an event loop,
 * call client_read() when `fd` is readable, and then client_next() until it gives 0. For one call at a time, see
 * call.h.
 */
#pragma once

#include "src/base/instance.h"
#include "src/catalog/catalog.h"

typedef struct Client {
	int fd;
	int64_t last_request;
	Buffer output; /* see client_never_wait() */
	size_t sent; /* bytes of it */
	Buffer input;
	size_t taken; /* bytes of `input` that were given out as messages */
	size_t scanned; /* no newline lies between `taken` and here */
} Client;

#define CLIENT_NONE ((Client){ .fd = -1 })

typedef enum MessageKind {
	MESSAGE_RESULT,
	MESSAGE_FAILURE,
	MESSAGE_NOTIFICATION,
} MessageKind;

typedef struct Message {
	MessageKind kind;
	int64_t request; /* 0 for a failure that the supervisor could tie to no request */
	char *method; /* of a notification */
	Json *body; /* the result, the failure object or the notification's params */
} Message;

void message_clear(Message *message);

/*
 * For a program that serves others from one thread: from now on no function here waits, or starts a supervisor. What a
 * socket does not take at once is kept in `output`, and client_read() sends more of it when `fd` is writable.
 */
void client_never_wait(void);

/* Starts the supervisor if none runs. */
int client_connect(Client *client, const Instance *instance, Error *error);
void client_close(Client *client);

/*
 * Gives the request's id. @params may be NULL, and @stream, which is borrowed, -1. After ERROR_UNAVAILABLE the
 * connection is of no more use, and the supervisor has not got the whole request.
 */
int64_t client_send(Client *client, const Operation *operation, const Json *params, int stream, Error *error);
/* If the connection is lost, the next client_read() says so. */
void client_cancel(Client *client, int64_t request);
/*
 * Waits for more bytes; ERROR_UNAVAILABLE once the connection has ended. If `errnum` is then ECONNRESET, the supervisor
 * had not read the last request to its end.
 */
int client_read(Client *client, Error *error);
/* Never waits. 1 with a message, or 0 if no whole one has come. */
int client_next(Client *client, Message *message, Error *error);
