/* Calls, against a supervisor that the test plays itself. A connection waits in the backlog until it is accepted. */
#include "src/client/call.h"

#include <poll.h>

#include "src/base/socket.h"
#include "src/base/text.h"
#include "tests/unit/unit.h"

#define RESULT "{\"id\":1,\"result\":{\"ok\":true}}\n"
#define WARNING "{\"method\":\"warning\",\"params\":{\"request\":1,\"message\":\"careful\"}}\n"
#define CALL_OF(method) CALL_INIT(.instance = &instance, .operation = catalog_find(method))

static const Instance instance = { .state_directory = ".", .socket_path = "socket" };

static int listen_as_supervisor(void)
{
	int listener = socket_listen(instance.socket_path, SOCK_STREAM | SOCK_NONBLOCK);

	ck_assert_int_ge(listener, 0);
	return listener;
}

static int accept_client(int listener)
{
	int peer = accept4(listener, NULL, NULL, SOCK_CLOEXEC);

	ck_assert_int_ge(peer, 0);
	return peer;
}

static void read_request(int peer, FdList *fds)
{
	char request[KIB];

	ck_assert_int_gt(socket_receive(peer, request, sizeof(request), fds), 0);
}

static void say(int peer, const char *text)
{
	ck_assert_int_eq(write_all(peer, text, strlen(text)), 0);
}

/* Reads one request, says @text and hangs up. */
static void serve(int listener, const char *text)
{
	_cleanup_close_ int peer = accept_client(listener);

	read_request(peer, NULL);
	say(peer, text);
}

static bool has_client(int listener)
{
	return poll(&(struct pollfd){ .fd = listener, .events = POLLIN }, 1, 0) > 0;
}

START_TEST(answers_come_in_any_order_and_in_pieces)
{
	_cleanup_close_ int listener = listen_as_supervisor();
	_cleanup_(client_close) Client client = CLIENT_NONE;
	_cleanup_(message_clear) Message first = { 0 };
	_cleanup_(message_clear) Message second = { 0 };
	Error error;

	assert_ok(client_connect(&client, &instance, &error), error);
	_cleanup_close_ int peer = accept_client(listener);
	ck_assert_int_eq(client_send(&client, catalog_find("ls"), NULL, -1, &error), 1);
	ck_assert_int_eq(client_send(&client, catalog_find("ps"), NULL, -1, &error), 2);

	say(peer, "{\"id\":2,\"error\":{\"code\":-32000,\"data\":{\"code\":\"busy\"}}}\n{\"id\":1,\"res");
	assert_ok(client_read(&client, &error), error);
	ck_assert_int_eq(client_next(&client, &first, &error), 1);
	ck_assert(first.kind == MESSAGE_FAILURE && first.request == 2);
	ck_assert_pstr_eq(json_get_string(first.body, "code"), "busy");
	ck_assert_int_eq(client_next(&client, &second, &error), 0);

	say(peer, "ult\":{}}\n");
	assert_ok(client_read(&client, &error), error);
	ck_assert_int_eq(client_next(&client, &second, &error), 1);
	ck_assert(second.kind == MESSAGE_RESULT && second.request == 1);
}
END_TEST

START_TEST(a_read_is_repeated_when_the_connection_is_lost)
{
	_cleanup_close_ int listener = listen_as_supervisor();
	_cleanup_(call_clear) Call call = CALL_OF("ls");

	call_begin(&call, -1);
	serve(listener, "");
	call_step(&call);
	serve(listener, RESULT);
	call_finish(&call);
	ck_assert(json_get_boolean(call.result, "ok"));
}
END_TEST

START_TEST(a_read_that_was_partly_answered_is_not)
{
	_cleanup_close_ int listener = listen_as_supervisor();
	_cleanup_(call_clear) Call call = CALL_OF("ls");

	call_begin(&call, -1);
	serve(listener, WARNING);
	call_finish(&call);
	ck_assert(call.lost && !has_client(listener));
}
END_TEST

START_TEST(a_mutation_that_was_read_has_an_unknown_outcome)
{
	_cleanup_close_ int listener = listen_as_supervisor();
	_cleanup_(call_clear) Call call = CALL_OF("apply");

	call_begin(&call, -1);
	serve(listener, "");
	call_finish(&call);
	ck_assert(call.lost && !has_client(listener));
	ck_assert_pstr_eq(json_get_string(call.failure, "message"),
			  "the outcome of apply is unknown: lost the connection to the supervisor");
}
END_TEST

START_TEST(a_mutation_that_was_never_read_is_repeated_with_its_stream)
{
	_cleanup_close_ int listener = listen_as_supervisor();
	_cleanup_(call_clear) Call call = CALL_OF("run");
	_cleanup_(fdlist_close) FdList fds = { 0 };

	call_begin(&call, open("/dev/null", O_RDONLY | O_CLOEXEC));
	close(accept_client(listener));
	call_step(&call);
	_cleanup_close_ int peer = accept_client(listener);
	read_request(peer, &fds);
	ck_assert_uint_eq(fds.count, 1);
	say(peer, "{\"method\":\"started\",\"params\":{\"request\":1,\"id\":\"a:1\"}}\n" RESULT);
	call_finish(&call);
	ck_assert_pstr_eq(json_get_string(call.started, "id"), "a:1");
	ck_assert(call.result && call.stream < 0);
}
END_TEST

START_TEST(a_garbled_answer_is_a_failure)
{
	_cleanup_close_ int listener = listen_as_supervisor();
	_cleanup_(call_clear) Call call = CALL_OF("ls");

	call_begin(&call, -1);
	serve(listener, "[]\n");
	call_finish(&call);
	ck_assert_pstr_eq(json_get_string(call.failure, "code"), "failed");
}
END_TEST

START_TEST(shutdown_of_an_unused_instance_makes_nothing)
{
	const Instance unused = { .state_directory = "state", .socket_path = "state/socket" };
	_cleanup_(call_clear) Call call = CALL_INIT(.instance = &unused, .operation = catalog_find("shutdown"));

	call_begin(&call, -1);
	call_finish(&call);
	ck_assert_ptr_nonnull(call.result);
	ck_assert_int_lt(access("state", F_OK), 0);
}
END_TEST

UNIT_MAIN("call", answers_come_in_any_order_and_in_pieces, a_read_is_repeated_when_the_connection_is_lost,
	  a_read_that_was_partly_answered_is_not, a_mutation_that_was_read_has_an_unknown_outcome,
	  a_mutation_that_was_never_read_is_repeated_with_its_stream, a_garbled_answer_is_a_failure,
	  shutdown_of_an_unused_instance_makes_nothing)
