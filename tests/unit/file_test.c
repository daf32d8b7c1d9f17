/* Opening beneath a directory, copying, and removing trees. */
#include <limits.h>
#include <seccomp.h>
#include <sys/resource.h>

#include "tests/unit/unit.h"

#define assert_fails(call, errnum) ck_assert_msg((call) < 0 && errno == (errnum), "%s: errno %d", #call, errno)

static int open_directory(const char *path)
{
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	ck_assert_int_ge(fd, 0);
	return fd;
}

/* For the rest of this test, the kernel seems to lack that call. */
static void withhold_system_call(int number)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

	ck_assert_int_eq(seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), number, 0), 0);
	ck_assert_int_eq(seccomp_load(filter), 0);
	seccomp_release(filter);
}

static void check_opening(void)
{
	static const char *const ways_out[] = { "../secret", "d/../../secret", "out",	     "up/secret",
						"in",	     "alias/file",     "/etc/passwd" };
	_cleanup_(buffer_clear) Buffer content = { 0 };
	struct stat status;

	unit_shell("mkdir -p top/d; echo s >secret; cd top; echo inside >d/file; mkfifo fifo;"
		   "ln -s ../secret out; ln -s .. up; ln -s d/file in; ln -s d alias; ln -s ../planted dangling");
	_cleanup_close_ int top = open_directory("top");
	_cleanup_close_ int file = open_regular_beneath(top, "d/file", &status);
	ck_assert_int_eq(read_all(file, KIB, &content), 0);
	ck_assert_str_eq(buffer_text(&content), "inside\n");
	ck_assert_int_eq(fcntl(file, F_GETFD), FD_CLOEXEC);

	for (size_t i = 0; i < ARRAY_SIZE(ways_out); i++)
		ck_assert_msg(open_beneath(top, ways_out[i], O_RDONLY, 0) < 0, "opened %s", ways_out[i]);
	assert_fails(open_beneath(top, "dangling", O_WRONLY | O_CREAT, 0600), ELOOP);
	assert_fails(open_beneath(top, "d/missing", O_RDONLY, 0), ENOENT);
	assert_fails(open_regular_beneath(top, "fifo", &status), EINVAL);
	assert_fails(open_regular_beneath(top, "", &status), EINVAL);

	_cleanup_close_ int link = open_beneath(top, "out", O_PATH, 0);
	ck_assert(fstat(link, &status) == 0 && S_ISLNK(status.st_mode));
	_cleanup_close_ int made = open_beneath(top, "d/new", O_WRONLY | O_CREAT | O_EXCL, 0600);
	ck_assert_int_ge(made, 0);
	unit_shell("test $(stat -c %a top/d/new) = 600 && test ! -e planted");
}

START_TEST(nothing_outside_a_directory_is_opened)
{
	check_opening();
}
END_TEST

START_TEST(the_same_holds_without_openat2)
{
	withhold_system_call(SCMP_SYS(openat2));
	check_opening();
}
END_TEST

/* Makes top/NAME/NAME/.../leaf, gives each directory @mode, and appends the leaf's path from top. */
static void make_deep_tree(const char *name, unsigned depth, mode_t mode, Buffer *path)
{
	ck_assert_int_eq(mkdir("top", 0700), 0);
	_cleanup_close_ int directory = open_directory("top");
	for (unsigned i = 0; i < depth; i++) {
		ck_assert_int_eq(mkdirat(directory, name, 0700), 0);
		_cleanup_close_ int parent = directory;
		directory = openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		ck_assert_int_eq(write_file(directory, "leaf", "x", 1, 0600), 0);
		ck_assert_int_eq(fchmod(parent, mode), 0);
		buffer_printf(path, "%s/", name);
	}
	buffer_append_text(path, "leaf");
}

START_TEST(a_path_may_be_longer_than_the_kernel_takes)
{
	_cleanup_(buffer_clear) Buffer path = { 0 };
	struct stat status;

	make_deep_tree("a-directory-with-a-long-name", 200, 0700, &path);
	ck_assert_uint_gt(path.size, PATH_MAX);
	_cleanup_close_ int top = open_directory("top");
	_cleanup_close_ int leaf = open_regular_beneath(top, path.data, &status);
	ck_assert_int_ge(leaf, 0);
}
END_TEST

