#include "src/http/transfer/voucher.h"

#include <ctype.h>
#include <pthread.h>
#include <sodium.h>
#include <stdio.h>

#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/text.h"

#define KEY_FILE_NEW VOUCHER_KEY_FILE ".new"
#define KEY_FORMAT 1
#define TERMS_FORMAT 1
#define NAME_LENGTH_MAX 200
#define ALPHABET sodium_base64_VARIANT_URLSAFE_NO_PADDING

/* The whole of its file. */
typedef struct Key {
	unsigned char format;
	unsigned char bytes[crypto_auth_KEYBYTES];
} Key;

/* The places in the array. */
enum {
	TERM_FORMAT,
	TERM_SANDBOX,
	TERM_SESSION,
	TERM_INCARNATION,
	TERM_PATH,
	TERM_UPLOAD_MAX,
	TERM_EXPIRES,
	TERM_TOKEN,
	TERM_COUNT,
};

static pthread_mutex_t key_lock = PTHREAD_MUTEX_INITIALIZER;

static void key_clear(Key *key)
{
	sodium_memzero(key, sizeof(*key));
}

/* 0 if there is none. */
static int load_key(const char *directory, Key *key, Error *error)
{
	_cleanup_free_ char *path = path_join(directory, VOUCHER_KEY_FILE);
	_cleanup_close_ int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return errno == ENOENT ? 0 : error_errno(error, "cannot read %s", path);
	if (status.st_mode & (S_IRWXG | S_IRWXO))
		error_set(error, ERROR_SETTINGS, "%s signs URLs, and other users have rights to it", path);
	else if (status.st_size != sizeof(*key) || read(fd, key, sizeof(*key)) != sizeof(*key) ||
		 key->format != KEY_FORMAT)
		error_set(error, ERROR_SETTINGS, "%s is damaged, or of a newer ephrun", path);
	else
		return 1;
	return error_hint(error, "'ephrun file url --revoke' replaces it, and ends all URLs that it has signed");
}

