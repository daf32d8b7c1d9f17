#include "src/fleet/remote/post.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "src/base/file.h"
#include "src/fleet/remote/dispatches.h"
#include "src/fleet/remote/protocol.h"
#include "src/fleet/remote/threads.h"
#include "src/supervisor/inside.h"

#define KNOCKS_MAX 64
#define KNOCK_PATIENCE_MS MINUTE_MS

typedef struct Inlet {
	uint16_t port;
	int fd;
} Inlet;

typedef struct Knock {
	uint32_t id;
	uint16_t port;
	int fd;
	bool told; /* on the present line */
	int64_t until_ms;
} Knock;

typedef struct Post {
	Session *twin;
	char *run;
	int wake;
	int init; /* a pidfd; -1 once the run has ended */
	Dispatches dispatches; /* its thread's alone */
	/* Under the lock. */
	int next_line; /* for the thread to take up; or -1 */
	int line; /* changed by the thread alone; or -1 */
	bool frozen;
	uint32_t last_knock;
	Inlet inlets[INLETS_MAX];
	size_t inlet_count;
	Knock knocks[KNOCKS_MAX];
	size_t knock_count;
} Post;

/* It may be taken under any other. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
	Post **items;
	size_t count;
	size_t capacity;
} posts;

static Post *find(const Session *twin, const char *run)
{
	ARRAY_FOREACH(post, &posts)
		if ((*post)->twin == twin && text_equal((*post)->run, run))
			return *post;
	return NULL;
}

static int no_line(Error *error)
{
	error_set(error, ERROR_UNAVAILABLE, "its supervisor has just been restarted");
	return error_hint(error, "try again");
}

static void add_knock(Post *post, uint16_t port, int fd)
{
	post->knocks[post->knock_count++] =
		(Knock){ ++post->last_knock, port, fd, false, monotonic_ms() + KNOCK_PATIENCE_MS };
	eventfd_write(post->wake, 1);
}

/* What a program in the twin asks of ephrun is for the owner to answer. */
static void divert_visit(void *twin, int fd)
{
	Error error;

	pthread_mutex_lock(&lock);
	for (size_t i = posts.count; fd >= 0 && i-- > 0;)
		if (posts.items[i]->twin == twin && posts.items[i]->line >= 0 &&
		    posts.items[i]->knock_count < KNOCKS_MAX)
			add_knock(posts.items[i], 0, TAKE_FD(fd));
	pthread_mutex_unlock(&lock);
	if (fd < 0)
		return;
	post_owner_is_away(&error);
	connection_refuse(fd, &error);
	close(fd);
}

int post_owner_is_away(Error *error)
{
	error_set(error, ERROR_UNAVAILABLE, "the node that owns this session cannot be reached");
	return error_hint(error, "try again later; the session keeps its work");
}

static bool has_inlet(const Post *post, int64_t port)
{
	for (size_t i = 0; post && i < post->inlet_count; i++)
		if (post->inlets[i].port == port)
			return true;
	return false;
}

bool post_has_inlet(const Session *twin, const char *run, int64_t port)
{
	HOLD(&lock);

	return has_inlet(find(twin, run), port);
}

static int open_inlet(Session *twin, const char *run, uint16_t port, Error *error)
{
	const DoorSocket wanted = {
		.domain = AF_INET,
		.type = SOCK_STREAM,
		.address.in = { .sin_family = AF_INET,
				.sin_port = htons(port),
				.sin_addr.s_addr = htonl(INADDR_LOOPBACK) },
	};
	_cleanup_close_ int fd = runtime_open_socket(twin->runtime, &wanted, error);

	if (fd < 0)
		return error_context(error, "cannot bring port %u into the session", port);
	HOLD(&lock);
	Post *post = find(twin, run);
	if (!post)
		return no_line(error);
	if (post->inlet_count == INLETS_MAX)
		return error_set(error, ERROR_LIMIT, "at most %d ports lead out of a session", INLETS_MAX);
	post->inlets[post->inlet_count++] = (Inlet){ port, TAKE_FD(fd) };
	eventfd_write(post->wake, 1);
	return 0;
}

