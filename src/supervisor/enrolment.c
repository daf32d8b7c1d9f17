#include "src/supervisor/enrolment.h"

#include "src/supervisor/extension.h"

int enrolment_begin(Request *request, Enrolment *enrolment, Error *error)
{
	for (const Extension *const *extension = extensions; *extension; extension++)
		if ((*extension)->enrol && (*extension)->enrol(request, enrolment, error) < 0)
			return -1;
	return 0;
}

void enrolment_hold(Enrolment *enrolment)
{
	static pthread_mutex_t enrolling = PTHREAD_MUTEX_INITIALIZER;

	if (!enrolment->held)
		enrolment->held = lock_take(&enrolling);
}

void enrolment_let_go(Enrolment *enrolment)
{
	if (enrolment->held)
		pthread_mutex_unlock(TAKE_POINTER(enrolment->held));
}

void enrolment_end(Enrolment *enrolment)
{
	if (enrolment->ended)
		TAKE_POINTER(enrolment->ended)(enrolment);
	enrolment_let_go(enrolment);
}
