/* Sessions that are about to be recorded as open on some terms. An extension may refuse them, as for a quota. */
#pragma once

#include "src/supervisor/request.h"

typedef struct Enrolment {
	const Terms *terms;
	size_t count;
	const Terms *former; /* of one that is open already, and whose terms change; else NULL */
	pthread_mutex_t *held; /* see enrolment_hold() */
} Enrolment;

/* No lock but a database's and a sandbox's `lock` may be taken from here to enrolment_end(). */
int enrolment_begin(Request *request, Enrolment *enrolment, Error *error);
/* For an extension that counts sessions: no rival that does this too slips in before the record is made. */
void enrolment_hold(Enrolment *enrolment);
void enrolment_end(Enrolment *enrolment);
#define _cleanup_enrolment_ _cleanup_(enrolment_end)
