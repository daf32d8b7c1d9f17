/* What content is known by in the fleet: BLAKE2b-256. A file's digest does not depend on where it has holes. */
#pragma once

#include <string.h>

#include "src/base/buffer.h"
#include "src/base/error.h"

#define DIGEST_SIZE 32

typedef struct Digest {
	uint8_t bytes[DIGEST_SIZE];
} Digest;

typedef struct DigestText {
	char text[2 * DIGEST_SIZE + 1];
} DigestText;

DigestText digest_format(const Digest *digest);
/* @text may be NULL. */
bool digest_parse(const char *text, Digest *digest);
/* Also for tsearch(), over anything that begins with a Digest. */
int digest_compare(const void *a, const void *b);

static inline bool digest_equal(const Digest *a, const Digest *b)
{
	return digest_compare(a, b) == 0;
}

/* No file has the same digest as any run of bytes. */
Digest digest_of_bytes(const void *data, size_t size);
/* Of the first @size bytes; -1 and errno. A file that has become shorter reads as zeros. */
int digest_of_file(int fd, uint64_t size, Digest *digest);

/* Starts as { 0 }. */
typedef struct DigestSet {
	void *root;
} DigestSet;

void digest_set_clear(DigestSet *set);
/* False if it was there. */
bool digest_set_add(DigestSet *set, const Digest *digest);
bool digest_set_has(const DigestSet *set, const Digest *digest);
