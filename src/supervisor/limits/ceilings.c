/* Memory, CPU and processes: the limits that a session asked for, and the ceilings that keep any other from taking the
 * machine. */
#include <inttypes.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>

#include "runtime/bounds.h"
#include "src/base/clock.h"
#include "src/base/file.h"
#include "src/supervisor/journal/journal.h"
#include "src/supervisor/limits/limits.h"

#define DEFAULT_MEMORY_PERCENT 90
#define DEFAULT_SWAP_PERCENT 50
/* Of the tasks that the machine can have. systemd gives one user a third of them. */
#define DEFAULT_PIDS_DIVISOR 8
#define DEFAULT_PIDS_MIN 256
#define DEFAULT_PIDS_MAX 16384
/* With less, no program could start. */
#define MEMORY_MIN_BYTES ((int64_t)(4 * MIB))
/* The kernel's least quota is a hundredth of the period. */
#define CPU_MIN_MILLIS 10
/* A fork bomb is refused all the time, and must not crowd out the other events. */
#define FORK_EVENT_REST_MS MINUTE_MS

static pthread_once_t defaults_once = PTHREAD_ONCE_INIT;
static CgroupLimits defaults;

static int64_t read_sysctl(const char *path)
{
	_cleanup_(buffer_clear) Buffer text = { 0 };

	return read_file(AT_FDCWD, path, KIB, &text) < 0 ? INT64_MAX : strtoll(buffer_text(&text), NULL, 10);
}

static void size_up_machine(void)
{
	int64_t threads = read_sysctl("/proc/sys/kernel/threads-max");
	int64_t pids = read_sysctl("/proc/sys/kernel/pid_max");
	struct sysinfo system = { 0 };

	sysinfo(&system);
	defaults.memory_bytes = (int64_t)system.totalram * system.mem_unit / 100 * DEFAULT_MEMORY_PERCENT;
	/* Never 0, which would forbid the swap that is added later. */
	defaults.swap_bytes = (int64_t)(system.totalswap ? system.totalswap : system.totalram) * system.mem_unit / 100 *
			      DEFAULT_SWAP_PERCENT;
	defaults.pids = MAX(MIN(MIN(threads, pids) / DEFAULT_PIDS_DIVISOR, DEFAULT_PIDS_MAX), DEFAULT_PIDS_MIN);
}

int ceilings_check(const CgroupTree *tree, const Terms *terms, Error *error)
{
	const struct {
		int64_t asked;
		const char *flag;
	} limits[CONTROLLER_COUNT] = {
		[CONTROLLER_MEMORY] = { terms->memory_bytes, "--memory" },
		[CONTROLLER_CPU] = { terms->cpu_millis, "--cpus" },
		[CONTROLLER_PIDS] = { terms->pids, "--pids" },
	};

	if (terms->memory_bytes > 0 && terms->memory_bytes < MEMORY_MIN_BYTES) {
		error_set(error, ERROR_USAGE, "--memory must be at least %s", format_size(MEMORY_MIN_BYTES).text);
		return error_hint(error, "a bare number is bytes; write 512M or 2G");
	}
	if (terms->cpu_millis > 0 && terms->cpu_millis < CPU_MIN_MILLIS)
		return error_set(error, ERROR_USAGE, "--cpus must be at least 0.01");
	for (Controller controller = 0; controller < CONTROLLER_COUNT; controller++)
		if (limits[controller].asked > 0 && terms->isolation != ISOLATION_MICROVM &&
		    cgroup_tree_require(tree, controller, error) < 0)
			return error_context(error, "%s cannot be enforced", limits[controller].flag);
	return 0;
}

CgroupLimits ceilings_for(const CgroupTree *tree, const Terms *terms)
{
	CgroupLimits limits = { terms->memory_bytes, 0, terms->cpu_millis, terms->pids };

	pthread_once(&defaults_once, size_up_machine);
	/* Those are its guest's size. */
	if (terms->isolation == ISOLATION_MICROVM)
		limits = (CgroupLimits){ 0 };
	if (limits.memory_bytes == 0 && tree->has[CONTROLLER_MEMORY]) {
		limits.memory_bytes = defaults.memory_bytes;
		limits.swap_bytes = defaults.swap_bytes;
	}
	if (limits.pids == 0 && tree->has[CONTROLLER_PIDS])
		limits.pids = defaults.pids;
	return limits;
}

