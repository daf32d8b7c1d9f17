/* Where an export goes. What is new is made under another name, and then renamed. */
#pragma once

#include "src/supervisor/request.h"

/* Starts as { .parent = -1 }. */
typedef struct Destination {
	char *path; /* with no link above its last part */
	int parent;
	char *partial; /* its name there until it is whole */
	bool exists;
	bool force;
} Destination;

/* Removes what is still under the other name. */
void destination_clear(Destination *destination);
/* From the request's `dest` and `force`. A @directory may exist already. */
int destination_open(Destination *destination, const Request *request, bool directory, Error *error);
int destination_commit(const Destination *destination, Error *error);
