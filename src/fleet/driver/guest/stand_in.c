/* A command's stand-in: it passes on input, signals and the terminal's size, and brings back output and the status. */
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>

#include "src/base/core_dump.h"
#include "src/base/file.h"
#include "src/base/stream.h"
#include "src/fleet/driver/guest/home.h"

typedef struct StandIn {
	const GuestPlan *plan;
	Channel channel;
	int signals;
	int busy;
	bool input_ended;
	bool input_waits;
	bool raw;
	struct termios modes;
	/* From FRAME_EXIT. */
	bool exited;
	uint32_t code;
	uint32_t signal;
	bool left_processes;
} StandIn;

static void stand_in_clear(StandIn *self)
{
	if (TAKE(self->raw, false))
		tcsetattr(STDIN_FILENO, TCSANOW, &self->modes);
	channel_close(&self->channel);
	close_fd(&self->signals);
	close_fd(&self->busy);
}

static void measure_terminal(uint32_t *rows, uint32_t *columns)
{
	struct winsize size = { 0 };

	ioctl(STDIN_FILENO, TIOCGWINSZ, &size);
	*rows = size.ws_row;
	*columns = size.ws_col;
}

/* A write that fails shows as the channel's end, after all that the guest had still to say. */
static void pass_signal(StandIn *self)
{
	struct signalfd_siginfo got;
	uint32_t size[2];
	Error ignored;

	if (read(self->signals, &got, sizeof(got)) != sizeof(got))
		return;
	if (got.ssi_signo != SIGWINCH) {
		channel_send_numbers(&self->channel, FRAME_SIGNAL, &got.ssi_signo, 1, &ignored);
		return;
	}
	measure_terminal(&size[0], &size[1]);
	channel_send_numbers(&self->channel, FRAME_RESIZE, size, ARRAY_SIZE(size), &ignored);
}

static void pass_input(StandIn *self)
{
	char data[FRAME_CHUNK];
	ssize_t got = read(STDIN_FILENO, data, sizeof(data));
	Error ignored;

	self->input_ended = got <= 0 || !self->plan->attached;
	self->input_waits = true;
	if (self->plan->attached)
		channel_send(&self->channel, FRAME_INPUT, data, (size_t)MAX(got, 0), &ignored);
	else if (got > 0)
		fputs("ephrun: the command does not get its input, because this driver has no 'attach'\n", stderr);
}

static int take_frame(StandIn *self, Frame *frame, Error *error)
{
	const uint32_t stream = frame->type == FRAME_STDOUT ? STDOUT_FILENO : STDERR_FILENO;
	Error ignored;

	switch (frame->type) {
	case FRAME_STDOUT:
	case FRAME_STDERR:
		if (write_all((int)stream, frame->payload.data, frame->payload.size) < 0)
			channel_send_numbers(&self->channel, FRAME_OUTPUT_CLOSED, &stream, 1, &ignored);
		return 0;
	case FRAME_INPUT_TAKEN:
		self->input_waits = false;
		return 0;
	case FRAME_EXIT:
		self->exited = true;
		self->code = reader_u32(&frame->payload) & UINT8_MAX;
		self->signal = reader_u32(&frame->payload);
		self->left_processes = reader_u32(&frame->payload);
		return 0;
	default:
		return frame_to_error(frame, error);
	}
}

/* Until a FRAME_EXIT. */
static int relay(StandIn *self, Error *error)
{
	for (self->exited = false;;) {
		Frame frame;
		int got = 0;

		while (!self->exited && (got = channel_next(&self->channel, &frame, error)) > 0)
			if (take_frame(self, &frame, error) < 0)
				return -1;
		if (self->exited || got < 0)
			return MIN(got, 0);
		struct pollfd events[] = {
			{ .fd = self->input_ended || self->input_waits ? -1 : STDIN_FILENO, .events = POLLIN },
			{ .fd = self->signals, .events = POLLIN },
			{ .fd = self->channel.fd, .events = POLLIN },
		};
		if (TEMP_FAILURE_RETRY(poll(events, ARRAY_SIZE(events), -1)) < 0)
			return error_errno(error, "cannot wait for the guest");
		if (events[0].revents)
			pass_input(self);
		if (events[1].revents)
			pass_signal(self);
		if (events[2].revents && channel_fill(&self->channel, error) < 0)
			return -1;
	}
}

