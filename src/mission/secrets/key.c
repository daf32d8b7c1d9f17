#include "src/mission/secrets/key.h"

#include <stdio.h>

#include "runtime/toolchains.h"
#include "src/base/core_dump.h"
#include "src/base/file.h"
#include "src/base/path.h"
#include "src/supervisor/binds.h"
#include "src/supervisor/registry.h"

#define CREDENTIAL_NAME "ephrun.secrets"
#define KEY_FILE_NAME "secrets.key"
#define FINGERPRINT_PATH SECRETS_DIRECTORY "/key.fingerprint"
#define MATERIAL_MIN 32
#define MATERIAL_MAX 4096

typedef enum KeyOrigin {
	KEY_FROM_CREDENTIAL,
	KEY_FROM_SETTINGS,
	KEY_OF_OUR_OWN,
} KeyOrigin;

/* Held while the store gets its key. No other lock but the registry's is taken under it. */
static pthread_mutex_t first_use = PTHREAD_MUTEX_INITIALIZER;

void wipe_buffer(Buffer *buffer)
{
	if (buffer->data)
		sodium_memzero(buffer->data, buffer->size);
	buffer_clear(buffer);
}

void wipe_list(StringList *list)
{
	ARRAY_FOREACH(item, list)
		sodium_memzero(*item, strlen(*item));
	strlist_clear(list);
}

static int sync_parent(const char *path)
{
	_cleanup_free_ char *parent = path_parent(path);
	_cleanup_close_ int fd = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return fd < 0 ? -1 : fsync(fd);
}

/* Each writer holds a lock of its own on @path, so one name serves for the draft, and a crash leaves at most that. */
int write_private_file(const char *path, const Buffer *content, bool replaces)
{
	_cleanup_free_ char *draft = xasprintf("%s.new", path);

	unlink(draft);
	_cleanup_close_ int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return -1;
	int result = write_all(fd, content->data, content->size) < 0 ? -1 : fsync(fd);
	if (result == 0)
		result = replaces ? rename(draft, path) : link(draft, path);
	int errnum = errno;
	unlink(draft);
	errno = errnum;
	return result < 0 ? -1 : sync_parent(path);
}

static char *locate(const Supervisor *supervisor, const Settings *settings, KeyOrigin *origin, Error *error)
{
	const char *credentials = strlist_find_variable(&supervisor->environment, "CREDENTIALS_DIRECTORY");
	const char *home = strlist_find_variable(&supervisor->environment, "HOME");
	_cleanup_free_ char *credential =
		credentials && *credentials == '/' ? path_join(credentials, CREDENTIAL_NAME) : NULL;
	_cleanup_free_ char *named = NULL;

	ARRAY_FOREACH(line, &settings->extension_lines) {
		if (!text_equal(line->section, "secrets"))
			continue;
		const char *in_home = home && *home == '/' ? text_after(line->value, "~/") : NULL;
		if (*line->name || !text_equal(line->key, "key_file") || (*line->value != '/' && !in_home)) {
			missions_bad_setting(supervisor, line, "key_file = PATH under [secrets], from / or ~/", error);
			return NULL;
		}
		replace_string(&named, in_home ? path_join(home, in_home) : xstrdup(line->value));
	}
	/* The variable may be that of another service, whose process started us. */
	if (credential && access(credential, F_OK) == 0) {
		*origin = KEY_FROM_CREDENTIAL;
		return TAKE_POINTER(credential);
	}
	*origin = named ? KEY_FROM_SETTINGS : KEY_OF_OUR_OWN;
	_cleanup_free_ char *beside = path_parent(supervisor->instance.settings_path);
	return named ? TAKE_POINTER(named) : path_join(beside, KEY_FILE_NAME);
}

/* @real has no links in it, but @directory may, and may be NULL. */
static bool lies_in(const char *real, const char *directory)
{
	_cleanup_free_ char *resolved = directory ? path_real(directory) : NULL;

	return resolved && path_below(real, resolved);
}

static int refuse_place(const char *path, const char *place, Error *error)
{
	error_set(error, ERROR_FORBIDDEN, "a session could read the key of the secrets, %s, since it lies in %s", path,
		  place);
	return error_hint(error, "keep the key elsewhere, and name it as key_file under [secrets] in the settings");
}

/* These are in the root of every session, but for the state directory and the user's home. */
static int check_outside_system(const Supervisor *supervisor, const char *real, Error *error)
{
	static const char *const shown[] = { "/usr", "/etc", "/opt", "/bin",   "/sbin",
					     "/lib", "/nix", "/gnu", "/lib64", "/home/linuxbrew/.linuxbrew" };
	const char *home = strlist_find_variable(&supervisor->environment, "HOME");

	for (size_t i = 0; i < ARRAY_SIZE(shown); i++)
		if (path_below(real, shown[i]) && !lies_in(real, supervisor->instance.state_directory) &&
		    !(home && path_below(home, shown[i]) && lies_in(real, home)))
			return refuse_place(real, shown[i], error);
	return 0;
}