START_TEST(a_tree_of_any_depth_and_modes_is_removed_with_few_descriptors)
{
	_cleanup_(buffer_clear) Buffer path = { 0 };
	const struct rlimit few = { 128, 128 };

	/* The name is also the first that a deep directory is given when it is moved up. */
	make_deep_tree("deep-0", 3000, 0, &path);
	ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &few), 0);
	ck_assert_int_eq(remove_tree(AT_FDCWD, "top"), 0);
	assert_fails(access("top", F_OK), ENOENT);
	ck_assert_int_eq(remove_tree(AT_FDCWD, "top"), 0);
}
END_TEST

START_TEST(removal_follows_no_link)
{
	unit_shell("mkdir top kept; touch kept/file; chmod 500 kept; ln -s ../kept top/link; ln -s kept link; mkfifo "
		   "top/fifo");
	ck_assert_int_eq(remove_tree(AT_FDCWD, "top"), 0);
	ck_assert_int_eq(remove_tree(AT_FDCWD, "link"), 0);
	unit_shell("test \"$(ls)\" = kept && test -e kept/file && test $(stat -c %a kept) = 500");
}
END_TEST

static void copy_file(const char *source, const char *target, uint64_t size)
{
	_cleanup_close_ int from = open(source, O_RDONLY | O_CLOEXEC);
	_cleanup_close_ int to = open(target, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	ck_assert_int_eq(copy_content(from, to, size), 0);
}

static void check_copying(void)
{
	unit_shell("seq 100000 >small; truncate -s 20M sparse; cat small >>sparse; truncate -s 64M sparse");
	copy_file("sparse", "sparse-copy", 64 * MIB);
	unit_shell("cmp sparse sparse-copy");
	ck_assert_uint_lt(disk_usage(AT_FDCWD, "sparse-copy"), 8 * MIB);
	copy_file("small", "start", 100000);
	unit_shell("head -c 100000 small | cmp - start");
	copy_file("small", "shrunk", MIB);
	unit_shell("cmp small shrunk");
}

START_TEST(a_copy_keeps_bytes_and_holes)
{
	check_copying();
}
END_TEST

START_TEST(the_same_holds_without_copy_file_range)
{
	withhold_system_call(SCMP_SYS(copy_file_range));
	check_copying();
}
END_TEST

START_TEST(reading_is_bounded)
{
	_cleanup_(buffer_clear) Buffer content = { 0 };

	ck_assert_int_eq(write_file(AT_FDCWD, "five", "12345", 5, 0600), 0);
	ck_assert_int_eq(read_file(AT_FDCWD, "five", 5, &content), 0);
	ck_assert_str_eq(buffer_text(&content), "12345");
	assert_fails(read_file(AT_FDCWD, "five", 4, &content), EFBIG);
	assert_fails(read_file(AT_FDCWD, "/dev/zero", MIB, &content), EFBIG);
}
END_TEST

START_TEST(directories_are_made_and_listed)
{
	_cleanup_(strlist_clear) StringList names = { 0 };

	ck_assert_int_eq(make_directories(AT_FDCWD, "a/b/c", 0700), 0);
	ck_assert_int_eq(make_directories(AT_FDCWD, "a/b", 0700), 0);
	unit_shell("cd a/b/c && seq 2000 | xargs touch");
	assert_fails(make_directories(AT_FDCWD, "a/b/c/1/d", 0700), ENOTDIR);
	_cleanup_close_ int directory = open_directory("a/b/c");
	ck_assert_int_eq(list_directory(directory, &names), 0);
	ck_assert_int_eq(list_directory(directory, &names), 0);
	ck_assert_uint_eq(names.count, 4000);
}
END_TEST

UNIT_MAIN("file", nothing_outside_a_directory_is_opened, the_same_holds_without_openat2,
	  a_path_may_be_longer_than_the_kernel_takes, a_tree_of_any_depth_and_modes_is_removed_with_few_descriptors,
	  removal_follows_no_link, a_copy_keeps_bytes_and_holes, the_same_holds_without_copy_file_range,
	  reading_is_bounded, directories_are_made_and_listed)
