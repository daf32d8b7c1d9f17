/* The life of a session's init: starting it, finding it again, calling it and stopping it. */
#include "runtime/runtime.h"

#include <grp.h>
#include <limits.h>
#include <poll.h>
#include <pwd.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "runtime/cgroup.h"
#include "runtime/connection.h"
#include "runtime/diagnosis.h"
#include "runtime/namespaces.h"
#include "runtime/reaper.h"
#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/text.h"

/* These two are long, since a start may finish a large rename and an unmount syncs the file system. */
#define START_TIMEOUT_MS (10 * MINUTE_MS)
#define DEATH_TIMEOUT_MS (2 * MINUTE_MS)
#define STOP_GRACE_MS SECOND_MS
#define LOCK_RETRY_US 500
#define LAST_WORDS_MAX 1000

DEFINE_CLEANUP(Runtime *, runtime_free)

/* The user's account, for sessions that cannot reach the directory service that it comes from. Looked up once. */
static pthread_once_t account_once = PTHREAD_ONCE_INIT;
static char *user_entry, *group_entry;

static void look_up_account(void)
{
	_cleanup_free_ char *space = xmalloc(MIB);
	struct passwd user_storage;
	struct passwd *user = NULL;
	struct group group_storage;
	struct group *group = NULL;

	if (getpwuid_r(geteuid(), &user_storage, space, MIB, &user) == 0 && user)
		user_entry = xasprintf("%s:x:%u:%u:%s:%s:%s\n", user->pw_name, user->pw_uid, user->pw_gid,
				       user->pw_gecos ? user->pw_gecos : "", user->pw_dir, user->pw_shell);
	if (getgrgid_r(getegid(), &group_storage, space, MIB, &group) == 0 && group)
		group_entry = xasprintf("%s:x:%u:\n", group->gr_name, group->gr_gid);
}

bool wait_readable(int fd, int64_t deadline_ms)
{
	struct pollfd watch = { .fd = fd, .events = POLLIN };

	for (int64_t left; (left = deadline_ms - monotonic_ms()) > 0;)
		if (poll(&watch, 1, (int)MIN(left, INT_MAX)) > 0)
			return true;
	return false;
}

/* It closes its sockets one by one as it dies. Once it is dead, whoever tries again is sure to find that out. */
static int init_is_gone(const Runtime *runtime, Error *error)
{
	wait_readable(runtime->pidfd, monotonic_ms() + SECOND_MS);
	error_format(error, ERROR_UNAVAILABLE, "the session's init is gone");
	return error_hint(error, "try again: the session keeps its files, and starts anew on its next use");
}

int runtime_check_version(const Runtime *runtime, Error *error)
{
	if (!runtime->foreign)
		return 0;
	error_format(error, ERROR_UNSUPPORTED,
		     "the session was started by a version of ephrun that this one cannot talk to (process %d)",
		     runtime->pid);
	return error_hint(error, "its commands go on; when they are done, stop it with 'ephrun kill --signal KILL "
				 "SESSION', which keeps its files");
}

static int exchange(Runtime *runtime, Message *request, int64_t deadline_ms, Message *answer, Error *error)
{
	if (runtime->foreign)
		return runtime_check_version(runtime, error);
	request->serial = ++runtime->serial;
	if (message_send(runtime->requests, request) < 0) {
		if (errno == E2BIG)
			return error_set(error, ERROR_LIMIT, "a request to a session holds at most %d MiB",
					 (int)(WIRE_MESSAGE_MAX / MIB));
		return errno == EPIPE || errno == ECONNRESET ? init_is_gone(runtime, error)
							     : error_errno(error, "cannot reach the session's init");
	}
	while (wait_readable(runtime->requests, deadline_ms)) {
		int received = message_receive(runtime->requests, answer);
		if (received == 0 || (received < 0 && errno == ECONNRESET))
			return init_is_gone(runtime, error);
		if (received < 0 && errno != EAGAIN)
			return error_errno(error, "cannot read the answer of the session's init");
		if (received > 0 && answer->serial == request->serial) {
			Reader reader = message_reader(answer);
			return answer->type == MESSAGE_DONE ? 0 : wire_get_error(&reader, error);
		}
		/* It answers a request that we gave up on. */
		message_clear(answer);
	}
	return error_set(error, ERROR_UNAVAILABLE, "the session's init (process %d) does not answer", runtime->pid);
}

