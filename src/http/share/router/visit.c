#include "src/http/share/router/visit.h"

#include <netinet/tcp.h>
#include <string.h>

#include "src/base/clock.h"
#include "src/base/file.h"
#include "src/base/socket.h"
#include "src/http/share/protocol.h"

#define VISITS_MAX 2048
#define VISITS_MIN 16
#define SITE_VISITS_MAX 512
#define INTERIM_ANSWERS_MAX 8
/* Two for each site, and a few for calls. */
#define SPARE_DESCRIPTORS (2 * SHARES_MAX + 64)

#define HEAD_TIMEOUT_MS (10 * SECOND_MS)
/* Longer than the two minutes of Caddy and the 90 seconds of Traefik, so that it is they who close. */
#define IDLE_TIMEOUT_MS (150 * SECOND_MS)
#define STALL_TIMEOUT_MS MINUTE_MS
#define ANSWER_TIMEOUT_MS (5 * MINUTE_MS)
#define QUIET_TIMEOUT_MS HOUR_MS
#define CLOSING_TIMEOUT_MS (5 * SECOND_MS)

typedef enum Phase {
	PHASE_IDLE, /* between requests */
	PHASE_HEAD,
	PHASE_DIALING,
	PHASE_ASKING, /* until the answer's head has come */
	PHASE_ANSWERING,
	PHASE_TUNNEL,
	PHASE_CLOSING, /* the client is read to its end, since a reset could overtake what it was sent */
} Phase;

/* Bytes move from one side's input to the other's output only when that is empty, which bounds both. */
typedef struct Side {
	Watch watch;
	Buffer input;
	size_t scanned; /* of the input, for the end of a head */
	Buffer output;
	bool ended; /* no more input will come */
	bool deaf; /* it takes no more output */
} Side;

typedef struct Visit {
	Phase phase;
	Peer peer;
	Side client; /* its watch has the deadline */
	Side server;
	Site *site; /* from a request's head to its answer's last byte */
	Question question;
	Answer answer;
	unsigned interim_answers;
	TAILQ_ENTRY(Visit) link;
} Visit;

typedef enum Refusal {
	REFUSAL_MALFORMED,
	REFUSAL_UNKNOWN,
	REFUSAL_SLOW,
	REFUSAL_EXPIRED,
	REFUSAL_LARGE,
	REFUSAL_NOT_LISTENING,
	REFUSAL_BAD_ANSWER,
	REFUSAL_BUSY,
	REFUSAL_NO_ANSWER,
} Refusal;

/* None tells of a session, a port or this program, or repeats the request. */
static const struct {
	const char *status;
	const char *text;
} refusals[] = {
	[REFUSAL_MALFORMED] = { "400 Bad Request", "The request is malformed." },
	[REFUSAL_UNKNOWN] = { "404 Not Found", "Nothing is shared at this address." },
	[REFUSAL_SLOW] = { "408 Request Timeout", "The request took too long to arrive." },
	[REFUSAL_EXPIRED] = { "410 Gone", "This address has expired." },
	[REFUSAL_LARGE] = { "431 Request Header Fields Too Large", "The request's headers are too large." },
	[REFUSAL_NOT_LISTENING] = { "502 Bad Gateway", "No server is listening behind this address." },
	[REFUSAL_BAD_ANSWER] = { "502 Bad Gateway", "The server behind this address gave no valid answer." },
	[REFUSAL_BUSY] = { "503 Service Unavailable", "This address has too many connections. Try again shortly." },
	[REFUSAL_NO_ANSWER] = { "504 Gateway Timeout", "The server behind this address did not answer in time." },
};

/* The one that has been longest in its phase comes first. */
static TAILQ_HEAD(, Visit) visits = TAILQ_HEAD_INITIALIZER(visits);
static size_t visit_count;
static size_t visits_max;
static Watch listener;

static void side_clear(Side *side)
{
	watch_close(&side->watch);
	buffer_clear(&side->input);
	buffer_clear(&side->output);
	side->scanned = 0;
	side->ended = side->deaf = false;
}

static bool side_has_room(const Side *side)
{
	return !side->ended && side->input.size < MESSAGE_HEAD_MAX;
}

static void side_read(Side *side)
{
	char bytes[MESSAGE_HEAD_MAX];

	if (!side_has_room(side))
		return;
	ssize_t size = recv(side->watch.fd, bytes, sizeof(bytes) - side->input.size, 0);
	if (size > 0)
		buffer_append(&side->input, bytes, (size_t)size);
	else if (size == 0 || errno != EAGAIN)
		side->ended = true;
}

static void side_write(Side *side)
{
	if (side->output.size == 0)
		return;
	ssize_t sent = send(side->watch.fd, side->output.data, side->output.size, MSG_NOSIGNAL);
	side->deaf |= sent < 0 && errno != EAGAIN;
	buffer_consume(&side->output, side->deaf ? side->output.size : (size_t)MAX(sent, 0));
}

