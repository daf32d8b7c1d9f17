/* A mission's home goes from the directory "from" into "to". Neither is trusted. */
#include <sys/socket.h>
#include <sys/wait.h>

#include "src/fleet/remote/satchel.h"
#include "tests/unit/unit.h"

static Error error;

/* With @adds, "to" loses nothing. Gives what the receiver does. */
static int exchange(bool adds)
{
	_cleanup_close_ int from = open("from", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	_cleanup_close_ int to = open("to", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int ends[2];

	ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), 0);
	pid_t sender = fork();
	if (sender == 0) {
		close(ends[1]);
		_exit(satchel_send(ends[0], from, adds ? &(struct timespec){ 0 } : NULL, &error) < 0);
	}
	close(ends[0]);
	int result = satchel_receive(ends[1], to, false, &error);
	close(ends[1]);
	ck_assert_int_eq(waitpid(sender, NULL, 0), sender);
	return result;
}

START_TEST(kinds_change_and_no_link_is_followed)
{
	unit_shell("mkdir -p outside from/a to/b/c; echo 1 >from/a/file; ln -s a from/b; echo 2 >from/c;"
		   "ln -s ../outside to/a; ln -s ../outside/c to/c; touch to/gone");
	ck_assert_int_eq(exchange(true), -1);
	assert_ok(exchange(false), error);
	unit_shell("diff -r --no-dereference from to && rmdir outside");
}
END_TEST

START_TEST(the_limit_is_on_what_is_held)
{
	unit_shell("mkdir from to; echo more >from/more; truncate -s 4G to/full");
	ck_assert_int_eq(exchange(true), -1);
	ck_assert_int_eq(error.code, ERROR_LIMIT);
	unit_shell("test ! -e to/more");
	assert_ok(exchange(false), error);
	unit_shell("diff -r from to");
}
END_TEST

UNIT_MAIN("satchel", kinds_change_and_no_link_is_followed, the_limit_is_on_what_is_held)
