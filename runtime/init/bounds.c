#include "runtime/init/bounds.h"

#include <signal.h>
#include <sys/timerfd.h>

#include "src/base/clock.h"
#include "src/base/file.h"

#define OOM_SCORE_ADJUSTMENT "500"
#define FREEZE_FILE CGROUP_COMMANDS "/cgroup.freeze"
#define EXPIRY_GRACE_MS (2 * SECOND_MS)

#define FOREACH_COMMAND(command, init) \
	for (Command *command = TAILQ_FIRST(&(init)->commands.list); command; command = TAILQ_NEXT(command, link))

void bounds_volunteer(void)
{
	_cleanup_close_ int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);

	if (fd >= 0)
		write_all(fd, OOM_SCORE_ADJUSTMENT, sizeof(OOM_SCORE_ADJUSTMENT) - 1);
}

int bounds_pause(Init *init, Error *error)
{
	Commands *commands = &init->commands;

	if (commands->cgroup >= 0 && cgroup_write(commands->cgroup, FREEZE_FILE, "1") < 0)
		return error_errno(error, "cannot freeze the session's cgroup");
	if (commands->paused_ms == 0)
		commands->paused_ms = monotonic_ms();
	/* The pause lasts only as long as we do. */
	commands->ever_ran = true;
	return 0;
}

bool bounds_is_still(const Init *init)
{
	return cgroup_read(init->commands.cgroup, CGROUP_COMMANDS "/cgroup.events", "frozen") == 1;
}

bool bounds_need_freezer(const Init *init)
{
	return init->commands.paused_ms != 0 && init->commands.cgroup < 0;
}

void bounds_unpause(Init *init)
{
	int64_t since_ms = TAKE(init->commands.paused_ms, 0);

	if (since_ms == 0)
		return;
	FOREACH_COMMAND(command, init)
	if (command_awaits_timeout(command))
		command->deadline_ms += monotonic_ms() - since_ms;
	if (init->commands.cgroup >= 0)
		cgroup_write(init->commands.cgroup, FREEZE_FILE, "0");
	else if (!init->frozen)
		freezer_thaw(&init->freezer);
}

/* By a timer of its own: the loop's clock stands still while the machine sleeps, and the time to live does not. */
int bounds_set_expiry(Init *init, int64_t expires_ms, Error *error)
{
	const struct itimerspec when = { .it_value = { expires_ms / SECOND_MS, expires_ms % SECOND_MS * 1000000 } };
	_cleanup_close_ int timer = expires_ms != 0 ? timerfd_create(CLOCK_REALTIME, TFD_CLOEXEC) : -1;

	if (expires_ms != 0 && (timer < 0 || timerfd_settime(timer, TFD_TIMER_ABSTIME, &when, NULL) < 0))
		return error_errno(error, "cannot set a timer for the session's time to live");
	close_fd(&init->expiry.timer);
	init->expiry = (Expiry){ .at_ms = expires_ms, .timer = TAKE_FD(timer) };
	return 0;
}

static void blame(Init *init, Limit limit)
{
	FOREACH_COMMAND(command, init)
	if (command->state <= COMMAND_RUNNING)
		command->end.limits_hit |= LIMIT_BIT(limit);
}

void bounds_kill_for(Init *init, Limit limit)
{
	blame(init, limit);
	kill(-1, SIGKILL);
}

static void begin_expiry(Init *init)
{
	bounds_unpause(init);
	blame(init, LIMIT_TTL);
	/* One signal reaches all, also what the commands left behind, so they need none of their own. */
	FOREACH_COMMAND(command, init)
	command_doom(command, command->state == COMMAND_WAITING ? SIGTERM : 0);
	kill(-1, SIGTERM);
	init->expiry.begun = true;
	init->expiry.kill_ms = monotonic_ms() + EXPIRY_GRACE_MS;
}

/* A supervisor still needs us until it has dealt with each end. */
static bool has_told_all(const Init *init)
{
	FOREACH_COMMAND(command, init)
	if (command->state != COMMAND_ENDED || (!command->acknowledged && init->notices >= 0))
		return false;
	return true;
}

bool bounds_advance(Init *init, Loop *loop)
{
	Expiry *expiry = &init->expiry;

	/* A publish or an update that is under way goes first. */
	if (expiry->at_ms == 0 || init->frozen)
		return false;
	if (!expiry->begun) {
		if (poll(&(struct pollfd){ .fd = expiry->timer, .events = POLLIN }, 1, 0) <= 0) {
			loop_watch(loop, &expiry->timer, POLLIN, NULL, NULL);
			return false;
		}
		begin_expiry(init);
	}
	if (expiry->kill_ms != 0 && monotonic_ms() >= expiry->kill_ms) {
		kill(-1, SIGKILL);
		expiry->kill_ms = 0;
	}
	loop_wake_at(loop, expiry->kill_ms);
	return has_told_all(init) && !processes_exist();
}
