#include "src/http/reach/server.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <strings.h>
#include <unistd.h>

#include "src/base/text.h"
#include "src/http/reach/answer.h"

#define CONNECT_SECONDS 20L
#define BRIEF_SECONDS 60L
/* With the usual nine probes, a silent link counts as lost after a minute. */
#define KEEPALIVE_IDLE_SECONDS 15L
#define KEEPALIVE_INTERVAL_SECONDS 5L
#define TOKEN_MAX 1024
/* A shorter one is no real token, and could be in any text by chance. */
#define TOKEN_MIN 16
#define BLANKS " \t\r\n"

static char *base;
static char *token;
static bool is_encrypted;

DEFINE_CLEANUP(CURLU *, curl_url_cleanup)

/* Without the white space that a file or an editor has left around it; NULL if nothing else is there. */
static char *read_variable(const char *name)
{
	const char *value = getenv(name) ?: "";

	value += strspn(value, BLANKS);
	size_t length = strlen(value);
	while (length > 0 && strchr(BLANKS, value[length - 1]))
		length--;
	return length > 0 ? xstrndup(value, length) : NULL;
}

static char *part_of(CURLU *url, CURLUPart part)
{
	char *text = NULL;

	if (curl_url_get(url, part, &text, 0) != CURLUE_OK)
		return NULL;
	char *copy = xstrdup(text);
	curl_free(text);
	return copy;
}

static bool has_part(CURLU *url, CURLUPart part)
{
	_cleanup_free_ char *text = part_of(url, part);

	return text != NULL;
}

static bool is_loopback(const char *host)
{
	struct in_addr address;

	return strcasecmp(host, "localhost") == 0 || text_equal(host, "[::1]") ||
	       (inet_pton(AF_INET, host, &address) == 1 && ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET);
}

static int choose_url(Error *error)
{
	_cleanup_free_ char *given = read_variable("EPHRUN_URL");
	_cleanup_free_ char *consent = read_variable("EPHRUN_ALLOW_HTTP");
	_cleanup_(curl_url_cleanupp) CURLU *url = curl_url();
	bool parsed = given && url && curl_url_set(url, CURLUPART_URL, given, 0) == CURLUE_OK;
	_cleanup_free_ char *scheme = parsed ? part_of(url, CURLUPART_SCHEME) : NULL;
	_cleanup_free_ char *host = parsed ? part_of(url, CURLUPART_HOST) : NULL;
	bool allowed = false;

	is_encrypted = text_equal(scheme, "https");
	/* It is not quoted, since it may hold a password. */
	if (!host || (!is_encrypted && !text_equal(scheme, "http")) || has_part(url, CURLUPART_USER) ||
	    has_part(url, CURLUPART_QUERY) || has_part(url, CURLUPART_FRAGMENT) ||
	    !(base = part_of(url, CURLUPART_URL))) {
		error_set(error, ERROR_USAGE,
			  "EPHRUN_URL must be an http or https URL, with no user, query or fragment");
		return error_hint(error,
				  "set it to what 'ephrun serve' prints on the server, or unset it to work here");
	}
	while (text_ends_with(base, "/"))
		base[strlen(base) - 1] = '\0';
	if (is_encrypted || is_loopback(host) || (consent && parse_boolean(consent, &allowed) && allowed))
		return 0;
	error_set(error, ERROR_USAGE, "%.300s would get your token unencrypted", base);
	return error_hint(error,
			  "use https, or a tunnel to loopback; on a network that you trust, set EPHRUN_ALLOW_HTTP=yes");
}

