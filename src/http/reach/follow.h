/*
 * Stands in for the stream of a `run` once that is lost: the output comes from the command's log, and input and signals
 * go by calls of their own. One thread follows the output, and another passes on what the client sends.
 */
#pragma once

#include "src/base/json.h"

/* Reads EPHRUN_RECONNECT. Call it once, before the rest. */
int follow_choose(Error *error);
/* Whether a `run` with these @params is to outlast its connection. */
bool follow_is_wanted(const Json *params);
/* The command has started. The client's @stream and the call's @params are borrowed for good. */
void follow_prepare(int stream, const Json *params, const Json *started);
/* Each packet that the client has got from the stream itself. */
void follow_note(const Buffer *packet);
/* Gives the client the rest of the packets. Then the answer of `run`; or NULL, and *@failure says why. */
Json *follow_to_end(Json **failure);

/* The client's input, or the end of it, on its way to the command. Starts as { 0 }. */
typedef struct Delivery {
	Json *params; /* NULL if there is none */
	bool kills; /* in place of input that may be lost */
} Delivery;

/*
 * Passes on a @packet of the client's, or else leaves it in @delivery. It @may_have_arrived by the stream.
 * Fails if the user wants to end a command that cannot be reached.
 */
int follow_pass_on(const Buffer *packet, bool may_have_arrived, Delivery *delivery, Error *error);
/* One more try. It is over once `params` is NULL. */
void follow_deliver(Delivery *delivery);
