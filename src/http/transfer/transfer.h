/* One use of a signed URL, in ephrun-httpd: between an exchange and a file's stream (src/base/file_stream.h). */
#pragma once

#include "src/http/server/service.h"
#include "src/http/transfer/form.h"
#include "src/http/transfer/voucher.h"

typedef struct Transfer Transfer;

/* What differs between a download and an upload. */
typedef struct Direction {
	OperationId operation;
	const char *methods; /* as in an Allow header */
	/* The URL is good. This calls transfer_open(), now or later, or fails the transfer. */
	void (*begin)(Transfer *transfer);
	/* The session has the file open. */
	void (*opened)(Transfer *transfer, const Json *result);
	/* See transfer_watch(). */
	void (*ready)(Transfer *transfer);
} Direction;

struct Transfer {
	Exchange *exchange;
	const Direction *direction;
	Voucher voucher;
	Json *access; /* of the token that asked for the URL; NULL for the user */
	char *path; /* NULL until transfer_open() */
	Ask *ask;
	int stream; /* it does not block */
	int far_end; /* until transfer_open() */
	sd_event_source *source;
	int64_t moved_ms; /* when bytes last did */
	uint64_t moved; /* bytes of the file */
	bool answering; /* the head of the answer is out */

	uint64_t wanted; /* of a download */

	/* Of an upload. */
	Form form;
	Buffer unsent;
	bool body_ended;
	bool committed;
	int64_t room; /* that the session had when it was asked; -1 without a limit on disk */
	uint64_t landed; /* bytes of its other uploads that were whole since */
};

extern const Direction download_direction;
extern const Direction upload_direction;

/* Asks the session for the file. @name is NULL, or its name in the voucher's directory. */
void transfer_open(Transfer *transfer, const char *name);
/* Has `ready` called on these events of the stream; 0 for none. */
void transfer_watch(Transfer *transfer, uint32_t events);
void transfer_count(Transfer *transfer, size_t bytes);
/* What the uploads into @transfer's session hold that its `room` may not count, with its own. */
uint64_t transfer_uploaded(const Transfer *transfer);
/* Fails if its URL, or the token that asked for that, has been revoked. */
int transfer_check(const Transfer *transfer, Error *error);
/* Once the exchange has been ended. */
void transfer_free(Transfer *transfer);
/* Ends the exchange as well as it still can be, and frees the transfer. @status is as for exchange_reply_error(). */
void transfer_fail(Transfer *transfer, unsigned status, const Error *error);