static void side_watch(Side *side)
{
	watch_want(&side->watch, (side_has_room(side) ? EPOLLIN : 0) | (side->output.size > 0 ? EPOLLOUT : 0));
}

/* 0 until a whole head has come. A head that trickles in is still read only once. */
static size_t side_find_head(Side *side)
{
	size_t from = side->scanned - MIN(side->scanned, strlen("\n\r"));
	size_t size = http_head_size(buffer_text(&side->input) + from, side->input.size - from);

	side->scanned = size ? 0 : side->input.size;
	return size ? from + size : 0;
}

/* Moves what belongs to @body, or with NULL all that there is. Gives how much that was, or -1 if it is malformed. */
static ssize_t side_pass(Side *from, Side *to, HttpBody *body)
{
	if (from->input.size == 0 || to->output.size > 0)
		return 0;
	ssize_t size = body ? http_body_take(body, from->input.data, from->input.size) : (ssize_t)from->input.size;
	if (size > 0) {
		buffer_append(&to->output, from->input.data, (size_t)size);
		buffer_consume(&from->input, (size_t)size);
	}
	return size;
}

static void tune(int fd)
{
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
}

static void leave_site(Visit *visit)
{
	if (visit->site)
		TAKE_POINTER(visit->site)->visits--;
	side_clear(&visit->server);
	head_clear(&visit->question.head);
	head_clear(&visit->answer.head);
	visit->question = (Question){ 0 };
	visit->answer = (Answer){ 0 };
	visit->interim_answers = 0;
}

static void visit_free(Visit *visit)
{
	leave_site(visit);
	side_clear(&visit->client);
	TAILQ_REMOVE(&visits, visit, link);
	visit_count--;
	free(visit);
}

/* What the kernel has not yet sent is dropped, and the client cannot take half an answer for a whole one. */
static void visit_reset(Visit *visit)
{
	setsockopt(visit->client.watch.fd, SOL_SOCKET, SO_LINGER, &(struct linger){ .l_onoff = 1 },
		   sizeof(struct linger));
	visit_free(visit);
}

static void enter(Visit *visit, Phase phase)
{
	static const int64_t timeouts_ms[PHASE_CLOSING + 1] = {
		[PHASE_IDLE] = IDLE_TIMEOUT_MS,
		[PHASE_HEAD] = HEAD_TIMEOUT_MS,
		[PHASE_DIALING] = STALL_TIMEOUT_MS,
		[PHASE_CLOSING] = CLOSING_TIMEOUT_MS,
	};

	visit->phase = phase;
	watch_expire_in(&visit->client.watch, timeouts_ms[phase]);
	TAILQ_REMOVE(&visits, visit, link);
	TAILQ_INSERT_TAIL(&visits, visit, link);
}

static bool is_uploading(const Visit *visit)
{
	return visit->question.head.body.state != HTTP_BODY_DONE;
}

/* In these phases any movement puts the deadline off. */
static void put_off_deadline(Visit *visit)
{
	bool owed = is_uploading(visit) || visit->client.output.size > 0 || visit->server.output.size > 0;
	int64_t quiet_ms = visit->phase == PHASE_ASKING ? ANSWER_TIMEOUT_MS : QUIET_TIMEOUT_MS;

	if (visit->phase >= PHASE_ASKING && visit->phase <= PHASE_TUNNEL)
		watch_expire_in(&visit->client.watch, owed ? STALL_TIMEOUT_MS : quiet_ms);
}

/* What a phase's step answers. */
typedef enum Step {
	STEP_WAITS,
	STEP_MOVED,
	STEP_OVER,
	STEP_BROKEN,
} Step;

static Step refuse(Visit *visit, Refusal refusal)
{
	buffer_printf(&visit->client.output,
		      "HTTP/1.1 %s\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Length: %zu\r\n"
		      "Cache-Control: no-store\r\nConnection: close\r\n\r\n%s\n",
		      refusals[refusal].status, strlen(refusals[refusal].text) + 1, refusals[refusal].text);
	leave_site(visit);
	enter(visit, PHASE_CLOSING);
	return STEP_MOVED;
}

static Step step_idle(Visit *visit)
{
	if (visit->client.input.size > 0) {
		enter(visit, PHASE_HEAD);
		return STEP_MOVED;
	}
	buffer_clear(&visit->client.input);
	buffer_clear(&visit->client.output);
	return visit->client.ended ? STEP_OVER : STEP_WAITS;
}

