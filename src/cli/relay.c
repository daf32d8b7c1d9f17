/* The client's event loop while a command runs. It holds at most one packet each way, and never waits but in poll(). */
#include "src/cli/relay.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>

#include "src/base/file.h"
#include "src/base/screen.h"
#include "src/base/socket.h"
#include "src/cli/input.h"
#include "src/cli/terminal.h"

/* A shell's `fg` sends no signal to a job that is running, so getting the terminal back has to be looked for. */
#define TERMINAL_RECHECK_MS 100
#define PACKET_MAX (1 + STREAM_PAYLOAD_MAX)

typedef struct Relay {
	const RelayOptions *options;
	RelayResult *result;
	Call *call;
	int stream;
	int signals;
	bool over;

	Terminal terminal;
	bool terminal_lent; /* stdin is a terminal that another program has now */
	Screen screen; /* what the command has done to it */
	Input input;

	char *packet;
	Reader output; /* what is still to be written of `packet` */
	int output_fd;
	bool output_closed[STDERR_FILENO + 1];

	int last_signal; /* the last one that was passed on and may end a command */
	bool keyboard_interrupt;
} Relay;

static void send_number(const Relay *relay, StreamPacket type, uint32_t number)
{
	stream_send(relay->stream, type, &number, sizeof(number));
}

static void send_size(const Relay *relay)
{
	if (!relay->options->raw)
		return;
	struct winsize size = terminal_size(STDOUT_FILENO);
	const uint32_t numbers[] = { size.ws_row, size.ws_col };
	if (size.ws_row > 0 && size.ws_col > 0)
		stream_send(relay->stream, STREAM_RESIZE, numbers, sizeof(numbers));
}

/* In `ephrun run -- make | less`, the keys are meant for the pager. */
static bool may_read_terminal(const Relay *relay)
{
	return terminal_in_foreground(STDIN_FILENO) &&
	       (!relay->options->streams.output_is_pipe || terminal_reads_lines());
}

static void claim_terminal(Relay *relay)
{
	if (!relay->options->streams.input_is_terminal)
		return;
	relay->terminal_lent = !may_read_terminal(relay) || !terminal_take(&relay->terminal);
	if (!relay->terminal_lent)
		send_size(relay);
}

/* Lets a blocked signal have its usual effect on us. If that is to stop, this returns when we are continued. */
static void undergo_signal(Relay *relay, int number)
{
	sigset_t only;

	sigemptyset(&only);
	sigaddset(&only, number);
	terminal_release(&relay->terminal);
	kill(getpid(), number);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	sigprocmask(SIG_BLOCK, &only, NULL);
	claim_terminal(relay);
}

static void suspend(Relay *relay)
{
	sigset_t pending;

	undergo_signal(relay, SIGTSTP);
	/* Without job control we were not stopped at all, and no SIGCONT has come to be passed on. */
	if (sigpending(&pending) < 0 || !sigismember(&pending, SIGCONT))
		send_number(relay, STREAM_SIGNAL, SIGCONT);
}

