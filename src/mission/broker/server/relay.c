#include "src/mission/broker/server/relay.h"

#include <curl/curl.h>
#include <unistd.h>

#include "src/base/text.h"
#include "src/mission/broker/server/censor.h"
#include "src/mission/broker/server/loop.h"
#include "src/mission/broker/url.h"

#define CONNECT_SECONDS 15L
#define SILENCE_SECONDS 900L
#define HEADERS_MAX 256
#define UNSENT_MAX (64 * KIB)
#define SPARE_CONNECTIONS 128L
/* A shorter key is a word that stands in for one, such as "ollama", and a good answer may well have that word. */
#define REAL_KEY_MIN 16

struct Relay {
	CURL *easy;
	struct curl_slist *sent_headers;
	const RelayHandler *handler;
	void *context;
	Censor censor;
	unsigned coming_status;
	unsigned status;
	StringList headers;
	bool pausing; /* at the next data */
	bool paused;
	Buffer unsent; /* of a body that is fed */
	void (*hungry)(void *context);
	bool is_all_fed;
	bool starved;
};

static CURLM *multi;
static int sockets; /* an epoll of their own, so that relays_push() can serve them alone */
static int64_t due_ms = NEVER;

static void hear_sockets(_unused_ void *context, _unused_ int fd, _unused_ uint32_t ready)
{
	struct epoll_event events[256];
	int count = epoll_wait(sockets, events, ARRAY_SIZE(events), 0);
	int running;

	for (int i = 0; i < count; i++)
		curl_multi_socket_action(multi, events[i].data.fd,
					 (events[i].events & (EPOLLIN | EPOLLHUP) ? CURL_CSELECT_IN : 0) |
						 (events[i].events & EPOLLOUT ? CURL_CSELECT_OUT : 0) |
						 (events[i].events & EPOLLERR ? CURL_CSELECT_ERR : 0),
					 &running);
}

static int watch_socket(_unused_ CURL *easy, curl_socket_t fd, int what, _unused_ void *context, _unused_ void *own)
{
	if (what == CURL_POLL_REMOVE || what == CURL_POLL_NONE)
		epoll_ctl(sockets, EPOLL_CTL_DEL, fd, NULL);
	else
		poller_set(sockets, fd, (what & CURL_POLL_IN ? EPOLLIN : 0) | (what & CURL_POLL_OUT ? EPOLLOUT : 0));
	return 0;
}

static int set_timer(_unused_ CURLM *handle, long left_ms, _unused_ void *context)
{
	due_ms = left_ms < 0 ? NEVER : monotonic_ms() + left_ms;
	loop_stir();
	return 0;
}

int relays_open(Error *error)
{
	if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK || !(multi = curl_multi_init()))
		return error_set(error, ERROR_FAILED, "cannot set up libcurl");
	sockets = epoll_create1(EPOLL_CLOEXEC);
	if (sockets < 0)
		return error_errno(error, "cannot make an event loop");
	loop_watch(sockets, EPOLLIN, hear_sockets, NULL);
	curl_multi_setopt(multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
	curl_multi_setopt(multi, CURLMOPT_TIMERFUNCTION, set_timer);
	curl_multi_setopt(multi, CURLMOPT_MAXCONNECTS, SPARE_CONNECTIONS);
	return 0;
}

static void forget_short_keys(Censor *censor)
{
	_cleanup_(strlist_clear) StringList all = TAKE_STRUCT(censor->keys);

	ARRAY_FOREACH(key, &all)
		if (strlen(*key) >= REAL_KEY_MIN)
			strlist_add(&censor->keys, *key);
}

