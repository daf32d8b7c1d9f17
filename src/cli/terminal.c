/* Terminal modes and job control. */
#include "src/cli/terminal.h"

#include <stdlib.h>
#include <unistd.h>

#include "src/base/text.h"

bool terminal_in_foreground(int fd)
{
	pid_t group = tcgetpgrp(fd);

	/* Job control applies to the controlling terminal alone. */
	return group < 0 || group == getpgrp();
}

bool terminal_take(Terminal *terminal)
{
	if (!terminal_in_foreground(STDIN_FILENO))
		return false;
	if (terminal->mode == TERMINAL_UNTOUCHED)
		return true;
	if (!terminal->taken && tcgetattr(STDIN_FILENO, &terminal->saved) < 0)
		return true;

	struct termios modes = terminal->saved;
	if (terminal->mode == TERMINAL_RAW)
		cfmakeraw(&modes);
	else
		modes.c_cc[VEOL] = TERMINAL_DETACH_KEY;
	/* TCSANOW keeps what was typed ahead, and does not wait for a terminal that has stalled. */
	tcsetattr(STDIN_FILENO, TCSANOW, &modes);
	terminal->taken = true;
	return true;
}

void terminal_release(Terminal *terminal)
{
	if (TAKE(terminal->taken, false) && terminal_in_foreground(STDIN_FILENO))
		tcsetattr(STDIN_FILENO, TCSANOW, &terminal->saved);
}

bool terminal_reads_lines(void)
{
	struct termios modes;

	return tcgetattr(STDIN_FILENO, &modes) < 0 || (modes.c_lflag & ICANON);
}

struct winsize terminal_size(int fd)
{
	struct winsize size;

	return ioctl(fd, TIOCGWINSZ, &size) < 0 ? (struct winsize){ 0 } : size;
}

bool terminal_is_capable(int fd)
{
	const char *kind = getenv("TERM");

	return kind && *kind && !text_equal(kind, "dumb") && isatty(fd);
}
