#include "src/base/sparse.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

uint64_t sparse_next_data(int fd, uint64_t offset, uint64_t size)
{
	off_t data = lseek(fd, (off_t)offset, SEEK_DATA);

	if (data < 0)
		return errno == ENXIO ? size : MIN(offset, size);
	return MIN((uint64_t)data, size);
}

uint64_t sparse_hole_bytes(int fd, uint64_t size)
{
	uint64_t holes = 0;

	for (uint64_t at = 0; at < size;) {
		uint64_t data = sparse_next_data(fd, at, size);
		off_t end = lseek(fd, (off_t)data, SEEK_HOLE);

		holes += data - at;
		if (end <= (off_t)data)
			break;
		at = (uint64_t)end;
	}
	return holes;
}

bool bytes_are_zero(const char *data, size_t size)
{
	return size == 0 || (data[0] == 0 && memcmp(data, data + 1, size - 1) == 0);
}
