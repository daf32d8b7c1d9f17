/*
 * A command's stream over HTTP. The answer to a POST of STREAMS_PATH OPERATION is one JSON object a line, with one of:
 *
 *   channel          first: a POST of CHANNELS_PATH CHANNEL takes one packet for the command, as its body
 *   method, params   a notification of the socket
 *   packet           one from the command, in base64
 *   closed           there are no more packets
 *   result, error    the operation's answer
 */
#pragma once

#define STREAMS_PATH "/api/streams/"
#define CHANNELS_PATH "/api/channels/"
#define CHANNEL_DIGITS 30
