#include "src/fleet/mirror/digest.h"

#include <endian.h>
#include <search.h>
#include <sodium.h>
#include <unistd.h>

#include "src/base/memory.h"
#include "src/base/sparse.h"

/* Part of the format: a file's digest covers each such block that is not all zeros, and its offset. */
#define BLOCK_SIZE (64 * KIB)

DigestText digest_format(const Digest *digest)
{
	DigestText text;

	sodium_bin2hex(text.text, sizeof(text.text), digest->bytes, DIGEST_SIZE);
	return text;
}

bool digest_parse(const char *text, Digest *digest)
{
	const size_t length = sizeof(DigestText) - 1;

	return text && strlen(text) == length &&
	       sodium_hex2bin(digest->bytes, DIGEST_SIZE, text, length, NULL, NULL, NULL) == 0;
}

int digest_compare(const void *a, const void *b)
{
	return memcmp(a, b, DIGEST_SIZE);
}

static void begin(crypto_generichash_state *state, uint8_t domain)
{
	/* It only chooses the quickest implementation. */
	_unused_ int chosen = sodium_init();

	crypto_generichash_init(state, NULL, 0, DIGEST_SIZE);
	crypto_generichash_update(state, &domain, 1);
}

static void add_number(crypto_generichash_state *state, uint64_t number)
{
	const uint64_t bytes = htole64(number);

	crypto_generichash_update(state, (const uint8_t *)&bytes, sizeof(bytes));
}

Digest digest_of_bytes(const void *data, size_t size)
{
	crypto_generichash_state state;
	Digest digest;

	begin(&state, 'B');
	crypto_generichash_update(&state, data, size);
	crypto_generichash_final(&state, digest.bytes, DIGEST_SIZE);
	return digest;
}

int digest_of_file(int fd, uint64_t size, Digest *digest)
{
	_cleanup_free_ char *block = xmalloc(MIN(size, BLOCK_SIZE) + 1);
	crypto_generichash_state state;

	begin(&state, 'F');
	add_number(&state, size);
	for (uint64_t offset = 0; offset < size;) {
		size_t length = (size_t)MIN(size - offset, BLOCK_SIZE);
		ssize_t got = pread(fd, block, length, (off_t)offset);

		if (got < 0)
			return -1;
		memset(block + got, 0, length - (size_t)got);
		bool is_zero = bytes_are_zero(block, length);
		if (!is_zero) {
			add_number(&state, offset);
			crypto_generichash_update(&state, (const uint8_t *)block, length);
		}
		offset += length;
		if (is_zero && offset < size)
			offset = sparse_next_data(fd, offset, size) / BLOCK_SIZE * BLOCK_SIZE;
	}
	crypto_generichash_final(&state, digest->bytes, DIGEST_SIZE);
	return 0;
}

void digest_set_clear(DigestSet *set)
{
	tdestroy(TAKE_POINTER(set->root), free);
}

bool digest_set_add(DigestSet *set, const Digest *digest)
{
	if (digest_set_has(set, digest))
		return false;
	Digest *copy = xmalloc(sizeof(Digest));
	*copy = *digest;
	if (!tsearch(copy, &set->root, digest_compare))
		out_of_memory();
	return true;
}

bool digest_set_has(const DigestSet *set, const Digest *digest)
{
	return tfind(digest, &set->root, digest_compare) != NULL;
}
