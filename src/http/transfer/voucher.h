/*
 * A voucher: what a signed URL allows. The URL holds all of it, so nothing is stored but the key, in http/transfer.key.
 * Its path is /files/TERMS.SIGNATURE/NAME: a JSON array and its HMAC, both in base64url, and a name to save under.
 */
#pragma once

#include "src/base/json.h"

#define VOUCHER_PREFIX "/files/"
#define VOUCHER_KEY_FILE "transfer.key"

/* It borrows its strings; from `source`, once it was read. */
typedef struct Voucher {
	const char *sandbox;
	const char *session;
	const char *incarnation; /* tells that session from others of its name */
	const char *path;
	int64_t upload_max; /* 0 for a download */
	int64_t expires_ms;
	const char *token; /* the id of the one that asked for it, or "" */
	Json *source;
} Voucher;

void voucher_clear(Voucher *voucher);
/* It is for an upload, and the form that is sent names the file. */
bool voucher_is_for_directory(const Voucher *voucher);
/* The last part of its path, in characters that are safe in a URL, a header and a shell. */
char *voucher_file_name(const Voucher *voucher);

/* @directory is the one for HTTP in the state directory. Only the supervisor signs and revokes. */

/* Gives the path of the URL. Makes the key if there is none. */
char *voucher_sign(const char *directory, const Voucher *voucher, Error *error);
/* ERROR_FORBIDDEN unless the present key signed @url_path. It looks at neither the time nor the token. */
int voucher_read(const char *directory, const char *url_path, Voucher *voucher, Error *error);
/* Fails if there is a key that cannot be used. */
int vouchers_check_key(const char *directory, Error *error);
/* Deletes the key. */
int vouchers_revoke(const char *directory, Error *error);
