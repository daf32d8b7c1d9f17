#include "src/fleet/link/node/confine.h"

#include "netns/confine_caller.h"
#include "src/base/file.h"
#include "src/fleet/link/node/self.h"

static const char *const keys[] = { "tls_ca", "tls_cert", "tls_key", "password_file", "credentials" };
static const char *paths[ARRAY_SIZE(keys)];
static struct stat known[ARRAY_SIZE(keys)];

int node_confine(_unused_ Error *error)
{
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		paths[i] = json_get_string(self.settings, keys[i]);
		if (paths[i] && stat(paths[i], &known[i]) < 0)
			known[i] = (struct stat){ 0 };
	}
#ifdef __SANITIZE_ADDRESS__
	/* The search for leaks has to trace this process. */
	return 0;
#else
	return confine_reader(paths, ARRAY_SIZE(paths), error);
#endif
}

bool node_credentials_are_replaced(void)
{
	struct stat status;

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
		if (paths[i] && stat(paths[i], &status) == 0 && !same_file(&status, &known[i]))
			return true;
	return false;
}