static Step step_head(Visit *visit)
{
	Side *client = &visit->client;
	size_t size = side_find_head(client);

	if (size == 0 && client->input.size >= MESSAGE_HEAD_MAX)
		return refuse(visit, REFUSAL_LARGE);
	if (size == 0)
		return client->ended ? STEP_OVER : STEP_WAITS;
	if (!question_parse(client->input.data, size, &visit->question))
		return refuse(visit, REFUSAL_MALFORMED);
	buffer_consume(&client->input, size);

	Site *site = site_find(&visit->question.host);
	if (!site || site_has_expired(site))
		return refuse(visit, site ? REFUSAL_EXPIRED : REFUSAL_UNKNOWN);
	if (site->visits >= SITE_VISITS_MAX || (visit->server.watch.fd = site_dial(site)) < 0)
		return refuse(visit, REFUSAL_BUSY);
	visit->site = site;
	site->visits++;
	enter(visit, PHASE_DIALING);
	return STEP_MOVED;
}

/* A client that has ended its input has gone: an edge proxy does that when its own visitor has. */
static Step step_dialing(Visit *visit)
{
	return visit->client.ended ? STEP_OVER : STEP_WAITS;
}

static void take_server(Visit *visit)
{
	_cleanup_(fdlist_close) FdList fds = { 0 };
	char byte;

	socket_receive(visit->server.watch.fd, &byte, sizeof(byte), &fds);
	if (fds.count != 1) {
		refuse(visit, REFUSAL_NOT_LISTENING);
		return;
	}
	watch_close(&visit->server.watch);
	visit->server.watch.fd = fds.items[--fds.count];
	tune(visit->server.watch.fd);
	question_write(&visit->question, &visit->site->face, &visit->peer, &visit->server.output);
	enter(visit, PHASE_ASKING);
}

static Step take_answer(Visit *visit, size_t size)
{
	Answer *answer = &visit->answer;

	if (!answer_parse(visit->server.input.data, size, &visit->question, answer) ||
	    visit->interim_answers == INTERIM_ANSWERS_MAX)
		return refuse(visit, REFUSAL_BAD_ANSWER);
	buffer_consume(&visit->server.input, size);
	/* The rest of a body that the server did not wait for must never be read as a request. */
	if (answer->status >= 200)
		visit->question.closing |= answer->closing || is_uploading(visit);
	if (answer->status >= 200 || !visit->question.old_version)
		answer_write(answer, &visit->site->face, visit->question.closing, &visit->client.output);
	if (answer->status >= 200 || answer->status == 101) {
		enter(visit, answer->status == 101 ? PHASE_TUNNEL : PHASE_ANSWERING);
		return STEP_MOVED;
	}
	visit->interim_answers++;
	head_clear(&answer->head);
	return STEP_MOVED;
}

static Step step_asking(Visit *visit)
{
	ssize_t sent = side_pass(&visit->client, &visit->server, &visit->question.head.body);

	if (sent != 0)
		return sent < 0 ? refuse(visit, REFUSAL_MALFORMED) : STEP_MOVED;
	size_t size = side_find_head(&visit->server);
	if (size > 0)
		return take_answer(visit, size);
	if (!side_has_room(&visit->server))
		return refuse(visit, REFUSAL_BAD_ANSWER);
	return visit->client.ended ? STEP_OVER : STEP_WAITS;
}

static Step finish(Visit *visit, bool closing)
{
	leave_site(visit);
	enter(visit, closing ? PHASE_CLOSING : PHASE_IDLE);
	return STEP_MOVED;
}

static bool is_drained(const Side *from, const Side *to)
{
	return from->ended && from->input.size == 0 && to->output.size == 0;
}

static Step step_answering(Visit *visit)
{
	HttpBody *body = visit->answer.closing ? NULL : &visit->answer.head.body;
	ssize_t sent = side_pass(&visit->client, &visit->server, &visit->question.head.body);
	ssize_t got = side_pass(&visit->server, &visit->client, body);

	if (sent != 0 || got != 0)
		return sent < 0 || got < 0 ? STEP_BROKEN : STEP_MOVED;
	if (body && body->state == HTTP_BODY_DONE && visit->client.output.size == 0)
		return finish(visit, visit->question.closing);
	/* A body that is cut short shows by its framing. */
	if (is_drained(&visit->server, &visit->client))
		return finish(visit, true);
	return visit->client.ended ? STEP_OVER : STEP_WAITS;
}

static Step step_tunnel(Visit *visit)
{
	ssize_t sent = side_pass(&visit->client, &visit->server, NULL);
	ssize_t got = side_pass(&visit->server, &visit->client, NULL);

	if (sent > 0 || got > 0)
		return STEP_MOVED;
	if (is_drained(&visit->server, &visit->client))
		return finish(visit, true);
	return is_drained(&visit->client, &visit->server) ? STEP_OVER : STEP_WAITS;
}

static Step step_closing(Visit *visit)
{
	buffer_truncate(&visit->client.input, 0);
	if (visit->client.output.size > 0)
		return STEP_WAITS;
	shutdown(visit->client.watch.fd, SHUT_WR);
	return visit->client.ended ? STEP_OVER : STEP_WAITS;
}