char *ceilings_find_excess(const Request *request, const Terms *asked)
{
	const Terms *given = &request->settings->terms;
	const CgroupLimits usual = ceilings_for(&request->supervisor->cgroups, given);
	const struct {
		const char *name;
		int64_t asked;
		int64_t most;
	} limits[] = {
		{ "memory_bytes", asked->memory_bytes, given->memory_bytes ?: usual.memory_bytes },
		{ "cpu_millis", asked->cpu_millis, given->cpu_millis },
		{ "pids", asked->pids, given->pids ?: usual.pids },
		{ "disk_limit_bytes", asked->disk_bytes, given->disk_bytes },
	};

	for (size_t i = 0; i < ARRAY_SIZE(limits); i++)
		if (limits[i].most > 0 && limits[i].asked > limits[i].most)
			return xasprintf("'%s' above %" PRId64, limits[i].name, limits[i].most);
	return NULL;
}

/* Since Linux 5.14 the kernel counts a user's processes for each user namespace, and so for each session. */
static int limit_processes(const Runtime *runtime, Error *error)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NPROC, &limit) < 0)
		return error_errno(error, "cannot read the limit on processes");
	limit.rlim_cur = MIN(limit.rlim_cur, (rlim_t)defaults.pids);
	limit.rlim_max = MIN(limit.rlim_max, (rlim_t)defaults.pids);
	return prlimit(runtime_pid(runtime), RLIMIT_NPROC, &limit, NULL) < 0
		       ? error_errno(error, "cannot limit the session's processes")
		       : 0;
}

int ceilings_impose(const CgroupTree *tree, const Terms *terms, Runtime *runtime, Error *error)
{
	const CgroupLimits limits = ceilings_for(tree, terms);

	if (ceilings_check(tree, terms, error) < 0 || (limits.pids == 0 && limit_processes(runtime, error) < 0))
		return -1;
	if (tree->fd < 0)
		return 0;
	int cgroup = cgroup_create(tree->fd, error);
	if (cgroup < 0 || runtime_enclose(runtime, cgroup, error) < 0)
		return -1;
	return cgroup_set_limits(cgroup, &limits, error);
}

static void note(const Session *session, const char *name, const char *detail)
{
	journal_note(session->sandbox, &(Event){ .name = name, .session = session->name, .detail = detail });
}

void ceilings_note_strikes(Session *session)
{
	LimitState *state = &session->limits;
	CgroupStrikes now = cgroup_strikes(session->runtime ? runtime_cgroup(session->runtime) : -1);
	int64_t killed = now.oom_kills - state->noted.oom_kills;

	if (killed > 0) {
		_cleanup_free_ char *detail = xasprintf("out of memory: the kernel killed %" PRId64 " process%s",
							killed, killed == 1 ? "" : "es");
		note(session, "limit.memory", detail);
	}
	if (now.refused_forks > state->noted.refused_forks &&
	    (state->forks_noted_ms == 0 || monotonic_ms() - state->forks_noted_ms > FORK_EVENT_REST_MS)) {
		note(session, "limit.pids", "too many processes: the kernel refused to start more");
		state->forks_noted_ms = monotonic_ms();
	}
	state->noted = now;
}

Probe ceilings_probe(const CgroupTree *tree)
{
	Probe probe = { .name = "limits", .ok = true };
	Error error;

	for (Controller controller = 0; probe.ok && controller < CONTROLLER_COUNT; controller++)
		probe.ok = cgroup_tree_require(tree, controller, &error) == 0;
	if (probe.ok) {
		snprintf(probe.detail, sizeof(probe.detail), "memory, CPU and processes, in %s", tree->path);
	} else {
		memcpy(probe.detail, error.message, sizeof(probe.detail));
		memcpy(probe.hint, error.hint, sizeof(probe.hint));
	}
	return probe;
}
