#include "src/http/private_file.h"

#include <errno.h>
#include <stdio.h>

#include "src/base/file.h"
#include "src/base/path.h"

int private_file_replace(const char *path, const Buffer *text)
{
	_cleanup_free_ char *parent = path_parent(path);
	_cleanup_free_ char *staged = xasprintf("%s.new", path);

	if (make_directories(AT_FDCWD, parent, 0700) < 0 || (unlink(staged) < 0 && errno != ENOENT))
		return -1;
	_cleanup_close_ int directory = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	_cleanup_close_ int fd = directory < 0 ? -1 : open(staged, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0 || write_all(fd, text->data, text->size) < 0 || fsync(fd) < 0 || rename(staged, path) < 0)
		return -1;
	return fsync(directory);
}