int server_choose(Error *error)
{
	const char *authority = getenv("EPHRUN_CA_FILE");

	/* That one stays readable once we are confined. */
	if (authority && *authority && setenv("SSL_CERT_FILE", authority, true) < 0)
		out_of_memory();
	if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
		return error_set(error, ERROR_FAILED, "cannot start libcurl");
	if (choose_url(error) < 0)
		return -1;
	token = read_variable("EPHRUN_TOKEN");
	bool is_good = token && strlen(token) <= TOKEN_MAX;
	for (const char *at = token; is_good && *at; at++)
		is_good = isgraph((unsigned char)*at);
	if (is_good)
		return 0;
	error_set(error, ERROR_USAGE, "EPHRUN_URL is set, and EPHRUN_TOKEN %s", token ? "is not a token" : "is not");
	return error_hint(error, "set it to what 'ephrun token create NAME' prints on the server");
}

bool server_is_given_away(const char *text)
{
	return strlen(token) >= TOKEN_MIN && strstr(text, token);
}

void post_clear(Post *post)
{
	curl_easy_cleanup(TAKE_POINTER(post->easy));
	buffer_clear(&post->answer);
}

static size_t take(char *data, _unused_ size_t one, size_t size, void *context)
{
	Post *post = context;
	size_t scanned = post->answer.size;
	size_t taken = 0;

	if ((post->too_large = post->answer.size + size > REACH_ANSWER_MAX))
		return 0;
	buffer_append(&post->answer, data, size);
	curl_easy_getinfo(post->easy, CURLINFO_RESPONSE_CODE, &post->status);
	for (const char *end; post->take_line && post->status == 200 &&
			      (end = memchr(post->answer.data + scanned, '\n', post->answer.size - scanned));) {
		scanned = (size_t)(end - post->answer.data) + 1;
		if (scanned - taken > 1 && !post->take_line(post->answer.data + taken, scanned - taken - 1))
			return 0;
		taken = scanned;
	}
	if (taken > 0)
		buffer_consume(&post->answer, taken);
	return size;
}

static int is_stopped(void *context, _unused_ curl_off_t to_get, _unused_ curl_off_t got, _unused_ curl_off_t to_send,
		      _unused_ curl_off_t sent)
{
	const Post *post = context;

	return post->stop && *post->stop;
}

/* libcurl verifies certificates and follows no redirect unless it is told otherwise. */
static void set_manners(CURL *easy)
{
	const char *bundle = getenv("SSL_CERT_FILE");

	curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
	curl_easy_setopt(easy, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
	curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, CONNECT_SECONDS);
	curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
	curl_easy_setopt(easy, CURLOPT_TCP_KEEPIDLE, KEEPALIVE_IDLE_SECONDS);
	curl_easy_setopt(easy, CURLOPT_TCP_KEEPINTVL, KEEPALIVE_INTERVAL_SECONDS);
	curl_easy_setopt(easy, CURLOPT_NOPROGRESS, 0L);
	curl_easy_setopt(easy, CURLOPT_XFERINFOFUNCTION, is_stopped);
	curl_easy_setopt(easy, CURLOPT_USERAGENT, "ephrun/" PACKAGE_VERSION);
	curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, take);
	/* A proxy would read the token. */
	if (!is_encrypted)
		curl_easy_setopt(easy, CURLOPT_PROXY, "");
	if (bundle && *bundle) {
		curl_easy_setopt(easy, CURLOPT_CAINFO, bundle);
		curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
	}
}

static struct curl_slist *add_header(struct curl_slist *headers, const char *header)
{
	headers = curl_slist_append(headers, header);
	if (!headers)
		out_of_memory();
	return headers;
}

static int explain(const Post *post, CURLcode code, const char *fault, Error *error)
{
	const char *cause = *fault ? fault : curl_easy_strerror(code);

	if (post->too_large)
		return error_set(error, ERROR_LIMIT, "the answer of %.300s is larger than %s", base,
				 format_size(REACH_ANSWER_MAX).text);
	if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE) {
		error_set(error, ERROR_FORBIDDEN, "cannot verify the certificate of %.300s: %s", base, cause);
		return error_hint(error, "if it is of your own CA, name that one's PEM file in EPHRUN_CA_FILE");
	}
	error_set(error, ERROR_UNAVAILABLE, "%s %.300s: %s", post->was_sent ? "lost the connection to" : "cannot reach",
		  base, cause);
	return error_hint(error,
			  "check EPHRUN_URL against 'ephrun serve --status' on the server, or unset it to work here");
}

