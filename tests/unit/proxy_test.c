/* What is said to proxies and by them, as bytes. No socket is opened. */
#include "netns/upstream.h"
#include "src/base/text.h"
#include "tests/unit/unit.h"

static int parse(const char *head, HttpRequest *request)
{
	Error error;

	ck_assert_uint_eq(http_head_size(head, strlen(head)), strlen(head));
	ck_assert_uint_eq(http_head_size(head, strlen(head) - 1), 0);
	return http_request_parse(head, strlen(head), request, &error);
}

START_TEST(a_request_is_written_anew_for_one_host)
{
	_cleanup_(http_request_clear) HttpRequest request = { 0 };
	_cleanup_(buffer_clear) Buffer out = { 0 };

	ck_assert_int_eq(parse("GET HTTP://A.test:81?q HTTP/1.1\nhost: b.test\r\nProxy-Authorization: x\r\n"
			       "Connection: keep-alive\r\nAccept:  */* \r\n\r\n",
			       &request),
			 0);
	http_request_write(&request, &request.authority, NULL, &out);
	ck_assert_str_eq(out.data, "GET /?q HTTP/1.1\r\nHost: a.test:81\r\nAccept: */*\r\nConnection: close\r\n\r\n");
	buffer_clear(&out);
	http_request_write(&request, &(Authority){ { "::1" }, 80 }, "P: q\r\n", &out);
	ck_assert_str_eq(
		out.data,
		"GET http://[::1]/?q HTTP/1.1\r\nHost: [::1]\r\nP: q\r\nAccept: */*\r\nConnection: close\r\n\r\n");
}
END_TEST

START_TEST(an_unclear_request_is_refused)
{
	static const char *const heads[] = {
		"\r\n\r\n",
		"GET /\r\n\r\n",
		"GET / HTTP/2.0\r\n\r\n",
		"GET / x HTTP/1.1\r\n\r\n",
		"TRACE / HTTP/1.1\r\n\r\n",
		"CONNECT a.test HTTP/1.1\r\n\r\n",
		"CONNECT [a.test]:1 HTTP/1.1\r\n\r\n",
		"CONNECT [ HTTP/1.1\r\n\r\n",
		"GET https://a.test/ HTTP/1.1\r\n\r\n",
		"GET http://a.test@b.test/ HTTP/1.1\r\n\r\n",
		"GET / HTTP/1.1\r\nA: b\rC: d\r\n\r\n",
		"GET / HTTP/1.1\r\nA: b\r\n c\r\n\r\n",
		"PUT / HTTP/1.1\r\nContent-Length : 1\r\n\r\n",
		"PUT / HTTP/1.1\r\nContent-Length: -1\r\n\r\n",
		"PUT / HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n",
		"PUT / HTTP/1.1\r\nTransfer-Encoding: gzip\r\n\r\n",
		"PUT / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n",
	};

	for (size_t i = 0; i < ARRAY_SIZE(heads); i++) {
		_cleanup_(http_request_clear) HttpRequest request = { 0 };

		ck_assert_msg(parse(heads[i], &request) < 0, "%s", heads[i]);
	}
}
END_TEST

START_TEST(a_body_ends_where_its_framing_says)
{
	static const char chunks[] = "A\r\n0123456789\r\n1\r\n\n\r\n0\r\n\r\nGET";
	static const char *const bad[] = { "\r\n", "g", "1;x\r\n", "1\nx", "1\r\nxy", "ffffffffffffffff", "0\r\nA: b" };
	HttpBody body = { .state = HTTP_BODY_COUNTED, .left = 3 };

	ck_assert_int_eq(http_body_take(&body, "ab", 2), 2);
	ck_assert_int_eq(http_body_take(&body, "cGET", 4), 1);
	for (size_t cut = 0; cut < strlen(chunks); cut++) {
		body = (HttpBody){ .state = HTTP_BODY_CHUNK_START };
		ssize_t first = http_body_take(&body, chunks, cut);

		ck_assert_int_eq(first + http_body_take(&body, chunks + cut, strlen(chunks) - cut), strlen(chunks) - 3);
		ck_assert_int_eq(body.state, HTTP_BODY_DONE);
	}
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		body = (HttpBody){ .state = HTTP_BODY_CHUNK_START };
		ck_assert_int_eq(http_body_take(&body, bad[i], strlen(bad[i])), -1);
	}
}
END_TEST

START_TEST(extensions_and_trailers_are_whole_lines)
{
	static const char chunks[] = "1;a=\"b c\"\r\nx\r\n0;z\r\nA: b\r\nC:\r\n\r\nGET";
	static const char *const bad[] = {
		";a",	      "1;a\nx", "1;a\rx",      "1\r\nxA:",	"0\r\nGET /",
		"0\r\nA\r\n", "0\r\n:", "0\r\nA: b\n", "0\r\nA:\r\n b",
	};
	const HttpBody start = { .state = HTTP_BODY_CHUNK_START, .annotated = true };
	HttpBody body = start;

	ck_assert_int_eq(http_body_take(&body, chunks, strlen(chunks)), strlen(chunks) - 3);
	ck_assert_int_eq(body.state, HTTP_BODY_DONE);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		body = start;
		ck_assert_int_eq(http_body_take(&body, bad[i], strlen(bad[i])), -1);
	}
}
END_TEST

#define VARIABLES(...) (&(StringList){ (char *[]){ __VA_ARGS__ }, ARRAY_SIZE(((char *[]){ __VA_ARGS__ })), 0 })