/* Linux queues a blocked signal even if it is ignored, so this can wait until one comes. */
static bool is_ignored(int number)
{
	struct sigaction action;

	return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

static void pass_signal(Relay *relay, int number)
{
	/* Only its output is left, and the sender means to be rid of that. */
	if (relay->call->result)
		undergo_signal(relay, number);
	send_number(relay, STREAM_SIGNAL, (uint32_t)number);
	relay->last_signal = number;
}

/* A command that can be detached from outlives our terminal. */
static bool leaves_on_hangup(const Relay *relay)
{
	return relay->options->raw && relay->options->attached;
}

static void handle_signal(Relay *relay)
{
	struct signalfd_siginfo info;

	if (read(relay->signals, &info, sizeof(info)) != sizeof(info))
		return;
	int number = (int)info.ssi_signo;
	if (number != SIGCONT && is_ignored(number))
		return;
	if (number == SIGHUP && leaves_on_hangup(relay)) {
		relay->input.detached = true;
		return;
	}
	switch (number) {
	case SIGINT:
		relay->keyboard_interrupt = info.ssi_code == SI_KERNEL;
		pass_signal(relay, number);
		break;
	case SIGTERM:
	case SIGHUP:
	case SIGQUIT:
	case SIGUSR1:
	case SIGUSR2:
		pass_signal(relay, number);
		break;
	case SIGTSTP:
		send_number(relay, STREAM_SIGNAL, SIGTSTP);
		/* STREAM_STOPPED may be stuck behind output whose reader was stopped with us. */
		if (!relay->options->raw)
			suspend(relay);
		break;
	case SIGCONT:
		claim_terminal(relay);
		send_number(relay, STREAM_SIGNAL, SIGCONT);
		break;
	case SIGWINCH:
		send_size(relay);
		break;
	case SIGPIPE:
	case SIGCHLD:
	case SIGTTIN:
	case SIGTTOU:
		break;
	default:
		undergo_signal(relay, number);
	}
}

static void write_output(Relay *relay)
{
	ssize_t written = standard_write_briefly(relay->output_fd, relay->output.data, relay->output.size);

	if (written >= 0) {
		if (relay->options->raw)
			screen_scan(&relay->screen, relay->output.data, (size_t)written, NULL);
		*relay->options->screen_is_taken = relay->screen.alternate;
		reader_bytes(&relay->output, (size_t)written);
	} else if (errno == EIO && leaves_on_hangup(relay)) {
		relay->input.detached = true;
	} else if (errno != EAGAIN) {
		if (errno != EPIPE && relay->output_fd == STDOUT_FILENO)
			relay->result->write_errnum = errno;
		relay->output_closed[relay->output_fd] = true;
		relay->output.size = 0;
		send_number(relay, STREAM_OUTPUT_CLOSED, (uint32_t)relay->output_fd);
	}
}

static void take_output(Relay *relay, int fd, Reader payload)
{
	relay->result->received[fd == STDERR_FILENO] += payload.size;
	if (relay->options->discard_output || relay->output_closed[fd] || payload.size == 0)
		return;
	relay->output = payload;
	relay->output_fd = fd;
	write_output(relay);
}

static void take_exit(Relay *relay, Reader payload)
{
	RelayResult *result = relay->result;
	uint32_t code = reader_u32(&payload);
	uint32_t number = reader_u32(&payload);
	bool timed_out = reader_u32(&payload) != 0;
	uint32_t unread = reader_u32(&payload);

	relay->over = true;
	if (payload.failed || code > UINT8_MAX || number >= NSIG)
		return;
	if (number != 0)
		code = EXIT_SIGNAL_BASE + number;
	result->ending = RELAY_EXITED;
	result->exit_code = timed_out ? EXIT_TIMED_OUT : (int)code;
	result->timed_out = timed_out;
	result->has_news = reader_u32(&payload) != 0;
	result->interrupted = relay->keyboard_interrupt && number == SIGINT;
	input_give_back(&relay->input, unread);
}

static void receive_packet(Relay *relay)
{
	ssize_t size = socket_receive(relay->stream, relay->packet, PACKET_MAX, NULL);

	/* ECONNRESET says only that init left a packet of ours unread. Those that it sent are still to come. */
	if (size < 0 && errno == ECONNRESET)
		return;
	if (size <= 0) {
		relay->over = true;
		return;
	}
	const Reader payload = { .data = relay->packet + 1, .size = (size_t)size - 1 };
	switch (relay->packet[0]) {
	case STREAM_STDOUT:
		take_output(relay, STDOUT_FILENO, payload);
		break;
	case STREAM_STDERR:
		take_output(relay, STDERR_FILENO, payload);
		break;
	case STREAM_INPUT_TAKEN:
		relay->input.in_flight = false;
		break;
	case STREAM_STOPPED:
		/* Without a terminal there may be no shell to wake us, and a session must not stall its caller. */
		if (relay->options->raw)
			suspend(relay);
		break;
	case STREAM_EXIT:
		take_exit(relay, payload);
		break;
	default:
		break;
	}
}

static void read_input(Relay *relay)
{
	if (relay->options->streams.input_is_terminal && !may_read_terminal(relay))
		relay->terminal_lent = true;
	else
		input_read(&relay->input);
}

static void send_input(Relay *relay)
{
	/* A raw terminal's input ends only when it hangs up. */
	if (relay->input.ending && leaves_on_hangup(relay))
		relay->input.detached = true;
	else if (input_wants_send(&relay->input))
		input_send(&relay->input, relay->stream);
	if (relay->input.detached) {
		stream_send(relay->stream, STREAM_DETACH, NULL, 0);
		relay->result->ending = RELAY_DETACHED;
		relay->over = true;
	}
}

/*
 * Whether to finish once nothing more can be done at once. So it is when the supervisor says that the command never
 * ran, or that it died of our signal: run directly, it would not have waited for its output to be read.
 */
static bool is_winding_down(const Relay *relay)
{
	const Call *call = relay->call;

	if (call->failure)
		return !call->lost;
	return relay->output.size > 0 && relay->last_signal != 0 &&
	       json_get_integer(call->result, "signal") == relay->last_signal;
}

static struct pollfd watch(bool wanted, int fd, int events)
{
	return (struct pollfd){ .fd = wanted ? fd : -1, .events = (short)events };
}

static int step(Relay *relay, Error *error)
{
	enum {
		SIGNALS,
		SUPERVISOR,
		FROM_INIT,
		TO_INIT,
		OUTPUT,
		INPUT,
		COUNT
	};
	struct pollfd fds[COUNT] = {
		[SIGNALS] = watch(true, relay->signals, POLLIN),
		[SUPERVISOR] = watch(!call_is_over(relay->call), relay->call->client.fd, POLLIN),
		[FROM_INIT] = watch(relay->output.size == 0, relay->stream, POLLIN),
		[TO_INIT] = watch(input_wants_send(&relay->input), relay->stream, POLLOUT),
		[OUTPUT] = watch(relay->output.size > 0, relay->output_fd, POLLOUT),
		[INPUT] = watch(input_wants_read(&relay->input) && !relay->terminal_lent, STDIN_FILENO, POLLIN),
	};
	bool winding_down = is_winding_down(relay);
	int ready = poll(fds, COUNT, winding_down || relay->terminal_lent ? TERMINAL_RECHECK_MS : -1);

	if (ready < 0)
		return errno == EINTR ? 0 : error_errno(error, "cannot wait for the command");
	if (ready == 0 && winding_down)
		relay->over = true;
	if (relay->terminal_lent)
		claim_terminal(relay);
	if (fds[SIGNALS].revents)
		handle_signal(relay);
	if (fds[OUTPUT].revents)
		write_output(relay);
	if (fds[FROM_INIT].revents)
		receive_packet(relay);
	if (relay->over)
		return 0;
	if (fds[SUPERVISOR].revents)
		call_step(relay->call);
	if (fds[INPUT].revents)
		read_input(relay);
	send_input(relay);
	return 0;
}

static TerminalMode choose_mode(const RelayOptions *options)
{
	if (options->raw)
		return TERMINAL_RAW;
	return options->attached && !options->streams.output_is_pipe ? TERMINAL_LINES : TERMINAL_UNTOUCHED;
}

static void restore_screen(const Relay *relay)
{
	_cleanup_(buffer_clear) Buffer sequences = { 0 };

	screen_leave(&relay->screen, &sequences);
	if (sequences.size > 0)
		standard_write_briefly(STDOUT_FILENO, sequences.data, sequences.size);
}

int relay_run(int stream, Call *call, const RelayOptions *options, RelayResult *result, Error *error)
{
	const StandardStreams *streams = &options->streams;
	sigset_t caught;
	sigset_t former;

	*result = (RelayResult){ .ending = RELAY_CLOSED };
	/* All of them, so that none ends us with the terminal raw. */
	sigfillset(&caught);
	sigdelset(&caught, STANDARD_WAKE_SIGNAL);
	_cleanup_close_ int signals = signalfd(-1, &caught, SFD_NONBLOCK | SFD_CLOEXEC);
	if (signals < 0)
		return error_errno(error, "cannot watch for signals");
	sigprocmask(SIG_SETMASK, &caught, &former);

	Relay relay = {
		.options = options,
		.result = result,
		.call = call,
		.stream = stream,
		.signals = signals,
		.terminal.mode = choose_mode(options),
		.input = { .open = streams->has_input, .detachable = options->attached && streams->input_is_terminal },
		.packet = xmalloc(PACKET_MAX),
	};
	int status = 0;
	claim_terminal(&relay);
	while (status == 0 && !relay.over)
		status = step(&relay, error);
	if (leaves_on_hangup(&relay))
		restore_screen(&relay);
	terminal_release(&relay.terminal);
	input_clear(&relay.input);
	free(relay.packet);

	sigaddset(&former, SIGPIPE);
	sigprocmask(SIG_SETMASK, &former, NULL);
	return status;
}
