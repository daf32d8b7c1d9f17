/* Keeping what a process holds out of core dumps. */
#pragma once

/*
 * From now on a fatal signal leaves no dump of this process, whatever handles dumps on this machine. The programs that
 * it starts are not affected. Any thread may call this, and more than once.
 */
void core_dump_forbid(void);
