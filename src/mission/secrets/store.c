#include "src/mission/secrets/store.h"

#include <ctype.h>

#include "src/base/base64.h"
#include "src/base/file.h"

#define NAME_LENGTH_MAX 128
#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"
#define FORMAT 1
#define FILE_SIZE_MAX (4 * SECRET_VALUE_MAX)

static pthread_mutex_t writing = PTHREAD_MUTEX_INITIALIZER;

/* No other file of the store has such a name: each has a dot. */
static bool is_name(const char *name)
{
	size_t length = strspn(name, NAME_CHARACTERS);

	return length > 0 && length <= NAME_LENGTH_MAX && !name[length] && !isdigit((unsigned char)*name);
}

int store_check_name(const char *name, Error *error)
{
	if (is_name(name))
		return 0;
	error_set(error, ERROR_USAGE, "that is not a valid name for a secret");
	return error_hint(error, "name it as a variable: 1 to %d letters, digits or '_', with no digit first",
			  NAME_LENGTH_MAX);
}

static char *path_of(const Supervisor *supervisor, const char *name)
{
	return xasprintf("%s/" SECRETS_DIRECTORY "/%s", supervisor->instance.state_directory, name);
}

static int open_store(const Supervisor *supervisor)
{
	_cleanup_free_ char *path = missions_path(supervisor, SECRETS_DIRECTORY);

	return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

int store_list(const Supervisor *supervisor, StringList *names, Error *error)
{
	_cleanup_(strlist_clear) StringList files = { 0 };
	_cleanup_close_ int store = open_store(supervisor);

	if (store < 0 ? errno != ENOENT : list_directory(store, &files) < 0)
		return error_errno(error, "cannot list the secrets in %s", supervisor->instance.state_directory);
	ARRAY_FOREACH(file, &files)
		if (is_name(*file))
			strlist_add(names, *file);
	strlist_sort_paths(names);
	return 0;
}

static char *label_of(const Secret *secret)
{
	_cleanup_(buffer_clear) Buffer label = { 0 };
	_cleanup_json_ Json *hosts = json_new_strings(&secret->hosts);

	buffer_printf(&label, "secret %s ", secret->name);
	json_write(&label, hosts);
	return buffer_take(&label);
}

static bool parse(const Buffer *content, const Key *key, Secret *secret)
{
	Error ignored;
	_cleanup_json_ Json *json = json_parse(buffer_text(content), content->size, &ignored);
	_cleanup_(buffer_clear) Buffer sealed = { 0 };
	_cleanup_(wipe_buffer) Buffer value = { 0 };
	const char *digits = json_get_string(json, "sealed");

	if (json_get_integer(json, "format") != FORMAT || !digits || !base64_decode(&sealed, digits, strlen(digits)))
		return false;
	json_get_strings(json, "hosts", &secret->hosts);
	secret->set_ms = json_get_integer(json, "set_ms");
	if (!key)
		return true;
	_cleanup_free_ char *label = label_of(secret);
	if (!key_unseal(key, label, &sealed, &value))
		return false;
	secret->value = buffer_take(&value);
	return true;
}

int store_read(const Supervisor *supervisor, const Key *key, const char *name, Secret *secret, Error *error)
{
	_cleanup_(buffer_clear) Buffer content = { 0 };
	_cleanup_(secret_clear) Secret found = { .name = xstrdup(name) };
	_cleanup_free_ char *path = path_of(supervisor, name);

	if (store_check_name(name, error) < 0) {
		error->code = ERROR_NOT_FOUND;
		return -1;
	}
	if (read_file(AT_FDCWD, path, FILE_SIZE_MAX, &content) < 0) {
		if (errno != ENOENT)
			return error_errno(error, "cannot read the secret %s", name);
		error_set(error, ERROR_NOT_FOUND, "there is no secret %s", name);
		return error_hint(error, "'ephrun secret ls' lists them, and 'ephrun secret set %s' stores it", name);
	}
	if (!parse(&content, key, &found)) {
		error_set(error, ERROR_FAILED, "the secret %s is damaged, or its file was changed", name);
		return error_hint(error, "store it again with 'ephrun secret set %s'", name);
	}
	*secret = TAKE_STRUCT(found);
	return 0;
}

int store_write(const Supervisor *supervisor, const Key *key, const Secret *secret, Error *error)
{
	_cleanup_(strlist_clear) StringList names = { 0 };
	_cleanup_(buffer_clear) Buffer sealed = { 0 };
	_cleanup_(buffer_clear) Buffer digits = { 0 };
	_cleanup_(buffer_clear) Buffer content = { 0 };
	_cleanup_json_ Json *json = json_new(JSON_OBJECT);
	_cleanup_free_ char *label = label_of(secret);
	_cleanup_free_ char *path = path_of(supervisor, secret->name);

	key_seal(key, label, &(Buffer){ .data = secret->value, .size = strlen(secret->value) }, &sealed);
	base64_encode(&digits, sealed.data, sealed.size);
	json_set_integer(json, "format", FORMAT);
	json_set(json, "hosts", json_new_strings(&secret->hosts));
	json_set_integer(json, "set_ms", secret->set_ms);
	json_set_string(json, "sealed", buffer_text(&digits));
	json_write(&content, json);
	buffer_append_char(&content, '\n');

	HOLD(&writing);
	if (store_list(supervisor, &names, error) < 0)
		return -1;
	if (names.count >= SECRETS_MAX && !strlist_contains(&names, secret->name)) {
		error_set(error, ERROR_LIMIT, "there are %d secrets, which is the most", SECRETS_MAX);
		return error_hint(error, "remove some with 'ephrun secret rm'");
	}
	return write_private_file(path, &content, true) < 0 ? error_errno(error, "cannot store %s", secret->name) : 0;
}

int store_remove(const Supervisor *supervisor, const char *name, Error *error)
{
	_cleanup_free_ char *draft = xasprintf("%s.new", name);
	_cleanup_close_ int store = open_store(supervisor);
	HOLD(&writing);

	if (store >= 0)
		unlinkat(store, draft, 0);
	if ((store < 0 || unlinkat(store, name, 0) < 0 || fsync(store) < 0) && errno != ENOENT)
		return error_errno(error, "cannot remove the secret %s", name);
	return 0;
}
