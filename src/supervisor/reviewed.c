#include "src/supervisor/reviewed.h"

#include <sodium.h>
#include <strings.h>

#include "overlay/merge/patch.h"
#include "src/supervisor/render.h"

#define DIGITS ((size_t)2 * crypto_hash_sha256_BYTES)

char *reviewed_digest(const Buffer *patch)
{
	unsigned char hash[crypto_hash_sha256_BYTES];
	char digits[DIGITS + 1];

	crypto_hash_sha256(hash, (const unsigned char *)patch->data, patch->size);
	return xstrdup(sodium_bin2hex(digits, sizeof(digits), hash, sizeof(hash)));
}

int reviewed_verify(const ChangeSet *changes, const char *digest, Error *error)
{
	_cleanup_(buffer_clear) Buffer patch = { 0 };

	if (strlen(digest) != DIGITS || strspn(digest, "0123456789abcdefABCDEF") != DIGITS) {
		error_set(error, ERROR_USAGE, "--reviewed takes the %zu hexadecimal digits of a SHA-256", DIGITS);
		return error_hint(error, "it is what sha256sum prints for the patch from 'ephrun diff'");
	}
	if (patch_write(changes, &(StringList){ 0 }, PATCH_MAX, &patch, error) < 0)
		return -1;
	_cleanup_free_ char *present = reviewed_digest(&patch);
	if (strcasecmp(present, digest) == 0)
		return 0;
	error_set(error, ERROR_CONFLICT, "the changes are no longer those that were reviewed");
	return error_hint(error, "read the diff again, and pass its digest");
}
