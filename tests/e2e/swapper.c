/*
 * swapper CANARY PATH... turns each PATH into one thing after another, for ever: a file, a link to the directory CANARY
 * or into it, a FIFO, a socket, a terabyte of holes, a directory. It follows no link itself.
 * swapper CANARY prints a line for each time that anyone opens or changes something there.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#define TERABYTE ((off_t)1 << 40)
#define PAUSE_US 1000

typedef enum Shape {
	SHAPE_FILE,
	SHAPE_HOLES,
	SHAPE_DIRECTORY,
	SHAPE_LINK_TO_FILE,
	SHAPE_LINK_TO_DIRECTORY,
	SHAPE_FIFO,
	SHAPE_SOCKET,
	SHAPE_COUNT,
} Shape;

static int watch(const char *canary)
{
	_Alignas(struct inotify_event) char block[4096];
	const struct inotify_event *event = (const void *)block;
	int fd = inotify_init1(IN_CLOEXEC);

	if (fd < 0 || inotify_add_watch(fd, canary, IN_ALL_EVENTS) < 0)
		return 1;
	dprintf(STDOUT_FILENO, "watching\n");
	while (read(fd, block, sizeof(block)) > 0)
		dprintf(STDOUT_FILENO, "%#x %s\n", event->mask, event->len > 0 ? event->name : ".");
	return 1;
}

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status, (void)type, (void)place;
	(void)remove(path);
	return 0;
}

/* It is as long as the files that it replaces, so that they have to be compared. */
static int make_file(const char *path)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);

	dprintf(fd, "%03ld\n", random() % 1000);
	return fd;
}

/* Gives a regular file's descriptor, or else -1. */
static int make(const char *path, Shape shape, const char *canary)
{
	char other[PATH_MAX + 16];

	snprintf(other, sizeof(other), "%s/one.txt", shape == SHAPE_DIRECTORY ? path : canary);
	if (shape == SHAPE_FILE || shape == SHAPE_HOLES) {
		int fd = make_file(path);

		ftruncate(fd, shape == SHAPE_HOLES ? TERABYTE : 4);
		return fd;
	}
	if (shape == SHAPE_DIRECTORY)
		return mkdir(path, 0755) < 0 ? -1 : make_file(other);
	if (shape == SHAPE_FIFO || shape == SHAPE_SOCKET)
		mknod(path, (shape == SHAPE_FIFO ? S_IFIFO : S_IFSOCK) | 0644, 0);
	else
		symlink(shape == SHAPE_LINK_TO_FILE ? other : canary, path);
	return -1;
}

static void swap(const char *path, const char *canary)
{
	char next[PATH_MAX];

	snprintf(next, sizeof(next), "%s.next", path);
	/* The session's own git would wait at a FIFO until its time is up. */
	bool for_git = strstr(path, ".git/") || strstr(path, ".gitconfig") || strstr(path, ".gitattributes");
	int fd = make(next, (Shape)(random() % (for_git ? SHAPE_FIFO : SHAPE_COUNT)), canary);
	if (renameat2(AT_FDCWD, next, AT_FDCWD, path, RENAME_EXCHANGE) < 0)
		(void)rename(next, path);
	nftw(next, remove_one, 16, FTW_DEPTH | FTW_PHYS);
	if (fd >= 0 && random() % 2) {
		ftruncate(fd, TERABYTE);
		usleep(PAUSE_US);
		ftruncate(fd, random() % 5);
	}
	close(fd);
}

int main(int argc, char **argv)
{
	if (argc <= 2)
		return argc == 2 ? watch(argv[1]) : 2;
	for (;;) {
		swap(argv[2 + random() % (argc - 2)], argv[1]);
		usleep(PAUSE_US);
	}
}
