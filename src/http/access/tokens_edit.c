/* Making, listing and revoking tokens. Each change also drops those that have expired. */
#include <sodium.h>

#include "src/base/clock.h"
#include "src/base/file.h"
#include "src/base/text.h"
#include "src/http/access/token_file.h"
#include "src/http/access/tokens.h"
#include "src/supervisor/lock.h"

/* So that scanners of leaked secrets, and people, can tell what it is. */
#define SECRET_PREFIX "ephrun_"
#define SECRET_BYTES 32
#define ID_DIGITS 12

static pthread_mutex_t edit_lock = PTHREAD_MUTEX_INITIALIZER;

static Json *read_live(const char *path, Error *error)
{
	_cleanup_close_ int fd = -1;
	struct stat status;
	_cleanup_json_ Json *all = token_file_read(path, &fd, &status, error);
	Json *live = all ? json_new(JSON_ARRAY) : NULL;

	JSON_FOREACH(token, all)
		if (!token_has_expired(token))
			json_append(live, json_copy(token));
	return live;
}

static Json *describe(const Json *token)
{
	Json *description = json_copy(token);

	json_free(json_detach(description, "sha256"));
	json_free(json_detach(description, "passing"));
	return description;
}

static bool is_called(const Json *token, const char *name)
{
	return text_equal(json_get_string(token, "id"), name) || text_equal(json_get_string(token, "name"), name);
}

static bool makes_way(const Json *token, const TokenOrder *order)
{
	return order->passing && json_get_boolean(token, "passing") && is_called(token, order->name);
}

/* Those of @live that stay once there is one more. */
static Json *make_room(const Json *live, const TokenOrder *order, Error *error)
{
	_cleanup_json_ Json *kept = json_new(JSON_ARRAY);
	size_t alike = 0;

	JSON_FOREACH(token, live) {
		if (!order->passing && is_called(token, order->name)) {
			error_set(error, ERROR_EXISTS, "there is a token named %s already", order->name);
			error_hint(error, "choose another name, or revoke it with 'ephrun token rm %s'", order->name);
			return NULL;
		}
		alike += makes_way(token, order);
	}
	JSON_FOREACH(token, live) {
		if (alike >= TOKENS_PASSING_MAX && makes_way(token, order))
			alike--;
		else
			json_append(kept, json_copy(token));
	}
	if (json_count(kept) < TOKENS_MAX)
		return TAKE_POINTER(kept);
	error_set(error, ERROR_LIMIT, "there are %d tokens, which is the most", TOKENS_MAX);
	error_hint(error, "revoke some with 'ephrun token rm'");
	return NULL;
}

static char *new_secret(void)
{
	unsigned char bytes[SECRET_BYTES];
	char digits[2 * SECRET_BYTES + 1];

	randombytes_buf(bytes, sizeof(bytes));
	return xasprintf(SECRET_PREFIX "%s", sodium_bin2hex(digits, sizeof(digits), bytes, sizeof(bytes)));
}

static Json *new_token(const TokenOrder *order, const char *secret)
{
	Json *token = json_new(JSON_OBJECT);
	int64_t now = wall_ms();

	json_set_string(token, "id", random_hex(ID_DIGITS).text);
	json_set_string(token, "name", order->name);
	Json *groups = json_set(token, "groups", json_new(JSON_ARRAY));
	for (const char *const *group = order->groups; *group; group++)
		json_append(groups, json_new_string(*group));
	if (order->tenant)
		json_set_string(token, "tenant", order->tenant);
	json_set_integer(token, "created_ms", now);
	if (order->ttl_ms)
		json_set_integer(token, "expires_ms", now + order->ttl_ms);
	if (order->passing)
		json_set_boolean(token, "passing", true);
	json_set_string(token, "sha256", token_digest(secret).text);
	return token;
}

Json *tokens_create(const char *state_directory, const TokenOrder *order, char **secret, Error *error)
{
	_cleanup_free_ char *path = token_file_path(state_directory);
	HOLD(&edit_lock);

	if (sodium_init() < 0) {
		error_set(error, ERROR_FAILED, "cannot initialise libsodium");
		return NULL;
	}
	_cleanup_json_ Json *live = read_live(path, error);
	_cleanup_json_ Json *kept = live ? make_room(live, order, error) : NULL;
	if (!kept)
		return NULL;
	_cleanup_free_ char *made = new_secret();
	const Json *token = json_append(kept, new_token(order, made));
	if (token_file_write(path, kept, error) < 0)
		return NULL;
	*secret = TAKE_POINTER(made);
	return describe(token);
}

Json *tokens_list(const char *state_directory, Error *error)
{
	_cleanup_free_ char *path = token_file_path(state_directory);
	_cleanup_json_ Json *live = read_live(path, error);
	Json *list = live ? json_new(JSON_ARRAY) : NULL;

	JSON_FOREACH(token, live)
		json_append(list, describe(token));
	return list;
}

static int check_known(const Json *live, const char *name, Error *error)
{
	JSON_FOREACH(token, live)
		if (is_called(token, name))
			return 0;
	/* A token that was given by mistake must not be repeated, as failures are recorded. */
	if (text_after(name, SECRET_PREFIX))
		error_set(error, ERROR_NOT_FOUND, "a token is revoked by its name or id, not by its secret");
	else
		error_set(error, ERROR_NOT_FOUND, "there is no token '%.100s'", name);
	return error_hint(error, "'ephrun token ls' lists them");
}

Json *tokens_revoke(const char *state_directory, const StringList *names, Error *error)
{
	_cleanup_free_ char *path = token_file_path(state_directory);
	HOLD(&edit_lock);
	_cleanup_json_ Json *live = read_live(path, error);
	_cleanup_json_ Json *kept = json_new(JSON_ARRAY);
	_cleanup_json_ Json *revoked = json_new(JSON_ARRAY);

	if (!live)
		return NULL;
	ARRAY_FOREACH(name, names)
		if (check_known(live, *name, error) < 0)
			return NULL;
	JSON_FOREACH(token, live) {
		if (strlist_contains(names, json_get_string(token, "id")) ||
		    strlist_contains(names, json_get_string(token, "name")))
			json_append(revoked, describe(token));
		else
			json_append(kept, json_copy(token));
	}
	return token_file_write(path, kept, error) < 0 ? NULL : TAKE_POINTER(revoked);
}
