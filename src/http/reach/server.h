/* The server that EPHRUN_URL names, and requests to it. All that it sends is hostile. */
#pragma once

#include <curl/curl.h>
#include <stdatomic.h>

#include "src/base/json.h"

/* Of an answer, or of one line of a stream. */
#define REACH_ANSWER_MAX (128 * MIB)
#define STATUS_BUSY 409
#define STATUS_TOO_MANY 429

/* Reads the variables. Call it once, before the rest. */
int server_choose(Error *error);
/* Whether @text holds the token. */
bool server_is_given_away(const char *text);

typedef struct Post {
	CURL *easy; /* made on first use, and kept so that the connection is */
	const char *path;
	const Buffer *body;
	bool is_packet;
	bool is_brief; /* its answer is due at once, and it may go by a connection that was used before */
	const atomic_bool *stop; /* if given, it hangs up within a second of that being set */
	/* If set, it gets each line of a successful answer as that comes, and gives false to hang up. */
	bool (*take_line)(const char *line, size_t size);
	long status;
	Buffer answer; /* but for those lines */
	bool was_sent; /* so the server may have acted on it */
	bool too_large;
} Post;

void post_clear(Post *post);
/* Fails only if no whole answer came. */
int server_post(Post *post, Error *error);
/* The object in a successful answer. If there is none, NULL, and *@failure says why. */
Json *server_read_answer(const Post *post, Json **failure);
/* The failure for an answer that no ephrun would give. */
Json *server_describe_nonsense(void);
