/*
 * While commands run, one attendant keeps the files level, makes the guest's connections from within the session's own
 * network, where its rules apply, and listens on each port that the guest listens on.
 */
#include <arpa/inet.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "src/base/clock.h"
#include "src/base/file.h"
#include "src/base/instance.h"
#include "src/base/socket.h"
#include "src/fleet/driver/guest/home.h"
#include "src/fleet/driver/guest/inet.h"
#include "src/fleet/driver/wire/places.h"

#define SYNC_EVERY_MS SECOND_MS
/* Syncs take at most one part in so many of the time. */
#define SYNC_SHARE 5
/* In each direction. */
#define CONNECTIONS_MAX 256
#define QUERY_PATIENCE_MS (10 * SECOND_MS)

/* Gives 0 in a child that has @keep for its only descriptor, as 3. Past the limit there is no child. */
static pid_t fork_carrier(size_t *count, int keep)
{
	while (*count > 0 && waitpid(-1, NULL, WNOHANG) > 0)
		--*count;
	pid_t pid = *count < CONNECTIONS_MAX ? fork() : -1;

	*count += pid > 0;
	if (pid != 0)
		return pid;
	dup2(keep, 3);
	close_range(0, 2, 0);
	close_range(4, ~0U, 0);
	return 0;
}

static void answer_query(Channel *channel, const Reader *query)
{
	_cleanup_close_ int server = inet_connect(SOCK_DGRAM, inet_address(RESOLVER_ADDRESS, RESOLVER_PORT));
	char answer[UINT16_MAX];
	Error ignored;

	if (server < 0 || send(server, query->data, query->size, 0) < 0 ||
	    poll(&(struct pollfd){ .fd = server, .events = POLLIN }, 1, QUERY_PATIENCE_MS) <= 0)
		return;
	ssize_t size = recv(server, answer, sizeof(answer), 0);
	if (size > 0)
		channel_send(channel, FRAME_QUERY, answer, (size_t)size, &ignored);
}

static void carry_outward(Channel *channel, Frame *arrival)
{
	_cleanup_close_ int far = -1;

	if (arrival->type == FRAME_QUERY) {
		answer_query(channel, &arrival->payload);
	} else if (arrival->type == FRAME_ARRIVAL_EPHRUN) {
		far = socket_connect(INSIDE_SOCKET, SOCK_STREAM);
	} else if (arrival->type == FRAME_ARRIVAL_TCP) {
		uint32_t address = reader_u32(&arrival->payload);

		far = inet_connect(SOCK_STREAM, inet_address(address, (uint16_t)reader_u32(&arrival->payload)));
	}
	if (far >= 0)
		channel_splice(channel, far);
}

_Noreturn static void await_arrivals(void)
{
	for (size_t carriers = 0;;) {
		_cleanup_(channel_close) Channel channel = CHANNEL_ON(-1);
		Frame arrival;
		Error error;

		if (home_connect(&channel, &error) < 0 || channel_send(&channel, FRAME_ACCEPT, NULL, 0, &error) < 0)
			_exit(EXIT_FAILURE);
		if (channel_expect(&channel, &arrival, &error) < 0) {
			poll(NULL, 0, SYNC_EVERY_MS);
		} else if (fork_carrier(&carriers, channel.fd) == 0) {
			channel.fd = 3;
			carry_outward(&channel, &arrival);
			_exit(EXIT_SUCCESS);
		}
	}
}

static void carry_inward(int listener, size_t *carriers)
{
	_cleanup_close_ int client = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
	const uint32_t port = ntohs(inet_local(listener).sin_port);
	Channel channel = CHANNEL_ON(-1);
	Error error;

	if (client < 0 || fork_carrier(carriers, client) != 0)
		return;
	if (home_connect(&channel, &error) == 0 && channel_send_numbers(&channel, FRAME_CONNECT, &port, 1, &error) == 0)
		channel_splice(&channel, 3);
	_exit(EXIT_SUCCESS);
}

/* Gives when the next is due. */
static int64_t sync_and_mirror(Listeners *mirrors, bool *failing)
{
	_cleanup_(strlist_clear) StringList ports = { 0 };
	_cleanup_(guest_plan_clear) GuestPlan plan = { 0 };
	const int64_t began = monotonic_ms();
	sigset_t all;
	sigset_t former;
	Error error;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &former);
	bool failed = guest_plan_load(HOME_DESK "/" DESK_PLAN, &plan, &error) < 0 ||
		      home_sync(&plan, SYNC_BOTH, &ports, &error) < 0;
	if (failed && !*failing)
		fprintf(stderr, "ephrun: %s\n", error.message);
	*failing = failed;
	sigprocmask(SIG_SETMASK, &former, NULL);
	if (!failed)
		listeners_match(mirrors, &ports);
	return monotonic_ms() + MAX(SYNC_EVERY_MS, (monotonic_ms() - began) * (SYNC_SHARE - 1));
}

_Noreturn static void attend(void)
{
	Listeners mirrors = { 0 };
	size_t carriers = 0;
	bool failing = false;
	const pid_t self = getpid();

	if (home_lock(DESK_ATTENDANT_LOCK, LOCK_EX) < 0)
		_exit(EXIT_FAILURE);
	if (fork() == 0) {
		if (prctl(PR_SET_PDEATHSIG, SIGKILL, 0UL, 0UL, 0UL) < 0 || getppid() != self)
			_exit(EXIT_FAILURE);
		close_range(0, ~0U, 0);
		await_arrivals();
	}
	for (int64_t due = monotonic_ms() + SYNC_EVERY_MS;;) {
		if (monotonic_ms() >= due)
			due = sync_and_mirror(&mirrors, &failing);
		if (poll(mirrors.items, mirrors.count, (int)MAX(due - monotonic_ms(), 0)) <= 0)
			continue;
		ARRAY_FOREACH(mirror, &mirrors)
			if (mirror->revents)
				carry_inward(mirror->fd, &carriers);
	}
}

pid_t attendant_start(void)
{
	const pid_t parent = getpid();
	pid_t pid = fork();
	sigset_t blocked;

	if (pid != 0)
		return pid;
	if (setsid() < 0 || prctl(PR_SET_PDEATHSIG, SIGRTMIN, 0UL, 0UL, 0UL) < 0 || getppid() != parent)
		_exit(EXIT_FAILURE);
	close_range(STDERR_FILENO + 1, ~0U, 0);
	/* What is sent to all of a command's processes is for the guest, which may outlive it. */
	sigfillset(&blocked);
	sigdelset(&blocked, SIGRTMIN);
	sigprocmask(SIG_SETMASK, &blocked, NULL);
	attend();
}

void attendant_stop(const pid_t *attendant)
{
	if (*attendant <= 0)
		return;
	kill(*attendant, SIGRTMIN);
	TEMP_FAILURE_RETRY(waitpid(*attendant, NULL, 0));
}
