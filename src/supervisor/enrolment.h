/* Sessions that are about to be recorded as open on some terms. An extension may refuse them, as for a quota. */
#pragma once

#include "src/supervisor/request.h"

typedef struct Enrolment {
	const Terms *terms;
	size_t count;
	const Terms *former; /* of one that is open already, and whose terms change; else NULL */
	pthread_mutex_t *held; /* see enrolment_hold() */
	void (*ended)(const struct Enrolment *enrolment); /* an extension may set it, to hear of enrolment_end() */
} Enrolment;

/* No lock but a database's and a sandbox's `lock` may be taken from here to enrolment_let_go() or enrolment_end(). */
int enrolment_begin(Request *request, Enrolment *enrolment, Error *error);
/* For an extension that counts sessions: no rival that does this too slips in before the record is made. */
void enrolment_hold(Enrolment *enrolment);
/* For a change, which may take long before it is recorded. Rivals go on, so an extension must count it until its end.
 */
void enrolment_let_go(Enrolment *enrolment);
void enrolment_end(Enrolment *enrolment);
#define _cleanup_enrolment_ _cleanup_(enrolment_end)
