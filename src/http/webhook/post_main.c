/* ephrun-post: sends a webhook's requests, so that TLS and a receiver's bytes stay out of the supervisor. */
#include <curl/curl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "netns/confine_caller.h"
#include "src/base/clock.h"
#include "src/base/json.h"
#include "src/base/socket.h"
#include "src/http/webhook/protocol.h"

/* Of an answer's head and body together. The body is read only so that the connection can be used again. */
#define ANSWER_MAX (64 * KIB)

typedef struct Answer {
	size_t size;
	bool has_head; /* the final one, to its end */
} Answer;

static CURL *easy;

static size_t take_body(_unused_ char *data, _unused_ size_t one, size_t size, void *context)
{
	Answer *answer = context;

	answer->size += size;
	return answer->size > ANSWER_MAX ? 0 : size;
}

static size_t take_header(char *data, size_t one, size_t size, void *context)
{
	long status = 0;

	curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &status);
	if (status >= 200 && size > 0 && (data[0] == '\r' || data[0] == '\n'))
		((Answer *)context)->has_head = true;
	return take_body(data, one, size, context);
}

/* libcurl verifies certificates and follows no redirect unless it is told otherwise. */
static void set_manners(void)
{
	const char *bundle = getenv("SSL_CERT_FILE");
	const char *directory = getenv("SSL_CERT_DIR");

	curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, 1L);
	curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
	curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
	curl_easy_setopt(easy, CURLOPT_USERAGENT, "ephrun/" PACKAGE_VERSION);
	curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, take_header);
	curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, take_body);
	if (bundle)
		curl_easy_setopt(easy, CURLOPT_CAINFO, bundle);
	if (bundle || directory)
		curl_easy_setopt(easy, CURLOPT_CAPATH, directory);
}

static struct curl_slist *add_header(struct curl_slist *headers, const char *header)
{
	headers = curl_slist_append(headers, header);
	if (!headers)
		out_of_memory();
	return headers;
}

static Json *post(const Json *order)
{
	static char fault[CURL_ERROR_SIZE];
	struct curl_slist *headers = add_header(add_header(NULL, "Expect:"), "Content-Type: application/json");
	Json *result = json_new(JSON_OBJECT);
	Answer answer = { 0 };
	curl_off_t retry_after = 0;
	long status = 0;

	JSON_FOREACH(header, json_get(order, "headers"))
		headers = add_header(headers, header->string);
	curl_easy_setopt(easy, CURLOPT_URL, json_get_string(order, "url"));
	curl_easy_setopt(easy, CURLOPT_HTTPHEADER, headers);
	curl_easy_setopt(easy, CURLOPT_POSTFIELDS, json_get_string(order, "body"));
	curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)json_get_integer(order, "timeout_ms"));
	curl_easy_setopt(easy, CURLOPT_HEADERDATA, &answer);
	curl_easy_setopt(easy, CURLOPT_WRITEDATA, &answer);
	curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, fault);
	CURLcode code = curl_easy_perform(easy);
	curl_slist_free_all(headers);
	/* Whatever became of the body, the head has said it all. */
	if (answer.has_head) {
		curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &status);
		curl_easy_getinfo(easy, CURLINFO_RETRY_AFTER, &retry_after);
		json_set_integer(result, "status", status);
		json_set_integer(result, "retry_after_ms", MIN(MAX(retry_after, 0), INT32_MAX) * SECOND_MS);
	} else if (answer.size > ANSWER_MAX) {
		json_set_string(result, "fault", "the answer's head is larger than 64 KiB");
	} else if (code == CURLE_OK) {
		json_set_string(result, "fault", "the answer was cut short");
	} else {
		json_set_string(result, "fault", *fault ? fault : curl_easy_strerror(code));
	}
	return result;
}

static int serve(Error *error)
{
	static char packet[POST_PACKET_MAX];

	signal(SIGPIPE, SIG_IGN);
	if (prctl(PR_SET_PDEATHSIG, (unsigned long)SIGKILL) < 0 || chdir("/") < 0)
		return error_errno(error, "cannot start");
	if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK || !(easy = curl_easy_init()))
		return error_set(error, ERROR_FAILED, "cannot start libcurl");
	set_manners();
	if (confine_caller(NULL, error) < 0)
		return -1;
	for (ssize_t size; (size = socket_receive(STDIN_FILENO, packet, sizeof(packet), NULL)) > 0;) {
		_cleanup_json_ Json *order = json_parse(packet, (size_t)size, error);
		_cleanup_(buffer_clear) Buffer text = { 0 };

		if (!order)
			return -1;
		_cleanup_json_ Json *result = post(order);
		json_write(&text, result);
		if (socket_send(STDIN_FILENO, text.data, text.size, NULL) < 0)
			break;
	}
	return 0;
}

int main(int argc, _unused_ char **argv)
{
	Error error;

	if (argc != 1 || isatty(STDIN_FILENO)) {
		fprintf(stderr, "%s is started by ephrund\n", POST_PROGRAM);
		return 2;
	}
	int result = serve(&error);
	if (result < 0)
		fprintf(stderr, "%s: %s\n", POST_PROGRAM, error.message);
	/* Once it is confined, a sanitizer could not look for leaks. */
	_exit(result < 0 ? EXIT_FAILURE : EXIT_SUCCESS);
}
