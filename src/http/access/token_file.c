#include "src/http/access/token_file.h"

#include <sodium.h>

#include "src/base/clock.h"
#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/text.h"
#include "src/http/access/tokens.h"
#include "src/http/private_file.h"

#define FORMAT_VERSION 1
#define FILE_MAX MIB
#define CURE_DAMAGE "put it back from a backup, or delete it and make new tokens with 'ephrun token create'"

TokenDigest token_digest(const char *secret)
{
	unsigned char bytes[crypto_hash_sha256_BYTES];
	TokenDigest digest;

	crypto_hash_sha256(bytes, (const unsigned char *)secret, strlen(secret));
	sodium_bin2hex(digest.text, sizeof(digest.text), bytes, sizeof(bytes));
	return digest;
}

bool token_has_expired(const Json *token)
{
	return json_get(token, "expires_ms") && json_get_integer(token, "expires_ms") <= wall_ms();
}

char *token_file_path(const char *state_directory)
{
	return path_join(state_directory, TOKENS_FILE);
}

static bool is_text(const Json *value)
{
	return value->type == JSON_STRING && value->length > 0 && strlen(value->string) == value->length;
}

static bool is_digest(const Json *value)
{
	return is_text(value) && value->length == TOKEN_DIGEST_DIGITS;
}

static bool is_texts(const Json *value)
{
	JSON_FOREACH(item, value)
		if (!is_text(item))
			return false;
	return value->type == JSON_ARRAY;
}

static bool is_integer(const Json *value)
{
	return value->type == JSON_INTEGER;
}

static bool is_boolean(const Json *value)
{
	return value->type == JSON_BOOLEAN;
}

/* An unknown member is damage too: with one letter of "tenant" changed, a token would reach every tenant. */
static bool is_token(const Json *token)
{
	static const struct {
		const char *key;
		bool (*is_valid)(const Json *value);
		bool optional;
	} members[] = {
		{ "id", is_text, false },	    { "name", is_text, false },
		{ "sha256", is_digest, false },	    { "groups", is_texts, false },
		{ "tenant", is_text, true },	    { "created_ms", is_integer, false },
		{ "expires_ms", is_integer, true }, { "passing", is_boolean, true },
	};
	size_t known = 0;

	for (size_t i = 0; i < ARRAY_SIZE(members); i++) {
		const Json *value = json_get(token, members[i].key);

		if (value ? !members[i].is_valid(value) : !members[i].optional)
			return false;
		known += value != NULL;
	}
	return known == json_count(token);
}

static int check_content(const char *path, const Json *file, Error *error)
{
	const Json *tokens = json_get(file, "tokens");
	bool valid = json_get_integer(file, "version") == FORMAT_VERSION && tokens && tokens->type == JSON_ARRAY;

	if (json_get_integer(file, "version") > FORMAT_VERSION) {
		error_set(error, ERROR_SETTINGS, "%s was written by a newer ephrun, so no token is accepted", path);
		return error_hint(error, "upgrade ephrun, or delete the file and make new tokens");
	}
	JSON_FOREACH(token, tokens)
		valid = valid && is_token(token);
	if (valid)
		return 0;
	error_set(error, ERROR_SETTINGS, "%s is damaged, so no token is accepted", path);
	return error_hint(error, CURE_DAMAGE);
}

static int check_owner(const char *path, const struct stat *status, Error *error)
{
	if (!S_ISREG(status->st_mode) || status->st_uid != geteuid()) {
		error_set(error, ERROR_SETTINGS, "%s is not a plain file of yours, so no token is accepted", path);
		return error_hint(error, CURE_DAMAGE);
	}
	if ((status->st_mode & (S_IRWXG | S_IRWXO)) == 0)
		return 0;
	error_set(error, ERROR_SETTINGS, "%s is open to other users (mode %04o), so no token is accepted", path,
		  status->st_mode & ALLPERMS);
	return error_hint(error, "run 'chmod 600 %s', and look through 'ephrun token ls'", path);
}

static Json *unreadable(const char *path, Error *error)
{
	error_errno(error, "cannot read %s, so no token is accepted", path);
	error->code = ERROR_SETTINGS;
	error_hint(error, "it must be a plain file of yours, with mode 0600");
	return NULL;
}

Json *token_file_read(const char *path, int *fd, struct stat *status, Error *error)
{
	_cleanup_(buffer_clear) Buffer text = { 0 };

	*fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (*fd < 0 && errno == ENOENT)
		return json_new(JSON_ARRAY);
	if (*fd < 0 || fstat(*fd, status) < 0)
		return unreadable(path, error);
	if (check_owner(path, status, error) < 0)
		return NULL;
	if (read_all(*fd, FILE_MAX, &text) < 0)
		return unreadable(path, error);
	const char *unmarked = text_after(buffer_text(&text), "\xef\xbb\xbf");
	buffer_consume(&text, unmarked ? (size_t)(unmarked - text.data) : 0);
	_cleanup_json_ Json *file = json_parse(buffer_text(&text), text.size, error);
	return check_content(path, file, error) < 0 ? NULL : json_detach(file, "tokens");
}

int token_file_write(const char *path, const Json *tokens, Error *error)
{
	_cleanup_(buffer_clear) Buffer text = { 0 };
	const char *separator = "";

	buffer_printf(&text, "{\"version\":%d,\"tokens\":[", FORMAT_VERSION);
	JSON_FOREACH(token, tokens) {
		buffer_printf(&text, "%s\n", TAKE(separator, ","));
		json_write(&text, token);
	}
	buffer_append_text(&text, "\n]}\n");
	return private_file_replace(path, &text) < 0 ? error_errno(error, "cannot write %s", path) : 0;
}