int runtime_call(Runtime *runtime, Message *request, int64_t timeout_ms, Message *answer, Error *error)
{
	_cleanup_(message_clear) Message unwanted = { 0 };

	if (!runtime) {
		buffer_clear(&request->body);
		error_set(error, ERROR_UNAVAILABLE, "the session's init has died");
		return error_hint(error, "try again; its files are kept");
	}
	int result = runtime->standin
			     ? runtime->standin->call(runtime->standin_context, request, answer ?: &unwanted, error)
			     : STANDIN_NOT_TAKEN;
	if (result == STANDIN_NOT_TAKEN) {
		pthread_mutex_lock(&runtime->lock);
		result = exchange(runtime, request, monotonic_ms() + timeout_ms, answer ?: &unwanted, error);
		pthread_mutex_unlock(&runtime->lock);
	}
	buffer_clear(&request->body);
	return result;
}

int runtime_relay(Runtime *runtime, Message *request, Message *answer, Error *error)
{
	return runtime_call(runtime, request, ANSWER_TIMEOUT_MS, answer, error);
}

void runtime_set_standin(Runtime *runtime, const Standin *standin, void *context)
{
	runtime->standin = standin;
	runtime->standin_context = context;
}

void *runtime_standin_context(const Runtime *runtime)
{
	return runtime->standin_context;
}

static Runtime *runtime_new(void)
{
	Runtime *runtime = xmalloc(sizeof(*runtime));

	*runtime = (Runtime){ .pidfd = -1, .notices = -1, .files = -1, .cgroup = -1, .kept = -1, .requests = -1 };
	pthread_mutex_init(&runtime->lock, NULL);
	return runtime;
}

void runtime_free(Runtime *runtime)
{
	if (!runtime)
		return;
	if (runtime->standin)
		runtime->standin->release(runtime->standin_context);
	close_fd(&runtime->requests);
	close_fd(&runtime->notices);
	close_fd(&runtime->files);
	close_fd(&runtime->cgroup);
	close_fd(&runtime->kept);
	close_fd(&runtime->pidfd);
	pthread_mutex_destroy(&runtime->lock);
	free(runtime);
}

static int open_channel(int *ours, int *theirs, Error *error)
{
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, pair) < 0)
		return error_errno(error, "cannot make a socket for the session");
	*ours = pair[0];
	*theirs = pair[1];
	return 0;
}

static int connect_to_init(const char *directory)
{
	_cleanup_free_ char *path = path_join(directory, SESSION_SOCKET);

	return socket_connect(path, SOCK_SEQPACKET | SOCK_NONBLOCK);
}

/* Init shares this lock for life, which keeps a second one off the upper directory. One that is dying is waited for. */
static int lock_directory(int fd, const char *path, Error *error)
{
	int64_t deadline = monotonic_ms() + DEATH_TIMEOUT_MS;
	int64_t patience = monotonic_ms() + 2 * STOP_GRACE_MS;

	while (flock(fd, LOCK_EX | LOCK_NB) < 0) {
		if (errno != EWOULDBLOCK)
			return error_errno(error, "cannot lock %s", path);
		_cleanup_close_ int alive = monotonic_ms() > patience ? connect_to_init(path) : -1;
		if (alive >= 0 || monotonic_ms() > deadline)
			return error_set(error, ERROR_BUSY, "the session in %s is still running", path);
		usleep(LOCK_RETRY_US);
	}
	return 0;
}

static int open_session_directory(const char *path, Error *error)
{
	if (make_directories(AT_FDCWD, path, 0700) < 0)
		return error_errno(error, "cannot make %s", path);
	_cleanup_close_ int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0)
		return error_errno(error, "cannot open %s", path);
	if (check_state_file_system(fd, path, error) < 0 || lock_directory(fd, path, error) < 0)
		return -1;
	return TAKE_FD(fd);
}

static int launch_init(Runtime *runtime, const RuntimeSpec *spec, Error *error)
{
	_cleanup_close_ int theirs = -1;

	if (open_channel(&runtime->requests, &theirs, error) < 0)
		return -1;
	runtime->pid = namespaces_start_init(spec, theirs, &runtime->pidfd, error);
	return runtime->pid < 0 ? -1 : 0;
}

