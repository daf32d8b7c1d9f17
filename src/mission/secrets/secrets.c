#include "src/mission/secrets/secrets.h"

#include "src/base/base64.h"
#include "src/mission/secrets/store.h"

#define SEALED_LABEL "sealed"

void secret_clear(Secret *secret)
{
	if (secret->value)
		sodium_memzero(secret->value, strlen(secret->value));
	free(secret->name);
	free(secret->value);
	strlist_clear(&secret->hosts);
	*secret = (Secret){ 0 };
}

int secret_load(Supervisor *supervisor, const char *name, Secret *secret, Error *error)
{
	_cleanup_(secret_clear) Secret listed = { 0 };
	_cleanup_(key_clear) Key key = { 0 };

	/* Asking for one that is not there must make no key. */
	if (store_read(supervisor, NULL, name, &listed, error) < 0 || key_load(supervisor, &key, error) < 0)
		return -1;
	return store_read(supervisor, &key, name, secret, error);
}

void secrets_examine(Supervisor *supervisor, Findings *findings)
{
	_cleanup_free_ char *store = missions_path(supervisor, SECRETS_DIRECTORY);
	_cleanup_(strlist_clear) StringList names = { 0 };
	_cleanup_(key_clear) Key key = { 0 };
	Error error;

	/* Looking must make no key. */
	if (access(store, F_OK) < 0)
		return;
	if (store_list(supervisor, &names, &error) < 0 || key_load(supervisor, &key, &error) < 0) {
		findings_add_failure(findings, supervisor->instance.state_directory, SECRETS_DIRECTORY, &error);
		return;
	}
	ARRAY_FOREACH(name, &names) {
		_cleanup_(secret_clear) Secret secret = { 0 };

		if (store_read(supervisor, &key, *name, &secret, &error) < 0 && error.code != ERROR_NOT_FOUND)
			findings_add_failure(findings, store, *name, &error);
	}
}

int secrets_seal(Supervisor *supervisor, const Buffer *text, Buffer *sealed, Error *error)
{
	_cleanup_(key_clear) Key key = { 0 };

	if (key_load(supervisor, &key, error) < 0)
		return -1;
	key_seal(&key, SEALED_LABEL, text, sealed);
	return 0;
}

int secrets_unseal(Supervisor *supervisor, const Buffer *sealed, Buffer *text, Error *error)
{
	_cleanup_(key_clear) Key key = { 0 };

	if (key_load(supervisor, &key, error) < 0)
		return -1;
	if (key_unseal(&key, SEALED_LABEL, sealed, text))
		return 0;
	return error_set(error, ERROR_FAILED, "the record is damaged, or was stored under a former key");
}

char *secrets_derive_key(Supervisor *supervisor, const char *purpose, Error *error)
{
	_cleanup_(key_clear) Key key = { 0 };
	_cleanup_(key_clear) Key derived = { 0 };
	Buffer text = { 0 };

	if (key_load(supervisor, &key, error) < 0)
		return NULL;
	key_derive(&key, purpose, &derived);
	base64_encode(&text, (const char *)derived.bytes, sizeof(derived.bytes));
	return buffer_take(&text);
}