static int check_outside_toolchains(const Instance *instance, const RuntimeSpec *spec, const char *real, Error *error)
{
	_cleanup_(strlist_clear) StringList hidden = { 0 };
	_cleanup_(strlist_clear) StringList toolchains = { 0 };
	_cleanup_free_ char *settings = path_parent(instance->settings_path);
	const char *const never_shown[] = { instance->state_directory, settings };

	if (!spec || spec->strict || spec->root.tree)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(never_shown); i++) {
		char *resolved = path_real(never_shown[i]);

		if (resolved)
			strlist_take(&hidden, resolved);
	}
	toolchains_find(spec, &hidden, &toolchains);
	ARRAY_FOREACH(toolchain, &toolchains) {
		_cleanup_free_ char *path = path_join(spec->home, *toolchain);

		if (lies_in(real, path))
			return refuse_place(real, path, error);
	}
	return 0;
}

int key_check_settings(Supervisor *supervisor, const Settings *settings, Error *error)
{
	KeyOrigin origin;
	_cleanup_free_ char *path = locate(supervisor, settings, &origin, error);

	return path ? 0 : -1;
}

int key_check_unseen(const Sandbox *sandbox, const Settings *settings, const Terms *terms, const RuntimeSpec *spec,
		     Error *error)
{
	const Instance *instance = &sandbox->supervisor->instance;
	_cleanup_(bind_list_clear) BindList binds = { 0 };
	KeyOrigin origin;
	_cleanup_free_ char *path = locate(sandbox->supervisor, settings, &origin, error);

	if (!path)
		return -1;
	_cleanup_free_ char *real = access(path, F_OK) == 0 ? path_real(path) : NULL;
	if (!real || lies_in(real, instance->state_directory))
		return 0;
	if (sandbox->has_checkout && path_below(real, sandbox->path))
		return refuse_place(real, sandbox->path, error);
	if (lies_in(real, terms->rootfs))
		return refuse_place(real, terms->rootfs, error);
	/* Init covers that directory in any bind. */
	_cleanup_free_ char *covered = path_parent(instance->settings_path);
	if (lies_in(real, covered))
		return 0;
	if (binds_parse(terms, NULL, &binds, error) < 0)
		return -1;
	ARRAY_FOREACH(bind, &binds)
		if (path_below(real, bind->source))
			return refuse_place(real, bind->source, error);
	return check_outside_toolchains(instance, spec, real, error);
}

/* Before there is a key: the directory of the settings may well be a link into a project, that of the dotfiles. */
static int check_new_place(Supervisor *supervisor, const char *path, Error *error)
{
	_cleanup_(sandbox_list_clear) SandboxList sandboxes = { 0 };
	_cleanup_free_ char *parent = path_parent(path);
	_cleanup_free_ char *real = make_directories(AT_FDCWD, parent, 0700) < 0 ? NULL : path_real(parent);

	if (!real) {
		error_errno(error, "cannot make a key for secrets in %s", parent);
		return error_hint(error, "make one elsewhere, and name it as key_file under [secrets] in the settings");
	}
	if (lies_in(real, supervisor->instance.state_directory))
		return 0;
	registry_list(supervisor->registry, &sandboxes);
	ARRAY_FOREACH(sandbox, &sandboxes)
		if (path_below(real, (*sandbox)->path))
			return refuse_place(path, (*sandbox)->path, error);
	return check_outside_system(supervisor, real, error);
}

/* As text, so that it can be kept in a password manager. */
static int make_key_file(Supervisor *supervisor, const char *path, Error *error)
{
	_cleanup_(wipe_buffer) Buffer text = { 0 };
	_cleanup_(key_clear) Key random = { 0 };
	const size_t digits = 2 * sizeof(random.bytes);

	if (check_new_place(supervisor, path, error) < 0)
		return -1;
	randombytes_buf(random.bytes, sizeof(random.bytes));
	sodium_bin2hex(buffer_reserve(&text, digits + 1), digits + 1, random.bytes, sizeof(random.bytes));
	buffer_commit(&text, digits);
	buffer_append_char(&text, '\n');
	if (write_private_file(path, &text, false) < 0 && errno != EEXIST)
		return error_errno(error, "cannot make the key of the secrets, %s", path);
	return 0;
}

