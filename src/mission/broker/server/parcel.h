/* A request for a model or its answer, whole and in memory, and the sealed form in which one is stored. */
#pragma once

#include "src/base/strlist.h"
#include "src/mission/secrets/seal.h"

/* Starts as { 0 }. */
typedef struct Parcel {
	char *path; /* of a request, with its query */
	unsigned status; /* of an answer */
	StringList headers;
	Buffer body;
} Parcel;

void parcel_clear(Parcel *parcel);
/* As key_seal() and key_unseal(). */
void parcel_seal(const Key *key, const char *label, const Parcel *parcel, Buffer *sealed);
bool parcel_unseal(const Key *key, const char *label, const Buffer *sealed, Parcel *parcel);