static const char *proxy_for(const Upstream *upstream, const char *name, const char *address_text, uint16_t port)
{
	Address address;
	bool known = address_parse(address_text, &address);
	const UpstreamProxy *proxy = upstream_choose(upstream, &(Destination){ name, known ? &address : NULL, port });

	return proxy ? proxy->authority.host.text : "direct";
}

START_TEST(the_variables_choose_a_proxy)
{
	_cleanup_(upstream_clear) Upstream upstream = { 0 };
	Error error;

	assert_ok(upstream_parse(VARIABLES("http_proxy=Plain.test:3128/",
					   "https_proxy=", "all_proxy=SOCKS5H://me:p%40ss:@w@all.test",
					   "no_proxy=localhost, .a.test,b.test:81,go,10.0.0.0/8,,fd00::1,<local>"),
				 &upstream, &error),
		  error);
	ck_assert_str_eq(upstream.other.password, "p@ss:@w");
	ck_assert_uint_eq(upstream.other.authority.port, 1080);
	ck_assert_str_eq(proxy_for(&upstream, "x.test", "", 80), "plain.test");
	ck_assert_str_eq(proxy_for(&upstream, "xa.test", "192.0.2.1", 443), "all.test");
	ck_assert_str_eq(proxy_for(&upstream, "b.test", "", 82), "all.test");
	ck_assert_str_eq(proxy_for(&upstream, "go.dev", "", 443), "all.test");
	ck_assert_str_eq(proxy_for(&upstream, "go", "", 443), "direct");
	ck_assert_str_eq(proxy_for(&upstream, "a.test", "", 443), "direct");
	ck_assert_str_eq(proxy_for(&upstream, "x.b.test", "", 81), "direct");
	ck_assert_str_eq(proxy_for(&upstream, "x.test", "10.1.1.1", 443), "direct");
	ck_assert_str_eq(proxy_for(&upstream, NULL, "fd00::1", 443), "direct");
	ck_assert_str_eq(proxy_for(&upstream, NULL, "127.0.0.1", 443), "direct");

	upstream_clear(&upstream);
	assert_ok(upstream_parse(VARIABLES("all_proxy=a.test", "no_proxy=*"), &upstream, &error), error);
	ck_assert_str_eq(proxy_for(&upstream, "x.test", "", 80), "direct");
}
END_TEST

START_TEST(a_bad_proxy_is_named_without_its_password)
{
	static char *const bad[] = { "https_proxy=https://me:secret@a.test", "https_proxy=me:secret@a.test:0",
				     "https_proxy=http://me:secret" };
	Error error;

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		_cleanup_(upstream_clear) Upstream upstream = { 0 };

		ck_assert_int_eq(upstream_parse(VARIABLES(bad[i]), &upstream, &error), -1);
		ck_assert_ptr_nonnull(strstr(error.message, "https_proxy"));
		ck_assert_ptr_null(strstr(error.message, "secret"));
	}
}
END_TEST

#define ASSERT_SENT(out, bytes)                                         \
	do {                                                            \
		ck_assert_uint_eq((out).size, sizeof(bytes) - 1);       \
		ck_assert_mem_eq((out).data, bytes, sizeof(bytes) - 1); \
		buffer_clear(&(out));                                   \
	} while (0)

START_TEST(a_handshake_leaves_the_first_bytes_of_the_server)
{
	UpstreamProxy proxy = { .kind = UPSTREAM_HTTP, .user = "me", .password = "pw" };
	Handshake handshake = { .proxy = &proxy, .target = { { "a.test" }, 22 } };
	_cleanup_(buffer_clear) Buffer out = { 0 };
	Error error;

	handshake_begin(&handshake, &out);
	ASSERT_SENT(out,
		    "CONNECT a.test:22 HTTP/1.1\r\nHost: a.test:22\r\nProxy-Authorization: Basic bWU6cHc=\r\n\r\n");
	ck_assert_int_eq(handshake_hear(&handshake, "HTTP/1.0 407 x\r\n\r\n", 18, &out, &error), -1);
	ck_assert_int_eq(handshake_hear(&handshake, "HTTP/1.1 200 x\r\n", 16, &out, &error), 0);
	ck_assert_int_eq(handshake_hear(&handshake, "HTTP/1.1 200 x\r\n\r\nSSH", 21, &out, &error), 18);
	ck_assert_int_eq(handshake.step, HANDSHAKE_DONE);

	proxy.kind = UPSTREAM_SOCKS;
	handshake_begin(&handshake, &out);
	ASSERT_SENT(out, "\5\2\0\2");
	ck_assert_int_eq(handshake_hear(&handshake, "\5\2", 2, &out, &error), 2);
	ASSERT_SENT(out, "\1\2me\2pw");
	ck_assert_int_eq(handshake_hear(&handshake, "\1\1", 2, &out, &error), -1);
	ck_assert_int_eq(handshake_hear(&handshake, "\1\0", 2, &out, &error), 2);
	ASSERT_SENT(out, "\5\1\0\3\6a.test\0\26");
	ck_assert_int_eq(handshake_hear(&handshake, "\5\0\0\1\0\0\0\0\0", 9, &out, &error), 0);
	ck_assert_int_eq(handshake_hear(&handshake, "\5\0\0\1\0\0\0\0\0\0SSH", 13, &out, &error), 10);
	ck_assert_int_eq(handshake.step, HANDSHAKE_DONE);
}
END_TEST

UNIT_MAIN("proxy", a_request_is_written_anew_for_one_host, an_unclear_request_is_refused,
	  a_body_ends_where_its_framing_says, extensions_and_trailers_are_whole_lines, the_variables_choose_a_proxy,
	  a_bad_proxy_is_named_without_its_password, a_handshake_leaves_the_first_bytes_of_the_server)
