/* A parcel is chunks, each after its size as 4 bytes in network order; then a size of 0, and the digest. */
#include "src/fleet/link/parcel.h"

#include <endian.h>

#include "src/base/file.h"
#include "src/base/socket.h"
#include "src/base/text.h"

#define CHUNK_BYTES (128 * KIB)

void parcel_begin(Parcel *parcel, int stream, uint64_t limit)
{
	*parcel = (Parcel){ .stream = stream, .limit = limit };
	crypto_generichash_init(&parcel->hash, NULL, 0, crypto_generichash_BYTES);
}

static int cut_short(Error *error)
{
	return error_set(error, ERROR_UNAVAILABLE, "the transfer between the nodes was cut short");
}

static int send_chunk(const Parcel *parcel, size_t announced, const void *data, size_t size, Error *error)
{
	uint32_t header = htobe32((uint32_t)announced);

	if (socket_send_all(parcel->stream, &header, sizeof(header), NULL) < 0 ||
	    socket_send_all(parcel->stream, data, size, NULL) < 0)
		return cut_short(error);
	return 0;
}

static void count(Parcel *parcel, const void *data, size_t size)
{
	crypto_generichash_update(&parcel->hash, data, size);
	parcel->size += size;
}

int parcel_write(Parcel *parcel, const void *data, size_t size, Error *error)
{
	count(parcel, data, size);
	for (size_t at = 0; at < size; at += CHUNK_BYTES) {
		size_t part = MIN(size - at, CHUNK_BYTES);

		if (send_chunk(parcel, part, (const char *)data + at, part, error) < 0)
			return -1;
	}
	return 0;
}

static void seal(Parcel *parcel, unsigned char digest[static crypto_generichash_BYTES])
{
	crypto_generichash_final(&parcel->hash, digest, crypto_generichash_BYTES);
	sodium_bin2hex(parcel->digest.text, sizeof(parcel->digest.text), digest, crypto_generichash_BYTES);
}

int parcel_end(Parcel *parcel, Error *error)
{
	unsigned char digest[crypto_generichash_BYTES];

	seal(parcel, digest);
	parcel->ended = true;
	return send_chunk(parcel, 0, digest, sizeof(digest), error);
}

static int read_exactly(int stream, void *data, size_t size, Error *error)
{
	for (size_t at = 0; at < size;) {
		ssize_t part = TEMP_FAILURE_RETRY(read(stream, (char *)data + at, size - at));

		if (part <= 0)
			return cut_short(error);
		at += (size_t)part;
	}
	return 0;
}

static int begin_chunk(Parcel *parcel, Error *error)
{
	unsigned char theirs[crypto_generichash_BYTES];
	unsigned char ours[crypto_generichash_BYTES];
	uint32_t header;

	if (read_exactly(parcel->stream, &header, sizeof(header), error) < 0)
		return -1;
	if (be32toh(header) > parcel->limit - parcel->size)
		return error_set(error, ERROR_LIMIT, "the other node sends more than %s",
				 format_size(parcel->limit).text);
	parcel->left = be32toh(header);
	if (parcel->left > 0)
		return 0;
	if (read_exactly(parcel->stream, theirs, sizeof(theirs), error) < 0)
		return -1;
	seal(parcel, ours);
	if (memcmp(ours, theirs, sizeof(ours)) != 0)
		return error_set(error, ERROR_FAILED, "what the other node has sent does not match its digest");
	parcel->ended = true;
	return 0;
}

/* As read(). It gives 0 only once the digest has been found right. */
static ssize_t parcel_read(Parcel *parcel, void *data, size_t size, Error *error)
{
	if (!parcel->ended && parcel->left == 0 && begin_chunk(parcel, error) < 0)
		return -1;
	if (parcel->ended)
		return 0;
	ssize_t part = TEMP_FAILURE_RETRY(read(parcel->stream, data, MIN(size, parcel->left)));
	if (part <= 0)
		return cut_short(error);
	count(parcel, data, (size_t)part);
	parcel->left -= (uint32_t)part;
	return part;
}

int parcel_receive(int stream, int fd, uint64_t limit, ParcelDigest *digest, Error *error)
{
	_cleanup_free_ char *chunk = xmalloc(CHUNK_BYTES);
	Parcel parcel;
	ssize_t size;

	parcel_begin(&parcel, stream, limit);
	while ((size = parcel_read(&parcel, chunk, CHUNK_BYTES, error)) > 0)
		if (write_all(fd, chunk, (size_t)size) < 0)
			return error_errno(error, "cannot write what was received");
	if (size == 0 && digest)
		*digest = parcel.digest;
	return (int)size;
}