int post_open_inlets(Session *twin, const char *run, const Json *inlets, Error *error)
{
	JSON_FOREACH(port, inlets) {
		if (port->type != JSON_INTEGER || port->integer < 1 || port->integer > UINT16_MAX)
			return error_set(error, ERROR_USAGE, "an inlet is a port's number");
		if (!post_has_inlet(twin, run, port->integer) &&
		    open_inlet(twin, run, (uint16_t)port->integer, error) < 0)
			return -1;
	}
	return 0;
}

int post_note_frozen(const Session *twin, const char *run, bool frozen, Error *error)
{
	HOLD(&lock);
	Post *post = find(twin, run);

	if (!post || (post->line < 0 && post->next_line < 0))
		return frozen ? no_line(error) : 0;
	post->frozen = frozen;
	return 0;
}

int post_take_knock(const Session *twin, const char *run, int64_t id)
{
	HOLD(&lock);
	Post *post = find(twin, run);

	for (size_t i = 0; post && i < post->knock_count; i++) {
		int fd = post->knocks[i].fd;

		if (post->knocks[i].id != id)
			continue;
		post->knocks[i] = post->knocks[--post->knock_count];
		eventfd_write(post->wake, 1);
		return fd;
	}
	return -1;
}

static void thaw(Post *post)
{
	HOLD(&post->twin->lock);

	pthread_mutex_lock(&lock);
	bool frozen = TAKE(post->frozen, false);
	pthread_mutex_unlock(&lock);
	if (frozen && post->twin->runtime)
		runtime_thaw(post->twin->runtime);
}

static void drop_line(Post *post)
{
	pthread_mutex_lock(&lock);
	close_fd(&post->line);
	for (size_t i = 0; i < post->knock_count; i++)
		post->knocks[i].told = false;
	pthread_mutex_unlock(&lock);
	dispatches_clear(&post->dispatches);
	thaw(post);
}

static void take_up_line(Post *post)
{
	HOLD(&lock);

	if (post->line < 0)
		post->line = TAKE_FD(post->next_line);
	post->dispatches.twin = post->twin;
	post->dispatches.line = post->line;
}

static bool next_knock(Post *post, Buffer *packet)
{
	HOLD(&lock);

	for (size_t i = post->knock_count; i-- > 0;) {
		Knock *knock = &post->knocks[i];

		if (knock->until_ms < monotonic_ms()) {
			close(knock->fd);
			*knock = post->knocks[--post->knock_count];
		} else if (post->line >= 0 && !TAKE(knock->told, true)) {
			buffer_append_char(packet, LINE_KNOCK);
			buffer_put_u32(packet, knock->id);
			buffer_put_u32(packet, knock->port);
			return true;
		}
	}
	return false;
}

static void tell_knocks(Post *post)
{
	_cleanup_(buffer_clear) Buffer packet = { 0 };

	for (; next_knock(post, &packet); buffer_truncate(&packet, 0))
		socket_send(post->line, packet.data, packet.size, NULL);
}

static void answer_inlet(Post *post, size_t index)
{
	HOLD(&lock);
	int fd = post->knock_count < KNOCKS_MAX ? accept4(post->inlets[index].fd, NULL, NULL, SOCK_CLOEXEC) : -1;

	if (fd >= 0)
		add_knock(post, post->inlets[index].port, fd);
}

