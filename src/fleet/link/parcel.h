/*
 * Parcels: runs of bytes of any size on a LINK_BULK stream, each closed by its digest. Any number may follow one
 * another, either way. One that is cut short fails as ERROR_UNAVAILABLE, and link_finish() then knows why.
 */
#pragma once

#include <sodium.h>

#include "src/base/error.h"

/* BLAKE2b-256, in hexadecimal. */
typedef struct ParcelDigest {
	char text[65];
} ParcelDigest;

/* For writing one, or for reading one. It holds nothing that must be freed. */
typedef struct Parcel {
	crypto_generichash_state hash;
	int stream;
	uint64_t size; /* so far */
	uint64_t limit;
	uint32_t left; /* of the chunk that is being read */
	bool ended;
	ParcelDigest digest; /* once it has ended */
} Parcel;

/* Reading more than @limit bytes is ERROR_LIMIT; a writer gives 0. */
void parcel_begin(Parcel *parcel, int stream, uint64_t limit);
/* Each is a system call, so gather what is small. */
int parcel_write(Parcel *parcel, const void *data, size_t size, Error *error);
int parcel_end(Parcel *parcel, Error *error);

/* One whole parcel, into @fd. @digest may be NULL. */
int parcel_receive(int stream, int fd, uint64_t limit, ParcelDigest *digest, Error *error);