static int send_plan(Runtime *runtime, const RuntimeSpec *spec, int directory, Error *error)
{
	_cleanup_close_ int theirs = -1;

	if (open_channel(&runtime->notices, &theirs, error) < 0)
		return -1;
	pthread_once(&account_once, look_up_account);
	SessionPlan plan = {
		.spec = *spec,
		.user_entry = user_entry,
		.group_entry = group_entry,
		.superuser = geteuid() == 0,
		.descriptor_limit = namespaces_former_descriptor_limit(),
	};
	Message request = { .type = REQUEST_START, .fds = { { theirs, directory }, 2 } };
	wire_put_session(&request.body, &plan);
	return runtime_call(runtime, &request, START_TIMEOUT_MS, NULL, error);
}

static void kill_and_wait(Runtime *runtime)
{
	pidfd_kill(runtime->pidfd);
	wait_readable(runtime->pidfd, monotonic_ms() + DEATH_TIMEOUT_MS);
	pidfd_reap(runtime->pidfd);
	if (runtime->cgroup >= 0)
		cgroup_remove(runtime->cgroup);
}

Runtime *runtime_start(const RuntimeSpec *spec, Error *error)
{
	_cleanup_(runtime_freep) Runtime *runtime = runtime_new();
	struct utsname system;

	if (uname(&system) == 0 && check_kernel_release(system.release, error) < 0)
		return NULL;
	_cleanup_close_ int directory = open_session_directory(spec->directory, error);
	if (directory < 0 || launch_init(runtime, spec, error) < 0)
		return NULL;
	if (reaper_watch(runtime->pid, runtime->pidfd, directory, error) < 0 ||
	    send_plan(runtime, spec, directory, error) < 0) {
		kill_and_wait(runtime);
		return NULL;
	}
	return TAKE_POINTER(runtime);
}

static int no_init(const char *directory, Error *error)
{
	return error_set(error, ERROR_NOT_FOUND, "no session is running in %s", directory);
}

/* An earlier takeover may have got this far before it was given up. */
static int watch_again(const Runtime *runtime, int directory, Error *error)
{
	return reaper_is_watching(runtime->pid) ? 0 : reaper_watch(runtime->pid, runtime->pidfd, directory, error);
}

/* All that we will hear of it is its end. */
static int watch_foreign(Runtime *runtime, const char *directory, Error *error)
{
	_cleanup_close_ int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	runtime->foreign = true;
	close_fd(&runtime->requests);
	close_fd(&runtime->notices);
	runtime->notices = fcntl(runtime->pidfd, F_DUPFD_CLOEXEC, 0);
	if (fd < 0 || runtime->notices < 0)
		return error_errno(error, "cannot watch the session in %s", directory);
	return watch_again(runtime, fd, error);
}