/* With no line, connections wait in the listeners' backlogs. */
static void wait_and_serve(Post *post, int timeout_ms)
{
	enum {
		STOP,
		WAKE,
		INIT,
		LINE,
		INLETS,
		BELLS = INLETS + INLETS_MAX
	};
	struct pollfd fds[BELLS + RUNTIME_COMMANDS_MAX];
	eventfd_t wakes;

	for (size_t i = 0; i < BELLS; i++)
		fds[i] = (struct pollfd){ -1, POLLIN, 0 };
	fds[STOP].fd = threads_stop_fd();
	fds[WAKE].fd = post->wake;
	fds[INIT].fd = post->init;
	fds[LINE].fd = post->line;
	pthread_mutex_lock(&lock);
	for (size_t i = 0; i < post->inlet_count && post->line >= 0 && post->knock_count < KNOCKS_MAX; i++)
		fds[INLETS + i].fd = post->inlets[i].fd;
	if (post->knock_count > 0 && timeout_ms < 0)
		timeout_ms = KNOCK_PATIENCE_MS;
	pthread_mutex_unlock(&lock);
	poll(fds, BELLS + dispatches_list_bells(&post->dispatches, fds + BELLS), timeout_ms);
	if (fds[WAKE].revents)
		eventfd_read(post->wake, &wakes);
	if (fds[INIT].revents)
		close_fd(&post->init);
	for (size_t i = 0; i < INLETS_MAX; i++)
		if (fds[INLETS + i].revents)
			answer_inlet(post, i);
	if (fds[LINE].revents && !dispatches_hear(&post->dispatches))
		drop_line(post);
}

/* Takes it off the list, once its run has ended and nobody is left to tell. */
static bool retire(Post *post)
{
	HOLD(&lock);

	if (!threads_are_stopping() && (post->init >= 0 || post->line >= 0 || post->next_line >= 0))
		return false;
	for (size_t i = 0; i < posts.count; i++)
		if (posts.items[i] == post)
			posts.items[i] = posts.items[--posts.count];
	if (posts.count == 0) {
		free(TAKE_POINTER(posts.items));
		posts.capacity = 0;
	}
	return true;
}

static void post_free(Post *post)
{
	for (size_t i = 0; i < post->inlet_count; i++)
		close(post->inlets[i].fd);
	for (size_t i = 0; i < post->knock_count; i++)
		close(post->knocks[i].fd);
	dispatches_clear(&post->dispatches);
	close_fd(&post->line);
	close_fd(&post->next_line);
	close_fd(&post->init);
	close_fd(&post->wake);
	session_unref(post->twin);
	free(post->run);
	free(post);
}

static void keep_post(void *argument)
{
	Post *post = argument;

	while (!retire(post)) {
		take_up_line(post);
		tell_knocks(post);
		int pause_ms = post->line < 0 ? -1 : dispatches_send(&post->dispatches);
		if (post->init < 0 && dispatches_are_done(&post->dispatches)) {
			socket_send(post->line, &(char){ LINE_STOPPED }, 1, NULL);
			drop_line(post);
		} else if (post->init >= 0 || post->line >= 0) {
			wait_and_serve(post, pause_ms);
		}
	}
	post_free(post);
}

static Post *open_post(Session *twin, const char *run, bool lives, Error *error)
{
	Post *post = xmalloc(sizeof(Post));

	*post = (Post){
		.twin = session_ref(twin),
		.run = xstrdup(run),
		.wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
		.init = lives ? fcntl(runtime_pidfd(twin->runtime), F_DUPFD_CLOEXEC, 0) : -1,
		.line = -1,
		.next_line = -1,
	};
	if (post->wake < 0 || (lives && post->init < 0))
		error_format_errno(error, errno, "cannot follow the session");
	else if (threads_start(keep_post, post, error) == 0)
		return *ARRAY_PUSH(&posts) = post;
	post_free(post);
	return NULL;
}

int post_take_line(Session *twin, const char *run, bool lives, int line, Error *error)
{
	_cleanup_close_ int fd = line;

	if (lives) {
		HOLD(&twin->sandbox->lock);
		runtime_on_visit(twin->runtime, divert_visit, twin);
	}
	HOLD(&lock);
	Post *post = find(twin, run) ?: open_post(twin, run, lives, error);
	if (!post)
		return -1;
	/* Its thread may be stuck in sending to an owner that has been restarted. */
	if (post->line >= 0)
		shutdown(post->line, SHUT_RDWR);
	close_fd(&post->next_line);
	post->next_line = TAKE_FD(fd);
	eventfd_write(post->wake, 1);
	return 0;
}
