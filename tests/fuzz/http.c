/*
 * What a session sends to its proxy, and what servers and upstream proxies answer. A request that is passed on must be
 * one request, for the same place and with the same framing, and a body must end at one byte however it arrives.
 */
#include "netns/upstream.h"
#include "tests/fuzz/fuzz.h"

static ssize_t take_in_steps(HttpBody body, const char *data, size_t size, size_t step)
{
	size_t taken = 0;

	while (taken < size && body.state != HTTP_BODY_DONE) {
		ssize_t got = http_body_take(&body, data + taken, MIN(step, size - taken));

		if (got < 0)
			return -1;
		REQUIRE(got > 0 && (size_t)got <= MIN(step, size - taken));
		taken += (size_t)got;
	}
	return (ssize_t)taken;
}

static void check_passed_on(const HttpRequest *request)
{
	const Authority to = request->authority.port ? request->authority : (Authority){ { "a.test" }, HTTP_PORT };
	_cleanup_(http_request_clear) HttpRequest again = { 0 };
	_cleanup_(buffer_clear) Buffer head = { 0 };
	Error error;

	http_request_write(request, &to, "", &head);
	REQUIRE(http_head_size(head.data, head.size) == head.size);
	REQUIRE(http_request_parse(head.data, head.size, &again, &error) == 0);
	REQUIRE(text_equal(again.authority.host.text, to.host.text) && again.authority.port == to.port);
	REQUIRE(text_equal(again.method, request->method) && text_equal(again.path, request->path));
	REQUIRE(text_equal(buffer_text(&again.fields), buffer_text(&request->fields)));
	REQUIRE(again.body.state == request->body.state && again.body.left == request->body.left);
}

static void check_request(const Buffer *input, size_t head_size, size_t step)
{
	_cleanup_(http_request_clear) HttpRequest request = { 0 };
	const char *body = input->data + head_size;
	size_t body_size = input->size - head_size;
	Error error;

	if (http_request_parse(input->data, head_size, &request, &error) < 0 || !request.path)
		return;
	check_passed_on(&request);
	request.body.annotated = step % 2;
	REQUIRE(take_in_steps(request.body, body, body_size, step) ==
		take_in_steps(request.body, body, body_size, SIZE_MAX));
}

static void check_answer(const Buffer *input, size_t head_size)
{
	_cleanup_(buffer_clear) Buffer head = { 0 };
	int status = http_answer_status(input->data, head_size);

	if (status < 0)
		return;
	REQUIRE(status >= 100 && status <= 999);
	http_answer_write_closing(input->data, head_size, &head);
	REQUIRE(http_head_size(head.data, head.size) == head.size &&
		http_answer_status(head.data, head.size) == status);
}

static void check_handshake(const Buffer *input, UpstreamKind kind)
{
	char credential[] = "name";
	const UpstreamProxy proxy = { kind, { { "proxy.test" }, HTTP_PORT }, credential, credential };
	Handshake handshake = { .proxy = &proxy, .target = { { "a.test" }, HTTPS_PORT } };
	_cleanup_(buffer_clear) Buffer said = { 0 };
	Error error;

	handshake_begin(&handshake, &said);
	for (size_t heard = 0; handshake.step != HANDSHAKE_DONE;) {
		ssize_t size = handshake_hear(&handshake, input->data + heard, input->size - heard, &said, &error);

		if (size <= 0)
			return;
		heard += (size_t)size;
		REQUIRE(heard <= input->size);
	}
}

void fuzz_http(Buffer *input)
{
	size_t step = fuzz_choice(input) % 8 + 1;
	size_t head_size = http_head_size(input->data, input->size);

	REQUIRE(head_size <= input->size);
	if (head_size > 0) {
		check_request(input, head_size, step);
		check_answer(input, head_size);
	}
	check_handshake(input, UPSTREAM_HTTP);
	check_handshake(input, UPSTREAM_SOCKS);
}
