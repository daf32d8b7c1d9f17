#include "runtime/init/last_words.h"

#include "runtime/wire.h"
#include "src/base/file.h"

void last_words_open(int directory)
{
	_cleanup_close_ int log = open_beneath(directory, SESSION_INIT_LOG, O_WRONLY | O_CREAT | O_TRUNC, 0600);

	if (log >= 0)
		dup2(log, STDERR_FILENO);
}

void last_words_trim(void)
{
	if (lseek(STDERR_FILENO, 0, SEEK_CUR) > (off_t)SESSION_INIT_LOG_MAX && ftruncate(STDERR_FILENO, 0) == 0)
		lseek(STDERR_FILENO, 0, SEEK_SET);
}
