/* ephrun-node: a supervisor's link to its fleet. It alone loads nats.c and reads the credentials. */
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>

#include "src/base/core_dump.h"
#include "src/base/file.h"
#include "src/base/text.h"
#include "src/fleet/link/node/clerk.h"
#include "src/fleet/link/node/confine.h"
#include "src/fleet/link/node/keeper.h"
#include "src/fleet/link/node/roster.h"
#include "src/fleet/link/node/self.h"
#include "src/fleet/link/node/server.h"
#include "src/fleet/link/node/switchboard.h"

Self self;

int64_t random_number(void)
{
	uint64_t bits;

	if (TEMP_FAILURE_RETRY(getrandom(&bits, sizeof(bits), 0)) != sizeof(bits))
		abort();
	return (int64_t)(bits >> 12) + 1;
}

static int prepare(Error *error)
{
	_cleanup_(fdlist_close) FdList fds = { 0 };
	struct rlimit limit;

	signal(SIGPIPE, SIG_IGN);
	core_dump_forbid();
	if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
		(void)setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
	self.settings = control_receive(CONTROL, &fds);
	self.name = json_get_string(self.settings, "name");
	if (!self.name || fds.count != 1)
		return error_set(error, ERROR_FAILED, "the supervisor has sent no settings");
	self.run = random_number();
	self.lease_ms = json_get_integer(self.settings, "lease_ms") ?: LEASE_DEFAULT_MS;
	self.traffic = mmap(NULL, sizeof(TrafficCounters), PROT_READ | PROT_WRITE, MAP_SHARED, fds.items[0], 0);
	if (self.traffic == MAP_FAILED)
		return error_errno(error, "cannot map the counters");
	if (node_confine(error) < 0)
		return -1;
	/* Its default is to spin on each lock. */
	if (nats_Open(0) != NATS_OK)
		return error_set(error, ERROR_FAILED, "cannot start the NATS library");
	return switchboard_open(error);
}

static int serve(bool *leaves, Error *error)
{
	while (!*leaves) {
		_cleanup_(fdlist_close) FdList fds = { 0 };

		switchboard_run();
		_cleanup_json_ Json *message = control_receive(CONTROL, &fds);
		if (!message)
			break;
		const char *type = json_get_string(message, "type");
		*leaves = text_equal(type, "leave");
		if (text_equal(type, "call"))
			switchboard_call(message, &fds);
		else if (text_equal(type, "query") && fds.count == 1)
			clerk_take(TAKE_POINTER(message), fds.items[--fds.count]);
		else if (text_equal(type, "advert") && keeper_advertise(json_detach(message, "advert"),
									json_get_boolean(message, "urgent"), error) < 0)
			return -1;
	}
	return 0;
}

int main(int argc, _unused_ char **argv)
{
	struct stat status;
	bool leaves = false;
	Error error;

	if (argc != 1 || fstat(CONTROL, &status) < 0 || !S_ISSOCK(status.st_mode)) {
		fprintf(stderr, "%s is started by ephrund, when its settings have a [fleet]\n", NODE_PROGRAM);
		return 2;
	}
	int result = prepare(&error) < 0 ? -1 : serve(&leaves, &error);
	if (result < 0)
		fprintf(stderr, "%s: %s\n", NODE_PROGRAM, error.message);
	switchboard_close();
	keeper_stop(leaves);
	clerk_stop();
	server_close_library();
	roster_clear();
	json_free(self.settings);
	return result < 0;
}
