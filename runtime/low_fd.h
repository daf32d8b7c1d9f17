/*
 * A few low descriptor numbers, kept for handing a file to a child. A child that shares our table can take the part of
 * it below a number for its own, and never sees the rest. Copying and closing the descriptors of a thousand sessions
 * would cost it 2 ms.
 */
#pragma once

/* Before there is a second thread, or many descriptors. */
void low_fd_reserve(void);
/* Gives a low number for @fd, or @fd itself if all are lent. */
int low_fd_borrow(int fd);
/* Takes what low_fd_borrow() gave. */
void low_fd_return(const int *fd);
/* For a child that was made with CLONE_FILES: gives it a table of its own, which has @last and all below. */
int low_fd_unshare(int last);