static int resume(Runtime *runtime, const char *directory, Error *error)
{
	_cleanup_(message_clear) Message answer = { 0 };
	_cleanup_close_ int theirs = -1;
	struct ucred peer;
	socklen_t size = sizeof(peer);

	runtime->requests = connect_to_init(directory);
	if (runtime->requests < 0 && (errno == ENOENT || errno == ECONNREFUSED))
		return no_init(directory, error);
	if (runtime->requests < 0 || getsockopt(runtime->requests, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
		return error_errno(error, "cannot reach the session in %s", directory);
	/* An answer after this shows that the number still meant init when we opened it. */
	runtime->pid = peer.pid;
	runtime->pidfd = (int)syscall(SYS_pidfd_open, peer.pid, 0);
	if (runtime->pidfd < 0)
		return errno == ESRCH ? no_init(directory, error)
				      : error_errno(error, "cannot find the init of the session in %s", directory);
	if (open_channel(&runtime->notices, &theirs, error) < 0)
		return -1;
	Message request = { .type = REQUEST_RESUME, .fds = { { theirs }, 1 } };
	buffer_put_u32(&request.body, WIRE_VERSION);
	if (runtime_call(runtime, &request, ANSWER_TIMEOUT_MS, &answer, error) < 0) {
		struct pollfd hang_up = { .fd = runtime->requests };

		if (error->code == ERROR_UNSUPPORTED)
			return watch_foreign(runtime, directory, error);
		return error->code == ERROR_UNAVAILABLE && poll(&hang_up, 1, 0) > 0 ? no_init(directory, error) : -1;
	}
	/* The kernel drops the descriptors that we have no room for, so there must be room for one more. */
	_cleanup_close_ int room = fcntl(theirs, F_DUPFD_CLOEXEC, 0);
	if (room < 0)
		return error_errno(error, "cannot reach the session in %s", directory);
	close_fd(&room);
	_cleanup_close_ int locked = message_take_fd(&answer, 0);
	Reader reader = message_reader(&answer);
	runtime->was_paused = reader_u32(&reader);
	runtime->cgroup = message_take_fd(&answer, 1);
	return watch_again(runtime, locked, error);
}

Runtime *runtime_reconnect(const char *directory, Error *error)
{
	_cleanup_(runtime_freep) Runtime *runtime = runtime_new();

	return resume(runtime, directory, error) < 0 ? NULL : TAKE_POINTER(runtime);
}

void runtime_stop(Runtime *runtime, bool wait)
{
	Message notice = { .type = NOTICE_STOP };

	/* Killed outright, init could be between telling us of an end and telling the command's client. */
	if (message_send(runtime->notices, &notice) < 0)
		pidfd_kill(runtime->pidfd);
	if (wait) {
		wait_readable(runtime->pidfd, monotonic_ms() + STOP_GRACE_MS);
		kill_and_wait(runtime);
	} else {
		reaper_kill_later(runtime->pid, STOP_GRACE_MS);
	}
}

pid_t runtime_pid(const Runtime *runtime)
{
	return runtime->pid;
}

int runtime_pidfd(const Runtime *runtime)
{
	return runtime->pidfd;
}

int runtime_swap_kept_fd(Runtime *runtime, int fd)
{
	return TAKE(runtime->kept, fd);
}

int runtime_event_fd(const Runtime *runtime)
{
	return runtime->notices;
}

void runtime_on_visit(Runtime *runtime, void (*visit)(void *context, int fd), void *context)
{
	runtime->visit = visit;
	runtime->visit_context = context;
}

static void take_visitor(Runtime *runtime, Message *notice)
{
	_cleanup_close_ int fd = message_take_fd(notice, 0);
	socklen_t size = sizeof(int);
	int type = 0;

	if (runtime->visit && getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &size) == 0 && type == SOCK_STREAM &&
	    fcntl(fd, F_SETFL, O_NONBLOCK) == 0)
		runtime->visit(runtime->visit_context, TAKE_FD(fd));
}

int runtime_next_event(Runtime *runtime, CommandEnd *end)
{
	_cleanup_(message_clear) Message notice = { 0 };
	int received = runtime->standin ? runtime->standin->next_event(runtime->standin_context, end) : 0;

	if (received != 0)
		return received;
	if (runtime->foreign)
		return poll(&(struct pollfd){ .fd = runtime->pidfd, .events = POLLIN }, 1, 0) > 0 ? -1 : 0;
	while ((received = message_receive(runtime->notices, &notice)) > 0 && notice.type != NOTICE_ENDED) {
		if (notice.type == NOTICE_VISITOR)
			take_visitor(runtime, &notice);
		message_clear(&notice);
	}
	if (received < 0 && errno == EAGAIN)
		return 0;
	Reader reader = message_reader(&notice);
	return received > 0 && wire_get_end(&reader, end) ? 1 : -1;
}

void runtime_acknowledge(Runtime *runtime, uint32_t number)
{
	_cleanup_(message_clear) Message notice = { .type = NOTICE_ACKNOWLEDGED };

	/* If this is lost, the end is reported once more to the next connection. */
	buffer_put_u32(&notice.body, number);
	message_send(runtime->notices, &notice);
}

bool runtime_left_unused(const char *directory)
{
	_cleanup_free_ char *path = path_join(directory, SESSION_SOCKET);

	return access(path, F_OK) < 0 && errno == ENOENT && access(directory, F_OK) == 0;
}

bool runtime_needs_recovery(const char *directory)
{
	_cleanup_free_ char *path = path_join(directory, SESSION_JOURNAL);

	return access(path, F_OK) == 0;
}

char *runtime_last_words(const char *directory)
{
	_cleanup_free_ char *path = path_join(directory, SESSION_INIT_LOG);
	_cleanup_close_ int fd = open(path, O_RDONLY | O_CLOEXEC);
	_cleanup_(buffer_clear) Buffer words = { 0 };
	char tail[LAST_WORDS_MAX + 1] = { 0 };

	if (fd < 0 || pread(fd, tail, LAST_WORDS_MAX, MAX(lseek(fd, 0, SEEK_END) - LAST_WORDS_MAX, 0)) <= 0)
		return NULL;
	if (text_ends_with(tail, "\n"))
		tail[strlen(tail) - 1] = 0;
	text_append_escaped(&words, tail);
	return buffer_take(&words);
}