/* Does all that can be done without more input. It may free @visit. */
static void advance(Visit *visit)
{
	static Step (*const steps[])(Visit *) = {
		[PHASE_IDLE] = step_idle,	[PHASE_HEAD] = step_head,	    [PHASE_DIALING] = step_dialing,
		[PHASE_ASKING] = step_asking,	[PHASE_ANSWERING] = step_answering, [PHASE_TUNNEL] = step_tunnel,
		[PHASE_CLOSING] = step_closing,
	};
	Step step = STEP_MOVED;

	while (step == STEP_MOVED) {
		side_write(&visit->client);
		side_write(&visit->server);
		step = visit->client.deaf ? STEP_BROKEN : steps[visit->phase](visit);
	}
	if (step == STEP_WAITS) {
		side_watch(&visit->client);
		side_watch(&visit->server);
		put_off_deadline(visit);
	} else if (step == STEP_OVER) {
		visit_free(visit);
	} else {
		visit_reset(visit);
	}
}

static void time_out(Visit *visit)
{
	bool awaits_client = is_uploading(visit) && visit->server.output.size == 0;

	if (visit->phase == PHASE_HEAD || (visit->phase == PHASE_ASKING && awaits_client)) {
		refuse(visit, REFUSAL_SLOW);
	} else if (visit->phase == PHASE_DIALING || visit->phase == PHASE_ASKING) {
		refuse(visit, REFUSAL_NO_ANSWER);
	} else {
		(visit->site ? visit_reset : visit_free)(visit);
		return;
	}
	advance(visit);
}

static void on_client(void *object, uint32_t events)
{
	Visit *visit = object;

	if (!events) {
		time_out(visit);
		return;
	}
	if (events != EPOLLOUT)
		side_read(&visit->client);
	advance(visit);
}

static void on_server(void *object, uint32_t events)
{
	Visit *visit = object;

	if (visit->phase == PHASE_DIALING)
		take_server(visit);
	else if (events != EPOLLOUT)
		side_read(&visit->server);
	advance(visit);
}

void visits_cut(const Site *site)
{
	for (Visit *visit = TAILQ_FIRST(&visits), *next; visit; visit = next) {
		next = TAILQ_NEXT(visit, link);
		if (visit->site == site)
			visit_reset(visit);
	}
}

/*
 * The oldest that has no request goes, or else the oldest of the share that has the most. Some places are always left
 * to the former, so that two newcomers do not push each other out while the shares keep the rest.
 */
static void make_room(void)
{
	Visit *unrouted = NULL;
	Visit *routed = NULL;
	size_t unrouted_count = 0;

	for (Visit *visit = TAILQ_FIRST(&visits); visit; visit = TAILQ_NEXT(visit, link)) {
		if (!visit->site && unrouted_count++ == 0)
			unrouted = visit;
		if (visit->site && (!routed || visit->site->visits > routed->site->visits))
			routed = visit;
	}
	if (unrouted_count > visits_max / 4)
		visit_free(unrouted);
	else if (routed)
		visit_reset(routed);
}

static Peer peer_of(int fd)
{
	SocketAddress place = { .size = sizeof(place.in6) };
	Address address;

	if (getpeername(fd, &place.any, &place.size) < 0)
		return (Peer){ 0 };
	if (!address_from_socket(&place.any, &address, NULL))
		return (Peer){ .local = true };
	const Address loopback = address_loopback(address_is_ipv4(&address) ? AF_INET : AF_INET6);
	return (Peer){ address_format(&address), address_equal(&address, &loopback) };
}

static void on_connection(_unused_ void *object, _unused_ uint32_t events)
{
	int fd = watch_accept(&listener);

	if (fd < 0)
		return;
	if (visit_count >= visits_max)
		make_room();
	Visit *visit = xmalloc(sizeof(*visit));

	*visit = (Visit){ .peer = peer_of(fd) };
	tune(fd);
	watch_init(&visit->client.watch, fd, on_client, visit);
	watch_init(&visit->server.watch, -1, on_server, visit);
	TAILQ_INSERT_TAIL(&visits, visit, link);
	visit_count++;
	/* An edge proxy may keep a connection that it has opened and not needed. */
	enter(visit, PHASE_IDLE);
	on_client(visit, EPOLLIN);
}

void visits_start(size_t descriptors)
{
	size_t room = (descriptors - MIN(descriptors, SPARE_DESCRIPTORS)) / 2;

	visits_max = MAX(MIN(room, VISITS_MAX), VISITS_MIN);
	watch_init(&listener, ROUTER_FD_PUBLIC, on_connection, NULL);
	watch_want(&listener, EPOLLIN);
}

void visits_stop(void)
{
	watch_close(&listener);
}
