/* Unix sockets: long paths, and descriptors. */
#include "src/base/socket.h"
#include "tests/unit/unit.h"

static void assert_connects(const char *path)
{
	_cleanup_close_ int listener = socket_listen(path, SOCK_STREAM);
	_cleanup_close_ int client = socket_connect(path, SOCK_STREAM);
	struct stat status;
	char byte = 0;

	ck_assert_msg(listener >= 0 && client >= 0, "a path of %zu bytes: errno %d", strlen(path), errno);
	ck_assert(stat(path, &status) == 0 && S_ISSOCK(status.st_mode));
	_cleanup_close_ int server = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
	ck_assert_int_eq(socket_send_all(client, "x", 1, NULL), 0);
	ck_assert_int_eq(socket_receive(server, &byte, 1, NULL), 1);
	ck_assert_int_eq(byte, 'x');
}

START_TEST(a_path_may_have_any_length)
{
	for (int length = 100; length < 250; length++) {
		_cleanup_free_ char *directory = xasprintf("%0*d", length, 0);
		_cleanup_free_ char *path = xasprintf("%s/s", directory);

		ck_assert_int_eq(mkdir(directory, 0700), 0);
		assert_connects(path);
	}
}
END_TEST

START_TEST(a_name_that_cannot_fit_is_not_cut_short)
{
	_cleanup_free_ char *name = xasprintf("%0120d", 0);

	ck_assert_int_eq(socket_listen(name, SOCK_STREAM), -1);
	ck_assert_int_eq(errno, ENAMETOOLONG);
	unit_shell("test -z \"$(ls)\"");
}
END_TEST

START_TEST(a_stale_socket_is_replaced)
{
	assert_connects("s");
	ck_assert_int_eq(socket_connect("s", SOCK_STREAM), -1);
	ck_assert_int_eq(errno, ECONNREFUSED);
	assert_connects("s");
}
END_TEST

START_TEST(descriptors_arrive_and_none_is_leaked)
{
	_cleanup_(fdlist_close) FdList received = { 0 };
	int pair[2];
	int ends[2];
	char byte;

	ck_assert_int_eq(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair), 0);
	ck_assert_int_eq(pipe2(ends, O_CLOEXEC | O_NONBLOCK), 0);
	const FdList three = { { ends[1], ends[1], ends[1] }, 3 };
	for (int i = 0; i < 3; i++) {
		ck_assert_int_eq(socket_send(pair[0], "x", 1, &three), 1);
		ck_assert_int_eq(socket_receive(pair[1], &byte, 1, i < 2 ? &received : NULL), 1);
	}
	ck_assert_uint_eq(received.count, SOCKET_FDS_MAX);
	ck_assert_int_eq(fcntl(received.items[0], F_GETFD), FD_CLOEXEC);
	ck_assert_int_eq(write_all(received.items[SOCKET_FDS_MAX - 1], "y", 1), 0);
	ck_assert_int_eq(read(ends[0], &byte, 1), 1);

	/* The pipe ends only if every copy of its writing end is closed. */
	fdlist_close(&received);
	close_fd(&ends[1]);
	ck_assert_int_eq(read(ends[0], &byte, 1), 0);
}
END_TEST

START_TEST(a_closed_peer_is_an_error_and_no_signal)
{
	int pair[2];

	ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair), 0);
	close_fd(&pair[1]);
	ck_assert_int_eq(socket_send_all(pair[0], "x", 1, NULL), -1);
	ck_assert_int_eq(errno, EPIPE);
}
END_TEST

UNIT_MAIN("socket", a_path_may_have_any_length, a_name_that_cannot_fit_is_not_cut_short, a_stale_socket_is_replaced,
	  descriptors_arrive_and_none_is_leaked, a_closed_peer_is_an_error_and_no_signal)
