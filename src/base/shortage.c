#include "src/base/shortage.h"

static _Thread_local int shortage;

bool errno_is_shortage(int errnum)
{
	return errnum == EMFILE || errnum == ENFILE || errnum == ENOMEM;
}

bool errno_is_passing(int errnum)
{
	return errno_is_shortage(errnum) || errnum == ENOSPC || errnum == EDQUOT || errnum == EIO;
}

int shortage_note(int result)
{
	if (result < 0 && errno_is_shortage(errno))
		shortage = errno;
	return result;
}

int shortage_check(Error *error)
{
	if (!shortage)
		return 0;
	errno = shortage;
	return error_errno(error, "some files could not be read");
}

void shortage_forget(void)
{
	shortage = 0;
}