static size_t take_header(char *data, _unused_ size_t one, size_t size, void *context)
{
	Relay *relay = context;
	_cleanup_free_ char *line = xstrndup(data, size);
	_cleanup_(buffer_clear) Buffer clean = { 0 };

	line[strcspn(line, "\r\n")] = '\0';
	if (relay->status)
		return size;
	if (text_after(line, "HTTP/")) {
		relay->coming_status = (unsigned)strtoul(line + strcspn(line, " "), NULL, 10);
		strlist_clear(&relay->headers);
		if (relay->coming_status / 100 == 2)
			forget_short_keys(&relay->censor);
	} else if (!*line) {
		relay->status = relay->coming_status >= 200 ? relay->coming_status : 0;
	} else if (relay->headers.count < HEADERS_MAX) {
		censor_pass(&relay->censor, line, strlen(line), true, &clean);
		strlist_take(&relay->headers, buffer_take(&clean));
	}
	return size;
}

static bool pass_on(Relay *relay, const char *data, size_t size, bool last)
{
	_cleanup_(buffer_clear) Buffer clean = { 0 };

	censor_pass(&relay->censor, data, size, last, &clean);
	return clean.size == 0 || relay->handler->data(relay->context, relay, clean.data, clean.size);
}

static size_t take_data(char *data, _unused_ size_t one, size_t size, void *context)
{
	Relay *relay = context;

	if (relay->pausing) {
		relay->paused = true;
		return CURL_WRITEFUNC_PAUSE;
	}
	return relay->status && pass_on(relay, data, size, false) ? size : 0;
}

static size_t give_data(char *data, _unused_ size_t one, size_t room, void *context)
{
	Relay *relay = context;
	size_t size = MIN(relay->unsent.size, room);

	if (size == 0) {
		relay->starved = !relay->is_all_fed;
		return relay->starved ? CURL_READFUNC_PAUSE : 0;
	}
	memcpy(data, relay->unsent.data, size);
	buffer_consume(&relay->unsent, size);
	relay->hungry(relay->context);
	return size;
}

bool relay_feed(Relay *relay, const char *data, size_t size)
{
	if (size == 0)
		relay->is_all_fed = true;
	else if (relay->unsent.size < UNSENT_MAX)
		buffer_append(&relay->unsent, data, size);
	else
		return false;
	if (TAKE(relay->starved, false))
		curl_easy_pause(relay->easy, relay->paused ? CURLPAUSE_RECV : CURLPAUSE_CONT);
	return true;
}

static void choose_proxy(CURL *easy, const Upstream *upstream, const Authority *server)
{
	Address address = address_loopback(AF_INET);
	bool named = !address_parse(server->host.text, &address) && !text_equal(server->host.text, "localhost");
	const Destination destination = { named ? server->host.text : NULL, named ? NULL : &address, server->port };
	const UpstreamProxy *proxy = upstream_choose(upstream, &destination);

	if (!proxy)
		return;
	const char *host = proxy->authority.host.text;
	_cleanup_free_ char *url =
		xasprintf("%s://%s%s%s:%u", proxy->kind == UPSTREAM_SOCKS ? "socks5h" : "http",
			  strchr(host, ':') ? "[" : "", host, strchr(host, ':') ? "]" : "", proxy->authority.port);
	curl_easy_setopt(easy, CURLOPT_PROXY, url);
	curl_easy_setopt(easy, CURLOPT_PROXYUSERNAME, proxy->user);
	curl_easy_setopt(easy, CURLOPT_PROXYPASSWORD, proxy->user ? proxy->password : NULL);
	curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
}

static void add_header(Relay *relay, const char *header)
{
	relay->sent_headers = curl_slist_append(relay->sent_headers, header);
	if (!relay->sent_headers)
		out_of_memory();
}

