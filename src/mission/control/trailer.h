/* The trailer with which a delivery can end: [CTRL: slug | mode=blocked:cause | wait=0 | next=text] */
#pragma once

#include "src/base/clock.h"
#include "src/base/error.h"

/* Of a slug, a cause and a next action. */
#define TRAILER_TEXT_MAX 1000
#define TRAILER_WAIT_MAX_MS (7 * DAY_MS)

/* Starts as { 0 }. No text has a control character. */
typedef struct Trailer {
	char *slug;
	const char *mode; /* "active", "blocked" or "paused" */
	char *cause; /* or NULL */
	char *next_action; /* or NULL */
	int64_t wait_ms;
} Trailer;

void trailer_clear(Trailer *trailer);
/* 1 if @text ends in one, and 0 if not. ERROR_USAGE if it ends in a malformed one. */
int trailer_parse(const char *text, Trailer *trailer, Error *error);
