/* Home's half of a sync. */
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/socket.h"
#include "src/fleet/driver/guest/home.h"
#include "src/fleet/driver/guest/transfer.h"
#include "src/fleet/driver/wire/places.h"

#define PORTS_MAX 64

int home_connect(Channel *channel, Error *error)
{
	channel->fd = socket_connect(HOME_DESK "/" DESK_SOCKET, SOCK_STREAM);
	return channel->fd < 0 ? error_set(error, ERROR_UNAVAILABLE, "the guest has ended") : 0;
}

int home_lock(const char *name, int operation)
{
	_cleanup_free_ char *path = path_join(HOME_DESK, name);
	_cleanup_close_ int fd = open(path, O_RDONLY | O_CLOEXEC);

	return fd < 0 || TEMP_FAILURE_RETRY(flock(fd, operation)) < 0 ? -1 : TAKE_FD(fd);
}

bool home_is_behind(void)
{
	struct stat status;

	return stat(HOME_BEHIND, &status) == 0 && status.st_size > 0;
}

/* By its size, which takes no room on a full disk. */
static int mark_behind(bool behind, Error *error)
{
	return truncate(HOME_BEHIND, behind) < 0 ? error_errno(error, "cannot write " HOME_BEHIND) : 0;
}

static int push(const Transfer *transfer, bool pulls, Error *error)
{
	_cleanup_(buffer_clear) Buffer header = { 0 };
	Channel *channel = transfer->channel;
	Frame frame;
	Error unheard;

	buffer_put_u64(&header, transfer->inventory->generation);
	buffer_put_u32(&header, pulls);
	guest_plan_put(&header, transfer->plan);
	if (channel_queue(channel, FRAME_SYNC, header.data, header.size, error) < 0 ||
	    transfer_send(transfer, error) < 0 || channel_send(channel, FRAME_DONE, NULL, 0, error) < 0) {
		/* It may have hung up with a reason. */
		channel->patience_ms = 1;
		if (error->code == ERROR_UNAVAILABLE && channel_expect(channel, &frame, &unheard) == 0)
			frame_to_error(&frame, error);
		return -1;
	}
	if (channel_expect(channel, &frame, error) < 0)
		return -1;
	return frame.type == FRAME_APPLIED ? 0 : frame_to_error(&frame, error);
}

typedef struct Outcome {
	int result;
	Error error;
	size_t port_count;
	uint16_t ports[PORTS_MAX];
} Outcome;

static int exchange(const GuestPlan *plan, bool pulls, Outcome *outcome)
{
	_cleanup_free_ char *path = xasprintf(HOME_STATE "/%s", plan->guest);
	_cleanup_(channel_close) Channel channel = { .fd = -1, .patience_ms = (int)plan->patience_ms };
	_cleanup_(inventory_clear) Inventory inventory = { 0 };
	const Transfer transfer = { plan, &inventory, &channel, .at_home = true };
	Error *error = &outcome->error;
	Frame done;
	Error unsaved;

	if (inventory_load(path, &inventory, error) < 0 || home_connect(&channel, error) < 0 ||
	    push(&transfer, pulls, error) < 0 || (inventory.altered && inventory_save(path, &inventory, error) < 0) ||
	    (!pulls && channel_expect(&channel, &done, error) < 0) ||
	    (!pulls && done.type != FRAME_DONE && frame_to_error(&done, error) < 0))
		return error_context(error, "cannot move the session's files into its guest");
	if (!pulls)
		return 0;
	/* What has come stays recorded in any case, or it would go back as an edit of home's. */
	if (transfer_receive(&transfer, &done, error) < 0) {
		inventory_save(path, &inventory, &unsaved);
		return error_context(error, "cannot fetch the guest's changes");
	}
	while (done.payload.size >= sizeof(uint32_t) && outcome->port_count < PORTS_MAX)
		outcome->ports[outcome->port_count++] = (uint16_t)reader_u32(&done.payload);
	inventory.generation++;
	return inventory_save(path, &inventory, error);
}