static int relay_attended(StandIn *self, bool helper, Error *error)
{
	_cleanup_(attendant_stop) _unused_ const pid_t attendant =
		helper || !self->plan->attached ? 0 : attendant_start();

	return relay(self, error);
}

static int send_order(StandIn *self, Order *order, Error *error)
{
	_cleanup_(buffer_clear) Buffer payload = { 0 };
	struct stat output;
	struct stat errors;

	order->umask = umask(0);
	order->terminal = self->plan->attached && tcgetattr(STDIN_FILENO, &self->modes) == 0;
	order->merges_output =
		fstat(STDOUT_FILENO, &output) == 0 && fstat(STDERR_FILENO, &errors) == 0 && same_file(&output, &errors);
	if (order->terminal) {
		struct termios raw = self->modes;

		cfmakeraw(&raw);
		self->raw = tcsetattr(STDIN_FILENO, TCSANOW, &raw) == 0;
		measure_terminal(&order->rows, &order->columns);
	}
	order_put(&payload, order);
	return home_connect(&self->channel, error) < 0
		       ? -1
		       : channel_send(&self->channel, FRAME_RUN, payload.data, payload.size, error);
}

/* Stands in for what the command left running, whose output still belongs to it. */
static void linger(StandIn *self)
{
	Error error;

	self->input_ended = true;
	self->raw = false;
	signal(SIGHUP, SIG_IGN);
	setsid();
	close(STDIN_FILENO);
	open("/dev/null", O_RDONLY);
	relay_attended(self, false, &error);
	stand_in_clear(self);
	if (home_sync(self->plan, SYNC_BOTH, NULL, &error) < 0)
		fprintf(stderr, "ephrun: %s\n", error.message);
	_exit(EXIT_SUCCESS);
}

static int end_like(const StandIn *self)
{
	const int number = (int)(self->signal % NSIG);
	sigset_t only;

	if (number == 0 || number == SIGSTOP || number == SIGTSTP || number == SIGTTIN || number == SIGTTOU)
		return (int)self->code;
	core_dump_forbid();
	signal(number, SIG_DFL);
	sigemptyset(&only);
	sigaddset(&only, number);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	raise(number);
	return EXIT_SIGNAL_BASE + number;
}

int stand_in(const GuestPlan *plan, Order *order, bool helper, SyncKind afterwards, Error *error)
{
	_cleanup_(stand_in_clear) StandIn self = { .plan = plan, .channel = CHANNEL_ON(-1), .signals = -1, .busy = -1 };
	sigset_t passed;
	Error later;

	/* No signal but SIGKILL cuts a sync short. */
	sigfillset(&passed);
	sigdelset(&passed, SIGCHLD);
	sigdelset(&passed, SIGPIPE);
	sigprocmask(SIG_BLOCK, &passed, NULL);
	if ((self.signals = signalfd(-1, &passed, SFD_CLOEXEC)) < 0)
		return error_errno(error, "cannot take signals");
	if ((self.busy = home_begin_command(plan, error)) < 0)
		return -1;
	int result = send_order(&self, order, error) < 0 ? -1 : relay_attended(&self, helper, error);
	if (result == 0 && self.left_processes && !helper && fork() == 0)
		linger(&self);
	stand_in_clear(&self);
	if (home_sync(plan, afterwards, NULL, result < 0 ? &later : error) == 0)
		return result < 0 ? -1 : end_like(&self);
	return result < 0 ? error_hint(error, "%s", later.hint) : -1;
}
