/* Reading the tokens. tokens_edit.c has the supervisor's half of tokens.h. */
#include "src/http/access/tokens.h"

#include <pthread.h>
#include <sodium.h>

#include "src/base/file.h"
#include "src/base/text.h"
#include "src/http/access/token_file.h"

struct Tokens {
	char *path;
	pthread_mutex_t lock;
	/* The file as it was read. While it is open, no later one can have its inode number. */
	int fd;
	struct stat status;
	Json *list; /* NULL if it cannot be trusted */
};

Tokens *tokens_open(const char *state_directory)
{
	Tokens *tokens = xmalloc(sizeof(Tokens));

	*tokens = (Tokens){ .path = token_file_path(state_directory), .lock = PTHREAD_MUTEX_INITIALIZER, .fd = -1 };
	return tokens;
}

void tokens_close(Tokens *tokens)
{
	if (!tokens)
		return;
	close_fd(&tokens->fd);
	json_free(tokens->list);
	free(tokens->path);
	free(tokens);
}

static bool is_current(const Tokens *tokens)
{
	const struct stat *then = &tokens->status;
	struct stat now;

	return tokens->list && tokens->fd >= 0 && lstat(tokens->path, &now) == 0 && same_file(then, &now) &&
	       now.st_mode == then->st_mode && now.st_size == then->st_size &&
	       now.st_ctim.tv_sec == then->st_ctim.tv_sec && now.st_ctim.tv_nsec == then->st_ctim.tv_nsec;
}

static int refresh(Tokens *tokens, Error *error)
{
	if (is_current(tokens))
		return 0;
	close_fd(&tokens->fd);
	json_free(tokens->list);
	tokens->list = token_file_read(tokens->path, &tokens->fd, &tokens->status, error);
	return tokens->list ? 0 : -1;
}

static Json *access_of(const Json *token, Error *error)
{
	if (!token || token_has_expired(token)) {
		error_set(error, ERROR_FORBIDDEN, "the token is unknown, was revoked or has expired");
		error_hint(error, "'ephrun token create' makes one");
		return NULL;
	}
	Json *access = json_new(JSON_OBJECT);
	json_set_string(access, "token", json_get_string(token, "id"));
	json_set(access, "groups", json_copy(json_get(token, "groups")));
	if (json_get(token, "tenant"))
		json_set_string(access, "tenant", json_get_string(token, "tenant"));
	return access;
}

/* It takes as long whichever token matches, and however much of one does. */
static const Json *match_secret(const Json *list, const char *secret)
{
	TokenDigest digest = token_digest(secret);
	const Json *found = NULL;

	JSON_FOREACH(token, list)
		if (sodium_memcmp(digest.text, json_get_string(token, "sha256"), TOKEN_DIGEST_DIGITS) == 0)
			found = token;
	return found;
}

static const Json *match_id(const Json *list, const char *id)
{
	JSON_FOREACH(token, list)
		if (text_equal(json_get_string(token, "id"), id))
			return token;
	return NULL;
}

static Json *look_up(Tokens *tokens, const Json *(*match)(const Json *, const char *), const char *text, Error *error)
{
	pthread_mutex_lock(&tokens->lock);
	Json *access = refresh(tokens, error) < 0 ? NULL : access_of(match(tokens->list, text), error);
	pthread_mutex_unlock(&tokens->lock);
	return access;
}

Json *tokens_authenticate(Tokens *tokens, const char *secret, Error *error)
{
	return look_up(tokens, match_secret, secret, error);
}

Json *tokens_find(Tokens *tokens, const char *id, Error *error)
{
	return look_up(tokens, match_id, id, error);
}

bool tokens_is_good(Tokens *tokens, const char *id)
{
	Error ignored;
	_cleanup_json_ Json *access = tokens_find(tokens, id, &ignored);

	return access != NULL;
}