int server_post(Post *post, Error *error)
{
	_cleanup_free_ char *url = xasprintf("%s%s", base, post->path);
	_cleanup_free_ char *authorization = xasprintf("Authorization: Bearer %s", token);
	char fault[CURL_ERROR_SIZE] = "";
	long sent = 0;

	if (!post->easy && !(post->easy = curl_easy_init()))
		out_of_memory();
	struct curl_slist *headers = add_header(add_header(add_header(NULL, "Expect:"), authorization),
						post->is_packet ? "Content-Type: application/octet-stream"
								: "Content-Type: application/json");
	buffer_clear(&post->answer);
	set_manners(post->easy);
	curl_easy_setopt(post->easy, CURLOPT_URL, url);
	curl_easy_setopt(post->easy, CURLOPT_HTTPHEADER, headers);
	curl_easy_setopt(post->easy, CURLOPT_POSTFIELDSIZE, (long)post->body->size);
	curl_easy_setopt(post->easy, CURLOPT_POSTFIELDS, buffer_text(post->body));
	curl_easy_setopt(post->easy, CURLOPT_TIMEOUT, post->is_brief ? BRIEF_SECONDS : 0L);
	/* On a connection that it has used before, libcurl would by itself send a call twice. */
	curl_easy_setopt(post->easy, CURLOPT_FRESH_CONNECT, (long)!post->is_brief);
	curl_easy_setopt(post->easy, CURLOPT_WRITEDATA, post);
	curl_easy_setopt(post->easy, CURLOPT_XFERINFODATA, post);
	curl_easy_setopt(post->easy, CURLOPT_ERRORBUFFER, fault);
	CURLcode code = curl_easy_perform(post->easy);
	curl_easy_setopt(post->easy, CURLOPT_ERRORBUFFER, NULL);
	curl_easy_setopt(post->easy, CURLOPT_HTTPHEADER, NULL);
	curl_slist_free_all(headers);
	curl_easy_getinfo(post->easy, CURLINFO_RESPONSE_CODE, &post->status);
	curl_easy_getinfo(post->easy, CURLINFO_REQUEST_SIZE, &sent);
	post->was_sent = sent > 0;
	return code == CURLE_OK ? 0 : explain(post, code, fault, error);
}

Json *server_describe_nonsense(void)
{
	Error error;

	error_set(&error, ERROR_FAILED, "%.300s does not answer as an ephrun server does", base);
	error_hint(&error, "set EPHRUN_URL to what 'ephrun serve' prints on the server");
	return json_from_error(&error);
}

Json *server_read_answer(const Post *post, Json **failure)
{
	Error error;
	_cleanup_json_ Json *answer = json_parse(buffer_text(&post->answer), post->answer.size, &error);
	const Json *given = json_get(answer, "error");

	if (post->status == 200 && answer && answer->type == JSON_OBJECT)
		return TAKE_POINTER(answer);
	if (post->status == 401) {
		error_set(&error, ERROR_FORBIDDEN,
			  "%.300s refuses EPHRUN_TOKEN: it is unknown there, revoked or expired", base);
		error_hint(&error, "make one there with 'ephrun token create NAME'");
	} else if (post->status / 100 == 3) {
		error_set(&error, ERROR_FAILED, "%.300s answers with a redirect, and your token follows none", base);
		error_hint(&error, "set EPHRUN_URL to the server's own URL");
	} else if (answer_is_failure(given)) {
		*failure = json_copy(given);
		return NULL;
	} else {
		error_set(&error, post->status / 100 == 5 ? ERROR_UNAVAILABLE : ERROR_FAILED,
			  "%.300s does not answer as an ephrun server does (HTTP status %ld)", base, post->status);
		error_hint(&error, "check EPHRUN_URL against 'ephrun serve --status' on the server");
	}
	*failure = json_from_error(&error);
	return NULL;
}