static void set_request(Relay *relay, const RelaySpec *spec)
{
	CURL *easy = relay->easy;
	Url url;

	/* Without a URL, the transfer fails. */
	if (url_parse(spec->url, &url)) {
		curl_easy_setopt(easy, CURLOPT_URL, spec->url);
		choose_proxy(easy, &spec->client->upstream, &url.authority);
	}
	for (size_t i = 0; spec->headers && i < spec->headers->count; i++)
		add_header(relay, spec->headers->items[i]);
	add_header(relay, "Expect:");
	curl_easy_setopt(easy, CURLOPT_HTTPHEADER, relay->sent_headers);
	curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, spec->method);
	if (text_equal(spec->method, "HEAD")) {
		curl_easy_setopt(easy, CURLOPT_NOBODY, 1L);
	} else if (spec->hungry) {
		relay->hungry = spec->hungry;
		curl_easy_setopt(easy, CURLOPT_POST, 1L);
		curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)spec->fed_size);
		curl_easy_setopt(easy, CURLOPT_READFUNCTION, give_data);
		curl_easy_setopt(easy, CURLOPT_READDATA, relay);
		/* It could not be sent again, if a spare connection proved to be dead. */
		curl_easy_setopt(easy, CURLOPT_FRESH_CONNECT, 1L);
	} else if (spec->body && !text_equal(spec->method, "GET")) {
		curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)spec->body->size);
		curl_easy_setopt(easy, CURLOPT_POSTFIELDS, buffer_text(spec->body));
	}
}

static void set_manners(CURL *easy)
{
	curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, 1L);
	/* A stream of HTTP/2 that is paused goes on filling memory, as far as its window. */
	curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
	curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, CONNECT_SECONDS);
	curl_easy_setopt(easy, CURLOPT_LOW_SPEED_LIMIT, 1L);
	curl_easy_setopt(easy, CURLOPT_LOW_SPEED_TIME, SILENCE_SECONDS);
	curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
}

/* Unless a bundle is all that it has, libcurl parses that anew for each connection, while every stream waits. */
static void set_trust(CURL *easy)
{
	const char *usual = curl_version_info(CURLVERSION_NOW)->cainfo;
	const char *bundle = getenv("SSL_CERT_FILE");
	const char *directory = getenv("SSL_CERT_DIR");

	if (bundle)
		curl_easy_setopt(easy, CURLOPT_CAINFO, bundle);
	if (directory || bundle || (usual && access(usual, R_OK) == 0))
		curl_easy_setopt(easy, CURLOPT_CAPATH, directory);
}

Relay *relay_start(const RelaySpec *spec, const RelayHandler *handler, void *context)
{
	Relay *relay = xmalloc(sizeof(Relay));

	*relay = (Relay){ .easy = curl_easy_init(), .handler = handler, .context = context };
	if (!relay->easy)
		out_of_memory();
	for (size_t i = 0; spec->keys && i < spec->keys->count; i++)
		if (*spec->keys->items[i])
			strlist_add(&relay->censor.keys, spec->keys->items[i]);
	set_request(relay, spec);
	set_manners(relay->easy);
	set_trust(relay->easy);
	curl_easy_setopt(relay->easy, CURLOPT_PRIVATE, relay);
	curl_easy_setopt(relay->easy, CURLOPT_HEADERFUNCTION, take_header);
	curl_easy_setopt(relay->easy, CURLOPT_HEADERDATA, relay);
	curl_easy_setopt(relay->easy, CURLOPT_WRITEFUNCTION, take_data);
	curl_easy_setopt(relay->easy, CURLOPT_WRITEDATA, relay);
	if (curl_multi_add_handle(multi, relay->easy) != CURLM_OK)
		out_of_memory();
	return relay;
}

void relay_cancel(Relay *relay)
{
	curl_multi_remove_handle(multi, relay->easy);
	curl_easy_cleanup(relay->easy);
	curl_slist_free_all(relay->sent_headers);
	censor_clear(&relay->censor);
	buffer_clear(&relay->unsent);
	strlist_clear(&relay->headers);
	free(relay);
}

void relay_pause(Relay *relay)
{
	relay->pausing = true;
}

void relay_resume(Relay *relay)
{
	relay->pausing = false;
	if (TAKE(relay->paused, false))
		curl_easy_pause(relay->easy, CURLPAUSE_CONT);
}

/* libcurl's words for a tunnel that is refused do not even name the proxy. */
static char *word_fault(CURL *easy, CURLcode result)
{
	long status = 0;

	curl_easy_getinfo(easy, CURLINFO_HTTP_CONNECTCODE, &status);
	return status >= 300 ? xasprintf("the proxy refuses with status %ld", status)
			     : xstrdup(curl_easy_strerror(result));
}

