/* Joins src/fleet/remote to the supervisor. */
#include "src/supervisor/extension.h"

#include "src/fleet/remote/facility.h"
#include "src/fleet/remote/owner.h"
#include "src/fleet/remote/threads.h"
#include "src/fleet/remote/worker.h"

static void open_remote(_unused_ Supervisor *supervisor)
{
	elsewhere = &on_a_node;
}

static void stop(_unused_ Supervisor *supervisor)
{
	threads_stop();
}

const Extension remote_extension = {
	.facilities = (const Facility *const[]){ &owner_facility, &worker_facility, NULL },
	.open = open_remote,
	.confine = worker_confine,
	.enrol = worker_enrol,
	.stop = stop,
};
