/* The guest's end of the stream. */
#include <signal.h>
#include <sys/socket.h>

#include "src/base/file.h"
#include "src/fleet/driver/guest/guest.h"
#include "src/fleet/driver/wire/mux.h"

typedef struct Server {
	Mux mux;
	Porter porter;
} Server;

static int serve_channel(Channel *channel, const Porter *porter, const GuestPlan *plan, Error *error)
{
	Frame first;

	if (channel_expect(channel, &first, error) < 0)
		return -1;
	switch (first.type) {
	case FRAME_SYNC:
		return guest_sync(first.payload, channel, channel, error);
	case FRAME_RUN:
		if (plan->network && porter->outward < 0) {
			*error = porter->why_not_outward;
			return error_context(error, "the guest cannot be given the network");
		}
		return guest_run(channel, first.payload, plan, error);
	case FRAME_ACCEPT:
		porter_accept(porter, channel);
		return 0;
	case FRAME_CONNECT:
		porter_connect(channel, (uint16_t)reader_u32(&first.payload));
		return 0;
	default:
		return frame_to_error(&first, error);
	}
}

static int open_channel(void *context)
{
	_cleanup_(guest_plan_clear) GuestPlan plan = { 0 };
	Server *server = context;
	Error error;
	int ends[2];

	/* There is none before the first sync. */
	if (guest_plan_load(GUEST_PLAN, &plan, &error) == 0)
		porter_follow(&server->porter, &plan);
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return -1;
	if (fork() != 0) {
		close(ends[1]);
		return ends[0];
	}
	Channel channel = CHANNEL_ON(ends[1]);
	close(ends[0]);
	close(server->mux.input);
	close(server->mux.output);
	ARRAY_FOREACH(other, &server->mux)
		close_fd(&other->fd);
	signal(SIGCHLD, SIG_DFL);
	if (serve_channel(&channel, &server->porter, &plan, &error) < 0)
		channel_send_failure(&channel, &error);
	_exit(EXIT_SUCCESS);
}

static int take_stream(int standard)
{
	_cleanup_close_ int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	int fd = fcntl(standard, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

	return fd < 0 || fcntl(fd, F_SETFL, O_NONBLOCK) < 0 || dup2(null, standard) < 0 ? -1 : fd;
}

int guest_serve(Error *error)
{
	Server server = { .mux = { .input = take_stream(STDIN_FILENO),
				   .output = take_stream(STDOUT_FILENO),
				   .open = open_channel,
				   .context = &server } };
	Error ignored;

	if (server.mux.input < 0 || server.mux.output < 0)
		return error_errno(error, "cannot take the standard streams");
	signal(SIGCHLD, SIG_IGN);
	/* It may be up, and not ours to change. */
	loopback_start(&ignored);
	buffer_append_text(&server.mux.out, MUX_GREETING);
	mux_run(&server.mux, NULL, 0, &ignored);
	mux_clear(&server.mux);
	free(server.porter.ports.items);
	return 0;
}