static void conclude(CURL *easy, CURLcode result)
{
	char *private = NULL;

	curl_easy_getinfo(easy, CURLINFO_PRIVATE, &private);
	Relay *relay = (Relay *)private;
	if (result == CURLE_OK && !relay->status)
		result = CURLE_WEIRD_SERVER_REPLY;
	if (result == CURLE_OK && !pass_on(relay, "", 0, true))
		result = CURLE_WRITE_ERROR;
	_cleanup_free_ char *fault = result == CURLE_OK ? NULL : word_fault(easy, result);
	relay->handler->done(relay->context, relay, fault);
	relay_cancel(relay);
}

static void serve_timers(void)
{
	int count;

	if (due_ms <= monotonic_ms()) {
		/* Our clock is coarser than libcurl's, which sets no new timer if it is called a moment early. */
		long left_ms = -1;

		curl_multi_socket_action(multi, CURL_SOCKET_TIMEOUT, 0, &count);
		curl_multi_timeout(multi, &left_ms);
		due_ms = left_ms < 0 ? NEVER : monotonic_ms() + left_ms;
	}
}

void relays_push(void)
{
	serve_timers();
	hear_sockets(NULL, sockets, EPOLLIN);
}

int64_t relays_tend(void)
{
	int count;

	serve_timers();
	for (const CURLMsg *message; (message = curl_multi_info_read(multi, &count));)
		if (message->msg == CURLMSG_DONE)
			conclude(message->easy_handle, message->data.result);
	return due_ms;
}

unsigned relay_status(const Relay *relay)
{
	return relay->status;
}

bool relay_was_sent(const Relay *relay)
{
	long size = 0;

	curl_easy_getinfo(relay->easy, CURLINFO_REQUEST_SIZE, &size);
	return size > 0;
}

const char *relay_header(const Relay *relay, const char *name)
{
	size_t length = strlen(name);

	ARRAY_FOREACH(header, &relay->headers)
		if (strncasecmp(*header, name, length) == 0 && (*header)[length] == ':')
			return *header + length + 1 + strspn(*header + length + 1, " \t");
	return NULL;
}

void relay_copy_headers(const Relay *relay, const char *const *patterns, StringList *headers)
{
	ARRAY_FOREACH(header, &relay->headers)
		if (header_matches(*header, patterns))
			strlist_add(headers, *header);
}

typedef struct Passage {
	Exchange *exchange;
	Relay *relay;
	const char *const *patterns;
	bool begun;
} Passage;

static void begin_passage(Passage *passage)
{
	_cleanup_(strlist_clear) StringList headers = { 0 };

	if (TAKE(passage->begun, true))
		return;
	relay_copy_headers(passage->relay, passage->patterns, &headers);
	exchange_begin(passage->exchange, passage->relay->status, &headers);
}

static bool pass_data(void *context, Relay *relay, const char *data, size_t size)
{
	Passage *passage = context;

	begin_passage(passage);
	if (!exchange_write(passage->exchange, data, size))
		relay_pause(relay);
	return true;
}

static void end_passage(void *context, _unused_ Relay *relay, const char *fault)
{
	_cleanup_free_ Passage *passage = context;

	if (fault && !passage->begun) {
		exchange_refuse(passage->exchange, 502, "the server gave no answer: %s", fault);
		return;
	}
	begin_passage(passage);
	exchange_end(passage->exchange, !fault);
}

static void cancel_passage(void *context, _unused_ Exchange *exchange)
{
	_cleanup_free_ Passage *passage = context;

	relay_cancel(passage->relay);
}

static void resume_passage(void *context)
{
	relay_resume(((Passage *)context)->relay);
}

void relay_through(Exchange *exchange, const RelaySpec *spec, const char *const *patterns)
{
	static const RelayHandler handler = { pass_data, end_passage };
	Passage *passage = xmalloc(sizeof(Passage));

	*passage = (Passage){ .exchange = exchange, .patterns = patterns };
	passage->relay = relay_start(spec, &handler, passage);
	exchange->context = passage;
	exchange->gone = cancel_passage;
	exchange->drained = resume_passage;
}