static int make_key(const char *directory, Key *key, Error *error)
{
	_cleanup_close_ int place = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (place < 0 || (unlinkat(place, KEY_FILE_NEW, 0) < 0 && errno != ENOENT))
		return error_errno(error, "cannot make a key in %s", directory);
	_cleanup_close_ int fd = openat(place, KEY_FILE_NEW, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	key->format = KEY_FORMAT;
	crypto_auth_keygen(key->bytes);
	if (fd < 0 || write_all(fd, key, sizeof(*key)) < 0 || fsync(fd) < 0 ||
	    renameat(place, KEY_FILE_NEW, place, VOUCHER_KEY_FILE) < 0 || fsync(place) < 0)
		return error_errno(error, "cannot make a key in %s", directory);
	return 1;
}

static int load_or_make_key(const char *directory, Key *key, Error *error)
{
	if (sodium_init() < 0)
		return error_set(error, ERROR_FAILED, "cannot set up libsodium");
	pthread_mutex_lock(&key_lock);
	int result = load_key(directory, key, error);
	if (result == 0)
		result = make_key(directory, key, error);
	pthread_mutex_unlock(&key_lock);
	return result;
}

int vouchers_check_key(const char *directory, Error *error)
{
	_cleanup_(key_clear) Key key = { 0 };

	return MIN(load_key(directory, &key, error), 0);
}

int vouchers_revoke(const char *directory, Error *error)
{
	_cleanup_close_ int place = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if ((place < 0 || unlinkat(place, VOUCHER_KEY_FILE, 0) < 0 || fsync(place) < 0) && errno != ENOENT)
		return error_errno(error, "cannot delete %s/" VOUCHER_KEY_FILE, directory);
	return 0;
}

void voucher_clear(Voucher *voucher)
{
	json_free(voucher->source);
	*voucher = (Voucher){ 0 };
}

bool voucher_is_for_directory(const Voucher *voucher)
{
	return text_ends_with(voucher->path, "/");
}

char *voucher_file_name(const Voucher *voucher)
{
	char *name = xstrndup(voucher_is_for_directory(voucher) ? "file" : path_name(voucher->path), NAME_LENGTH_MAX);

	/* A dot at the start would hide the file, or make a step in the URL; a dash would make an option. */
	for (char *at = name; *at; at++)
		if (!isalnum((unsigned char)*at) && (at == name || !strchr(".-", *at)))
			*at = '_';
	return name;
}

static void append_encoded(Buffer *out, const void *data, size_t size)
{
	size_t room = sodium_base64_encoded_len(size, ALPHABET);

	sodium_bin2base64(buffer_reserve(out, room), room, data, size, ALPHABET);
	buffer_commit(out, room - 1);
}

static bool decode(Buffer *out, const char *text, size_t length)
{
	size_t size;

	if (sodium_base642bin((unsigned char *)buffer_reserve(out, length), length, text, length, NULL, &size, NULL,
			      ALPHABET) < 0)
		return false;
	buffer_commit(out, size);
	return true;
}

/* Appends the signature of all that @url_path holds so far. */
static void append_signature(Buffer *url_path, const Key *key)
{
	unsigned char signature[crypto_auth_BYTES];

	crypto_auth(signature, (const unsigned char *)url_path->data, url_path->size, key->bytes);
	append_encoded(url_path, signature, sizeof(signature));
}

static void write_terms(Buffer *out, const Voucher *voucher)
{
	_cleanup_json_ Json *terms = json_new(JSON_ARRAY);
	Json *const items[TERM_COUNT] = {
		[TERM_FORMAT] = json_new_integer(TERMS_FORMAT),
		[TERM_SANDBOX] = json_new_string(voucher->sandbox),
		[TERM_SESSION] = json_new_string(voucher->session),
		[TERM_INCARNATION] = json_new_string(voucher->incarnation),
		[TERM_PATH] = json_new_string(voucher->path),
		[TERM_UPLOAD_MAX] = json_new_integer(voucher->upload_max),
		[TERM_EXPIRES] = json_new_integer(voucher->expires_ms),
		[TERM_TOKEN] = json_new_string(voucher->token),
	};

	for (size_t i = 0; i < TERM_COUNT; i++)
		json_append(terms, items[i]);
	json_write(out, terms);
}

char *voucher_sign(const char *directory, const Voucher *voucher, Error *error)
{
	_cleanup_(key_clear) Key key = { 0 };
	_cleanup_(buffer_clear) Buffer terms = { 0 };
	_cleanup_free_ char *name = voucher_file_name(voucher);
	Buffer url_path = { 0 };

	if (load_or_make_key(directory, &key, error) < 0)
		return NULL;
	write_terms(&terms, voucher);
	buffer_append_text(&url_path, VOUCHER_PREFIX);
	append_encoded(&url_path, terms.data, terms.size);
	buffer_append_char(&url_path, '.');
	append_signature(&url_path, &key);
	buffer_printf(&url_path, "/%s", name);
	return buffer_take(&url_path);
}

/* Gives the name at the end of @url_path if the signature before it is good, and else NULL. */
static const char *verify(const char *url_path, const Key *key)
{
	_cleanup_(buffer_clear) Buffer expected = { 0 };

	buffer_append(&expected, url_path, strcspn(url_path, "."));
	buffer_append_char(&expected, '.');
	append_signature(&expected, key);
	buffer_append_char(&expected, '/');
	if (strlen(url_path) < expected.size || sodium_memcmp(url_path, expected.data, expected.size) != 0)
		return NULL;
	return url_path + expected.size;
}

/* Only for what was verified, and so is ours; but a later version may have written it. */
static bool read_terms(const char *text, Voucher *voucher)
{
	_cleanup_(buffer_clear) Buffer decoded = { 0 };
	Error error;

	if (decode(&decoded, text, strcspn(text, ".")))
		voucher->source = json_parse(decoded.data, decoded.size, &error);
	if (json_count(voucher->source) != TERM_COUNT || json_at(voucher->source, TERM_FORMAT)->integer != TERMS_FORMAT)
		return false;
	Json *const *terms = voucher->source->items;
	voucher->sandbox = terms[TERM_SANDBOX]->string;
	voucher->session = terms[TERM_SESSION]->string;
	voucher->incarnation = terms[TERM_INCARNATION]->string;
	voucher->path = terms[TERM_PATH]->string;
	voucher->upload_max = terms[TERM_UPLOAD_MAX]->integer;
	voucher->expires_ms = terms[TERM_EXPIRES]->integer;
	voucher->token = terms[TERM_TOKEN]->string;
	return true;
}

int voucher_read(const char *directory, const char *url_path, Voucher *voucher, Error *error)
{
	_cleanup_(key_clear) Key key = { 0 };
	int found = load_key(directory, &key, error);

	if (found < 0)
		return -1;
	const char *name = found ? verify(url_path, &key) : NULL;
	_cleanup_free_ char *expected =
		name && read_terms(url_path + strlen(VOUCHER_PREFIX), voucher) ? voucher_file_name(voucher) : NULL;
	if (expected && text_equal(name, expected))
		return 0;
	voucher_clear(voucher);
	error_set(error, ERROR_FORBIDDEN,
		  "the signature of this URL is not valid: it was changed, cut short or revoked");
	return error_hint(error, "use the URL just as it was given, or ask for a new one");
}
