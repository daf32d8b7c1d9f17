#include "src/mission/secrets/seal.h"

#include <string.h>

#define NONCE_SIZE crypto_aead_xchacha20poly1305_ietf_NPUBBYTES
#define TAG_SIZE crypto_aead_xchacha20poly1305_ietf_ABYTES

void key_clear(Key *key)
{
	sodium_memzero(key, sizeof(*key));
}

void key_derive(const Key *key, const char *purpose, Key *derived)
{
	crypto_generichash(derived->bytes, sizeof(derived->bytes), (const unsigned char *)purpose, strlen(purpose),
			   key->bytes, sizeof(key->bytes));
}

/* What is sealed is a random nonce, the ciphertext and its tag. */
void key_seal(const Key *key, const char *label, const Buffer *text, Buffer *sealed)
{
	size_t size = NONCE_SIZE + text->size + TAG_SIZE;
	unsigned char *nonce = (unsigned char *)buffer_reserve(sealed, size);

	randombytes_buf(nonce, NONCE_SIZE);
	crypto_aead_xchacha20poly1305_ietf_encrypt(nonce + NONCE_SIZE, NULL, (const unsigned char *)buffer_text(text),
						   text->size, (const unsigned char *)label, strlen(label), NULL, nonce,
						   key->bytes);
	buffer_commit(sealed, size);
}

bool key_unseal(const Key *key, const char *label, const Buffer *sealed, Buffer *text)
{
	const unsigned char *nonce = (const unsigned char *)sealed->data;

	if (sealed->size < NONCE_SIZE + TAG_SIZE)
		return false;
	size_t size = sealed->size - NONCE_SIZE - TAG_SIZE;
	bool sound = crypto_aead_xchacha20poly1305_ietf_decrypt(
			     (unsigned char *)buffer_reserve(text, size), NULL, NULL, nonce + NONCE_SIZE,
			     size + TAG_SIZE, (const unsigned char *)label, strlen(label), nonce, key->bytes) == 0;
	buffer_commit(text, sound ? size : 0);
	return sound;
}
