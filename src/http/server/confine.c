/* What the server gives up before it reads a stranger's bytes. */
#include <sys/prctl.h>

#include "src/base/file.h"
#include "src/http/server/server.h"

int server_confine(_unused_ const char *directory, _unused_ Error *error)
{
	return prctl(PR_SET_NO_NEW_PRIVS, 1UL, 0UL, 0UL, 0UL) < 0 ? error_errno(error, "cannot give up its privileges")
								  : 0;
}