/* Init knows a command's processes by their parents, and by their soft RLIMIT_LOCKS. */
static void leave_command(void)
{
	struct rlimit mark;

	if (getrlimit(RLIMIT_LOCKS, &mark) == 0)
		setrlimit(RLIMIT_LOCKS, &(struct rlimit){ mark.rlim_max, mark.rlim_max });
	setsid();
	close_range(STDIN_FILENO, STDERR_FILENO, 0);
	if (fork() != 0)
		_exit(EXIT_SUCCESS);
}

/*
 * In a process that killing the command does not reach, and that shares our lock. One that was cut short would leave
 * files unrecorded, and the next would send them over the guest's newer ones.
 */
static int exchange_apart(const GuestPlan *plan, bool pulls, StringList *ports, Error *error)
{
	_cleanup_(buffer_clear) Buffer heard = { 0 };
	Outcome outcome = { 0 };
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return error_errno(error, "cannot make a pipe");
	_cleanup_close_ int answer = ends[0];
	pid_t pid = fork();
	if (pid == 0) {
		leave_command();
		outcome.result = exchange(plan, pulls, &outcome);
		write_all(ends[1], &outcome, sizeof(outcome));
		_exit(EXIT_SUCCESS);
	}
	close(ends[1]);
	if (pid > 0)
		TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
	if (read_all(answer, sizeof(outcome), &heard) < 0 || heard.size != sizeof(outcome))
		return error_set(error, ERROR_FAILED, "the exchange of files with the guest was cut short");
	memcpy(&outcome, heard.data, sizeof(outcome));
	for (size_t i = 0; ports && i < outcome.port_count; i++)
		strlist_take(ports, xasprintf("%u", outcome.ports[i]));
	*error = outcome.error;
	return outcome.result;
}

/* Under the lock. A guest that breaks the rules is not asked again. */
static int exchange_or_give_up(const GuestPlan *plan, bool pulls, StringList *ports, Error *error)
{
	if (mkdir(HOME_STATE, 0700) < 0 && errno != EEXIST)
		return error_errno(error, "cannot make " HOME_STATE);
	if (exchange_apart(plan, pulls, ports, error) == 0)
		return 0;
	if (error->code != ERROR_UNAVAILABLE)
		return error_hint(error, "mend that and try again; or 'ephrun shutdown' gives up the guest, with the "
					 "changes that have not come");
	/* The keeper hangs up once the guest is deleted. */
	_cleanup_close_ int quit = socket_connect(HOME_DESK "/" DESK_QUIT, SOCK_STREAM);
	while (quit >= 0 && read(quit, &(char){ 0 }, 1) > 0)
		continue;
	return error_hint(error, "%sthe session keeps the files that had come, and its next command gets a new guest",
			  home_is_behind() ? LOSS_TEXT "; " : "");
}

int home_sync(const GuestPlan *plan, SyncKind kind, StringList *ports, Error *error)
{
	_cleanup_close_ int lock = home_lock(DESK_SYNC_LOCK, LOCK_EX);

	if (lock < 0)
		return error_errno(error, "cannot lock the session's files");
	_cleanup_close_ int quiet = home_lock(DESK_BUSY_LOCK, LOCK_EX | LOCK_NB);
	bool pulls = kind == SYNC_BOTH || (kind == SYNC_BOTH_IF_QUIET && quiet >= 0);
	if (exchange_or_give_up(plan, pulls, ports, error) < 0)
		return -1;
	return pulls && quiet >= 0 ? mark_behind(false, error) : 0;
}

int home_begin_command(const GuestPlan *plan, Error *error)
{
	_cleanup_close_ int lock = home_lock(DESK_SYNC_LOCK, LOCK_EX);
	_cleanup_close_ int busy = lock < 0 ? -1 : home_lock(DESK_BUSY_LOCK, LOCK_SH);

	if (busy < 0)
		return error_errno(error, "cannot lock the session's files");
	if (exchange_or_give_up(plan, false, NULL, error) < 0 || mark_behind(true, error) < 0)
		return -1;
	return TAKE_FD(busy);
}
