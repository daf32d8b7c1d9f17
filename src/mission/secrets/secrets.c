#include "src/mission/secrets/secrets.h"

const Facility secret_facility = { 0 };
const Route secret_routes[OPERATION_COUNT] = { 0 };

void secret_clear(Secret *secret)
{
	free(secret->name);
	free(secret->value);
	strlist_clear(&secret->hosts);
}
int secret_load(_unused_ Supervisor *supervisor, const char *name, _unused_ Secret *secret, Error *error)
{
	return error_set(error, ERROR_NOT_FOUND, "there is no secret %s", name);
}
int secrets_seal(_unused_ Supervisor *supervisor, const Buffer *text, Buffer *sealed, _unused_ Error *error)
{
	buffer_append(sealed, text->data, text->size);
	return 0;
}
int secrets_unseal(_unused_ Supervisor *supervisor, const Buffer *sealed, Buffer *text, _unused_ Error *error)
{
	buffer_append(text, sealed->data, sealed->size);
	return 0;
}