static int read_key_file(const Supervisor *supervisor, const char *path, KeyOrigin origin, Key *key, Error *error)
{
	_cleanup_(wipe_buffer) Buffer material = { 0 };
	_cleanup_free_ char *real = path_real(path);
	_cleanup_close_ int fd = real ? open(real, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0) {
		error_errno(error, "cannot read the key of the secrets, %s", path);
		return error_hint(error, "put a key there: (umask 077; head -c 32 /dev/urandom | base64 >%s)", path);
	}
	/* systemd lets a service's user at a credential by an ACL, whose mask shows as the group's bits. */
	if (status.st_mode & (origin == KEY_FROM_CREDENTIAL ? S_IRWXO : S_IRWXG | S_IRWXO)) {
		error_set(error, ERROR_SETTINGS, "the key of the secrets, %s, is open to other users", path);
		return error_hint(error, "run 'chmod 600 %s'", path);
	}
	if (!S_ISREG(status.st_mode) || read_all(fd, MATERIAL_MAX, &material) < 0 || material.size < MATERIAL_MIN) {
		error_set(error, ERROR_SETTINGS, "the key of the secrets, %s, is not a file of %d to %d bytes", path,
			  MATERIAL_MIN, MATERIAL_MAX);
		return error_hint(error, "a new one is made with 'head -c 32 /dev/urandom | base64'");
	}
	/* A key that was copied by hand may have gained or lost the end of its line. */
	size_t size = material.size;
	while (size > 0 && (material.data[size - 1] == '\n' || material.data[size - 1] == '\r'))
		size--;
	crypto_generichash(key->bytes, sizeof(key->bytes), (const unsigned char *)material.data, size, NULL, 0);
	return check_outside_system(supervisor, real, error);
}

/* The fingerprint is an empty text, sealed. */
static int check_fingerprint(const Supervisor *supervisor, const char *path, KeyOrigin origin,
			     const Buffer *fingerprint, Key *key, Error *error)
{
	_cleanup_free_ char *store = missions_path(supervisor, SECRETS_DIRECTORY);
	_cleanup_(buffer_clear) Buffer nothing = { 0 };

	if (access(path, F_OK) < 0 && errno == ENOENT)
		error_set(error, ERROR_SETTINGS, "the key of the secrets, %s, is missing", path);
	else if (read_key_file(supervisor, path, origin, key, error) < 0)
		return -1;
	else if (key_unseal(key, "fingerprint", fingerprint, &nothing))
		return 0;
	else
		error_set(error, ERROR_SETTINGS, "%s is not the key that the secrets were stored with", path);
	return error_hint(error,
			  "put that key back, or name it as key_file under [secrets] in the settings; if it is lost, "
			  "delete %s and set the secrets again",
			  store);
}

static bool holds_secrets(const char *store)
{
	_cleanup_close_ int fd = open(store, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	_cleanup_(strlist_clear) StringList names = { 0 };

	if (fd >= 0)
		list_directory(fd, &names);
	ARRAY_FOREACH(name, &names)
		if (!strchr(*name, '.'))
			return true;
	return false;
}

static int begin_store(Supervisor *supervisor, const char *path, KeyOrigin origin, Key *key, Error *error)
{
	_cleanup_free_ char *store = missions_path(supervisor, SECRETS_DIRECTORY);
	_cleanup_free_ char *fingerprint_path = missions_path(supervisor, FINGERPRINT_PATH);
	_cleanup_(buffer_clear) Buffer fingerprint = { 0 };

	if (holds_secrets(store)) {
		error_set(error, ERROR_FAILED, "cannot tell which key the secrets were stored with: %s is missing",
			  fingerprint_path);
		return error_hint(error, "put it back, or delete %s and set the secrets again", store);
	}
	if ((origin == KEY_OF_OUR_OWN && access(path, F_OK) < 0 && make_key_file(supervisor, path, error) < 0) ||
	    read_key_file(supervisor, path, origin, key, error) < 0)
		return -1;
	key_seal(key, "fingerprint", &(Buffer){ 0 }, &fingerprint);
	if (make_directories(AT_FDCWD, store, 0700) < 0 || sync_parent(store) < 0 ||
	    write_private_file(fingerprint_path, &fingerprint, true) < 0)
		return error_errno(error, "cannot make the store of secrets, %s", store);
	return 0;
}

int key_load(Supervisor *supervisor, Key *key, Error *error)
{
	_cleanup_settings_ Settings *settings = missions_settings(supervisor, error);
	_cleanup_free_ char *fingerprint_path = missions_path(supervisor, FINGERPRINT_PATH);
	_cleanup_(buffer_clear) Buffer fingerprint = { 0 };
	KeyOrigin origin;
	_cleanup_free_ char *path = settings ? locate(supervisor, settings, &origin, error) : NULL;

	if (!path)
		return -1;
	core_dump_forbid();
	HOLD(&first_use);
	if (read_file(AT_FDCWD, fingerprint_path, KIB, &fingerprint) == 0)
		return check_fingerprint(supervisor, path, origin, &fingerprint, key, error);
	if (errno != ENOENT)
		return error_errno(error, "cannot read %s", fingerprint_path);
	return begin_store(supervisor, path, origin, key, error);
}
